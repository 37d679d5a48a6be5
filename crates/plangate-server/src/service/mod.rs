//! The operations for agents and reviewers, shared by HTTP and MCP. Methods that are not `async` block.

mod drivers;
mod sessions;
mod sweep;
mod watch;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use plangate::interface::{Activity, without_rehearsed_values};
use plangate::view::Diff;
use plangate::{
    Context, Decision, Error, Filter, Gate, History, Listing, Plan, Report, Run, RunStatus, Submit, Summary,
    Tool,
};
use plangate_check::{Document, short_id};
use serde::Serialize;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

pub(crate) use drivers::Drivers;
pub(crate) use sweep::SweepScope;

use crate::problem::{Problem, Result};
use crate::process::log;
use crate::{Caller, Role, Stop};

/// A server's resource limits.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The maximum size of a request body, in bytes.
    pub body_bytes: usize,
    /// The maximum number of open requests per token, including event streams.
    pub requests: usize,
    /// The maximum number of unstarted runs per submitter.
    pub waiting: u32,
    /// The maximum number of runs executing at once. Further runs are queued.
    pub running: usize,
    /// The maximum number of open connections. At the limit, a new connection evicts an idle one, or else waits.
    pub connections: usize,
    /// How long a connection has to send the headers of its next request.
    pub idle: Duration,
    /// How long a request body may take to arrive, and how long a client may leave a response unread.
    pub transfer: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        // Reverse proxies commonly keep an idle connection for a minute. Outlast that, so that they close it first.
        let (idle, transfer) = (Duration::from_secs(75), Duration::from_secs(30));
        Self {
            body_bytes: 8 << 20,
            requests: 256,
            waiting: 1000,
            running: 64,
            connections: 4096,
            idle,
            transfer,
        }
    }
}

impl Limits {
    /// Lowers the limits to fit the process's open-file limit, half of which is reserved for tool calls.
    fn within_open_files(self) -> Self {
        let files = plangate::interface::share_open_files();
        // Each run keeps a lock file open. The last quarter is for the store, MCP servers and starting commands.
        let running = self.running.min(files / 8).max(1);
        let connections = self.connections.min(files / 8 * 5).max(1);
        Self { running, connections, ..self }
    }
}

pub(crate) struct Service {
    pub gate: Gate,
    pub drivers: Arc<Drivers>,
    pub limits: Limits,
    /// The context that every plan is checked in. The operator sets it, and no request can.
    pub context: Context,
}

/// A run's status: the summary that `plangate status` prints, plus what only the server knows.
#[derive(Serialize)]
pub(crate) struct RunOverview {
    #[serde(flatten)]
    pub summary: Summary,
    /// Why this server cannot continue the run, if it cannot.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stalled: Option<String>,
}

impl Service {
    /// Starts the policy's MCP servers, and the background sweep that drives the runs in `scope`.
    pub fn start(
        gate: Gate,
        context: Context,
        limits: Limits,
        scope: SweepScope,
        runtime: &Runtime,
    ) -> Result<Self> {
        gate.store()?;
        let limits = limits.within_open_files();
        gate.connect_in_background(log)?;
        let drivers = Arc::new(Drivers::new(gate.clone(), scope, limits.running, runtime.handle().clone()));
        runtime.spawn(Arc::clone(&drivers).sweep());
        Ok(Self { gate, drivers, limits, context })
    }

    /// Waits until `asked` completes or the store is lost, and then drains the calls in flight.
    pub async fn drain_after(&self, asked: impl Future<Output = ()>, stop: &Stop) -> Result<()> {
        // The sweep cancels `closing` if it finds that the store is gone.
        self.drivers.closing.run_until_cancelled(asked).await;
        let present = self.gate.store().and_then(|store| store.require_present());
        self.drivers.drain(stop).await;
        Ok(present?)
    }

    /// Lists the tools that a plan may call, with their effects, and any MCP servers whose tools are missing.
    pub fn tools(&self) -> Result<Value> {
        let (checker, missing) = (self.gate.connect()?, self.gate.missing_servers()?);
        let entry = |tool: &Tool| {
            let mut definition = tool.definition();
            definition["effect"] = json!(checker.effect(&tool.name));
            definition
        };
        let tools: Vec<_> =
            checker.tools().filter(|tool| checker.allows_tool(&tool.name)).map(entry).collect();
        Ok(if missing.is_empty() {
            json!({"tools": tools})
        } else {
            json!({"tools": tools, "missing_servers": missing})
        })
    }

    pub fn check(&self, document: &Document) -> Result<Report> {
        Ok(self.gate.connect_for(&document.plan)?.check_document(document, Some(&self.context))?)
    }

    /// Records a run, which starts once it is approved.
    pub fn submit(&self, caller: &Caller, plan: Plan, how: Submit) -> Result<(RunOverview, Report)> {
        self.require_room(caller)?;
        let proposal =
            self.gate.propose_as(Some(&caller.name), plan, self.context.clone()).inspect_err(|error| {
                if let Error::Invalid(report) = error {
                    let rules =
                        BTreeSet::from_iter(report.violations.iter().map(|finding| finding.rule.as_str()));
                    self.note(
                        caller,
                        &format!("submitted a plan that is refused by {}", Vec::from_iter(rules).join(", ")),
                    );
                }
            })?;
        proposal.require_secrets()?;
        let run = match self.gate.submit(proposal, Submit { submitter: Some(caller.name.clone()), ..how }) {
            Err(Error::Unfinished { run_id, status, steps }) if self.open(caller, &run_id).is_err() => {
                let unnamed = Problem::from(Error::Unfinished { run_id, status, steps });
                let error =
                    "someone else's run is unfinished, and this plan could repeat effects that it has had";
                return Err(Problem { error: error.to_owned(), ..unnamed });
            }
            Err(Error::Invalid(report)) => {
                return Err(Error::Invalid(Box::new(without_rehearsed_values(*report))).into());
            }
            submitted => submitted?,
        };
        self.note(caller, &format!("submitted run {}, which is {}", short_id(run.id()), run.status()));
        let answer = (self.standing(&run), without_rehearsed_values(run.state().terms.report.clone()));
        self.drivers.offer(run);
        Ok(answer)
    }

    /// Opens a run by its full id. An agent gets "no such run" for a run that someone else submitted.
    pub fn open(&self, caller: &Caller, id: &str) -> Result<Run> {
        match self.gate.open(id) {
            Ok(run) if run.id() == id && caller.may_see(&run) => Ok(run),
            Ok(_) | Err(Error::AmbiguousRun(_)) => Err(Error::NoSuchRun(id.to_owned()).into()),
            Err(error) => Err(error.into()),
        }
    }

    pub fn list(&self, caller: &Caller, filter: Filter) -> Result<Vec<Listing>> {
        let submitter = (caller.role == Role::Agent).then(|| caller.name.clone()).or(filter.submitter);
        Ok(self.gate.store()?.list(&Filter { submitter, ..filter })?)
    }

    /// Records a decision, and acts on it. An agent can only cancel.
    pub fn decide(&self, caller: &Caller, id: &str, decision: Decision) -> Result<RunOverview> {
        let is_cancel = matches!(decision, Decision::Cancel { .. });
        if !is_cancel {
            caller.require_approver()?;
        }
        let mut run = self.open(caller, id)?;
        if matches!(decision, Decision::Rollback { .. }) && !self.gate.is_home_of(&run) {
            return Err(Problem::forbidden(drivers::foreign(id, "rollback")));
        }
        let deed = match &decision {
            Decision::Approve { .. } => "approved",
            Decision::Reject { .. } => "rejected",
            Decision::Cancel { .. } => "cancelled",
            Decision::Resolve { .. } => "resolved a step of",
            Decision::Rollback { .. } => "asked to roll back",
            Decision::Renew => "renewed",
        };
        match run.decide(decision) {
            // Not an error: the returned overview says that nothing was undone, and lists the steps that stand.
            Err(Error::Refused(plangate::Refusal::NothingToUndo)) => {}
            decided => decided?,
        }
        self.note(caller, &format!("{deed} run {}", short_id(id)));
        run.refresh()?;
        let standing = self.standing(&run);
        // Starting the run would discard a cancel request that is not yet in the journal.
        if !is_cancel {
            self.drivers.offer(run);
        }
        Ok(standing)
    }

    /// Resumes a failed, cancelled or interrupted run. If the policy has changed, the run waits for approval again.
    pub fn resume(&self, caller: &Caller, id: &str) -> Result<RunOverview> {
        caller.require_approver()?;
        let run = self.open(caller, id)?;
        if !self.gate.is_home_of(&run) {
            return Err(Problem::forbidden(drivers::foreign(id, "resume")));
        }
        if !self.can_resume(&run) {
            let error = format!("the run is {}, so there is nothing to resume", run.status());
            return Err(Problem::new(StatusCode::CONFLICT, "refused", error));
        }
        match self.drivers.resume(run, &caller.name) {
            Err(Error::Refused(plangate::Refusal::NotApproved)) => {}
            resumed => resumed?,
        }
        self.note(caller, &format!("resumed run {}", short_id(id)));
        Ok(self.standing(&*self.open(caller, id)?))
    }

    pub fn can_resume(&self, run: &Run) -> bool {
        (run.can_resume() || run.activity() == Some(Activity::Interrupted)) && self.gate.is_home_of(run)
    }

    /// Returns the run's diff, using the run's own policy, because only that policy knows which secrets to mask.
    pub fn diff(&self, run: &Run) -> Result<Diff> {
        if self.gate.is_home_of(run) {
            return Ok(run.diff()?);
        }
        let terms = &run.state().terms;
        let own = Gate::builder()
            .cwd(&terms.cwd)
            .policy_files(&terms.policy_paths)
            .store(self.gate.store()?.path());
        Ok(own.build()?.open(run.id())?.diff()?)
    }

    pub fn standing(&self, run: &History) -> RunOverview {
        RunOverview { summary: run.summary(), stalled: self.drivers.stalled(run) }
    }

    /// Logs who did what, for the operator of `serve`. Does nothing over stdio, where the agent is the only caller.
    fn note(&self, caller: &Caller, deed: &str) {
        if matches!(self.drivers.scope, SweepScope::Server(_)) {
            log(&format!("{} {deed}", caller.name));
        }
    }

    fn require_room(&self, caller: &Caller) -> Result<()> {
        let count = |status| {
            let submitter = Some(caller.name.clone());
            self.gate.store()?.count(&Filter { status: Some(status), submitter, ..Filter::default() })
        };
        let waiting = count(RunStatus::Pending)? + count(RunStatus::Approved)?;
        if waiting >= self.limits.waiting {
            return Err(Problem::too_many(format!(
                "{waiting} of your runs have not started: wait, or cancel some"
            )));
        }
        Ok(())
    }
}

impl Caller {
    pub(crate) fn may_see(&self, run: &History) -> bool {
        self.role != Role::Agent || run.state().submission.submitter.as_ref() == Some(&self.name)
    }

    pub(crate) fn require_approver(&self) -> Result<()> {
        match self.role {
            Role::Approver => Ok(()),
            Role::Agent | Role::Auditor => Err(Problem::forbidden("this needs an approver's token")),
        }
    }

    pub(crate) fn require_reader(&self) -> Result<()> {
        match self.role {
            Role::Approver | Role::Auditor => Ok(()),
            Role::Agent => Err(Problem::forbidden("this needs an approver's or an auditor's token")),
        }
    }
}
