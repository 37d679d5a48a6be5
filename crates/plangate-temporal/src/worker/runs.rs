//! What a worker remembers of a run between its activities. Forgetting it only costs time.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use plangate::machine::State;
use plangate::{Executor, Gate, History, Result};

const KEPT_FOR: Duration = Duration::from_secs(60);

/// By Temporal's id for the execution, which unlike a workflow's id nobody can choose.
#[derive(Default)]
pub(super) struct Runs(Mutex<HashMap<String, (Instant, Arc<KnownRun>)>>);

#[derive(Default)]
pub(super) struct KnownRun {
    executor: OnceLock<Executor>,
    /// The request for approval whose signatures this worker has verified.
    pub vouched_for: Mutex<Option<u64>>,
    /// The journal, as far as the run's calls have needed it.
    pub history: Arc<tokio::sync::Mutex<Option<History>>>,
}

impl Runs {
    pub fn get(&self, execution: &str) -> Arc<KnownRun> {
        let (mut runs, now) = (self.0.lock().unwrap_or_else(PoisonError::into_inner), Instant::now());
        if !runs.contains_key(execution) {
            runs.retain(|_, (used_at, run)| now - *used_at < KEPT_FOR || Arc::strong_count(run) > 1);
        }
        let (used_at, run) = runs.entry(execution.to_owned()).or_insert_with(|| (now, Arc::default()));
        *used_at = now;
        Arc::clone(run)
    }
}

impl KnownRun {
    /// The plan as this worker checks it, with this worker's secrets.
    pub fn executor(&self, gate: &Gate, run: &State) -> Result<&Executor> {
        if let Some(executor) = self.executor.get() {
            return Ok(executor);
        }
        let proposal = gate.propose_again(run)?.portable();
        crate::limits::admit(&run.submission, proposal.terms())?;
        let executor = Executor::new(Arc::new(proposal), &run.submission.run_id)?;
        Ok(self.executor.get_or_init(|| executor))
    }
}
