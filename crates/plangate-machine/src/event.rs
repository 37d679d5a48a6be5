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
    /// The driver of the journal's last calls is gone, and so are those calls.
    Recover,
    /// A driver takes the run up, with the options of last time unless it brings others.
    Start { driver: Option<String>, options: Option<Options> },
    /// The answer to [`Command::Check`].
    Verdict { call: CallId, verdict: Verdict },
    /// The answer to [`Command::Call`].
    Outcome { call: CallId, attempt: u32, outcome: Outcome },
    /// Someone settles the step's call that is in review.
    Resolve { step: usize, resolution: Resolution, result: Option<Output>, by: Decider },
    /// Someone asks that no more calls start.
    Cancel { by: String },
    /// Someone turns the run around. The next start undoes what came after the step `to`, or everything.
    Rollback { by: String, to: Option<usize> },
    /// The driver is about to drop the run's results and saved files.
    Prune,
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
pub enum Outcome {
    /// The tool did its work.
    Done(Output),
    /// It did not. `left` is false if the call never reached it; `retry_after` is in milliseconds.
    Failed { error: String, left: bool, retry_after: Option<u64> },
    /// Nobody can tell.
    Unknown { error: String, retry_after: Option<u64> },
}
