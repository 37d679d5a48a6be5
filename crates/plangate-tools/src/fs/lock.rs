//! Folder locks that serialise changes to overlapping paths, across runs, processes and stores.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::bounds::BoundedPath;

/// The longest wait for a lock. Another plangate needs far less, so a longer holder must be another program.
pub(super) const PATIENCE: Duration = Duration::from_secs(30);

const POLL: Duration = Duration::from_millis(2);

/// The environment variable that lets a plangate started by a covered command share that command's workspace lock. It
/// names a file that contains the workspace's path, and that exists while the lock is held.
pub const TURN_VARIABLE: &str = "PLANGATE_TURN";

/// An exclusive lock on a workspace. Other lockers and `fs.*` changes in the workspace wait for it.
pub struct WorkspaceLock {
    _locks: FolderLocks,
    /// Whether the lock is inherited from the call that started this process.
    pub is_shared: bool,
}

impl WorkspaceLock {
    /// Waits for the lock. Fails if `gives_up` returns true first.
    pub fn take(workspace: &Path, gives_up: impl Fn() -> bool) -> io::Result<Self> {
        let is_shared = shared_workspace().is_some_and(|shared| workspace.starts_with(shared));
        Ok(Self { _locks: FolderLocks::wait_for(&[workspace], gives_up)?, is_shared })
    }
}

fn shared_workspace() -> Option<PathBuf> {
    let said = std::fs::read_to_string(std::env::var_os(TURN_VARIABLE)?).ok()?;
    said.split_once('\0').map(|(workspace, _)| workspace.into())
}

/// An exclusive lock on the folder that a change is made in, and a shared lock on each folder above it.
///
/// The shared locks keep those folders from being moved or deleted. Locking folders leaves no file behind.
pub(super) struct FolderLocks {
    _held: Vec<File>,
}

impl FolderLocks {
    /// Waits until all of `places` may be changed. It holds nothing while it waits, so it cannot deadlock.
    pub(super) fn take(places: &[&BoundedPath], patience: Duration) -> io::Result<Self> {
        let (started, folders) =
            (Instant::now(), Vec::from_iter(places.iter().filter_map(|place| place.real.parent())));
        Self::wait_for(&folders, || started.elapsed() > patience)
    }

    fn wait_for(folders: &[&Path], gives_up: impl Fn() -> bool) -> io::Result<Self> {
        loop {
            if let Some(locks) = Self::try_take(folders)? {
                return Ok(locks);
            }
            if gives_up() {
                return Err(io::Error::other("another process keeps one of its folders locked"));
            }
            std::thread::sleep(POLL);
        }
    }

    fn try_take(places: &[&Path]) -> io::Result<Option<Self>> {
        let mut folders = BTreeMap::new();
        for place in places {
            let existing = place.ancestors().skip_while(|folder| !folder.is_dir());
            for (height, folder) in existing.enumerate() {
                *folders.entry(folder).or_default() |= height == 0;
            }
        }
        let (mut held, shared) = (Vec::new(), shared_workspace());
        // Skip the folders that the parent call has already locked on this process's behalf.
        folders.retain(|folder, _| shared.as_ref().is_none_or(|shared| !shared.starts_with(folder)));
        for (folder, is_exclusive) in folders {
            let file = match File::open(folder) {
                Ok(file) => file,
                Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
                // We may pass through a folder that we may not read, such as another user's home.
                Err(error) if error.kind() == ErrorKind::PermissionDenied => continue,
                Err(error) => return Err(error),
            };
            match if is_exclusive { file.try_lock() } else { file.try_lock_shared() } {
                Ok(()) => held.push(file),
                Err(TryLockError::WouldBlock) => return Ok(None),
                // Some network file systems cannot lock a folder. The change is still checked just before it is made.
                Err(TryLockError::Error(_)) => {}
            }
        }
        Ok(Some(Self { _held: held }))
    }
}
