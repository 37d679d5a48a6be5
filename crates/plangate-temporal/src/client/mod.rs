//! The client side: a driver that executes runs on a Temporal cluster.

mod find;
mod marker;
mod submit;
mod watch;

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use plangate::driver::{Driver, Secrets};
use plangate::{
    Approver, Decision, Filter, Gate, History, Listing, Proposal, Result, RunStatus, Start, Submit,
};
use plangate_machine::Output;
use temporalio_client::Client;
use temporalio_client::errors::WorkflowUpdateError;
use tokio::runtime::Runtime;

use crate::connection::{connect, runtime};
use crate::journal::{self, ANSWER_WITHIN};
use crate::wire::RunRequest;
use crate::workflow::RunWorkflow;
use crate::{ClusterError, limits};

/// The timeout for requests that the server answers without a worker.
const SERVE_WITHIN: Duration = Duration::from_secs(10);

/// A Temporal cluster, as a [`Driver`]. Its methods block, and are not for async code.
///
/// A decision that unblocks a run also starts it. [`Driver::drive`] then only waits for the run to stop.
pub struct Cluster {
    client: Client,
    runtime: Runtime,
    secrets: Secrets,
    /// For each run that this client started but has not yet awaited, a journal sequence number from before the start.
    decided_after: Mutex<HashMap<String, u64>>,
}

impl Cluster {
    /// Connects, or fails within seconds. The gate's secrets are masked in the decisions sent to the cluster.
    pub fn connect(address: &str, gate: &Gate) -> Result<Self> {
        let runtime = runtime(tokio::runtime::Builder::new_multi_thread().worker_threads(1))?;
        let client = runtime.block_on(connect(address, "plangate"))?;
        Ok(Self { client, runtime, secrets: gate.secrets(), decided_after: Mutex::default() })
    }

    /// A run's workflow history as JSON, for [`replay`](crate::replay) under another build.
    pub fn export(&self, run: &str) -> Result<Vec<u8>> {
        self.runtime.block_on(async {
            let workflow =
                self.client.get_workflow_handle::<RunWorkflow>(find::id_of(&self.client, run).await?);
            Ok(workflow.fetch_history(Default::default()).to_json().await.map_err(ClusterError::server)?)
        })
    }

    async fn open(&self, run: &str) -> Result<History> {
        journal::read(&self.client, &find::id_of(&self.client, run).await?).await
    }

    async fn send(&self, run: &str, request: RunRequest) -> Result<()> {
        let workflow = self.client.get_workflow_handle::<RunWorkflow>(run);
        let sending = workflow.execute_update(RunWorkflow::request, request, Default::default());
        let error = match tokio::time::timeout(ANSWER_WITHIN, sending).await {
            Ok(Ok(answer)) => return Ok(answer.0?),
            Ok(Err(WorkflowUpdateError::NotFound(_))) => ClusterError::Closed(run.to_owned()),
            Ok(Err(WorkflowUpdateError::Failed(failure))) => ClusterError::Refused(failure.message),
            Ok(Err(error)) => ClusterError::server(error),
            Err(_) => ClusterError::NoAnswer(run.to_owned()),
        };
        Err(error.into())
    }

    /// Builds the request for `decision`. Signs and masks it locally, so that no key or secret leaves this process.
    async fn request_for(&self, mut decision: Decision, run: &mut History) -> Result<RunRequest> {
        if matches!(decision, Decision::Approve { by: Approver::Key(_), .. })
            && plangate::ApprovalRequest::is_stale(run.state(), plangate::driver::now())
        {
            self.send(run.id(), RunRequest::Decide { decision: Decision::Renew, hidden: Vec::new() }).await?;
            journal::refresh(&self.client, run).await?;
        }
        let (text, mut hidden) = (decision.text_to_sign(run.state(), &self.secrets)?, Vec::new());
        if let Decision::Approve { by, .. } | Decision::Resolve { by, .. } = &mut decision
            && let Approver::Key(key) = by
        {
            *by = Approver::Signature(key.sign(&text.unwrap_or_default())?);
        }
        match &mut decision {
            Decision::Reject { reason, .. } => *reason = self.secrets.conceal_text(std::mem::take(reason)),
            Decision::Resolve { result: Some(result), .. } => {
                Output { value: *result, hidden, .. } = self.secrets.conceal(result.take());
                if let Some(reason) = limits::result_fault(result, &hidden, limits::RESULT_BYTES) {
                    return Err(plangate::InputError::new(reason).into());
                }
            }
            _ => {}
        }
        Ok(RunRequest::Decide { decision, hidden })
    }

    fn decided_after(&self) -> std::sync::MutexGuard<'_, HashMap<String, u64>> {
        self.decided_after.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Driver for Cluster {
    fn submit(&self, proposal: Proposal, how: Submit) -> Result<History> {
        self.runtime.block_on(submit::submit(&self.client, proposal, how))
    }

    fn history(&self, run: &str) -> Result<History> {
        self.runtime.block_on(self.open(run))
    }

    fn list(&self, filter: &Filter) -> Result<Vec<Listing>> {
        self.runtime.block_on(find::list(&self.client, filter))
    }

    fn decide(&self, run: &str, decision: Decision) -> Result<History> {
        self.runtime.block_on(async {
            let mut run = self.open(run).await?;
            let may_start = crate::wire::may_start(&decision);
            let request = self.request_for(decision, &mut run).await?;
            self.send(run.id(), request).await?;
            if may_start {
                let after = if run.status() == RunStatus::Running { 0 } else { run.state().seq };
                self.decided_after().insert(run.id().to_owned(), after);
            }
            journal::refresh(&self.client, &mut run).await?;
            Ok(run)
        })
    }

    fn drive(&self, run: &str, start: Start) -> Result<History> {
        self.runtime.block_on(async {
            let run = self.open(run).await?;
            let after = self.decided_after().remove(run.id()).unwrap_or(run.state().seq);
            self.watch(run, after, start).await
        })
    }
}

/// Awaits a server request, with the `SERVE_WITHIN` timeout.
async fn served<T>(request: impl Future<Output = T>) -> Result<T, ClusterError> {
    let answer = tokio::time::timeout(SERVE_WITHIN, request).await;
    answer.map_err(|_| ClusterError::Server(format!("no answer within {SERVE_WITHIN:?}")))
}

/// Polls `look` for a few seconds until it returns `Some`, for something that may be just starting.
async fn await_some<T>(look: impl AsyncFn() -> Result<Option<T>>) -> Result<Option<T>> {
    for _ in 0..25 {
        if let Some(found) = look().await? {
            return Ok(Some(found));
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
    Ok(None)
}
