//! A marker workflow, whose memo names the latest run of one job, plan or call.

use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{WorkflowContext, WorkflowResult};

/// Does nothing but stay open. Temporal allows one open workflow for each id, so only one of two racing clients wins.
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
