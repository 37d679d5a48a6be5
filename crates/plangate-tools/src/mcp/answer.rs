//! What a server's answer, or the lack of one, says about a call.

use std::time::Duration;
use std::{fmt, io};

use rmcp::ServiceError;
use rmcp::model::{CallToolResult, ErrorCode};
use rmcp::transport::DynamicTransportError;
use rmcp::transport::streamable_http_client::StreamableHttpError;
use serde_json::{Value, json};

use super::connection::Connection;
use crate::outcome::TOO_LARGE;
use crate::text::{causes, json_or_text, text_of, with_tail};
use crate::{Failure, Outcome, http};

pub(super) const CLOSED: &str = "it closed the connection";

/// The errors that turn a request away. Any other, like HTTP 5xx, can come after the tool has acted.
const REFUSALS: [ErrorCode; 7] = [
    ErrorCode::PARSE_ERROR,
    ErrorCode::INVALID_REQUEST,
    ErrorCode::METHOD_NOT_FOUND,
    ErrorCode::INVALID_PARAMS,
    ErrorCode::HEADER_MISMATCH,
    ErrorCode::MISSING_REQUIRED_CLIENT_CAPABILITY,
    ErrorCode::UNSUPPORTED_PROTOCOL_VERSION,
];

pub(super) fn of_result(result: CallToolResult) -> Outcome {
    let texts: Vec<_> =
        result.content.iter().filter_map(|block| Some(block.as_text()?.text.as_str())).collect();
    let text = texts.join("\n");
    if result.is_error == Some(true) {
        let said = match &result.structured_content {
            Some(structured) if text.is_empty() => text_of(structured),
            _ => text.into(),
        };
        return Failure::reported(with_tail("the tool reported an error".into(), &said)).into();
    }
    Outcome::Done(match result.structured_content {
        Some(structured) => structured,
        None if result.content.is_empty() => Value::Null,
        None if texts.is_empty() => json!(result.content),
        None => json_or_text(text),
    })
}

pub(super) async fn of_error(server: &str, error: ServiceError, connection: &Connection) -> Outcome {
    let failed = |how: &dyn fmt::Display| format!("the call to MCP server `{server}` failed: {how}");
    match error {
        ServiceError::McpError(error) => {
            let message = with_tail(failed(&format_args!("error {}", error.code.0)), &error.message);
            if REFUSALS.contains(&error.code) {
                Failure::reported(message).into()
            } else {
                Outcome::unknown(message)
            }
        }
        ServiceError::TransportSend(error) => {
            let trouble = Trouble::of(&error);
            trouble.outcome(connection.explain(failed(&trouble)).await)
        }
        ServiceError::TransportClosed => Outcome::unknown(connection.explain(failed(&CLOSED)).await),
        ServiceError::ResponseTooLarge { .. } => {
            Outcome::unknown(failed(&format_args!("its answer is {TOO_LARGE}")))
        }
        error => Outcome::unknown(failed(&error)),
    }
}

/// Why a message got no JSON-RPC answer. It never names the server's URL, which may hold a secret.
pub(super) enum Trouble {
    Unsent(String),
    Status(u16, Option<Duration>),
    Lost(String),
}

impl Trouble {
    pub(super) fn of(error: &DynamicTransportError) -> Self {
        if let Some(error) = error.error.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
            return Self::of_http(error);
        }
        let mut io_errors = causes(&*error.error).filter_map(|cause| cause.downcast_ref::<io::Error>());
        if io_errors.any(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            return Self::Unsent(CLOSED.into());
        }
        Self::Lost(error.error.to_string())
    }

    fn of_http(error: &StreamableHttpError<reqwest::Error>) -> Self {
        match error {
            StreamableHttpError::Client(error) if error.is_connect() => {
                Self::Unsent(format!("cannot connect ({})", http::describe(error)))
            }
            StreamableHttpError::Client(error) => {
                Self::Lost(format!("the connection was lost ({})", http::describe(error)))
            }
            StreamableHttpError::HttpStatus(error) => {
                Self::Status(error.status, error.retry_after.as_deref().and_then(http::retry_after))
            }
            StreamableHttpError::AuthRequired(_) => Self::Status(401, None),
            StreamableHttpError::InsufficientScope(_) => Self::Status(403, None),
            StreamableHttpError::ResponseBodyTooLarge { .. } => {
                Self::Lost(format!("its answer is {TOO_LARGE}"))
            }
            error => Self::Lost(with_tail("it did not answer as an MCP server".into(), &error.to_string())),
        }
    }

    pub(super) fn is_refusal(&self) -> bool {
        matches!(self, Self::Status(400..500, _))
    }

    fn outcome(&self, error: String) -> Outcome {
        match *self {
            Self::Unsent(_) => Failure::unsent(error).into(),
            Self::Status(400..500, retry_after) => Failure { retry_after, ..Failure::reported(error) }.into(),
            Self::Status(_, retry_after) => Outcome::Unknown { error, result: None, retry_after },
            Self::Lost(_) => Outcome::unknown(error),
        }
    }
}

impl fmt::Display for Trouble {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unsent(text) | Self::Lost(text) => formatter.write_str(text),
            Self::Status(status, _) => write!(formatter, "it answered HTTP {status}"),
        }
    }
}
