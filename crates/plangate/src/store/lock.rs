//! One driver for a run at a time, and the note that asks it to stop.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::Store;
use super::open::{private_file, private_folder};
use crate::{Error, Result};

/// Follows the name of the database.
pub(super) const FOLDER: &str = "-locks";
/// Long enough for a decision to be recorded, or for a killed driver's last fork to let go.
const PATIENCE: Duration = Duration::from_millis(300);

/// The right to drive a run. Unless it is released, it lasts as long as any command that inherited it.
pub(crate) struct RunLock {
    file: File,
    path: PathBuf,
    cancel_note: PathBuf,
}

impl Store {
    pub(crate) fn lock(&self, run: &str) -> Result<RunLock> {
        let (path, started) = (self.lock_path(run), Instant::now());
        loop {
            if let Some(file) = try_lock(&path).map_err(|error| Error::store(self.path(), error))? {
                let lock = RunLock { file, cancel_note: cancel_note(&path), path };
                // A note that is there now was meant for an earlier driver.
                let _ = fs::remove_file(&lock.cancel_note);
                return Ok(lock);
            }
            if started.elapsed() > PATIENCE {
                return Err(Error::Busy(run.to_owned()));
            }
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    /// Whether a process is driving the run with this id, or a command that one started is still at work.
    pub fn is_locked(&self, run: &str) -> bool {
        File::open(self.lock_path(run))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// Takes the lock or, if a driver keeps it, leaves a note for that driver, which alone may write to the journal.
    pub(crate) fn lock_or_cancel(&self, run: &str, by: &str) -> Result<Option<RunLock>> {
        // The note comes first, so that no call starts while we wait for the lock.
        let leave_note = || {
            private_folder(&self.sibling(FOLDER))?;
            let mut note =
                private_file().create(true).truncate(true).open(cancel_note(&self.lock_path(run)))?;
            writeln!(note, "{by}")
        };
        leave_note().map_err(|error| Error::store(self.path(), error))?;
        match self.lock(run) {
            // Whoever took the lock in the meantime has cleared the first note away.
            Err(Error::Busy(_)) => {
                leave_note().map(|()| None).map_err(|error| Error::store(self.path(), error))
            }
            locked => locked.map(Some),
        }
    }

    pub(crate) fn cancelled_by(&self, run: &str) -> Option<String> {
        read_note(&cancel_note(&self.lock_path(run)))
    }

    fn lock_path(&self, run: &str) -> PathBuf {
        self.sibling(FOLDER).join(run)
    }
}

impl RunLock {
    pub fn file(&self) -> &File {
        &self.file
    }

    pub fn cancelled_by(&self) -> Option<String> {
        read_note(&self.cancel_note)
    }

    /// For when no call is under way. What fails here costs a stray file, and closing the file unlocks it too.
    pub fn release(&self) {
        let _ = fs::remove_file(&self.cancel_note);
        self.hand_over();
    }

    /// Like [`Self::release`], for a run that has not stopped: a cancel that came too late for us still stands.
    pub fn hand_over(&self) {
        if cfg!(unix) {
            let _ = fs::remove_file(&self.path);
        }
        let _ = self.file.unlock();
    }
}

fn try_lock(path: &Path) -> io::Result<Option<File>> {
    path.parent().map_or(Ok(()), private_folder)?;
    let file = private_file().create(true).truncate(false).open(path)?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
        // Its last holder removed the file after we opened it, so it is no longer the run's lock.
        #[cfg(unix)]
        Ok(()) if std::os::unix::fs::MetadataExt::nlink(&file.metadata()?) == 0 => Ok(None),
        Ok(()) => Ok(Some(file)),
    }
}

fn cancel_note(lock: &Path) -> PathBuf {
    lock.with_extension("cancel")
}

/// A note counts once its line is whole.
fn read_note(path: &Path) -> Option<String> {
    fs::read_to_string(path).ok()?.strip_suffix('\n').map(str::to_owned)
}
