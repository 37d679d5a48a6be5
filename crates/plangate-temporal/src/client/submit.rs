//! Submits a plan, without starting the same job twice.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use plangate::driver::{CallKey, made_calls, repeat_cutoff};
use plangate::{Error, History, Proposal, Result, RunStatus, Submit};
use plangate_machine::Submission;
use temporalio_client::grpc::WorkflowService;
use temporalio_client::tonic::IntoRequest;
use temporalio_client::{Client, NamespacedClient, WorkflowIdReusePolicy, WorkflowStartOptions};
use temporalio_common::protos::temporal::api::taskqueue::v1::TaskQueue;
use temporalio_common::protos::temporal::api::workflowservice::v1::DescribeTaskQueueRequest;

use super::marker::Marker;
use super::{await_some, served};
use crate::wire::Intake;
use crate::workflow::RunWorkflow;
use crate::{ClusterError, journal, limits, task_queue};

/// How many markers are read or moved concurrently.
const AT_ONCE: usize = 32;

pub(super) async fn submit(client: &Client, proposal: Proposal, how: Submit) -> Result<History> {
    if how.key.is_some() || !how.completed.is_empty() {
        let reason = "an idempotency key, and steps that an earlier run completed, need a local store";
        return Err(ClusterError::Unfit(reason.to_owned()).into());
    }
    proposal.gate().require_portable()?;
    let proposal = Arc::new(proposal.portable());
    let submission = Submission::clone(&proposal.machine(&how)?.state().submission);
    limits::admit(&submission, proposal.terms())?;
    let policy_digest = proposal.terms().policy_digest.clone();
    let (id, queue) = (submission.run_id.clone(), task_queue(&policy_digest));
    require_worker(client, &queue).await?;
    let keys: BTreeSet<_> = proposal.call_keys().collect();
    loop {
        let job = Marker::read(client, format!("job-{}", proposal.job())).await?;
        let plan = Marker::read(client, format!("plan-{}", proposal.plan_digest())).await?;
        let read = |key: &CallKey| Marker::read(client, format!("call-{key:016x}"));
        let calls: Vec<_> = stream::iter(&keys).map(read).buffered(AT_ONCE).try_collect().await?;
        if !how.again {
            refuse_repeats(&proposal, &calls, &keys, &plan).await?;
            if let Some(run) = find_reusable_run(&job, &plan, &proposal, &how).await? {
                return Ok(run);
            }
        }
        if job.move_to(&id, &queue).await? {
            // Losing the race for one of these markers is fine, because the winner's run is just as recent.
            let moves = stream::iter(calls.iter().chain([&plan])).map(|marker| marker.move_to(&id, &queue));
            moves.buffer_unordered(AT_ONCE).try_collect::<Vec<_>>().await?;
            break;
        }
    }
    let options =
        WorkflowStartOptions::new(queue, &id).id_reuse_policy(WorkflowIdReusePolicy::RejectDuplicate);
    let starting =
        client.start_workflow(RunWorkflow::run, Intake { policy_digest, submission }, options.build());
    served(starting).await?.map_err(ClusterError::server)?;
    journal::read(client, &id).await
}

/// Refuses a plan with a call that an unfinished run of another plan has made in the last day.
async fn refuse_repeats(
    proposal: &Proposal,
    calls: &[Marker<'_>],
    keys: &BTreeSet<CallKey>,
    plan: &Marker<'_>,
) -> Result<()> {
    let by_run: BTreeMap<_, _> =
        calls.iter().filter(|call| call.run != plan.run).map(|call| (&call.run, call)).collect();
    for marker in by_run.into_values() {
        let Some(run) = marker.recent_run().await? else { continue };
        let run = run.state();
        let made = made_calls(run, run.status == RunStatus::Running);
        if run.updated_at > repeat_cutoff()
            && run.status != RunStatus::Completed
            && made.iter().any(|key| keys.contains(key))
        {
            proposal.refuse_repeat_of(run)?;
        }
    }
    Ok(())
}

async fn find_reusable_run(
    job: &Marker<'_>,
    plan: &Marker<'_>,
    proposal: &Proposal,
    how: &Submit,
) -> Result<Option<History>> {
    // An approval starts a run at once with its submitted options, so reuse it only if the options match.
    if let Some(run) = job.unsettled_run().await?
        && proposal.reuses_run(run.state(), true, how)?
        && run.state().options == how.options
    {
        return Ok(Some(run));
    }
    let other = if plan.run == job.run { None } else { plan.begun_run().await? };
    other
        .filter(|run| run.state().has_loose_ends())
        .map_or(Ok(None), |run| Err(Error::unfinished(run.state())))
}

/// Fails if no worker polls `queue`, which usually means that the workers have a different policy.
async fn require_worker(client: &Client, queue: &str) -> Result<()> {
    let request = DescribeTaskQueueRequest {
        namespace: client.namespace(),
        task_queue: Some(TaskQueue { name: queue.to_owned(), ..TaskQueue::default() }),
        ..DescribeTaskQueueRequest::default()
    };
    let poller = await_some(async || {
        let described = served(client.clone().describe_task_queue(request.clone().into_request())).await?;
        let described = described.map_err(|status| ClusterError::Server(status.message().to_owned()))?;
        Ok(described.into_inner().pollers.pop())
    });
    poller.await?.map(drop).ok_or_else(|| ClusterError::NoWorker(queue.to_owned()).into())
}
