//! What came of a call.

use std::time::Duration;

use serde_json::Value;

/// The largest result that is read: 16 MiB.
pub const MAX_RESULT_BYTES: usize = 16 << 20;

/// How errors name a result above [`MAX_RESULT_BYTES`].
pub(crate) const TOO_LARGE: &str = "over the limit of 16 MiB";

/// What came of one call.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// The tool did its work and gave this result.
    Done(Value),
    /// The tool said that it failed, or the call never reached it.
    Failed(Failure),
    /// The call left, and nobody can tell whether it had its effect.
    Unknown {
        /// What happened.
        error: String,
        /// The response, if there was one (HTTP 5xx).
        result: Option<Value>,
        /// How long the server asks us to wait.
        retry_after: Option<Duration>,
    },
}

/// A call that is known to have failed.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{error}")]
pub struct Failure {
    /// What happened.
    pub error: String,
    /// The output of a command that exited non-zero (with `exit_code`), or an HTTP response (with `status`).
    pub result: Option<Value>,
    /// False if the call surely never reached the tool.
    pub left: bool,
    /// How long the server asks us to wait.
    pub retry_after: Option<Duration>,
}

impl Outcome {
    pub(crate) fn unknown(error: impl Into<String>) -> Self {
        Self::Unknown { error: error.into(), result: None, retry_after: None }
    }
}

impl Failure {
    /// The call never reached the tool.
    pub(crate) fn unsent(error: impl Into<String>) -> Self {
        Self { error: error.into(), result: None, left: false, retry_after: None }
    }

    /// The tool got the call and failed.
    pub(crate) fn reported(error: impl Into<String>) -> Self {
        Self { left: true, ..Self::unsent(error) }
    }
}

impl From<Failure> for Outcome {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}
