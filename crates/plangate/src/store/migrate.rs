//! Migrates a store to this release's format.
//!
//! Migration happens on the first write, so queries must also work on an older store that is only being read.

use rusqlite::Connection;

use super::Fault;

/// The format that `schema.sql` creates.
pub(super) const FIRST_VERSION: i64 = 1;
pub(super) const VERSION: i64 = FIRST_VERSION + MIGRATIONS.len() as i64;
/// The first format that has sessions, refusals and budgets.
pub(super) const WITH_SESSIONS: i64 = 3;
/// The scripts that each upgrade a store by one version.
const MIGRATIONS: [&str; 2] =
    [include_str!("version2.sql"), concat!(include_str!("version3.sql"), include_str!("spending.sql"))];

/// Applies any pending migrations. Call it inside a write transaction.
pub(super) fn upgrade(connection: &Connection) -> Result<(), Fault> {
    let found = version(connection)?;
    if found > VERSION {
        return Err(Fault::Newer(found));
    }
    for (next, migration) in (FIRST_VERSION + 1..).zip(MIGRATIONS).filter(|(next, _)| *next > found) {
        connection.execute_batch(migration)?;
        connection.pragma_update(None, "user_version", next)?;
    }
    Ok(())
}

pub(super) fn version(connection: &Connection) -> rusqlite::Result<i64> {
    connection.pragma_query_value(None, "user_version", |row| row.get(0))
}
