//! One attempt at one call: its second check, its real parameters, and what its outcome means.

mod executor;
mod judge;

use std::fmt::Display;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use plangate_changes::Keep;
use plangate_check::{Masker, Schema};
use plangate_tools::{Relay, Sandbox, Saved, ToolRequest, UrlGuard};
use serde_json::Value;

pub use executor::Executor;

use crate::effects::{Cover, Rehearsed, Restoration, keeping};
use crate::store::RunLock;
use crate::{CallId, Failure, Outcome, Proposal};

pub(crate) type Function = Arc<dyn Fn(Call) -> BoxFuture<'static, Outcome> + Send + Sync>;

/// One attempt at a call that has been checked, approved and journalled. Execute it only once. It does not implement
/// `Debug`, because it may contain secrets.
#[derive(Clone)]
pub struct Call {
    /// Identifies the step, and whether this is the step's undo call.
    pub id: CallId,
    /// The step's id.
    pub step_id: String,
    /// The tool's name.
    pub tool: String,
    /// The parameters, with every reference and secret filled in.
    pub parameters: Value,
    /// The attempt number, starting at 1.
    pub attempt: u32,
    /// A key that is the same for every attempt at this call. The step's undo has a different key.
    pub idempotency_key: String,
    /// The W3C trace context to pass on to the tool, if the run is traced.
    pub traceparent: Option<String>,
    /// How long the attempt may take.
    pub timeout: Duration,
    /// The parameters with each number spelt as an earlier tool printed it, for tools that read text. `None` if no
    /// number has such a spelling.
    spelled: Option<Value>,
    expect: Option<Schema>,
    executor: Executor,
    pub(crate) lock: Option<Arc<RunLock>>,
    pub(crate) saved: Option<SavedFor>,
    pub(crate) relay: Option<Arc<Relay>>,
    pub(crate) cover: Option<Arc<Cover>>,
    pub(crate) sandbox: Option<Arc<Sandbox>>,
}

/// The saved data that a call uses, and what the call does with it.
#[derive(Clone)]
pub(crate) enum SavedFor {
    /// An `fs.*` change, which may replace only what this saved copy contains.
    Change(Arc<Saved>),
    /// The undo of an `fs.*` step, which restores this copy. The flag forces it to overwrite later changes.
    Restore(Arc<Saved>, bool),
    /// The undo of a covered step, which restores its paths from the workspace's checkpoint.
    Checkpoint(Arc<Restoration>),
    /// A call that already ran in the rehearsal, so only its changes remain to be applied.
    Rehearsed(Arc<Rehearsed>),
}

/// What a function tool may return: an [`Outcome`], or a `Result` whose `Err` is a known failure.
pub trait IntoOutcome {
    /// Converts the value into the call's outcome.
    fn into_outcome(self) -> Outcome;
}

impl Call {
    /// Whether the caller must execute this call itself, because its tool is a function with no registered closure.
    pub fn is_delegated(&self) -> bool {
        let setup = self.executor.proposal().gate.setup();
        let is_our_own = matches!(self.saved, Some(SavedFor::Checkpoint(_) | SavedFor::Rehearsed(_)));
        !is_our_own && setup.functions.get(&self.tool).map_or(setup.delegates_all, Option::is_none)
    }

    /// Whether the workspace is checkpointed around this call. A caller that executes such a call itself must first
    /// call [`take_turn`](Self::take_turn).
    #[doc(hidden)]
    pub fn is_covered(&self) -> bool {
        self.cover.is_some()
    }

    /// Waits for the workspace lock, and takes a checkpoint. The lock is held until the call's outcome is reported.
    #[doc(hidden)]
    pub fn take_turn(&self) -> Result<(), Failure> {
        self.cover.as_ref().map_or(Ok(()), |cover| cover.begin())
    }

    /// Records the call's changes and releases the workspace lock. It blocks, and does nothing if called again.
    #[doc(hidden)]
    pub fn end_turn(&self) {
        self.cover.iter().for_each(|cover| cover.end());
    }

    /// Executes the call on the current tokio runtime.
    pub async fn perform(&self) -> Outcome {
        if self.is_delegated() {
            return unsent(format!(
                "`{}` has no closure, so its calls must be pulled with `next_calls`",
                self.tool
            ))
            .into();
        }
        if !self.is_covered() {
            return self.act().await;
        }
        let outcome = match self.blocking(Self::take_turn).await {
            Ok(Ok(())) => self.act().await,
            Ok(Err(failure)) => failure.into(),
            Err(error) => unsent(error).into(),
        };
        let _ = self.blocking(Self::end_turn).await;
        outcome
    }

    async fn act(&self) -> Outcome {
        let interrupted = |error| unknown(format!("the change of files was interrupted: {error}"));
        match (&self.saved, self.executor.proposal().gate.setup().functions.get(&self.tool)) {
            (None | Some(SavedFor::Change(_)), Some(Some(function))) => self.call_function(function).await,
            (None | Some(SavedFor::Change(_)), _) => self.call_tool().await,
            _ => self.blocking(Self::change_files).await.unwrap_or_else(interrupted),
        }
    }

    /// Executes the call on the gate's own runtime, and passes the outcome to `done`. For callers that do not use
    /// tokio.
    #[doc(hidden)]
    pub fn spawn(self, done: impl FnOnce(Self, Outcome) + Send + 'static) {
        match self.executor.proposal().gate.runtime() {
            Ok(runtime) => drop(runtime.spawn(async move {
                let outcome = self.perform().await;
                done(self, outcome);
            })),
            Err(error) => done(self, unsent(error).into()),
        }
    }

    /// Converts `outcome` for the machine: checks it against `expect` and the size limits, and replaces secrets with
    /// placeholders.
    pub fn judge(&self, outcome: impl IntoOutcome) -> plangate_machine::AttemptOutcome {
        let effect = self.executor.proposal().terms.call(self.id).map(|call| call.effect).unwrap_or_default();
        let expect = self.expect.as_ref().map(|schema| judge::Expect { schema, effect });
        self.end_turn();
        let mut judged = judge::judge(outcome.into_outcome(), expect, self.executor.secrets());
        if let (Some(SavedFor::Checkpoint(_)), plangate_machine::AttemptOutcome::Done(output)) =
            (&self.saved, &mut judged)
        {
            output.remains = output.value["remains"].as_str().map(str::to_owned);
        }
        judged
    }

    /// The parameters to pass to the toolbox. A saved copy must be made with these same parameters.
    pub(crate) fn tool_parameters(&self) -> &Value {
        self.spelled.as_ref().unwrap_or(&self.parameters)
    }

    async fn call_function(&self, function: &Function) -> Outcome {
        let work = AssertUnwindSafe(async { function(self.clone()).await }).catch_unwind();
        match tokio::time::timeout(self.timeout, work).await {
            Ok(Ok(outcome)) => outcome,
            Ok(Err(_)) => unknown("the function panicked"),
            Err(_) => unknown(format!("the call timed out after {:?}", self.timeout)),
        }
    }

    async fn call_tool(&self) -> Outcome {
        let live = &self.executor.proposal().live;
        let (checker, asked) =
            (Arc::clone(&live.checker), self.parameters["url"].as_str().unwrap_or_default().to_owned());
        let url_guard: UrlGuard = Arc::new(move |url, address| checker.may_connect(&asked, url, address));
        let mask = |text: &str| {
            Masker::default().text(&self.executor.secrets().conceal_text(text.to_owned())).into_owned()
        };
        let request = ToolRequest {
            tool: &self.tool,
            parameters: self.tool_parameters(),
            idempotency_key: &self.idempotency_key,
            traceparent: self.traceparent.as_deref(),
            timeout: self.timeout,
            lock: self.lock.as_deref().map(RunLock::for_commands),
            saved: if let Some(SavedFor::Change(saved)) = &self.saved { Some(saved) } else { None },
            mask: &mask,
            url_guard: &url_guard,
            relay: self.relay.as_deref(),
            turn: self.cover.as_deref().map(Cover::file),
            sandbox: self.sandbox.as_deref(),
        };
        live.toolbox.call(request).await
    }

    async fn blocking<T: Send + 'static>(&self, work: fn(&Self) -> T) -> Result<T, tokio::task::JoinError> {
        let call = self.clone();
        tokio::task::spawn_blocking(move || work(&call)).await
    }

    fn change_files(&self) -> Outcome {
        let Proposal { gate, live, .. } = self.executor.proposal();
        match &self.saved {
            Some(SavedFor::Checkpoint(restoration)) => restoration.perform(),
            Some(SavedFor::Rehearsed(rehearsed)) => rehearsed.apply(),
            Some(SavedFor::Restore(saved, false)) => live.toolbox.restore(saved, None),
            Some(SavedFor::Restore(saved, true)) => keeping(gate, self.executor.run_id(), |folder| {
                live.toolbox.restore(saved, Some(&Keep { folder, is_forced: true, is_all: false }))
            }),
            _ => unsent("nothing was saved for this call").into(),
        }
    }
}

impl IntoOutcome for Outcome {
    fn into_outcome(self) -> Outcome {
        self
    }
}

impl<E: Display> IntoOutcome for Result<Value, E> {
    fn into_outcome(self) -> Outcome {
        self.map_or_else(|error| Failure { left: true, ..unsent(error) }.into(), Outcome::Done)
    }
}

pub(crate) fn idempotency_key(run_id: &str, call: CallId) -> String {
    format!("{run_id}-{}{}", call.step + 1, if call.undo { "-undo" } else { "" })
}

/// The failure of a call that never reached its tool.
pub(crate) fn unsent(error: impl Display) -> Failure {
    Failure { error: error.to_string(), result: None, left: false, retry_after: None }
}

/// Like `unsent`, for a failure that retrying cannot fix. The maximal `retry_after` stops the machine from retrying.
pub(crate) fn refused(error: impl Display) -> Failure {
    Failure { retry_after: Some(Duration::MAX), ..unsent(error) }
}

pub(crate) fn unknown(error: impl Into<String>) -> Outcome {
    Outcome::Unknown { error: error.into(), result: None, retry_after: None }
}
