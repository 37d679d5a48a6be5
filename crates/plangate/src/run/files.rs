//! Saves the files that an `fs.*` call replaces, passes them to its undo, and removes scratch files left by a crash.

use std::sync::Arc;

use plangate_machine::{AttemptOutcome, Phase, Undo};
use plangate_tools::Saved;

use super::{Run, SavedFiles};
use crate::call::{Executor, SavedFor, idempotency_key, refused, unsent};
use crate::secrets::Secrets;
use crate::{Call, CallId, Failure, Result};

const CHANGED: &str = "its files are neither as they were before the interrupted attempt nor as it would have \
    left them, and are left as they are; a retry saves them for rollback and then replaces them";

impl Run {
    /// Builds the call with its real parameters, and attaches any saved copy, checkpoint or rehearsed result that it
    /// needs.
    pub(super) fn prepare(
        &mut self,
        executor: &Executor,
        id: CallId,
        attempt: u32,
    ) -> Result<Call, AttemptOutcome> {
        let mut call = executor.prepare(id, attempt, self.state())?;
        let restores = self.state().terms.steps[id.step].undo == Some(Undo::Restore);
        if id.undo && self.state().terms.steps[id.step].is_undone_by_checkpoint() {
            call.saved = Some(SavedFor::Checkpoint(Arc::new(
                self.restoration(id.step).map_err(|error| executor.fail(unsent(error)))?,
            )));
        } else if !id.undo
            && let Some(rehearsed) =
                self.rehearsed(executor, id.step).map_err(|error| executor.fail(refused(error)))?
        {
            call.saved = Some(SavedFor::Rehearsed(Arc::new(rehearsed)));
        } else if restores && id.undo {
            let saved = self.saved_files(executor.secrets(), CallId { undo: false, ..id });
            call.saved = Some(SavedFor::Restore(
                Arc::new(saved.map_err(|failure| executor.fail(failure))?),
                self.is_forced(),
            ));
        } else if call.tool.starts_with("fs.")
            && !call.is_delegated()
            && let Some(mut saved) = self.copy_for(executor, &call, restores)?
        {
            saved.add_written(&call.tool, call.tool_parameters(), self.gate.cwd());
            let is_safe = self
                .require_as_rehearsed(id, &saved)
                .and_then(|()| self.hold_secrets_in(&saved, executor.secrets()));
            is_safe.map_err(|error| executor.fail(refused(error)))?;
            self.keep(id, &saved);
            call.saved = Some(SavedFor::Change(Arc::new(saved)));
        }
        Ok(call)
    }

    /// Removes the scratch files of interrupted calls that are no longer in flight or awaiting review.
    ///
    /// Errors are ignored: they only leave a stray file, and the next decision or start tries again.
    pub(super) fn clear_scratch(&self) {
        let state = self.state();
        for &id in self.saved.keys() {
            let undo = state.call(CallId { undo: true, ..id });
            let is_settled = !matches!(state.call(id).phase, Phase::Running | Phase::Unknown);
            if is_settled
                && (state.call(id).was_in_doubt || undo.was_in_doubt)
                && let Ok(saved) = self.saved_files(&self.gate.secrets(), id)
            {
                let _ = saved.clear_scratch(&state.terms.cwd, &idempotency_key(self.id(), id));
            }
        }
    }

    /// Saves a copy of the files that this attempt would replace. Failing to save is an error only if the step's undo
    /// `restores` that copy.
    fn copy_for(
        &self,
        executor: &Executor,
        call: &Call,
        restores: bool,
    ) -> Result<Option<Saved>, AttemptOutcome> {
        let (toolbox, state) = (&executor.proposal().live.toolbox, self.state().call(call.id));
        // An earlier attempt may have taken effect, so a rollback needs the copy saved before that attempt.
        if state.was_in_doubt && self.saved.contains_key(&call.id) {
            let earlier =
                self.saved_files(executor.secrets(), call.id).map_err(|failure| executor.fail(failure))?;
            match toolbox.reuse(&call.tool, call.tool_parameters(), earlier) {
                None if state.in_doubt => {
                    let error = CHANGED.to_owned();
                    return Err(AttemptOutcome::Unknown {
                        error,
                        retry_after: None,
                        result: None,
                        needs_review: true,
                        may_be_running: false,
                    });
                }
                // A person has reviewed the changed files and asked for a retry anyway, so save a fresh copy.
                None => {}
                reused => return Ok(reused),
            }
        }
        match toolbox.save(&call.tool, call.tool_parameters()) {
            Err(failure) if restores => Err(executor.fail(failure)),
            saved => Ok(saved.unwrap_or_default()),
        }
    }

    /// Queues the saved copy to be stored with the call's intent, or keeps it in memory if there is no store.
    fn keep(&mut self, id: CallId, saved: &Saved) {
        let (bytes, intent) = (saved.to_bytes(), self.state().seq);
        match self.drive.as_mut().filter(|drive| drive.lock.is_some()) {
            Some(drive) => {
                drive.newly_saved.push((id, intent));
                self.unstored_files.insert(intent, bytes);
            }
            None => _ = self.saved.insert(id, SavedFiles::InMemory(bytes)),
        }
    }

    pub(super) fn saved_files(&self, secrets: &Secrets, id: CallId) -> Result<Saved, Failure> {
        let stored;
        let bytes = match self.saved.get(&id).ok_or_else(|| unsent("the step saved no files to put back"))? {
            SavedFiles::InMemory(bytes) => bytes,
            SavedFiles::Stored(seq) => {
                let read = self.gate.store().and_then(|store| store.saved_files(self.id(), *seq, secrets));
                stored = read.map_err(unsent)?;
                &stored
            }
        };
        Saved::from_bytes(bytes).map_err(unsent)
    }
}
