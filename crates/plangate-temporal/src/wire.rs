//! The messages between clients, workflows and workers. Histories store them, so changes must be backward compatible.

use plangate::{CallId, Decision, Error, Listing, Options, Refusal};
use plangate_machine::{Submission, Terms, Time};
use serde::{Deserialize, Serialize};

use crate::ClusterError;

/// The memo key for a run workflow's [`Card`], and for the latest run's id in a marker workflow.
pub(crate) const MEMO: &str = "plangate";

/// The error of a call that was still waiting for a worker when its run was cancelled.
pub(crate) const CANCELLED: &str = "the run was cancelled before the call was sent";

/// The input of a run's workflow.
#[derive(Clone, Serialize, Deserialize)]
pub struct Intake {
    /// The policy that the submitter checked the plan under.
    pub policy_digest: String,
    pub submission: Submission,
}

/// A worker's confirmation that it has checked a plan and found it valid.
#[derive(Serialize, Deserialize)]
pub struct Admission {
    pub terms: std::sync::Arc<Terms>,
    /// The cluster's limit on the events of one history.
    pub history_events: u32,
}

/// A client's request to a run's workflow.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunRequest {
    /// `hidden` says where a result in the decision has placeholders for secrets.
    Decide { decision: Decision, hidden: Vec<usize> },
    /// Starts the run, unless it has been started since the record numbered `after`.
    Start {
        driver: Option<String>,
        options: Option<Options>,
        after: u64,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        by: Option<String>,
    },
}

/// Wraps a handler's result, because the SDK would treat a bare `Err` as its own failure and keep only the text.
#[derive(Serialize, Deserialize)]
pub struct HandlerResult<T>(pub Result<T, RequestError>);

/// Why a request, or a check on a worker, failed.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RequestError {
    Refused(Refusal),
    Signature(String),
    Other(String),
}

/// The input of an activity that asks a worker about the run.
#[derive(Serialize, Deserialize)]
pub struct Question<T> {
    pub about: T,
    /// The sequence number and timestamp of the run's last record.
    pub as_of: (u64, Time),
    pub now: Time,
}

/// One attempt at a call. The worker reads all else from the journal.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct CallOrder {
    pub call: CallId,
    pub attempt: u32,
    /// The most bytes that the call's result may use.
    pub room: usize,
}

/// A run's summary, stored in the workflow's memo so that it can be read without a worker.
#[derive(Serialize, Deserialize)]
pub(crate) struct Card {
    pub listing: Listing,
    pub has_loose_ends: bool,
}

/// Whether this kind of decision starts the run when nothing else is blocking it.
pub(crate) fn may_start(decision: &Decision) -> bool {
    matches!(decision, Decision::Approve { .. } | Decision::Resolve { .. } | Decision::Rollback { .. })
}

impl Card {
    pub fn of(memo: &temporalio_common::Memo) -> Option<Self> {
        memo.get(MEMO).ok()?
    }
}

impl From<Refusal> for RequestError {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<Error> for RequestError {
    fn from(error: Error) -> Self {
        match error {
            Error::Refused(refusal) => Self::Refused(refusal),
            Error::Signature(reason) => Self::Signature(reason),
            error => Self::Other(crate::limits::shorten(error.to_string())),
        }
    }
}

impl From<RequestError> for Error {
    fn from(fault: RequestError) -> Self {
        match fault {
            RequestError::Refused(refusal) => refusal.into(),
            RequestError::Signature(reason) => Self::Signature(reason),
            RequestError::Other(reason) => ClusterError::Refused(reason).into(),
        }
    }
}
