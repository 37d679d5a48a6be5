//! Modes, links and syncing on Windows.

use std::io;
use std::path::Path;

use cap_std::fs::{Dir, Metadata, Permissions};

pub(super) fn mode(metadata: &Metadata) -> u32 {
    if metadata.permissions().readonly() { 0o444 } else { 0o666 }
}

pub(super) fn permissions(current: &Metadata, mode: u32) -> Permissions {
    let mut permissions = current.permissions();
    permissions.set_readonly(mode & 0o200 == 0);
    permissions
}

/// Windows does not say, and its rename needs no such care.
pub(super) fn is_same_file(_one: &Metadata, _other: &Metadata) -> bool {
    false
}

pub(super) fn create_link(root: &Dir, target: &Path, path: &Path) -> io::Result<()> {
    root.symlink_file(target, path)
}

/// Windows cannot sync a folder.
pub(super) fn sync_folder(_root: &Dir, _folder: &Path) -> io::Result<()> {
    Ok(())
}

/// A folder has no mode on Windows.
pub(super) fn set_folder_mode(_root: &Dir, _folder: &Path, _mode: u32) -> io::Result<()> {
    Ok(())
}
