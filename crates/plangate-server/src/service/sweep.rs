//! Finding work in the store: runs that another process approved, and runs that a crash cut off.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use plangate::{Filter, History, Listing, RunStatus, Timestamp};
use tokio::task::block_in_place;

use super::Drivers;
use crate::Tokens;
use crate::problem::Result;
use crate::process::log;

const INTERVAL: Duration = Duration::from_millis(200);

/// Which runs a process starts unasked. A run of the command line or a library is left to its owner.
pub(crate) enum SweepScope {
    /// Those that an agent submitted or the holder of a token approved.
    Server(Arc<Tokens>),
    /// Those of the one agent on standard input.
    Agent(String),
}

impl SweepScope {
    /// Starts the name of an agent on standard input. No token can have such a name.
    pub const STDIO: &str = "mcp:";

    pub(super) fn driver(&self) -> &str {
        match self {
            Self::Server(_) => "serve",
            Self::Agent(name) => name,
        }
    }

    fn covers(&self, run: &History) -> Result<bool> {
        let state = run.state();
        let tokens = match self {
            Self::Agent(name) => return Ok(state.submission.submitter.as_ref() == Some(name)),
            Self::Server(tokens) => tokens,
        };
        let approvers = state.approvals.iter().filter_map(|approval| Some(&approval.by.as_ref()?.name));
        for name in state.submission.submitter.iter().chain(approvers) {
            if name.starts_with(Self::STDIO) || tokens.ever_named(name)? {
                return Ok(true);
            }
        }
        Ok(state.driver.as_deref() == Some(self.driver()))
    }
}

/// Runs that are not for this process as they stood then, and need not be read again.
type Passed = HashSet<(String, Timestamp)>;

impl Drivers {
    pub(super) async fn sweep(self: Arc<Self>) {
        let (mut passed, mut last_error) = (Passed::new(), None);
        while !self.closing.is_cancelled() {
            let error = block_in_place(|| self.sweep_once(&mut passed)).err().map(|problem| problem.error);
            if let Some(error) = error.as_ref().filter(|_| error != last_error) {
                log(error);
            }
            if error.is_some() && self.gate.store().is_ok_and(|store| store.require_present().is_err()) {
                log("stopping, since no call can be put on record");
                self.closing.cancel();
            }
            last_error = error;
            tokio::time::sleep(INTERVAL).await;
        }
    }

    fn sweep_once(self: &Arc<Self>, passed: &mut Passed) -> Result<()> {
        let store = self.gate.store()?;
        let list = |status, driver| store.list(&Filter { status: Some(status), driver, ..Filter::default() });
        let mut open = list(RunStatus::Approved, None)?;
        open.extend(list(RunStatus::Running, Some(self.scope.driver().to_owned()))?);
        let ids: HashSet<_> = open.iter().map(|run| run.run_id.as_str()).collect();
        self.forget_stalled_unless(|id| ids.contains(id));
        passed.retain(|(id, _)| ids.contains(id.as_str()));

        // A command that outlived a killed server holds its run's lock until it ends.
        let is_free = |run: &&Listing| !self.is_being_handled(&run.run_id) && !store.is_locked(&run.run_id);
        for listing in open.iter().rev().filter(is_free) {
            let seen = (listing.run_id.clone(), listing.updated_at);
            if passed.contains(&seen) {
                continue;
            }
            match self.gate.open(&listing.run_id) {
                Ok(mut run)
                    if !run.state().waits_for_agent()
                        && self.gate.is_home_of(&run)
                        && self.scope.covers(&run)? =>
                {
                    run.poll_cancel()?;
                    self.offer(run);
                }
                Err(error @ plangate::Error::Store { .. }) => return Err(error.into()),
                // One damaged run must not hold up the others.
                other => {
                    other.err().iter().for_each(|error| log(&error.to_string()));
                    passed.insert(seen);
                }
            }
        }
        // Last, so that trouble with a message keeps no run from starting.
        Ok(self.gate.send_messages()?)
    }
}
