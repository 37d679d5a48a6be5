//! Puts back what a call replaced.

use std::io;
use std::path::Path;

use super::bounds::{Bounds, Place};
use super::disk::{self, Fault};
use super::lock::{FolderLocks, PATIENCE};
use super::saved::{Header, Saved};
use super::scratch::{self, RESTORE_KEY};
use super::tree::Tree;

/// Each change is atomic and chosen by what is on the disk, so this can go on from any crash.
pub(super) fn restore(bounds: &Bounds, saved: &Saved) -> Result<(), Fault> {
    let Header { before, after, earlier_after, moved_from, created_folders, .. } = &saved.header;
    let place = bounds.saved_entry(saved.path())?;
    let origin = moved_from.as_ref().map(|origin| bounds.saved_entry(Path::new(origin))).transpose()?;
    let _locks = FolderLocks::take(&Vec::from_iter([&place].into_iter().chain(&origin)), PATIENCE)?;
    let scratch = scratch::path(&place, RESTORE_KEY);
    disk::erase(&place.root, &scratch)?;

    let mut now = Tree::digest_at(&place)?;
    let mut is_replaceable = now == *after || earlier_after.contains(&now);
    if let Some((origin, name)) = origin.as_ref().zip(moved_from.as_ref()) {
        match Tree::digest_at(origin)? {
            None if now == *after => {
                disk::rename(&place, origin)?;
                now = None;
            }
            None => return Err(changed("it")),
            found if found != *after => return Err(changed(&format!("`{name}`"))),
            Some(_) => {}
        }
        is_replaceable = now.is_none();
    }
    // This comes first, because a write of the same bytes may still have changed the mode or the owner.
    if is_replaceable {
        put_back(&place, saved, &scratch, now)?;
    } else if now != before.digest() {
        return Err(changed("it"));
    }
    for folder in saved.path().ancestors().skip(1).take(*created_folders) {
        // A folder above an allowed path is out of bounds, even if the call made it.
        let Ok(folder) = bounds.saved_entry(folder) else { break };
        disk::remove_empty_folder(&folder).map_err(Fault::Halfway)?;
    }
    Ok(())
}

/// Replaces what is at `place`, whose digest was `found`, with what was there before the call.
fn put_back(place: &Place, saved: &Saved, scratch: &Path, found: Option<String>) -> Result<(), Fault> {
    let before = &saved.header.before;
    if *before == Tree::default() {
        return found.map_or(Ok(()), |_| disk::remove(place, scratch));
    }
    disk::replace(place, scratch, || {
        before.build(&saved.contents, &place.root, scratch)?;
        // Building takes time, and other programs do not wait for our locks.
        if Tree::digest_at(place)? == found { Ok(()) } else { Err(changed("it")) }
    })
}

fn changed(what: &str) -> Fault {
    io::Error::other(format!("{what} has changed since the step ran, and is left as it is")).into()
}
