//! Rehearses a plan: runs as many of its steps as can be run without side effects.
//!
//! A rehearsal drives a run that is never recorded, so the same code as in a real run resolves each call's values,
//! makes its second check and applies its `expect`. A step that must be left for the real run is reported to the
//! machine as failed.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;
use std::sync::Arc;

use plangate_changes::{Contents, PathChange, Root, View};
use plangate_check::{Masker, Verdict, credentials_in, mask_by_position, numbers};
use plangate_machine::{
    AttemptOutcome, Command, Event, Foreseen, Machine, Output, Record, State, Submission, Terms, Warning,
};
use serde_json::Value;

use super::foresight::{REHEARSED, Trial, counted};
use super::manifest::{Manifest, Tried, keep_changes};
#[cfg(target_os = "linux")]
use super::stage::Staging;
use super::{cannot_keep, unreadable};
use crate::call::Executor;
use crate::time::now;
use crate::view::{filled, shown_whole_context};
use crate::{Call, CallId, Error, Finding, Options, Outcome, Proposal, Report, Result};

/// A callback that makes a read whose function only the caller can invoke. It returns `None` if it cannot.
pub(crate) type CallerRead<'a> = &'a mut dyn FnMut(&Call) -> Option<Outcome>;

struct Rehearsal<'a> {
    /// The proposal, which gains steps as its loops are unrolled.
    proposal: Arc<Proposal>,
    run: &'a str,
    executor: Executor,
    contents: &'a Contents,
    view: View<'a>,
    /// The sandbox, created when the first command needs it.
    #[cfg(target_os = "linux")]
    stage: Option<Result<Staging, String>>,
    /// The manifest of an earlier rehearsal, whose read results are reused where possible.
    earlier: Option<&'a Manifest>,
    read: CallerRead<'a>,
    trial: Trial,
    violations: Vec<Finding>,
    with_findings: BTreeSet<String>,
    /// The steps that write, or that depend directly or indirectly on a write.
    after_a_write: BTreeSet<usize>,
    /// The steps whose results other calls use.
    used: BTreeSet<usize>,
    turns: usize,
}

/// A step's output and its changes. The changes are `None` for a read that was really made.
type Made = (Output, Option<Vec<PathChange>>);

/// The reason that a step is left for the real run, and the step's output if it was attempted.
pub(super) struct LeftForRun(pub String, pub Option<Output>);

pub(super) fn rehearse<'a>(
    proposal: &Arc<Proposal>,
    run: &'a str,
    contents: &'a Contents,
    earlier: Option<&'a Manifest>,
    read: CallerRead<'_>,
) -> Result<Trial> {
    let mut rehearsal = Rehearsal {
        proposal: Arc::clone(proposal),
        run,
        executor: Executor::new(Arc::clone(proposal), run)?,
        contents,
        view: View::new(contents),
        #[cfg(target_os = "linux")]
        stage: None,
        earlier,
        read: &mut |call| read(call),
        trial: Trial::default(),
        violations: Vec::new(),
        with_findings: proposal
            .report()
            .warnings
            .iter()
            .filter_map(|warning| warning.step_id.clone())
            .collect(),
        after_a_write: BTreeSet::new(),
        used: used_results(&proposal.terms),
        turns: 0,
    };
    rehearsal.take_checkpoint()?;
    let mut machine = unrecorded_run(proposal, run)?;
    loop {
        let command = machine.next(now());
        rehearsal.follow(&mut machine);
        let event = match command {
            None => break,
            Some(Command::Check(call)) if rehearsal.is_blind(call.step) => {
                Event::Verdict { call, verdict: Verdict::default() }
            }
            Some(Command::Check(call)) => {
                let mut found = rehearsal.executor.check(call, machine.state());
                let (list, hidden) = (found.list.take(), std::mem::take(&mut found.hidden));
                let verdict = Verdict { is_skipped: found.is_skipped, list, hidden, ..Verdict::default() };
                rehearsal.note(found);
                Event::Verdict { call, verdict }
            }
            Some(Command::Call { call, attempt }) => {
                Event::Outcome { call, attempt, outcome: rehearsal.take(call.step, machine.state())? }
            }
        };
        machine.handle(event, now())?;
    }
    rehearsal.conclude(machine.state())
}

fn used_results(terms: &Terms) -> BTreeSet<usize> {
    let calls = terms.outline.steps.iter().flat_map(|step| [&step.call].into_iter().chain(&step.undo));
    let used = BTreeSet::from_iter(calls.flat_map(|call| call.results.iter().copied()));
    used.into_iter().flat_map(|step| terms.outline.items(step).unwrap_or(step..step + 1)).collect()
}

fn unrecorded_run(proposal: &Proposal, run: &str) -> Result<Machine> {
    let mut terms = Terms { auto: true, ..Terms::clone(&proposal.terms) };
    terms.steps.iter_mut().for_each(|step| step.max_retries = Some(0));
    let submission = Submission {
        run_id: run.to_owned(),
        plan: Arc::clone(&proposal.plan),
        context: proposal.context.clone(),
        submitter: None,
        options: Options { jobs: NonZeroUsize::MIN, keep_going: true, ..Options::default() },
        again: true,
        session: None,
        has_expressions: true,
        traceparent: None,
    };
    let mut machine = Machine::submit(submission, Arc::new(terms), now())?;
    machine.handle(Event::Start { driver: None, options: None, by: None }, now())?;
    machine.check_every_call();
    Ok(machine)
}

impl Rehearsal<'_> {
    /// Checkpoints the workspace. The real run compares against this checkpoint to decide whether to rehearse again.
    fn take_checkpoint(&mut self) -> Result<()> {
        let Some(workspace) = &self.proposal.gate.setup().workspace else { return Ok(()) };
        let take = || {
            let writer = self.contents.writer()?;
            let base = workspace.checkpoint(&writer)?;
            writer.hold(self.run, &format!("{base} rehearsed"), Some(Root::Tree(base)));
            writer.commit().map(|()| base)
        };
        self.trial.manifest.base = Some(take().map_err(|error| cannot_keep(workspace, error))?);
        Ok(())
    }

    /// Records the steps that the machine handled without a call: unrolled loops, and steps skipped by their `when`.
    fn follow(&mut self, machine: &mut Machine) {
        for entry in machine.take_entries() {
            let (step, is_skipped) = match entry.record {
                Record::Skipped { step, ruled_out: true } => (step, true),
                Record::Unrolled { step, .. } => {
                    self.executor = self.executor.following(machine.state());
                    self.proposal = Arc::clone(self.executor.shared_proposal());
                    self.used = used_results(&self.proposal.terms);
                    (step, false)
                }
                _ => continue,
            };
            self.note_writes(step, false);
            let turn = self.why_waiting(step).is_none().then_some(self.turns);
            self.turns += usize::from(turn.is_some());
            self.trial.steps.insert(step, Foreseen { turn, is_skipped, ..Foreseen::default() });
        }
    }

    fn note_writes(&mut self, step: usize, writes: bool) {
        if writes
            || self.proposal.terms.outline.steps[step]
                .waits_for
                .iter()
                .any(|other| self.after_a_write.contains(other))
        {
            self.after_a_write.insert(step);
        }
    }

    fn note(&mut self, Verdict { mut violations, mut warnings, .. }: Verdict) {
        self.with_findings
            .extend(violations.iter().chain(&warnings).filter_map(|finding| finding.step_id.clone()));
        let known: BTreeSet<_> = self.proposal.report().warnings.iter().map(Warning::from).collect();
        warnings.retain(|warning| !Warning::is_among(warning, &known));
        warnings
            .iter_mut()
            .chain(&mut violations)
            .for_each(|warning| _ = warning.metadata.insert(REHEARSED.to_owned(), true.into()));
        self.trial.warnings.extend(warnings);
        self.violations.extend(violations);
    }

    /// Rehearses a step, and returns the outcome to give the machine.
    fn take(&mut self, step: usize, past: &State) -> Result<AttemptOutcome> {
        self.note_writes(step, self.proposal.terms.writes(step));
        let (output, changes) = match self.attempt(step, past)? {
            Ok(made) => made,
            Err(LeftForRun(why, output)) => {
                self.trial.steps.insert(step, Foreseen { why_left: Some(why), ..Foreseen::default() });
                self.trial.manifest.steps.push(Tried::new(step, false, output, &[], false));
                return Ok(AttemptOutcome::unsent("it is left for the run"));
            }
        };
        self.trial.steps.insert(
            step,
            Foreseen { turn: Some(self.turns), ..counted(changes.as_deref().unwrap_or_default()) },
        );
        let tried = Tried::new(
            step,
            true,
            Some(output.clone()),
            changes.as_deref().unwrap_or_default(),
            self.used.contains(&step),
        );
        self.trial.manifest.steps.push(Tried { is_read: changes.is_none(), ..tried });
        self.turns += 1;
        Ok(AttemptOutcome::Done(output))
    }

    fn attempt(&mut self, step: usize, past: &State) -> Result<Result<Made, LeftForRun>> {
        let call = match self.prepare(step, past) {
            Ok(call) => call,
            Err(why) => return Ok(Err(LeftForRun(why, None))),
        };
        Ok(match call.tool.as_str() {
            "shell.run" => self.run_command(call)?.map(|(output, changes)| (output, Some(changes))),
            tool if tool.starts_with("fs.") && self.proposal.terms.steps[step].files.is_some() => {
                self.change_files(&call)?.map(|(output, changes)| (output, Some(changes)))
            }
            _ => self.make_read(call)?.map(|output| (output, None)),
        })
    }

    /// Builds the step's call, or returns the reason that the step must not be rehearsed.
    fn prepare(&self, step: usize, past: &State) -> Result<Call, String> {
        let (terms, tool) = (&self.proposal.terms, &self.proposal.checked.plan().steps[step].call.tool);
        self.why_waiting(step).map_or(Ok(()), Err)?;
        self.executor.reach(step, past).why_unrehearsed.map_or(Ok(()), Err)?;
        let call = self
            .executor
            .prepare(CallId { step, undo: false }, 1, past)
            .map_err(|_| "its values are not known yet")?;
        let (is_a_command, is_confined) =
            (tool == "shell.run", tool == "shell.run" || tool.starts_with("fs."));
        let why = match () {
            _ if !self.violations.is_empty() => "the plan has a violation",
            _ if is_confined
                && !self.executor.secrets().conceal(call.parameters.clone()).hidden.is_empty() =>
            {
                "it needs a secret"
            }
            _ if !is_a_command
                && !terms.writes(step)
                && [step, terms.outline.written(step)]
                    .iter()
                    .any(|&step| self.with_findings.contains(&terms.steps[step].id)) =>
            {
                "it is a read that has a finding"
            }
            _ if !is_confined && self.after_a_write.contains(&step) => "it is a read that waits for a write",
            _ => return Ok(call),
        };
        Err(why.to_owned())
    }

    /// Whether the step reads other steps' statuses and depends on a step that was not rehearsed. An unrehearsed step
    /// counts as failed here, which says nothing about its status in the real run.
    fn is_blind(&self, step: usize) -> bool {
        let steps = &self.proposal.terms.outline.steps;
        let mut asking = steps[step].for_each.as_ref().map_or(0..0, |own| own.body.clone()).chain([step]);
        asking.any(|step| !steps[step].statuses.is_empty()) && self.why_waiting(step).is_some()
    }

    fn why_waiting(&self, step: usize) -> Option<String> {
        let (terms, is_rehearsed) = (&self.proposal.terms, |step| {
            self.trial.steps.get(step).is_some_and(|found| found.turn.is_some())
        });
        let other = terms.outline.steps[step].waits_for.iter().find(|other| !is_rehearsed(*other))?;
        Some(format!("it waits for `{}`", terms.steps[*other].id))
    }

    fn make_read(&mut self, call: Call) -> Result<Result<Output, LeftForRun>> {
        // Reuse the earlier rehearsal's result, unless the read's parameters may depend on a result that has changed,
        // such as an `fs.read`'s. In that case the two rehearsals differ anyway.
        let earlier = self
            .earlier
            .into_iter()
            .flat_map(|earlier| &earlier.steps)
            .find(|tried| tried.step == call.id.step);
        let is_as_before = self.earlier.is_some_and(|earlier| {
            earlier.steps.iter().zip(&self.trial.manifest.steps).all(|(then, now)| then.gist == now.gist)
        });
        if let Some(tried) = earlier
            .filter(|_| is_as_before || !self.proposal.terms.outline.steps[call.id.step].call.second_check)
        {
            return Ok(tried
                .output
                .clone()
                .filter(|_| tried.is_read)
                .ok_or_else(|| LeftForRun("it was left in the first rehearsal".to_owned(), None)));
        }
        let outcome = match call.is_delegated() {
            true => (self.read)(&call),
            false => Some(perform(&self.proposal, &call)?),
        };
        Ok(outcome.map_or_else(
            || Err(LeftForRun("its function cannot be called from here".to_owned(), None)),
            |outcome| result_of(call.judge(outcome)),
        ))
    }

    fn change_files(&mut self, call: &Call) -> Result<Result<(Output, Vec<PathChange>), LeftForRun>> {
        let (result, changes) =
            match self.proposal.live.toolbox.foresee(&call.tool, call.tool_parameters(), &mut self.view) {
                Ok(found) => found,
                Err(error) => return Ok(Err(LeftForRun(self.executor.secrets().conceal_text(error), None))),
            };
        let keep = || {
            let writer = self.contents.writer()?;
            keep_changes(self.run, &changes, &self.view, self.executor.secrets(), &writer)?;
            writer.commit()
        };
        keep().map_err(unreadable)?;
        #[cfg(target_os = "linux")]
        if let Some(Ok(stage)) = &mut self.stage {
            stage.add(&self.view, &changes);
        }
        Ok(result_of(call.judge(Outcome::Done(result))).map(|output| (output, changes)))
    }

    #[cfg(not(target_os = "linux"))]
    fn run_command(&mut self, _: Call) -> Result<Result<(Output, Vec<PathChange>), LeftForRun>> {
        Ok(Err(LeftForRun("it cannot be confined: that works only on Linux so far".to_owned(), None)))
    }

    #[cfg(target_os = "linux")]
    fn run_command(&mut self, call: Call) -> Result<Result<(Output, Vec<PathChange>), LeftForRun>> {
        let (step, gate) = (call.id.step, &self.proposal.gate);
        let made = match self.stage.get_or_insert_with(|| Staging::new(gate)) {
            Ok(stage) => stage.run(&self.proposal, self.run, call, &self.view, self.contents)?,
            Err(why) => Err(LeftForRun(format!("it cannot be confined: {why}"), None)),
        };
        let Ok((_, changes)) = &made else { return Ok(made) };
        self.view.take_in(changes);
        let toolbox = &self.proposal.live.toolbox;
        // Packages in a skipped folder contain files with all sorts of names, so there only plangate's own protected
        // files are judged.
        let judged = changes.iter().filter(|change| {
            if change.is_bulk { toolbox.is_protected(&change.path) } else { !change.is_to_git() }
        });
        let paths = Vec::from_iter(judged.map(|change| change.path.to_string_lossy().into_owned()));
        let mut found =
            self.proposal.checked.judge_changes(step, &paths, |path| toolbox.is_protected(path.as_ref()))?;
        let unapplied = self.stage.iter().flatten().find_map(|stage| stage.unapplied);
        found.warnings.extend(unapplied.map(|what| incomplete(&self.proposal.terms, step, what)));
        if let Some(workspace) = &gate.setup().workspace
            && let Some(folder) = workspace.altered_unkept(changes)
        {
            let name = folder.strip_prefix(&workspace.root).unwrap_or(folder).display();
            self.trial.beyond.insert(step, format!("it changes `{name}`, which is not kept"));
        }
        found
            .violations
            .iter_mut()
            .chain(&mut found.warnings)
            .for_each(|finding| self.executor.secrets().conceal_finding(finding));
        self.note(found);
        Ok(made)
    }

    fn conclude(mut self, run: &State) -> Result<Trial> {
        let terms = &self.proposal.terms;
        if !self.violations.is_empty() {
            let warnings = [&terms.report.warnings[..], &self.trial.warnings].concat();
            return Err(Error::Invalid(Box::new(Report {
                valid: false,
                violations: self.violations,
                warnings,
                ..terms.report.clone()
            })));
        }
        let results =
            Vec::from_iter(run.steps.iter().map(|step| Some(numbers::shown(&step.result.as_ref()?.value))));
        let of_calls = results.iter().enumerate().filter(|(step, _)| terms.outline.is_call(*step));
        let returned = of_calls.flat_map(|(step, result)| {
            result
                .iter()
                .flat_map(move |result| credentials_in(result, &terms.outline.steps[step].call.effect))
        });
        let masker = Masker::new(Vec::from_iter(returned));
        // Do not mask a command's output by value: the plan chooses what it prints, and could use masks to hide things.
        let show = |(step, result): (usize, Option<Cow<'_, Value>>)| match terms.previews[step].call.tool
            == "shell.run"
            && terms.outline.is_call(step)
        {
            true => result.map(Cow::into_owned),
            false => result.map(|result| masker.value(&result)),
        };
        let shown = Vec::from_iter(results.into_iter().enumerate().map(show));
        let context = shown_whole_context(run);
        let mut prices = BTreeMap::from_iter(self.executor.prices(run));
        for (step, preview) in
            terms.previews.iter().enumerate().filter(|(step, _)| !terms.outline.is_pattern(*step))
        {
            let why_left = (!self.trial.steps.contains_key(&step)).then(|| self.why_waiting(step)).flatten();
            let written = &preview.call.parameters;
            let filled =
                filled(run, CallId { step, undo: false }, written, &context, |step| shown[step].as_ref());
            let pays = prices.remove(&step).filter(|_| !self.is_blind(step));
            let foreseen =
                self.trial.steps.entry(step).or_insert(Foreseen { why_left, ..Foreseen::default() });
            foreseen.parameters = filled.filter(|filled| filled != written).as_ref().map(mask_by_position);
            foreseen.pays = pays.unwrap_or_default();
        }
        Ok(Trial { unrolled: Some(self.proposal), ..self.trial })
    }
}

#[cfg(target_os = "linux")]
fn incomplete(terms: &Terms, step: usize, what: &str) -> Finding {
    Finding {
        rule: "unchecked_value".to_owned(),
        severity: plangate_check::Severity::Medium,
        category: "safety".to_owned(),
        step_id: Some(terms.steps[step].id.clone()),
        message: "The rehearsal holds only a part of what the command does".to_owned(),
        detail: format!("{what}. The run applies its changes to the workspace, and does nothing else for it"),
        help: "If the rest matters, run the plan without a rehearsal".to_owned(),
        path: format!("/steps/{}/tool", terms.outline.written(step)),
        ..Finding::default()
    }
}

/// Strips the details from a rehearsal's findings, so that the report can be shown to an agent. The details may quote
/// the output of a read or a command that nobody has approved yet.
pub fn without_rehearsed_values(mut report: Report) -> Report {
    for finding in report
        .violations
        .iter_mut()
        .chain(&mut report.warnings)
        .filter(|finding| finding.metadata.contains_key(REHEARSED))
    {
        let Finding { rule, severity, category, step_id, .. } = std::mem::take(finding);
        let message = "The rehearsal found this in the step's real values or changes".to_owned();
        *finding = Finding { rule, severity, category, step_id, message, ..Finding::default() };
    }
    report
}

pub(super) fn perform(proposal: &Proposal, call: &Call) -> Result<Outcome> {
    let call = call.clone();
    proposal.gate.wait_for(async move { call.perform().await })
}

/// Converts an outcome into its output, or into a reason to leave the step for the real run. The reason omits the
/// tool's own error text, which only the reviewer may see.
pub(super) fn result_of(judged: AttemptOutcome) -> Result<Output, LeftForRun> {
    match judged {
        AttemptOutcome::Done(output) => Ok(output),
        AttemptOutcome::Failed { error, result, .. } | AttemptOutcome::Unknown { error, result, .. } => {
            let why =
                format!("it fails in the rehearsal: {}", error.split([':', '\n']).next().unwrap_or_default());
            Err(LeftForRun(
                why,
                Some(
                    result.map_or_else(
                        || Output { value: error.into(), ..Output::default() },
                        |output| *output,
                    ),
                ),
            ))
        }
    }
}
