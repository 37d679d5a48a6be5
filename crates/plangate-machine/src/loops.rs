//! Derives a loop's status from its items, and finds the steps that a false `when` skips.
//!
//! A loop's own step is done once it has its list. Whoever waits for the loop also waits for its last items.

use plangate_check::CallId;

use crate::{Phase, State, StepStatus};

impl State {
    /// The step's final status, as later steps see it. `None` until the step and all its loop items have ended.
    pub fn ending(&self, step: usize) -> Option<StepStatus> {
        let mut items = self.items(step);
        match self.steps[step].call.phase {
            Phase::Done if items.clone().all(|item| self.is_finished_with(item)) => {
                Some(StepStatus::Completed)
            }
            Phase::Done => items.all(|item| self.ending(item).is_some()).then_some(StepStatus::Failed),
            Phase::Failed => Some(StepStatus::Failed),
            Phase::Skipped => Some(StepStatus::Skipped),
            _ => None,
        }
    }

    /// For a loop with exactly one resolvable item, returns that item. Otherwise returns `step`.
    pub fn step_to_resolve(&self, step: usize) -> usize {
        let mut waiting = self.items(step).filter(|&item| self.resolvable(item).is_some());
        waiting.next().filter(|_| waiting.next().is_none()).unwrap_or(step)
    }

    /// The step indexes of a loop's items. Empty if `step` is not a loop.
    pub(crate) fn items(&self, step: usize) -> std::ops::Range<usize> {
        self.terms.outline.items(step).unwrap_or_default()
    }

    /// Whether the step is done or was skipped by a `when`, either of which lets the run complete.
    pub(crate) fn is_finished_with(&self, step: usize) -> bool {
        let call = &self.steps[step].call;
        call.phase == Phase::Done || call.phase == Phase::Skipped && call.is_ruled_out
    }

    /// Whether a `when` that skips `need` skips `step` too. A dependency named only in `depends_on` just orders them.
    pub fn is_skipped_with(&self, step: usize, need: usize) -> bool {
        let mut calls = [false, true].into_iter().filter_map(|undo| self.terms.call(CallId { step, undo }));
        self.terms.outline.steps[step].in_loop.is_some_and(|place| place.owner == need)
            || calls.any(|call| call.results.contains(&need) || call.parameters.contains(&need))
    }

    /// `Some` if a missing dependency keeps the step from running: true if a `when` skipped it, false for a failure.
    pub(crate) fn unmet_dependency(&self, step: usize) -> Option<bool> {
        let outline = &self.terms.outline.steps[step];
        let owner = outline.in_loop.map(|place| place.owner);
        let lack = |&need: &usize| match &self.steps[need].call {
            call if call.phase == Phase::Skipped && call.is_ruled_out => {
                self.is_skipped_with(step, need).then_some(true)
            }
            call if owner == Some(need) => (call.phase != Phase::Done).then_some(false),
            _ => (self.ending(need) != Some(StepStatus::Completed)).then_some(false),
        };
        outline.needs.iter().filter_map(lack).max()
    }

    /// The status of a loop that has been unrolled, or of a template step in a loop's body.
    pub(crate) fn loop_status(&self, step: usize) -> Option<StepStatus> {
        use StepStatus::*;
        if let Some(place) = self.terms.outline.steps[step].in_loop {
            return Some(if self.steps[place.owner].call.phase == Phase::Pending {
                Pending
            } else {
                Skipped
            });
        }
        let statuses = self
            .items(step)
            .filter(|&item| !self.steps[item].call.is_ruled_out)
            .map(|item| self.step_status(item));
        let statuses = std::collections::HashSet::<_>::from_iter(statuses);
        let stands = || self.items(step).any(|item| self.effect_may_remain(item) && self.terms.writes(item));
        let status = match [NeedsReview, Running].into_iter().find(|status| statuses.contains(status)) {
            _ if self.steps[step].call.phase != Phase::Done => return None,
            Some(status) => status,
            None if statuses.contains(&RolledBack) && !stands() => RolledBack,
            None if statuses.contains(&Failed) => Failed,
            None if statuses.contains(&Pending) => Pending,
            None if statuses.contains(&Skipped) => {
                if statuses.len() == 1 {
                    Skipped
                } else {
                    Failed
                }
            }
            None => Completed,
        };
        Some(status)
    }
}
