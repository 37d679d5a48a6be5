//! What a commit keeps beside its records.

use plangate_check::Charge;
use plangate_machine::Time;
use rusqlite::{Connection, params};

use super::{Spender, spending};

/// One change to the tables around the journal. "The run" is that of its batch.
#[derive(Clone)]
pub(crate) enum Note {
    Member(Member),
    /// Whether the answer of this run has reached its agent.
    Delivered(String, bool),
    /// The run is this call of a coding agent, which is under way.
    Opened(String),
    /// It no longer is.
    Closed(String),
    Lesson {
        session: String,
        writer: i64,
        json: String,
    },
    Relearnt {
        session: String,
        policy: String,
        record: i64,
    },
    Placeholder {
        session: String,
        name: String,
        sealed: String,
    },
    Setup {
        digest: String,
        sealed: String,
    },
    /// A step takes these, in place of what it had taken.
    Reserve {
        spender: Spender,
        step: usize,
        charges: Vec<Charge>,
        at: Time,
    },
    /// A step of the run gives back what it had taken.
    Release(usize),
    /// A message is to be sent.
    Outgoing {
        receiver: String,
        at: Time,
        body: Vec<u8>,
    },
    /// The message with this id has arrived, or is given up.
    Sent(i64),
    /// The review page is served here.
    Page(String),
    /// The run loses its results, its saved files and the values of its placeholders.
    Pruned,
}

/// The run is a call of a session, or a refusal.
#[derive(Clone)]
pub(crate) struct Member {
    pub session: String,
    pub agent: Option<String>,
    pub policy: String,
    pub at: Time,
    pub is_refused: bool,
}

impl Note {
    /// `record` is the id of the batch's first record. False if a reservation no longer fits.
    pub(super) fn write(&self, connection: &Connection, run: &str, record: i64) -> rusqlite::Result<bool> {
        let execute = |statement, values: &[&dyn rusqlite::ToSql]| {
            connection.prepare_cached(statement)?.execute(values)
        };
        match self {
            Self::Member(Member { session, agent, policy, at, is_refused }) => execute(
                "INSERT INTO members VALUES (?, ?, ?, ?, ?, ?, ?)",
                params![session, record, run, agent, policy, *at as i64, is_refused],
            ),
            Self::Delivered(run, true) => execute("DELETE FROM undelivered WHERE run = ?", &[run]),
            Self::Delivered(run, false) => execute("INSERT OR IGNORE INTO undelivered VALUES (?)", &[run]),
            Self::Opened(call) => {
                execute("INSERT INTO open_calls VALUES (?, ?, ?)", params![call, record, run])
            }
            Self::Closed(call) => execute("DELETE FROM open_calls WHERE call = ? AND run = ?", &[call, &run]),
            Self::Lesson { session, writer, json } => {
                execute("INSERT INTO lessons VALUES (NULL, ?, ?, ?)", params![session, writer, json])
            }
            Self::Relearnt { session, policy, record } => {
                execute("INSERT OR REPLACE INTO relearnt VALUES (?, ?, ?)", params![session, policy, record])
            }
            Self::Placeholder { session, name, sealed } => execute(
                "INSERT OR REPLACE INTO placeholders VALUES (?, ?, ?, ?)",
                params![session, name, run, sealed],
            ),
            Self::Setup { digest, sealed } => {
                execute("INSERT OR IGNORE INTO setups VALUES (?, ?)", &[digest, sealed])
            }
            Self::Reserve { spender, step, charges, at } => {
                return spending::reserve(connection, spender, *step, charges, *at);
            }
            Self::Release(step) => spending::release(connection, run, *step).map(|()| 0),
            Self::Outgoing { receiver, at, body } => {
                execute("INSERT INTO outbox VALUES (NULL, ?, ?, ?)", params![receiver, *at as i64, body])
            }
            Self::Sent(id) => execute("DELETE FROM outbox WHERE id = ?", &[id]),
            Self::Page(url) => execute("INSERT OR REPLACE INTO page VALUES (1, ?)", &[url]),
            Self::Pruned => execute("DELETE FROM placeholders WHERE run = ?", &[&run]).and(execute(
                "UPDATE records SET result = NULL, saved = NULL WHERE run = ? AND attached NOT NULL",
                &[&run],
            )),
        }
        .map(|_| true)
    }
}
