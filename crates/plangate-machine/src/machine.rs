//! The `Machine` type, which turns events into journal records and commands.

use std::sync::Arc;

use plangate_check::CallId;
use serde::{Deserialize, Serialize};

use crate::schedule::Schedule;
use crate::{Command, Entry, Event, Output, Record, Refusal, State, Submission, Terms, Time};

/// One run. The same events at the same times always give the same records and commands.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Machine {
    pub(crate) state: State,
    /// `Some` between a start and the next stop. Not stored in the journal.
    pub(crate) drive: Option<Dispatch>,
    /// The time passed with the latest event or call to `next`.
    pub(crate) now: Time,
    pub(crate) is_version_1: bool,
    unsaved: Vec<Entry>,
}

/// Scheduling state while the run is being driven: the outstanding commands, and the steps to run next.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Dispatch {
    pub schedule: Schedule,
    pub running: usize,
    pub checking: Option<CallId>,
    /// Whether every call gets a second check, even one whose terms do not require it.
    pub checks_every_call: bool,
    /// A call whose intent is recorded, and that `next` has not yet returned.
    pub cleared: Option<Command>,
}

impl Machine {
    /// A new run of a valid plan. It is pending, unless the policy approves it.
    pub fn submit(submission: Submission, terms: Arc<Terms>, now: Time) -> Result<Self, Refusal> {
        let record = Record::Submitted { submission: Arc::new(submission), terms };
        let entry = Entry { seq: 1, at: now, record, result: None };
        let mut machine = Self::begin(&entry)?;
        machine.unsaved.push(entry);
        machine.approve_if_auto();
        Ok(machine)
    }

    /// Rebuilds a run from its journal.
    pub fn replay(entries: &[Entry]) -> Result<Self, Refusal> {
        let (first, rest) = entries.split_first().ok_or(Refusal::Mismatch(1))?;
        let mut machine = Self::begin(first)?;
        machine.catch_up(rest)?;
        Ok(machine)
    }

    fn begin(first: &Entry) -> Result<Self, Refusal> {
        Ok(Self {
            state: State::begin(first)?,
            drive: None,
            now: first.at,
            is_version_1: false,
            unsaved: Vec::new(),
        })
    }

    /// Applies entries that were stored by others, while this machine was not driving.
    pub fn catch_up(&mut self, entries: &[Entry]) -> Result<(), Refusal> {
        for entry in entries {
            if self.is_driving() || !self.state.fits(entry) {
                return Err(Refusal::Mismatch(entry.seq));
            }
            self.state.apply(entry);
        }
        Ok(())
    }

    /// The run's current state.
    pub fn state(&self) -> &State {
        &self.state
    }

    /// Whether the run has been started and has not yet stopped.
    pub fn is_driving(&self) -> bool {
        self.drive.is_some()
    }

    /// Until the run stops, asks for a second check of every call, and not only of those whose terms need one.
    pub fn check_every_call(&mut self) {
        self.drive.iter_mut().for_each(|drive| drive.checks_every_call = true);
    }

    /// Returns the entries recorded since the last call. Even a refused event may have recorded some.
    pub fn take_entries(&mut self) -> Vec<Entry> {
        std::mem::take(&mut self.unsaved)
    }

    /// Applies one event, or returns why it is refused.
    pub fn handle(&mut self, event: Event, now: Time) -> Result<(), Refusal> {
        self.now = now;
        match event {
            Event::Seed { step, result, payments } => self.seed(step, result, payments),
            Event::Approve { by, digest, given_at } => self.approve(by, digest, given_at),
            Event::Reject { by, reason } => self.reject(by, reason),
            Event::Reopen { reason, terms } => self.reopen(reason, terms),
            Event::Recover => {
                self.recover();
                Ok(())
            }
            Event::Start { driver, options, by } => self.start(driver, options, by),
            Event::Verdict { call, verdict } => self.take_verdict(call, verdict),
            Event::Outcome { call, attempt, outcome } => self.take_outcome(call, attempt, outcome),
            Event::Resolve { step, resolution, result, by } => self.resolve(step, resolution, result, by),
            Event::Cancel { by } => self.cancel(by),
            Event::Rollback { by, to, skip, objection, force } => {
                self.roll_back(by, to, &skip, objection, force)
            }
            Event::DropChanges => self.drop_changes(),
            Event::Prune => self.prune(),
        }
    }

    pub(crate) fn record(&mut self, record: Record) {
        self.record_with(record, None);
    }

    pub(crate) fn record_with(&mut self, record: Record, result: Option<Output>) {
        let entry = Entry { seq: self.state.seq + 1, at: self.now, record, result: result.map(Arc::new) };
        debug_assert!(self.state.fits(&entry), "{entry:?}");
        self.state.apply(&entry);
        self.unsaved.push(entry);
    }
}
