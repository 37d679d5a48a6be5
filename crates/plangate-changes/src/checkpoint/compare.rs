//! The changes between two checkpoints.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use super::{Workspace, entries_of};
use crate::{ContentSource, Id, Node, NodeKind, PathChange, Unkept, git, os};

impl Workspace {
    /// What has changed from one checkpoint to another. Folders that are the same in both are not opened.
    pub fn changes(&self, source: &dyn ContentSource, before: Id, after: Id) -> io::Result<Vec<PathChange>> {
        let (mut changes, mut pending) = (Vec::new(), vec![(self.root.clone(), Some(before), Some(after))]);
        while let Some((folder, before, after)) = pending.pop() {
            let mut pairs = BTreeMap::<_, [Option<Node>; 2]>::new();
            for (side, id) in [before, after].into_iter().enumerate().filter(|_| before != after) {
                for entry in id.map(|id| entries_of(source, &id)).transpose()?.into_iter().flatten() {
                    pairs.entry(entry.name).or_default()[side] = Some(entry.node);
                }
            }
            for (name, nodes) in pairs.into_iter().filter(|(_, [before, after])| before != after) {
                let (path, nodes) =
                    (folder.join(&name), if name == git::FOLDER { as_a_whole(nodes) } else { nodes });
                let [before, after] = nodes.map(|node| node.filter(Node::is_folder).map(|folder| folder.id));
                // Do not descend into a folder that was skipped before: its contents may have been there all along.
                if nodes[0].is_none_or(|node| node.unkept() != Some(Unkept::Rebuildable)) {
                    pending.push((path.clone(), before, after));
                }
                let [before, after] = nodes.map(|node| {
                    node.map(|node| if node.is_folder() { Node { id: Id::default(), ..node } } else { node })
                });
                changes.extend(PathChange::between(path, before, after));
            }
        }
        changes.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(changes)
    }

    /// The paths among `changes` that were last written after `time`. Deleted paths have no timestamp, and are omitted.
    pub fn written_after(changes: &[PathChange], time: SystemTime) -> Vec<PathBuf> {
        let time = time.duration_since(UNIX_EPOCH).map_or(0, |time| time.as_nanos() as i64);
        let is_later = |path: &Path| os::stat(path).is_ok_and(|stat| stat.changed > time);
        // Ignore folders: their time changes with their entries, and they are only ever removed when empty.
        let files = changes.iter().filter(|change| change.after.is_some_and(|node| !node.is_folder()));
        files.map(|change| change.path.clone()).filter(|path| is_later(path)).collect()
    }
}

/// Treats an added or removed `.git` folder as one unkept node, because its refs are useless without its objects.
fn as_a_whole(nodes: [Option<Node>; 2]) -> [Option<Node>; 2] {
    let is_folder = |node: &Option<Node>| node.is_some_and(|node| node.is_folder());
    let whole = |node: Node| {
        if node.is_folder() { Node { kind: NodeKind::Unkept(Unkept::Repository), ..node } } else { node }
    };
    if nodes.iter().all(is_folder) { nodes } else { nodes.map(|node| node.map(whole)) }
}
