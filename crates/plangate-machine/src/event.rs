//! What goes into the machine, and what comes out.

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
    /// The driver of the journal's last calls is gone, and so are those calls. A cancel that it had begun is finished.
    Recover,
    /// A driver takes the run up, with the options of last time unless it brings others. It lifts a cancel, so a
    /// driver that starts runs unasked starts only those that are [due](crate::State::is_due).
    Start { driver: Option<String>, options: Option<Options> },
    /// The answer to [`Command::Check`].
    Verdict { call: CallId, verdict: Verdict },
    /// The answer to [`Command::Call`].
    Outcome { call: CallId, attempt: u32, outcome: AttemptOutcome },
    /// Someone says what came of the step's call, which is in review or in doubt.
    Resolve { step: usize, resolution: Resolution, result: Option<Output>, by: Decider },
    /// Someone asks that no more calls start.
    Cancel { by: String },
    /// Someone turns the run around. The next start undoes what came after the step `to`, or everything, but for
    /// the steps in `skip`. With an `objection`, those undo calls must be approved first.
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

/// Why a run's approvals do not cover what it would now do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Objection {
    /// What has changed.
    pub reason: String,
    /// What is to be approved instead.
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
    /// Run the second check. No other command comes until it is answered, so payments see each other.
    Check(CallId),
    /// Store the new entries, then make the call once.
    Call {
        /// Which call.
        call: CallId,
        /// Counts its attempts from 1.
        attempt: u32,
    },
}

/// What came of an attempt, once `expect` and the limits have had their say.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum AttemptOutcome {
    /// The tool did its work.
    Done(Output),
    /// It did not. `left` is false if the call never reached it; `retry_after` is in milliseconds.
    Failed {
        error: String,
        left: bool,
        retry_after: Option<u64>,
        /// What the tool gave all the same, such as a failing command's two streams.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        result: Option<Box<Output>>,
    },
    /// Nobody can tell.
    Unknown {
        error: String,
        retry_after: Option<u64>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        result: Option<Box<Output>>,
        /// Whether a person must look at it even if its tool is safe to repeat.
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
