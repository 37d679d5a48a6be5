//! The messages that wait to be sent. Each is stored in the commit of the record that it tells of.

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
    /// The oldest of a receiver's messages after the one with this id.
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

    /// The right to send a receiver's messages, unless another process has it. It ends with the file, or the process.
    pub(crate) fn claim_outbox(&self, receiver: &str) -> Result<Option<File>> {
        let folder = self.sibling(lock::FOLDER);
        let open = || {
            private_folder(&folder)
                .and_then(|()| private_file().create(true).open(folder.join(format!("outbox-{receiver}"))))
        };
        let file = open().map_err(|error| Error::store(self.path(), error))?;
        Ok(file.try_lock().is_ok().then_some(file))
    }

    /// Records where people reach the review page, so that any process's notifications link there.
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
