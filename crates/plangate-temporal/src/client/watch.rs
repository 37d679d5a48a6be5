//! Starting a run and following it until it stops. It goes on whether or not anyone does.

use std::time::{Duration, Instant};

use plangate::{Decision, Error, History, Result, RunStatus, Start};

use super::Cluster;
use crate::journal::{self, has_started_since};
use crate::wire::Request;

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
/// How long a restart of the server, or of all the workers, is waited out.
const PATIENCE: Duration = Duration::from_secs(60);

impl Cluster {
    /// Starts the run unless it has been started since the record numbered `after`.
    pub(super) async fn watch(&self, mut run: History, after: u64, start: Start) -> Result<History> {
        let Start { driver, options, canceller, mut on_progress } = start;
        let is_under_way = run.status() == RunStatus::Running || has_started_since(run.entries(), after);
        if !is_under_way && !run.state().is_over() {
            self.send(run.id(), Request::Start { driver, options, after }).await?;
            journal::refresh(&self.client, &mut run).await?;
        }
        let (mut shown, mut pause, mut heard_at, mut has_cancelled) =
            (after, FIRST_PAUSE, Instant::now(), false);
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
                let cancel =
                    Request::Decide { decision: Decision::Cancel { by: by.to_owned() }, hidden: Vec::new() };
                has_cancelled = self.send(run.id(), cancel).await.is_ok();
            }
            match journal::refresh(&self.client, &mut run).await {
                Ok(()) => heard_at = Instant::now(),
                Err(Error::Driver(_)) if heard_at.elapsed() < PATIENCE => {}
                Err(error) => return Err(error),
            }
        }
    }
}
