//! Tracks the latest run of a job, a plan or a call. Temporal's lists lag, so a marker workflow's memo stores its id.

use plangate::driver::repeat_cutoff;
use plangate::{History, Result, RunStatus};
use temporalio_client::errors::{WorkflowInteractionError, WorkflowStartError};
use temporalio_client::{
    Client, NamespacedClient, UntypedWorkflowHandle, WorkflowExecutionInfo, WorkflowIdConflictPolicy,
    WorkflowStartOptions, WorkflowTerminateOptions,
};
use temporalio_common::MemoValues;

use super::find::describe;
use super::{await_some, served};
use crate::wire::{Card, MEMO};
use crate::workflow::{MarkerWorkflow, OPEN_FOR};
use crate::{ClusterError, journal};

/// A snapshot of a marker workflow.
pub(super) struct Marker<'a> {
    client: &'a Client,
    id: String,
    execution: Option<String>,
    pub run: Option<String>,
}

impl<'a> Marker<'a> {
    pub async fn read(client: &'a Client, id: String) -> Result<Self> {
        let found = describe(client, &id).await?;
        let execution = found.as_ref().map(|found| found.run_id().to_owned());
        let run = found.and_then(|found| found.memo().get(MEMO).ok()?);
        Ok(Self { client, id, execution, run })
    }

    /// Returns the marked run, unless it finished with no loose ends and so cannot affect a new run.
    pub async fn unsettled_run(&self) -> Result<Option<History>> {
        self.run_unless(|card| card.listing.status.is_finished() && !card.has_loose_ends).await
    }

    /// Returns the marked run, unless it is not running and has made no call that must not be repeated.
    pub async fn begun_run(&self) -> Result<Option<History>> {
        self.run_unless(|card| card.listing.status != RunStatus::Running && !card.has_loose_ends).await
    }

    /// Like [`Self::begun_run`], but also skips a run that stopped too long ago for its calls to count as repeats.
    pub async fn recent_run(&self) -> Result<Option<History>> {
        let is_old = |card: &Card| card.listing.updated_at.as_millisecond().unsigned_abs() <= repeat_cutoff();
        self.run_unless(|card| {
            card.listing.status != RunStatus::Running && (!card.has_loose_ends || is_old(card))
        })
        .await
    }

    async fn run_unless(&self, is_settled: impl Fn(&Card) -> bool) -> Result<Option<History>> {
        let Some(run) = &self.run else { return Ok(None) };
        // A marker is set just before its run starts, by a client that may have died in between.
        let Some(found) = await_some(async || describe(self.client, run).await).await? else {
            return Ok(None);
        };
        // Check the memo first, to avoid querying a worker: an old run's policy may have no workers left.
        let is_closed = found.close_time().is_some();
        if Card::of(&found.memo()).map_or(is_closed, |card| is_settled(&card)) {
            return Ok(None);
        }
        let read = journal::read(self.client, run).await?;
        Ok((!is_closed || read.state().has_loose_ends()).then_some(read))
    }

    /// Points the marker at `run`. Returns false if another client has moved it since it was read.
    pub async fn move_to(&self, run: &str, queue: &str) -> Result<bool> {
        if let Some(execution) = &self.execution {
            self.end(execution).await?;
        }
        let mut memo = MemoValues::new();
        memo.insert(MEMO, run.to_owned());
        let options = WorkflowStartOptions::new(queue, &self.id)
            .id_conflict_policy(WorkflowIdConflictPolicy::Fail)
            .execution_timeout(OPEN_FOR)
            .memo(memo);
        match served(self.client.start_workflow(MarkerWorkflow::run, (), options.build())).await? {
            Ok(_) => Ok(true),
            Err(WorkflowStartError::AlreadyStarted { .. }) => Ok(false),
            Err(error) => Err(ClusterError::server(error).into()),
        }
    }

    async fn end(&self, execution: &str) -> Result<(), ClusterError> {
        let seen = WorkflowExecutionInfo::builder().namespace(self.client.namespace()).workflow_id(&self.id);
        let seen = UntypedWorkflowHandle::new(self.client.clone(), seen.run_id(execution).build());
        let options = WorkflowTerminateOptions::builder().reason("there is a later run".to_owned());
        match served(seen.terminate(options.build())).await? {
            Ok(()) | Err(WorkflowInteractionError::NotFound(_)) => Ok(()),
            Err(error) => Err(ClusterError::server(error)),
        }
    }
}
