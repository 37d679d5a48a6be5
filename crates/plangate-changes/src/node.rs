//! What is at one path, and the form in which that is stored.

use std::fmt;
use std::io;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use sha2::{Digest, Sha256};

/// The largest file that a checkpoint keeps: 64 MiB.
pub const MAX_FILE_BYTES: u64 = 64 << 20;

/// The SHA-256 of some contents.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(pub [u8; 32]);

/// A file, link or folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Node {
    /// What it is.
    pub kind: NodeKind,
    /// Its permission bits.
    pub mode: u32,
    /// `None` on a system without owners, or for a node that has not been created yet.
    pub owner: Option<Owner>,
    /// The length of its contents.
    pub size: u64,
    /// The hash of a file's bytes or a link's target. For an unkept node, a hash of its inode, size and mtime.
    pub id: Id,
}

/// What a [`Node`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeKind {
    /// A regular file.
    File,
    /// A symbolic link.
    Link,
    /// A folder. Its entries are separate nodes.
    Folder,
    /// Git's HEAD, index, stash, or a local branch or tag. Compared by this hash, which ignores cached index data.
    Git(Id),
    /// Something whose contents no checkpoint has.
    Unkept(Unkept),
}

/// Why a checkpoint does not keep something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unkept {
    /// A tool's cache, which nobody would miss.
    Cache,
    /// Installed packages, or the output of a build.
    Rebuildable,
    /// A file over [`MAX_FILE_BYTES`].
    Large,
    /// A pipe, a socket or a device.
    Special,
    /// This user may not read it.
    Unreadable,
    /// Git's objects, or a whole repository that was added or removed.
    Repository,
}

/// A user and a group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Owner {
    pub uid: u32,
    pub gid: u32,
}

/// A kind's stored tag is its index in this array. [`NodeKind::Git`] has its own tag.
const KINDS: [NodeKind; 9] = [
    NodeKind::File,
    NodeKind::Link,
    NodeKind::Folder,
    NodeKind::Unkept(Unkept::Cache),
    NodeKind::Unkept(Unkept::Rebuildable),
    NodeKind::Unkept(Unkept::Large),
    NodeKind::Unkept(Unkept::Special),
    NodeKind::Unkept(Unkept::Unreadable),
    NodeKind::Unkept(Unkept::Repository),
];
const GIT: u8 = 0x7f;
const HAS_OWNER: u8 = 0x80;

impl Id {
    /// The id of these bytes.
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// Reads what `to_string` wrote.
    pub fn parse(hex: &str) -> Option<Self> {
        let bytes = (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(hex.get(at..at + 2)?, 16).ok());
        bytes.collect::<Option<Vec<_>>>()?.try_into().ok().map(Self)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(out, "{byte:02x}"))
    }
}

impl Serialize for Id {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Id {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Self::parse(&String::deserialize(input)?)
            .ok_or_else(|| de::Error::custom("expected a SHA-256 in hex"))
    }
}

impl Node {
    /// A node that is not on the disk yet. `bytes` is a file's contents or a link's target, and is empty for a folder.
    pub fn new(kind: NodeKind, mode: u32, bytes: &[u8]) -> Self {
        let id = if kind == NodeKind::Folder { Id::default() } else { Id::of(bytes) };
        Self { kind, mode, owner: None, size: bytes.len() as u64, id }
    }

    /// Whether it is a folder.
    pub fn is_folder(&self) -> bool {
        self.kind == NodeKind::Folder
    }

    /// Why its contents are not kept, if they are not.
    pub fn unkept(&self) -> Option<Unkept> {
        if let NodeKind::Unkept(why) = self.kind { Some(why) } else { None }
    }

    /// Whether `id` is the hash of a file's or link's contents.
    pub fn has_contents(&self) -> bool {
        matches!(self.kind, NodeKind::File | NodeKind::Link | NodeKind::Git(_))
    }

    /// Whether the two have the same contents, ignoring modes and owners.
    pub fn holds_same(&self, other: &Self) -> bool {
        match (self.kind, other.kind) {
            (NodeKind::Unkept(_), NodeKind::Unkept(_)) => self.id == other.id,
            (NodeKind::Folder | NodeKind::Git(_), _) => self.kind == other.kind,
            _ => self.kind == other.kind && self.id == other.id,
        }
    }

    /// Whether going from one to the other would be no change.
    pub fn is_same(&self, other: &Self) -> bool {
        let has_same_access =
            self.mode == other.mode && self.owner.zip(other.owner).is_none_or(|(one, other)| one == other);
        self.holds_same(other) && (has_same_access || !matches!(self.kind, NodeKind::File | NodeKind::Folder))
    }

    pub(crate) fn encode(&self, out: &mut Vec<u8>) {
        let tag = KINDS.iter().position(|kind| *kind == self.kind).map_or(GIT, |place| place as u8);
        out.push(if self.owner.is_some() { tag | HAS_OWNER } else { tag });
        out.extend((self.mode as u16).to_le_bytes());
        out.extend(self.owner.iter().flat_map(|owner| [owner.uid, owner.gid]).flat_map(u32::to_le_bytes));
        out.extend(self.size.to_le_bytes());
        out.extend(self.id.0);
        if let NodeKind::Git(meaning) = self.kind {
            out.extend(meaning.0);
        }
    }
}

impl Unkept {
    /// The reason, as a phrase that completes "it is ...".
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Cache => "a cache",
            Self::Rebuildable => "a folder that can be rebuilt",
            Self::Large => "over 64 MiB",
            Self::Special => "a pipe, socket or device",
            Self::Unreadable => "unreadable",
            Self::Repository => "part of a Git repository",
        }
    }
}

/// Reads stored bytes from the front.
pub(crate) struct Decoder<'a>(pub &'a [u8]);

impl<'a> Decoder<'a> {
    pub fn array<const N: usize>(&mut self) -> io::Result<[u8; N]> {
        Ok(*self.bytes(N)?.first_chunk().expect("there are N of them"))
    }

    pub fn bytes(&mut self, count: usize) -> io::Result<&'a [u8]> {
        self.0.split_off(..count).ok_or_else(damaged)
    }

    /// Reads a length-prefixed name or path.
    pub fn name(&mut self) -> io::Result<&'a [u8]> {
        let length = u16::from_le_bytes(self.array()?);
        self.bytes(length.into())
    }

    pub fn node(&mut self) -> io::Result<Node> {
        let ([tag], mode) = (self.array()?, u16::from_le_bytes(self.array()?).into());
        let owner = match tag & HAS_OWNER {
            0 => None,
            _ => {
                Some(Owner { uid: u32::from_le_bytes(self.array()?), gid: u32::from_le_bytes(self.array()?) })
            }
        };
        let (size, id) = (u64::from_le_bytes(self.array()?), Id(self.array()?));
        let kind = match tag & !HAS_OWNER {
            GIT => NodeKind::Git(Id(self.array()?)),
            place => *KINDS.get(usize::from(place)).ok_or_else(damaged)?,
        };
        Ok(Node { kind, mode, owner, size, id })
    }
}

pub(crate) fn encode_name(name: &[u8], out: &mut Vec<u8>) {
    out.extend(u16::try_from(name.len()).expect("no system takes so long a path").to_le_bytes());
    out.extend(name);
}

pub(crate) fn damaged() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "the kept contents are damaged")
}
