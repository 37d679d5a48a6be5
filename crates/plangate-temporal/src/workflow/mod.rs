//! The workflow for a run, with its update and query handlers.
//!
//! This code is replayed from the history, so it must be deterministic: no clock, no I/O, and no rule
//! evaluation. It uses no local activities, because the SDK fails when a query arrives while it is waiting for
//! one.

mod budget;
mod conductor;
mod marker;
mod waiting;

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use plangate_machine::Entry;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{
    ApplicationFailure, WaitConditionOptions, WorkflowCancellationToken, WorkflowContext,
    WorkflowContextView, WorkflowResult,
};

use budget::HistoryBudget;
use conductor::Conductor;
pub(crate) use marker::MarkerWorkflow;

use crate::journal::{Cursor, JournalPage};
use crate::wire::{HandlerResult, Intake, RequestError, RunRequest};

/// The workflow type of runs.
pub(crate) const RUN_TYPE: &str = "plangate-run";

/// How long an idle run can still be started or rolled back.
pub(crate) const OPEN_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// The state that the handlers share with the [`Conductor`], which owns the machine.
#[workflow]
#[derive(Default)]
pub struct RunWorkflow {
    /// Empty until a worker has checked the plan.
    entries: Vec<Entry>,
    /// Why the worker refused the plan, if it did.
    refusal: Option<RequestError>,
    budget: HistoryBudget,
    inbox: VecDeque<(u32, RunRequest)>,
    answers: BTreeMap<u32, Result<(), RequestError>>,
}

#[workflow_methods]
impl RunWorkflow {
    #[run(name = "plangate-run")]
    pub async fn run(ctx: &mut WorkflowContext<Self>, intake: Intake) -> WorkflowResult<String> {
        match Conductor::admit(ctx, intake).await {
            Ok(conductor) => Ok(conductor.conduct().await.as_str().to_owned()),
            Err(fault) => {
                ctx.state_mut(|run| run.refusal = Some(fault.clone()));
                Err(ApplicationFailure::non_retryable(plangate::Error::from(fault)).into())
            }
        }
    }

    #[query]
    pub fn journal(&self, _ctx: &WorkflowContextView, from: Cursor) -> HandlerResult<Option<JournalPage>> {
        HandlerResult(self.refusal.clone().map_or_else(|| Ok(JournalPage::of(&self.entries, from)), Err))
    }

    /// Checks the budget in a validator, because a request rejected there takes no space in the history.
    #[update_validator(request)]
    fn has_room(
        &self,
        _ctx: &WorkflowContextView,
        request: &RunRequest,
    ) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
        Ok(self.budget.admits(request)?)
    }

    #[update]
    pub async fn request(ctx: &mut WorkflowContext<Self>, request: RunRequest) -> HandlerResult<()> {
        let ticket = ctx.state_mut(|run| {
            let ticket = run.budget.spend_on_request(&request);
            run.inbox.push_back((ticket, request));
            ticket
        });
        until(ctx, |run| run.answers.contains_key(&ticket)).await;
        HandlerResult(ctx.state_mut(|run| run.answers.remove(&ticket)).unwrap_or(Ok(())))
    }
}

/// Waits for a condition, whether or not the workflow has been asked to cancel.
async fn until(ctx: &WorkflowContext<RunWorkflow>, holds: impl FnMut(&RunWorkflow) -> bool) {
    let options =
        WaitConditionOptions::builder().cancellation_token(WorkflowCancellationToken::new()).build();
    // The wait cannot be cancelled, because nothing else has this token.
    let _ = ctx.wait_condition_with_options(holds, options).await;
}
