//! Sessions, for reviewers.

use std::time::Duration;

use plangate::driver::Driver;
use plangate::interface::Homes;
use plangate::session::SessionRollback;
use plangate::view::Diff;
use plangate::{Decision, Error, Gate, History, RunStatus, Start};

use super::Service;
use crate::Caller;
use crate::problem::Result;

const POLL: Duration = Duration::from_millis(50);

impl Service {
    pub fn session_diff(&self, name: &str) -> Result<Diff> {
        let own = |run: &History| {
            if self.gate.is_home_of(run) { Ok(self.gate.clone()) } else { self.gate.home_of(run) }
        };
        Ok(self.gate.session_diff(name, own)?)
    }

    /// Undoes a session's calls, each under its own policy, and returns when that has ended or must wait.
    pub fn roll_back_session(
        &self,
        caller: &Caller,
        name: &str,
        skip: &[String],
        force: bool,
    ) -> Result<SessionRollback> {
        caller.require_approver()?;
        let (mut homes, _awaited) = (Homes::new(&self.gate), self.drivers.hold_open());
        let rolled = self.gate.roll_back_session(name, &caller.name, skip, force, |run| {
            let gate = if self.gate.is_home_of(run) { &self.gate } else { homes.of(run)? };
            gate.decide(
                run.id(),
                Decision::Rollback { by: caller.name.clone(), to: None, skip: Vec::new(), force },
            )?;
            self.finish(gate, run.id())
        })?;
        self.note(caller, &format!("rolled back session {}", rolled.session));
        Ok(rolled)
    }

    /// The sweep may take up an approved rollback first, and is then waited for.
    fn finish(&self, gate: &Gate, id: &str) -> plangate::Result<()> {
        let mut run = gate.open(id)?;
        while matches!(run.status(), RunStatus::Approved | RunStatus::Running)
            && !self.drivers.closing.is_cancelled()
        {
            match run.start_unchanged(Start {
                driver: Some(self.drivers.charge.driver().to_owned()),
                ..Start::default()
            }) {
                Ok(()) => return run.wait(),
                Err(Error::Busy(_) | Error::Conflict(_)) => std::thread::sleep(POLL),
                Err(error) => return Err(error),
            }
            run.refresh()?;
        }
        Ok(())
    }
}
