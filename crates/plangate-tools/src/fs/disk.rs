//! Changes to the disk. Each takes effect in one rename, and is synced before it returns.

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, OpenOptions};

use super::bounds::Place;
use super::os;
use super::tree::sha256;

pub(super) enum Fault {
    /// The change was not made.
    Untouched(io::Error),
    /// The change was made, but not finished or synced.
    Halfway(io::Error),
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self::Untouched(error)
    }
}

/// Writes a file, which keeps its mode if it exists. As with any write, it loses setuid and setgid.
pub(super) fn write(place: &Place, bytes: &[u8], key: &str) -> Result<(), Fault> {
    let mode = place.metadata()?.map(|found| os::mode(&found) & 0o777);
    replace(place, key, |draft| create_file(&place.root, draft, bytes, mode))
}

/// Has `build` make a file, link or folder beside `place`, and then puts that in its place.
pub(super) fn replace(
    place: &Place,
    key: &str,
    build: impl FnOnce(&Path) -> io::Result<()>,
) -> Result<(), Fault> {
    let draft = scratch(place, key)?;
    arrive(place, || {
        build(&draft).and_then(|()| place.root.rename(&draft, &place.root, &place.path)).inspect_err(|_| {
            let _ = erase(&place.root, &draft);
        })
    })
}

pub(super) fn rename(from: &Place, to: &Place) -> Result<(), Fault> {
    arrive(to, || from.root.rename(&from.path, &to.root, &to.path))?;
    os::sync_folder(&from.root, from.folder()).map_err(Fault::Halfway)
}

pub(super) fn remove(place: &Place, key: &str) -> Result<(), Fault> {
    let aside = scratch(place, key)?;
    place.root.rename(&place.path, &place.root, &aside)?;
    let stranded =
        |error| io::Error::other(format!("what is left of it is in `{}`: {error}", aside.display()));
    erase(&place.root, &aside).map_err(|error| Fault::Halfway(stranded(error)))?;
    os::sync_folder(&place.root, place.folder()).map_err(Fault::Halfway)
}

/// Removes the folder at `place`, unless something is in it.
pub(super) fn remove_empty_folder(place: &Place) -> io::Result<()> {
    match place.root.remove_dir(&place.path) {
        Ok(()) => os::sync_folder(&place.root, place.folder()),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::DirectoryNotEmpty) => Ok(()),
        Err(error) => Err(error),
    }
}

/// Creates a file with `mode`, or else with the usual one.
pub(super) fn create_file(root: &Dir, path: &Path, bytes: &[u8], mode: Option<u32>) -> io::Result<()> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    if mode.is_some() {
        cap_std::fs::OpenOptionsExt::mode(&mut options, 0o600);
    }
    let mut file = root.open_with(path, options.write(true).create_new(true))?;
    file.write_all(bytes)?;
    if let Some(mode) = mode {
        file.set_permissions(os::permissions(&file.metadata()?, mode))?;
    }
    file.sync_all()
}

/// Makes the folders that `place` needs, and has `rename` put something there.
fn arrive(place: &Place, rename: impl FnOnce() -> io::Result<()>) -> Result<(), Fault> {
    let created: Vec<_> = place.missing_folders().collect();
    if let Err(error) = place.root.create_dir_all(place.folder()).and_then(|()| rename()) {
        for folder in created {
            let _ = place.root.remove_dir(folder);
        }
        return Err(error.into());
    }
    let mut changed = place.folder().ancestors().take(created.len() + 1);
    changed.try_for_each(|folder| os::sync_folder(&place.root, folder)).map_err(Fault::Halfway)
}

/// A free name beside `place`. It is the same on every attempt, so a retry clears what a crash left.
fn scratch(place: &Place, key: &str) -> io::Result<PathBuf> {
    let digest = sha256(format!("{key}\0{}", place.real.display()).as_bytes());
    let path = place.folder().join(format!(".plangate-{}.tmp", &digest[..16]));
    erase(&place.root, &path)?;
    Ok(path)
}

fn erase(root: &Dir, path: &Path) -> io::Result<()> {
    match root.symlink_metadata(path) {
        Ok(found) if found.is_dir() => root.remove_dir_all(path),
        Ok(_) => root.remove_file(path),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Err(error) => Err(error),
    }
}
