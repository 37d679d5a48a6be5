//! A run as a workflow: what it takes in, and what it answers.
//!
//! All here is replayed from the history, so it must do the same again: no clock, no I/O, and no rule.

mod budget;
mod conductor;
mod ledger;
mod marker;
mod waiting;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{
    ApplicationFailure, WaitConditionOptions, WorkflowCancellationToken, WorkflowContext,
    WorkflowContextView, WorkflowResult,
};

use budget::Budget;
use conductor::Conductor;
pub(crate) use ledger::{Ledger, Ledgers};
pub(crate) use marker::MarkerWorkflow;

use crate::journal::{Cursor, Page};
use crate::wire::{Answer, Fault, Intake, Request};

/// The workflow type of runs.
pub(crate) const RUN_TYPE: &str = "plangate-run";

/// How long a run that nothing happens to can still be started or rolled back.
pub(crate) const OPEN_FOR: std::time::Duration = std::time::Duration::from_secs(30 * 24 * 60 * 60);

/// What the handlers share with the [`Conductor`], which alone feeds the machine.
#[workflow]
#[derive(Default)]
pub struct RunWorkflow {
    ledgers: Ledgers,
    /// None until a worker has checked the plan.
    ledger: Option<Result<Arc<Ledger>, Fault>>,
    budget: Budget,
    inbox: VecDeque<(u32, Request)>,
    answers: BTreeMap<u32, Result<(), Fault>>,
}

impl RunWorkflow {
    pub(crate) fn factory(ledgers: Ledgers) -> impl Fn() -> Self + Send + Sync {
        move || Self { ledgers: ledgers.clone(), ..Self::default() }
    }
}

#[workflow_methods(factory_only)]
impl RunWorkflow {
    #[run(name = "plangate-run")]
    pub async fn run(ctx: &mut WorkflowContext<Self>, intake: Intake) -> WorkflowResult<String> {
        match Conductor::admit(ctx, intake).await {
            Ok(conductor) => Ok(conductor.conduct().await.as_str().to_owned()),
            Err(fault) => {
                ctx.state_mut(|run| run.ledger = Some(Err(fault.clone())));
                Err(ApplicationFailure::non_retryable(plangate::Error::from(fault)).into())
            }
        }
    }

    #[query]
    pub fn journal(&self, _ctx: &WorkflowContextView, from: Cursor) -> Answer<Option<Page>> {
        Answer(match &self.ledger {
            Some(Ok(ledger)) => Ok(Page::of(&ledger.read().entries, from)),
            Some(Err(fault)) => Err(fault.clone()),
            None => Ok(None),
        })
    }

    /// What a validator turns down takes no room in the history.
    #[update_validator(request)]
    fn has_room(
        &self,
        _ctx: &WorkflowContextView,
        request: &Request,
    ) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
        Ok(self.budget.admits(request)?)
    }

    #[update]
    pub async fn request(ctx: &mut WorkflowContext<Self>, request: Request) -> Answer<()> {
        let ticket = ctx.state_mut(|run| {
            let ticket = run.budget.spend_on_request(&request);
            run.inbox.push_back((ticket, request));
            ticket
        });
        until(ctx, |run| run.answers.contains_key(&ticket)).await;
        Answer(ctx.state_mut(|run| run.answers.remove(&ticket)).unwrap_or(Ok(())))
    }
}

/// Waits for a condition, whether or not the workflow has been asked to cancel.
async fn until(ctx: &WorkflowContext<RunWorkflow>, holds: impl FnMut(&RunWorkflow) -> bool) {
    let options =
        WaitConditionOptions::builder().cancellation_token(WorkflowCancellationToken::new()).build();
    // Nobody else has this token.
    let _ = ctx.wait_condition_with_options(holds, options).await;
}
