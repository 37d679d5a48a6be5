//! A worker's cache of runs between activities. Evicting a run only costs time.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use plangate::driver::Executor;
use plangate::{Gate, History, Result};
use plangate_machine::{Rollback, State};
use temporalio_sdk::activities::ActivityContext;

use crate::{ClusterError, journal, limits};

const KEPT_FOR: Duration = Duration::from_secs(60);

type Slot = Arc<tokio::sync::Mutex<Option<KnownRun>>>;

/// Keyed by Temporal's execution id, which, unlike a workflow id, a client cannot choose.
#[derive(Clone, Default)]
pub(super) struct Runs(Arc<Mutex<HashMap<String, (Instant, Slot)>>>);

pub(super) struct KnownRun {
    history: History,
    /// The cached executor, with the rollback that it was built for, if any.
    executor: Option<(Option<Rollback>, Executor)>,
    /// The approval request (`State::asked_in`) whose signatures this worker has verified.
    pub vouched_for: Option<u64>,
}

impl Runs {
    /// Runs `work` on the activity's run in a blocking thread. Reads the journal first unless the cached state
    /// `is_fresh`.
    pub async fn with<T: Send + 'static>(
        &self,
        ctx: &ActivityContext,
        is_fresh: impl FnOnce(&State) -> bool,
        work: impl FnOnce(&mut KnownRun) -> T + Send + 'static,
    ) -> Result<T> {
        let refused = |reason: &str| ClusterError::Refused(reason.to_owned());
        let ids = ctx.info().workflow_id.as_ref().zip(ctx.info().workflow_run_id.as_ref());
        let (id, execution) = ids.ok_or_else(|| refused("the activity belongs to no run"))?;
        let mut slot = self.slot(execution).lock_owned().await;
        let known = match slot.take() {
            Some(known) if is_fresh(known.state()) => known,
            Some(mut known) => journal::refresh(&ctx.client(), &mut known.history).await.map(|()| known)?,
            None => KnownRun {
                history: journal::read(&ctx.client(), id).await?,
                executor: None,
                vouched_for: None,
            },
        };
        if known.history.id() != id {
            return Err(refused("the workflow's id is not the run's").into());
        }
        let working = tokio::task::spawn_blocking(move || work(slot.insert(known)));
        Ok(working.await.map_err(|_| refused("its check broke down"))?)
    }

    fn slot(&self, execution: &str) -> Slot {
        let (mut runs, now) = (self.0.lock().unwrap_or_else(PoisonError::into_inner), Instant::now());
        if !runs.contains_key(execution) {
            runs.retain(|_, (used_at, _)| now.saturating_duration_since(*used_at) < KEPT_FOR);
        }
        let (used_at, slot) = runs.entry(execution.to_owned()).or_insert_with(|| (now, Slot::default()));
        *used_at = now;
        Arc::clone(slot)
    }
}

impl KnownRun {
    pub fn state(&self) -> &State {
        self.history.state()
    }

    /// Drops the cached executor so that the plan is checked again, since a server's tools may have changed.
    pub fn forget_executor(&mut self) {
        self.executor = None;
    }

    /// Returns an executor for the plan as checked by this worker, with this worker's secrets.
    pub fn executor(&mut self, gate: &Gate) -> Result<Executor> {
        let rollback = self.state().rollback.clone();
        if let Some((_, executor)) = self.executor.as_mut().filter(|(made_for, _)| *made_for == rollback) {
            *executor = executor.following(self.history.state());
            return Ok(executor.clone());
        }
        let proposal = gate.propose_again(self.state())?;
        limits::admit(&self.state().submission, proposal.terms())?;
        let executor = Executor::new(Arc::new(proposal), self.history.id())?;
        self.executor = Some((rollback, executor.clone()));
        Ok(executor)
    }
}
