//! The stored form of what a call replaces: one line of JSON, then the bytes of the old files.

use std::fmt;
use std::path::{Path, PathBuf};

use plangate_changes::{Inline, MAX_SHOWN_BYTES, PathChange, composed};
use plangate_check::FileCall;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::file_call;
use super::tree::Tree;
use crate::Error;
use crate::text::text_of;

pub(super) const VERSION: u64 = 2;
const FIRST_VERSION: u64 = 1;

/// The saved copy needed to undo one `fs.write`, `fs.move` or `fs.delete`.
#[derive(Clone, PartialEq, Eq)]
pub struct Saved {
    pub(super) header: Header,
    /// The bytes of the files in `header.before`, in order, and then any that the call writes.
    pub(super) contents: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Header {
    pub(super) version: u64,
    /// What the call writes, deletes, or moves something to.
    pub(super) path: String,
    pub(super) moved_from: Option<String>,
    /// How many of the folders above `path` the call creates.
    pub(super) created_folders: usize,
    /// The digest of what the call leaves at `path`, if anything.
    pub(super) after: Option<String>,
    /// The `after` of each earlier attempt that may have been made.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) earlier_after: Vec<Option<String>>,
    pub(super) before: Tree,
    /// What the call leaves at `path`, for a diff. Version 1 lacks it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) left: Option<Tree>,
}

impl Saved {
    /// The stored form, which has a version.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = serde_json::to_vec(&self.header).expect("a header is only text, numbers and lists");
        bytes.push(b'\n');
        bytes.extend_from_slice(&self.contents);
        bytes
    }

    /// Reads what [`Self::to_bytes`] wrote, and checks the files against their digests.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u64,
        }

        let end = bytes.iter().position(|&byte| byte == b'\n').ok_or(Error::SavedDamaged)?;
        let (line, contents) = (&bytes[..end], &bytes[end + 1..]);
        let Versioned { version } = serde_json::from_slice(line).map_err(|_| Error::SavedDamaged)?;
        if !(FIRST_VERSION..=VERSION).contains(&version) {
            return Err(Error::SavedVersion(version));
        }
        let header: Header = serde_json::from_slice(line).map_err(|_| Error::SavedDamaged)?;
        if !contents.get(..header.before.size()).is_some_and(|before| header.before.is_intact(before)) {
            return Err(Error::SavedDamaged);
        }
        Ok(Self { header, contents: contents.to_vec() })
    }

    /// Adds the bytes that the call writes, or moves over a file in `cwd`, so that a diff can show them.
    pub fn add_written(&mut self, tool: &str, parameters: &Value, cwd: &Path) {
        let Header { left: Some(left), before, moved_from, .. } = &self.header else { return };
        if left.size() as u64 > MAX_SHOWN_BYTES || self.contents.len() > before.size() {
            return;
        }
        let written = match (file_call(tool, parameters), moved_from) {
            (Some(FileCall::Write { content, .. }), _) => Some(text_of(content).bytes().collect()),
            (_, Some(origin)) if left.mode().and(before.mode()).is_some() => {
                std::fs::read(cwd.join(origin)).ok()
            }
            _ => None,
        };
        self.contents.extend(written.filter(|bytes| left.is_intact(bytes)).unwrap_or_default());
    }

    /// The call's changes, with paths resolved against `cwd`. `None` for a write or a move saved in version 1.
    pub fn changes(&self, cwd: &Path) -> Option<Vec<PathChange>> {
        let Header { before, left, after, moved_from, .. } = &self.header;
        let (top, nothing) = (cwd.join(self.path()), Tree::default());
        let left = left.as_ref().or(after.is_none().then_some(&nothing))?;
        let change =
            |path: PathBuf, before, after| PathChange { path, before, after, is_bulk: false, rank: 0 };
        let origin = moved_from.as_ref().map(|origin| cwd.join(origin));
        let gone = before.nodes(&top).chain(origin.iter().flat_map(|origin| left.nodes(origin)));
        let gone = gone.map(|(path, node)| change(path, Some(node), None));
        Some(composed(gone.chain(left.nodes(&top).map(|(path, node)| change(path, None, Some(node))))))
    }

    /// Adds the saved contents to `found`, without copying them.
    pub fn lend<'a>(&'a self, found: &mut Inline<'a>) {
        let (before, written) = self.contents.split_at(self.header.before.size());
        self.header.before.lend(before, found);
        self.header.left.iter().for_each(|left| left.lend(written, found));
    }

    /// The path that the call writes, deletes, or moves something to.
    pub fn path(&self) -> &Path {
        Path::new(&self.header.path)
    }
}

/// Leaves out the files' bytes, which may hold secrets.
impl fmt::Debug for Saved {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Saved").field("header", &self.header).finish_non_exhaustive()
    }
}
