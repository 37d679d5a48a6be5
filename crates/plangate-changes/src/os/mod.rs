//! Modes, owners, links and syncing, which differ between systems.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::io::{self, ErrorKind};
use std::path::Path;

use cap_std::fs::Dir;

pub(crate) use system::{
    OpenFolder, bytes_of, create_link, create_private_file, create_private_folder, name_of, open_plain,
    read_at, stat, sync_everything, write_at,
};
pub use system::{is_same_file, mode, owner, set_access, set_folder_access, sync_folder};

use crate::{Id, Node, NodeKind, Owner, Unkept};

/// A path's metadata, without following symlinks.
#[derive(Clone, Copy)]
pub(crate) struct Stat {
    /// A file, a link, a folder, or [`Unkept::Special`].
    pub kind: NodeKind,
    pub mode: u32,
    pub owner: Option<Owner>,
    pub size: u64,
    pub inode: u64,
    /// Whether it has more than one hard link.
    pub is_shared: bool,
    /// The mtime. Like `changed`, it is in nanoseconds since 1970.
    pub modified: i64,
    /// When its contents, name or mode last changed. No program can set this.
    pub changed: i64,
}

impl Stat {
    /// A metadata hash that changes whenever the contents do. Returns 0 if the file changed so recently that another
    /// write could get the same timestamp.
    pub fn stamp(&self, now: i64) -> u64 {
        // File times move in ticks: of a few milliseconds or, on some file systems, of two seconds.
        let tick = if self.changed % 1_000_000_000 == 0 { 2_000_000_000 } else { 20_000_000 };
        let mix = |all: u64, part: u64| (all ^ part).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29);
        let parts = [self.changed as u64, self.modified as u64, self.size, self.inode];
        if self.changed > now - tick { 0 } else { parts.into_iter().fold(1, mix) | 1 }
    }

    /// Identifies an unkept node by inode, size and mtime, which a rename preserves.
    pub fn identity(&self) -> Id {
        Id::of([self.inode, self.size, self.modified as u64].map(u64::to_le_bytes).as_flattened())
    }

    pub fn node(&self, kind: NodeKind, size: u64, id: Id) -> Node {
        Node { kind, mode: self.mode, owner: self.owner, size, id }
    }

    pub fn unkept(&self, why: Unkept) -> Node {
        self.node(
            NodeKind::Unkept(why),
            if self.kind == NodeKind::File { self.size } else { 0 },
            self.identity(),
        )
    }
}

pub(crate) fn now() -> i64 {
    std::time::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_nanos() as i64)
}

/// Maps a not-found or not-a-directory error to `Ok(None)`.
pub(crate) fn if_there<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}

/// Removes whatever is at `path`, if anything.
pub fn erase(root: &Dir, path: &Path) -> io::Result<()> {
    match if_there(root.symlink_metadata(path))? {
        Some(found) if found.is_dir() => match root.remove_dir_all(path) {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                make_writable(root, path)?;
                root.remove_dir_all(path)
            }
            removed => removed,
        },
        Some(_) => root.remove_file(path),
        None => Ok(()),
    }
}

/// Lets us empty the read-only folders at and below `top`, such as those of Go's module cache.
fn make_writable(root: &Dir, top: &Path) -> io::Result<()> {
    let mut pending = vec![top.to_owned()];
    while let Some(folder) = pending.pop() {
        // This fails for another user's folder, which we may be able to empty all the same.
        let _ = set_folder_access(root, &folder, 0o700, None);
        for entry in root.read_dir(&folder)? {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                pending.push(folder.join(entry.file_name()));
            }
        }
    }
    Ok(())
}
