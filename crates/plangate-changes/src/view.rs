//! The disk as it would be after some changes that have not been made.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::ops::Bound;
use std::path::{Path, PathBuf};

use crate::look::{look, names_in, read};
use crate::os::{self, if_there};
use crate::{ContentSource, ContentWriter, Inline, MAX_FILES, MAX_SHOWN_BYTES, Node, NodeKind, PathChange};

const NEW_FILE_MODE: u32 = 0o644;
const NEW_FOLDER_MODE: u32 = 0o755;

/// An in-memory overlay of changes on the disk. Its paths are absolute, with no symlink among their parent folders.
pub struct View<'a> {
    /// The paths that differ from the disk. `None` means deleted.
    over: BTreeMap<PathBuf, Option<Node>>,
    /// The folders created in the view, which hide any entries on the disk at the same path.
    fresh: BTreeSet<PathBuf>,
    /// The on-disk location of the contents of each file that was moved in the view.
    moved: BTreeMap<crate::Id, PathBuf>,
    written: Inline<'a>,
}

impl<'a> View<'a> {
    /// Creates a view with no changes. `kept` supplies the contents of changes that are [taken in](Self::take_in).
    pub fn new(kept: &'a dyn ContentSource) -> Self {
        let written = Inline { others: Some(kept), ..Inline::default() };
        Self { over: BTreeMap::new(), fresh: BTreeSet::new(), moved: BTreeMap::new(), written }
    }

    /// What is at `path`.
    pub fn node(&self, path: &Path) -> io::Result<Option<Node>> {
        match self.over.get(path) {
            Some(node) => Ok(*node),
            None if self.hides(path) => Ok(None),
            None => look(path),
        }
    }

    /// Whether the view changed a symlink at or above `path`, so that it may resolve differently than on the disk.
    pub fn redirects(&self, path: &Path) -> bool {
        let is_link = |above: &Path, node: &Option<Node>| {
            node.is_some_and(|node| node.kind == NodeKind::Link) || above.is_symlink()
        };
        path.ancestors().any(|above| self.over.get(above).is_some_and(|node| is_link(above, node)))
    }

    /// The names in a folder, in order.
    pub fn names(&self, folder: &Path) -> io::Result<BTreeSet<OsString>> {
        let is_on_disk = !self.hides(&folder.join("_"));
        let mut names = BTreeSet::from_iter(
            is_on_disk.then(|| if_there(names_in(folder))).transpose()?.flatten().into_iter().flatten(),
        );
        for (name, node) in self.changed_in(folder) {
            _ = if node.is_some() { names.insert(name) } else { names.remove(&name) };
        }
        Ok(names)
    }

    /// The contents of the file at `path`, which is `node`.
    pub fn read(&self, path: &Path, node: &Node) -> io::Result<Vec<u8>> {
        match self.moved.get(&node.id) {
            _ if !self.over.contains_key(path) => std::fs::read(path),
            Some(on_disk) => std::fs::read(on_disk),
            None => self.written.read(&node.id),
        }
    }

    /// Writes a file, and the folders that it needs.
    pub fn write(&mut self, path: &Path, bytes: Vec<u8>) -> io::Result<Vec<PathChange>> {
        let (mut changes, before) = (self.folders_for(path)?, self.node(path)?);
        let new =
            Node::new(NodeKind::File, before.map_or(NEW_FILE_MODE, |before| before.mode & 0o777), &bytes);
        self.written.own.insert(new.id, Cow::Owned(bytes));
        // List the write even if the bytes are unchanged, because the approval covers the file's contents.
        changes.push(PathChange { path: path.to_owned(), before, after: Some(new), is_bulk: false, rank: 0 });
        Ok(self.taking_in(changes))
    }

    /// Removes what is at `path`, with all that it holds.
    pub fn remove(&mut self, path: &Path) -> io::Result<Vec<PathChange>> {
        let changes = self.removal(path)?;
        Ok(self.taking_in(changes))
    }

    /// Moves `from` to `to`, and creates any missing parent folders.
    pub fn rename(&mut self, from: &Path, to: &Path) -> io::Result<Vec<PathChange>> {
        let (mut changes, removal) = (self.folders_for(to)?, self.removal(from)?);
        for PathChange { path, before, .. } in &removal {
            let target: PathBuf = to.iter().chain(path.strip_prefix(from).unwrap_or(path)).collect();
            changes.push(PathChange {
                before: self.node(&target)?,
                path: target,
                after: *before,
                is_bulk: false,
                rank: 0,
            });
            if let Some(node) = before.filter(|node| !node.is_folder() && !self.over.contains_key(path)) {
                self.moved.insert(node.id, path.clone());
            }
        }
        changes.extend(removal);
        changes.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(self.taking_in(changes))
    }

    /// Applies `changes` to the view.
    pub fn take_in(&mut self, changes: &[PathChange]) {
        let is_folder = |node: Option<Node>| node.is_some_and(|node| node.is_folder());
        for PathChange { path, before, after, .. } in changes {
            if is_folder(*after) && !is_folder(*before) {
                self.fresh.insert(path.clone());
            }
            self.over.insert(path.clone(), *after);
        }
    }

    /// Stores through `writer` the contents needed to show a diff of `changes`, which were made in this view.
    pub fn keep_shown(&self, changes: &[PathChange], writer: &ContentWriter<'_>) -> io::Result<()> {
        for (change, node) in changes.iter().flat_map(|change| change.nodes().map(move |node| (change, node)))
        {
            if !node.has_contents() || node.size > MAX_SHOWN_BYTES || writer.has(&node.id)? {
                continue;
            }
            match self.written.own.get(&node.id) {
                Some(bytes) => _ = writer.put(bytes)?,
                // If the file just changed, its id differs: the diff omits it, and the run asks for approval again.
                None => {
                    let path = self.moved.get(&node.id).unwrap_or(&change.path);
                    if_there(os::stat(path).and_then(|stat| read(path, path, &stat, Some(writer))))?;
                }
            }
        }
        Ok(())
    }

    /// What the view has changed directly in `folder`.
    pub(crate) fn changed_in(&self, folder: &Path) -> impl Iterator<Item = (OsString, Option<Node>)> {
        let below = self.over.range::<Path, _>((Bound::Excluded(folder), Bound::Unbounded));
        let inside = below
            .take_while(move |(path, _)| path.starts_with(folder))
            .filter(move |(path, _)| path.parent() == Some(folder));
        inside.filter_map(|(path, node)| Some((path.file_name()?.to_owned(), *node)))
    }

    /// The view's override for `path`: `None` if there is none, `Some(None)` if the path is deleted.
    #[cfg(target_os = "linux")]
    pub(crate) fn changed_at(&self, path: &Path) -> Option<Option<Node>> {
        self.over.get(path).copied()
    }

    /// All that differs from the disk, each folder before what it holds.
    #[cfg(target_os = "linux")]
    pub(crate) fn differences(&self) -> impl Iterator<Item = (&Path, Option<Node>)> {
        self.over
            .iter()
            .filter(|(path, _)| !self.is_cut_off(path))
            .map(|(path, node)| (path.as_path(), *node))
    }

    #[cfg(target_os = "linux")]
    pub(crate) fn is_fresh(&self, folder: &Path) -> bool {
        self.fresh.contains(folder)
    }

    /// Writes out the contents of a node that the view has put somewhere.
    #[cfg(target_os = "linux")]
    pub(crate) fn copy(&self, node: &Node, to: &mut dyn io::Write) -> io::Result<()> {
        match self.moved.get(&node.id) {
            Some(link) if node.kind == NodeKind::Link => {
                to.write_all(&os::bytes_of(link.read_link()?.as_os_str()))
            }
            Some(file) => io::copy(&mut os::open_plain(file)?, to).map(drop),
            None => self.written.copy(&node.id, to),
        }
    }

    pub(crate) fn removal(&self, top: &Path) -> io::Result<Vec<PathChange>> {
        let (mut changes, mut pending) = (Vec::new(), vec![top.to_owned()]);
        while let Some(path) = pending.pop() {
            let before =
                self.node(&path)?.ok_or_else(|| io::Error::new(ErrorKind::NotFound, "it does not exist"))?;
            if before.is_folder() {
                pending.extend(self.names(&path)?.iter().rev().map(|name| path.join(name)));
            }
            changes.push(PathChange { path, before: Some(before), after: None, is_bulk: false, rank: 0 });
            if (changes.len() + pending.len()) as u64 > MAX_FILES {
                return Err(io::Error::other("it has too many files to show"));
            }
        }
        Ok(changes)
    }

    fn taking_in(&mut self, changes: Vec<PathChange>) -> Vec<PathChange> {
        self.take_in(&changes);
        changes
    }

    /// Whether the view deleted or replaced a parent folder of `path`, so that the disk's entry is hidden.
    pub(crate) fn hides(&self, path: &Path) -> bool {
        self.is_cut_off(path) || path.ancestors().skip(1).any(|above| self.fresh.contains(above))
    }

    fn is_cut_off(&self, path: &Path) -> bool {
        path.ancestors()
            .skip(1)
            .any(|above| self.over.get(above).is_some_and(|node| node.is_none_or(|node| !node.is_folder())))
    }

    fn folders_for(&self, path: &Path) -> io::Result<Vec<PathChange>> {
        let (mut missing, after) = (Vec::new(), Some(Node::new(NodeKind::Folder, NEW_FOLDER_MODE, &[])));
        for folder in path.ancestors().skip(1) {
            match self.node(folder)? {
                Some(node) if node.is_folder() => break,
                Some(_) => return Err(ErrorKind::NotADirectory.into()),
                None => missing.insert(
                    0,
                    PathChange { path: folder.to_owned(), before: None, after, is_bulk: false, rank: 0 },
                ),
            }
        }
        Ok(missing)
    }
}
