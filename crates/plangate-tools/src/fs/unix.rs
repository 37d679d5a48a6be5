//! Modes, links and syncing on Unix.

use std::io;
use std::path::Path;

use cap_std::fs::{Dir, Metadata, MetadataExt, Permissions, PermissionsExt};

pub(super) fn mode(metadata: &Metadata) -> u32 {
    metadata.permissions().mode() & 0o7777
}

pub(super) fn permissions(_current: &Metadata, mode: u32) -> Permissions {
    Permissions::from_mode(mode)
}

pub(super) fn is_same_file(one: &Metadata, other: &Metadata) -> bool {
    (one.dev(), one.ino()) == (other.dev(), other.ino())
}

pub(super) fn create_link(root: &Dir, target: &Path, path: &Path) -> io::Result<()> {
    root.symlink_contents(target, path)
}

pub(super) fn sync_folder(root: &Dir, folder: &Path) -> io::Result<()> {
    root.open(folder)?.sync_all()
}

pub(super) fn set_folder_mode(root: &Dir, folder: &Path, mode: u32) -> io::Result<()> {
    root.set_permissions(folder, Permissions::from_mode(mode))
}
