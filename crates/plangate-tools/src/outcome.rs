//! The outcome of a call.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;

/// The largest result that is read: 16 MiB.
pub const MAX_RESULT_BYTES: usize = 16 << 20;

/// How errors name a result above [`MAX_RESULT_BYTES`].
pub(crate) const TOO_LARGE: &str = "over the limit of 16 MiB";

/// Maps each field of a result in which U+FFFD replaced undecodable bytes to the reason.
///
/// The empty key means the whole result.
pub type Undecodable = BTreeMap<String, String>;

/// The outcome of one call.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// The tool did its work and gave this result.
    Done(Value),
    /// The tool said that it failed, or the call never reached it.
    Failed(Failure),
    /// The call was sent, and nobody can tell whether it had its effect.
    Unknown {
        /// What happened.
        error: String,
        /// The response (HTTP 5xx), or what a command printed before it was stopped.
        result: Option<Value>,
        /// How long the server asks us to wait.
        retry_after: Option<Duration>,
    },
    /// Wraps another outcome whose result lost bytes in decoding.
    Lossy {
        /// The wrapped outcome.
        outcome: Box<Self>,
        /// The fields that lost bytes.
        undecodable: Undecodable,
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
    /// Wraps the outcome in `Lossy`, unless `undecodable` is empty.
    pub(crate) fn marked(self, undecodable: Undecodable) -> Self {
        if undecodable.is_empty() { self } else { Self::Lossy { outcome: Box::new(self), undecodable } }
    }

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

/// `bytes` as text. If they are not UTF-8, the text has U+FFFD in places, and `field` is noted as undecodable.
pub(crate) fn decode_utf8(bytes: &[u8], field: &str, undecodable: &mut Undecodable) -> String {
    let text = String::from_utf8_lossy(bytes);
    if matches!(text, Cow::Owned(_)) {
        undecodable.insert(field.to_owned(), "it is not UTF-8".to_owned());
    }
    text.into_owned()
}

impl From<Failure> for Outcome {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}
