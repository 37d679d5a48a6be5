//! Why a request was turned down.

use std::fmt;

use axum::http::StatusCode;
use plangate::{Error, InputError, Refusal, Report};
use plangate_check::render;
use serde::Serialize;

/// Why a request was turned down. This is the body of every error of the API.
#[derive(Debug, Serialize)]
pub struct Problem {
    #[serde(skip)]
    pub(crate) status: StatusCode,
    /// An error code for programs to match on.
    pub code: &'static str,
    /// What is wrong, for people and models.
    pub error: String,
    /// The check report, if the request failed because the plan is invalid.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub report: Option<Box<Report>>,
}

pub(crate) type Result<T, E = Problem> = std::result::Result<T, E>;

impl Problem {
    pub(crate) fn new(status: StatusCode, code: &'static str, error: impl ToString) -> Self {
        Self { status, code, error: error.to_string(), report: None }
    }

    pub(crate) fn bad_request(error: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "bad_request", error)
    }

    pub(crate) fn forbidden(error: impl ToString) -> Self {
        Self::new(StatusCode::FORBIDDEN, "forbidden", error)
    }

    pub(crate) fn not_found(error: impl ToString) -> Self {
        Self::new(StatusCode::NOT_FOUND, "not_found", error)
    }

    pub(crate) fn too_many(error: impl ToString) -> Self {
        Self::new(StatusCode::TOO_MANY_REQUESTS, "too_many", error)
    }

    pub(crate) fn internal(error: impl ToString) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "internal", error)
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let (status, code) = match error {
            Error::Invalid(report) => {
                let hints = render::repair(&report);
                let problem = Self::new(StatusCode::UNPROCESSABLE_ENTITY, "invalid_plan", hints);
                return Self { report: Some(report), ..problem };
            }
            Error::Input(error) => return error.into(),
            Error::AmbiguousRun(_) => return Self::bad_request(error),
            Error::NoSuchRun(_) | Error::NoSuchSession(_) => return Self::not_found(error),
            Error::Refused(Refusal::OtherDigest) => (StatusCode::CONFLICT, "stale_digest"),
            Error::Refused(Refusal::OwnPlan) => (StatusCode::FORBIDDEN, "own_plan"),
            Error::Refused(Refusal::SignatureNeeded) | Error::Signature(_) => {
                (StatusCode::FORBIDDEN, "signature_needed")
            }
            Error::Refused(_) | Error::AgentsCall(_) | Error::Busy(_) | Error::Conflict(_) => {
                (StatusCode::CONFLICT, "refused")
            }
            Error::Unfinished { .. } => (StatusCode::CONFLICT, "unfinished_run"),
            Error::Changed(_) => (StatusCode::CONFLICT, "files_changed"),
            Error::Workspace(_) => (StatusCode::CONFLICT, "refused"),
            Error::KeyReused(_) => (StatusCode::CONFLICT, "key_reused"),
            Error::SecretNotSet(_)
            | Error::SecretNotListed(_)
            | Error::Tools(_)
            | Error::Store { .. }
            | Error::Key { .. } => (StatusCode::SERVICE_UNAVAILABLE, "unavailable"),
            _ => return Self::internal(error),
        };
        Self::new(status, code, error)
    }
}

impl From<InputError> for Problem {
    fn from(error: InputError) -> Self {
        Self::bad_request(error)
    }
}

impl From<rusqlite::Error> for Problem {
    fn from(error: rusqlite::Error) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "unavailable", format!("cannot use the store: {error}"))
    }
}

impl From<std::io::Error> for Problem {
    fn from(error: std::io::Error) -> Self {
        Self::internal(error)
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.error)
    }
}

impl std::error::Error for Problem {}
