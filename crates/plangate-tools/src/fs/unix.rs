//! Modes, owners, links and syncing on Unix.

use std::io;
use std::os::unix::fs::fchown;
use std::path::Path;

use cap_std::fs::{Dir, DirBuilder, DirBuilderExt, File, Metadata, MetadataExt, Permissions, PermissionsExt};
use rustix::fs::{AtFlags, Gid, Uid, chownat};

use super::tree::Owner;

const SETUID: u32 = 0o4000;
const SETGID: u32 = 0o2000;

pub(super) fn mode(metadata: &Metadata) -> u32 {
    metadata.permissions().mode() & 0o7777
}

pub(super) fn owner(metadata: &Metadata) -> Option<Owner> {
    Some(Owner { uid: metadata.uid(), gid: metadata.gid() })
}

/// Gives an open file or folder its mode, and as much of its owner as we have the right to.
pub(super) fn set_access(file: &File, mut mode: u32, owner: Option<Owner>) -> io::Result<()> {
    // Only root may give a file away, but anyone may choose among their own groups.
    if let Some(Owner { uid, gid }) = owner {
        let _ = fchown(file, None, Some(gid));
        let _ = fchown(file, Some(uid), None);
    }
    // Under another owner, these bits would hand out that owner's rights.
    let found = file.metadata()?;
    if owner.is_none_or(|owner| owner.uid != found.uid()) {
        mode &= !SETUID;
    }
    if owner.is_none_or(|owner| owner.gid != found.gid()) {
        mode &= !SETGID;
    }
    file.set_permissions(Permissions::from_mode(mode))
}

pub(super) fn is_same_file(one: &Metadata, other: &Metadata) -> bool {
    (one.dev(), one.ino()) == (other.dev(), other.ino())
}

pub(super) fn create_link(root: &Dir, target: &Path, path: &Path, owner: Option<Owner>) -> io::Result<()> {
    root.symlink_contents(target, path)?;
    if let (Some(Owner { uid, gid }), Some(folder), Some(name)) = (owner, path.parent(), path.file_name()) {
        let folder = root.open_dir(folder)?;
        for (uid, gid) in [(None, Some(Gid::from_raw(gid))), (Some(Uid::from_raw(uid)), None)] {
            let _ = chownat(&folder, name, uid, gid, AtFlags::SYMLINK_NOFOLLOW);
        }
    }
    Ok(())
}

/// Creates a folder that nobody else can look into until [`finish_folder`].
pub(super) fn create_private_folder(root: &Dir, folder: &Path) -> io::Result<()> {
    root.create_dir_with(folder, DirBuilder::new().mode(0o700))
}

/// Gives a folder its mode and owner, and syncs it.
pub(super) fn finish_folder(root: &Dir, folder: &Path, mode: u32, owner: Option<Owner>) -> io::Result<()> {
    let folder = root.open(folder)?;
    set_access(&folder, mode, owner)?;
    folder.sync_all()
}

pub(super) fn sync_folder(root: &Dir, folder: &Path) -> io::Result<()> {
    root.open(folder)?.sync_all()
}
