//! What a run waits for: its calls, the time of a retry, requests, and Temporal's own cancel.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::Poll;
use std::time::Duration;

use futures::FutureExt;
use futures::future::LocalBoxFuture;
use plangate::machine::{Outcome, Time};
use temporalio_common::RetryPolicy;
use temporalio_sdk::{
    ActivityCloseTimeouts, ActivityOptions, CancellableFuture, TimerOptions, TimerResult,
    WorkflowCancellationToken, WorkflowContext,
};

use super::{RunWorkflow, until};
use crate::error::root_cause;
use crate::limits;
use crate::wire::Order;
use crate::worker::Desk;

/// A worker that sends no heartbeat for this long is taken for dead.
const SILENCE: Duration = Duration::from_secs(15);
/// The worker enforces the step's own timeout. Temporal wants one too.
const LONGEST_CALL: Duration = Duration::from_secs(365 * 24 * 60 * 60);

pub(super) enum Woken {
    Ended(Order, Outcome),
    Alarm,
    Request,
    Cancel,
}

pub(super) struct Waiting<'a> {
    ctx: &'a WorkflowContext<RunWorkflow>,
    /// The time of the latest wake-up. The workflow's own clock also moves with local activities.
    pub now: Time,
    calls: Vec<(Order, LocalBoxFuture<'a, Outcome>)>,
    alarm: Option<(Time, Pin<Box<dyn CancellableFuture<Output = TimerResult> + 'a>>)>,
    cancel: Option<LocalBoxFuture<'a, Option<String>>>,
}

impl<'a> Waiting<'a> {
    pub fn new(ctx: &'a WorkflowContext<RunWorkflow>) -> Self {
        let cancel = Some(ctx.cancelled().boxed_local());
        Self { ctx, now: workflow_time(ctx), calls: Vec::new(), alarm: None, cancel }
    }

    pub fn has_calls(&self) -> bool {
        !self.calls.is_empty()
    }

    /// Schedules a single attempt, since only the machine may decide on another.
    pub fn call(&mut self, order: Order, summary: String) {
        let options = ActivityOptions::with_close_timeouts(ActivityCloseTimeouts::StartToClose(LONGEST_CALL))
            .heartbeat_timeout(SILENCE)
            .retry_policy(RetryPolicy::builder().maximum_attempts(1).build())
            .cancellation_token(WorkflowCancellationToken::new())
            .summary(summary)
            .build();
        let outcome = self.ctx.execute_activity(Desk::call, order, options).map(|ended| {
            ended.unwrap_or_else(|error| {
                let error = format!("the worker that made the call was lost: {}", root_cause(&error));
                Outcome::Unknown { error: limits::shorten(error), retry_after: None }
            })
        });
        self.calls.push((order, outcome.boxed_local()));
    }

    /// Sets the one timer, unless it is set for that time already.
    pub fn set_alarm(&mut self, time: Option<Time>) {
        if self.alarm.as_ref().map(|(set_for, _)| *set_for) == time {
            return;
        }
        if let Some((_, timer)) = self.alarm.take() {
            timer.cancel();
        }
        self.alarm = time.map(|time| (time, Box::pin(self.timer(time.saturating_sub(self.now))) as _));
    }

    /// A timer that Temporal's cancel does not end.
    pub fn timer(&self, millis: u64) -> impl CancellableFuture<Output = TimerResult> + use<'a> {
        self.ctx.state_mut(|run| run.budget.spend_on_timer());
        let options = TimerOptions::builder(Duration::from_millis(millis.max(1)));
        self.ctx.timer(options.cancellation_token(WorkflowCancellationToken::new()).build())
    }

    /// The next thing that happens. Of several at once the order is fixed, as a replay needs.
    pub async fn next(&mut self) -> Woken {
        let ctx = self.ctx;
        let (mut request, mut has_slept) = (pin!(until(ctx, |run| !run.inbox.is_empty())), false);
        let woken = poll_fn(|cx| {
            if self.cancel.take_if(|cancel| cancel.poll_unpin(cx).is_ready()).is_some() {
                return Poll::Ready(Woken::Cancel);
            }
            if request.poll_unpin(cx).is_ready() {
                return Poll::Ready(Woken::Request);
            }
            for index in 0..self.calls.len() {
                if let Poll::Ready(outcome) = self.calls[index].1.poll_unpin(cx) {
                    return Poll::Ready(Woken::Ended(self.calls.remove(index).0, outcome));
                }
            }
            if let Some((time, _)) = self.alarm.take_if(|(_, timer)| timer.poll_unpin(cx).is_ready()) {
                self.now = self.now.max(time);
                return Poll::Ready(Woken::Alarm);
            }
            has_slept = true;
            Poll::Pending
        })
        .await;
        if has_slept {
            self.now = self.now.max(workflow_time(ctx));
        }
        woken
    }
}

fn workflow_time(ctx: &WorkflowContext<RunWorkflow>) -> Time {
    let since_1970 = ctx.workflow_time().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
    since_1970.map_or(0, |time| time.as_millis().try_into().unwrap_or(Time::MAX))
}
