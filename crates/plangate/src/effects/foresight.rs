//! Predicts a plan's changes to files before approval is requested, and binds the approval to that prediction.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use plangate_changes::{Contents, Inline, PathChange, View};
use plangate_check::Known;
use plangate_machine::{FileAccess, Foreseen, Foresight, Objection, State, Terms, Undo};
use serde_json::Value;

use super::manifest::{Manifest, Tried, keep_changes};
use super::rehearsal::{CallerRead, rehearse};
use super::{Diff, Shown, StepChanges, cannot_keep, unreadable};
use crate::digest::{hex, random};
use crate::proposal::why_held;
use crate::{CallId, Error, Finding, InputError, Proposal, Result, Submit};

/// The metadata key that marks a finding as coming from a rehearsal.
pub(super) const REHEARSED: &str = "rehearsed";

/// A run that is yet to be recorded.
pub(crate) struct DraftRun {
    pub run_id: String,
    pub terms: Arc<Terms>,
    /// Temporary storage for the predicted changes. Set only if the gate has no store.
    pub contents: Option<Arc<Contents>>,
}

/// The result of a rehearsal, or of a preview of the `fs.*` steps.
#[derive(Default)]
pub(super) struct Trial {
    pub manifest: Manifest,
    pub steps: BTreeMap<usize, Foreseen>,
    pub warnings: Vec<Finding>,
    /// By step, the effects found in the rehearsal that a rollback cannot undo.
    pub beyond: BTreeMap<usize, String>,
    /// The proposal with its loops unrolled, using the lists that the rehearsal found.
    pub unrolled: Option<Arc<Proposal>>,
}

/// Resolves each secret to its own `{{secrets.NAME}}` reference, so that a diff contains no secrets and stays the same
/// when one is rotated.
struct SecretsAsWritten(BTreeMap<String, String>);

impl DraftRun {
    /// Creates a draft with a new run id and no predicted changes.
    pub fn of(proposal: &Proposal) -> Result<Self> {
        Ok(Self { run_id: hex(&random::<16>()?), terms: Arc::clone(&proposal.terms), contents: None })
    }
}

impl Proposal {
    /// Returns the changes that the plan's `fs.*` steps would make, for the steps whose values are known. Records
    /// nothing.
    pub fn diff(&self) -> Result<Diff> {
        let (contents, nothing) = (Contents::temporary().map_err(unreadable)?, Inline::default());
        let mut view = View::new(&nothing);
        let (steps, writer) = (self.try_files(&mut view), contents.writer().map_err(unreadable)?);
        steps.iter().try_for_each(|(_, changes)| view.keep_shown(changes, &writer)).map_err(unreadable)?;
        let recorded = steps.into_iter().map(|(step, changes)| StepChanges {
            run_id: None,
            step: self.terms.steps[step].id.clone(),
            changes,
        });
        Ok(Shown { cwd: self.gate.cwd(), source: &writer, secrets: &self.gate.secrets() }
            .diff(recorded.collect()))
    }

    pub(crate) fn is_to_be_rehearsed(&self, how: &Submit) -> Result<bool> {
        match self.gate.policy().approval.rehearse {
            Some(false) if how.rehearse => Err(InputError::new("the policy allows no rehearsal").into()),
            rehearse => Ok((how.rehearse || rehearse == Some(true))
                && how.completed.is_empty()
                && !self.gate.setup().delegates_all),
        }
    }

    /// Creates a draft run, adding the changes predicted by a rehearsal or a preview to its terms. Fails if a rehearsal
    /// finds a violation.
    pub(crate) fn draft(self: &Arc<Self>, how: &Submit, read: CallerRead<'_>) -> Result<DraftRun> {
        let (mut draft, store) = (DraftRun::of(self)?, self.gate.store().ok());
        if self.gate.workspace().is_some() && store.is_none() {
            return Err(Error::NeedsStore("a `workspace`"));
        }
        let is_rehearsal = self.is_to_be_rehearsed(how)?;
        if !is_rehearsal
            && (self.terms.auto
                || !how.completed.is_empty()
                || !(0..self.terms.steps.len()).any(|step| self.changes_files(step)))
        {
            return Ok(draft);
        }
        let contents = store.map_or_else(
            || Contents::temporary().map(Arc::new).map_err(unreadable),
            |store| store.contents(),
        )?;
        let trial = match is_rehearsal {
            true => {
                keep(rehearse(self, &draft.run_id, &contents, None, read)?, &draft.run_id, None, &contents)?
            }
            false => self.preview_files(&draft.run_id, None, &contents)?.unwrap_or_default(),
        };
        (draft.terms, draft.contents) =
            (self.terms_after(trial, is_rehearsal), Some(contents).filter(|_| store.is_none()));
        self.gate.expire_contents();
        Ok(draft)
    }

    /// Repeats the prediction for a run that has made no call yet. Returns an objection if the changes differ from
    /// those that were approved.
    pub(crate) fn changed_foresight(
        self: &Arc<Self>,
        run: &State,
        contents: &Arc<Contents>,
    ) -> Result<Option<Objection>> {
        let (id, Some(foresight)) = (&run.submission.run_id, &run.terms.foresight) else { return Ok(None) };
        let is_rehearsal = foresight.is_rehearsal && self.gate.policy().approval.rehearse != Some(false);
        let (trial, reason) = match is_rehearsal {
            true => (
                self.rehearse_again(run, foresight, contents)?,
                "the files have changed, and a second rehearsal gives other changes",
            ),
            false => (
                self.preview_files(id, Some(foresight), contents)?,
                "the files that it changes are no longer as they were shown",
            ),
        };
        Ok(trial.map(|trial| Objection {
            reason: reason.to_owned(),
            terms: self.terms_after(trial, is_rehearsal),
        }))
    }

    /// Returns this proposal's terms, carrying over the prediction recorded in `run`.
    pub(crate) fn terms_carrying(&self, run: &State) -> Arc<Terms> {
        let mut terms = match run.terms.foresight.clone().filter(|_| self.terms.undoes.is_none()) {
            None => Arc::clone(&self.terms),
            Some(foresight) => {
                let steps = || run.terms.steps.iter().enumerate();
                let rehearsed = run
                    .terms
                    .report
                    .warnings
                    .iter()
                    .filter(|warning| warning.metadata.contains_key(REHEARSED));
                let trial = Trial {
                    steps: steps()
                        .filter_map(|(step, terms)| Some((step, terms.foreseen.clone()?)))
                        .collect(),
                    beyond: steps()
                        .filter_map(|(step, terms)| Some((step, terms.turn().and(terms.beyond.clone())?)))
                        .collect(),
                    warnings: rehearsed.cloned().collect(),
                    ..Trial::default()
                };
                // If the policy has changed, the new one has not judged the rehearsed changes, so do not auto-approve
                // them.
                let is_judged = !foresight.is_rehearsal
                    || run.terms.auto && run.terms.policy_digest == self.terms.policy_digest;
                let mut terms = self.foreseeing(foresight, trial);
                terms.auto &= is_judged;
                Arc::new(terms)
            }
        };
        // A workspace configured after a call was made has no checkpoint for that call, so the call stays uncovered.
        for step in (0..run.steps.len())
            .filter(|&step| run.steps[step].call.attempts > 0 && !run.terms.steps[step].is_covered)
        {
            if terms.steps[step].is_covered {
                let terms = &mut Arc::make_mut(&mut terms).steps[step];
                (terms.is_covered, terms.undo) = (false, terms.undo.filter(|undo| *undo == Undo::Call));
            }
        }
        terms
    }

    fn terms_after(&self, mut trial: Trial, is_rehearsal: bool) -> Arc<Terms> {
        let (unrolled, foresight) =
            (trial.unrolled.take(), Foresight { id: trial.manifest.id().to_string(), is_rehearsal });
        Arc::new(unrolled.as_deref().unwrap_or(self).foreseeing(foresight, trial))
    }

    fn foreseeing(&self, foresight: Foresight, Trial { steps, warnings, beyond, .. }: Trial) -> Terms {
        let mut terms = Terms { foresight: Some(foresight), ..Terms::clone(&self.terms) };
        steps.into_iter().for_each(|(step, foreseen)| terms.steps[step].foreseen = Some(foreseen));
        beyond.into_iter().for_each(|(step, what)| _ = terms.steps[step].beyond.get_or_insert(what));
        terms.report.warnings.extend(warnings);
        terms.auto = terms.report.warnings.is_empty() && why_held(&self.checked, &terms.steps).is_none();
        terms.digest = self.digest_for(&terms);
        terms
    }

    /// Rehearses again if the workspace or the policy has changed. Returns `None` if neither has, or if the policy is
    /// the same and the second rehearsal matches the first.
    fn rehearse_again(
        self: &Arc<Self>,
        state: &State,
        foresight: &Foresight,
        contents: &Arc<Contents>,
    ) -> Result<Option<Trial>> {
        let (run, has_same_policy) =
            (&state.submission.run_id, state.terms.policy_digest == self.terms.policy_digest);
        let first = Manifest::of(run, foresight, contents).ok();
        if has_same_policy
            && first.as_ref().map(|first| self.is_as_rehearsed(first, contents)).transpose()? == Some(true)
        {
            return Ok(None);
        }
        let second = rehearse(&self.rewound()?, run, contents, first.as_ref(), &mut |_| None)?;
        let is_the_same = has_same_policy && first.is_some_and(|first| first.is_like(&second.manifest));
        keep(second, run, Some(foresight).filter(|_| is_the_same), contents)
            .map(|second| Some(second).filter(|_| !is_the_same))
    }

    fn is_as_rehearsed(&self, manifest: &Manifest, contents: &Contents) -> Result<bool> {
        let Some((workspace, base)) = self.gate.setup().workspace.as_ref().zip(manifest.base) else {
            return Ok(false);
        };
        let compare = || {
            let writer = contents.writer()?;
            let since = workspace.changes(&writer, base, workspace.checkpoint(&writer)?)?;
            writer.commit()?;
            let made = manifest
                .steps
                .iter()
                .map(|tried| contents.changes(&tried.changes))
                .collect::<std::io::Result<Vec<_>>>()?;
            Ok(since.iter().all(PathChange::is_to_a_cache)
                && made.iter().flatten().all(|change| change.path.starts_with(&workspace.root)))
        };
        compare().map_err(|error: std::io::Error| cannot_keep(workspace, error))
    }

    /// Predicts and stores the changes of the `fs.*` steps. Returns `None` if they match `approved`.
    fn preview_files(
        &self,
        run: &str,
        approved: Option<&Foresight>,
        contents: &Contents,
    ) -> Result<Option<Trial>> {
        let (mut view, mut trial) = (View::new(contents), Trial::default());
        let steps = self.try_files(&mut view);
        for (step, changes) in &steps {
            trial.manifest.steps.push(Tried::new(*step, false, None, changes, false));
            trial.steps.insert(*step, counted(changes));
        }
        if approved.is_some_and(|approved| approved.id == trial.manifest.id().to_string()) {
            return Ok(None);
        }
        let write = || {
            let writer = contents.writer()?;
            let secrets = self.gate.secrets();
            steps.iter().try_for_each(|(_, changes)| keep_changes(run, changes, &view, &secrets, &writer))?;
            trial.manifest.keep(run, None, &writer)?;
            writer.commit()
        };
        write().map(|()| Some(trial)).map_err(unreadable)
    }

    /// Simulates the `fs.*` steps on `view`, and returns their changes. Omits steps that have unknown values or would
    /// fail.
    fn try_files(&self, view: &mut View<'_>) -> Vec<(usize, Vec<PathChange>)> {
        let as_written = |name: &str| (name.to_owned(), format!("{{{{secrets.{name}}}}}"));
        let known = SecretsAsWritten(self.checked.secret_names().into_iter().map(as_written).collect());
        let try_one = |step: usize| {
            let parameters = self.checked.resolve(CallId { step, undo: false }, &known).ok()?;
            let hides_a_path = ["path", "to"]
                .iter()
                .any(|key| parameters[key].as_str().is_some_and(|path| path.contains("{{secrets.")));
            let tool = Some(&self.checked.plan().steps[step].call.tool).filter(|_| !hides_a_path)?;
            Some((step, self.live.toolbox.foresee(tool, &parameters, view).ok()?.1))
        };
        in_order(&self.terms)
            .into_iter()
            .filter(|&step| self.changes_files(step))
            .filter_map(try_one)
            .collect()
    }

    fn changes_files(&self, step: usize) -> bool {
        let terms = &self.terms.steps[step];
        terms.files == Some(FileAccess::Change)
            && !terms.is_covered
            && !terms.is_skipped
            && self.terms.outline.is_call(step)
    }
}

fn keep(trial: Trial, run: &str, in_place_of: Option<&Foresight>, contents: &Contents) -> Result<Trial> {
    let write = || {
        let writer = contents.writer()?;
        trial.manifest.keep(run, in_place_of, &writer)?;
        writer.commit()
    };
    write().map(|()| trial).map_err(unreadable)
}

pub(super) fn counted(changes: &[PathChange]) -> Foreseen {
    let mut foreseen = Foreseen::default();
    let is_a_file = |change: &&PathChange| {
        !change.is_bulk && !change.is_to_git() && change.nodes().any(|node| !node.is_folder())
    };
    for change in changes.iter().filter(is_a_file) {
        match (change.before, change.after) {
            (None, _) => foreseen.added += 1,
            (_, None) => foreseen.deleted += 1,
            (Some(before), Some(after)) => foreseen.changed += usize::from(!before.is_same(&after)),
        }
    }
    foreseen
}

/// Returns the steps in the order that they would run with one call at a time.
fn in_order(terms: &Terms) -> Vec<usize> {
    let steps = &terms.outline.steps;
    let (mut waiting, mut followers) =
        (Vec::from_iter(steps.iter().map(|step| step.waits_for.len())), vec![Vec::new(); steps.len()]);
    (0..steps.len())
        .for_each(|step| steps[step].waits_for.iter().for_each(|&other| followers[other].push(step)));
    let (mut ready, mut order) =
        (BTreeSet::from_iter((0..steps.len()).filter(|&step| waiting[step] == 0)), Vec::new());
    while let Some(step) = ready.pop_first() {
        order.push(step);
        for &follower in &followers[step] {
            waiting[follower] -= 1;
            ready.extend((waiting[follower] == 0).then_some(follower));
        }
    }
    order
}

impl Known for SecretsAsWritten {
    fn result(&self, _: usize) -> Option<&Value> {
        None
    }

    fn secret(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    fn secrets_in(&self, _: &str) -> Vec<Range<usize>> {
        Vec::new()
    }
}
