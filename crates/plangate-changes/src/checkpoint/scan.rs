//! Takes a checkpoint in two passes. The first only stats each path, so a folder over the limits is refused before any
//! file is read. The second stores what has changed.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;

use super::{FolderEntry, MAX_FILES, MAX_TOTAL_BYTES, Workspace, entries_of};
use crate::look::{names_in, read};
use crate::os::{self, OpenFolder, Stat, if_there};
use crate::{ContentWriter, Id, MAX_FILE_BYTES, Node, NodeKind, Unkept, git, naming, skip};

const MOST_THREADS: usize = 8;
/// Enough stack to recurse down the deepest path that the OS allows.
const STACK_BYTES: usize = 32 << 20;
/// After a call, the limits are multiplied by this, so that its changes can still be found.
const LENIENCE: u64 = 4;

/// Which problems make a checkpoint fail.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Strictness {
    /// Both exceeding the limits and an unreadable path.
    All,
    Limits,
    None,
}

struct Scan<'a> {
    workspace: &'a Workspace,
    writer: &'a ContentWriter<'a>,
    strictness: Strictness,
    started: i64,
    files: AtomicU64,
    bytes: AtomicU64,
}

/// A folder entry from the first pass, with the work left for the second.
struct Slot {
    entry: FolderEntry,
    work: Option<Box<Work>>,
}

enum Work {
    /// The entry differs from the last checkpoint's, but has no contents to store.
    Nothing,
    Read(Stat),
    Keep(Vec<u8>),
    Folder(Vec<Slot>),
}

/// The first pass's result for a folder.
enum Walked {
    Same,
    Changed(Vec<Slot>),
    Skipped(Unkept),
}

pub(super) fn checkpoint(
    workspace: &Workspace,
    writer: &ContentWriter<'_>,
    latest: Option<Id>,
    strictness: Strictness,
) -> io::Result<Id> {
    let scan = Scan { workspace, writer, strictness, started: os::now(), files: 0.into(), bytes: 0.into() };
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
    // Use a private pool: the global one keeps threads alive, which a later fork would lose.
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .stack_size(STACK_BYTES)
        .build()
        .map_err(io::Error::other)?;
    pool.install(|| {
        match (
            scan.walk(&workspace.root, latest, false).map_err(|error| scan.blame(&workspace.root, error))?,
            latest,
        ) {
            (Walked::Changed(slots), _) => scan.keep(&workspace.root, slots),
            (_, latest) => {
                Ok(latest.expect("a folder with no checkpoint has changed, and the root is never skipped"))
            }
        }
    })
}

impl Scan<'_> {
    /// The first pass. `has_same_names` is true if no entry was added to or removed from the folder since `old`.
    fn walk(&self, path: &Path, old: Option<Id>, has_same_names: bool) -> io::Result<Walked> {
        let known = old.map(|id| entries_of(self.writer.contents(), &id)).transpose()?.unwrap_or_default();
        let (listing, count) = (OpenFolder::open(path)?, known.len());
        let find = |name: &OsString| {
            known.binary_search_by(|entry| entry.name.cmp(name)).ok().map(|place| &known[place])
        };
        let slots: Vec<_> = if path.ends_with(git::FOLDER) {
            self.repository(path, &listing, find)?
        } else if has_same_names {
            let slot =
                |entry: &FolderEntry| self.slot(path, &listing, entry.name.clone(), Some(entry)).transpose();
            known.par_iter().filter_map(slot).collect::<io::Result<_>>()?
        } else {
            let mut names = names_in(path)?;
            // After a call, scan a previously kept folder even if the call added a skip marker to it.
            let may_skip =
                path != self.workspace.root && (self.strictness != Strictness::None || old.is_none());
            if may_skip && names.iter().any(|name| skip::is_marker(name)) {
                return Ok(Walked::Skipped(Unkept::Rebuildable));
            }
            let own = Vec::from_iter(self.workspace.own.iter().filter(|own| own.parent() == Some(path)));
            names.retain(|name| !skip::is_draft(name) && own.iter().all(|own| own.file_name() != Some(name)));
            self.count(0, 0, names.len())?;
            let slot = |name: OsString| {
                let old = find(&name);
                self.slot(path, &listing, name, old).transpose()
            };
            let mut slots: Vec<_> = names.into_par_iter().filter_map(slot).collect::<io::Result<_>>()?;
            for entry in self.linked_state(path).into_iter().flatten() {
                let (old, place) =
                    (find(&entry.name), slots.partition_point(|slot| slot.entry.name < entry.name));
                slots.insert(place, Slot::of(entry, old, || Work::Nothing));
            }
            slots
        };
        let kept = slots.iter().map(|slot| &slot.entry.node).filter(|node| node.kind == NodeKind::File);
        self.count(slots.len(), kept.map(|node| node.size).sum(), 0)?;
        let is_same = old.is_some() && slots.len() == count && slots.iter().all(|slot| slot.work.is_none());
        Ok(if is_same { Walked::Same } else { Walked::Changed(slots) })
    }

    /// A linked worktree keeps its history outside the workspace, where no rollback reaches. These entries change
    /// with every commit, reset, checkout and `git add` there, so that a rollback reports them as not undone.
    fn linked_state(&self, path: &Path) -> Option<[FolderEntry; 2]> {
        let folder = Some(path).filter(|path| *path == self.workspace.root).and_then(git::linked_folder)?;
        let (reflog, index) = (os::stat(&folder.join("logs/HEAD")).ok()?, folder.join("index"));
        let head = Node { size: 0, ..reflog.unkept(Unkept::Repository) };
        let staged = Node { id: git::meaning(&index, &std::fs::read(&index).unwrap_or_default()), ..head };
        Some([(".git/HEAD", head), (".git/index", staged)].map(|(name, node)| FolderEntry {
            name: name.into(),
            stamp: 0,
            node,
        }))
    }

    fn repository<'a>(
        &self,
        path: &Path,
        listing: &OpenFolder,
        find: impl Fn(&OsString) -> Option<&'a FolderEntry>,
    ) -> io::Result<Vec<Slot>> {
        let mut slots = Vec::new();
        for (name, packed) in git::kept_files(path)? {
            let old = find(&name);
            slots.extend(match packed {
                Some(text) => {
                    Some(Slot::of(FolderEntry { name, stamp: 0, node: git::ref_node(&text) }, old, || {
                        Work::Keep(text)
                    }))
                }
                None => self.slot(path, listing, name, old)?,
            });
        }
        if let Some(stat) = if_there(listing.stat(git::OBJECTS.as_ref()))? {
            // Git only adds objects, so ignore size and mtime: the node changes only if the folder is replaced.
            let node = Stat { size: 0, modified: 0, ..stat }.unkept(Unkept::Repository);
            let entry = FolderEntry { name: git::OBJECTS.into(), stamp: 0, node };
            let old = find(&entry.name);
            slots.push(Slot::of(entry, old, || Work::Nothing));
        }
        slots.sort_unstable_by(|one, other| one.entry.name.cmp(&other.entry.name));
        Ok(slots)
    }

    /// Stats one entry and decides its second-pass work. Returns `None` if the entry has just been deleted.
    fn slot(
        &self,
        folder: &Path,
        listing: &OpenFolder,
        name: OsString,
        old: Option<&FolderEntry>,
    ) -> io::Result<Option<Slot>> {
        let Some(stat) = if_there(listing.stat(&name))? else { return Ok(None) };
        let stamp = stat.stamp(self.started);
        let is_readable = |old: &&FolderEntry| old.node.unkept() != Some(Unkept::Unreadable);
        let unchanged =
            old.filter(|old| stamp != 0 && old.stamp == stamp).filter(is_readable).map(|old| old.node);
        let (node, work) = match (stat.kind, unchanged) {
            (_, Some(node)) if !node.is_folder() => (node, None),
            (NodeKind::Folder, _) => {
                match self.folder(&folder.join(&name), &stat, old, unchanged.is_some())? {
                    Some(found) => found,
                    None => return Ok(None),
                }
            }
            (NodeKind::File, _) if stat.size > MAX_FILE_BYTES => (stat.unkept(Unkept::Large), None),
            (NodeKind::File | NodeKind::Link, _) => {
                (stat.node(stat.kind, stat.size, Id::default()), Some(Work::Read(stat)))
            }
            _ => (stat.unkept(Unkept::Special), None),
        };
        let entry = FolderEntry { name, stamp, node };
        Ok(Some(match work {
            Some(work) => Slot { entry, work: Some(Box::new(work)) },
            None => Slot::of(entry, old, || Work::Nothing),
        }))
    }

    fn folder(
        &self,
        path: &Path,
        stat: &Stat,
        old: Option<&FolderEntry>,
        is_unchanged: bool,
    ) -> io::Result<Option<(Node, Option<Work>)>> {
        let old = old.map(|old| old.node).filter(Node::is_folder).map(|node| node.id);
        let skipped = skip::by_name(path, &self.workspace.root).map(|why| Ok(Walked::Skipped(why)));
        let walked = match if_there(skipped.unwrap_or_else(|| self.walk(path, old, is_unchanged))) {
            Err(error)
                if error.kind() == ErrorKind::PermissionDenied && self.strictness != Strictness::All =>
            {
                Some(Walked::Skipped(Unkept::Unreadable))
            }
            // The folder still exists, so the not-found error came from its stored listing.
            Ok(None) if path.is_dir() => return Err(crate::node::damaged()),
            walked => walked.map_err(|error| self.blame(path, error))?,
        };
        let node = stat.node(NodeKind::Folder, 0, old.unwrap_or_default());
        Ok(walked.map(|walked| match walked {
            Walked::Same => (node, None),
            Walked::Changed(slots) => (node, Some(Work::Folder(slots))),
            Walked::Skipped(why) => (stat.unkept(why), None),
        }))
    }

    /// The second pass: stores the changed contents, and returns the id of the folder's listing.
    fn keep(&self, folder: &Path, slots: Vec<Slot>) -> io::Result<Id> {
        let settle = |Slot { mut entry, work }| {
            match work.map(|work| *work) {
                None | Some(Work::Nothing) => {}
                Some(Work::Keep(bytes)) => _ = self.writer.put(&bytes)?,
                Some(Work::Folder(slots)) => entry.node.id = self.keep(&folder.join(&entry.name), slots)?,
                Some(Work::Read(stat)) => {
                    let path = folder.join(&entry.name);
                    entry.node = match if_there(read(&path, &path, &stat, Some(self.writer))) {
                        Err(error)
                            if error.kind() == ErrorKind::PermissionDenied
                                && self.strictness != Strictness::All =>
                        {
                            stat.unkept(Unkept::Unreadable)
                        }
                        Ok(None) => return Ok(None),
                        Ok(Some(node)) => node,
                        Err(error) => return Err(self.blame(&path, error)),
                    }
                }
            }
            Ok(Some(entry))
        };
        let (entries, mut bytes) =
            (slots.into_par_iter().map(settle).collect::<io::Result<Vec<_>>>()?, Vec::new());
        entries.iter().flatten().for_each(|entry| entry.encode(&mut bytes));
        self.writer.put(&bytes)
    }

    /// Adds to the running totals, and fails if they would exceed the limits with `more` further files.
    fn count(&self, files: usize, bytes: u64, more: usize) -> io::Result<()> {
        let add = |total: &AtomicU64, count| total.fetch_add(count, Ordering::Relaxed) + count;
        let slack = if self.strictness != Strictness::None { 1 } else { LENIENCE };
        let limit = match (add(&self.files, files as u64) + more as u64, add(&self.bytes, bytes)) {
            (files, _) if files > MAX_FILES * slack => "200,000 files",
            (_, bytes) if bytes > MAX_TOTAL_BYTES * slack => "1 GiB",
            _ => return Ok(()),
        };
        Err(io::Error::new(
            ErrorKind::QuotaExceeded,
            format!("it has over {limit} to keep, which is the limit"),
        ))
    }

    /// Adds `path` to a raw OS error, unless it is about disk space. An error that already names a path is unchanged.
    fn blame(&self, path: &Path, error: io::Error) -> io::Error {
        let is_the_paths = error.raw_os_error().is_some()
            && !matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::FileTooLarge);
        if is_the_paths { naming(path)(error) } else { error }
    }
}

impl Slot {
    fn of(entry: FolderEntry, old: Option<&FolderEntry>, work: impl FnOnce() -> Work) -> Self {
        Self { work: (old != Some(&entry)).then(|| Box::new(work())), entry }
    }
}
