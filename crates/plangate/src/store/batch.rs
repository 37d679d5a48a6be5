//! One run's new entries, ready to be written.

use std::collections::HashMap;

use plangate_check::Masker;
use plangate_machine::{Entry, Record, Time};
use rusqlite::{Connection, ErrorCode, OptionalExtension, params};

use super::chain::{Tip, payload_hash};
use super::seal::Sealer;
use super::{Note, Store};
use crate::digest::{Hash, hash};
use crate::{History, Result, RunStatus};

/// Entries of one run that are stored atomically. The thread that builds a batch encodes and hashes them, so that the
/// shared writer does not have to.
pub(crate) struct Batch {
    pub(super) run: String,
    rows: Vec<Row>,
    new: Option<(NewRun, Facts)>,
    /// The update to the run's row in `runs`. `None` for most batches, which only end one call and begin the next.
    standing: Option<Standing>,
    /// Changes to other tables, committed with the entries.
    pub notes: Vec<Note>,
    /// Whether the commit needs an `fsync`, to survive a power failure as well as a crash of this process.
    pub needs_sync: bool,
}

/// The keys of a new run, and the conditions for creating it. A run that fails them is a conflict.
#[derive(Default)]
pub(crate) struct NewRun {
    pub plan: String,
    /// The digest that identifies repeats of this run. If empty, `latest` is not checked.
    pub job: String,
    /// The job's latest run as the submitter saw it. The run is created only if that is still the latest.
    pub latest: Option<String>,
    pub key: Option<String>,
}

struct Facts {
    title: Option<String>,
    words: String,
    session: Option<String>,
    steps: usize,
    submitter: Option<String>,
    created_at: Time,
}

struct Standing {
    seq: u64,
    status: RunStatus,
    driver: Option<String>,
    updated_at: Time,
    is_pruned: bool,
    calls: Option<Vec<u8>>,
    approver: Option<String>,
    activity: Option<&'static str>,
}

pub(super) struct Row {
    seq: u64,
    entry: String,
    result: Option<String>,
    saved: Option<Vec<u8>>,
    attached: Option<Hash>,
    payload: Hash,
}

impl Batch {
    /// Encodes the entries of `history` after the first `stored`. `masker` must know every credential in them.
    pub fn new(
        store: &Store,
        masker: &Masker,
        history: &History,
        stored: usize,
        saved: &mut HashMap<u64, Vec<u8>>,
        new: Option<NewRun>,
    ) -> Result<Self> {
        let (state, entries) = (history.state(), &history.entries()[stored..]);
        let run = state.submission.run_id.clone();
        let is_routine = |entry: &Entry| {
            matches!(
                entry.record,
                Record::Checked { .. }
                    | Record::Intent { .. }
                    | Record::Ended { .. }
                    | Record::Skipped { .. }
                    | Record::Unrolled { .. }
            )
        };
        let facts = || Facts {
            title: super::list::title(state).map(|title| masker.text(&title).into_owned()),
            session: state.submission.session.as_ref().map(|session| session.name.clone()),
            words: super::list::words(state, masker),
            steps: super::list::step_count(state),
            submitter: state.submission.submitter.clone(),
            created_at: state.created_at,
        };
        let mut sealer = Sealer::new(store, &state.submission.run_id);
        let row = |entry: &Entry| {
            let saved =
                saved.remove(&entry.seq).map(|files| sealer.saved_column(entry.seq, &files)).transpose()?;
            Ok(Row::new(&run, entry.seq, sealer.columns(entry, masker)?, saved))
        };
        Ok(Self {
            rows: entries.iter().map(row).collect::<Result<_>>()?,
            run,
            new: new.map(|new| (new, facts())),
            standing: (!entries.iter().all(is_routine)).then(|| Standing {
                seq: state.seq,
                status: state.status,
                driver: state.driver.clone(),
                updated_at: state.updated_at,
                is_pruned: state.is_pruned,
                calls: super::calls::column(state),
                approver: super::list::approvers(history.entries()),
                activity: super::list::recorded_activity(state),
            }),
            notes: Vec::new(),
            needs_sync: true,
        })
    }

    /// Builds a batch of notes with no entries, which is committed without an `fsync`.
    pub fn of_notes(notes: Vec<Note>) -> Self {
        Self::of_rows(String::new(), Vec::new(), notes)
    }

    pub(super) fn of_rows(run: String, rows: Vec<Row>, notes: Vec<Note>) -> Self {
        Self { run, rows, new: None, standing: None, notes, needs_sync: false }
    }

    /// Writes the batch. Returns false and writes nothing on a conflict: another writer created or extended the run
    /// first, or used up a budget.
    pub(super) fn write(&self, connection: &Connection, tip: &mut Tip) -> rusqlite::Result<bool> {
        if !self.notes.iter().any(|note| matches!(note, Note::Reserve { .. })) {
            return self.write_all(connection, tip);
        }
        let (before, run) = (*tip, |statement| connection.prepare_cached(statement)?.execute([]));
        run("SAVEPOINT batch")?;
        let is_written = self.write_all(connection, tip)?;
        if !is_written {
            run("ROLLBACK TO batch")?;
            *tip = before;
        }
        run("RELEASE batch").map(|_| is_written)
    }

    fn write_all(&self, connection: &Connection, tip: &mut Tip) -> rusqlite::Result<bool> {
        let first = tip.id + 1;
        if let Some((new, facts)) = &self.new
            && !self.create(connection, new, facts)?
        {
            return Ok(false);
        }
        let mut insert = connection.prepare_cached("INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?)")?;
        for (place, row) in self.rows.iter().enumerate() {
            let next = tip.followed_by(&row.payload);
            let Row { seq, attached, entry, result, saved, .. } = row;
            match insert.execute(params![
                next.id,
                self.run,
                *seq as i64,
                next.hash,
                attached,
                entry,
                result,
                saved
            ]) {
                Err(error) if place == 0 && is_taken(&error) => return Ok(false),
                inserted => inserted?,
            };
            *tip = next;
        }
        if let Some(standing) = self.standing.as_ref().filter(|_| self.new.is_none()) {
            self.index(connection, standing)?;
        }
        self.notes.iter().try_fold(true, |fits, note| Ok(fits && note.write(connection, &self.run, first)?))
    }

    fn create(&self, connection: &Connection, new: &NewRun, facts: &Facts) -> rusqlite::Result<bool> {
        let mut latest = connection.prepare_cached(super::read::LATEST_OF_JOB)?;
        if !new.job.is_empty() && latest.query_row([&new.job], |row| row.get(0)).optional()? != new.latest {
            return Ok(false);
        }
        let mut insert = connection.prepare_cached(
            "INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0, ?, ?, ?, ?, ?)",
        )?;
        let Standing { seq, status, driver, updated_at, calls, approver, activity, .. } =
            self.standing.as_ref().expect("a run's first entry is not routine");
        match insert.execute(params![
            self.run,
            new.plan,
            new.job,
            new.key,
            facts.title,
            facts.steps as i64,
            facts.submitter,
            facts.created_at as i64,
            *seq as i64,
            status.as_str(),
            driver,
            *updated_at as i64,
            calls,
            approver,
            facts.words,
            activity,
            facts.session
        ]) {
            Err(error) if is_taken(&error) && new.key.is_some() => Ok(false),
            inserted => inserted.map(|_| true),
        }
    }

    fn index(&self, connection: &Connection, standing: &Standing) -> rusqlite::Result<()> {
        let Standing { seq, status, driver, updated_at, is_pruned, calls, approver, activity } = standing;
        connection
            .prepare_cached(
                "UPDATE runs SET seq = ?, status = ?, driver = ?, updated_at = ?, pruned = ?, calls = ?, \
                 approver = coalesce(?, approver), activity = ? WHERE id = ?",
            )?
            .execute(params![
                *seq as i64,
                status.as_str(),
                driver,
                *updated_at as i64,
                is_pruned,
                calls,
                approver,
                activity,
                self.run
            ])?;
        if *is_pruned {
            Note::Pruned.write(connection, &self.run, 0)?;
        }
        Ok(())
    }
}

impl Row {
    pub fn new(
        run: &str,
        seq: u64,
        (text, result): (String, Option<String>),
        saved: Option<Vec<u8>>,
    ) -> Self {
        let attached = result.as_ref().map(String::as_bytes).or(saved.as_deref()).map(|bytes| hash(&[bytes]));
        let payload = payload_hash(run, text.as_bytes(), attached.as_ref().map(Hash::as_slice));
        Self { seq, entry: text, result, saved, attached, payload }
    }
}

fn is_taken(error: &rusqlite::Error) -> bool {
    error.sqlite_error_code() == Some(ErrorCode::ConstraintViolation)
}
