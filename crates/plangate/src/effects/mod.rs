//! A run's effects on files: predicting, recording, showing and undoing them.

pub(crate) mod claim;
mod cover;
mod diff;
mod expiry;
mod foresight;
mod manifest;
pub(crate) mod masks;
mod rehearsal;
mod restore;
#[cfg(target_os = "linux")]
mod stage;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use plangate_changes::{ApplyError, Irreversible, Workspace};

pub(crate) use cover::{Cover, turn};
pub use diff::{Diff, FileChange, StepNote, StepOutput};
pub(crate) use diff::{Shown, StepChanges};
pub(crate) use foresight::DraftRun;
pub(crate) use manifest::{Manifest, Rehearsed, Tried};
pub use rehearsal::without_rehearsed_values;
pub(crate) use restore::{Restoration, keeping};

use crate::call::{refused, unknown};
use crate::{Error, Gate, InputError, Outcome, Policy, Result, Store};

/// The workspace's staging folder, where new files are written before being renamed into place. Using it requires the
/// workspace lock.
pub(crate) const DRAFTS: &str = ".plangate-drafts.tmp";
/// The most paths that one message lists.
const MOST_NAMED: usize = 20;

/// Builds the workspace at `folder`, excluding the files of every store that the gate might use.
pub(crate) fn workspace(
    folder: &Path,
    cwd: &Path,
    policy: &Policy,
    store: Option<&Store>,
) -> Result<Arc<Workspace>> {
    let root = cwd.join(folder).canonicalize().ok().filter(|root| root.is_dir() && root.to_str().is_some());
    let root =
        root.ok_or_else(|| InputError::new(format!("the workspace `{}` is not a folder", folder.display())))?;
    let usual = [Store::of_policy(policy, cwd), Store::at(cwd.join(Store::DEFAULT_PATH))];
    let real = |file: &Path| {
        let found = file
            .ancestors()
            .find_map(|above| Some(above.canonicalize().ok()?.join(file.strip_prefix(above).ok()?)));
        found.map_or_else(|| file.to_owned(), |found| found.components().collect())
    };
    let databases = BTreeSet::from_iter(usual.iter().chain(store).map(Store::path));
    let mut own =
        Vec::from_iter(databases.into_iter().flat_map(|database| Store::at(real(database)).files()));
    own.extend(Vec::from_iter(
        own.iter()
            .filter_map(|file| file.parent())
            .filter(|folder| folder.ends_with(".plangate"))
            .map(Path::to_owned),
    ));
    own.sort();
    own.dedup_by(|inner, outer| inner.starts_with(outer));
    Ok(Arc::new(Workspace { root, own }))
}

impl Gate {
    /// Builds the workspace at the `root` that a run recorded, which may differ from this gate's current workspace.
    pub(crate) fn workspace_at(&self, root: &Path) -> Result<Arc<Workspace>> {
        workspace(root, self.cwd(), self.policy(), self.store().ok())
    }
}

pub(crate) fn cannot_keep(workspace: &Workspace, error: impl std::fmt::Display) -> Error {
    Error::Workspace(format!(
        "cannot keep the contents of the workspace {}: {error}",
        workspace.root.display()
    ))
}

pub(crate) fn unreadable(error: std::io::Error) -> Error {
    Error::Workspace(format!("cannot use the contents that are kept beside the store: {error}"))
}

/// Formats up to `MOST_NAMED` paths for a message, relative to `root`, followed by a count of the rest.
pub(crate) fn named<'a>(paths: impl IntoIterator<Item = &'a PathBuf>, root: &Path) -> Vec<String> {
    let mut names = Vec::from_iter(
        paths.into_iter().map(|path| format!("`{}`", path.strip_prefix(root).unwrap_or(path).display())),
    );
    let more = names.len().saturating_sub(MOST_NAMED);
    names.truncate(MOST_NAMED);
    names.extend((more > 0).then(|| format!("and {more} more")));
    names
}

/// Says of each path why it was not `done`, and counts those that are too many to name.
pub(crate) fn described(left: &[Irreversible], root: &Path, done: &str) -> Vec<String> {
    let (first, rest) = left.split_at(left.len().min(MOST_NAMED));
    let names = named(first.iter().map(|left| &left.path), root);
    let reasons =
        names.iter().zip(first).map(|(name, left)| format!("{name} is {}, and was not {done}", left.why));
    reasons
        .chain((!rest.is_empty()).then(|| format!("and {} more, likewise not {done}", rest.len())))
        .collect()
}

fn outcome_of(fault: ApplyError, root: &Path) -> Outcome {
    match fault {
        ApplyError::Changed(paths) => refused(format!(
            "this has changed since, and is left as it is: {}",
            named(&paths, root).join(", ")
        ))
        .into(),
        ApplyError::Untouched(error) => refused(error).into(),
        ApplyError::Halfway(error) => {
            unknown(format!("some of the files are changed, and others not: {error}"))
        }
    }
}
