//! Queries for sessions: their calls, their lessons (what each call adds to a session's memory) and their placeholders.

use plangate_check::Lesson;
use plangate_machine::{Output, Time};
use rusqlite::{OptionalExtension, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::seal::{Sealer, encode};
use super::{Fault, Note, Store};
use crate::time::timestamp;
use crate::{Error, Result, RunStatus, Timestamp};

/// One line of the list of sessions.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct SessionListing {
    /// The session's name.
    pub name: String,
    /// The agent that made the latest call.
    pub agent: Option<String>,
    /// The number of calls requested.
    pub calls: u32,
    /// The number of calls that are waiting for a person.
    pub held: u32,
    /// The number of calls that were refused.
    pub refused: u32,
    /// When the first call was requested.
    pub created_at: Timestamp,
    /// When the latest call was requested.
    pub updated_at: Timestamp,
}

/// A run or a refusal.
pub(crate) struct Item {
    pub id: String,
    pub is_refused: bool,
}

impl Store {
    /// Lists the sessions, most recently active first.
    #[doc(hidden)]
    pub fn sessions(&self, limit: u32) -> Result<Vec<SessionListing>> {
        let query = "SELECT session, (SELECT agent FROM members WHERE session = own.session AND record = latest), \
                     calls, held, refused, first, last FROM ( \
                       SELECT session, max(record) AS latest, count(*) AS calls, sum(is_refused) AS refused, \
                       sum(id IN (SELECT id FROM runs WHERE status IN ('pending', 'needs_review'))) AS held, \
                       min(at) AS first, max(at) AS last FROM members WHERE session != '' GROUP BY session \
                     ) AS own ORDER BY latest DESC LIMIT ?";
        self.read_sessions(|connection| {
            let listing = |row: &rusqlite::Row<'_>| {
                let time = |column| row.get(column).map(i64::unsigned_abs).map(timestamp);
                let (name, agent, calls, held, refused) =
                    (row.get(0)?, row.get(1)?, row.get(2)?, row.get(3)?, row.get(4)?);
                Ok(SessionListing {
                    name,
                    agent,
                    calls,
                    held,
                    refused,
                    created_at: time(5)?,
                    updated_at: time(6)?,
                })
            };
            Ok(connection.prepare(query)?.query_map([limit], listing)?.collect::<Result<_, _>>()?)
        })
    }

    /// Returns `name` if that session exists or, for `last`, the name of the most recently active session.
    #[doc(hidden)]
    pub fn find_session(&self, name: &str) -> Result<String> {
        let mut found = self
            .session_ids("SELECT session FROM members WHERE session = ? AND session != '' LIMIT 1", [name])?;
        if found.is_empty() && name == "last" {
            found = self.session_ids(
                "SELECT session FROM members WHERE session != '' ORDER BY record DESC LIMIT 1",
                [],
            )?;
        }
        found.pop().ok_or_else(|| Error::NoSuchSession(name.to_owned()))
    }

    /// Lists a session's calls in request order or, if `session` is `None`, all runs and refusals.
    pub(crate) fn items(&self, session: Option<&str>) -> Result<Vec<Item>> {
        let read = |connection: &rusqlite::Connection, query: &str, values: &[&dyn rusqlite::ToSql]| {
            let item = |row: &rusqlite::Row<'_>| Ok(Item { id: row.get(0)?, is_refused: row.get(1)? });
            Ok(connection.prepare(query)?.query_map(values, item)?.collect::<Result<_, _>>()?)
        };
        match session {
            Some(session) => self.read_sessions(|connection| {
                read(
                    connection,
                    "SELECT id, is_refused FROM members WHERE session = ? ORDER BY record",
                    &[&session],
                )
            }),
            None => self.read(|connection| {
                read(
                    connection,
                    "SELECT run, run NOT IN (SELECT id FROM runs) FROM records WHERE seq = 1 ORDER BY id",
                    &[],
                )
            }),
        }
    }

    /// The session's runs that are pending or approved.
    pub(crate) fn waiting_calls(&self, session: &str) -> Result<Vec<String>> {
        let query = "SELECT id FROM members WHERE session = ? AND id IN (SELECT id FROM runs WHERE status IN ('pending', 'approved'))";
        self.session_ids(query, [session])
    }

    /// Returns the latest run for a coding agent's `call` whose end has not been reported.
    pub(crate) fn open_call(&self, call: &str) -> Result<Option<String>> {
        Ok(self
            .session_ids("SELECT run FROM open_calls WHERE call = ? ORDER BY record DESC LIMIT 1", [call])?
            .pop())
    }

    /// Returns a record's ID, which orders it among the records of all runs.
    pub(crate) fn place_of(&self, run: &str, seq: u64) -> Result<i64> {
        self.read(|connection| {
            let mut query = connection.prepare_cached("SELECT id FROM records WHERE run = ? AND seq = ?")?;
            Ok(query.query_row(params![run, seq as i64], |row| row.get(0))?)
        })
    }

    /// Returns the latest run of `job`, and whether the agent has yet to receive its answer.
    pub(crate) fn latest_call(&self, job: &str) -> Result<Option<(String, bool)>> {
        let query = "SELECT id, id IN undelivered OR status IN ('pending', 'approved', 'running', 'needs_review') \
                     FROM runs WHERE job = ? ORDER BY number DESC LIMIT 1";
        self.read_sessions(|connection| {
            let read = |row: &rusqlite::Row<'_>| Ok((row.get(0)?, row.get(1)?));
            Ok(connection.prepare_cached(query)?.query_row([job], read).optional()?)
        })
    }

    /// Of the latest 64 runs with the loose `key`, returns those that are running or need review, and those that
    /// `agent` submitted and that were updated after `since`.
    pub(crate) fn similar_calls(&self, key: &str, agent: &str, since: Time) -> Result<Vec<String>> {
        let query = "SELECT id FROM (SELECT * FROM runs WHERE plan = ? ORDER BY number DESC LIMIT 64) \
                     WHERE status IN ('running', 'needs_review') OR submitter = ? AND updated_at > ?";
        self.session_ids(query, params![key, agent, since as i64])
    }

    /// Returns the payment calls updated after `since` whose agent has not learnt the outcome: those of all sessions
    /// that are running or need review, and those of `agent` that were resolved or ended without an answer.
    pub(crate) fn unanswered_payments(&self, agent: &str, since: Time) -> Result<Vec<String>> {
        let query = "SELECT id FROM runs WHERE id IN ( \
                         SELECT id FROM runs INDEXED BY runs_by_status WHERE status IN ('running', 'needs_review') \
                         UNION ALL SELECT id FROM runs WHERE submitter = ?1 AND status = 'approved' \
                         UNION ALL SELECT run FROM undelivered \
                     ) AND (+status IN ('running', 'needs_review') OR +submitter = ?1) \
                     AND session IS NOT NULL AND +plan != '' AND +updated_at > ?2";
        self.session_ids(query, params![agent, since as i64])
    }

    /// Returns a run's `seq` and status from the index, which is not updated for routine records such as intents.
    pub(crate) fn standing_of(&self, run: &str) -> Result<Option<(u64, RunStatus)>> {
        self.read(|connection| {
            let mut query = connection.prepare_cached("SELECT seq, status FROM runs WHERE id = ?")?;
            let found: Option<(i64, String)> = query.query_row([run], |row| row.try_into()).optional()?;
            Ok(found.and_then(|(seq, status)| Some((seq.unsigned_abs(), status.parse().ok()?))))
        })
    }

    /// Passes `learn` each of the session's lessons after ID `after`, except those written by `writer`. Returns the
    /// last ID seen.
    pub(crate) fn lessons(
        &self,
        session: &str,
        after: i64,
        writer: i64,
        mut learn: impl FnMut(Lesson),
    ) -> Result<i64> {
        let query = "SELECT id, CASE WHEN writer != ? THEN lesson END FROM lessons WHERE session = ? AND id > ? ORDER BY id";
        let last = self.read_sessions(|connection| {
            let mut statement = connection.prepare_cached(query)?;
            let (mut rows, mut last) = (statement.query(params![writer, session, after])?, None);
            while let Some(row) = rows.next()? {
                if let Some(json) = row.get_ref(1)?.as_bytes_or_null().map_err(rusqlite::Error::from)? {
                    let unreadable =
                        |_| Fault::Damaged(format!("the memory of session `{session}` cannot be read"));
                    learn(serde_json::from_slice(json).map_err(unreadable)?);
                }
                last = Some(row.get(0)?);
            }
            Ok(last)
        })?;
        Ok(last.unwrap_or(after))
    }

    /// Returns the record ID of the session's latest call that was checked under another policy and has not been
    /// relearnt under `policy`.
    pub(crate) fn to_relearn(&self, session: &str, policy: &str) -> Result<Option<i64>> {
        let query = "SELECT max(record) FROM members WHERE session = ?1 AND policy != ?2 AND NOT is_refused \
                     AND record > ifnull((SELECT record FROM relearnt WHERE session = ?1 AND policy = ?2), 0)";
        self.read_sessions(|connection| Ok(connection.query_row(query, [session, policy], |row| row.get(0))?))
    }

    /// Builds the note that stores a placeholder's value, encrypted. Any of the policy's secrets in `value` is stored
    /// by name only.
    pub(crate) fn placeholder_note(&self, session: &str, name: &str, value: &Output) -> Result<Note> {
        let sealed = Sealer::new(self, name).seal_value("placeholder", &(&value.value, &value.hidden))?;
        Ok(Note::Placeholder { session: session.to_owned(), name: name.to_owned(), sealed })
    }

    pub(crate) fn placeholder(&self, session: &str, name: &str) -> Result<Option<Output>> {
        let sealed = self
            .session_ids("SELECT sealed FROM placeholders WHERE session = ? AND name = ?", [session, name])?;
        let opened =
            sealed.first().and_then(|sealed| Sealer::new(self, name).open_value("placeholder", sealed));
        Ok(opened.map(|(value, hidden)| Output { value, hidden, ..Output::default() }))
    }

    pub(crate) fn setup_note(&self, digest: &str, setup: &impl Serialize) -> Result<Note> {
        Ok(Note::Setup {
            digest: digest.to_owned(),
            sealed: Sealer::new(self, digest).seal_value("setup", setup)?,
        })
    }

    pub(crate) fn setup<T: DeserializeOwned>(&self, digest: &str) -> Result<Option<T>> {
        let sealed = self.session_ids("SELECT sealed FROM setups WHERE digest = ?", [digest])?;
        Ok(sealed.first().and_then(|sealed| Sealer::new(self, digest).open_value("setup", sealed)))
    }

    pub(super) fn session_ids(&self, query: &str, values: impl rusqlite::Params) -> Result<Vec<String>> {
        self.read_sessions(|connection| {
            Ok(connection
                .prepare_cached(query)?
                .query_map(values, |row| row.get(0))?
                .collect::<Result<_, _>>()?)
        })
    }
}

impl Note {
    pub fn lesson(session: &str, writer: i64, lesson: &Lesson) -> Self {
        Self::Lesson { session: session.to_owned(), writer, json: encode(lesson) }
    }
}
