//! The Windows implementation of `os`. Owners are not kept.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::windows::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use cap_std::fs::{Dir, File, Metadata, OpenOptions};

use super::Stat;
use crate::{NodeKind, Owner};

pub(crate) struct OpenFolder(PathBuf);

impl OpenFolder {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(path.to_owned()))
    }

    pub fn stat(&self, name: &OsStr) -> io::Result<Stat> {
        stat(&self.0.join(name))
    }
}

/// Windows reports no inode or ctime, so the creation time and the mtime are used instead.
pub(crate) fn stat(path: &Path) -> io::Result<Stat> {
    let found = path.symlink_metadata()?;
    let nanoseconds =
        |time: SystemTime| time.duration_since(UNIX_EPOCH).map_or(0, |time| time.as_nanos() as i64);
    let modified = nanoseconds(found.modified()?);
    Ok(Stat {
        kind: if found.is_symlink() {
            NodeKind::Link
        } else if found.is_dir() {
            NodeKind::Folder
        } else {
            NodeKind::File
        },
        mode: if found.permissions().readonly() { 0o444 } else { 0o666 },
        owner: None,
        size: found.len(),
        inode: found.created().map_or(0, nanoseconds) as u64,
        is_shared: false,
        modified,
        changed: modified,
    })
}

pub(crate) fn open_plain(path: &Path) -> io::Result<std::fs::File> {
    std::fs::File::open(path)
}

pub(crate) fn bytes_of(name: &OsStr) -> Cow<'_, [u8]> {
    name.to_string_lossy().into_owned().into_bytes().into()
}

pub(crate) fn name_of(bytes: &[u8]) -> OsString {
    String::from_utf8_lossy(bytes).into_owned().into()
}

pub(crate) fn read_at(file: &std::fs::File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    if file.seek_read(buffer, offset)? == buffer.len() {
        Ok(())
    } else {
        Err(io::ErrorKind::UnexpectedEof.into())
    }
}

pub(crate) fn write_at(file: &std::fs::File, bytes: &[u8], offset: u64) -> io::Result<()> {
    if file.seek_write(bytes, offset)? == bytes.len() { Ok(()) } else { Err(io::ErrorKind::WriteZero.into()) }
}

/// The permission bits.
pub fn mode(metadata: &Metadata) -> u32 {
    if metadata.permissions().readonly() { 0o444 } else { 0o666 }
}

/// The owner, where the system has them.
pub fn owner(_metadata: &Metadata) -> Option<Owner> {
    None
}

/// Makes an open file read-only or writable.
pub fn set_access(file: &File, mode: u32, _owner: Option<Owner>) -> io::Result<()> {
    let mut permissions = file.metadata()?.permissions();
    permissions.set_readonly(mode & 0o200 == 0);
    file.set_permissions(permissions)
}

/// A folder has no mode on Windows.
pub fn set_folder_access(_root: &Dir, _folder: &Path, _mode: u32, _owner: Option<Owner>) -> io::Result<()> {
    Ok(())
}

/// Always false: Windows does not report file identity, and its rename does not need this check.
pub fn is_same_file(_one: &Metadata, _other: &Metadata) -> bool {
    false
}

pub(crate) fn create_link(root: &Dir, target: &Path, path: &Path, _owner: Option<Owner>) -> io::Result<()> {
    root.symlink_file(target, path)
}

pub(crate) fn create_private_file(root: &Dir, path: &Path) -> io::Result<File> {
    root.open_with(path, OpenOptions::new().write(true).create_new(true))
}

pub(crate) fn create_private_folder(root: &Dir, folder: &Path) -> io::Result<()> {
    root.create_dir(folder)
}

/// Windows cannot sync a folder.
pub fn sync_folder(_root: &Dir, _folder: &Path) -> io::Result<()> {
    Ok(())
}

pub(crate) fn sync_everything(_root: &Dir) -> io::Result<()> {
    Ok(())
}
