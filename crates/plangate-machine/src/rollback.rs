//! Works out which steps a rollback undoes, and which effects remain.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use plangate_check::{CallId, EffectKind};
use serde::{Deserialize, Serialize};

use crate::{Phase, Refusal, RunStatus, State, StepState, Terms, Undo};

/// The scope and options of a rollback.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rollback {
    /// The last step to keep.
    pub to: Option<usize>,
    /// The steps not to undo.
    pub skip: BTreeSet<usize>,
    /// Whether a failure caused it, and not a person.
    pub on_error: bool,
    /// Whether it also restores files that have changed since their step ran.
    #[serde(default)]
    pub force: bool,
    /// The status that the run had finished with, which it keeps if nothing is undone.
    pub(crate) keeps: Option<RunStatus>,
}

/// Why a rollback has not undone a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// It has no undo, or one that only reads.
    NoUndo,
    /// Nobody knows whether it had its effect, and its undo could do harm if it had none.
    InDoubt,
    /// A person chose to leave it.
    Skipped,
    /// Its undo failed, or waits for a person.
    UndoFailed,
    /// The rollback has not reached it.
    NotReached,
    /// Its files were restored, but it had other effects that the workspace cannot undo.
    BeyondWorkspace,
}

impl State {
    /// Validates and builds a requested rollback. It inherits the `skip` set of an unfinished earlier one.
    pub fn rollback_to(&self, to: Option<usize>, skip: &[usize]) -> Result<Rollback, Refusal> {
        let stands = |step: usize| step < self.steps.len() && self.effect_may_remain(step);
        // Naming a loop means naming its items.
        let calls_of = |step: usize| {
            let items = if step < self.steps.len() { self.items(step) } else { 0..0 };
            let standing = Vec::from_iter(items.filter(|&item| stands(item)));
            if standing.is_empty() { vec![step] } else { standing }
        };
        let to = to.and_then(|step| {
            calls_of(step)
                .into_iter()
                .max_by_key(|&step| self.steps.get(step).map(|step| step.call.changed_in))
        });
        let skip = &Vec::from_iter(skip.iter().flat_map(|&step| calls_of(step)));
        let is_a_loop = |step: usize| step < self.steps.len() && self.terms.outline.items(step).is_some();
        let is_completed =
            |step| (stands(step) || is_a_loop(step)) && self.steps[step].call.phase == Phase::Done;
        if let Some(step) = to.filter(|&step| !is_completed(step)) {
            return Err(Refusal::NotCompleted(self.id_of(step)));
        }
        if let Some(&step) = skip.iter().find(|&&step| !stands(step)) {
            return Err(Refusal::NotStanding(self.id_of(step)));
        }
        let unfinished = self.rollback.iter().filter(|_| !self.to_undo().is_empty());
        let skip = unfinished.flat_map(|earlier| &earlier.skip).chain(skip).copied().collect();
        Ok(Rollback { to, skip, ..Rollback::default() })
    }

    /// Returns a call in review that must be resolved before `rollback` can begin.
    ///
    /// A call in doubt that a checkpoint will undo needs no resolving, since the restore works whatever it did.
    pub fn obstacle_to(&self, rollback: &Rollback) -> Option<CallId> {
        let restored = self.restored_in_doubt(rollback);
        (0..self.steps.len()).filter(|step| !restored.contains(step)).find_map(|step| self.in_review(step))
    }

    pub(crate) fn restored_in_doubt(&self, rollback: &Rollback) -> Vec<usize> {
        let is_restored = |step: &usize| {
            self.terms.steps[*step].is_undone_by_checkpoint()
                && self.steps[*step].call.phase == Phase::Unknown
        };
        self.within(rollback).filter(|step| is_restored(step) && !rollback.skip.contains(step)).collect()
    }

    /// The steps that the current rollback has yet to undo, the latest first.
    pub fn to_undo(&self) -> Vec<usize> {
        self.rollback.as_ref().map(|rollback| self.undone_by(rollback, &self.terms)).unwrap_or_default()
    }

    /// The steps whose undo `rollback` would call under `terms`, the latest first.
    pub fn undone_by(&self, rollback: &Rollback, terms: &Terms) -> Vec<usize> {
        let is_due = |&step: &usize| {
            self.steps[step].undo.phase != Phase::Done
                && !rollback.skip.contains(&step)
                && self.can_undo(step, terms)
        };
        let mut steps: Vec<_> = self.within(rollback).filter(is_due).collect();
        steps.sort_unstable_by_key(|&step| Reverse(self.steps[step].call.changed_in));
        steps
    }

    /// The steps that the latest rollback was asked to undo and whose effects may remain, each with the reason.
    pub fn standing(&self) -> impl Iterator<Item = (usize, Standing)> {
        let rollbacks = self.rollback.iter().chain(&self.idle_rollback);
        rollbacks.flat_map(move |rollback| {
            let matters = |&step: &usize| self.terms.writes(step) || self.terms.steps[step].undo.is_some();
            self.within(rollback).filter(matters).map(move |step| (step, self.why_standing(step, rollback)))
        })
    }

    /// Whether the step's undo has reversed it.
    pub fn is_undone(&self, step: usize) -> bool {
        let undo = &self.steps[step].undo;
        undo.phase == Phase::Done && undo.error.is_none() && self.terms.can_reverse(step)
    }

    /// Whether the step had its effect, or may have had it, and is not undone.
    pub fn effect_may_remain(&self, step: usize) -> bool {
        let call = &self.steps[step].call;
        // A restore is harmless if the call had no effect, so it ignores how a person resolved the doubt.
        let is_restored = self.terms.steps[step].undo == Some(Undo::Restore);
        let is_in_doubt = call.in_doubt || call.phase == Phase::Running || is_restored && call.was_in_doubt;
        // A checkpoint also puts back what a call did before it failed.
        let may_be_half_done =
            self.terms.steps[step].is_undone_by_checkpoint() && call.attempts > call.unsent;
        (call.phase == Phase::Done || may_be_half_done || is_in_doubt && self.terms.writes(step))
            && !self.is_undone(step)
            && self.terms.outline.is_call(step)
    }

    /// Whether `rollback` would find any write to reverse.
    pub(crate) fn has_standing_effect(&self, rollback: &Rollback) -> bool {
        self.within(rollback).any(|step| self.terms.writes(step))
    }

    /// The status of a run whose rollback has stopped, with no call in review.
    pub(crate) fn status_after(&self, rollback: &Rollback) -> RunStatus {
        let has_undone = (0..self.steps.len())
            .any(|step| self.steps[step].undo.phase == Phase::Done && self.terms.can_reverse(step));
        match rollback.keeps.filter(|_| !has_undone) {
            Some(kept) => kept,
            None if self.standing().next().is_none() => RunStatus::RolledBack,
            None if self.is_cancelled && !self.to_undo().is_empty() => RunStatus::Cancelled,
            None if has_undone => RunStatus::PartlyRolledBack,
            None => self.status_going_forward(),
        }
    }

    /// The steps after `rollback.to` whose effects may remain.
    fn within(&self, rollback: &Rollback) -> impl Iterator<Item = usize> {
        let kept_to = rollback.to.map_or(0, |step| self.steps[step].call.changed_in);
        (0..self.steps.len())
            .filter(move |&step| self.effect_may_remain(step) && self.steps[step].call.changed_in > kept_to)
    }

    /// Whether the step has an undo that may be called. For a step in doubt, the undo must be harmless if the step had
    /// no effect: no refund for a charge never made.
    fn can_undo(&self, step: usize, terms: &Terms) -> bool {
        let Some(undo) = &terms.outline.steps[step].undo else { return terms.steps[step].undo.is_some() };
        let is_harmless =
            undo.effect.safe_to_repeat && !undo.effect.moves_money || undo.effect.kind == EffectKind::Read;
        self.steps[step].call.phase == Phase::Done || is_harmless && !undo.results.contains(&step)
    }

    fn why_standing(&self, step: usize, rollback: &Rollback) -> Standing {
        let StepState { call, undo, .. } = &self.steps[step];
        let is_due =
            self.rollback.is_some() && self.terms.can_reverse(step) && self.can_undo(step, &self.terms);
        match undo.phase {
            _ if rollback.skip.contains(&step) => Standing::Skipped,
            _ if !is_due && call.phase == Phase::Done => Standing::NoUndo,
            _ if !is_due => Standing::InDoubt,
            Phase::Failed | Phase::Unknown | Phase::Paused => Standing::UndoFailed,
            Phase::Done => Standing::BeyondWorkspace,
            _ => Standing::NotReached,
        }
    }
}
