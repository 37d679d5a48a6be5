//! The stored form of a copy of a file, link or folder, and digests that tell whether one has changed.

use std::collections::HashSet;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use cap_std::fs::Dir;
use plangate_changes::{Id, Inline, Node, NodeKind, Owner};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::bounds::BoundedPath;
use super::os;

/// The most that one call may replace or delete, since it must be saved first: 64 MiB.
pub const MAX_SAVED_BYTES: u64 = 64 << 20;

/// The most files, links and folders that one call may move or delete.
const MAX_SAVED_ENTRIES: usize = 100_000;

/// What is at a path, with each folder before what it holds. Empty if nothing is there.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Tree(Vec<Entry>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Entry {
    /// Relative to the tree's root, whose own path is empty.
    path: String,
    #[serde(flatten)]
    kind: Kind,
    /// Missing on Windows, and in copies that were made before owners were saved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    owner: Option<Owner>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Kind {
    File { mode: u32, size: usize, sha256: String },
    Directory { mode: u32 },
    Symlink { target: String },
}

impl Tree {
    /// Reads what is at `place`. With `contents`, the bytes of its files are added there in order.
    pub(super) fn scan(place: &BoundedPath, contents: Option<&mut Vec<u8>>) -> io::Result<Self> {
        place
            .metadata()?
            .map_or(Ok(Self::default()), |_| Self::scan_below(&place.root, &place.path, contents))
    }

    /// Like [`Self::scan`], for a path that exists.
    pub(super) fn scan_below(root: &Dir, top: &Path, mut contents: Option<&mut Vec<u8>>) -> io::Result<Self> {
        let (mut entries, mut pending) = (Vec::new(), vec![String::new()]);
        while let Some(path) = pending.pop() {
            let on_disk = below(top, &path);
            let found = root.symlink_metadata(&on_disk)?;
            let mode = os::mode(&found);
            let kind = if found.is_file() {
                let (size, sha256) = digest_file(root.open(&on_disk)?, contents.as_deref_mut())?;
                Kind::File { mode, size, sha256 }
            } else if found.is_dir() {
                pending.extend(children(root, &on_disk, &path)?.into_iter().rev());
                Kind::Directory { mode }
            } else if found.is_symlink() {
                Kind::Symlink { target: utf8(root.read_link_contents(&on_disk)?.as_path())?.to_owned() }
            } else {
                return Err(io::Error::other("a pipe, socket or device cannot be saved for rollback"));
            };
            entries.push(Entry { path, kind, owner: os::owner(&found) });
            if entries.len() + pending.len() > MAX_SAVED_ENTRIES {
                return Err(io::Error::other(format!("it is over the limit of {MAX_SAVED_ENTRIES} entries")));
            }
        }
        Ok(Self(entries))
    }

    /// The total size of its files, in bytes.
    pub(super) fn size(&self) -> usize {
        self.0.iter().map(|entry| if let Kind::File { size, .. } = entry.kind { size } else { 0 }).sum()
    }

    /// The digest of what is at `place`.
    pub(super) fn digest_at(place: &BoundedPath) -> io::Result<Option<String>> {
        Ok(Self::scan(place, None)?.digest())
    }

    /// The digest of a file that holds `bytes`.
    pub(super) fn digest_of_file(bytes: &[u8]) -> Option<String> {
        Self::of_file(bytes, 0).digest()
    }

    /// A digest of the names, bytes and link targets, or `None` if nothing is there. Modes do not count.
    pub(super) fn digest(&self) -> Option<String> {
        let lines = self.0.iter().map(Entry::fingerprint);
        (!self.0.is_empty()).then(|| sha256(lines.collect::<String>().as_bytes()))
    }

    /// Whether `whole` has each of this tree's entries, with the same bytes.
    pub(super) fn is_part_of(&self, whole: &Self) -> bool {
        let kept: HashSet<_> = whole.0.iter().map(Entry::fingerprint).collect();
        self.0.iter().all(|entry| kept.contains(&entry.fingerprint()))
    }

    /// Whether every entry is inside the tree, and `contents` is exactly the bytes of its files.
    pub(super) fn is_intact(&self, mut contents: &[u8]) -> bool {
        let entries_fit = self.0.iter().all(|Entry { path, kind, .. }| {
            let is_inside = Path::new(path).components().all(|part| matches!(part, Component::Normal(_)));
            let Kind::File { size, sha256: expected, .. } = kind else { return is_inside };
            is_inside && contents.split_off(..*size).is_some_and(|bytes| sha256(bytes) == *expected)
        });
        entries_fit && contents.is_empty()
    }

    /// A tree of one file with these contents.
    pub(super) fn of_file(bytes: &[u8], mode: u32) -> Self {
        let kind = Kind::File { mode, size: bytes.len(), sha256: sha256(bytes) };
        Self(vec![Entry { path: String::new(), kind, owner: None }])
    }

    /// The mode of the tree's root, if that is a file.
    pub(super) fn mode(&self) -> Option<u32> {
        self.0
            .first()
            .and_then(|entry| if let Kind::File { mode, .. } = entry.kind { Some(mode) } else { None })
    }

    /// Its entries as nodes, with their paths joined to `top`.
    pub(super) fn nodes(&self, top: &Path) -> impl Iterator<Item = (PathBuf, Node)> {
        self.0.iter().map(|Entry { path, kind, owner }| {
            let node = match kind {
                Kind::File { mode, size, sha256 } => {
                    let id = Id::parse(sha256).unwrap_or_default();
                    Node { size: *size as u64, id, ..Node::new(NodeKind::File, *mode, &[]) }
                }
                Kind::Directory { mode } => Node::new(NodeKind::Folder, *mode, &[]),
                Kind::Symlink { target } => Node::new(NodeKind::Link, 0o777, target.as_bytes()),
            };
            (below(top, path), Node { owner: *owner, ..node })
        })
    }

    /// Adds the targets of its links to `found`, and the bytes of its files as far as `contents` has them.
    pub(super) fn lend<'a>(&'a self, mut contents: &'a [u8], found: &mut Inline<'a>) {
        for Entry { kind, .. } in &self.0 {
            found.own.extend(match kind {
                Kind::File { size, sha256, .. } => {
                    Id::parse(sha256).zip(contents.split_off(..*size).map(Into::into))
                }
                Kind::Symlink { target } => Some((Id::of(target.as_bytes()), target.as_bytes().into())),
                Kind::Directory { .. } => None,
            });
        }
    }
}

impl Entry {
    fn fingerprint(&self) -> String {
        let path = &self.path;
        match &self.kind {
            Kind::File { sha256, .. } => format!("file\0{path}\0{sha256}\0"),
            Kind::Directory { .. } => format!("directory\0{path}\0\0"),
            Kind::Symlink { target } => format!("symlink\0{path}\0{target}\0"),
        }
    }
}

pub(super) fn sha256(bytes: &[u8]) -> String {
    hex(&Sha256::digest(bytes))
}

pub(super) fn utf8(path: &Path) -> io::Result<&str> {
    path.to_str().ok_or_else(|| io::Error::other("a name that is not UTF-8 cannot be saved for rollback"))
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Unlike `join`, this adds no separator when `path` is empty.
fn below(top: &Path, path: &str) -> PathBuf {
    top.iter().chain(Path::new(path)).collect()
}

fn children(root: &Dir, folder: &Path, path: &str) -> io::Result<Vec<String>> {
    let separator = if path.is_empty() { "" } else { "/" };
    let mut children = Vec::new();
    for entry in root.read_dir(folder)?.take(MAX_SAVED_ENTRIES) {
        children.push(format!("{path}{separator}{}", utf8(entry?.file_name().as_ref())?));
    }
    children.sort();
    Ok(children)
}

fn digest_file(mut file: cap_std::fs::File, contents: Option<&mut Vec<u8>>) -> io::Result<(usize, String)> {
    let Some(contents) = contents else {
        let (mut size, mut hasher, mut chunk) = (0, Sha256::new(), Vec::new());
        while (&mut file).take(1 << 20).read_to_end(&mut chunk)? > 0 {
            size += chunk.len();
            hasher.update(&chunk);
            chunk.clear();
        }
        return Ok((size, hex(&hasher.finalize())));
    };
    let start = contents.len();
    let room = MAX_SAVED_BYTES - start as u64;
    if file.metadata()?.len() > room || file.take(room + 1).read_to_end(contents)? as u64 > room {
        let limit = MAX_SAVED_BYTES >> 20;
        return Err(io::Error::other(format!(
            "it is over the limit of {limit} MiB that is saved for rollback"
        )));
    }
    Ok((contents.len() - start, sha256(&contents[start..])))
}
