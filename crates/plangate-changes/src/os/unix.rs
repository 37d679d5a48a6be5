//! The Unix implementation of `os`.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, fchown};
use std::path::Path;

use cap_std::fs::{
    Dir, DirBuilder, DirBuilderExt, File, Metadata, MetadataExt, OpenOptions, OpenOptionsExt, Permissions,
    PermissionsExt,
};
use rustix::fs::{AtFlags, FileType, Gid, Mode, OFlags, Uid, chownat};

use super::Stat;
use crate::{NodeKind, Owner, Unkept};

const SETUID: u32 = 0o4000;
const SETGID: u32 = 0o2000;

/// An open folder. A stat relative to it avoids resolving the whole path again.
pub(crate) struct OpenFolder(OwnedFd);

impl OpenFolder {
    pub fn open(path: &Path) -> io::Result<Self> {
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        Ok(Self(rustix::fs::open(path, flags, Mode::empty())?))
    }

    pub fn stat(&self, name: &OsStr) -> io::Result<Stat> {
        Ok(stat_of(&rustix::fs::statat(&self.0, name, AtFlags::SYMLINK_NOFOLLOW)?))
    }
}

pub(crate) fn stat(path: &Path) -> io::Result<Stat> {
    Ok(stat_of(&rustix::fs::lstat(path)?))
}

#[allow(clippy::unnecessary_cast, reason = "the fields' types differ between systems")]
fn stat_of(found: &rustix::fs::Stat) -> Stat {
    let nanoseconds = |seconds: i64, part: i64| seconds.saturating_mul(1_000_000_000).saturating_add(part);
    Stat {
        kind: match FileType::from_raw_mode(found.st_mode) {
            FileType::RegularFile => NodeKind::File,
            FileType::Directory => NodeKind::Folder,
            FileType::Symlink => NodeKind::Link,
            _ => NodeKind::Unkept(Unkept::Special),
        },
        mode: found.st_mode as u32 & 0o7777,
        owner: Some(Owner { uid: found.st_uid, gid: found.st_gid }),
        size: found.st_size as u64,
        inode: found.st_ino as u64,
        is_shared: found.st_nlink > 1,
        modified: nanoseconds(found.st_mtime as i64, found.st_mtime_nsec as i64),
        changed: nanoseconds(found.st_ctime as i64, found.st_ctime_nsec as i64),
    }
}

/// Opens a file to read it, and does not wait if it has just become a pipe.
pub(crate) fn open_plain(path: &Path) -> io::Result<std::fs::File> {
    Ok(rustix::fs::open(
        path,
        OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC,
        Mode::empty(),
    )?
    .into())
}

pub(crate) fn bytes_of(name: &OsStr) -> Cow<'_, [u8]> {
    name.as_bytes().into()
}

pub(crate) fn name_of(bytes: &[u8]) -> OsString {
    OsStr::from_bytes(bytes).to_owned()
}

pub(crate) fn read_at(file: &std::fs::File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    file.read_exact_at(buffer, offset)
}

pub(crate) fn write_at(file: &std::fs::File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.write_all_at(bytes, offset)
}

/// The permission bits.
pub fn mode(metadata: &Metadata) -> u32 {
    metadata.permissions().mode() & 0o7777
}

/// The owner, where the system has them.
pub fn owner(metadata: &Metadata) -> Option<Owner> {
    Some(Owner { uid: metadata.uid(), gid: metadata.gid() })
}

/// Sets the mode of an open file or folder, and its user and group where permitted.
pub fn set_access(file: &File, mut mode: u32, owner: Option<Owner>) -> io::Result<()> {
    // Set the two separately: only root may change the user, but anyone may choose one of their own groups.
    if let Some(Owner { uid, gid }) = owner {
        let _ = fchown(file, None, Some(gid));
        let _ = fchown(file, Some(uid), None);
    }
    // Drop setuid and setgid if the owner differs, because they would grant the wrong owner's rights.
    let found = file.metadata()?;
    if owner.is_none_or(|owner| owner.uid != found.uid()) {
        mode &= !SETUID;
    }
    if owner.is_none_or(|owner| owner.gid != found.gid()) {
        mode &= !SETGID;
    }
    file.set_permissions(Permissions::from_mode(mode))
}

/// Like `set_access`, for a folder whose current mode may not let us open it.
pub fn set_folder_access(root: &Dir, folder: &Path, mode: u32, owner: Option<Owner>) -> io::Result<()> {
    let opened = root.open(folder).or_else(|_| {
        root.set_permissions(folder, Permissions::from_mode(0o700))?;
        root.open(folder)
    });
    set_access(&opened?, mode, owner)
}

/// Whether the two are links to one file.
pub fn is_same_file(one: &Metadata, other: &Metadata) -> bool {
    (one.dev(), one.ino()) == (other.dev(), other.ino())
}

pub(crate) fn create_link(root: &Dir, target: &Path, path: &Path, owner: Option<Owner>) -> io::Result<()> {
    root.symlink_contents(target, path)?;
    if let (Some(Owner { uid, gid }), Some(folder), Some(name)) = (owner, path.parent(), path.file_name()) {
        let folder = root.open_dir(folder)?;
        for (uid, gid) in [(None, Some(Gid::from_raw(gid))), (Some(Uid::from_raw(uid)), None)] {
            let _ = chownat(&folder, name, uid, gid, AtFlags::SYMLINK_NOFOLLOW);
        }
    }
    Ok(())
}

/// Creates a file with mode 0600, so that nobody else can open it before its final mode is set.
pub(crate) fn create_private_file(root: &Dir, path: &Path) -> io::Result<File> {
    root.open_with(path, OpenOptions::new().write(true).create_new(true).mode(0o600))
}

pub(crate) fn create_private_folder(root: &Dir, folder: &Path) -> io::Result<()> {
    root.create_dir_with(folder, DirBuilder::new().mode(0o700))
}

/// Syncs a folder, so that changes to its entries are durable.
pub fn sync_folder(root: &Dir, folder: &Path) -> io::Result<()> {
    root.open(folder)?.sync_all()
}

/// Syncs the whole file system on Linux, which is far cheaper than syncing many files. Elsewhere, syncs only `root`.
pub(crate) fn sync_everything(root: &Dir) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    rustix::fs::syncfs(root.open(".")?)?;
    sync_folder(root, Path::new("."))
}
