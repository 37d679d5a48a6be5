//! Behaviour that was different in format version 1.
//!
//! A journal records decisions, so it needs none of this. A Temporal history records only events, and replaying one
//! must reproduce the original decisions. Its driver [switches](Machine::decide_as_version_1) this on and off.

use plangate_check::CallId;

use crate::{Machine, Phase, Record, Refusal, RunStatus, Standing, State};

impl Machine {
    /// Turns version 1 behaviour on or off for the events that follow.
    pub fn decide_as_version_1(&mut self, is_version_1: bool) {
        self.is_version_1 = is_version_1;
    }

    /// Version 1 started a rollback even with nothing to undo, but never for a rejected run.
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

/// Version 1 undid only completed steps.
pub(crate) fn to_undo(state: &State) -> Vec<usize> {
    state.to_undo().into_iter().filter(|&step| state.steps[step].call.phase == Phase::Done).collect()
}

/// Version 1 assumed that any undo reversed its step, and had no `partly_rolled_back` status.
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
