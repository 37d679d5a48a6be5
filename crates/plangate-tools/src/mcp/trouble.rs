//! Why a request got no result.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::text::with_tail;

pub(super) const METHOD_NOT_FOUND: i64 = -32601;
pub(super) const INTERNAL_ERROR: i64 = -32603;

pub(super) const CLOSED: &str = "it closed the connection";

/// Why a request got no result. Its text never includes the server's URL, which may hold a secret.
#[derive(Clone)]
pub(super) enum Trouble {
    /// The request surely never reached the server.
    Unsent(String),
    /// The request may have reached the server, but there is no readable response.
    Lost(String),
    Error(RpcError),
    /// An HTTP status that is no success, and the error in the response's body.
    Status {
        status: u16,
        retry_after: Option<Duration>,
        error: Option<RpcError>,
    },
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct RpcError {
    pub code: i64,
    #[serde(default)]
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<serde_json::Value>,
}

impl Trouble {
    pub(super) fn unreadable(error: &serde_json::Error) -> Self {
        // The message for a value of the wrong type would quote that value.
        let why = if error.is_data() { "it is not what MCP describes".to_owned() } else { error.to_string() };
        Self::Lost(format!("its answer cannot be read ({why})"))
    }

    pub(super) fn error(&self) -> Option<&RpcError> {
        match self {
            Self::Error(error) => Some(error),
            Self::Status { error, .. } => error.as_ref(),
            _ => None,
        }
    }

    /// Whether the server responded with a JSON-RPC error or an HTTP 4xx status.
    pub(super) fn is_refusal(&self) -> bool {
        matches!(self, Self::Error(_) | Self::Status { status: 400..500, .. })
    }
}

impl fmt::Display for Trouble {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unsent(text) | Self::Lost(text) => out.write_str(text),
            Self::Error(error) => error.fmt(out),
            Self::Status { status, error: None, .. } => write!(out, "it answered HTTP {status}"),
            Self::Status { status, error: Some(error), .. } => {
                write!(out, "it answered HTTP {status}, {error}")
            }
        }
    }
}

impl fmt::Display for RpcError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&with_tail(format!("error {}", self.code), &self.message))
    }
}
