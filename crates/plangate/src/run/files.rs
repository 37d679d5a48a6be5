//! Saving what an `fs.*` step replaces, and handing that to its undo.

use std::sync::Arc;

use plangate_machine::{Outcome as Judged, Undo};
use plangate_tools::Saved;

use super::{Run, SavedFiles};
use crate::call::unsent;
use crate::{Call, CallId, Executor, Failure, Result};

impl Run {
    pub(super) fn prepare(&mut self, executor: &Executor, id: CallId, attempt: u32) -> Result<Call, Judged> {
        let mut call = executor.prepare(id, attempt, self.state())?;
        if self.state().terms.steps[id.step].undo == Some(Undo::Restore) {
            if id.undo {
                call.saved = Some(Arc::new(
                    self.saved_files(executor, id.step).map_err(|failure| executor.fail(failure))?,
                ));
            } else if !self.state().call(id).in_doubt {
                // After an attempt that may have written, the files are no longer the ones to go back to.
                self.save_files(executor, &call).map_err(|failure| executor.fail(failure))?;
            }
        }
        Ok(call)
    }

    fn save_files(&mut self, executor: &Executor, call: &Call) -> Result<(), Failure> {
        let Some(saved) = executor.proposal().live.toolbox.save(&call.tool, &call.parameters)? else {
            return Ok(());
        };
        let (bytes, intent) = (executor.secrets().conceal_bytes(&saved.to_bytes()), self.state().seq);
        match self.session.as_mut().filter(|session| session.lock.is_some()) {
            Some(session) => {
                session.newly_saved.push((call.id.step, intent));
                self.unstored_files.insert(intent, bytes);
            }
            None => _ = self.saved.insert(call.id.step, SavedFiles::InMemory(bytes)),
        }
        Ok(())
    }

    fn saved_files(&self, executor: &Executor, step: usize) -> Result<Saved, Failure> {
        let revealed =
            match self.saved.get(&step).ok_or_else(|| unsent("the step saved no files to put back"))? {
                SavedFiles::InMemory(bytes) => executor.secrets().reveal_bytes(bytes),
                SavedFiles::Stored(seq) => {
                    let stored = self.gate.store().and_then(|store| store.saved_files(self.id(), *seq));
                    stored.and_then(|bytes| executor.secrets().reveal_bytes(&bytes))
                }
            };
        Saved::from_bytes(&revealed.map_err(unsent)?).map_err(unsent)
    }
}
