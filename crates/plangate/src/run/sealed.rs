//! Limits what a run may do while its store's encryption key is missing, and its sealed records can be read only as
//! masked copies.

use plangate_check::{MASK, json};
use plangate_machine::{FileAccess, Phase, Record, Undo};

use super::Run;
use crate::{CallId, Decision, Proposal, Result};

impl Run {
    /// Fails if the decision concerns a plan that cannot be decrypted, or requests a rollback that needs the missing
    /// key.
    pub(super) fn require_key_for(&self, decision: &Decision) -> Result<()> {
        if matches!(decision, Decision::Approve { .. } | Decision::Resolve { .. } | Decision::Rollback { .. })
        {
            self.require_plan()?;
        }
        let lacks_key =
            || !self.masked.is_empty() || self.store().is_some_and(|store| store.require_key().is_err());
        match decision {
            Decision::Rollback { to, skip, .. } if lacks_key() => {
                let state = self.state();
                let skip = skip.iter().map(|id| state.step_index(id)).collect::<Result<Vec<_>, _>>()?;
                let rollback =
                    state.rollback_to(to.as_ref().map(|id| state.step_index(id)).transpose()?, &skip)?;
                self.require_key(&self.gate.propose_rollback(state, &rollback)?, false)
            }
            _ => Ok(()),
        }
    }

    /// Fails if the plan is only a masked copy, which must be neither approved nor run.
    pub(super) fn require_plan(&self) -> Result<()> {
        let is_plan = |record: &Record| matches!(record, Record::Submitted { .. } | Record::Reopened { .. });
        match self.masked.iter().any(|&seq| is_plan(&self.entries()[seq as usize - 1].record)) {
            true => Err(self.gate.store()?.unopened()),
            false => Ok(()),
        }
    }

    /// Fails if the key is missing and a remaining call needs it, either to decrypt a value or to encrypt what the call
    /// saves or returns.
    ///
    /// `may_roll_back` means that the run rolls back automatically on error, so its undo calls are checked too.
    pub(super) fn require_key(&self, proposal: &Proposal, may_roll_back: bool) -> Result<()> {
        let Some(store) = self.store() else { return Ok(()) };
        let (state, terms) = (self.state(), &proposal.terms);
        let calls: Vec<_> = match &terms.undoes {
            Some(steps) => steps.iter().map(|&step| CallId { step, undo: true }).collect(),
            None => {
                let all =
                    (0..state.steps.len()).flat_map(|step| [false, true].map(|undo| CallId { step, undo }));
                all.filter(|call| state.call(*call).phase != Phase::Done && (may_roll_back || !call.undo))
                    .collect()
            }
        };
        let uses_key = |call: &CallId| {
            let step = &terms.steps[call.step];
            let has_files = if call.undo {
                step.undo == Some(Undo::Restore)
            } else {
                step.files == Some(FileAccess::Change)
            };
            has_files || terms.call(*call).is_some_and(|outline| outline.effect.returns_credentials)
        };
        if calls.iter().any(uses_key) {
            store.require_key()?;
        }
        if !self.masked.is_empty() && self.uses_a_mask(proposal, &calls) {
            return Err(store.unopened());
        }
        Ok(())
    }

    /// Whether any of `calls` would receive a masked value in place of part of a real result.
    fn uses_a_mask(&self, proposal: &Proposal, calls: &[CallId]) -> bool {
        proposal.checked.results_used(calls).into_iter().any(|(step, pointer)| {
            let step = &self.state().steps[step];
            // The record that completed a step is the last one that changed its call.
            let result = step.result.as_ref().filter(|_| self.masked.contains(&step.call.changed_in));
            result.is_some_and(|result| {
                let used = result.value.pointer(&pointer).map(json::to_line);
                // A masked copy no longer says which of its placeholders stand for secrets.
                used.is_none_or(|used| used.contains(MASK) || used.contains("{{secrets."))
            })
        })
    }
}
