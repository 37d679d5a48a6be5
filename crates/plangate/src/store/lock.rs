//! One driver for a run at a time, and the note that asks it to stop.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use plangate_machine::State;
use plangate_tools::is_command_running;

use super::Store;
use super::open::{private_file, private_folder};
use crate::{Error, Result};

/// Follows the name of the database.
pub(super) const FOLDER: &str = "-locks";
/// Long enough for a decision to be recorded, or for a killed driver's last fork to let go.
const PATIENCE: Duration = Duration::from_millis(300);

/// The right to drive a run. Nobody gets it while a command that an earlier driver started is still running.
pub(crate) struct RunLock {
    file: File,
    path: PathBuf,
    /// Each command locks this file for itself, because what it starts would inherit the driver's lock.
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

    /// Like [`Self::lock`], but None at once if someone has it.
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

    /// Whether a process is driving the run with this id, or a command that one started is still at work.
    #[doc(hidden)]
    pub fn is_locked(&self, run: &str) -> bool {
        let path = self.lock_path(run);
        File::open(&path).is_ok_and(|file| match file.try_lock_shared() {
            Ok(()) => is_command_running(&commands_lock(&path)).unwrap_or(true),
            Err(error) => matches!(error, TryLockError::WouldBlock),
        })
    }

    /// Whether a command that was started for the run is still at work, even if its driver is not.
    pub(crate) fn has_running_command(&self, run: &str) -> bool {
        is_command_running(&commands_lock(&self.lock_path(run))).unwrap_or(true)
    }

    /// Takes the lock or, if a driver keeps it, leaves a note for that driver, which alone may write to the journal.
    pub(crate) fn lock_or_cancel(&self, run: &str, by: &str) -> Result<Option<RunLock>> {
        // The note comes first, so that no call starts while we wait for the lock.
        let leave_note = || {
            private_folder(&self.sibling(FOLDER))?;
            let mut note =
                private_file().create(true).append(true).open(cancel_note(&self.lock_path(run)))?;
            note.write_all(format!("{by}\n").as_bytes())
        };
        leave_note().map_err(|error| Error::store(self.path(), error))?;
        match self.lock(run) {
            // A resume that began in the meantime has recorded the first note, and lifted it.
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

    /// Who had asked for a cancel before the lock was taken, if that may not be on record yet.
    pub fn found_cancel(&self) -> Option<&str> {
        self.found_cancel.as_deref()
    }

    pub fn cancelled_by(&self) -> Option<String> {
        read_note(&self.cancel_note)
    }

    /// Removes the note of a cancel that is on record, or that came after the run had finished.
    pub fn forget_cancel(&self) {
        let _ = fs::remove_file(&self.cancel_note);
    }

    /// For when no call is under way. A cancel that came too late for us is left for the next holder.
    ///
    /// What fails here costs a stray file, and closing the file unlocks it too.
    pub fn release(&self, state: &State) {
        if state.is_cancelled || state.status.is_finished() {
            self.forget_cancel();
        }
        self.hand_over();
    }

    /// Like [`Self::release`], but leaves any cancel's note, for when the journal may lack what we know.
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
        // Its last holder removed the file after we opened it, so it is no longer the run's lock.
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

/// Who asked first. A note counts once its line is whole.
fn read_note(path: &Path) -> Option<String> {
    fs::read_to_string(path).ok()?.split_once('\n').map(|(by, _)| by.to_owned())
}
