//! The crate's error type. A failed step is not an error: it is part of a run's status.

use std::io;
use std::path::{Path, PathBuf};

use crate::{InputError, Refusal, Report, RunStatus};

/// Why plangate could not do what was asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Error {
    /// A plan, policy, context or key cannot be used.
    #[error(transparent)]
    Input(#[from] InputError),
    /// The plan has violations, so it cannot be approved or run.
    #[error("the plan is invalid: {}", first_fault(.0))]
    Invalid(Box<Report>),
    /// The run's state does not allow the operation.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// A new run of the plan could repeat the effects of an earlier, unfinished run.
    #[error("run {run_id} (status `{}`) is unfinished, and {}", status.as_str(), repeating(steps))]
    Unfinished {
        run_id: String,
        status: RunStatus,
        /// The new plan's steps whose calls the earlier run already made. Empty if both runs have the same plan.
        steps: Vec<String>,
    },
    #[error("this idempotency key was used for another plan, in run {0}")]
    KeyReused(String),
    #[error("no run matches `{0}`")]
    NoSuchRun(String),
    /// A call was sent, but its outcome could not be stored.
    #[error("the call was sent as run {run_id}, but what came of it cannot be recorded: {reason}")]
    Unrecorded { run_id: String, reason: Box<Error> },
    #[error("no session is named `{0}`")]
    NoSuchSession(String),
    #[error("calls of several agents are waiting, so `last` could mean any of them: name one of the runs {}", .0.join(", "))]
    SeveralWaiting(Vec<String>),
    #[error("run {0} is a call of a session, and is made only while its agent asks for it")]
    AgentsCall(String),
    #[error(
        "the budget `{0}` is over a rolling time, which spans one local store: Temporal, and a gate with no store, cannot hold it"
    )]
    BudgetNeedsStore(String),
    #[error("{0} rests on one machine's store and disk: Temporal, and a gate with no store, cannot have it")]
    NeedsStore(&'static str),
    /// The workspace's contents cannot be saved, or its state does not allow a rollback.
    #[error("{0}")]
    Workspace(String),
    /// A rollback would overwrite later changes to these paths, so it undid nothing.
    #[error("nothing was undone, because this has changed since: {}", .0.join(", "))]
    Changed(Vec<String>),
    #[error("several runs start with `{0}`: give more of the id")]
    AmbiguousRun(String),
    #[error(
        "run {0} is in use, by another process or by a command that one left running: wait until its calls have ended"
    )]
    Busy(String),
    /// A signature cannot be made, or is not accepted.
    #[error("{0}")]
    Signature(String),
    #[error("the secret `{0}` is not set: put it in the environment")]
    SecretNotSet(String),
    #[error("the policy does not list `{0}` under `secrets`")]
    SecretNotListed(String),
    /// An MCP server is unavailable, or two tools have the same name.
    #[error("{0}")]
    Tools(String),
    #[error("this gate has no store, so its runs live only in their handles")]
    NoStore,
    /// The store cannot be read or written at the moment.
    #[error("cannot use the store {}: {reason}", path.display())]
    Store { path: PathBuf, reason: String },
    /// The store does not hold what was written to it.
    #[error("the store {} is damaged: {reason}", path.display())]
    Damaged { path: PathBuf, reason: String },
    #[error("the store {} has format {version}, which needs a newer plangate", path.display())]
    NewerStore { path: PathBuf, version: i64 },
    /// The key that decrypts the store's encrypted data is missing or wrong.
    #[error("cannot use the key {}: {reason}", path.display())]
    Key { path: PathBuf, reason: String },
    /// An operating system call failed, other than one on the store.
    #[error("cannot {action}: {reason}")]
    System { action: String, reason: io::Error },
    /// Another process wrote to the run in the meantime.
    #[error("run {0} was changed by someone else: try again")]
    Conflict(String),
    /// An error from a driver other than the local one.
    #[error(transparent)]
    Driver(Box<dyn std::error::Error + Send + Sync>),
}

impl Error {
    /// Returns the error for a new run that could repeat what `run` did.
    pub fn unfinished(run: &plangate_machine::State) -> Self {
        Self::Unfinished { run_id: run.submission.run_id.clone(), status: run.status, steps: Vec::new() }
    }

    pub(crate) fn system(action: impl Into<String>) -> impl FnOnce(io::Error) -> Self {
        |reason| Self::System { action: action.into(), reason }
    }

    pub(crate) fn store(path: &Path, reason: impl ToString) -> Self {
        Self::Store { path: path.to_owned(), reason: reason.to_string() }
    }

    pub(crate) fn damaged(path: &Path, reason: impl ToString) -> Self {
        Self::Damaged { path: path.to_owned(), reason: reason.to_string() }
    }
}

fn repeating(steps: &[String]) -> String {
    match steps {
        [] => "a new run of its plan could repeat its effects".to_owned(),
        [step] => format!("has already made the call of step `{step}`"),
        steps => format!("has already made the calls of steps `{}`", steps.join("`, `")),
    }
}

fn first_fault(report: &Report) -> String {
    match (report.violations.first(), &report.error) {
        (Some(found), _) => format!("{}: {}", found.rule, found.message),
        (None, Some(error)) => error.clone(),
        (None, None) => format!("its risk score is {}", report.risk_score),
    }
}
