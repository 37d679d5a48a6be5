//! Drives the one-step run of a session's call. The session has already judged the call, and controls each commit.

use std::sync::Arc;

use plangate_machine::{AttemptOutcome, Event, Phase};

use super::Run;
use super::pull::Driving;
use crate::call::Executor;
use crate::repeats::Repeats;
use crate::store::{Batch, NewRun, Note, RunLock};
use crate::time::now;
use crate::{Call, CallId, Proposal, Refusal, Result, Start, Store};

impl Run {
    /// Starts the run if its approval covers `proposal`, and returns its call if that is due. Does not commit.
    pub(crate) fn start_call(
        &mut self,
        proposal: &Arc<Proposal>,
        lock: Option<RunLock>,
    ) -> Result<Option<Call>> {
        let (lock, is_new) = (lock.map(Arc::new), self.stored == 0);
        self.proposal = Some(Arc::clone(proposal));
        if !is_new {
            self.review_terms(proposal)?;
        }
        let executor = Executor::new(Arc::clone(proposal), self.id())?;
        let driver = self.state().submission.submitter.clone();
        match self.history.handle(Event::Start { driver, options: None, by: None }, now()) {
            Ok(()) | Err(Refusal::NotApproved) => {}
            Err(refusal) => return Err(refusal.into()),
        }
        if !self.is_running() {
            lock.iter().for_each(|lock| lock.hand_over());
            return Ok(None);
        }
        self.drive = Some(Driving::new(executor, Repeats::default(), lock, Start::default()));
        Ok(self.due_calls()?.pop())
    }

    /// Records the call's outcome, which stops the run. Does not commit.
    pub(crate) fn end_call(&mut self, call: &Call, outcome: AttemptOutcome) -> Result<()> {
        self.history.handle(Event::Outcome { call: call.id, attempt: call.attempt, outcome }, now())?;
        self.due_calls().map(drop)
    }

    /// Like `end_call`, for a coding agent's call that another process admitted. Does nothing if the run has since been
    /// cancelled.
    pub(crate) fn end_hosted_call(&mut self, outcome: AttemptOutcome) -> Result<()> {
        if self.history.machine.take_over() {
            let (call, attempt) = (CallId { step: 0, undo: false }, self.state().steps[0].call.attempts);
            self.history.handle(Event::Outcome { call, attempt, outcome }, now())?;
            self.history.machine.next(now());
            self.history.collect();
        }
        Ok(())
    }

    /// Releases the run's lock, leaving the call in flight for whichever process reports its end.
    pub(crate) fn let_go(&mut self) {
        self.drive.iter().flat_map(|drive| &drive.lock).for_each(|lock| lock.hand_over());
    }

    /// Commits the new entries. On failure, stops driving the run and releases its lock.
    pub(crate) fn commit_call(&mut self, needs_sync: bool) -> Result<()> {
        let lock = self.drive.as_ref().and_then(|drive| drive.lock.clone());
        self.commit_with(needs_sync).inspect_err(|_| lock.iter().for_each(|lock| lock.hand_over()))
    }

    /// Builds the batch that creates a stopped run with all its entries. It can be called again if storing the batch
    /// fails.
    pub(crate) fn whole(&mut self, store: &Store) -> Result<Batch> {
        let notes = self.notes.clone();
        let batch = self.batch(store);
        (self.notes, self.new) = (notes, Some(NewRun::default()));
        batch.map(|mut batch| {
            batch.needs_sync = false;
            batch
        })
    }

    /// Finishes the run if a person has resolved its call as done or failed. Returns whether it did so.
    pub(crate) fn end_if_settled(&mut self) -> Result<bool> {
        let is_settled = matches!(self.state().steps[0].call.phase, Phase::Done | Phase::Failed);
        if !is_settled || !self.state().is_approved(now()) {
            return Ok(false);
        }
        let driver = self.state().submission.submitter.clone();
        self.history.handle(Event::Start { driver, options: None, by: None }, now())?;
        self.history.machine.next(now());
        self.history.collect();
        self.commit().map(|()| true)
    }

    /// Marks the calls that a crashed process left in flight as in doubt, and records any cancel request that it
    /// missed.
    pub(crate) fn recover(&mut self, lock: &RunLock) -> Result<()> {
        self.record_found_cancel(Some(lock))?;
        self.update(|run| Ok(run.history.handle(Event::Recover, now())?))
    }

    /// Queues `notes` for the next commit.
    pub(crate) fn note(&mut self, notes: impl IntoIterator<Item = Note>) {
        self.notes.extend(notes);
    }

    /// Makes the store seal (mask and encrypt) every record that contains one of `values`.
    pub(crate) fn guard(&mut self, values: &[String]) {
        self.credentials.masker.learn(values);
    }
}
