//! Work on many stored runs at once.

use plangate_machine::Event;

use super::Run;
use crate::store::Activity;
use crate::time::{now, time_of};
use crate::{Decision, Error, Filter, Gate, Refusal, Result, RunStatus, Timestamp};

impl Run {
    /// Records that the run's checkpoints are about to go. It is refused unless the run has finished.
    pub(crate) fn drop_changes(&mut self) -> Result<()> {
        self.update(|run| Ok(run.history.handle(Event::DropChanges, now())?))
    }

    /// What more there is to say of it, if it is `running`.
    #[doc(hidden)]
    pub fn activity(&self) -> Option<Activity> {
        self.gate.store().ok()?.activity_of(self.state())
    }

    /// Records a cancel that the run's driver died too soon to see, and says whether there was one.
    #[doc(hidden)]
    pub fn poll_cancel(&mut self) -> Result<bool> {
        if self.state().is_cancelled {
            // It saw the cancel, and died before the calls under way had ended.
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
    /// The runs that a driver of this name had under way when it died, and that nobody has cancelled since.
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

    /// Drops the results and saved files of the runs that finished before this time, and counts those runs.
    ///
    /// They can no longer be resumed or rolled back. Their other records stay, and the chain still verifies.
    pub fn prune(&self, before: Timestamp) -> Result<usize> {
        let (store, mut pruned) = (self.store()?, Vec::new());
        for id in store.finished_before(time_of(before))? {
            match Run::load(self, id.clone())?.update(|run| Ok(run.history.handle(Event::Prune, now())?)) {
                Ok(()) => pruned.push(id),
                // It has been resumed in the meantime.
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
