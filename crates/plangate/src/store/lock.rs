//! File locks that allow one driver per run, and the cancel note: a file that asks the driver to stop.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use plangate_machine::State;
use plangate_tools::is_command_running;

use super::Store;
use super::open::{private_file, private_folder};
use crate::{Error, Result};

/// The suffix added to the database's path for the folder of locks.
pub(super) const FOLDER: &str = "-locks";
/// How long to wait for a lock: enough for a decision to be recorded, or for a killed driver's last fork to release it.
const PATIENCE: Duration = Duration::from_millis(300);

/// The exclusive lock for driving a run. It cannot be taken while a command from an earlier driver is still running.
pub(crate) struct RunLock {
    file: File,
    path: PathBuf,
    /// A separate file that each command locks. If commands shared the driver's lock, their children would inherit it.
    commands: PathBuf,
    cancel_note: PathBuf,
    found_cancel: Option<String>,
}

impl Store {
    pub(crate) fn lock(&self, run: &str) -> Result<RunLock> {
        let started = Instant::now();
        loop {
            if let Some(lock) = self.try_lock(run)? {
                return Ok(lock);
            }
            if started.elapsed() > PATIENCE {
                return Err(Error::Busy(run.to_owned()));
            }
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    /// Like [`Self::lock`], but returns `None` at once if the lock is held.
    pub(crate) fn try_lock(&self, run: &str) -> Result<Option<RunLock>> {
        let path = self.lock_path(run);
        let file = try_lock(&path).map_err(|error| Error::store(self.path(), error))?;
        let (commands, cancel_note) = (commands_lock(&path), cancel_note(&path));
        Ok(file.map(|file| RunLock {
            file,
            path,
            commands,
            found_cancel: read_note(&cancel_note),
            cancel_note,
        }))
    }

    /// Whether a process is driving the run, or a command that a driver started is still running.
    #[doc(hidden)]
    pub fn is_locked(&self, run: &str) -> bool {
        let path = self.lock_path(run);
        File::open(&path).is_ok_and(|file| match file.try_lock_shared() {
            Ok(()) => is_command_running(&commands_lock(&path)).unwrap_or(true),
            Err(error) => matches!(error, TryLockError::WouldBlock),
        })
    }

    /// Whether one of the run's commands is still running, even if its driver has exited.
    pub(crate) fn has_running_command(&self, run: &str) -> bool {
        is_command_running(&commands_lock(&self.lock_path(run))).unwrap_or(true)
    }

    /// Writes a cancel note and takes the lock. Returns `None` if a driver holds the lock: only that driver may write
    /// to the journal, so it records the cancel when it finds the note.
    pub(crate) fn lock_or_cancel(&self, run: &str, by: &str) -> Result<Option<RunLock>> {
        // Write the note first, so that no call starts while we wait for the lock.
        let leave_note = || {
            private_folder(&self.sibling(FOLDER))?;
            let mut note =
                private_file().create(true).append(true).open(cancel_note(&self.lock_path(run)))?;
            note.write_all(format!("{by}\n").as_bytes())
        };
        leave_note().map_err(|error| Error::store(self.path(), error))?;
        match self.lock(run) {
            // Write the note again, since a resume that began meanwhile will have recorded and removed the first.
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
    /// The file that the run's commands keep locked while they run.
    pub fn for_commands(&self) -> &Path {
        &self.commands
    }

    /// The name in the cancel note that existed when the lock was taken. That cancel may not be in the journal yet.
    pub fn found_cancel(&self) -> Option<&str> {
        self.found_cancel.as_deref()
    }

    pub fn cancelled_by(&self) -> Option<String> {
        read_note(&self.cancel_note)
    }

    /// Removes the cancel note. Call this once the cancel is in the journal, or the run has finished.
    pub fn forget_cancel(&self) {
        let _ = fs::remove_file(&self.cancel_note);
    }

    /// Releases the lock, which requires that no call is in progress. A cancel note that arrived too late for this
    /// driver to record is left for the next holder.
    ///
    /// Errors are ignored: at worst they leave a stray file, and closing the file unlocks it anyway.
    pub fn release(&self, state: &State) {
        if state.is_cancelled || state.status.is_finished() {
            self.forget_cancel();
        }
        self.hand_over();
    }

    /// Like [`Self::release`], but always keeps the cancel note. Use it when the journal may be behind this process.
    pub fn hand_over(&self) {
        let _ = fs::remove_file(&self.commands);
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
        // The previous holder deleted the file after we opened it, so this is no longer the run's lock file.
        #[cfg(unix)]
        Ok(()) if std::os::unix::fs::MetadataExt::nlink(&file.metadata()?) == 0 => Ok(None),
        Ok(()) => Ok((!is_command_running(&commands_lock(path))?).then_some(file)),
    }
}

fn commands_lock(lock: &Path) -> PathBuf {
    lock.with_extension("commands")
}

fn cancel_note(lock: &Path) -> PathBuf {
    lock.with_extension("cancel")
}

/// Returns the first name in a cancel note. A line without its newline is incomplete, and is ignored.
fn read_note(path: &Path) -> Option<String> {
    fs::read_to_string(path).ok()?.split_once('\n').map(|(by, _)| by.to_owned())
}
