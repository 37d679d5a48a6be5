//! The run of a session's call. Its session has judged it already, and decides how each commit is made.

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
    /// Starts the run if its approval covers `proposal`, and gives its call if that is due. Nothing is stored yet.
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

    /// Says what came of the call, which stops the run. Nothing is stored yet.
    pub(crate) fn end_call(&mut self, call: &Call, outcome: AttemptOutcome) -> Result<()> {
        self.history.handle(Event::Outcome { call: call.id, attempt: call.attempt, outcome }, now())?;
        self.due_calls().map(drop)
    }

    /// The same for a call that another process has let through. A run that has been cancelled since stays as it is.
    pub(crate) fn end_hosted_call(&mut self, outcome: AttemptOutcome) -> Result<()> {
        if self.history.machine.take_over() {
            let (call, attempt) = (CallId { step: 0, undo: false }, self.state().steps[0].call.attempts);
            self.history.handle(Event::Outcome { call, attempt, outcome }, now())?;
            self.history.machine.next(now());
            self.history.collect();
        }
        Ok(())
    }

    /// Leaves the call that is under way to whoever reports its end.
    pub(crate) fn let_go(&mut self) {
        self.drive.iter().flat_map(|drive| &drive.lock).for_each(|lock| lock.hand_over());
    }

    /// Stores the new entries. If that fails, the run is given up.
    pub(crate) fn commit_call(&mut self, needs_sync: bool) -> Result<()> {
        let lock = self.drive.as_ref().and_then(|drive| drive.lock.clone());
        self.commit_with(needs_sync).inspect_err(|_| lock.iter().for_each(|lock| lock.hand_over()))
    }

    /// The batch that creates the whole of a run which has stopped. It can be asked for again.
    pub(crate) fn whole(&mut self, store: &Store) -> Result<Batch> {
        let notes = self.notes.clone();
        let batch = self.batch(store);
        (self.notes, self.new) = (notes, Some(NewRun::default()));
        batch.map(|mut batch| {
            batch.needs_sync = false;
            batch
        })
    }

    /// Stops the run if a person has said that its call is done or has failed, and says whether that is so.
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

    /// Records the calls that a dead process left in doubt, and a cancel that it did not live to see.
    pub(crate) fn recover(&mut self, lock: &RunLock) -> Result<()> {
        self.record_found_cancel(Some(lock))?;
        self.update(|run| Ok(run.history.handle(Event::Recover, now())?))
    }

    /// Has these stored with the next entries.
    pub(crate) fn note(&mut self, notes: impl IntoIterator<Item = Note>) {
        self.notes.extend(notes);
    }

    /// Has the store seal each record that holds one of these values.
    pub(crate) fn guard(&mut self, values: &[String]) {
        self.credentials.masker.learn(values);
    }
}
