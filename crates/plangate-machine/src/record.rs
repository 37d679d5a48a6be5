//! The types of the journal's entries.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use plangate_check::{CallId, Payment, Verdict, glob_matches};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Disposition, Options, RunStatus, Submission, Terms, Time, Warning};

/// One record, with its place in the run's journal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// The entry's sequence number in its run, starting at 1.
    pub seq: u64,
    /// When it was recorded.
    pub at: Time,
    /// What happened.
    #[serde(flatten)]
    pub record: Record,
    /// The record's result, if any. It is separate so that pruning can drop it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result: Option<Arc<Output>>,
}

/// Something that happened to a run. Steps are named by their index in the plan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Record {
    /// A valid plan was submitted. Always the first record.
    Submitted { submission: Arc<Submission>, terms: Arc<Terms> },
    /// A step counts as completed, because an earlier run did it.
    Seeded { step: usize, payments: Vec<Payment> },
    /// Someone approved, or added a signature toward the quorum.
    Approved(Approval),
    /// Someone rejected the plan, which is final, or its rollback, which can be requested again.
    Rejected { by: String, reason: String },
    /// The approvals so far are void. With `terms`, the plan was checked anew.
    Reopened { reason: String, terms: Option<Arc<Terms>> },
    /// A driver started or resumed the run. `by` names the person who asked for that, if one did.
    Started {
        driver: Option<String>,
        options: Options,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        by: Option<String>,
    },
    /// The second check judged a call's real values.
    Checked { call: CallId, verdict: Verdict, ruling: Ruling },
    /// A call is about to be sent.
    Intent {
        call: CallId,
        attempt: u32,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        payments: Vec<Payment>,
    },
    /// An attempt ended. `unknown`: it may have taken effect despite the error. `unsent`: it never reached its tool.
    /// `runs_until`: it may still be running until that time.
    Ended {
        call: CallId,
        then: Then,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        error: Option<String>,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        unknown: bool,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        unsent: bool,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        runs_until: Option<Time>,
    },
    /// A step will not run. If `ruled_out`, the cause is a false `when`, which is not a failure. Otherwise a dependency
    /// did not complete.
    Skipped {
        step: usize,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        ruled_out: bool,
    },
    /// A loop's list is known, and is the entry's result. Steps for its items are appended unless they already exist.
    Unrolled { step: usize, items: usize },
    /// Someone resolved a call in review or, if `settles` is false, added a signature toward the quorum for that.
    Resolved { call: CallId, resolution: Resolution, by: Decider, settles: bool },
    /// Someone asked that no more calls start.
    Cancelled { by: String },
    /// A rollback was requested. It undoes the steps after `to` (all, if `None`), except those in `skip`. With `force`,
    /// it also restores files that have changed since.
    RollbackAsked {
        by: Option<String>,
        to: Option<usize>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        skip: Vec<usize>,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        force: bool,
    },
    /// Someone asked for a rollback that had no undo to call, so the run stays as it was.
    NothingToUndo {
        by: String,
        to: Option<usize>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        skip: Vec<usize>,
    },
    /// The run stopped, with no call in flight.
    Stopped { status: RunStatus },
    /// The run's results and saved files were dropped.
    Pruned,
    /// The run's checkpoints were dropped, for their age or to make room.
    ChangesDropped,
}

/// A tool's result, with placeholders where it held secrets.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Output {
    /// The result.
    pub value: Value,
    /// The positions of the placeholders, to distinguish them from text that only looks like one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hidden: Vec<usize>,
    /// Maps each field in which U+FFFD replaced undecodable bytes to the reason. The empty key means the whole result.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub undecodable: BTreeMap<String, String>,
    /// The JSON-RPC answer that a proxy gave its agent, for a client that asks again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub relayed: Option<String>,
    /// Credentials in the result that only its session could recognise, kept so that views of the run can mask them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub credentials: Vec<String>,
    /// For an undo call, what it could not undo. The journal stores this as the `error` of the completed call.
    #[serde(skip)]
    pub remains: Option<String>,
}

/// One party's consent to a run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Approval {
    /// The approver, or `None` for the policy's `auto`.
    pub by: Option<Decider>,
    /// The digest that it is for.
    pub digest: String,
    /// When it lapses, unless the run has started.
    pub expires_at: Option<Time>,
}

/// Who made a decision.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decider {
    /// A user's name, or the principal of a key.
    pub name: String,
    /// Their signature, which the driver has verified.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signature: Option<Signature>,
}

/// An SSH signature.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signature {
    /// The fingerprint of the key.
    pub key: String,
    /// The signature, as `ssh-keygen -Y sign` writes it.
    pub armored: String,
}

/// What a verdict means for its call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ruling {
    /// The call may be sent.
    Pass,
    /// A person must accept a warning first.
    Pause,
    /// A violation fails the step.
    Refuse,
}

/// What happens to a call after an attempt ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Then {
    /// The call is done.
    Done,
    /// It is tried again, no earlier than this.
    RetryAt(Time),
    /// Its driver died, and the next driver retries it.
    Resume,
    /// It has failed.
    Fail,
    /// A person must decide its outcome.
    Review,
}

/// A person's decision on a call in review.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Resolution {
    /// It had its effect.
    Done,
    /// Send it again.
    Retry,
    /// Count it as failed.
    Failed,
    /// Send it despite the warnings that paused it.
    Accept,
}

impl Record {
    /// The step that the record is about.
    pub fn step(&self) -> Option<usize> {
        match self {
            Self::Seeded { step, .. } | Self::Skipped { step, .. } | Self::Unrolled { step, .. } => {
                Some(*step)
            }
            Self::RollbackAsked { to, .. } | Self::NothingToUndo { to, .. } => *to,
            Self::Checked { call, .. }
            | Self::Intent { call, .. }
            | Self::Ended { call, .. }
            | Self::Resolved { call, .. } => Some(call.step),
            _ => None,
        }
    }
}

impl Ruling {
    /// Refuses on any violation, pauses on a warning that is not in `seen`, and otherwise passes.
    pub fn of(verdict: &Verdict, seen: &BTreeSet<Warning>) -> Self {
        if !verdict.violations.is_empty() {
            Self::Refuse
        } else if verdict.warnings.iter().all(|warning| Warning::is_among(warning, seen)) {
            Self::Pass
        } else {
            Self::Pause
        }
    }
}

impl From<Ruling> for Disposition {
    fn from(ruling: Ruling) -> Self {
        match ruling {
            Ruling::Pass => Self::Made,
            Ruling::Pause => Self::Held,
            Ruling::Refuse => Self::Refused,
        }
    }
}

impl Decider {
    /// The fingerprint of the key that signed.
    pub fn key(&self) -> Option<&str> {
        self.signature.as_ref().map(|signature| signature.key.as_str())
    }

    /// Whether the two count once toward a quorum: they share a key, or a principal of `allowed_signers`.
    pub fn is_same_party(&self, other: &Self) -> bool {
        let covers = |one: &Self, other: &Self| {
            one.name.split(',').any(|pattern| other.name.split(',').any(|name| glob_matches(pattern, name)))
        };
        // Two keys under a pattern such as `*@example.com` may be one person's.
        self.key() == other.key() || covers(self, other) || covers(other, self)
    }
}

impl Approval {
    pub(crate) fn holds_at(&self, now: Time) -> bool {
        self.expires_at.is_none_or(|end| now < end)
    }
}
