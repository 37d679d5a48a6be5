//! Saves what a call will replace, and puts it back.

use std::io;
use std::path::Path;

use super::Operation;
use super::bounds::{Bounds, Place};
use super::disk::{self, Fault};
use super::saved::{Header, Saved, VERSION};
use super::tree::{Tree, utf8};

/// Names the scratch file of a restore, as its idempotency key does for a call.
const KEY: &str = "restore";

pub(super) fn save(bounds: &Bounds, operation: &Operation) -> io::Result<Option<Saved>> {
    let (place, after, moved_from) = match operation {
        Operation::Read(_) | Operation::List(_) => return Ok(None),
        Operation::Write(place, content) => (place, Tree::digest_of_file(content.as_bytes()), None),
        Operation::Move { from, to } => (to, digest(from)?, Some(from)),
        Operation::Delete(place) => (place, None, None),
    };
    let name = |place: &Place| utf8(&bounds.shorten(&place.real)?).map(str::to_owned);
    let mut contents = Vec::new();
    let header = Header {
        version: VERSION,
        path: name(place)?,
        moved_from: moved_from.map(name).transpose()?,
        created_folders: place.missing_folders().count(),
        after,
        before: Tree::scan(place, Some(&mut contents))?,
    };
    Ok(Some(Saved { header, contents }))
}

/// Each change is atomic and chosen by what is on the disk, so this can go on from any crash.
pub(super) fn restore(bounds: &Bounds, saved: &Saved) -> Result<(), Fault> {
    let Header { before, after, moved_from, created_folders, .. } = &saved.header;
    let place = bounds.saved_entry(saved.path())?;
    let mut now = digest(&place)?;
    let mut replaceable = after;
    if let Some(origin) = moved_from {
        let origin_place = bounds.saved_entry(Path::new(origin))?;
        match digest(&origin_place)? {
            None if now == *after => {
                disk::rename(&place, &origin_place)?;
                now = None;
            }
            None => return Err(changed("it").into()),
            found if found != *after => return Err(changed(&format!("`{origin}`")).into()),
            Some(_) => {}
        }
        replaceable = &None;
    }
    if now != before.digest() {
        if now != *replaceable {
            return Err(changed("it").into());
        }
        put_back(&place, saved)?;
    }
    for folder in saved.path().ancestors().skip(1).take(*created_folders) {
        // A folder above an allowed path is out of bounds, even if the call made it.
        let Ok(folder) = bounds.saved_entry(folder) else { break };
        disk::remove_empty_folder(&folder).map_err(Fault::Halfway)?;
    }
    Ok(())
}

fn put_back(place: &Place, saved: &Saved) -> Result<(), Fault> {
    let before = &saved.header.before;
    if *before == Tree::default() {
        return disk::remove(place, KEY);
    }
    disk::replace(place, KEY, |draft| before.build(&saved.contents, &place.root, draft))
}

fn digest(place: &Place) -> io::Result<Option<String>> {
    Ok(Tree::scan(place, None)?.digest())
}

fn changed(what: &str) -> io::Error {
    io::Error::other(format!("{what} has changed since the step ran, and is left as it is"))
}
