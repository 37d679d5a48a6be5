//! Where the machine of format version 1 decided otherwise.
//!
//! A journal records decisions, so it needs none of this. A Temporal history records only events, and replaying
//! one must come to the decisions that were made then. Its driver [says](Machine::decide_as_version_1) for how long.

use plangate_check::CallId;

use crate::{Machine, Phase, Record, Refusal, RunStatus, Standing, State};

impl Machine {
    /// Makes the events that follow lead to what they led to in version 1, or no longer.
    pub fn decide_as_version_1(&mut self, is_version_1: bool) {
        self.is_version_1 = is_version_1;
    }

    /// It turned a run around even with nothing to undo, but never one that was rejected.
    pub(crate) fn roll_back_as_version_1(&mut self, by: String, to: Option<usize>) -> Result<(), Refusal> {
        let has_begun =
            self.state.has_started || self.state.steps.iter().any(|step| step.call.phase != Phase::Pending);
        self.require(has_begun && self.state.status != RunStatus::Rejected, "rolled back")?;
        if let Some(step) =
            to.filter(|&step| self.state.call(CallId { step, undo: true }).phase == Phase::Done)
        {
            return Err(Refusal::NotCompleted(self.state.id_of(step)));
        }
        self.record(Record::RollbackAsked { by: Some(by), to, skip: Vec::new(), force: false });
        Ok(())
    }
}

/// Its rollback saw only the steps that had completed.
pub(crate) fn to_undo(state: &State) -> Vec<usize> {
    state.to_undo().into_iter().filter(|&step| state.steps[step].call.phase == Phase::Done).collect()
}

/// It took any undo at its word, and had no status between `rolled_back` and `failed`.
pub(crate) fn status_after_rollback(state: &State) -> RunStatus {
    let lacks_undo =
        |(step, why): (usize, Standing)| why == Standing::NoUndo && state.terms.steps[step].undo.is_none();
    if to_undo(state).is_empty() && !state.standing().any(lacks_undo) {
        RunStatus::RolledBack
    } else if state.is_cancelled {
        RunStatus::Cancelled
    } else {
        RunStatus::Failed
    }
}
