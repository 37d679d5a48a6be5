//! The upper layer of an overlay mount, through which a confined command sees a [`View`] and changes it.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use rustix::fs::{CWD, FileType, Mode, XattrFlags};

use crate::change::is_open_database;
use crate::look::{names_in, read};
use crate::os::{self, Stat, if_there};
use crate::{ContentWriter, MAX_FILE_BYTES, Node, NodeKind, PathChange, Unkept, View, Workspace, git, skip};

const PREFIX: &str = "plangate-rehearsal-";
/// The xattr that makes overlayfs hide the lower layer's entries in a folder.
const OPAQUE: &str = "user.overlay.opaque";

/// The overlay's backing folder, outside the workspace. It is deleted on drop.
pub struct Layer {
    workspace: Workspace,
    folder: PathBuf,
    /// The stamp of each file already read, so that after a later command only changed files are read again.
    stamps: HashMap<PathBuf, u64>,
    /// The folders already classified as skipped by checkpoints.
    skipped: BTreeSet<PathBuf>,
    /// Keeps other rehearsals from removing this layer as abandoned.
    _lock: File,
}

/// The state of one scan of the layer.
struct Reading<'a> {
    view: &'a View<'a>,
    writer: &'a ContentWriter<'a>,
    started: i64,
    changes: Vec<PathChange>,
}

impl Layer {
    /// Creates a layer, and removes any that dead processes have left.
    pub fn new(workspace: &Workspace) -> io::Result<Self> {
        let temporary = std::env::temp_dir().canonicalize()?;
        if temporary.starts_with(&workspace.root) {
            return Err(io::Error::other("the folder for temporary files lies in the workspace"));
        }
        for name in
            names_in(&temporary)?.iter().filter(|name| name.as_encoded_bytes().starts_with(PREFIX.as_bytes()))
        {
            let is_left = temporary.join(name).join("upper").exists()
                && File::open(temporary.join(name)).is_ok_and(|folder| folder.try_lock().is_ok());
            let _ = is_left.then(|| erase(&temporary.join(name)));
        }
        let folder = tempfile::Builder::new()
            .prefix(PREFIX)
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(temporary)?
            .keep();
        let lock = File::open(&folder)?;
        lock.lock()?;
        ["work", "empty"].iter().try_for_each(|name| fs::create_dir(folder.join(name)))?;
        Ok(Self {
            workspace: workspace.clone(),
            folder,
            stamps: HashMap::new(),
            skipped: BTreeSet::new(),
            _lock: lock,
        })
    }

    /// The folder that holds `upper`, overlayfs's `work`, and an `empty` one.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Makes the layer show `view` and nothing else, and hides the store's own files.
    pub fn reset(&mut self, view: &View<'_>) -> io::Result<()> {
        let (root, upper) = (self.workspace.root.clone(), self.folder.join("upper"));
        erase(&upper)?;
        fs::create_dir(&upper)?;
        fs::set_permissions(&upper, root.metadata()?.permissions())?;
        self.stamps.clear();
        let own = self
            .workspace
            .own
            .iter()
            .filter(|own| own.starts_with(&root) && !self.workspace.is_own(&own.with_file_name("")));
        own.into_iter().try_for_each(|own| self.put(view, own, None))?;
        view.differences()
            .filter(|(path, _)| path.starts_with(&root))
            .try_for_each(|(path, node)| self.put(view, path, node))
    }

    /// Adds changes that were made in `view` and not through the layer.
    pub fn add(&self, view: &View<'_>, changes: &[PathChange]) -> io::Result<()> {
        let is_there =
            |folder: &Path| view.node(folder).is_ok_and(|node| node.is_some_and(|node| node.is_folder()));
        let inside = changes.iter().filter(|change| change.path.starts_with(&self.workspace.root));
        inside
            .filter(|change| change.path.parent().is_some_and(is_there))
            .try_for_each(|change| self.put(view, &change.path, change.after))
    }

    /// Returns what a command has changed since the layer showed `view`, and stores the new contents through `writer`.
    ///
    /// Fails if the changes cannot be applied as files, or should be made only by the real run.
    pub fn changes(&mut self, view: &View<'_>, writer: &ContentWriter<'_>) -> io::Result<Vec<PathChange>> {
        let mut reading = Reading { view, writer, started: os::now(), changes: Vec::new() };
        let mut pending = vec![(self.workspace.root.clone(), false, false)];
        while let Some((folder, is_bulk, is_opaque)) = pending.pop() {
            let (names, mut present) = (names_in(&self.upper(&folder))?, BTreeSet::new());
            for name in &names {
                let path = folder.join(name);
                let found = self.upper(&path).symlink_metadata()?;
                if found.file_type().is_char_device() && found.rdev() == 0 {
                    continue;
                }
                if self.workspace.is_own(&path) {
                    return Err(io::Error::other("it writes to plangate's own files"));
                }
                present.insert(name.clone());
                if let Some(is_bulk) = self.read_entry(&mut reading, &path, is_bulk)? {
                    let mut mark = [0];
                    let is_marked =
                        rustix::fs::lgetxattr(self.upper(&path), OPAQUE, &mut mark).is_ok() && mark == *b"y";
                    pending.push((path, is_bulk, is_opaque || is_marked));
                }
            }
            // Every path that the view changed was put in the layer, so one that is missing now was deleted.
            let known = if is_opaque {
                view.names(&folder)?
            } else {
                view.changed_in(&folder).map(|(name, _)| name).chain(names).collect()
            };
            for path in known
                .difference(&present)
                .map(|name| folder.join(name))
                .filter(|path| !self.workspace.is_own(path))
            {
                self.read_removal(&mut reading, &path, is_bulk)?;
            }
        }
        reading.changes.sort_by(|one, other| one.path.cmp(&other.path));
        reading.changes.iter().try_for_each(require_applicable)?;
        self.rank(&mut reading.changes);
        Ok(reading.changes)
    }

    fn rank(&self, changes: &mut [PathChange]) {
        let written = |change: &PathChange| {
            Some(os::stat(&self.upper(&change.path)).ok()?.modified).filter(|_| change.after.is_some())
        };
        let own = Vec::from_iter(changes.iter().map(written));
        let times = Vec::from_iter(BTreeSet::from_iter(own.iter().flatten()));
        for (change, time) in changes.iter_mut().zip(&own) {
            change.rank = time.map_or(0, |time| times.partition_point(|other| **other <= time) as u32);
        }
    }

    /// Records the change at `path`, if any. For a folder to descend into, returns whether checkpoints skip it.
    fn read_entry(
        &mut self,
        reading: &mut Reading<'_>,
        path: &Path,
        is_in_bulk: bool,
    ) -> io::Result<Option<bool>> {
        let (upper, root) = (self.upper(path), &self.workspace.root);
        let stat = os::stat(&upper)?;
        let stamp = stat.stamp(reading.started);
        // Look for markers in the real folder, so that a command cannot hide its changes by adding one.
        let skipped = || skip::of_folder(path, if path.is_dir() { path } else { &upper }, root);
        let is_bulk = match stat.kind {
            // Drop changes to caches: nothing needs them, and no reviewer would see them.
            NodeKind::Folder if skipped() == Some(Unkept::Cache) => return Ok(None),
            NodeKind::Folder => {
                is_in_bulk
                    || path.ends_with(git::FOLDER)
                    || skipped().is_some() && reading.view.changed_at(path).is_none()
                    || self.skipped.contains(path)
            }
            NodeKind::Unkept(why) => {
                return Err(io::Error::other(format!(
                    "it leaves `{}`, which is {}",
                    path.display(),
                    why.as_str()
                )));
            }
            _ if stamp != 0 && self.stamps.insert(path.to_owned(), stamp) == Some(stamp) => return Ok(None),
            _ => is_in_bulk && !git::is_kept(path),
        };
        self.skipped.extend((is_bulk && !is_in_bulk).then(|| path.to_owned()));
        let after = Node { owner: None, ..read(path, &upper, &stat, Some(reading.writer))? };
        let before = if is_bulk { outline(reading.view, path)? } else { reading.view.node(path)? };
        if !after.is_folder() && before.is_some_and(|before| before.is_folder()) && !is_bulk {
            reading.changes.extend(reading.view.removal(path)?.into_iter().skip(1));
        }
        let after = Node {
            owner: before.filter(|before| before.kind == after.kind).and_then(|before| before.owner),
            ..after
        };
        reading.changes.extend(
            PathChange::between(path.to_owned(), before, Some(after))
                .map(|change| PathChange { is_bulk, ..change }),
        );
        Ok((stat.kind == NodeKind::Folder).then_some(is_bulk))
    }

    fn read_removal(&self, reading: &mut Reading<'_>, top: &Path, is_in_bulk: bool) -> io::Result<()> {
        let mut pending = vec![top.to_owned()];
        while let Some(path) = pending.pop() {
            let Some(rough) = outline(reading.view, &path)? else { continue };
            if path.ends_with(git::FOLDER) {
                return Err(io::Error::other("it deletes a Git repository"));
            }
            let is_skipped =
                rough.is_folder() && skip::of_folder(&path, &path, &self.workspace.root).is_some();
            let is_bulk = is_in_bulk && !git::is_kept(&path) || is_skipped;
            if rough.is_folder() && !is_bulk {
                pending.extend(reading.view.names(&path)?.iter().map(|name| path.join(name)));
            }
            let before = if is_bulk { Some(rough) } else { reading.view.node(&path)? };
            reading.changes.push(PathChange { path, before, after: None, is_bulk, rank: 0 });
        }
        Ok(())
    }

    fn put(&self, view: &View<'_>, path: &Path, node: Option<Node>) -> io::Result<()> {
        let above = Vec::from_iter(path.ancestors().skip(1).take_while(|above| !self.upper(above).exists()));
        for folder in above.into_iter().rev() {
            let Some(found) = view.node(folder)? else { return Ok(()) };
            fs::create_dir(self.upper(folder))?;
            fs::set_permissions(self.upper(folder), Permissions::from_mode(found.mode))?;
        }
        let upper = self.upper(path);
        let stays = node.is_some_and(|node| node.is_folder())
            && upper.symlink_metadata().is_ok_and(|found| found.is_dir());
        if !stays {
            erase(&upper)?;
        }
        match node {
            None => {
                return Ok(rustix::fs::mknodat(CWD, &upper, FileType::CharacterDevice, Mode::empty(), 0)?);
            }
            Some(node) if node.kind == NodeKind::Link => {
                let mut target = Vec::new();
                return view
                    .copy(&node, &mut target)
                    .and_then(|()| std::os::unix::fs::symlink(os::name_of(&target), &upper));
            }
            Some(node) if node.is_folder() => {
                fs::create_dir_all(&upper)?;
                if view.is_fresh(path) {
                    rustix::fs::lsetxattr(&upper, OPAQUE, b"y", XattrFlags::empty())?;
                }
            }
            Some(node) => view.copy(&node, &mut File::create_new(&upper)?)?,
        }
        fs::set_permissions(upper, Permissions::from_mode(node.map_or(0, |node| node.mode)))
    }

    fn upper(&self, path: &Path) -> PathBuf {
        self.folder
            .join("upper")
            .iter()
            .chain(path.strip_prefix(&self.workspace.root).unwrap_or(path))
            .collect()
    }
}

impl Drop for Layer {
    fn drop(&mut self) {
        let _ = erase(&self.folder);
    }
}

/// Approximates the node at `path` from its metadata, without reading its contents.
fn outline(view: &View<'_>, path: &Path) -> io::Result<Option<Node>> {
    let rough = |stat: Stat| match stat.kind {
        NodeKind::Folder => stat.node(NodeKind::Folder, 0, crate::Id::default()),
        _ if stat.size > MAX_FILE_BYTES => stat.unkept(crate::Unkept::Large),
        _ => stat.unkept(crate::Unkept::Rebuildable),
    };
    match view.changed_at(path) {
        Some(node) => Ok(node),
        None if view.hides(path) => Ok(None),
        None => Ok(if_there(os::stat(path))?.map(rough)),
    }
}

/// Refuses the changes that only the real run should make.
fn require_applicable(change: &PathChange) -> io::Result<()> {
    let why = match git::split(&change.path).map(|(_, inner)| inner) {
        // Staging and commit signing depend on Git settings that the sandbox does not have.
        Some(inner)
            if inner.ends_with("index") || change.is_bulk && !git::is_only_a_record(change, inner) =>
        {
            "it changes Git's index or history, which is left to the real Git with your settings".to_owned()
        }
        None if change.path.ends_with(git::FOLDER) && change.before.is_none() => {
            "it makes a Git repository".to_owned()
        }
        // The process that has the database open would keep writing to the replaced file.
        None if is_open_database(&change.path) => {
            format!("`{}` is a database that is in use", change.path.display())
        }
        _ => return Ok(()),
    };
    Err(io::Error::other(why))
}

fn erase(path: &Path) -> io::Result<()> {
    let folder = Dir::open_ambient_dir(path.parent().unwrap_or(path), cap_std::ambient_authority())?;
    os::erase(&folder, Path::new(path.file_name().unwrap_or_default()))
}
