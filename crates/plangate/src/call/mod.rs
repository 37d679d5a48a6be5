//! One attempt at one call: its second check, its real parameters, and what its outcome means.

mod executor;
mod judge;

use std::fmt::Display;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use plangate_check::{Masker, Schema};
use plangate_tools::{Relay, Request, Saved, UrlGuard};
use serde_json::Value;

pub use executor::Executor;

use crate::store::RunLock;
use crate::{CallId, Failure, Outcome};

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
    /// How long the attempt may take.
    pub timeout: Duration,
    /// The parameters for a tool that reads text, if a number in them keeps the spelling that a tool printed.
    spelled: Option<Value>,
    expect: Option<Schema>,
    executor: Executor,
    pub(crate) lock: Option<Arc<RunLock>>,
    pub(crate) saved: Option<SavedFor>,
    pub(crate) relay: Option<Arc<Relay>>,
}

/// What a call does with a saved copy.
#[derive(Clone)]
pub(crate) enum SavedFor {
    /// It replaces what the copy holds, and nothing else.
    Change(Arc<Saved>),
    /// It is the rollback of an `fs.*` step, and puts the copy back.
    Restore(Arc<Saved>),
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
        setup.functions.get(&self.tool).map_or(setup.delegates_all, Option::is_none)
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
        if let Some(SavedFor::Restore(saved)) = &self.saved {
            return self.restore(Arc::clone(saved)).await;
        }
        match self.executor.proposal().gate.setup().functions.get(&self.tool) {
            Some(Some(function)) => self.call_function(function).await,
            _ => self.call_tool().await,
        }
    }

    /// Makes the call on the gate's own threads, for callers without tokio, and hands `done` what came of it.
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
    pub fn judge(&self, outcome: impl IntoOutcome) -> plangate_machine::Outcome {
        let effect = self.executor.proposal().terms.call(self.id).map(|call| call.effect).unwrap_or_default();
        let expect = self.expect.as_ref().map(|schema| judge::Expect { schema, effect });
        judge::judge(outcome.into_outcome(), expect, self.executor.secrets())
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
        let request = Request {
            tool: &self.tool,
            parameters: self.tool_parameters(),
            idempotency_key: &self.idempotency_key,
            timeout: self.timeout,
            lock: self.lock.as_deref().map(RunLock::for_commands),
            saved: if let Some(SavedFor::Change(saved)) = &self.saved { Some(saved) } else { None },
            mask: &mask,
            url_guard: &url_guard,
            relay: self.relay.as_deref(),
        };
        live.toolbox.call(request).await
    }

    async fn restore(&self, saved: Arc<Saved>) -> Outcome {
        let live = Arc::clone(&self.executor.proposal().live);
        let work = tokio::task::spawn_blocking(move || live.toolbox.restore(&saved));
        work.await.unwrap_or_else(|error| unknown(format!("the restore was interrupted: {error}")))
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

fn unknown(error: impl Into<String>) -> Outcome {
    Outcome::Unknown { error: error.into(), result: None, retry_after: None }
}
