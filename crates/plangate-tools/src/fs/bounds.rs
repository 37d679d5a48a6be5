//! Resolves paths, and checks that the file tools may access them.

use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use cap_std::fs::{Dir, Metadata};
use plangate_shell::World;

use super::lock::PATIENCE;

/// The most symlinks followed in one path, as on Linux.
const MAX_LINKS: u32 = 40;

/// The longest path that Linux takes.
const MAX_PATH_BYTES: usize = 4096;

/// The allowed and protected paths. Symlinks are resolved on every call, since an earlier step may have changed them.
pub(super) struct Bounds {
    cwd: PathBuf,
    world: World,
    allowed: Vec<PathBuf>,
    protected: Vec<PathBuf>,
    /// The longest wait for the folder locks.
    pub(super) patience: Duration,
}

/// A path that passed the bounds check. All access goes through `root`, so a symlink created later cannot escape it.
pub(super) struct BoundedPath {
    pub(super) root: Dir,
    /// The path relative to `root`.
    pub(super) path: PathBuf,
    /// The absolute path, with no symlink among its parent folders.
    pub(super) real: PathBuf,
    /// Whether the path was written with a separator at its end, as only a folder's may be.
    pub(super) is_named_as_folder: bool,
}

impl Bounds {
    pub(super) fn new(cwd: &Path, allowed: &[PathBuf], protected: &[PathBuf]) -> Self {
        let home = std::env::home_dir().unwrap_or_default();
        let world = World::new(&cwd.to_string_lossy(), &home.to_string_lossy());
        let mut allowed: Vec<_> =
            allowed.iter().map(|path| as_checked(&world, &path.to_string_lossy())).collect();
        if allowed.is_empty() {
            allowed.push(cwd.to_owned());
        }
        let protected = protected.iter().map(|path| cwd.join(path)).collect();
        Self { cwd: cwd.to_owned(), world, allowed, protected, patience: PATIENCE }
    }

    /// Resolves and checks `path`, following a final symlink.
    pub(super) fn target(&self, path: &str) -> io::Result<BoundedPath> {
        let real = follow(&self.resolve(path)?)?;
        self.open(&real, &real)?.named(path)
    }

    /// Resolves and checks `path` for a move or a delete, without following a final symlink.
    pub(super) fn entry(&self, path: &str) -> io::Result<BoundedPath> {
        self.removable(follow_folders(&self.resolve(path)?)?)?.named(path)
    }

    /// The path to store in a saved copy: relative to the working directory if possible, since that may be moved.
    pub(super) fn shorten(&self, real: &Path) -> io::Result<PathBuf> {
        Ok(real.strip_prefix(follow(&self.cwd)?).unwrap_or(real).to_owned())
    }

    /// Resolves and checks a path that [`Self::shorten`] returned.
    pub(super) fn saved_entry(&self, path: &Path) -> io::Result<BoundedPath> {
        let real = follow(&self.cwd)?.join(path);
        if follow_folders(&real)?.parent() != real.parent() {
            return Err(io::Error::other("one of its folders has become a link since"));
        }
        self.removable(real)
    }

    pub(super) fn is_protected(&self, real: &Path) -> io::Result<bool> {
        self.protected
            .iter()
            .try_fold(false, |found, protected| Ok(found || real.starts_with(follow(protected)?)))
    }

    /// `path` with no link followed.
    pub(super) fn as_written(&self, path: &str) -> PathBuf {
        as_checked(&self.world, path)
    }

    /// Resolves `path` as the checker did. Fails if the OS would resolve it to a different file.
    fn resolve(&self, path: &str) -> io::Result<PathBuf> {
        let resolved = as_checked(&self.world, path);
        let written = match self.world.below_home(path) {
            Some(_) if self.cwd.join(path).symlink_metadata().is_ok() => {
                return Err(io::Error::other(format!(
                    "that is also the name of a file here: write `./{path}`, or the home folder in full"
                )));
            }
            Some(rest) => Path::new(self.world.home.as_str()).join(rest),
            None => self.cwd.join(path),
        };
        let mut reached = PathBuf::new();
        for component in written.components() {
            if component != Component::ParentDir {
                reached.push(component);
            } else if reached.as_os_str().len() > MAX_PATH_BYTES {
                return Err(io::Error::other("the path is too long"));
            } else if let Ok(system) = reached.join("..").canonicalize()
                && system != follow(reached.parent().unwrap_or(&reached))?
            {
                return Err(io::Error::other(
                    "`..` after a link leads elsewhere than it seems to: leave it out",
                ));
            } else {
                reached.pop();
            }
        }
        Ok(resolved)
    }

    fn removable(&self, real: PathBuf) -> io::Result<BoundedPath> {
        for on_the_way in self.protected.iter().flat_map(|path| path.ancestors()) {
            if follow_folders(on_the_way)?.starts_with(&real) || follow(on_the_way)?.starts_with(&real) {
                return Err(io::Error::other("it is protected, or holds a protected file"));
            }
        }
        if follow(&self.cwd)?.starts_with(&real) {
            return Err(io::Error::other("it is the working directory, or holds it"));
        }
        self.open(&real, real.parent().unwrap_or(&real))
    }

    /// Checks that `real` is allowed, and opens a root folder that contains `reach`.
    fn open(&self, real: &Path, reach: &Path) -> io::Result<BoundedPath> {
        if self.is_protected(real)? {
            return Err(io::Error::other("it is protected"));
        }
        let allowed = self.allowed.iter().filter_map(|path| follow(path).ok());
        let widest = allowed.filter(|allowed| real.starts_with(allowed)).min();
        let widest = widest.ok_or_else(|| io::Error::other("it leads outside the allowed folders"))?;
        // An allowed path may be a file, not exist yet, or be the very thing to remove.
        let root =
            widest.ancestors().find(|folder| reach.starts_with(folder) && folder.is_dir()).unwrap_or(&widest);
        let path = Path::new(".").join(real.strip_prefix(root).map_err(io::Error::other)?);
        Ok(BoundedPath {
            root: Dir::open_ambient_dir(root, cap_std::ambient_authority())?,
            path,
            real: real.to_owned(),
            is_named_as_folder: false,
        })
    }
}

impl BoundedPath {
    /// Notes whether `written` names a folder (as with a trailing `/`), and fails if it does but a non-folder is there.
    fn named(mut self, written: &str) -> io::Result<Self> {
        self.is_named_as_folder =
            matches!(written.rsplit(std::path::is_separator).next(), Some("" | "." | ".."));
        if self.is_named_as_folder && self.metadata()?.is_some_and(|found| !found.is_dir()) {
            return Err(io::Error::other("it is not a folder, so its path cannot end in `/`"));
        }
        Ok(self)
    }

    /// What is there, if anything. A link is not followed.
    pub(super) fn metadata(&self) -> io::Result<Option<Metadata>> {
        match self.root.symlink_metadata(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            found => found.map(Some),
        }
    }

    /// The parent folder, relative to `root`.
    pub(super) fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// The parent folders that do not exist, relative to `root`, deepest first.
    pub(super) fn missing_folders(&self) -> impl Iterator<Item = &Path> {
        self.folder()
            .ancestors()
            .take_while(|folder| folder.file_name().is_some() && !self.root.exists(folder))
    }
}

/// `path` with `~` and `..` resolved as the checker resolves them, so that both mean the same file.
fn as_checked(world: &World, path: &str) -> PathBuf {
    let mut resolved = PathBuf::from(world.resolve_file(path).to_string());
    if !resolved.has_root() {
        resolved.push("/");
    }
    resolved
}

/// `path` with every link followed. Unlike `canonicalize`, it takes a path whose end does not exist.
fn follow(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        if path.as_os_str().len() > MAX_PATH_BYTES {
            return Err(io::Error::other("the path is too long"));
        }
        let existing =
            path.ancestors().find(|part| part.symlink_metadata().is_ok()).ok_or(ErrorKind::NotFound)?;
        let missing = path.strip_prefix(existing).map_err(io::Error::other)?;
        if missing.iter().any(|name| name == "..") {
            return Err(ErrorKind::NotFound.into());
        }
        let mut next = match existing.canonicalize() {
            Ok(real) => return Ok(real.iter().chain(missing).collect()),
            Err(_) if existing.is_symlink() => existing.with_file_name(existing.read_link()?),
            Err(error) => return Err(error),
        };
        next.extend(missing);
        path = next;
    }
    Err(io::Error::other("it leads through too many links"))
}

/// Resolves every symlink in `path` except a final one.
fn follow_folders(path: &Path) -> io::Result<PathBuf> {
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) if path.is_symlink() => Ok(follow(folder)?.join(name)),
        _ => follow(path),
    }
}
