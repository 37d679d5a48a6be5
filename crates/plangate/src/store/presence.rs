//! Detects when the store's files are deleted, moved or replaced while in use.
//!
//! SQLite keeps writing to a deleted file, and a resumed run would never find those records.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use rusqlite::Connection;

use super::{Fault, Store, open};
use crate::Result;

#[derive(Default)]
pub(super) struct Presence {
    database: OnceLock<OpenFile>,
    /// The write-ahead log. It is tracked only while we hold a connection, as SQLite deletes it when the last closes.
    log: Mutex<Option<OpenFile>>,
    /// The first file found missing. This is never reset, since restoring the file does not recover the lost writes.
    lost: OnceLock<&'static str>,
}

/// A device and an inode.
type FileId = (u64, u64);

/// The path and identity of a file that SQLite has open.
struct OpenFile {
    path: PathBuf,
    id: FileId,
    /// The size below which the file counts as gone. An emptied database is lost, but a log may be empty.
    least_size: u64,
}

impl Store {
    /// Fails if the files that this process opened have been deleted, moved or replaced. The failure is permanent.
    #[doc(hidden)]
    pub fn require_present(&self) -> Result<()> {
        self.check_presence().map_err(|fault| self.explain(&fault))
    }

    pub(super) fn check_presence(&self) -> Result<(), Fault> {
        let presence = &self.0.presence;
        if presence.database.get().is_some_and(OpenFile::is_gone) {
            presence.lost.get_or_init(|| "it");
        } else if presence.log().as_ref().is_some_and(OpenFile::is_gone) {
            presence.lost.get_or_init(|| "its write-ahead log");
        }
        presence.lost.get().map_or(Ok(()), |file| Err(Fault::Lost(file)))
    }

    pub(super) fn was_opened(&self) -> bool {
        self.0.presence.database.get().is_some()
    }

    /// Opens a new connection. Creates the database only if this process has not opened it before.
    pub(super) fn connect(&self) -> Result<Connection, Fault> {
        self.check_presence()?;
        let connection = if self.was_opened() {
            open::connect(self.path())
        } else {
            open::create_and_connect(self.path())
        }?;
        if self.0.is_brief.get().is_some() {
            plangate_changes::leave_short_log(&connection)?;
        }
        let presence = &self.0.presence;
        if !self.was_opened() {
            let _ = presence.database.set(OpenFile::at(self.path().to_owned(), 1).map_err(Fault::System)?);
        }
        let mut log = presence.log();
        if log.is_none() {
            *log = connection.path().and_then(|path| OpenFile::at(format!("{path}-wal").into(), 0).ok());
        }
        Ok(connection)
    }

    /// Closes the writer's connection. With no reader open, SQLite may then delete the log, so stops tracking it.
    pub(super) fn disconnect(&self, connection: Connection) {
        let reader = self.0.reader.lock().unwrap_or_else(PoisonError::into_inner);
        if self.check_presence().is_ok() && reader.is_none() {
            self.0.presence.log().take();
        }
        drop(connection);
    }
}

impl Presence {
    fn log(&self) -> MutexGuard<'_, Option<OpenFile>> {
        self.log.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl OpenFile {
    fn at(path: PathBuf, least_size: u64) -> io::Result<Self> {
        Ok(Self { id: look_at(&path)?.0, path, least_size })
    }

    fn is_gone(&self) -> bool {
        match look_at(&self.path) {
            Ok((id, size)) => id != self.id || size < self.least_size,
            // Any other error may be temporary, so leave it for SQLite to report.
            Err(error) => matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory),
        }
    }
}

/// Returns a file's ID and size. It avoids reading the timestamps, because Linux would then update them on the next
/// write, which makes the following sync a quarter slower.
#[cfg(target_os = "linux")]
fn look_at(path: &Path) -> io::Result<(FileId, u64)> {
    use rustix::fs::{AtFlags, CWD, StatxFlags, makedev, statx};
    let file = statx(CWD, path, AtFlags::empty(), StatxFlags::INO | StatxFlags::SIZE)?;
    Ok(((makedev(file.stx_dev_major, file.stx_dev_minor), file.stx_ino), file.stx_size))
}

#[cfg(all(unix, not(target_os = "linux")))]
fn look_at(path: &Path) -> io::Result<(FileId, u64)> {
    use std::os::unix::fs::MetadataExt;
    path.metadata().map(|file| ((file.dev(), file.ino()), file.len()))
}

/// Returns a file's size and a dummy ID, since Windows prevents deleting or replacing a file that SQLite has open.
#[cfg(not(unix))]
fn look_at(path: &Path) -> io::Result<(FileId, u64)> {
    path.metadata().map(|file| ((0, 0), file.len()))
}
