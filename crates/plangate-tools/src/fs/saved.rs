//! The stored form of what a call replaces: one line of JSON, then the bytes of the old files.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::tree::Tree;
use crate::Error;

pub(super) const VERSION: u64 = 1;

/// What it takes to undo one `fs.write`, `fs.move` or `fs.delete`.
#[derive(Clone, PartialEq, Eq)]
pub struct Saved {
    pub(super) header: Header,
    /// The bytes of the files in `header.before`, in order.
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
        if version != VERSION {
            return Err(Error::SavedVersion(version));
        }
        let header: Header = serde_json::from_slice(line).map_err(|_| Error::SavedDamaged)?;
        if !header.before.is_intact(contents) {
            return Err(Error::SavedDamaged);
        }
        Ok(Self { header, contents: contents.to_vec() })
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
