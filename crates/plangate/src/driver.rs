//! What the command line needs of whatever holds and drives runs.

use crate::{Decision, Filter, Gate, History, Listing, Proposal, Result, Start, Submit};

/// Holds runs and drives them. A [`Gate`] does so with its store, in this process.
///
/// `run` is an id, a unique prefix of one, or `last`.
pub trait Driver {
    /// Records a run, or takes one up, as [`Gate::submit`] does.
    fn submit(&self, proposal: Proposal, how: Submit) -> Result<History>;

    /// All that is recorded of a run.
    fn history(&self, run: &str) -> Result<History>;

    /// Runs, the latest first.
    fn list(&self, filter: &Filter) -> Result<Vec<Listing>>;

    /// Records a decision.
    fn decide(&self, run: &str, decision: Decision) -> Result<History>;

    /// Starts or resumes a run, and waits until it stops.
    fn drive(&self, run: &str, start: Start) -> Result<History>;
}

impl Driver for Gate {
    fn submit(&self, proposal: Proposal, how: Submit) -> Result<History> {
        Ok(Self::submit(self, proposal, how)?.into_history())
    }

    fn history(&self, run: &str) -> Result<History> {
        Ok(self.open(run)?.into_history())
    }

    fn list(&self, filter: &Filter) -> Result<Vec<Listing>> {
        self.store()?.list(filter)
    }

    fn decide(&self, run: &str, decision: Decision) -> Result<History> {
        let mut run = self.open(run)?;
        run.decide(decision)?;
        Ok(run.into_history())
    }

    fn drive(&self, run: &str, start: Start) -> Result<History> {
        let mut run = self.open(run)?;
        run.start(start)?;
        run.wait()?;
        Ok(run.into_history())
    }
}
