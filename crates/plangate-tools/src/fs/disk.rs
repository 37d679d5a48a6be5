//! Changes to the disk. Each takes effect in one rename, and is synced before it returns.

use std::io::{self, ErrorKind, Write};
use std::path::Path;

use cap_std::fs::{Dir, OpenOptions};
use plangate_changes::Owner;
use plangate_changes::os::{self, erase};

use super::bounds::BoundedPath;

pub(super) enum DiskError {
    /// The change was not made.
    Untouched(io::Error),
    /// The change was not made because of a concurrent change or lock, so a retry may succeed.
    Contended(io::Error),
    /// The change was made, but not finished or synced.
    Halfway(io::Error),
}

impl From<io::Error> for DiskError {
    fn from(error: io::Error) -> Self {
        Self::Untouched(error)
    }
}

/// Writes a file, which keeps its mode and owner if it exists. As with any write, it loses setuid and setgid.
///
/// `check` runs after the slow write and just before the rename, and can abort it.
pub(super) fn write(
    place: &BoundedPath,
    bytes: &[u8],
    scratch: &Path,
    check: impl FnOnce() -> Result<(), DiskError>,
) -> Result<(), DiskError> {
    let access = place.metadata()?.map(|found| (os::mode(&found) & 0o777, os::owner(&found)));
    replace(place, scratch, || {
        create_file(&place.root, scratch, bytes, access)?;
        check()
    })
}

/// Calls `build` to create a file, link or folder at `scratch`, and then renames that over `place`.
pub(super) fn replace(
    place: &BoundedPath,
    scratch: &Path,
    build: impl FnOnce() -> Result<(), DiskError>,
) -> Result<(), DiskError> {
    arrive(place, || {
        build().and_then(|()| Ok(place.root.rename(scratch, &place.root, &place.path)?)).inspect_err(|_| {
            let _ = erase(&place.root, scratch);
        })
    })
}

pub(super) fn rename(from: &BoundedPath, to: &BoundedPath) -> Result<(), DiskError> {
    arrive(to, || Ok(from.root.rename(&from.path, &to.root, &to.path)?))?;
    sync_folder_of(from)
}

pub(super) fn remove(place: &BoundedPath, scratch: &Path) -> Result<(), DiskError> {
    place.root.rename(&place.path, &place.root, scratch)?;
    let stranded =
        |error| io::Error::other(format!("what is left of it is in `{}`: {error}", scratch.display()));
    erase(&place.root, scratch).map_err(|error| DiskError::Halfway(stranded(error)))?;
    sync_folder_of(place)
}

/// Syncs the parent folder of `place`, so that a change there is durable.
pub(super) fn sync_folder_of(place: &BoundedPath) -> Result<(), DiskError> {
    os::sync_folder(&place.root, place.folder()).map_err(DiskError::Halfway)
}

/// Removes the folder at `place`, unless something is in it.
pub(super) fn remove_empty_folder(place: &BoundedPath) -> io::Result<()> {
    match place.root.remove_dir(&place.path) {
        Ok(()) => os::sync_folder(&place.root, place.folder()),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::DirectoryNotEmpty) => Ok(()),
        Err(error) => Err(error),
    }
}

/// Creates a file with the mode and owner of `access`, or else with the usual ones.
fn create_file(
    root: &Dir,
    path: &Path,
    bytes: &[u8],
    access: Option<(u32, Option<Owner>)>,
) -> io::Result<()> {
    let mut options = OpenOptions::new();
    // Nobody else may open it until it has its own mode.
    #[cfg(unix)]
    if access.is_some() {
        cap_std::fs::OpenOptionsExt::mode(&mut options, 0o600);
    }
    let mut file = root.open_with(path, options.write(true).create_new(true))?;
    file.write_all(bytes)?;
    if let Some((mode, owner)) = access {
        os::set_access(&file, mode, owner)?;
    }
    file.sync_all()
}

/// Creates the missing parent folders of `place`, calls `rename`, and syncs. On failure, removes the new folders.
fn arrive(place: &BoundedPath, rename: impl FnOnce() -> Result<(), DiskError>) -> Result<(), DiskError> {
    let created: Vec<_> = place.missing_folders().collect();
    if let Err(fault) =
        place.root.create_dir_all(place.folder()).map_err(DiskError::from).and_then(|()| rename())
    {
        for folder in created {
            let _ = place.root.remove_dir(folder);
        }
        return Err(fault);
    }
    let mut changed = place.folder().ancestors().take(created.len() + 1);
    changed.try_for_each(|folder| os::sync_folder(&place.root, folder)).map_err(DiskError::Halfway)
}
