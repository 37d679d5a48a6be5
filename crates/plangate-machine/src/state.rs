//! What a run's journal adds up to.

use std::collections::BTreeSet;
use std::sync::Arc;

use plangate_check::{CallId, Effect, EffectKind, Finding, Stage, StepOutline};
use serde::{Deserialize, Serialize};

use crate::{
    Approval, Decider, Options, Output, Refusal, Resolution, RunStatus, StepStatus, Submission, Terms, Time,
    Undo, Warning,
};

/// What a run's journal adds up to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct State {
    /// What was asked for.
    pub submission: Arc<Submission>,
    /// What the latest check came to.
    pub terms: Arc<Terms>,
    /// Where the run stands.
    pub status: RunStatus,
    /// Where each step stands.
    pub steps: Vec<StepState>,
    /// The number of the latest entry.
    pub seq: u64,
    /// The time of the first entry.
    pub created_at: Time,
    /// The time of the latest entry.
    pub updated_at: Time,
    /// The entry at which approval was last asked for. Signatures name it, so they do not outlast it.
    pub asked_in: u64,
    /// The time of that entry.
    pub asked_at: Time,
    /// The approvals since then.
    pub approvals: Vec<Approval>,
    /// Whether the run has started on them, after which they do not expire.
    pub has_started: bool,
    /// Why the run was rejected, or must be approved again.
    pub reason: Option<String>,
    /// The warnings that the approver saw, and those accepted since.
    pub seen: BTreeSet<Warning>,
    /// The latest driver's name.
    pub driver: Option<String>,
    /// The options of the latest start.
    pub options: Options,
    /// Whether a cancel has come since the latest start.
    pub is_cancelled: bool,
    /// Set once the run goes backward.
    pub rollback: Option<Rollback>,
    /// Whether the results are gone.
    pub is_pruned: bool,
    /// Whether the run has stopped on its failures, so that starting it again means trying them again.
    pub(crate) failures_are_known: bool,
    /// Each time that a call was sent or ended, in order. Memory is a fold over this.
    pub trail: Vec<(CallId, Stage)>,
}

/// How far back a run goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rollback {
    /// The last step to keep.
    pub to: Option<usize>,
    /// Whether a failure caused it, and not a person.
    pub on_error: bool,
}

/// Where a step stands.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StepState {
    /// Its call.
    pub call: CallState,
    /// Its undo.
    pub undo: CallState,
    /// The result of its call.
    pub result: Option<Arc<Output>>,
}

/// Where a call stands.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CallState {
    /// What it waits for, or how it ended.
    pub phase: Phase,
    /// How often it has left.
    pub attempts: u32,
    /// What last went wrong.
    pub error: Option<String>,
    /// Whether some attempt may have had its effect unseen.
    pub in_doubt: bool,
    /// The findings that refused or paused it.
    pub findings: Vec<Finding>,
    /// The signatures so far toward resolving it.
    pub votes: Vec<Vote>,
    /// The entry that last changed its phase.
    pub changed_in: u64,
    /// How many of the attempts never reached the tool.
    #[serde(default)]
    pub(crate) unsent: u32,
    pub(crate) failures: u32,
    pub(crate) retry_at: Time,
}

/// What a call waits for, or how it ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// It waits for its turn.
    #[default]
    Pending,
    /// It has left.
    Running,
    /// It has not left, because of a warning that nobody has seen.
    Paused,
    /// It left, and a person must say what came of it.
    Unknown,
    /// It had its effect.
    Done,
    /// It is not tried again unless the run is resumed.
    Failed,
    /// A failure kept it from starting.
    Skipped,
}

/// One signature toward resolving a call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Vote {
    /// Who signed.
    pub by: Decider,
    /// What they say.
    pub resolution: Resolution,
    /// The result that they give the call.
    pub result: Option<Arc<Output>>,
}

impl State {
    /// The index of the step with this id.
    pub fn step_index(&self, id: &str) -> Result<usize, Refusal> {
        let found = self.terms.steps.iter().position(|step| step.id == id);
        found.ok_or_else(|| Refusal::NoSuchStep(id.to_owned()))
    }

    /// Where a call of this run stands.
    pub fn call(&self, call: CallId) -> &CallState {
        let step = &self.steps[call.step];
        if call.undo { &step.undo } else { &step.call }
    }

    /// The call of this step that waits for a person.
    pub fn in_review(&self, step: usize) -> Option<CallId> {
        self.steps.get(step)?;
        calls_of(step).find(|&call| matches!(self.call(call).phase, Phase::Paused | Phase::Unknown))
    }

    /// Whether the run may start now.
    pub fn is_approved(&self, now: Time) -> bool {
        let mut valid = self.approvals.iter().filter(|approval| approval.holds_at(now));
        let count = valid.clone().count();
        self.has_started || count >= self.terms.quorum.max(1) || valid.any(|approval| approval.by.is_none())
    }

    /// A step whose call or undo uses what `call` gives.
    pub fn user_of(&self, call: CallId) -> Option<usize> {
        let uses = |step: &StepOutline| {
            std::iter::once(&step.call).chain(&step.undo).any(|other| other.results.contains(&call.step))
        };
        self.terms.outline.steps.iter().position(uses).filter(|_| !call.undo)
    }

    /// Whether nothing is left for a start to do.
    pub fn is_over(&self) -> bool {
        matches!(self.status, RunStatus::Completed | RunStatus::RolledBack)
    }

    /// Whether a new run of the same plan could repeat an effect that this one has not seen through.
    pub fn has_loose_ends(&self) -> bool {
        let mut steps = self.steps.iter().zip(&self.terms.outline.steps);
        let is_risky = |step: &StepState, effect: &Effect| {
            step.call.attempts > step.call.unsent && !effect.safe_to_repeat
        };
        match self.status {
            RunStatus::Completed => false,
            // A rollback to a step leaves the effects up to it standing.
            RunStatus::RolledBack => steps.any(|(step, StepOutline { call, .. })| {
                is_risky(step, &call.effect)
                    && step.status() == StepStatus::Completed
                    && call.effect.kind != EffectKind::Read
            }),
            _ => steps.any(|(step, outline)| is_risky(step, &outline.call.effect)),
        }
    }

    /// The steps that the rollback cannot reverse, because they are no reads and have no undo.
    pub fn without_undo(&self) -> impl Iterator<Item = usize> {
        self.in_rollback().filter(|&step| {
            self.terms.steps[step].undo.is_none()
                && self.terms.outline.steps[step].call.effect.kind != EffectKind::Read
        })
    }

    /// The steps whose effects the rollback is to reverse, and has not.
    pub(crate) fn in_rollback(&self) -> impl Iterator<Item = usize> {
        let kept_to = self.rollback.map(|back| back.to.map_or(0, |step| self.steps[step].call.changed_in));
        (0..self.steps.len()).filter(move |&step| {
            let StepState { call, undo, .. } = &self.steps[step];
            // A restore does nothing where the call had no effect, so doubt is reason enough for one.
            let may_have_written = call.in_doubt && self.terms.steps[step].undo == Some(Undo::Restore);
            (call.phase == Phase::Done || may_have_written)
                && undo.phase != Phase::Done
                && kept_to.is_some_and(|kept_to| call.changed_in > kept_to)
        })
    }

    /// The calls that are in `phase`.
    pub(crate) fn calls_in(&self, phase: Phase) -> impl Iterator<Item = CallId> {
        (0..self.steps.len()).flat_map(calls_of).filter(move |&call| self.call(call).phase == phase)
    }

    pub(crate) fn first_in_review(&self) -> Option<CallId> {
        (0..self.steps.len()).find_map(|step| self.in_review(step))
    }

    pub(crate) fn id_of(&self, step: usize) -> String {
        self.terms.steps.get(step).map_or_else(|| step.to_string(), |step| step.id.clone())
    }
}

impl StepState {
    /// Where the step stands, in one word.
    pub fn status(&self) -> StepStatus {
        match (self.call.phase, self.undo.phase) {
            (_, Phase::Done) => StepStatus::RolledBack,
            (Phase::Running, _) | (_, Phase::Running) => StepStatus::Running,
            (Phase::Paused | Phase::Unknown, _) | (_, Phase::Paused | Phase::Unknown) => {
                StepStatus::NeedsReview
            }
            (Phase::Pending, _) => StepStatus::Pending,
            (Phase::Done, _) => StepStatus::Completed,
            (Phase::Failed, _) => StepStatus::Failed,
            (Phase::Skipped, _) => StepStatus::Skipped,
        }
    }
}

fn calls_of(step: usize) -> impl Iterator<Item = CallId> {
    [false, true].into_iter().map(move |undo| CallId { step, undo })
}
