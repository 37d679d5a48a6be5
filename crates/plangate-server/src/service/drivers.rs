//! Drives this process's runs, and queues those beyond the concurrency limit.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use plangate::{Canceller, Error, Gate, History, Refusal, Run, RunStatus, Start};
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::SweepScope;
use crate::Stop;
use crate::process::log;

/// How long a stopping server lets runs continue before it suspends them between calls.
const GRACE: Duration = Duration::from_secs(10);
/// How long the sweep waits before it retries a stalled run.
const RESPITE: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(50);

pub(crate) struct Drivers {
    pub(super) gate: Gate,
    pub(super) scope: SweepScope,
    /// Cancelled when the server starts to shut down and must accept no new work.
    pub closing: CancellationToken,
    runtime: Handle,
    turns: Semaphore,
    tasks: TaskTracker,
    runs: Mutex<Runs>,
}

#[derive(Default)]
struct Runs {
    taken: HashMap<String, Taken>,
    stalled: HashMap<String, (Instant, String)>,
}

#[derive(Clone, Default)]
struct Taken {
    canceller: Canceller,
    changes: watch::Sender<()>,
}

impl Drivers {
    pub(super) fn new(gate: Gate, scope: SweepScope, at_once: usize, runtime: Handle) -> Self {
        let (closing, tasks, runs) = Default::default();
        Self { gate, scope, closing, runtime, turns: Semaphore::new(at_once), tasks, runs }
    }

    /// Queues the run to be driven, unless it is not due or this process has already claimed it.
    pub(super) fn offer(self: &Arc<Self>, run: Run) {
        if !self.is_due(&run) {
            return;
        }
        let id = run.id().to_owned();
        let Some(taken) = self.take(&id) else { return };
        // A long queue of loaded plans could exhaust memory, so a run that must wait is dropped and reloaded later.
        let run = (self.turns.available_permits() > 0).then(|| Box::new(run));
        self.tasks.spawn_on(Arc::clone(self).take_turn(id, run, taken), &self.runtime);
    }

    /// Resumes a run for a person and queues it. The start is synchronous, so that they see any error from it.
    pub(super) fn resume(self: &Arc<Self>, mut run: Run, by: &str) -> plangate::Result<()> {
        let id = run.id().to_owned();
        let taken = self.take(&id).ok_or_else(|| Error::Busy(id.clone()))?;
        let start = Start { by: Some(by.to_owned()), ..self.start_of(taken.clone()) };
        run.start(start).inspect_err(|_| _ = self.runs().taken.remove(&id))?;
        self.tasks.spawn_on(Arc::clone(self).take_turn(id, Some(Box::new(run)), taken), &self.runtime);
        Ok(())
    }

    /// Drives a run of `gate` until it stops, blocking this thread. If another driver has the run, waits for that
    /// driver.
    pub(super) fn finish(&self, gate: &Gate, id: &str) -> plangate::Result<()> {
        let mut run = gate.open(id)?;
        while matches!(run.status(), RunStatus::Approved | RunStatus::Running) {
            let Ok(turn) = self.runtime.block_on(self.turns.acquire()) else { break };
            if let Some(taken) = self.take(id) {
                let driven = run.start_unchanged(self.start_of(taken)).and_then(|()| run.wait());
                self.runs().taken.remove(id);
                if !matches!(driven, Err(Error::Busy(_) | Error::Conflict(_))) {
                    return driven;
                }
            }
            drop(turn);
            std::thread::sleep(POLL);
            run.refresh()?;
        }
        Ok(())
    }

    /// Claims the run for the caller. Returns `None` if this process has already claimed it.
    fn take(&self, id: &str) -> Option<Taken> {
        match self.runs().taken.entry(id.to_owned()) {
            Entry::Occupied(_) => None,
            Entry::Vacant(place) => Some(place.insert(Taken::default()).clone()),
        }
    }

    /// Returns a guard that delays shutdown until it is dropped.
    pub(super) fn hold_open(&self) -> TaskTrackerToken {
        self.tasks.token()
    }

    /// Spawns `work` as a task that shutdown waits for.
    pub fn spawn_tracked(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn_on(work, &self.runtime);
    }

    /// Whether this process has claimed the run, or failed to drive it within the last `RESPITE`.
    pub(super) fn is_being_handled(&self, id: &str) -> bool {
        let runs = self.runs();
        runs.taken.contains_key(id) || runs.stalled.get(id).is_some_and(|(at, _)| at.elapsed() < RESPITE)
    }

    pub(super) fn forget_stalled_unless(&self, is_open: impl Fn(&str) -> bool) {
        self.runs().stalled.retain(|id, _| is_open(id));
    }

    /// Subscribes to the changes that this process makes to the run. Returns `None` if it has not claimed the run.
    pub fn changes(&self, id: &str) -> Option<watch::Receiver<()>> {
        self.runs().taken.get(id).map(|taken| taken.changes.subscribe())
    }

    /// Returns why this server cannot drive an approved or running run, if it cannot.
    pub fn stalled(&self, run: &History) -> Option<String> {
        match run.status() {
            _ if run.state().waits_for_agent() => None,
            RunStatus::Approved if !self.gate.is_home_of(run) => Some(foreign(run.id(), "resume")),
            RunStatus::Approved | RunStatus::Running => {
                self.runs().stalled.get(run.id()).map(|(_, why)| why.clone())
            }
            _ => None,
        }
    }

    /// Stops starting runs, and waits for the calls in flight. Each further stop request skips one stage of the wait.
    pub async fn drain(&self, stop: &Stop) {
        self.turns.close();
        self.closing.cancel();
        self.tasks.close();
        tokio::select! {
            () = self.tasks.wait() => return,
            () = tokio::time::sleep(GRACE) => {}
            () = stop.requested() => {}
        }
        self.runs().taken.values().for_each(|taken| taken.canceller.suspend());
        log("waiting for the calls under way; their runs go on at the next start");
        tokio::select! {
            () = self.tasks.wait() => {}
            () = stop.requested() => {}
        }
    }

    async fn take_turn(self: Arc<Self>, id: String, run: Option<Box<Run>>, taken: Taken) {
        let mut driven = Ok(());
        if let Ok(_turn) = self.turns.acquire().await {
            let (drivers, id) = (Arc::clone(&self), id.clone());
            let driving = tokio::task::spawn_blocking(move || drivers.drive(&id, run, taken));
            driven = driving.await.unwrap_or_else(|panic| Err(Error::Driver(panic.into())));
        }
        let mut runs = self.runs();
        runs.taken.remove(&id);
        let earlier = runs.stalled.remove(&id).map(|(_, why)| why);
        if let Err(error) = driven {
            let why = error.to_string();
            if earlier.as_ref() != Some(&why) {
                log(&format!("run {id} cannot go on: {why}"));
            }
            runs.stalled.insert(id, (Instant::now(), why));
        }
    }

    fn drive(&self, id: &str, run: Option<Box<Run>>, taken: Taken) -> plangate::Result<()> {
        let mut run = run.map_or_else(|| self.gate.open(id), |run| Ok(*run))?;
        if run.is_running() {
            return run.wait();
        }
        if !self.is_due(&run) {
            return Ok(());
        }
        match run.start_unchanged(self.start_of(taken)) {
            Ok(()) => {
                self.runs().stalled.remove(id);
                run.wait()
            }
            // Another process is driving the run, or the run needs approval again.
            Err(Error::Busy(_) | Error::Conflict(_) | Error::Refused(Refusal::NotApproved)) => Ok(()),
            Err(error) => Err(error),
        }
    }

    fn start_of(&self, taken: Taken) -> Start {
        Start {
            driver: Some(self.scope.driver().to_owned()),
            canceller: taken.canceller,
            on_progress: Some(Box::new(move |_| taken.changes.send_replace(()))),
            ..Start::default()
        }
    }

    /// Whether this process should start or continue the run. Only a person resumes a failed or cancelled run.
    fn is_due(&self, run: &History) -> bool {
        let was_ours = run.state().driver.as_deref() == Some(self.scope.driver());
        self.gate.is_home_of(run)
            && !run.state().waits_for_agent()
            && (run.status() == RunStatus::Approved || run.status() == RunStatus::Running && was_ours)
    }

    fn runs(&self) -> MutexGuard<'_, Runs> {
        self.runs.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Returns the error text for a run with another policy or working directory. Driving that run here would put it under
/// a policy that its submitter did not choose.
pub(super) fn foreign(id: &str, command: &str) -> String {
    format!("the run has another policy or working directory than this server: use `plangate {command} {id}`")
}
