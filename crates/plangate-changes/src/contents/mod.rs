//! A deduplicated, compressed and encrypted store of file contents.
//!
//! Objects are appended to one pack file. An SQLite index records their offsets, and which runs hold which objects.

mod frames;
mod sweep;
mod writer;

use std::borrow::Cow;
use std::collections::HashMap;
use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OptionalExtension, params};

pub use writer::ContentWriter;

use self::frames::Cipher;
use crate::node::damaged;
use crate::{Id, PathChange};

const SCHEMA: &str = include_str!("schema.sql");
const VERSION: i64 = 1;
/// The size limit for a WAL left at close, because the next process to open the database reads all of it.
const SHORT_LOG_BYTES: u64 = 512 << 10;
const POLL: Duration = Duration::from_millis(1);

/// Where the contents behind an [`Id`] come from.
pub trait ContentSource: Sync {
    /// Writes the contents of `id` to `to`. On an error, discard whatever was written.
    fn copy(&self, id: &Id, to: &mut dyn Write) -> io::Result<()>;

    /// Returns the contents of `id` in memory.
    fn read(&self, id: &Id) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.copy(id, &mut bytes).map(|()| bytes)
    }
}

/// In-memory contents, with another source as the fallback.
#[derive(Default)]
pub struct Inline<'a> {
    /// The in-memory contents, which are looked up first.
    pub own: HashMap<Id, Cow<'a, [u8]>>,
    /// The fallback source.
    pub others: Option<&'a dyn ContentSource>,
}

/// The kept contents of one store. Threads and processes may share them.
pub struct Contents {
    /// `None` for temporary contents, which last only as long as this value.
    folder: Option<PathBuf>,
    cipher: Cipher,
    index: Mutex<Connection>,
    /// The pack that was last read, with its number.
    pack: Mutex<Option<(i64, Arc<File>)>>,
}

/// A garbage-collection root: the objects that it reaches survive a sweep.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Root {
    /// A single object.
    Bytes(Id),
    /// A checkpoint, and all that it holds.
    Tree(Id),
    /// A list of changes, with their before and after contents.
    Changes(Id),
}

/// A [`Root`] that a run holds under a name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Held {
    /// The run.
    pub owner: String,
    /// The name.
    pub name: String,
    /// What it holds.
    pub root: Root,
    /// A sequence number. Roots held later have higher ones.
    pub place: i64,
}

/// Where one object's frames are in the pack.
#[derive(Clone, Copy)]
struct Span {
    offset: u64,
    length: u64,
}

impl Contents {
    /// Opens the contents stored in `folder`, which must exist.
    pub fn open(folder: &Path, key: &[u8; 32]) -> io::Result<Self> {
        let index = Connection::open(folder.join("index.db")).map_err(io::Error::other)?;
        let contents = Self::with(Some(folder.to_owned()), key, index, None);
        let version = || {
            contents.query(|index| index.pragma_query_value(None, "user_version", |row| row.get::<_, i64>(0)))
        };
        contents.query(|index| {
            index.busy_timeout(Duration::from_secs(30))?;
            leave_short_log(index)?;
            index.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")
        })?;
        if version()? == 0 {
            let _turn = contents.lock_for_writing(None)?;
            if version()? == 0 {
                contents.query(|index| {
                    index.execute_batch(&format!("PRAGMA journal_mode = WAL; BEGIN; {SCHEMA} COMMIT"))
                })?;
            }
        }
        if version()? > VERSION { Err(io::Error::other("they need a newer plangate")) } else { Ok(contents) }
    }

    /// Creates a store that no other process can see, and that is deleted on drop.
    pub fn temporary() -> io::Result<Self> {
        let (mut key, index) = ([0; 32], Connection::open_in_memory().map_err(io::Error::other)?);
        getrandom::fill(&mut key).map_err(io::Error::other)?;
        index.execute_batch(SCHEMA).map_err(io::Error::other)?;
        Ok(Self::with(None, &key, index, Some((1, Arc::new(tempfile::tempfile()?)))))
    }

    fn with(
        folder: Option<PathBuf>,
        key: &[u8; 32],
        index: Connection,
        pack: Option<(i64, Arc<File>)>,
    ) -> Self {
        Self { folder, cipher: Cipher::new(key), index: Mutex::new(index), pack: Mutex::new(pack) }
    }

    /// What `owner` holds under `name`.
    pub fn held(&self, owner: &str, name: &str) -> io::Result<Option<Root>> {
        Ok(self.select("owner = ? AND name = ?", params![owner, name])?.pop().map(|held| held.root))
    }

    /// The roots that `owner` holds under names starting with `prefix`.
    pub fn held_under(&self, owner: &str, prefix: &str) -> io::Result<Vec<Held>> {
        self.select("owner = ? AND name GLOB ? || '*'", params![owner, prefix])
    }

    /// The roots that any run holds with a later `place`, under names starting with `prefix`.
    pub fn held_after(&self, place: i64, prefix: &str) -> io::Result<Vec<Held>> {
        self.select("place > ? AND owner != '' AND name GLOB ? || '*'", params![place, prefix])
    }

    /// The checkpoints that runs hold, such as those of calls whose end has not been recorded.
    pub fn held_trees(&self) -> io::Result<Vec<Held>> {
        self.select("kind = 'tree' AND owner != ''", params![])
    }

    /// Each run that holds a root, with the time since it last added one, oldest first.
    pub fn owners(&self) -> io::Result<Vec<(String, Duration)>> {
        let query = "SELECT owner, unixepoch() - max(at) FROM held WHERE owner != '' GROUP BY owner ORDER BY max(at), min(place)";
        let read = |row: &rusqlite::Row<'_>| {
            Ok((row.get(0)?, Duration::from_secs(row.get::<_, i64>(1)?.max(0) as u64)))
        };
        self.query(|index| index.prepare(query)?.query_map([], read)?.collect())
    }

    /// Loads the list of changes with this id. The empty list need not have been stored.
    pub fn changes(&self, id: &Id) -> io::Result<Vec<PathChange>> {
        if *id == Id::of(&[]) { Ok(Vec::new()) } else { PathChange::decode(&self.read(id)?) }
    }

    /// The committed size of the pack, in bytes.
    pub fn size(&self) -> io::Result<u64> {
        Ok(self.tip()?.1)
    }

    fn select(&self, condition: &str, values: &[&dyn rusqlite::ToSql]) -> io::Result<Vec<Held>> {
        let read = |row: &rusqlite::Row<'_>| {
            let kind = match row.get_ref(2)?.as_str()? {
                "tree" => Root::Tree,
                "changes" => Root::Changes,
                _ => Root::Bytes,
            };
            Ok(Held {
                owner: row.get(0)?,
                name: row.get(1)?,
                root: kind(Id(row.get(3)?)),
                place: row.get(4)?,
            })
        };
        let query = format!("SELECT owner, name, kind, id, place FROM held WHERE {condition} ORDER BY place");
        self.query(|index| index.prepare_cached(&query)?.query_map(values, read)?.collect())
    }

    /// The number of the pack, and how much of it is committed.
    fn tip(&self) -> io::Result<(i64, u64)> {
        let read = |row: &rusqlite::Row<'_>| Ok((row.get(0)?, row.get::<_, i64>(1)? as u64));
        self.query(|index| index.prepare_cached("SELECT number, length FROM pack")?.query_row([], read))
    }

    fn find(&self, id: &Id) -> io::Result<Option<(i64, Span)>> {
        let query = "SELECT number, offset, objects.length FROM objects, pack WHERE name = ?";
        let read = |row: &rusqlite::Row<'_>| {
            Ok((
                row.get(0)?,
                Span { offset: row.get::<_, i64>(1)? as u64, length: row.get::<_, i64>(2)? as u64 },
            ))
        };
        let name = self.cipher.name_of(id);
        self.query(|index| index.prepare_cached(query)?.query_row([name], read).optional())
    }

    fn pack(&self, number: i64, may_create: bool) -> io::Result<Arc<File>> {
        let mut slot = lock(&self.pack);
        if let Some((_, file)) = slot.as_ref().filter(|(open, _)| *open == number) {
            return Ok(Arc::clone(file));
        }
        let path = self.pack_path(number).ok_or_else(damaged)?;
        let file = OpenOptions::new().read(true).write(true).create(may_create).truncate(false).open(path)?;
        Ok(Arc::clone(&slot.insert((number, Arc::new(file))).1))
    }

    fn pack_path(&self, number: i64) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(format!("{number}.pack")))
    }

    fn lock_for_writing(&self, patience: Option<Duration>) -> io::Result<Option<File>> {
        let Some(folder) = &self.folder else { return Ok(None) };
        let (file, started) = (File::create(folder.join("lock"))?, Instant::now());
        let Some(patience) = patience else { return file.lock().map(|()| Some(file)) };
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Some(file)),
                Err(TryLockError::WouldBlock) if started.elapsed() < patience => std::thread::sleep(POLL),
                Err(TryLockError::WouldBlock) => {
                    return Err(io::Error::new(ErrorKind::TimedOut, "another process keeps them locked"));
                }
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
    }

    fn query<T>(&self, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> io::Result<T> {
        work(&mut lock(&self.index)).map_err(io::Error::other)
    }
}

/// Makes the connection skip SQLite's WAL checkpoint on close, if the WAL is short.
///
/// That checkpoint costs four syncs, which is too slow for a process that lives for one commit.
pub fn leave_short_log(connection: &Connection) -> rusqlite::Result<()> {
    let log = connection.path().and_then(|path| std::fs::metadata(format!("{path}-wal")).ok());
    let is_short = log.is_none_or(|log| log.len() < SHORT_LOG_BYTES);
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, is_short).map(drop)
}

impl ContentSource for Contents {
    fn copy(&self, id: &Id, to: &mut dyn Write) -> io::Result<()> {
        let locate = || {
            let gone = || io::Error::new(ErrorKind::NotFound, "its contents are no longer kept");
            let (number, span) = self.find(id)?.ok_or_else(gone)?;
            Ok((self.pack(number, false)?, span))
        };
        // Retry once, because a sweep may have replaced the pack between the lookup and the open.
        let (pack, span) = locate().or_else(|_: io::Error| locate())?;
        self.cipher.open(&pack, span, id, to)
    }
}

impl ContentSource for Inline<'_> {
    fn copy(&self, id: &Id, to: &mut dyn Write) -> io::Result<()> {
        match (self.own.get(id), self.others) {
            (Some(bytes), _) => to.write_all(bytes),
            (None, Some(others)) => others.copy(id, to),
            (None, None) => Err(io::Error::new(ErrorKind::NotFound, "its contents were not kept")),
        }
    }
}

impl Root {
    /// The id of the root object.
    pub fn id(self) -> Id {
        let (Self::Bytes(id) | Self::Tree(id) | Self::Changes(id)) = self;
        id
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
