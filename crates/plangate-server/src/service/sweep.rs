//! Polls the store for runs to drive: those approved by another process, and those interrupted by a crash.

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

/// Which runs this process starts on its own. Runs that belong to the command line or a library are left alone.
pub(crate) enum SweepScope {
    /// Runs that an MCP agent or a token holder submitted or approved, and runs that a server was driving.
    Server(Arc<Tokens>),
    /// Runs submitted by the named agent, which is connected over stdio.
    Agent(String),
}

impl SweepScope {
    /// The prefix of the names of stdio agents. Token names cannot contain `:`, so the two never collide.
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

/// The id and update time of each run that the sweep skipped. The run is not read again until it changes.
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

        // Skip locked runs too: a command that outlived a killed server holds its run's lock until it exits.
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
        // Send the outbox last, so that a failure there cannot keep runs from starting.
        Ok(self.gate.send_messages()?)
    }
}
