//! The `Run` methods for effects on files: checkpoints, rehearsed steps, diffs, and the check before a rollback.

use std::collections::HashMap;
use std::sync::Arc;

use plangate_changes::{ContentSource, Contents, Forecast, Inline, PathChange};
use plangate_check::{mask_by_position, numbers};
use plangate_machine::{Foresight, Objection, Phase, Rollback};
use plangate_tools::Saved;

use super::Run;
use crate::call::{Executor, SavedFor};
use crate::effects::{
    Cover, Diff, Manifest, Rehearsed, Restoration, Shown, StepChanges, StepOutput, Tried, masks, named,
};
use crate::secrets::Secrets;
use crate::store::RunLock;
use crate::time::now;
use crate::{Call, CallId, Canceller, Error, Gate, History, Proposal, Result};

impl Run {
    /// Returns the run's predicted changes if it is waiting to start, or else the changes that it has made.
    pub fn diff(&self) -> Result<Diff> {
        let state = self.state();
        let Some(foresight) =
            state.terms.foresight.as_ref().filter(|_| state.trail.is_empty() && !state.status.is_finished())
        else {
            return Self::diff_of_made(&[self], false);
        };
        let contents = self.contents()?;
        let manifest = Manifest::of(self.id(), foresight, &contents).map_err(lost)?;
        let (mut recorded, mut outputs, secrets) =
            (Vec::new(), Vec::new(), self.secrets_in_files(self.gate.secrets())?);
        for tried in manifest.steps {
            let (step, effect) = (
                state.terms.steps[tried.step].id.clone(),
                &state.terms.outline.steps[tried.step].call.effect,
            );
            if let Some(result) = tried.output.as_ref().map(|output| numbers::shown(&output.value)) {
                let masker = plangate_check::Masker::new(plangate_check::credentials_in(&result, effect));
                outputs.push(StepOutput {
                    step: step.clone(),
                    result: masker.value(&mask_by_position(&result)),
                });
            }
            let changes = contents.changes(&tried.changes).map_err(lost)?;
            recorded.push(StepChanges { run_id: None, step, changes });
        }
        Ok(Diff {
            outputs,
            ..Shown { cwd: &state.terms.cwd, source: &*contents, secrets: &secrets }.diff(recorded)
        })
    }

    fn diff_of_made(runs: &[&Self], names_runs: bool) -> Result<Diff> {
        let Some(first) = runs.first() else { return Ok(Diff::default()) };
        let (mut recorded, mut copies, mut contents) = (Vec::new(), Vec::new(), None);
        for run in runs {
            let state = run.state();
            if state.is_pruned || state.are_changes_dropped {
                return Err(Error::Workspace(format!("the changes of run {} are no longer kept", run.id())));
            }
            let mut steps =
                Vec::from_iter((0..state.steps.len()).filter(|&step| state.steps[step].call.attempts > 0));
            steps.sort_by_key(|&step| state.steps[step].call.changed_in);
            for step in steps {
                let changes = if state.terms.steps[step].is_covered {
                    let restoration = Restoration::new(&run.gate, state, step, false)?;
                    let is_left_open =
                        state.steps[step].call.phase != Phase::Done && !run.gate.store()?.is_locked(run.id());
                    is_left_open.then(|| restoration.take_turn()).transpose()?;
                    restoration.changes(contents.insert(run.contents()?))?
                } else if state.steps[step].call.phase == Phase::Done
                    && let Some(saved) = run.copy_of(step)?
                {
                    copies.push(saved);
                    copies.last().and_then(|saved| saved.changes(&state.terms.cwd)).unwrap_or_default()
                } else {
                    continue;
                };
                recorded.push(StepChanges {
                    run_id: names_runs.then(|| run.id().to_owned()),
                    step: state.terms.steps[step].id.clone(),
                    changes,
                });
            }
        }
        let mut source = Inline {
            others: contents.as_deref().map(|contents| contents as &dyn ContentSource),
            ..Inline::default()
        };
        copies.iter().for_each(|saved| saved.lend(&mut source));
        let secrets =
            runs.iter().try_fold(first.gate.secrets(), |secrets, run| run.secrets_in_files(secrets))?;
        Ok(Shown { cwd: &first.state().terms.cwd, source: &source, secrets: &secrets }.diff(recorded))
    }

    /// Dry-runs these rollbacks in order, and fails if one would touch a path that has changed since its step ran.
    ///
    /// With `force`, it fails only if Git's state prevents the rollback. Runs without a workspace are not checked here:
    /// their rollback stops at the first changed path.
    pub(crate) fn require_unchanged(rollbacks: &[(&Self, Rollback)], force: bool) -> Result<()> {
        let (mut forecast, mut root) = (Forecast::default(), None);
        'runs: for (run, rollback) in rollbacks
            .iter()
            .filter(|(run, _)| run.state().terms.workspace.is_some() && !run.state().is_pruned)
        {
            let state = run.state();
            root = state.terms.workspace.as_deref();
            for step in state.undone_by(rollback, &state.terms) {
                let is_resumed = state.steps[step].undo.may_have_begun();
                if state.terms.steps[step].is_undone_by_checkpoint() {
                    let restoration = Restoration::new(&run.gate, state, step, force)?;
                    restoration.take_turn().and_then(|_| restoration.forecast(&mut forecast, is_resumed))?;
                } else if state.terms.call(CallId { step, undo: true }).is_some() {
                    // An undo call's effect on files cannot be predicted, so the later undos check their paths when
                    // they run.
                    break 'runs;
                } else if let Some(changes) =
                    run.copy_of(step)?.and_then(|saved| saved.changes(&state.terms.cwd))
                {
                    let back = Vec::from_iter(changes.into_iter().map(|change| PathChange {
                        before: change.after,
                        after: change.before,
                        ..change
                    }));
                    forecast.add(&back, &Inline::default(), is_resumed).map_err(lost)?;
                }
            }
        }
        root.filter(|_| !force && !forecast.changed.is_empty())
            .map_or(Ok(()), |root| Err(Error::Changed(named(&forecast.changed, root))))
    }

    /// Refreshes the preview of the `fs.*` changes of a run that is waiting to start. Does nothing for a rehearsed run.
    pub(crate) fn look_again(&mut self, proposal: &Arc<Proposal>) -> Result<()> {
        let is_a_preview =
            self.state().terms.foresight.as_ref().is_some_and(|foresight| !foresight.is_rehearsal);
        if is_a_preview { self.update(|run| run.review_terms(proposal)) } else { Ok(()) }
    }

    /// Voids the run's approvals if they do not cover `proposal`, or the current state of the files.
    pub(super) fn review_terms(&mut self, proposal: &Arc<Proposal>) -> Result<()> {
        self.manifest = None;
        let (state, mut objection) = (self.state(), proposal.recheck_approval(self.state(), now())?);
        if state.trail.is_empty()
            && state.rollback.is_none()
            && state.terms.foresight.is_some()
            && let Some(Objection { reason, terms }) = proposal.changed_foresight(state, &self.contents()?)?
        {
            objection = Some(Objection { reason: objection.map_or(reason, |first| first.reason), terms });
        }
        objection.map_or(Ok(()), |objection| Ok(self.history.handle(objection.into(), now())?))
    }

    pub(super) fn cover_for(
        &self,
        executor: &Executor,
        call: &Call,
        lock: Option<Arc<RunLock>>,
        canceller: Canceller,
    ) -> Option<Arc<Cover>> {
        let is_idle =
            matches!(&call.saved, Some(SavedFor::Rehearsed(rehearsed)) if rehearsed.changes.is_empty());
        let terms = &self.state().terms.steps[call.id.step];
        if call.id.undo || is_idle || !terms.is_covered {
            return None;
        }
        let is_cancelled = move || {
            canceller.cancelled_by().is_some()
                || lock.as_ref().is_some_and(|lock| lock.cancelled_by().is_some())
        };
        Cover::new(
            &self.gate,
            self.id(),
            call,
            executor.reach(call.id.step, self.state()).beyond.or(terms.turn().and(terms.beyond.clone())),
            is_cancelled,
        )
        .map(Arc::new)
    }

    pub(super) fn restoration(&self, step: usize) -> Result<Restoration> {
        Restoration::new(&self.gate, self.state(), step, self.is_forced())
    }

    pub(super) fn is_forced(&self) -> bool {
        self.state().rollback.as_ref().is_some_and(|rollback| rollback.force)
    }

    /// Returns the step's rehearsed result and changes, to use instead of calling its tool. Returns `None` for an
    /// `fs.*` change, which runs normally because its parameters fully describe it.
    pub(super) fn rehearsed(&mut self, executor: &Executor, step: usize) -> Result<Option<Rehearsed>> {
        let terms = Arc::clone(&self.state().terms);
        let is_a_file_change = terms.previews[step].call.tool.starts_with("fs.")
            && terms.writes(step)
            && !terms.steps[step].is_covered;
        let Some(foresight) =
            terms.foresight.as_ref().filter(|_| terms.steps[step].turn().is_some() && !is_a_file_change)
        else {
            return Ok(None);
        };
        let contents = self.contents()?;
        let (output, tried) = self
            .tried(foresight, step)?
            .and_then(|mut tried| Some((tried.output.take()?, tried)))
            .ok_or_else(|| lost(std::io::ErrorKind::NotFound.into()))?;
        Ok(Some(Rehearsed {
            result: executor.secrets().reveal(&output)?,
            changes: contents.changes(&tried.changes).map_err(lost)?,
            workspace: self.gate.setup().workspace.clone(),
            contents,
            is_resumed: self.state().steps[step].call.was_in_doubt,
        }))
    }

    /// Fails if a rehearsed `fs.*` step is about to replace anything other than what its approver was shown.
    pub(super) fn require_as_rehearsed(
        &mut self,
        CallId { step, undo }: CallId,
        saved: &Saved,
    ) -> Result<()> {
        let (terms, is_a_repeat) =
            (Arc::clone(&self.state().terms), self.state().steps[step].call.was_in_doubt);
        let Some(foresight) =
            terms.foresight.as_ref().filter(|_| terms.steps[step].turn().is_some() && !is_a_repeat && !undo)
        else {
            return Ok(());
        };
        let shown = self
            .tried(foresight, step)?
            .map(|tried| self.contents()?.changes(&tried.changes).map_err(lost))
            .transpose()?;
        let shown: HashMap<_, _> =
            shown.into_iter().flatten().filter_map(|change| Some((change.path, change.before?))).collect();
        let is_other = |change: &PathChange| {
            change.before.is_some_and(|now| {
                !shown.get(&change.path).is_some_and(|then| then.holds_same(&now) || then.unkept().is_some())
            })
        };
        let others = Vec::from_iter(
            saved.changes(&terms.cwd).into_iter().flatten().filter(is_other).map(|change| change.path),
        );
        match others.is_empty() {
            true => Ok(()),
            false => Err(Error::Workspace(format!(
                "this has changed since the rehearsal, and is left as it is: {}",
                named(&others, &terms.cwd).join(", ")
            ))),
        }
    }

    /// Stores the secrets in the files that an `fs.*` step replaces and writes, so that the run's diff can mask them.
    pub(super) fn hold_secrets_in(&self, saved: &Saved, secrets: &Secrets) -> Result<()> {
        let found = if secrets.is_empty() || self.gate.store().is_err() {
            Vec::new()
        } else {
            secrets.found_in(&saved.to_bytes())
        };
        if found.is_empty() {
            return Ok(());
        }
        let contents = self.contents()?;
        let writer = contents.writer().map_err(lost)?;
        masks::hold(&found, self.id(), &writer).and_then(|()| writer.commit()).map_err(lost)
    }

    fn secrets_in_files(&self, secrets: Secrets) -> Result<Secrets> {
        match self.gate.store().is_ok_and(|store| store.contents_folder().exists()) {
            true => masks::with_those_held(secrets, self.id(), &*self.contents()?).map_err(lost),
            false => Ok(secrets),
        }
    }

    fn tried(&mut self, foresight: &Foresight, step: usize) -> Result<Option<Tried>> {
        if self.manifest.is_none() {
            self.manifest = Some(Manifest::of(self.id(), foresight, &*self.contents()?).map_err(lost)?);
        }
        let mut steps = self.manifest.iter().flat_map(|manifest| &manifest.steps);
        Ok(steps.find(|tried| tried.step == step && tried.is_rehearsed).cloned())
    }

    fn contents(&self) -> Result<Arc<Contents>> {
        self.contents.clone().map_or_else(|| self.gate.store()?.contents(), Ok)
    }

    /// Returns the saved copy of the files that an `fs.*` step replaced, if there is one.
    fn copy_of(&self, step: usize) -> Result<Option<Saved>> {
        let call = Some(CallId { step, undo: false }).filter(|call| self.saved.contains_key(call));
        call.map(|call| self.saved_files(&self.gate.secrets(), call))
            .transpose()
            .map_err(|failure| Error::Workspace(failure.error))
    }
}

impl Gate {
    /// Returns the changes made by a session's calls. `name` is the session's name, or `last` for the latest session.
    ///
    /// `gate_of` returns the gate for a call's run. That gate's policy says which secrets to mask.
    #[doc(hidden)]
    pub fn session_diff(&self, name: &str, gate_of: impl FnOnce(&History) -> Result<Self>) -> Result<Diff> {
        let touches_files = |run: &plangate_machine::State| {
            run.terms.steps[0].files.is_some()
                && run.terms.writes(0)
                && !run.is_pruned
                && !run.are_changes_dropped
                && run.steps[0].undo.phase != Phase::Done
        };
        let calls = self.sent_calls(&self.store()?.find_session(name)?, touches_files)?;
        let gate = calls.last().map(|(_, id)| gate_of(&*Run::load(self, id.clone())?)).transpose()?;
        let runs = calls
            .into_iter()
            .map(|(_, id)| Run::load(gate.as_ref().unwrap_or(self), id))
            .collect::<Result<Vec<_>>>()?;
        Run::diff_of_made(&Vec::from_iter(&runs), true)
    }
}

fn lost(error: std::io::Error) -> Error {
    Error::Workspace(format!("cannot read what is kept of the run's changes: {error}"))
}
