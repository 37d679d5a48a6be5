//! Maintenance of stored runs: recovering interrupted runs and pruning old ones.

use plangate_machine::Event;

use super::Run;
use crate::store::Activity;
use crate::time::{now, time_of};
use crate::{Decision, Error, Filter, Gate, Refusal, Result, RunStatus, Timestamp};

impl Run {
    /// Records that the run's checkpoints are about to be deleted. Fails unless the run has finished.
    pub(crate) fn drop_changes(&mut self) -> Result<()> {
        self.update(|run| Ok(run.history.handle(Event::DropChanges, now())?))
    }

    /// For a `running` run, whether it is interrupted, cancelling or rolling back.
    #[doc(hidden)]
    pub fn activity(&self) -> Option<Activity> {
        self.gate.store().ok()?.activity_of(self.state())
    }

    /// Completes a cancel that the run's driver died before handling. Returns whether there was one.
    #[doc(hidden)]
    pub fn poll_cancel(&mut self) -> Result<bool> {
        if self.state().is_cancelled {
            // The driver recorded the cancel, but died before its calls in flight had ended.
            let lock = self.gate.store()?.lock(self.id())?;
            let recovered = self.update(|run| Ok(run.history.handle(Event::Recover, now())?));
            lock.release(self.state());
            return recovered.map(|()| true);
        }
        let Some(by) = self.gate.store()?.cancelled_by(self.id()) else { return Ok(false) };
        self.decide(Decision::Cancel { by }).map(|()| true)
    }
}

impl Gate {
    /// Returns the runs that the named driver was running when it died, except any that have since been cancelled.
    pub fn interrupted(&self, driver: &str) -> Result<Vec<Run>> {
        let store = self.store()?;
        let filter =
            Filter { status: Some(RunStatus::Running), driver: Some(driver.to_owned()), ..Filter::default() };
        let mut runs = Vec::new();
        for listing in store.list(&filter)? {
            let mut run = Run::load(self, listing.run_id)?;
            if !run.poll_cancel()? {
                runs.push(run);
            }
        }
        Ok(runs)
    }

    /// Deletes the results and saved files of the runs that finished before `before`, and returns the number of runs.
    ///
    /// Pruned runs cannot be resumed or rolled back. Their other records stay, and the hash chain still verifies.
    pub fn prune(&self, before: Timestamp) -> Result<usize> {
        let (store, mut pruned) = (self.store()?, Vec::new());
        for id in store.finished_before(time_of(before))? {
            match Run::load(self, id.clone())?.update(|run| Ok(run.history.handle(Event::Prune, now())?)) {
                Ok(()) => pruned.push(id),
                // The run was resumed after it was listed.
                Err(Error::Refused(Refusal::WrongStatus { .. })) => {}
                Err(error) => return Err(error),
            }
        }
        if store.prune_refusals(time_of(before), now())? + pruned.len() > 0 {
            store.flush_log()?;
        }
        self.drop_contents_of(&pruned)?;
        Ok(pruned.len())
    }
}
