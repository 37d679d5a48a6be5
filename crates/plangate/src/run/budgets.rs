//! Reserving a call's share of the budgets, in the commit that stores its intent.

use plangate_check::Charge;
use plangate_machine::{AttemptOutcome, reasons};

use super::Run;
use crate::call::{Executor, refused};
use crate::store::Note;
use crate::time::now;
use crate::{CallId, Error, Result};

impl Run {
    /// Stores what has happened so far, so that the check of a call finds in the store what earlier ones gave back.
    ///
    /// A commit that is synced follows before any call is sent.
    pub(super) fn settle_budgets(&mut self) -> Result<()> {
        let has_budgets = self.gate.policy().rolling_budgets().next().is_some();
        if has_budgets && !self.state().waits_for_agent() { self.commit_with(false) } else { Ok(()) }
    }

    /// Takes the `charges` of the call whose intent was just made. If another process has taken what was left since
    /// the check, it gives the outcome that the call has instead of being sent.
    pub(super) fn reserve(
        &mut self,
        executor: &Executor,
        call: CallId,
        charges: Vec<Charge>,
    ) -> Result<Option<AttemptOutcome>> {
        if !charges.iter().any(Charge::is_lasting) {
            return Ok(None);
        }
        let spender = executor.proposal().spender(&self.state().submission);
        self.notes.push(Note::Reserve { spender, step: call.step, charges, at: now() });
        // A session commits its call itself, and judges it afresh if that fails.
        if self.state().waits_for_agent() {
            return Ok(None);
        }
        match self.append(true) {
            Err(Error::Conflict(_)) => {
                self.drive.iter_mut().for_each(|drive| drive.newly_saved.clear());
                let found = reasons(&executor.check(call, self.state()).violations);
                let error =
                    if found.is_empty() { "budget_exceeded: another run took what was left" } else { &found };
                Ok(Some(executor.fail(refused(error))))
            }
            stored => self.committed(stored).map(|()| None),
        }
    }
}
