//! What clients, workflows and workers send each other. Histories hold it, so a change must still read the old.

use plangate::{CallId, Decision, Error, Listing, Options, Refusal};
use plangate_machine::{Submission, Terms, Time};
use serde::{Deserialize, Serialize};

use crate::ClusterError;

/// The key of a run's [`Card`] in its workflow's memo, and of the latest run's id in a marker's.
pub(crate) const MEMO: &str = "plangate";

/// The error of a call that was still waiting for a worker when its run was cancelled.
pub(crate) const CANCELLED: &str = "the run was cancelled before the call was sent";

/// What a run's workflow starts with.
#[derive(Clone, Serialize, Deserialize)]
pub struct Intake {
    /// The policy that the submitter checked the plan under.
    pub policy_digest: String,
    pub submission: Submission,
}

/// A worker's word that it has checked a plan and found it valid.
#[derive(Serialize, Deserialize)]
pub struct Admission {
    pub terms: std::sync::Arc<Terms>,
    /// The cluster's limit on the events of one history.
    pub history_events: u32,
}

/// What a client asks of a run.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunRequest {
    /// `hidden` says where a result in the decision has placeholders for secrets.
    Decide { decision: Decision, hidden: Vec<usize> },
    /// Starts the run, unless it has been started since the record numbered `after`.
    Start { driver: Option<String>, options: Option<Options>, after: u64 },
}

/// A handler's answer. The SDK would take a bare `Err` for a failure of its own, and keep only its text.
#[derive(Serialize, Deserialize)]
pub struct HandlerResult<T>(pub Result<T, RequestError>);

/// Why a request, or a check on a worker, came to nothing.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RequestError {
    Refused(Refusal),
    Signature(String),
    Other(String),
}

/// What a workflow asks a worker about its run.
#[derive(Serialize, Deserialize)]
pub struct Question<T> {
    pub about: T,
    /// The number and the time of the run's last record.
    pub as_of: (u64, Time),
    pub now: Time,
}

/// One attempt at a call. The worker reads all else from the journal.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct CallOrder {
    pub call: CallId,
    pub attempt: u32,
    /// How many bytes its result may take.
    pub room: usize,
}

/// What is known of a run without asking a worker.
#[derive(Serialize, Deserialize)]
pub(crate) struct Card {
    pub listing: Listing,
    pub has_loose_ends: bool,
}

/// Whether the decision starts the run, if that is all that the run waits for.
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
