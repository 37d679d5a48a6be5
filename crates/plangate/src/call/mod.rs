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

/// One attempt that is checked, approved and journalled. Make it once. It is not `Debug`: it may hold secrets.
#[derive(Clone)]
pub struct Call {
    /// Which step, and whether its undo.
    pub id: CallId,
    /// The step's id.
    pub step_id: String,
    /// The tool's name.
    pub tool: String,
    /// The parameters, with every reference and secret filled in.
    pub parameters: Value,
    /// Counts the call's attempts from 1.
    pub attempt: u32,
    /// The same on every attempt, and another for the undo.
    pub idempotency_key: String,
    /// The W3C trace context to pass on to the tool, if the run is traced.
    pub traceparent: Option<String>,
    /// How long the attempt may take.
    pub timeout: Duration,
    /// The parameters for a tool that reads text, if a number in them keeps the spelling that a tool printed.
    spelled: Option<Value>,
    expect: Option<Schema>,
    executor: Executor,
    pub(crate) lock: Option<Arc<RunLock>>,
    pub(crate) saved: Option<SavedFor>,
    pub(crate) relay: Option<Arc<Relay>>,
    pub(crate) cover: Option<Arc<Cover>>,
    pub(crate) sandbox: Option<Arc<Sandbox>>,
}

/// What a call does with what was saved for it.
#[derive(Clone)]
pub(crate) enum SavedFor {
    /// It replaces what the copy holds, and nothing else.
    Change(Arc<Saved>),
    /// It is the rollback of an `fs.*` step, and puts the copy back. With true, it does so over later changes.
    Restore(Arc<Saved>, bool),
    /// It is the rollback of a step that the workspace covered.
    Checkpoint(Arc<Restoration>),
    /// It was made in the rehearsal, and only its changes are left to apply.
    Rehearsed(Arc<Rehearsed>),
}

/// What a function tool may return: an [`Outcome`], or a `Result` whose `Err` is a known failure.
pub trait IntoOutcome {
    /// What came of the call.
    fn into_outcome(self) -> Outcome;
}

impl Call {
    /// Whether the tool is a function without a closure, which the caller must call.
    pub fn is_delegated(&self) -> bool {
        let setup = self.executor.proposal().gate.setup();
        let is_our_own = matches!(self.saved, Some(SavedFor::Checkpoint(_) | SavedFor::Rehearsed(_)));
        !is_our_own && setup.functions.get(&self.tool).map_or(setup.delegates_all, Option::is_none)
    }

    /// Whether the workspace covers it. Whoever makes such a call themselves first [takes its turn](Self::take_turn).
    #[doc(hidden)]
    pub fn is_covered(&self) -> bool {
        self.cover.is_some()
    }

    /// Waits until the call has the workspace to itself, and keeps that one's contents. The turn ends with its outcome.
    #[doc(hidden)]
    pub fn take_turn(&self) -> Result<(), Failure> {
        self.cover.as_ref().map_or(Ok(()), |cover| cover.begin())
    }

    /// Records what the call has changed, and ends its turn, unless that has been done. It blocks.
    #[doc(hidden)]
    pub fn end_turn(&self) {
        self.cover.iter().for_each(|cover| cover.end());
    }

    /// Makes the call, on the tokio runtime that polls this.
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

    /// Makes the call on the gate's own threads, for callers without tokio, and hands `done` what came of it.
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

    /// What the machine is to be told of `outcome`: judged by `expect` and the limits, and without secrets.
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

    /// The parameters as the toolbox gets them. A saved copy must be made from the same ones.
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

/// The same for a call that no wait would help. The machine does not retry one that asks for so long a wait.
pub(crate) fn refused(error: impl Display) -> Failure {
    Failure { retry_after: Some(Duration::MAX), ..unsent(error) }
}

pub(crate) fn unknown(error: impl Into<String>) -> Outcome {
    Outcome::Unknown { error: error.into(), result: None, retry_after: None }
}
