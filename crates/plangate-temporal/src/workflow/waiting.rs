//! What a run waits for: workers' answers, its calls, the time of a retry, requests, and Temporal's own cancel.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::Poll;
use std::time::{Duration, UNIX_EPOCH};

use futures::FutureExt;
use futures::future::LocalBoxFuture;
use plangate_machine::{AttemptOutcome, Time};
use serde::Serialize;
use serde::de::DeserializeOwned;
use temporalio_common::{ActivityDefinition, RetryPolicy};
use temporalio_sdk::{
    ActivityCancellationType, ActivityCloseTimeouts, ActivityExecutionError, ActivityOptions,
    CancellableFuture, TimerOptions, TimerResult, WorkflowCancellationToken, WorkflowContext,
};

use super::{RunWorkflow, until};
use crate::error::root_cause;
use crate::wire::{CANCELLED, CallOrder, HandlerResult, RequestError};
use crate::worker::Activities;
use crate::{call_queue, limits};

/// A worker that sends no heartbeat for this long is considered dead.
const SILENCE: Duration = Duration::from_secs(15);
/// Effectively unlimited: Temporal requires a timeout, but the worker enforces the step's own.
const LONGEST_CALL: Duration = Duration::from_secs(365 * 24 * 60 * 60);
const LONGEST_CHECK: Duration = Duration::from_secs(120);
/// A check has no effect, so Temporal may try it again.
const CHECK_ATTEMPTS: u32 = 5;

type Timer<'a> = Pin<Box<dyn CancellableFuture<Output = TimerResult> + 'a>>;

pub(super) enum Woken {
    Ended(CallOrder, Box<AttemptOutcome>),
    Alarm,
    Request,
    Cancel,
}

pub(super) struct Waiting<'a> {
    ctx: &'a WorkflowContext<RunWorkflow>,
    /// The time of the latest wake-up, which never goes back.
    pub now: Time,
    calls: Vec<(CallOrder, LocalBoxFuture<'a, AttemptOutcome>)>,
    /// The cancellation token shared by all calls scheduled since the last cancel.
    withdrawal: WorkflowCancellationToken,
    alarm: Option<(Time, Timer<'a>)>,
    cancel: Option<LocalBoxFuture<'a, Option<String>>>,
}

impl<'a> Waiting<'a> {
    pub fn new(ctx: &'a WorkflowContext<RunWorkflow>) -> Self {
        Self {
            ctx,
            now: 0,
            calls: Vec::new(),
            withdrawal: WorkflowCancellationToken::new(),
            alarm: None,
            cancel: Some(ctx.cancelled().boxed_local()),
        }
    }

    pub fn has_calls(&self) -> bool {
        !self.calls.is_empty()
    }

    /// Runs an activity on a worker and waits for its result, handling no other events meanwhile.
    pub async fn consult<A, T>(&mut self, activity: A, input: A::Input) -> Result<T, RequestError>
    where
        A: ActivityDefinition<Output = HandlerResult<T>, Input: Serialize>,
        T: Serialize + DeserializeOwned + 'static,
    {
        self.ctx.state_mut(|run| run.budget.spend(&input));
        let answer = self.ctx.execute_activity(activity, input, options(LONGEST_CHECK, CHECK_ATTEMPTS)).await;
        let answer =
            answer.map_or_else(|error| Err(RequestError::Other(root_cause(&error))), |answer| answer.0);
        self.ctx.state_mut(|run| run.budget.spend(&answer));
        self.wake();
        answer
    }

    /// Schedules a single attempt, because only the machine may decide to retry.
    pub fn call(&mut self, order: CallOrder, summary: String, is_version_1: bool) {
        let mut options = options(LONGEST_CALL, 1);
        (options.task_queue, options.summary) = (Some(call_queue(self.ctx.task_queue())), Some(summary));
        options.cancellation_token = Some(self.withdrawal.clone());
        options.cancellation_type = ActivityCancellationType::WaitCancellationCompleted;
        let (ctx, activity) = (self.ctx, self.ctx.execute_activity(Activities::call, order, options));
        let outcome = async move {
            match activity.await {
                Ok(outcome) => outcome,
                // A worker always finishes a call that it has begun, so a cancelled call was never sent.
                Err(ActivityExecutionError::Cancelled(_)) => AttemptOutcome::unsent(CANCELLED),
                Err(error) => {
                    // The worker that takes over may see the failure while answering a query, when the clock
                    // still shows the last task's time. The timer fires in a new task, so the retry delay
                    // starts from the true time, which is the same on replay.
                    if !is_version_1 {
                        timer(ctx, 1).await;
                    }
                    lost(&error)
                }
            }
        };
        self.calls.push((order, outcome.boxed_local()));
    }

    /// Cancels the calls that no worker has begun.
    pub fn withdraw_calls(&mut self) {
        std::mem::replace(&mut self.withdrawal, WorkflowCancellationToken::new()).cancel();
    }

    /// Sets the one timer, unless it is set for that time already.
    pub fn set_alarm(&mut self, time: Option<Time>) {
        if self.alarm.as_ref().map(|(set_for, _)| *set_for) == time {
            return;
        }
        if let Some((_, timer)) = self.alarm.take() {
            timer.cancel();
        }
        if let Some(time) = time {
            self.alarm = Some((time, timer(self.ctx, time.saturating_sub(self.now).max(1))));
        }
    }

    /// Waits for the next event. Simultaneous events are taken in a fixed order, to keep replay deterministic.
    pub async fn next(&mut self) -> Woken {
        let mut request = pin!(until(self.ctx, |run| !run.inbox.is_empty()));
        let woken = poll_fn(|cx| {
            if self.cancel.take_if(|cancel| cancel.poll_unpin(cx).is_ready()).is_some() {
                return Poll::Ready(Woken::Cancel);
            }
            if request.poll_unpin(cx).is_ready() {
                return Poll::Ready(Woken::Request);
            }
            for index in 0..self.calls.len() {
                if let Poll::Ready(outcome) = self.calls[index].1.poll_unpin(cx) {
                    return Poll::Ready(Woken::Ended(self.calls.remove(index).0, Box::new(outcome)));
                }
            }
            if let Some((time, _)) = self.alarm.take_if(|(_, timer)| timer.poll_unpin(cx).is_ready()) {
                self.now = self.now.max(time);
                return Poll::Ready(Woken::Alarm);
            }
            Poll::Pending
        })
        .await;
        self.wake();
        woken
    }

    fn wake(&mut self) {
        let since_1970 = self.ctx.workflow_time().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        self.now =
            self.now.max(since_1970.map_or(0, |time| time.as_millis().try_into().unwrap_or(Time::MAX)));
        self.ctx.state_mut(|run| run.budget.events = self.ctx.history_length());
    }
}

fn timer(ctx: &WorkflowContext<RunWorkflow>, milliseconds: u64) -> Timer<'_> {
    let options = TimerOptions::builder(Duration::from_millis(milliseconds));
    Box::pin(ctx.timer(options.cancellation_token(WorkflowCancellationToken::new()).build()))
}

fn lost(error: &ActivityExecutionError) -> AttemptOutcome {
    AttemptOutcome::Unknown {
        error: limits::shorten(format!("the worker that made the call was lost: {}", root_cause(error))),
        retry_after: None,
        result: None,
        needs_review: false,
        may_be_running: true,
    }
}

/// Builds activity options under which the activity runs to completion even if the workflow is cancelled.
fn options(longest: Duration, attempts: u32) -> ActivityOptions {
    ActivityOptions::with_close_timeouts(ActivityCloseTimeouts::StartToClose(longest))
        .heartbeat_timeout(SILENCE)
        .retry_policy(RetryPolicy::builder().maximum_attempts(attempts).build())
        .cancellation_token(WorkflowCancellationToken::new())
        .build()
}
