//! `fs.read`, `fs.list`, `fs.write`, `fs.move` and `fs.delete`.

mod bounds;
mod change;
mod disk;
mod foresee;
mod lock;
mod read;
mod saved;
mod scratch;
mod tree;
mod undo;

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use plangate_changes::{Keep, os};
use plangate_check::{BuiltIn, FileCall};
use serde_json::{Value, json};

use crate::text::text_of;
use crate::{Failure, Outcome, ToolRequest};
use bounds::Bounds;
use change::FileOperation;
use disk::DiskError;

pub use lock::{TURN_VARIABLE, WorkspaceLock};
pub use saved::Saved;
pub use tree::MAX_SAVED_BYTES;

/// The file tools of one working directory.
pub(crate) struct FileTools {
    bounds: Bounds,
}

impl FileTools {
    pub(crate) fn new(cwd: &Path, allowed: &[PathBuf], protected: &[PathBuf], has_workspace: bool) -> Self {
        let mut bounds = Bounds::new(cwd, allowed, protected);
        // A command may hold the workspace lock for minutes, so only the call's own timeout ends the wait.
        if has_workspace {
            bounds.patience = Duration::MAX;
        }
        Self { bounds }
    }

    pub(crate) async fn call(self: Arc<Self>, request: ToolRequest<'_>) -> Outcome {
        let (tool, parameters) = (request.tool.to_owned(), request.parameters.clone());
        let (key, saved) = (request.idempotency_key.to_owned(), request.saved.cloned());
        let (started, timeout) = (Instant::now(), request.timeout);
        let work = tokio::task::spawn_blocking(move || {
            let call = file_call(&tool, &parameters).expect("the toolbox has read these parameters");
            let time_left = || timeout.saturating_sub(started.elapsed());
            conclude(self.perform(call, saved.as_deref(), &key, time_left), &cannot(call))
        });
        match tokio::time::timeout(timeout, work).await {
            Ok(Ok(outcome)) => outcome,
            Ok(Err(error)) => Outcome::unknown(format!("the call was interrupted: {error}")),
            Err(_) => Outcome::unknown(format!("the call timed out after {timeout:?}")),
        }
    }

    fn perform(
        &self,
        call: FileCall<'_>,
        saved: Option<&Saved>,
        key: &str,
        time_left: impl Fn() -> Duration,
    ) -> Result<Outcome, DiskError> {
        if let Some(change) = self.change(call)? {
            change.make(&self.bounds, saved, key, time_left)?;
        }
        Ok(match call {
            FileCall::Read { path } => Outcome::Done(read::file(&self.bounds.target(path)?)?),
            FileCall::List { path } => read::folder(&self.bounds.target(path)?)?,
            _ => Outcome::Done(receipt(call)),
        })
    }

    pub(crate) fn save(&self, tool: &str, parameters: &Value) -> Result<Option<Saved>, Failure> {
        let Some(call) = file_call(tool, parameters) else { return Ok(None) };
        self.change(call)
            .and_then(|change| change.map(|change| change.save(&self.bounds)).transpose())
            .map_err(|error| Failure::unsent(format!("{}: {error}", cannot(call))))
    }

    pub(crate) fn reuse(&self, tool: &str, parameters: &Value, saved: Saved) -> Option<Saved> {
        self.change(file_call(tool, parameters)?).ok()??.reuse(&self.bounds, saved)
    }

    pub(crate) fn restore(&self, saved: &Saved, keep: Option<&Keep<'_>>) -> Outcome {
        let path = saved.path().display().to_string();
        let result = undo::restore(&self.bounds, saved, keep).map(|()| Outcome::Done(json!({"path": path})));
        conclude(result, &format!("cannot restore `{path}`"))
    }

    pub(crate) fn is_protected(&self, path: &Path) -> bool {
        self.bounds.is_protected(path).unwrap_or(true)
    }

    /// Returns the call's file operation, or `None` if it only reads.
    fn change(&self, call: FileCall<'_>) -> io::Result<Option<FileOperation>> {
        Ok(Some(match call {
            FileCall::Read { .. } | FileCall::List { .. } => return Ok(None),
            FileCall::Write { path, content } => {
                FileOperation::Write(self.bounds.target(path)?, text_of(content).into_owned())
            }
            FileCall::Move { path, to } => {
                let of_destination =
                    |error| io::Error::other(format!("the destination is `{to}`, and {error}"));
                FileOperation::Move {
                    from: self.bounds.entry(path)?,
                    to: self.bounds.entry(to).map_err(of_destination)?,
                }
            }
            FileCall::Delete { path } => FileOperation::Delete(self.bounds.entry(path)?),
        }))
    }
}

/// The result of a call that changes something.
fn receipt(call: FileCall<'_>) -> Value {
    match call {
        FileCall::Write { path, content } => json!({"path": path, "bytes": text_of(content).len()}),
        FileCall::Move { path, to } => json!({"path": path, "to": to}),
        _ => json!({"path": call.path()}),
    }
}

fn file_call<'a>(tool: &str, parameters: &'a Value) -> Option<FileCall<'a>> {
    if let Ok(BuiltIn::File(call)) = BuiltIn::read(tool, parameters)? { Some(call) } else { None }
}

/// The prefix of error messages about `call`.
fn cannot(call: FileCall<'_>) -> String {
    let verb = match call {
        FileCall::Read { .. } => "read",
        FileCall::List { .. } => "list",
        FileCall::Write { .. } => "write",
        FileCall::Move { .. } => "move",
        FileCall::Delete { .. } => "delete",
    };
    format!("cannot {verb} `{}`", call.path())
}

fn conclude(result: Result<Outcome, DiskError>, context: &str) -> Outcome {
    result.unwrap_or_else(|fault| match fault {
        DiskError::Untouched(error) => Failure::reported(format!("{context}: {error}")).into(),
        DiskError::Contended(error) => {
            // Add jitter, or runs that collided would retry at the same time and use up their retries.
            let wait = Duration::from_millis(RandomState::new().hash_one(context) % 1000);
            Failure { retry_after: Some(wait), ..Failure::unsent(format!("{context}: {error}")) }.into()
        }
        DiskError::Halfway(error) => Outcome::unknown(format!("{context} for certain: {error}")),
    })
}
