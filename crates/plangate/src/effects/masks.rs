//! Stores the secrets that occur in a run's files, so that its diff can mask them later.
//!
//! The person viewing a diff seldom has the policy's secrets, and they may have been rotated since. The stored values
//! are encrypted, like the files that contain them.

use std::io;

use plangate_changes::{ContentSource, ContentWriter, Contents, MAX_SHOWN_BYTES, PathChange, Root};

use crate::secrets::Secrets;

const PREFIX: &str = "secret ";

/// Stores, under `run`, each secret found in the old or new contents of the changed files.
pub(super) fn hold_secrets_in(
    changes: &[PathChange],
    secrets: &Secrets,
    run: &str,
    writer: &ContentWriter<'_>,
) -> io::Result<()> {
    let shown = changes.iter().filter(|change| !change.is_bulk && !change.is_to_git() && !secrets.is_empty());
    let nodes =
        shown.flat_map(PathChange::nodes).filter(|node| node.has_contents() && node.size <= MAX_SHOWN_BYTES);
    nodes
        .filter_map(|node| writer.read(&node.id).ok())
        .try_for_each(|bytes| hold(&secrets.found_in(&bytes), run, writer))
}

pub(crate) fn hold(secrets: &[(&str, &str)], run: &str, writer: &ContentWriter<'_>) -> io::Result<()> {
    for (name, value) in secrets {
        let id = writer.put(value.as_bytes())?;
        writer.hold(run, &format!("{PREFIX}{name} {id}"), Some(Root::Bytes(id)));
    }
    Ok(())
}

/// Returns `secrets` plus those stored under `run`. A stored secret that has since been rotated gets a `'` appended to
/// its name.
pub(crate) fn with_those_held(secrets: Secrets, run: &str, contents: &Contents) -> io::Result<Secrets> {
    contents.held_under(run, PREFIX)?.into_iter().try_fold(secrets, |secrets, held| {
        let value = String::from_utf8_lossy(&contents.read(&held.root.id())?).into_owned();
        let mut name = held.name.split(' ').nth(1).unwrap_or_default().to_owned();
        while secrets.get(&name).is_ok_and(|known| known != value) {
            name.push('\'');
        }
        Ok(secrets.with(vec![(name, value)]))
    })
}
