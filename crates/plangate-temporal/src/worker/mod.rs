//! A process that serves the runs of one policy.

mod activities;
mod call;
mod runs;

use std::num::NonZeroUsize;
use std::time::Duration;

use plangate::{Gate, Result};
use temporalio_client::WorkflowHistory;
use temporalio_common::worker::WorkerDeploymentOptions;
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::workflow_replayer::{WorkflowReplayer, WorkflowReplayerOptions};
use temporalio_sdk::{Runtime, Worker as Poller, WorkerOptions};

pub(crate) use activities::Activities;

use crate::connection::{connect, runtime};
use crate::workflow::{MarkerWorkflow, RunWorkflow};
use crate::{ClusterError, HISTORY_EVENTS, call_queue, task_queue};

/// The most concurrent workflow tasks, and the most concurrent checks. Both are short.
const TASK_SLOTS: usize = 32;
const HEARTBEAT: Duration = Duration::from_secs(3);
/// How long a task waits for the worker that has the run cached, before another worker replays it.
const STICKINESS: Duration = Duration::from_secs(3);

/// The settings of a worker, which serves the runs of one gate's policy.
#[derive(Clone, Debug)]
pub struct Worker {
    /// The most concurrent calls; 32 by default.
    pub slots: NonZeroUsize,
    /// The worker's identity in Temporal histories; `PID@HOST` by default.
    pub name: Option<String>,
    /// The cluster's limit on the events of one history.
    pub history_events: u32,
}

impl Default for Worker {
    fn default() -> Self {
        Self { slots: const { NonZeroUsize::new(32).unwrap() }, name: None, history_events: HISTORY_EVENTS }
    }
}

impl Worker {
    /// Serves runs, blocking the thread. `until` is first polled once the worker is connected.
    ///
    /// When `until` completes, the worker accepts no more work, and returns once its calls in flight have ended.
    pub fn serve(&self, gate: &Gate, address: &str, until: impl Future<Output = ()>) -> Result<()> {
        gate.require_portable()?;
        gate.connect_in_background(|error| eprintln!("plangate: {}", plangate_check::visible(error)))?;
        runtime(&mut tokio::runtime::Builder::new_multi_thread())?.block_on(async {
            let client = connect(address, self.name.as_deref().unwrap_or_default()).await?;
            let core = Runtime::from_current_tokio(Default::default()).map_err(ClusterError::server)?;
            let activities = Activities {
                gate: gate.clone(),
                runs: Default::default(),
                history_events: self.history_events,
            };
            let queue = task_queue(gate.policy_digest());
            let calls = options(call_queue(&queue), self.slots.get(), activities.clone());
            let mut runs = options(queue, TASK_SLOTS, activities);
            runs.register_workflow::<RunWorkflow>()
                .and_then(|runs| runs.register_workflow::<MarkerWorkflow>())
                .map_err(ClusterError::server)?;
            let poller = |options| Poller::new(&core, client.clone(), options).map_err(ClusterError::server);
            Ok(poll(poller(runs)?, poller(calls)?, until).await?)
        })
    }
}

/// Runs both pollers. On shutdown the call poller stops first, because calls read journals by querying workflows.
async fn poll(
    mut runs: Poller,
    mut calls: Poller,
    until: impl Future<Output = ()>,
) -> Result<(), ClusterError> {
    let (stop_runs, stop_calls) = (runs.shutdown_handle(), calls.shutdown_handle());
    let serving = futures::future::try_join(runs.run(), async { calls.run().await.map(|()| stop_runs()) });
    let stopping = async {
        until.await;
        stop_calls();
        std::future::pending().await
    };
    tokio::select! {
        ended = serving => ended.map(drop).map_err(ClusterError::server),
        never = stopping => never,
    }
}

fn options(queue: String, activity_slots: usize, activities: Activities) -> WorkerOptions {
    let slots = TunerHolder::builder()
        .activity_task_slot_supplier(FixedSizeSlotSupplier::new(activity_slots))
        .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(TASK_SLOTS))
        .local_activity_task_slot_supplier(FixedSizeSlotSupplier::new(1))
        .nexus_task_slot_supplier(FixedSizeSlotSupplier::new(1));
    let build = format!("plangate-{}", env!("CARGO_PKG_VERSION"));
    WorkerOptions::new(queue)
        .deployment_options(WorkerDeploymentOptions::from_build_id(build))
        .tuner(slots.build())
        .max_heartbeat_throttle_interval(HEARTBEAT)
        .sticky_queue_schedule_to_start_timeout(STICKINESS)
        .register_activities(activities)
        .build()
}

/// Checks that this build can replay, and so resume, a history from [`Cluster::export`](crate::Cluster::export).
///
/// It needs no server and no policy, and calls nothing.
pub fn replay(history: &[u8]) -> Result<()> {
    fn fault(error: impl std::fmt::Display) -> ClusterError {
        ClusterError::Replay(error.to_string())
    }
    runtime(&mut tokio::runtime::Builder::new_multi_thread())?.block_on(async {
        let options = WorkflowReplayerOptions::new().register_workflow::<RunWorkflow>().map_err(fault)?;
        let replayer = WorkflowReplayer::new(options.build()).map_err(fault)?;
        replayer.replay_workflow(WorkflowHistory::from_json(history).map_err(fault)?).await.map_err(fault)?;
        Ok(())
    })
}
