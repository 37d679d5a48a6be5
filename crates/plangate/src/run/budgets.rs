//! Reserves a call's share of the budgets, in the same transaction that stores its intent.

use plangate_check::Charge;
use plangate_machine::{AttemptOutcome, reasons};

use super::Run;
use crate::call::{Executor, refused};
use crate::store::Note;
use crate::time::now;
use crate::{CallId, Error, Result};

impl Run {
    /// Commits the pending entries, so that the next call's check sees any budget that earlier calls have released.
    ///
    /// This commit needs no `fsync`, because a synced commit follows before any call is sent.
    pub(super) fn settle_budgets(&mut self) -> Result<()> {
        let has_budgets = self.gate.policy().rolling_budgets().next().is_some();
        if has_budgets && !self.state().waits_for_agent() { self.commit_with(false) } else { Ok(()) }
    }

    /// Reserves `charges` for the call whose intent was just recorded. If another process has used up the budget since
    /// the check, returns a failed outcome, and the call must not be sent.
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
        // A session commits its call itself, and judges the call again if the commit fails.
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
