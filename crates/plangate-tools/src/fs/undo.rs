//! Puts back what a call replaced.

use std::io;
use std::path::Path;

use plangate_changes::{Apply, Inline, Keep, PathChange, os, set_aside};

use super::bounds::{BoundedPath, Bounds};
use super::disk::{self, DiskError};
use super::lock::FolderLocks;
use super::saved::{Header, Saved};
use super::scratch::{self, DRAFTS_KEY, RESTORE_KEY};
use super::tree::Tree;

/// Undoes a saved call. Each change is atomic and depends on the disk's state, so this can be rerun after any crash.
pub(super) fn restore(bounds: &Bounds, saved: &Saved, keep: Option<&Keep<'_>>) -> Result<(), DiskError> {
    let Header { before, after, earlier_after, moved_from, created_folders, .. } = &saved.header;
    let place = bounds.saved_entry(saved.path())?;
    let origin = moved_from.as_ref().map(|origin| bounds.saved_entry(Path::new(origin))).transpose()?;
    let _locks = FolderLocks::take(&Vec::from_iter([&place].into_iter().chain(&origin)), bounds.patience)?;
    let scratch = scratch::path(&place, RESTORE_KEY);
    os::erase(&place.root, &scratch)?;
    // A path that has changed since the call is removed only when forced, and is backed up first.
    let give_up = |place: &BoundedPath, what: &str| match keep.filter(|keep| keep.is_forced) {
        Some(keep) => {
            set_aside(&place.real, &keep.folder.join(&place.path))?;
            place.metadata()?.map_or(Ok(()), |_| disk::remove(place, &scratch::path(place, RESTORE_KEY)))
        }
        None => Err(changed(what)),
    };
    let is_forced = keep.is_some_and(|keep| keep.is_forced);

    let mut now = Tree::digest_at(&place)?;
    let mut is_replaceable = now == *after || earlier_after.contains(&now);
    if let Some((origin, name)) = origin.as_ref().zip(moved_from.as_ref()) {
        let found = Tree::digest_at(origin)?;
        if found.is_some() && found != *after {
            give_up(origin, &format!("`{name}`"))?;
        }
        if found.is_none() || found != *after {
            if now != *after && !(is_forced && now.is_some()) {
                return Err(changed("it"));
            }
            disk::rename(&place, origin)?;
            now = None;
        }
        is_replaceable = now.is_none();
    }
    // This comes first, because a write of the same bytes may still have changed the mode or the owner.
    if is_replaceable {
        put_back(&place, saved, &scratch, now)?;
    } else if now != before.digest() {
        give_up(&place, "it")?;
        put_back(&place, saved, &scratch, None)?;
    }
    for folder in saved.path().ancestors().skip(1).take(*created_folders) {
        // A folder above an allowed path is out of bounds, even if the call made it.
        let Ok(folder) = bounds.saved_entry(folder) else { break };
        disk::remove_empty_folder(&folder).map_err(DiskError::Halfway)?;
    }
    Ok(())
}

/// Replaces what is at `place`, whose digest was `found`, with what was there before the call.
fn put_back(
    place: &BoundedPath,
    saved: &Saved,
    scratch: &Path,
    found: Option<String>,
) -> Result<(), DiskError> {
    let before = &saved.header.before;
    if *before == Tree::default() {
        return found.map_or(Ok(()), |_| disk::remove(place, scratch));
    }
    disk::replace(place, scratch, || {
        build(place, saved, scratch)?;
        // Building takes time, and other programs do not wait for our locks.
        if Tree::digest_at(place)? == found { Ok(()) } else { Err(changed("it")) }
    })
}

/// Rebuilds the saved tree at `scratch`, so that one rename can restore it.
fn build(place: &BoundedPath, saved: &Saved, scratch: &Path) -> io::Result<()> {
    let top = place.real.with_file_name(scratch.file_name().unwrap_or_default());
    let added = |(path, node)| PathChange { path, before: None, after: Some(node), is_bulk: false, rank: 0 };
    let (mut source, root) = (Inline::default(), place.root.open_dir(place.folder())?);
    saved.lend(&mut source);
    let drafts = scratch::path(place, DRAFTS_KEY);
    let apply = Apply {
        root: &root,
        base: place.real.parent().unwrap_or(&place.real),
        drafts: Path::new(drafts.file_name().unwrap_or_default()),
        source: &source,
        is_resumed: false,
        keep: None,
    };
    let built = apply.changes(&Vec::from_iter(saved.header.before.nodes(&top).map(added)));
    built.map(drop).map_err(|fault| io::Error::other(fault.to_string()))
}

fn changed(what: &str) -> DiskError {
    io::Error::other(format!("{what} has changed since the step ran, and is left as it is")).into()
}
