//! Why the machine refused an event or a journal.

use serde::{Deserialize, Serialize};

use crate::RunStatus;

/// Why the machine refused an event or a journal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Refusal {
    #[error("the run is not approved")]
    NotApproved,
    #[error("the run cannot be {action}: its status is `{}`", status.as_str())]
    WrongStatus { action: String, status: RunStatus },
    #[error("the run has changed since it was reviewed: look at it again")]
    OtherDigest,
    #[error("the policy asks for signatures, and nothing else counts")]
    SignatureNeeded,
    #[error("nobody approves or resolves a plan that they submitted")]
    OwnPlan,
    #[error("the approval has expired: ask for a new request, and sign that")]
    Expired,
    #[error("the plan has no step `{0}`")]
    NoSuchStep(String),
    #[error("step `{0}` is not in review")]
    NotInReview(String),
    #[error("step `{0}` was paused before its call: accept the warning, or count the step as failed")]
    NotCalled(String),
    #[error("step `{0}` has no warning to accept: say whether its call is done, failed or to be retried")]
    NoWarning(String),
    #[error("step `{0}` is in review, and must be resolved first")]
    InReview(String),
    #[error("step `{0}` is not completed, so the run cannot be rolled back to it")]
    NotCompleted(String),
    #[error("step `{0}` has no effect that stands, so there is nothing to skip")]
    NotStanding(String),
    /// The request is still recorded, and the run's summary lists the effects that remain.
    #[error("the run has no step that can be undone")]
    NothingToUndo,
    #[error(
        "the call of step `{step}` may be under way for {seconds} more seconds: find out what came of it after that"
    )]
    MayBeRunning { step: String, seconds: u64 },
    #[error("the run's results were pruned, so it can no longer be resumed or rolled back")]
    Pruned,
    #[error("the run is not waiting for this answer")]
    NotAsked,
    #[error("record {0} of the run does not fit those before it")]
    Mismatch(u64),
}
