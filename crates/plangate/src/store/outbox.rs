//! The queue of messages waiting to be sent. Each is committed together with the record that it reports.

use std::fs::File;

use plangate_machine::Time;
use rusqlite::{OptionalExtension, params};

use super::open::{private_file, private_folder};
use super::{Batch, Note, Store, lock};
use crate::{Error, Result};

pub(crate) struct OutboxMessage {
    pub id: i64,
    pub at: Time,
    pub body: Vec<u8>,
}

impl Store {
    /// Returns up to `limit` of a receiver's messages after ID `after`, oldest first.
    pub(crate) fn messages(&self, receiver: &str, after: i64, limit: u32) -> Result<Vec<OutboxMessage>> {
        self.read_sessions(|connection| {
            let mut query = connection.prepare_cached(
                "SELECT id, at, body FROM outbox WHERE receiver = ? AND id > ? ORDER BY id LIMIT ?",
            )?;
            let read = |row: &rusqlite::Row<'_>| {
                Ok(OutboxMessage {
                    id: row.get(0)?,
                    at: row.get::<_, i64>(1)?.unsigned_abs(),
                    body: row.get(2)?,
                })
            };
            Ok(query.query_map(params![receiver, after, limit], read)?.collect::<Result<_, _>>()?)
        })
    }

    pub(crate) fn drop_messages(&self, messages: &[OutboxMessage]) -> Result<()> {
        self.append(Batch::of_notes(messages.iter().map(|message| Note::Sent(message.id)).collect()))
    }

    /// Takes the lock for sending a receiver's messages, or returns `None` if another process holds it. The lock is
    /// released when the file is closed or the process exits.
    pub(crate) fn claim_outbox(&self, receiver: &str) -> Result<Option<File>> {
        let folder = self.sibling(lock::FOLDER);
        let open = || {
            private_folder(&folder)
                .and_then(|()| private_file().create(true).open(folder.join(format!("outbox-{receiver}"))))
        };
        let file = open().map_err(|error| Error::store(self.path(), error))?;
        Ok(file.try_lock().is_ok().then_some(file))
    }

    /// Records the URL of the review page, so that notifications from any process can link to it.
    #[doc(hidden)]
    pub fn set_page_url(&self, url: &str) -> Result<()> {
        self.append(Batch::of_notes(vec![Note::Page(url.trim_end_matches('/').to_owned())]))
    }

    pub(crate) fn page_url(&self) -> Result<Option<String>> {
        self.read_sessions(|connection| {
            Ok(connection.query_row("SELECT url FROM page", [], |row| row.get(0)).optional()?)
        })
    }
}
