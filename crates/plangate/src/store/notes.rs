//! Notes: changes to the other tables, which are committed together with journal records.

use plangate_check::Charge;
use plangate_machine::Time;
use rusqlite::{Connection, params};

use super::{Spender, spending};

/// One change to a table other than the journal. "The run" below is the run of the note's batch.
#[derive(Clone)]
pub(crate) enum Note {
    Member(Member),
    /// Records whether the named run's answer has reached its agent.
    Delivered(String, bool),
    /// Records that a coding agent's call with this ID has begun, as the run.
    Opened(String),
    /// Records that the coding agent's call with this ID has ended.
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
    /// Reserves a step's charges against the budgets, replacing its earlier reservation.
    Reserve {
        spender: Spender,
        step: usize,
        charges: Vec<Charge>,
        at: Time,
    },
    /// Releases the reservation of one of the run's steps.
    Release(usize),
    /// Adds a message to the outbox.
    Outgoing {
        receiver: String,
        at: Time,
        body: Vec<u8>,
    },
    /// Removes a message from the outbox, because it was delivered or abandoned.
    Sent(i64),
    /// Records the URL of the review page.
    Page(String),
    /// Deletes the run's results, its saved files and the values of its placeholders.
    Pruned,
}

/// A row of `members`, which marks the run as a session's call or as a refusal.
#[derive(Clone)]
pub(crate) struct Member {
    pub session: String,
    pub agent: Option<String>,
    pub policy: String,
    pub at: Time,
    pub is_refused: bool,
}

impl Note {
    /// Applies the note. `record` is the ID of the batch's first record. Returns false if a reservation no longer fits
    /// its budget.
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
