//! Starts a run and watches it until it stops. The run continues even if no client is watching.

use std::time::{Duration, Instant};

use plangate::{Decision, Error, History, Result, RunStatus, Start};

use super::Cluster;
use super::find::describe;
use crate::journal::{self, has_started_since};
use crate::wire::{Card, RunRequest};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
/// How often to check that a run with no new events still has a worker.
const ROLL_CALL: Duration = Duration::from_secs(20);
/// How long to keep retrying while the server, or all the workers, restart.
const PATIENCE: Duration = Duration::from_secs(90);

/// What was last seen of a run's workflow.
struct Seen {
    events: usize,
    read_at: Instant,
}

impl Cluster {
    /// Starts the run, unless it has started since record `after`, and waits until it stops.
    pub(super) async fn watch(&self, mut run: History, after: u64, start: Start) -> Result<History> {
        let Start { driver, by, options, canceller, mut on_progress } = start;
        let is_under_way = run.status() == RunStatus::Running || has_started_since(run.entries(), after);
        if !is_under_way && !run.state().is_over() {
            self.send(run.id(), RunRequest::Start { driver, options, after, by }).await?;
            journal::refresh(&self.client, &mut run).await?;
        }
        let (mut shown, mut pause, mut has_cancelled) = (after, FIRST_PAUSE, false);
        let mut seen = Seen { events: 0, read_at: Instant::now() };
        loop {
            if let Some(tell) = on_progress.as_mut().filter(|_| run.state().seq > shown) {
                run.progress(std::mem::replace(&mut shown, run.state().seq)).into_iter().for_each(tell);
            }
            if run.status() != RunStatus::Running {
                return Ok(run);
            }
            tokio::time::sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 3 / 2);
            if let Some(by) = canceller.cancelled_by().filter(|_| !has_cancelled) {
                let decision = Decision::Cancel { by: by.to_owned() };
                has_cancelled =
                    self.send(run.id(), RunRequest::Decide { decision, hidden: Vec::new() }).await.is_ok();
            }
            match self.look(&mut run, &mut seen, on_progress.is_some()).await {
                Ok(true) => {}
                Ok(false) => return Err(crate::ClusterError::Closed(run.id().to_owned()).into()),
                Err(Error::Driver(_)) if seen.read_at.elapsed() < PATIENCE => {}
                Err(error) => return Err(error),
            }
        }
    }

    /// Refreshes the journal if the workflow has changed. Asks the server first, which is cheaper than a worker query.
    ///
    /// Returns false if the workflow was terminated in the middle of the run.
    async fn look(&self, run: &mut History, seen: &mut Seen, wants_progress: bool) -> Result<bool> {
        let Some(found) = describe(&self.client, run.id()).await? else { return Ok(false) };
        let has_stopped =
            Card::of(&found.memo()).is_none_or(|card| card.listing.status != RunStatus::Running);
        let has_news = wants_progress && found.history_length() != seen.events;
        if has_stopped || has_news || seen.read_at.elapsed() > ROLL_CALL {
            journal::refresh(&self.client, run).await?;
            *seen = Seen { events: found.history_length(), read_at: Instant::now() };
        }
        Ok(found.close_time().is_none() || run.status() != RunStatus::Running)
    }
}
