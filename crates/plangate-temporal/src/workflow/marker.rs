//! A marker that names the latest run of one job, plan or call in its memo.

use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{WorkflowContext, WorkflowResult};

/// It does nothing but stay open. Temporal lets one workflow of an id be open, so one of two clients wins.
#[workflow]
#[derive(Default)]
pub struct MarkerWorkflow;

#[workflow_methods]
impl MarkerWorkflow {
    #[run(name = "plangate-marker")]
    pub async fn run(ctx: &mut WorkflowContext<Self>) -> WorkflowResult<()> {
        ctx.cancelled().await;
        Ok(())
    }
}
