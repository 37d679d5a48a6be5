//! Modes, links and syncing on Windows, where owners are not kept.

use std::io;
use std::path::Path;

use cap_std::fs::{Dir, File, Metadata};

use super::tree::Owner;

pub(super) fn mode(metadata: &Metadata) -> u32 {
    if metadata.permissions().readonly() { 0o444 } else { 0o666 }
}

pub(super) fn owner(_metadata: &Metadata) -> Option<Owner> {
    None
}

pub(super) fn set_access(file: &File, mode: u32, _owner: Option<Owner>) -> io::Result<()> {
    let mut permissions = file.metadata()?.permissions();
    permissions.set_readonly(mode & 0o200 == 0);
    file.set_permissions(permissions)
}

/// Windows does not say, and its rename needs no such care.
pub(super) fn is_same_file(_one: &Metadata, _other: &Metadata) -> bool {
    false
}

pub(super) fn create_link(root: &Dir, target: &Path, path: &Path, _owner: Option<Owner>) -> io::Result<()> {
    root.symlink_file(target, path)
}

pub(super) fn create_private_folder(root: &Dir, folder: &Path) -> io::Result<()> {
    root.create_dir(folder)
}

/// A folder has no mode on Windows.
pub(super) fn finish_folder(
    _root: &Dir,
    _folder: &Path,
    _mode: u32,
    _owner: Option<Owner>,
) -> io::Result<()> {
    Ok(())
}

/// Windows cannot sync a folder.
pub(super) fn sync_folder(_root: &Dir, _folder: &Path) -> io::Result<()> {
    Ok(())
}
