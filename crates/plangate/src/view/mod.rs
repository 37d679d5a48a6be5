//! A run as people and programs are shown it. Everything here is masked.

mod log;
mod progress;
mod review;
mod sheet;
mod summary;

use std::collections::BTreeSet;

use plangate_check::{Effect, Masker, credentials_in};
use plangate_machine::{Entry, Event, Machine, Record, State, Submission, Time};

pub use log::LogLine;
pub use progress::{Change, Progress};
pub use review::{Doubt, Review};
pub use sheet::{Sheet, StepSheet};
pub use summary::{StepSummary, Summary};

use crate::{CallId, Refusal, RunStatus};

/// The version of the JSON that the views give.
const VERSION: u32 = 1;

/// A run's journal, and the state that it adds up to.
#[derive(Clone)]
pub struct History {
    pub(crate) machine: Machine,
    pub(crate) entries: Vec<Entry>,
}

/// The credentials that a run has met so far.
#[derive(Default)]
pub(crate) struct Credentials {
    found: BTreeSet<String>,
    masker: Masker,
    /// How many entries have been searched.
    read: usize,
}

impl History {
    /// Folds a run's entries.
    pub fn replay(entries: Vec<Entry>) -> Result<Self, Refusal> {
        Ok(Self { machine: Machine::replay(&entries)?, entries })
    }

    /// Adds the entries that follow those so far.
    pub fn extend(&mut self, entries: Vec<Entry>) -> Result<(), Refusal> {
        self.machine.catch_up(&entries)?;
        self.entries.extend(entries);
        Ok(())
    }

    /// The run's id.
    pub fn id(&self) -> &str {
        &self.state().submission.run_id
    }

    /// Where the run stands.
    pub fn status(&self) -> RunStatus {
        self.state().status
    }

    /// The state, unmasked: it holds the credentials that tools returned, though no `secrets`.
    pub fn state(&self) -> &State {
        self.machine.state()
    }

    /// The journal, unmasked like the state.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub(crate) fn handle(&mut self, event: Event, now: Time) -> Result<(), Refusal> {
        let handled = self.machine.handle(event, now);
        self.collect();
        handled
    }

    pub(crate) fn collect(&mut self) {
        self.entries.append(&mut self.machine.take_entries());
    }

    fn masker(&self) -> Masker {
        Credentials::default().masker(self).clone()
    }
}

impl Credentials {
    /// A masker for all of them. Each entry is searched once, however often this is called.
    pub fn masker(&mut self, history: &History) -> &Masker {
        let known = self.found.len();
        for entry in history.entries.iter().skip(self.read) {
            let call = match &entry.record {
                Record::Submitted { submission, .. } => {
                    self.found.extend(literals(submission));
                    continue;
                }
                Record::Seeded { step, .. } => CallId { step: *step, undo: false },
                Record::Ended { call, .. } | Record::Resolved { call, .. } => *call,
                _ => continue,
            };
            if let Some((output, call)) = entry.result.as_ref().zip(history.state().terms.call(call)) {
                self.found.extend(credentials_in(&output.value, &call.effect));
            }
        }
        self.read = history.entries.len();
        if self.found.len() > known {
            self.masker = Masker::new(&self.found);
        }
        &self.masker
    }
}

/// A masker for the credentials that are written in a plan and its context.
pub(crate) fn plan_masker(submission: &Submission) -> Masker {
    Masker::new(literals(submission))
}

fn literals(submission: &Submission) -> Vec<String> {
    let mut found = credentials_in(&submission.plan, &Effect::default());
    found.extend(credentials_in(&submission.context.clone().into(), &Effect::default()));
    found
}
