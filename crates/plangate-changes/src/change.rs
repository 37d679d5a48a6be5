//! `PathChange`, and functions that encode, compose and reverse lists of changes.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use crate::node::{Decoder, encode_name};
use crate::{Id, Node, NodeKind, Unkept, os};

/// The suffixes of the files that SQLite keeps next to an open database.
const SIDECARS: [&str; 3] = ["-wal", "-journal", "-shm"];

/// One path, before and after. In a list, each folder comes before what it holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PathChange {
    /// The absolute path, with no symlink among its parent folders.
    pub path: PathBuf,
    /// What was there.
    pub before: Option<Node>,
    /// What is there afterwards.
    pub after: Option<Node>,
    /// Whether the path is in a folder that checkpoints skip. If so, `before` is unknown and anything there is
    /// replaced.
    pub is_bulk: bool,
    /// The file's position in modification order, which build tools rely on. 0 if unknown.
    pub rank: u32,
}

/// A change that cannot be reversed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Irreversible {
    /// Its path.
    pub path: PathBuf,
    /// The reason, as a phrase that completes "it is ...".
    pub why: &'static str,
}

impl PathChange {
    /// A change from one node to another, even if they are the same.
    pub fn new(path: PathBuf, before: Option<Node>, after: Option<Node>) -> Self {
        Self { path, before, after, is_bulk: false, rank: 0 }
    }

    /// Returns the change from `before` to `after`, or `None` if they are the same.
    pub fn between(path: PathBuf, before: Option<Node>, after: Option<Node>) -> Option<Self> {
        let is_same = match (&before, &after) {
            (Some(before), Some(after)) => before.is_same(after),
            (before, after) => before.is_none() && after.is_none(),
        };
        (!is_same).then(|| Self::new(path, before, after))
    }

    /// The `before` and `after` nodes that exist.
    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.before.iter().chain(&self.after)
    }

    /// Whether it is to Git's HEAD, index or stash, or to a branch or tag.
    pub fn is_to_git(&self) -> bool {
        self.nodes().any(|node| matches!(node.kind, NodeKind::Git(_)))
    }

    /// Whether it is only to a tool's cache.
    pub fn is_to_a_cache(&self) -> bool {
        self.nodes().all(|node| node.unkept() == Some(Unkept::Cache))
    }

    /// Whether it changes a Git reflog or a similar record.
    pub fn is_to_a_reflog(&self) -> bool {
        self.is_bulk && crate::git::split(&self.path).is_some()
    }

    /// Serialises a list of changes for storage.
    pub fn encode(changes: &[Self]) -> Vec<u8> {
        let mut out = Vec::new();
        for change in changes {
            encode_name(&os::bytes_of(change.path.as_os_str()), &mut out);
            out.push(
                u8::from(change.before.is_some())
                    | u8::from(change.after.is_some()) << 1
                    | u8::from(change.is_bulk) << 2
                    | u8::from(change.rank > 0) << 3,
            );
            out.extend((change.rank > 0).then(|| change.rank.to_le_bytes()).into_iter().flatten());
            change.nodes().for_each(|node| node.encode(&mut out));
        }
        out
    }

    /// Reads what [`Self::encode`] wrote.
    pub fn decode(bytes: &[u8]) -> io::Result<Vec<Self>> {
        let (mut input, mut changes) = (Decoder(bytes), Vec::new());
        while !input.0.is_empty() {
            let (path, [flags]) = (os::name_of(input.name()?).into(), input.array()?);
            let rank = if flags & 8 == 0 { 0 } else { u32::from_le_bytes(input.array()?) };
            let mut node = |flag: u8| (flags & flag != 0).then(|| input.node()).transpose();
            changes.push(Self { path, before: node(1)?, after: node(2)?, is_bulk: flags & 4 != 0, rank });
        }
        Ok(changes)
    }
}

/// Merges consecutive changes into one net change per path.
pub fn composed(changes: impl IntoIterator<Item = PathChange>) -> Vec<PathChange> {
    let mut by_path = BTreeMap::<PathBuf, PathChange>::new();
    for change in changes {
        let after = change.after;
        by_path.entry(change.path.clone()).or_insert(change).after = after;
    }
    let net = |change: PathChange| {
        if change.is_bulk {
            Some(change)
        } else {
            PathChange::between(change.path, change.before, change.after)
        }
    };
    by_path.into_values().filter_map(net).collect()
}

/// Returns the changes that undo a checkpoint's `changes`, and the paths that cannot be undone.
pub fn reversed(changes: &[PathChange]) -> (Vec<PathChange>, Vec<Irreversible>) {
    let by_path: HashMap<_, _> = changes.iter().map(|change| (change.path.as_path(), change)).collect();
    let only = |has: fn(&PathChange) -> (Option<Node>, Option<Node>)| -> HashSet<Id> {
        let lone = changes.iter().map(has).filter_map(|(node, other)| node.filter(|_| other.is_none()));
        lone.filter(|node| node.unkept().is_some()).map(|node| node.id).collect()
    };
    let (arrived, departed) =
        (only(|change| (change.after, change.before)), only(|change| (change.before, change.after)));
    let was_open = |path: &Path| {
        let sidecars = SIDECARS[..2].iter().map(|suffix| with_suffix(&database_of(path), suffix));
        sidecars.into_iter().any(|sidecar| {
            by_path.get(&*sidecar).map_or_else(|| sidecar.is_file(), |change| change.before.is_some())
        })
    };
    let (mut back, mut left) = (Vec::new(), Vec::new());
    for change in changes {
        let unkept = |node: Option<Node>| node.and_then(|node| Some((node.unkept()?, node.id)));
        let why = match (unkept(change.before), unkept(change.after)) {
            // It was only moved, so it can be moved back.
            (Some((_, id)), None) if change.after.is_none() && arrived.contains(&id) => None,
            (None, Some((_, id))) if departed.contains(&id) => None,
            (Some((Unkept::Cache, _)), _) => continue,
            (Some((why, _)), _) | (_, Some((why @ Unkept::Repository, _))) => Some(why.as_str()),
            _ if change.before.is_some_and(|node| node.kind == NodeKind::File) && was_open(&change.path) => {
                Some("a database that was in use")
            }
            _ => None,
        };
        match why {
            Some(why) => left.push(Irreversible { path: change.path.clone(), why }),
            None => back.push(PathChange { before: change.after, after: change.before, ..change.clone() }),
        }
    }
    (back, left)
}

/// Whether the file is, or belongs to, a database that some process has open.
pub(crate) fn is_open_database(path: &Path) -> bool {
    SIDECARS[..2].iter().any(|suffix| with_suffix(&database_of(path), suffix).is_file())
}

pub(crate) fn is_sidecar(name: &std::ffi::OsStr) -> bool {
    SIDECARS[..2].iter().any(|suffix| name.as_encoded_bytes().ends_with(suffix.as_bytes()))
}

fn database_of(path: &Path) -> PathBuf {
    let bare = path.to_str().and_then(|text| SIDECARS.iter().find_map(|suffix| text.strip_suffix(suffix)));
    bare.map_or_else(|| path.to_owned(), PathBuf::from)
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
