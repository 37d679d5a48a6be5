//! Creates and opens the database. Another program's database, or one in a newer format, is left untouched.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::{Duration, Instant};

use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

use super::Fault;
use super::migrate::{self, FIRST_VERSION, VERSION};

/// `PLGT` in ASCII.
const APPLICATION_ID: i64 = 0x504c_4754;
const PATIENCE: Duration = Duration::from_secs(30);

/// Connects to the database, first creating the file with owner-only permissions if it is missing.
pub(super) fn create_and_connect(path: &Path) -> Result<Connection, Fault> {
    path.parent().map_or(Ok(()), private_folder).map_err(Fault::System)?;
    path.parent().into_iter().for_each(ignore_in_git);
    match private_file().create_new(true).open(path).map(drop) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(Fault::System(error)),
        Err(_) => connect(path),
        Ok(()) => {
            // SQLite syncs the database's folder, but that folder may be new too, so sync its parent.
            if let Some(above) = path.ancestors().nth(2).and_then(|above| File::open(above).ok()) {
                let _ = above.sync_all();
            }
            connect(path)
        }
    }
}

pub(super) fn connect(path: &Path) -> Result<Connection, Fault> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let mut connection = Connection::open_with_flags(path, flags)?;
    connection.busy_timeout(PATIENCE)?;
    if let Some(real_path) = connection.path() {
        // Ignore a failure here, since SQLite will report the underlying problem.
        let _ = mend_shared_memory(real_path);
    }
    let is_set_up = is_set_up(&connection)?;
    connection
        .execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON")?;
    if !is_set_up {
        set_up(&mut connection)?;
    }
    Ok(connection)
}

/// Keeps `git add -A` from committing the store and its key, and `git clean` from deleting them.
fn ignore_in_git(folder: &Path) {
    if folder.ends_with(".plangate") {
        let _ = File::create_new(folder.join(".gitignore"))
            .and_then(|mut file| io::Write::write_all(&mut file, b"*\n"));
    }
}

pub(super) fn private_folder(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

pub(super) fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true);
    options
}

/// Gives a read-only `-shm` file the database's permissions. Opening a read-only store leaves such a file behind, which
/// would keep the store read-only forever.
fn mend_shared_memory(database: &str) -> io::Result<()> {
    let shared = format!("{database}-shm");
    if fs::symlink_metadata(&shared)?.permissions().readonly() {
        fs::set_permissions(shared, fs::metadata(database)?.permissions())?;
    }
    Ok(())
}

fn is_set_up(connection: &Connection) -> Result<bool, Fault> {
    let query = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) \
                 FROM pragma_application_id, pragma_user_version";
    match connection.query_row(query, [], |row| <(i64, i64, i64)>::try_from(row))? {
        (0, 0, 0) => Ok(false),
        (APPLICATION_ID, FIRST_VERSION..=VERSION, _) => Ok(true),
        (APPLICATION_ID, version, _) if version > VERSION => Err(Fault::Newer(version)),
        _ => Err(Fault::Foreign),
    }
}

fn set_up(connection: &mut Connection) -> Result<(), Fault> {
    // SQLite ignores the busy timeout when it changes the journal mode, so retry here.
    let started = Instant::now();
    while let Err(error) = connection.execute_batch("PRAGMA journal_mode = WAL") {
        if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || started.elapsed() > PATIENCE {
            return Err(error.into());
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    if !is_set_up(&transaction)? {
        transaction.execute_batch(include_str!("schema.sql"))?;
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
        transaction.pragma_update(None, "user_version", FIRST_VERSION)?;
        migrate::upgrade(&transaction)?;
    }
    Ok(transaction.commit()?)
}
