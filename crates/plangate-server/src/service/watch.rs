//! Long polling for changes to a run.

use std::time::Duration;

use plangate::RunStatus;
use tokio::sync::watch;
use tokio::task::block_in_place;
use tokio::time::{Instant, timeout};

use super::{RunOverview, Service};
use crate::Caller;
use crate::problem::Result;

/// The longest long poll, in seconds. Clients and proxies commonly time out after a minute.
const LONGEST_WAIT: f64 = 50.0;
/// How often to poll the store for changes made by other processes.
const POLL: Duration = Duration::from_millis(200);

impl Service {
    /// Returns the run's overview once its status changes or `seconds` pass. Returns immediately for a finished run.
    pub async fn standing_after(&self, caller: &Caller, id: &str, seconds: f64) -> Result<RunOverview> {
        let wait = Duration::try_from_secs_f64(seconds.clamp(0.0, LONGEST_WAIT)).unwrap_or_default();
        let deadline = Instant::now() + wait;
        let mut run = block_in_place(|| self.open(caller, id))?;
        let before = stage(run.status());
        while !before.is_finished() && stage(run.status()) == before && Instant::now() < deadline {
            let (changes, seen) = (self.drivers.changes(id), run.state().seq);
            block_in_place(|| run.refresh())?;
            if run.state().seq == seen && !self.pause(changes).await {
                break;
            }
        }
        block_in_place(|| run.refresh().map(|_| self.standing(&run))).map_err(Into::into)
    }

    /// Waits for a change notification or one poll interval. Returns false once the server is stopping.
    pub async fn pause(&self, changes: Option<watch::Receiver<()>>) -> bool {
        match changes {
            Some(mut changes) => _ = timeout(POLL, changes.changed()).await,
            None => tokio::time::sleep(POLL).await,
        }
        !self.drivers.closing.is_cancelled()
    }
}

/// Treats `Approved` as `Running`. An approved run starts automatically, so that change should not end a wait.
fn stage(status: RunStatus) -> RunStatus {
    if status == RunStatus::Approved { RunStatus::Running } else { status }
}
