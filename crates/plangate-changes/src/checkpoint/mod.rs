//! Checkpoints of a folder. One is a tree of folders, each an object that lists its entries, as in Git.

mod compare;
mod holds;
mod scan;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use self::scan::Strictness;
use crate::node::{Decoder, encode_name};
use crate::{ContentSource, ContentWriter, Id, Node, Root, os};

/// The most files, links and folders that a checkpoint keeps.
pub const MAX_FILES: u64 = 200_000;
/// The most bytes that it keeps: 1 GiB.
pub const MAX_TOTAL_BYTES: u64 = 1 << 30;

/// A folder that can be put back.
#[derive(Clone, Debug)]
pub struct Workspace {
    /// The folder, with no link in its path.
    pub root: PathBuf,
    /// The store's own files and folders, which are no part of it.
    pub own: Vec<PathBuf>,
}

/// One entry of a folder. If it is a folder itself, its node's id is that of its own entries.
#[derive(Clone, PartialEq)]
pub(crate) struct FolderEntry {
    /// In a `.git` folder, this is a path of several names.
    pub name: OsString,
    /// While the system gives this stamp, the contents need not be read again.
    pub stamp: u64,
    pub node: Node,
}

impl Workspace {
    /// Has `writer` keep the folder's contents, and gives the checkpoint. Only what has changed since the last is read.
    ///
    /// It fails past the limits, and at a file that it cannot read.
    pub fn checkpoint(&self, writer: &ContentWriter<'_>) -> io::Result<Id> {
        self.scan(writer, Strictness::All)
    }

    /// The same for a call that goes ahead whatever is kept. It passes over what it cannot read.
    pub fn checkpoint_of_readable(&self, writer: &ContentWriter<'_>) -> io::Result<Id> {
        self.scan(writer, Strictness::Limits)
    }

    /// The same after a call, whose changes must be found even if it has made a file unreadable or passed the limits.
    pub fn checkpoint_after(&self, writer: &ContentWriter<'_>) -> io::Result<Id> {
        self.scan(writer, Strictness::None)
    }

    fn scan(&self, writer: &ContentWriter<'_>, strictness: Strictness) -> io::Result<Id> {
        let name = self.root.to_string_lossy();
        let latest = writer.contents().held("", &name)?.map(Root::id);
        let id = scan::checkpoint(self, writer, latest, strictness)?;
        if latest != Some(id) {
            writer.hold("", &name, Some(Root::Tree(id)));
        }
        Ok(id)
    }

    /// Whether `path` is one of the store's own, or lies in one.
    pub fn is_own(&self, path: &Path) -> bool {
        self.own.iter().any(|own| path.starts_with(own))
    }
}

pub(crate) fn entries_of(source: &dyn ContentSource, folder: &Id) -> io::Result<Vec<FolderEntry>> {
    let bytes = source.read(folder)?;
    let (mut input, mut entries) = (Decoder(&bytes), Vec::with_capacity(bytes.len() / 64));
    while !input.0.is_empty() {
        entries.push(FolderEntry {
            name: os::name_of(input.name()?),
            stamp: u64::from_le_bytes(input.array()?),
            node: input.node()?,
        });
    }
    Ok(entries)
}

impl FolderEntry {
    fn encode(&self, out: &mut Vec<u8>) {
        encode_name(&os::bytes_of(&self.name), out);
        out.extend(self.stamp.to_le_bytes());
        self.node.encode(out);
    }
}
