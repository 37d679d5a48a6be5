//! The machine's inputs (events) and outputs (commands).

use std::sync::Arc;

use plangate_check::{CallId, Payment, Verdict};
use serde::{Deserialize, Serialize};

use crate::{Decider, Options, Output, Resolution, Terms, Time};

/// Something that a person decided or a driver saw.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Event {
    /// An earlier run completed this step. Only before the first approval by a person.
    Seed { step: usize, result: Output, payments: Vec<Payment> },
    /// Someone approves the run with this digest. Its lifetime counts from `given_at`.
    Approve { by: Decider, digest: String, given_at: Time },
    /// Someone refuses the plan.
    Reject { by: String, reason: String },
    /// The run must be approved again, under new `terms` if there are any.
    Reopen { reason: String, terms: Option<Arc<Terms>> },
    /// The previous driver died, so its in-flight calls are lost. Also completes a cancel that it had begun.
    Recover,
    /// A driver starts or resumes the run, with the previous options if `options` is `None`. This clears a cancel, so a
    /// driver that starts runs automatically must start only those that are [due](crate::State::is_due).
    Start {
        driver: Option<String>,
        options: Option<Options>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        by: Option<String>,
    },
    /// The answer to [`Command::Check`].
    Verdict { call: CallId, verdict: Verdict },
    /// The answer to [`Command::Call`].
    Outcome { call: CallId, attempt: u32, outcome: AttemptOutcome },
    /// Someone decides the outcome of the step's call, which is in review or in doubt.
    Resolve { step: usize, resolution: Resolution, result: Option<Output>, by: Decider },
    /// Someone asks that no more calls start.
    Cancel { by: String },
    /// Someone requests a rollback. The next start undoes the steps after `to` (all, if `None`), except those in
    /// `skip`. With an `objection`, the undo calls must be approved first.
    Rollback {
        by: String,
        to: Option<usize>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        skip: Vec<usize>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        objection: Option<Objection>,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        force: bool,
    },
    /// The driver is about to drop the run's results and saved files.
    Prune,
    /// The driver is about to drop the run's checkpoints.
    DropChanges,
}

/// A change that a run's approvals do not cover, so that it must be approved again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Objection {
    /// What has changed.
    pub reason: String,
    /// The new terms to approve.
    pub terms: Arc<Terms>,
}

impl From<Objection> for Event {
    fn from(Objection { reason, terms }: Objection) -> Self {
        Self::Reopen { reason, terms: Some(terms) }
    }
}

/// Something for the driver to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    /// Run the second check. No other command is issued until its verdict, so each check sees all earlier payments.
    Check(CallId),
    /// Store the new entries, then send the call once.
    Call {
        /// Which call.
        call: CallId,
        /// The attempt number, starting at 1.
        attempt: u32,
    },
}

/// The outcome of an attempt, after `expect` and the limits have been applied.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum AttemptOutcome {
    /// The call succeeded.
    Done(Output),
    /// The call failed. `left` is false if it never reached the tool; `retry_after` is in milliseconds.
    Failed {
        error: String,
        left: bool,
        retry_after: Option<u64>,
        /// Any output from the failed call, such as a command's stdout and stderr.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        result: Option<Box<Output>>,
    },
    /// The call may or may not have taken effect.
    Unknown {
        error: String,
        retry_after: Option<u64>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        result: Option<Box<Output>>,
        /// Whether a person must review the call even if its tool is safe to repeat.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        needs_review: bool,
        /// Whether the call may still be under way, because only contact with it was lost.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        may_be_running: bool,
    },
}

impl AttemptOutcome {
    /// The outcome of a call that never reached its tool.
    pub fn unsent(error: impl ToString) -> Self {
        Self::Failed { error: error.to_string(), left: false, retry_after: None, result: None }
    }

    /// The outcome of a call that has ended, and may have had its effect.
    pub fn unknown(error: impl ToString) -> Self {
        let error = error.to_string();
        Self::Unknown { error, retry_after: None, result: None, needs_review: false, may_be_running: false }
    }
}
