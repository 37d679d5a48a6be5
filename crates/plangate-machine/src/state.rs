//! The state of a run, computed from its journal.

use std::collections::BTreeSet;
use std::sync::Arc;

use plangate_check::{CallId, Finding, Stage};
use serde::{Deserialize, Serialize};

use crate::{
    Approval, Decider, Membership, Options, Output, Refusal, Resolution, Rollback, RunStatus, StepStatus,
    Submission, Terms, Time, Warning,
};

/// The state of a run, computed by folding its journal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct State {
    /// The submitted plan, with its context and options.
    pub submission: Arc<Submission>,
    /// The result of the latest plan check.
    pub terms: Arc<Terms>,
    /// `terms` as of the last approval request, without the loop items added since.
    pub asked_terms: Arc<Terms>,
    /// The run's status.
    pub status: RunStatus,
    /// The state of each step.
    pub steps: Vec<StepState>,
    /// The number of the latest entry.
    pub seq: u64,
    /// The time of the first entry.
    pub created_at: Time,
    /// The time of the latest entry, ignoring pruning.
    pub updated_at: Time,
    /// The `seq` of the last approval request. Signatures include it, so a new request invalidates them.
    pub asked_in: u64,
    /// The time of that entry.
    pub asked_at: Time,
    /// The approvals since then.
    pub approvals: Vec<Approval>,
    /// Whether the run has started under these approvals. After that, they do not expire.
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
    /// Whether the plan was rejected. Calls made before that can still be resolved and rolled back.
    pub is_rejected: bool,
    /// Set once a rollback has been requested.
    pub rollback: Option<Rollback>,
    /// A rollback since the latest start that had no undo to call, and so left the run as it was.
    pub idle_rollback: Option<Rollback>,
    /// Whether the results are gone.
    pub is_pruned: bool,
    /// Whether its checkpoints are gone.
    #[serde(default)]
    pub are_changes_dropped: bool,
    /// Whether the run has stopped on its failures, so that the next start retries the failed calls.
    pub(crate) failures_are_known: bool,
    /// The `seq` and time of each `Stopped` entry.
    pub stops: Vec<(u64, Time)>,
    /// Every send and end of a call, in order. The checker's `Memory` is a fold over this.
    pub trail: Vec<(CallId, Stage)>,
}

/// The state of one step.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StepState {
    /// Its call.
    pub call: CallState,
    /// Its undo.
    pub undo: CallState,
    /// The call's result or, for a loop, its list of items.
    pub result: Option<Arc<Output>>,
}

/// The state of one call, across its attempts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CallState {
    /// What it waits for, or how it ended.
    pub phase: Phase,
    /// How many times it was sent.
    pub attempts: u32,
    /// The last error or, for a completed undo, what it could not undo.
    pub error: Option<String>,
    /// The tool's output that came with `error`.
    pub output: Option<Arc<Output>>,
    /// Whether an attempt may have taken effect without confirmation, and nobody has resolved that.
    pub in_doubt: bool,
    /// Whether `in_doubt` was ever true.
    pub was_in_doubt: bool,
    /// The time until which an attempt may still be running, after contact with it was lost.
    pub runs_until: Time,
    /// The findings that refused or paused it.
    pub findings: Vec<Finding>,
    /// The signatures so far toward resolving it.
    pub votes: Vec<Vote>,
    /// The `seq` of the entry that last changed its phase.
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
    /// It is waiting to be scheduled.
    #[default]
    Pending,
    /// It was sent.
    Running,
    /// It was not sent, because of a warning that nobody has accepted.
    Paused,
    /// It was sent, and a person must decide its outcome.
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
    /// The resolution that they signed.
    pub resolution: Resolution,
    /// The result that they give the call.
    pub result: Option<Arc<Output>>,
}

impl CallState {
    /// Whether an attempt may have partly run. An attempt that a crash just interrupted is still recorded as running.
    pub fn may_have_begun(&self) -> bool {
        self.was_in_doubt || self.phase == Phase::Running
    }

    /// For how many more seconds a lost attempt may be running, and so must not be repeated.
    pub(crate) fn seconds_on_hold(&self, now: Time) -> Option<u64> {
        (self.phase != Phase::Done && self.runs_until > now).then(|| (self.runs_until - now).div_ceil(1000))
    }
}

impl State {
    /// The index of the step with this id.
    pub fn step_index(&self, id: &str) -> Result<usize, Refusal> {
        let found = (0..self.steps.len())
            .find(|&step| self.terms.steps[step].id == id && !self.terms.outline.is_pattern(step));
        found.ok_or_else(|| Refusal::NoSuchStep(id.to_owned()))
    }

    /// The state of one call of this run.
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

    /// The calls that cannot be made again yet, because a lost attempt may still be running, with the seconds left.
    pub fn on_hold(&self, now: Time) -> impl Iterator<Item = (CallId, u64)> {
        let calls = (0..self.steps.len()).flat_map(calls_of);
        calls.filter_map(move |call| Some((call, self.call(call).seconds_on_hold(now)?)))
    }

    /// Summarises the step's call and undo as one status.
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

    /// Whether the run needs only a driver, so that one may start it automatically.
    pub fn is_due(&self) -> bool {
        matches!(self.status, RunStatus::Approved | RunStatus::Running)
            && !self.is_cancelled
            && !self.waits_for_agent()
    }

    /// Whether the run is a session call, which is sent only while its agent is asking. False once a rollback is
    /// requested, because anyone may drive that.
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
            let may_be_made =
                goes_forward || user.undo && (user.step == step || self.effect_may_remain(user.step));
            let may_be_made = may_be_made
                && (self.terms.outline.stands_for_calls(user.step)
                    || self.call(user).phase != Phase::Done && !user.undo);
            let uses = |used: &usize| {
                *used == step || self.terms.outline.items(*used).is_some_and(|items| items.contains(&step))
            };
            may_be_made && self.terms.call(user).is_some_and(|call| call.results.iter().any(uses))
        })
    }

    /// Whether starting the run would have nothing to do.
    pub fn is_over(&self) -> bool {
        self.status == RunStatus::RolledBack
            || self.status == RunStatus::Completed && self.to_undo().is_empty()
    }

    /// Whether the run cannot be started again, except for a rollback.
    pub fn is_closed(&self) -> bool {
        self.is_over() || self.is_rejected && self.rollback.is_none()
    }

    /// Whether this run is incomplete and may have had an effect that a new run of the plan could not safely repeat.
    pub fn has_loose_ends(&self) -> bool {
        let is_rolled_back =
            self.status.is_finished() && self.rollback.as_ref().or(self.idle_rollback.as_ref()).is_some();
        let is_loose = |step: usize| {
            let call = &self.steps[step].call;
            let may_have_acted = if is_rolled_back {
                self.effect_may_remain(step) && self.terms.writes(step)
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
