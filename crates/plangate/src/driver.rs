//! The API for code that stores and drives runs outside the local store, as `plangate-temporal` does.
//!
//! A driver feeds events to the state machine of the crate `plangate-machine`, and has an [`Executor`] check and
//! prepare each call. Programs that only run plans need nothing here.

pub use crate::call::Executor;
pub use crate::repeats::{CallKey, made_calls, repeat_cutoff};
pub use crate::secrets::Secrets;
pub use crate::time::now;
use crate::{Decision, Filter, Gate, History, Listing, Proposal, Result, Start, Submit};

/// Stores runs and drives them. [`Gate`] implements this with its own store, in the current process.
///
/// `run` is an id, a unique prefix of one, or `last`.
pub trait Driver {
    /// Records a run, or reuses an unfinished one, as [`Gate::submit`] does.
    fn submit(&self, proposal: Proposal, how: Submit) -> Result<History>;

    /// Returns everything that is recorded about a run.
    fn history(&self, run: &str) -> Result<History>;

    /// Lists the runs that match `filter`, the latest first.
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
