//! Errors specific to running on a cluster.

use std::error::Error;

/// Why a request to a cluster failed. It is wrapped in [`plangate::Error::Driver`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum ClusterError {
    #[error("cannot read the settings for Temporal: {0}")]
    Settings(String),
    #[error("cannot reach Temporal at {address}: {reason}")]
    Unreachable { address: String, reason: String },
    /// The server rejected a request, or the connection failed.
    #[error("Temporal did not serve the request: {0}")]
    Server(String),
    #[error("no worker has this policy: start `plangate worker` with it (task queue {0})")]
    NoWorker(String),
    #[error("no worker answered for run {0}: a `plangate worker` with the run's policy must be up")]
    NoAnswer(String),
    /// The plan needs a feature that a cluster lacks, or exceeds one of its limits.
    #[error("this plan cannot run on Temporal: {0}")]
    Unfit(String),
    /// The request failed a worker's own check.
    #[error("the worker refused: {0}")]
    Refused(String),
    #[error("the workflow of run {0} is closed, so the run can only be read")]
    Closed(String),
    #[error("the journal of run {0} cannot be read")]
    Unreadable(String),
    #[error("the history does not replay: {0}")]
    Replay(String),
}

impl ClusterError {
    pub(crate) fn server(error: impl Error) -> Self {
        Self::Server(root_cause(&error))
    }
}

impl From<ClusterError> for plangate::Error {
    fn from(error: ClusterError) -> Self {
        Self::Driver(Box::new(error))
    }
}

/// The innermost message, since the layers around it say little more than "transport error".
pub(crate) fn root_cause(error: &dyn Error) -> String {
    match error.source() {
        Some(source) => match source.downcast_ref::<temporalio_client::tonic::Status>() {
            Some(status) if status.source().is_none() => status.message().to_owned(),
            _ => root_cause(source),
        },
        None => error.to_string(),
    }
}
