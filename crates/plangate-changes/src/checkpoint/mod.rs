//! Checkpoints of a folder. As in Git, a checkpoint is a tree of objects, each listing one folder's entries.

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

/// A folder that can be checkpointed and restored.
#[derive(Clone, Debug)]
pub struct Workspace {
    /// The folder, with no link in its path.
    pub root: PathBuf,
    /// The store's own files and folders, which checkpoints exclude.
    pub own: Vec<PathBuf>,
}

/// One entry of a folder. For a subfolder, `node.id` is the id of the subfolder's listing.
#[derive(Clone, PartialEq)]
pub(crate) struct FolderEntry {
    /// In a `.git` folder, this can be a relative path such as `refs/heads/main`.
    pub name: OsString,
    /// A hash of the file's metadata. While it is unchanged, the contents need not be read again.
    pub stamp: u64,
    pub node: Node,
}

impl Workspace {
    /// Stores the folder's contents through `writer`, and returns the checkpoint's id. Reads only what has changed
    /// since the last checkpoint.
    ///
    /// Fails if the folder exceeds the limits or has an unreadable file.
    pub fn checkpoint(&self, writer: &ContentWriter<'_>) -> io::Result<Id> {
        self.scan(writer, Strictness::All)
    }

    /// Like `checkpoint`, but skips unreadable files. For a call that will run whether or not everything is kept.
    pub fn checkpoint_of_readable(&self, writer: &ContentWriter<'_>) -> io::Result<Id> {
        self.scan(writer, Strictness::Limits)
    }

    /// Like `checkpoint`, for use after a call. It skips unreadable files and relaxes the limits, so that the call's
    /// changes are still found.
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
