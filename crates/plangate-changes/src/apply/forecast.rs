//! Checks whether the disk matches what a list of changes expects.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use crate::look::{look, names_in};
use crate::os::{self, if_there};
use crate::{ContentSource, Node, NodeKind, PathChange, Unkept, git};

/// How a path's current state compares with its change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum PathState {
    /// It matches the state before the change.
    Due,
    /// It matches the state after the change.
    Made,
    /// It matches neither.
    Changed,
    /// One of its parent folders is now a file or a link.
    Blocked,
    /// It is a rebuildable folder that the change would remove, but it has been modified since it was created.
    Outgrown,
}

/// The disk as it will be once some lists of changes have been applied, one after the other.
#[derive(Default)]
pub struct Forecast {
    later: HashMap<PathBuf, Option<Node>>,
    /// The HEADs that have left a branch which a change moves.
    switched: Vec<PathBuf>,
    /// The paths that would not be in the state that their change expects.
    pub changed: Vec<PathBuf>,
}

impl Forecast {
    /// Adds the next list of changes. Fails if the repository's state forbids one of its Git changes.
    pub fn add(
        &mut self,
        changes: &[PathChange],
        source: &dyn ContentSource,
        is_resumed: bool,
    ) -> io::Result<()> {
        for (change, (standing, _)) in changes.iter().zip(self.standings(changes, source, is_resumed)?) {
            let is_new = matches!(standing, PathState::Changed | PathState::Blocked)
                && !self.changed.contains(&change.path);
            self.changed.extend(is_new.then(|| change.path.clone()));
            self.later.insert(change.path.clone(), change.after);
        }
        // Restoring the index would then stage the reverse of a commit on some other branch, which keeps that commit.
        let moved = changes.iter().filter(|change| change.is_to_git() && change.nodes().count() == 2);
        self.switched.extend(moved.filter_map(|change| git::head_that_left(&change.path)));
        for head in &self.switched {
            let restores = |name| self.later.contains_key(&head.with_file_name(name));
            if restores("index") && !restores("HEAD") && !self.changed.contains(head) {
                self.changed.push(head.clone());
            }
        }
        Ok(())
    }

    /// For each change, returns its path's state and the node now at that path.
    pub(super) fn standings(
        &self,
        changes: &[PathChange],
        source: &dyn ContentSource,
        is_resumed: bool,
    ) -> io::Result<Vec<(PathState, Option<Node>)>> {
        let paths: HashSet<_> = changes.iter().map(|change| change.path.as_path()).collect();
        let (mut in_the_way, mut standings) = (HashMap::new(), Vec::new());
        for change in changes {
            let folder = change.path.parent().unwrap_or(&change.path);
            let (standing, now) = match *in_the_way.entry(folder).or_insert_with(|| non_folder_at(folder)) {
                _ if let Some(later) = self.later.get(&change.path) => {
                    (standing(change, *later, later.map(|node| node.id), is_resumed), *later)
                }
                Some(above) if !paths.contains(above) && !self.later.contains_key(above) => {
                    (PathState::Blocked, None)
                }
                Some(_) => (standing(change, None, None, is_resumed), None),
                None => {
                    let (now, stat) = (look(&change.path)?, if_there(os::stat(&change.path))?);
                    match standing(change, now, stat.map(|stat| stat.identity()), is_resumed) {
                        PathState::Due if self.has_unexpected_entries(change, now, &paths)? => {
                            (PathState::Changed, now)
                        }
                        PathState::Due if self.is_checked_out(change, &paths) => (PathState::Changed, now),
                        standing => (standing, now),
                    }
                }
            };
            if change.is_to_git() && standing != PathState::Made {
                let head = change
                    .after
                    .filter(|_| change.path.ends_with("HEAD") || git::is_ref(&change.path))
                    .map(|head| source.read(&head.id))
                    .transpose()?;
                git::obstacle(&change.path, head.as_deref())
                    .map_or(Ok(()), |why| Err(io::Error::other(why)))?;
            }
            standings.push((standing, now));
        }
        Ok(standings)
    }

    /// Whether `change` deletes a branch that has since been checked out, while no change moves HEAD away from it.
    fn is_checked_out(&self, change: &PathChange, paths: &HashSet<&Path>) -> bool {
        let moves_too = |head: PathBuf| paths.contains(&*head) || self.later.contains_key(&head);
        change.after.is_none()
            && git::split(&change.path).is_some_and(|(folder, _)| !moves_too(folder.join("HEAD")))
            && git::was_checked_out_since(&change.path)
    }

    /// Whether a folder that will be replaced by a file contains entries that no change removes.
    fn has_unexpected_entries(
        &self,
        change: &PathChange,
        now: Option<Node>,
        paths: &HashSet<&Path>,
    ) -> io::Result<bool> {
        let is_kept_folder =
            now.is_some_and(|now| now.is_folder()) && change.before.is_some_and(|before| before.is_folder());
        let mut pending = Vec::from_iter(
            (is_kept_folder && change.after.is_some_and(|after| !after.is_folder()))
                .then(|| change.path.clone()),
        );
        while let Some(folder) = pending.pop() {
            for path in names_in(&folder)?.into_iter().map(|name| folder.join(name)) {
                if !paths.contains(&*path) && !self.later.contains_key(&path) {
                    return Ok(true);
                }
                let is_kept = os::stat(&path)?.kind == NodeKind::Folder
                    && paths.iter().any(|inner| inner.parent() == Some(&path));
                pending.extend(is_kept.then_some(path));
            }
        }
        Ok(false)
    }
}

/// Compares the node `now` with `change`. An unkept node has no contents to compare, so `identity` is used instead.
fn standing(
    change: &PathChange,
    now: Option<Node>,
    identity: Option<crate::Id>,
    is_resumed: bool,
) -> PathState {
    let is = |wanted: Option<Node>| match (wanted, now) {
        (Some(wanted), Some(_)) if wanted.unkept().is_some() => identity == Some(wanted.id),
        (Some(wanted), Some(now)) => now.holds_same(&wanted),
        (wanted, now) => wanted.is_none() && now.is_none(),
    };
    match change.before.and_then(|before| before.unkept()) {
        _ if is(change.after)
            && now
                .zip(change.after)
                .is_none_or(|(now, after)| after.unkept().is_some() || now.is_same(&after)) =>
        {
            PathState::Made
        }
        // A resumed attempt may find the path missing, because replacing a node with another kind removes it first.
        _ if is(change.after) || is(change.before) || change.is_bulk || is_resumed && now.is_none() => {
            PathState::Due
        }
        Some(Unkept::Cache) if now.is_some_and(|now| now.is_folder()) => PathState::Due,
        Some(Unkept::Rebuildable) if change.after.is_none() => PathState::Outgrown,
        _ => PathState::Changed,
    }
}

/// The outermost path among `folder` and its ancestors that exists and is not a folder.
fn non_folder_at(folder: &Path) -> Option<&Path> {
    let from_the_top = Vec::from_iter(folder.ancestors()).into_iter().rev();
    from_the_top
        .map_while(|above| Some((above, os::stat(above).ok()?)))
        .find(|(_, stat)| stat.kind != NodeKind::Folder)
        .map(|(above, _)| above)
}
