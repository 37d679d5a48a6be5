//! What reviewers can do with a session: see its diff and roll it back.

use plangate::driver::Driver;
use plangate::interface::Homes;
use plangate::session::SessionRollback;
use plangate::view::Diff;
use plangate::{Decision, History};

use super::Service;
use crate::Caller;
use crate::problem::Result;

impl Service {
    pub fn session_diff(&self, name: &str) -> Result<Diff> {
        let own = |run: &History| {
            if self.gate.is_home_of(run) { Ok(self.gate.clone()) } else { self.gate.home_of(run) }
        };
        Ok(self.gate.session_diff(name, own)?)
    }

    /// Undoes a session's calls, each under its own run's policy. Blocks until the rollback ends or needs a person.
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
            self.drivers.finish(gate, run.id())
        })?;
        self.note(caller, &format!("rolled back session {}", rolled.session));
        Ok(rolled)
    }
}
