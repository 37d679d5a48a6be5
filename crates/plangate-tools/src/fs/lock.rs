//! Makes changes to overlapping paths take turns, whichever run, process or store they belong to.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind};
use std::time::{Duration, Instant};

use super::bounds::Place;

/// The longest wait for a turn. Another plangate needs far less, so whoever is in the way is something else.
pub(super) const PATIENCE: Duration = Duration::from_secs(30);

const POLL: Duration = Duration::from_millis(2);

/// An exclusive lock on the folder that a change is made in, and a shared lock on each folder above it.
///
/// The shared locks keep those folders from being moved or deleted. Locking folders leaves no file behind.
pub(super) struct FolderLocks {
    _held: Vec<File>,
}

impl FolderLocks {
    /// Waits until all of `places` may be changed. It holds nothing while it waits, so it cannot deadlock.
    pub(super) fn take(places: &[&Place], patience: Duration) -> io::Result<Self> {
        let started = Instant::now();
        loop {
            if let Some(locks) = Self::try_take(places)? {
                return Ok(locks);
            }
            if started.elapsed() > patience {
                return Err(io::Error::other("another process keeps one of its folders locked"));
            }
            std::thread::sleep(POLL);
        }
    }

    fn try_take(places: &[&Place]) -> io::Result<Option<Self>> {
        let mut folders = BTreeMap::new();
        for place in places {
            let existing = place.real.ancestors().skip(1).skip_while(|folder| !folder.is_dir());
            for (height, folder) in existing.enumerate() {
                *folders.entry(folder).or_default() |= height == 0;
            }
        }
        let mut held = Vec::new();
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
