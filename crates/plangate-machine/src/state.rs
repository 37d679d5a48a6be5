//! What a run's journal adds up to.

use std::collections::BTreeSet;
use std::sync::Arc;

use plangate_check::{CallId, Finding, Stage};
use serde::{Deserialize, Serialize};

use crate::{
    Approval, Decider, Membership, Options, Output, Refusal, Resolution, Rollback, RunStatus, StepStatus,
    Submission, Terms, Time, Warning,
};

/// What a run's journal adds up to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct State {
    /// What was asked for.
    pub submission: Arc<Submission>,
    /// What the latest check came to.
    pub terms: Arc<Terms>,
    /// The same as it was when approval was last asked for, without the items that loops have got since.
    pub asked_terms: Arc<Terms>,
    /// Where the run stands.
    pub status: RunStatus,
    /// Where each step stands.
    pub steps: Vec<StepState>,
    /// The number of the latest entry.
    pub seq: u64,
    /// The time of the first entry.
    pub created_at: Time,
    /// The time of the latest entry, but for those of pruning.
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
    /// Whether a cancel has come, and nobody has since asked to resume or roll back.
    pub is_cancelled: bool,
    /// Whether the plan was refused. What it had done by then can still be resolved and rolled back.
    pub is_rejected: bool,
    /// Set once the run goes backward.
    pub rollback: Option<Rollback>,
    /// A rollback since the latest start that had no undo to call, and so left the run as it was.
    pub idle_rollback: Option<Rollback>,
    /// Whether the results are gone.
    pub is_pruned: bool,
    /// Whether its checkpoints are gone.
    #[serde(default)]
    pub are_changes_dropped: bool,
    /// Whether the run has stopped on its failures, so that starting it again means trying them again.
    pub(crate) failures_are_known: bool,
    /// The number and the time of each entry at which it stopped.
    pub stops: Vec<(u64, Time)>,
    /// Each time that a call was sent or ended, in order. Memory is a fold over this.
    pub trail: Vec<(CallId, Stage)>,
}

/// Where a step stands.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StepState {
    /// Its call.
    pub call: CallState,
    /// Its undo.
    pub undo: CallState,
    /// The result of its call or, of a loop, its list.
    pub result: Option<Arc<Output>>,
}

/// Where a call stands.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CallState {
    /// What it waits for, or how it ended.
    pub phase: Phase,
    /// How often it was sent.
    pub attempts: u32,
    /// What last went wrong or, of an undo that is done, what it could not undo.
    pub error: Option<String>,
    /// What the tool gave with that error.
    pub output: Option<Arc<Output>>,
    /// Whether some attempt may have had its effect unseen, and no person has said otherwise.
    pub in_doubt: bool,
    /// Whether that was ever so.
    pub was_in_doubt: bool,
    /// Until when an attempt with which contact was lost may be under way.
    pub runs_until: Time,
    /// The findings that refused or paused it.
    pub findings: Vec<Finding>,
    /// The signatures so far toward resolving it.
    pub votes: Vec<Vote>,
    /// The entry that last changed its phase.
    pub changed_in: u64,
    /// Whether it is skipped because of a `when`, and not a failure.
    #[serde(default)]
    pub is_ruled_out: bool,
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
    /// It was sent.
    Running,
    /// It has not left, because of a warning that nobody has seen.
    Paused,
    /// It was sent, and a person must say what came of it.
    Unknown,
    /// It had its effect.
    Done,
    /// It is not tried again unless the run is resumed.
    Failed,
    /// A failure or a `when` kept it from starting.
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

impl CallState {
    /// Whether an attempt may have got halfway. One that a crash has just cut short is still on record as running.
    pub fn may_have_begun(&self) -> bool {
        self.was_in_doubt || self.phase == Phase::Running
    }
}

impl State {
    /// The index of the step with this id.
    pub fn step_index(&self, id: &str) -> Result<usize, Refusal> {
        let found = (0..self.steps.len())
            .find(|&step| self.terms.steps[step].id == id && !self.terms.outline.is_pattern(step));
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
        calls_of(step).find(|&call| match self.call(call).phase {
            Phase::Paused | Phase::Unknown => true,
            // Version 1 could ask for approval again without first recording that a call was lost.
            Phase::Running => self.status != RunStatus::Running && !self.terms.may_retry(call),
            _ => false,
        })
    }

    /// The call of this step that a person may resolve: one in review, or a write that is safe to repeat but in doubt.
    pub fn resolvable(&self, step: usize) -> Option<CallId> {
        let call = &self.steps.get(step)?.call;
        let is_open = matches!(call.phase, Phase::Pending | Phase::Failed)
            && call.in_doubt
            && self.terms.writes(step)
            && !self.is_undone(step);
        self.in_review(step).or(is_open.then_some(CallId { step, undo: false }))
    }

    /// Where a step stands, in one word.
    pub fn step_status(&self, step: usize) -> StepStatus {
        let StepState { call, undo, .. } = &self.steps[step];
        match call.phase {
            _ if !self.terms.outline.is_call(step)
                && let Some(status) = self.loop_status(step) =>
            {
                status
            }
            _ if self.is_undone(step) => StepStatus::RolledBack,
            _ if self.in_review(step).is_some() => StepStatus::NeedsReview,
            _ if undo.phase == Phase::Running => StepStatus::Running,
            Phase::Running => StepStatus::Running,
            Phase::Paused | Phase::Unknown => StepStatus::NeedsReview,
            Phase::Pending => StepStatus::Pending,
            Phase::Done => StepStatus::Completed,
            Phase::Failed => StepStatus::Failed,
            Phase::Skipped => StepStatus::Skipped,
        }
    }

    /// Whether the run waits for nothing but a driver, so that one may start it unasked.
    pub fn is_due(&self) -> bool {
        matches!(self.status, RunStatus::Approved | RunStatus::Running)
            && !self.is_cancelled
            && !self.waits_for_agent()
    }

    /// Whether it is a session's call, which is made only while its agent asks for it. Anyone may roll it back.
    pub fn waits_for_agent(&self) -> bool {
        self.submission.session.is_some() && self.rollback.is_none()
    }

    /// Whether it is a call that a coding agent makes itself.
    pub fn is_hosted(&self) -> bool {
        self.submission.session.as_ref().is_some_and(|session| session.setup == Membership::HOSTED)
    }

    /// Whether the run may start now.
    pub fn is_approved(&self, now: Time) -> bool {
        let mut valid = self.approvals.iter().filter(|approval| approval.holds_at(now));
        let count = valid.clone().count();
        self.has_started || count >= self.terms.quorum.max(1) || valid.any(|approval| approval.by.is_none())
    }

    /// The calls that use the step's result, and that may yet be made.
    pub fn users_of(&self, step: usize) -> impl Iterator<Item = CallId> {
        let goes_forward = self.rollback.is_none() && !self.is_rejected;
        (0..self.steps.len()).flat_map(calls_of).filter(move |&user| {
            let may_be_made = goes_forward || user.undo && (user.step == step || self.may_stand(user.step));
            let may_be_made = may_be_made
                && (self.terms.outline.stands_for_calls(user.step)
                    || self.call(user).phase != Phase::Done && !user.undo);
            let uses = |used: &usize| {
                *used == step || self.terms.outline.items(*used).is_some_and(|items| items.contains(&step))
            };
            may_be_made && self.terms.call(user).is_some_and(|call| call.results.iter().any(uses))
        })
    }

    /// Whether nothing is left for a start to do.
    pub fn is_over(&self) -> bool {
        self.status == RunStatus::RolledBack
            || self.status == RunStatus::Completed && self.to_undo().is_empty()
    }

    /// Whether no start can follow, unless someone asks for a rollback.
    pub fn is_closed(&self) -> bool {
        self.is_over() || self.is_rejected && self.rollback.is_none()
    }

    /// Whether a new run of the same plan could repeat an effect that this one has not seen through.
    pub fn has_loose_ends(&self) -> bool {
        let is_rolled_back =
            self.status.is_finished() && self.rollback.as_ref().or(self.idle_rollback.as_ref()).is_some();
        let is_loose = |step: usize| {
            let call = &self.steps[step].call;
            let may_have_acted = if is_rolled_back {
                self.may_stand(step) && self.terms.writes(step)
            } else {
                call.attempts > call.unsent
            };
            may_have_acted && !self.terms.is_safe_to_repeat(CallId { step, undo: false })
        };
        self.status != RunStatus::Completed && (0..self.steps.len()).any(is_loose)
    }

    /// The status of a run that has stopped with no call in review, and has undone nothing.
    pub(crate) fn status_going_forward(&self) -> RunStatus {
        if self.is_rejected {
            RunStatus::Rejected
        } else if (0..self.steps.len())
            .all(|step| self.is_finished_with(step) || self.terms.outline.is_pattern(step))
        {
            RunStatus::Completed
        } else if self.is_cancelled {
            RunStatus::Cancelled
        } else {
            RunStatus::Failed
        }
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

fn calls_of(step: usize) -> impl Iterator<Item = CallId> {
    [false, true].into_iter().map(move |undo| CallId { step, undo })
}
