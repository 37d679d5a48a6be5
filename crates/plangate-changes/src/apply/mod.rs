//! Applies changes, after checking that the disk is in the state that they expect.
//!
//! Each path goes from its old state to its new one in one rename. So after a crash, the same changes are simply
//! applied again.

mod forecast;
mod keep;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use cap_std::fs::Dir;

pub use forecast::Forecast;
pub use keep::{Keep, set_aside};

use self::forecast::PathState;
use crate::os::{self, erase, if_there};
use crate::{ContentSource, Irreversible, Node, NodeKind, PathChange, Unkept, git, naming};

/// Above this many files, syncing the whole file system once is faster than syncing each file.
const MOST_SYNCED_SINGLY: usize = 24;

/// File timestamps can lag the system clock by this much. Ours are backdated so that later writes never look older.
const CLOCK_LAG: Duration = Duration::from_millis(10);
/// The mtime gap between consecutive ranks: the finest resolution that all file systems support.
const RANK_APART: Duration = Duration::from_nanos(100);

/// The settings for applying a list of changes.
pub struct Apply<'a> {
    /// The folder that contains every changed path. No symlink can lead a change out of it.
    pub root: &'a Dir,
    /// The absolute path of `root`.
    pub base: &'a Path,
    /// The folder in which new files are staged, relative to `root`. Anything already there is removed.
    pub drafts: &'a Path,
    /// The source of the new files' contents.
    pub source: &'a dyn ContentSource,
    /// Whether an earlier attempt may have got halfway.
    pub is_resumed: bool,
    /// Where and when to back up overwritten files.
    pub keep: Option<Keep<'a>>,
}

/// A summary of a successful apply.
#[derive(Default)]
pub struct Applied {
    /// How many paths were backed up.
    pub kept: usize,
    /// The paths that should have been removed, but were left in place.
    pub left: Vec<Irreversible>,
}

/// Why changes were not made.
#[derive(Debug)]
pub enum ApplyError {
    /// These paths are not as expected. Nothing was changed.
    Changed(Vec<PathBuf>),
    /// Nothing was changed.
    Untouched(io::Error),
    /// Some of the changes were made.
    Halfway(io::Error),
}

/// A change that is still to be made.
struct Due<'a> {
    change: &'a PathChange,
    /// The path relative to `root`.
    path: PathBuf,
    /// What is there now.
    now: Option<Node>,
    /// Whether `now` differs from what the change expects.
    is_changed: bool,
    /// Whether the file has other hard links, which must not be affected by a mode change.
    is_shared: bool,
    /// The path to rename into place: a staged file, or the source of a move.
    from: Option<PathBuf>,
    /// Whether another change moves it away.
    is_moved: bool,
}

impl Apply<'_> {
    /// Makes the changes that have not been made yet, and syncs them.
    pub fn changes(&self, changes: &[PathChange]) -> Result<Applied, ApplyError> {
        let (mut due, left) = self.find_due(changes)?;
        let drafted = self.draft(&mut due).and_then(|()| self.keep(&due));
        let made = drafted
            .map_err(ApplyError::Untouched)
            .and_then(|kept| self.make(&due).map(|()| kept).map_err(ApplyError::Halfway));
        let _ = erase(self.root, self.drafts);
        Ok(Applied { kept: made?, left })
    }

    fn find_due<'c>(
        &self,
        changes: &'c [PathChange],
    ) -> Result<(Vec<Due<'c>>, Vec<Irreversible>), ApplyError> {
        let (mut due, mut left) = (Vec::new(), Vec::new());
        let standings = Forecast::default()
            .standings(changes, self.source, self.is_resumed)
            .map_err(ApplyError::Untouched)?;
        for (change, (standing, now)) in changes.iter().zip(standings) {
            let inner = change
                .path
                .strip_prefix(self.base)
                .map_err(|_| ApplyError::Changed(vec![change.path.clone()]))?;
            let (path, is_changed) = (Path::new(".").join(inner), standing == PathState::Changed);
            match standing {
                PathState::Made => {}
                PathState::Outgrown => {
                    left.push(Irreversible { path: change.path.clone(), why: Unkept::Rebuildable.as_str() })
                }
                PathState::Blocked => return Err(ApplyError::Changed(vec![change.path.clone()])),
                PathState::Due | PathState::Changed => {
                    let is_shared = now.is_some_and(|now| now.kind == NodeKind::File)
                        && os::stat(&change.path).is_ok_and(|stat| stat.is_shared);
                    due.push(Due { change, path, now, is_changed, is_shared, from: None, is_moved: false })
                }
            }
        }
        let changed =
            Vec::from_iter(due.iter().filter(|due| due.is_changed).map(|due| due.change.path.clone()));
        let may_go_on = changed.is_empty() || self.keep.as_ref().is_some_and(|keep| keep.is_forced);
        if may_go_on { Ok((due, left)) } else { Err(ApplyError::Changed(changed)) }
    }

    /// Stages the new files, so that running out of disk space fails before anything is changed.
    fn draft(&self, due: &mut [Due<'_>]) -> io::Result<()> {
        erase(self.root, self.drafts)?;
        let leaving = due.iter().enumerate().filter(|(_, due)| due.change.after.is_none());
        let leaving: HashMap<_, _> =
            leaving.filter_map(|(place, due)| Some((due.change.before?.id, place))).collect();
        let (syncs_singly, start) = (self.syncs_singly(due), SystemTime::now() - CLOCK_LAG);
        for place in 0..due.len() {
            let Some(after) = due[place].after().filter(|_| due[place].is_replaced()) else { continue };
            let time =
                Some(due[place].change.rank).filter(|rank| *rank > 0).map(|rank| start + RANK_APART * rank);
            if after.has_contents() {
                if !self.root.exists(self.drafts) {
                    os::create_private_folder(self.root, self.drafts)?;
                }
                let draft = self.drafts.join(place.to_string());
                self.create(&draft, &after, time, syncs_singly).map_err(naming(&due[place].change.path))?;
                due[place].from = Some(draft);
            } else if after.unkept().is_some() {
                let gone = || {
                    naming(&due[place].change.path)(io::Error::other(
                        "it was not kept, and is no longer where it was moved to",
                    ))
                };
                let origin = *leaving.get(&after.id).ok_or_else(gone)?;
                (due[place].from, due[origin].is_moved) = (Some(due[origin].path.clone()), true);
            }
        }
        if syncs_singly { Ok(()) } else { os::sync_everything(self.root) }
    }

    fn create(&self, path: &Path, node: &Node, time: Option<SystemTime>, syncs: bool) -> io::Result<()> {
        if node.kind == NodeKind::Link {
            return os::create_link(
                self.root,
                Path::new(&os::name_of(&self.source.read(&node.id)?)),
                path,
                node.owner,
            );
        }
        let mut file = os::create_private_file(self.root, path)?;
        self.source.copy(&node.id, &mut file)?;
        os::set_access(&file, node.mode, node.owner)?;
        let file = file.into_std();
        time.map_or(Ok(()), |time| file.set_modified(time))?;
        if syncs { file.sync_all() } else { Ok(()) }
    }

    fn keep(&self, due: &[Due<'_>]) -> io::Result<usize> {
        let Some(keep) = &self.keep else { return Ok(0) };
        let is_kept = |due: &&Due<'_>| {
            let is_precious = |now: Node| {
                // No checkpoint has the contents of a large file or a rebuildable folder.
                let is_unseen = matches!(
                    due.change.before.and_then(|before| before.unkept()),
                    Some(Unkept::Large | Unkept::Rebuildable)
                );
                due.is_changed || is_unseen || keep.is_all && now.has_contents()
            };
            due.is_replaced() && !due.is_moved && due.now.is_some_and(is_precious)
        };
        let keep_one =
            |due: &Due<'_>| set_aside(&due.change.path, &keep.folder.join(&due.path)).map(usize::from);
        due.iter().filter(is_kept).map(keep_one).sum()
    }

    fn make(&self, due: &[Due<'_>]) -> io::Result<()> {
        let folders: BTreeSet<_> = due.iter().filter_map(|due| due.path.parent()).collect();
        let mut modes = self.open_up(&folders)?;
        let gone = due.iter().filter(|due| due.change.after.is_none() && git::is_ref(&due.change.path));
        git::forget_packed(gone.map(|due| &*due.change.path))?;
        let each = |work: &dyn Fn(&Due<'_>) -> io::Result<()>, due: &Due<'_>| {
            work(due).map_err(naming(&due.change.path))
        };
        due.iter().rev().try_for_each(|due| each(&|due| self.clear(due), due))?;
        // Write refs last, so that none points to an object that is not yet in place.
        let (refs, others): (Vec<_>, Vec<_>) = due.iter().partition(|due| due.change.is_to_git());
        others.into_iter().chain(refs).try_for_each(|due| each(&|due| self.place(due), due))?;
        for due in due.iter().rev() {
            match due.change.after {
                Some(after) if after.is_folder() => _ = modes.insert(&due.path, (after.mode, after.owner)),
                // Try again: during `clear`, the folder may still have held an entry that has since been moved out.
                None if due.now.is_some_and(|now| now.is_folder()) => self.remove_if_empty(&due.path)?,
                _ => {}
            }
        }
        let syncs_singly = self.syncs_singly(due);
        for folder in folders.into_iter().filter(|_| syncs_singly) {
            if_there(os::sync_folder(self.root, folder))?;
        }
        // Set folder modes last, because a read-only folder cannot be filled.
        for (folder, (mode, owner)) in modes.into_iter().rev().filter(|(folder, _)| self.root.is_dir(folder))
        {
            os::set_folder_access(self.root, folder, mode, owner)?;
        }
        if syncs_singly { Ok(()) } else { os::sync_everything(self.root) }
    }

    /// Makes the read-only ones among `folders` writable, and returns their original modes and owners.
    fn open_up<'p>(
        &self,
        folders: &BTreeSet<&'p Path>,
    ) -> io::Result<BTreeMap<&'p Path, (u32, Option<crate::Owner>)>> {
        let mut modes = BTreeMap::new();
        for folder in folders {
            let found = self
                .root
                .symlink_metadata(folder)
                .ok()
                .filter(|found| found.is_dir() && os::mode(found) & 0o700 != 0o700);
            if let Some(found) = found {
                os::set_folder_access(self.root, folder, os::mode(&found) | 0o700, os::owner(&found))?;
                modes.insert(*folder, (os::mode(&found), os::owner(&found)));
            }
        }
        Ok(modes)
    }

    /// Removes the existing node if it is to be deleted, or if a rename cannot replace it.
    fn clear(&self, due: &Due<'_>) -> io::Result<()> {
        let (Some(now), after) = (due.now.filter(|_| due.is_replaced() && !due.is_moved), due.change.after)
        else {
            return Ok(());
        };
        let is_whole = due.is_changed
            || due.change.is_bulk
            || due.change.before.is_some_and(|before| before.unkept().is_some());
        match (now.is_folder(), after.map(|after| after.has_contents())) {
            (true, _) if !is_whole => self.remove_if_empty(&due.path),
            (false, Some(true)) if now.unkept().is_none() => Ok(()),
            _ => {
                erase(self.root, &due.path)?;
                // Remove empty parents too, because Git mistakes an empty folder for a branch of that name.
                let is_above_refs = |above: &&Path| git::is_ref(&self.base.join(above).with_file_name(""));
                due.path
                    .ancestors()
                    .skip(1)
                    .take_while(is_above_refs)
                    .try_for_each(|above| self.remove_if_empty(above))
            }
        }
    }

    fn place(&self, due: &Due<'_>) -> io::Result<()> {
        let Some(after) = due.change.after else { return Ok(()) };
        if !due.is_replaced() {
            return if after.is_folder() {
                Ok(())
            } else {
                os::set_access(&self.root.open(&due.path)?, after.mode, after.owner)
            };
        }
        due.path
            .parent()
            .filter(|_| due.now.is_none() || due.change.is_to_git())
            .map_or(Ok(()), |folder| self.root.create_dir_all(folder))?;
        let Some(from) = &due.from else { return os::create_private_folder(self.root, &due.path) };
        match self.root.rename(from, self.root, &due.path) {
            // The target is on another file system, so stage the file again next to it.
            Err(error) if error.kind() == ErrorKind::CrossesDevices && after.has_contents() => {
                let beside = due.path.with_file_name(self.drafts.file_name().unwrap_or_default());
                erase(self.root, &beside)?;
                self.create(&beside, &after, None, true)?;
                self.root.rename(&beside, self.root, &due.path)
            }
            renamed => renamed,
        }
    }

    fn remove_if_empty(&self, folder: &Path) -> io::Result<()> {
        match if_there(self.root.remove_dir(folder)) {
            Err(error) if error.kind() != ErrorKind::DirectoryNotEmpty => Err(error),
            _ => Ok(()),
        }
    }

    fn syncs_singly(&self, due: &[Due<'_>]) -> bool {
        due.len() <= MOST_SYNCED_SINGLY || !cfg!(target_os = "linux")
    }
}

impl Due<'_> {
    /// The node to put in place. The file keeps its current mode, unless the change itself alters the mode.
    fn after(&self) -> Option<Node> {
        let (after, before) =
            (self.change.after?, self.change.before.filter(|before| before.kind == NodeKind::File));
        let now = self
            .now
            .filter(|now| now.kind == after.kind && before.is_some_and(|before| before.mode == after.mode));
        Some(Node { mode: now.map_or(after.mode, |now| now.mode), ..after })
    }

    /// Whether the node must be replaced, instead of only having its mode or owner set.
    fn is_replaced(&self) -> bool {
        self.is_shared || self.now.zip(self.change.after).is_none_or(|(now, after)| !now.holds_same(&after))
    }
}

impl std::fmt::Display for ApplyError {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Changed(paths) => write!(out, "`{}` has changed", paths[0].display()),
            Self::Untouched(error) | Self::Halfway(error) => error.fmt(out),
        }
    }
}
