//! The journal of all runs, in SQLite.

mod batch;
mod calls;
mod chain;
mod contents;
mod format;
mod key;
mod list;
mod lock;
mod migrate;
mod notes;
mod open;
mod outbox;
mod presence;
mod read;
mod refusals;
mod seal;
mod sessions;
mod spending;
mod writer;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use plangate_changes::Contents;
use rusqlite::{Connection, ErrorCode};

pub(crate) use batch::{Batch, NewRun};
pub use chain::Verified;
pub use list::{Activity, Filter, Listing};
pub(crate) use lock::RunLock;
pub(crate) use notes::{Member, Note};
pub(crate) use outbox::OutboxMessage;
pub(crate) use refusals::Asked;
pub use refusals::Refused;
pub use sessions::SessionListing;
pub(crate) use spending::{Books, Scratch, Spender, Tally};
pub use spending::{BudgetUse, Total};

use crate::{Error, Policy, Result};

/// The journal of all runs. The database is opened on first use, and clones share a single writer.
#[derive(Clone)]
pub struct Store(Arc<Shared>);

struct Shared {
    path: PathBuf,
    reader: Mutex<Option<Connection>>,
    writer: writer::Writer,
    presence: presence::Presence,
    has_sessions: OnceLock<()>,
    /// Set in a short-lived process, which handles one call and exits.
    is_brief: OnceLock<()>,
    contents: OnceLock<Arc<Contents>>,
}

impl Store {
    /// The default path of the CLI's store, relative to the working directory.
    pub const DEFAULT_PATH: &str = ".plangate/runs.db";

    /// Returns the store named by the policy's `store` setting, or the default store.
    pub(crate) fn of_policy(policy: &Policy, cwd: &Path) -> Self {
        Self::at(cwd.join(policy.store.as_deref().unwrap_or(Path::new(Self::DEFAULT_PATH))))
    }

    pub(crate) fn at(path: impl Into<PathBuf>) -> Self {
        Self(Arc::new(Shared {
            path: path.into(),
            reader: Mutex::default(),
            writer: writer::Writer::default(),
            presence: presence::Presence::default(),
            has_sessions: OnceLock::new(),
            is_brief: OnceLock::new(),
            contents: OnceLock::new(),
        }))
    }

    /// Marks this process as short-lived, so that it leaves a short write-ahead log for a later process to checkpoint.
    pub(crate) fn mark_short_lived(&self) {
        self.0.is_brief.get_or_init(|| ());
    }

    /// The path of the database file.
    pub fn path(&self) -> &Path {
        &self.0.path
    }

    /// Opens a new connection for the caller's own tables, creating the store if needed.
    #[doc(hidden)]
    pub fn connection(&self) -> Result<Connection> {
        let connection = self.connect().map_err(|fault| self.explain(&fault))?;
        // Open our reader too, so that SQLite keeps the write-ahead log when the caller's connection closes.
        self.read(|_| Ok(())).map(|()| connection)
    }

    /// Every file and folder that belongs to the store.
    pub(crate) fn files(&self) -> [PathBuf; 9] {
        let database = self.sibling("").into_os_string();
        [
            "",
            "-wal",
            "-shm",
            "-journal",
            lock::FOLDER,
            key::FILE,
            key::DRAFT,
            contents::FOLDER,
            contents::KEPT,
        ]
        .map(|suffix| OsString::from_iter([&*database, suffix.as_ref()]).into())
    }

    pub(crate) fn damaged_run(&self, id: &str, reason: impl std::fmt::Display) -> Error {
        Error::damaged(self.path(), format!("run {id}: {reason}"))
    }

    /// Moves the write-ahead log into the database, so that the database file alone holds every record.
    #[doc(hidden)]
    pub fn flush_log(&self) -> Result<()> {
        self.read(|connection| Ok(connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?))
    }

    /// Returns the database's path with `suffix` appended. Resolves symlinks, as SQLite does, so that two paths to the
    /// same store share their locks.
    fn sibling(&self, suffix: &str) -> PathBuf {
        let mut name =
            std::fs::canonicalize(self.path()).unwrap_or_else(|_| self.path().to_owned()).into_os_string();
        name.push(suffix);
        name.into()
    }

    /// Runs `query` on the shared reader. If the store does not exist, returns `T::default()` without creating it.
    fn read<T: Default>(&self, query: impl FnOnce(&Connection) -> Result<T, Fault>) -> Result<T> {
        let mut slot = self.0.reader.lock().unwrap_or_else(PoisonError::into_inner);
        self.require_present()?;
        let connection = match &mut *slot {
            Some(connection) => connection,
            None if !self.was_opened()
                && !self.path().try_exists().map_err(|error| Error::store(self.path(), error))? =>
            {
                return Ok(T::default());
            }
            None => slot.insert(self.connect().map_err(|fault| self.explain(&fault))?),
        };
        query(connection).map_err(|fault| self.explain(&fault))
    }

    /// Like [`Self::read`], but also returns `T::default()` if the store is too old to have the tables of format 3.
    fn read_sessions<T: Default>(&self, query: impl FnOnce(&Connection) -> Result<T, Fault>) -> Result<T> {
        self.read(|connection| {
            let has_them = self.0.has_sessions.get().is_some()
                || migrate::version(connection)? >= migrate::WITH_SESSIONS;
            if !has_them {
                return Ok(T::default());
            }
            self.0.has_sessions.get_or_init(|| ());
            query(connection)
        })
    }

    fn explain(&self, fault: &Fault) -> Error {
        match fault {
            Fault::Sqlite(error) if is_damage(error) => Error::damaged(self.path(), error),
            Fault::Sqlite(error) => Error::store(self.path(), error),
            Fault::System(error) => Error::store(self.path(), error),
            Fault::Damaged(reason) => Error::damaged(self.path(), reason),
            Fault::Foreign => Error::store(self.path(), "it is another program's database"),
            Fault::Lost(file) => {
                Error::store(self.path(), format!("{file} was deleted, moved or replaced while in use"))
            }
            Fault::Newer(version) => Error::NewerStore { path: self.path().to_owned(), version: *version },
        }
    }
}

/// An internal error. `Store::explain` adds the store's path to turn it into an `Error`.
enum Fault {
    Sqlite(rusqlite::Error),
    System(std::io::Error),
    Damaged(String),
    Foreign,
    Newer(i64),
    Lost(&'static str),
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(error)
    }
}

fn is_damage(error: &rusqlite::Error) -> bool {
    use rusqlite::Error::{FromSqlConversionFailure, IntegralValueOutOfRange, InvalidColumnType};
    matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
        || matches!(error, FromSqlConversionFailure(..) | IntegralValueOutOfRange(..) | InvalidColumnType(..))
}
