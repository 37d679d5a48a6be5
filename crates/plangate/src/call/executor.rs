//! Handles the machine's `Check` and `Call` commands, for any driver.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use plangate_check::{Known, Masker, Memory, Price, Reach, Schema, Severity, Spending, Verdict};
use plangate_machine::{Output, Phase, State, StepStatus, Terms, Warning, reasons};
use serde_json::Value;

use super::{Call, idempotency_key, judge, refused, unsent};
use crate::approval::is_advice;
use crate::digest::{hash, hex};
use crate::outbox::traceparent_for;
use crate::secrets::Secrets;
use crate::store::Tally;
use crate::{CallId, Failure, Finding, Proposal, Result};

/// Checks and prepares the calls of one run. It needs no store.
#[derive(Clone)]
pub struct Executor(Arc<Shared>);

struct Shared {
    proposal: Arc<Proposal>,
    run_id: String,
    secrets: Secrets,
    /// For each step, its result with the secrets put back, if it held any.
    revealed: Vec<OnceLock<Option<Value>>>,
    /// Maps a step to the steps that read its status.
    askers: HashMap<usize, Vec<usize>>,
    /// For each loop that has ended, the list of its items' results.
    gathered: HashMap<usize, OnceLock<Option<Value>>>,
    schemas: Mutex<HashMap<String, Schema>>,
    /// The checker's memory of the run, and the number of trail entries that it has observed. Built at the first check.
    memory: Mutex<Option<(Memory, usize)>>,
}

struct Knowledge<'a> {
    shared: &'a Shared,
    past: &'a State,
    tally: Option<Tally<'a>>,
}

impl<'a> Knowledge<'a> {
    fn new(shared: &'a Shared, past: &'a State) -> Self {
        Self { shared, past, tally: None }
    }

    /// Returns the step's result, or the output of its failed call.
    fn recorded(&self, step: usize) -> Option<&'a Output> {
        let step = self.past.steps.get(step)?;
        step.result.as_deref().or(step.call.output.as_deref().filter(|_| step.call.phase == Phase::Failed))
    }

    fn completed(&self, step: usize) -> Option<&'a Value> {
        self.past.steps.get(step)?.result.as_ref().and_then(|_| self.revealed(step))
    }

    fn gather(&self, step: usize) -> Option<&'a Value> {
        let terms = &self.past.terms;
        let gather = || {
            terms.outline.gather(
                step,
                |written| &terms.steps[written].id,
                |item| self.completed(item).cloned(),
            )
        };
        self.shared.gathered.get(&step)?.get_or_init(gather).as_ref()
    }

    fn revealed(&self, step: usize) -> Option<&'a Value> {
        let output = self.recorded(step)?;
        if output.hidden.is_empty() {
            return Some(&output.value);
        }
        self.shared.revealed.get(step)?.get_or_init(|| self.shared.secrets.reveal(output).ok()).as_ref()
    }
}

impl Executor {
    /// Creates the executor for a run. Fails if a secret that the plan needs is missing.
    pub fn new(proposal: Arc<Proposal>, run_id: &str) -> Result<Self> {
        Ok(Self::with(proposal.require_secrets()?, proposal, run_id))
    }

    fn with(secrets: Secrets, proposal: Arc<Proposal>, run_id: &str) -> Self {
        let (steps, mut askers) =
            (proposal.terms.outline.steps.iter().enumerate(), HashMap::<_, Vec<_>>::new());
        for (step, outline) in steps.clone() {
            outline.statuses.iter().for_each(|&asked| askers.entry(asked).or_default().push(step));
        }
        Self(Arc::new(Shared {
            secrets,
            askers,
            gathered: steps
                .filter_map(|(step, outline)| outline.for_each.as_ref().map(|_| (step, OnceLock::new())))
                .collect(),
            revealed: vec![OnceLock::new(); proposal.terms.steps.len()],
            run_id: run_id.to_owned(),
            schemas: Mutex::default(),
            memory: Mutex::default(),
            proposal,
        }))
    }

    /// Returns an executor that includes any loops that `run` has unrolled since this one was created.
    #[must_use]
    pub fn following(&self, run: &State) -> Self {
        let mut proposal = Arc::clone(&self.0.proposal);
        let is_new = |step: &usize| {
            proposal.terms.outline.items(*step).is_none() && run.terms.outline.items(*step).is_some()
        };
        if !self.0.gathered.keys().any(is_new) {
            return self.clone();
        }
        for (step, count) in run.terms.outline.unrolled() {
            if proposal.terms.outline.items(step).is_none() {
                proposal = Arc::new(proposal.unrolled(step, count));
            }
        }
        Self::with(self.0.secrets.clone(), proposal, &self.0.run_id)
    }

    /// Runs a call's second check, with the run's real results. Payment recipients in the verdict are hashed, because
    /// an account may be a secret.
    pub fn check(&self, call: CallId, past: &State) -> Verdict {
        let Proposal { checked, gate, .. } = self.proposal();
        let may_spend = past.submission.session.is_some() || !gate.policy().budgets.is_empty();
        let tally = gate
            .store()
            .ok()
            .filter(|_| may_spend)
            .map(|store| store.tally(self.proposal().spender(&past.submission)));
        let knowledge = Knowledge { tally, ..Knowledge::new(&self.0, past) };
        let mut remembered = self.0.memory.lock().unwrap_or_else(PoisonError::into_inner);
        // Take the memory out of the mutex while updating it, so that a panic cannot leave it half updated.
        let (mut memory, observed) = remembered
            .take()
            .filter(|(_, observed)| *observed <= past.trail.len())
            .unwrap_or_else(|| (checked.memory(), 0));
        for &(id, stage) in &past.trail[observed..] {
            checked.observe(&mut memory, id, stage, &knowledge);
        }
        let mut verdict = checked.judge(&memory, call, &knowledge);
        *remembered = Some((memory, past.trail.len()));
        drop_consequences(&mut verdict.violations);
        // A new advisory warning does not void the approval, so it must not pause a call either.
        verdict.warnings.retain(|warning| !is_advice(warning) || Warning::is_among(warning, &past.seen));
        verdict.warnings.extend(self.second_attempt_after_fallback(call, past));
        for finding in verdict.violations.iter_mut().chain(&mut verdict.warnings) {
            self.secrets().conceal_finding(finding);
        }
        if let Some(Output { value, hidden, .. }) =
            verdict.list.take().map(|list| self.secrets().conceal(list))
        {
            (verdict.list, verdict.hidden) = (Some(value), hidden);
        }
        for payment in &mut verdict.payments {
            payment.recipient = account(&payment.recipient);
        }
        for charge in &mut verdict.charges {
            charge.shown = Masker::default()
                .text(&self.secrets().conceal_text(std::mem::take(&mut charge.shown)))
                .into_owned();
        }
        if past.waits_for_agent()
            && past.submission.session.as_ref().is_some_and(|session| session.observed.is_some())
        {
            verdict.charges.iter_mut().for_each(|charge| charge.fits = false);
            (verdict.violations, verdict.warnings) = Default::default();
        }
        verdict
    }

    /// Builds the call with its real parameters. If they cannot be resolved, the error is the outcome to give the
    /// machine.
    pub fn prepare(
        &self,
        id: CallId,
        attempt: u32,
        past: &State,
    ) -> Result<Call, plangate_machine::AttemptOutcome> {
        let checked = &self.proposal().checked;
        let step = checked
            .plan()
            .steps
            .get(id.step)
            .ok_or_else(|| self.fail(unsent("the plan has no such step")))?;
        self.check_if_unasked(id, past)?;
        let knowledge = Knowledge::new(&self.0, past);
        let (tool, parameters) = match checked.plan().call(id) {
            Some(call) => {
                (&call.tool, checked.resolve(id, &knowledge).map_err(|error| self.fail(unsent(error)))?)
            }
            None => (&step.call.tool, Value::Null),
        };
        let (parameters, spelled) = plangate_check::numbers::with_shown(parameters);

        let timeout = self.proposal().terms.steps[id.step].timeout_of(id.undo);
        Ok(Call {
            id,
            step_id: step.id.clone(),
            tool: tool.clone(),
            parameters,
            spelled,
            attempt,
            idempotency_key: idempotency_key(&self.0.run_id, id),
            traceparent: traceparent_for(past, id, attempt, self.proposal().gate.exports_spans()),
            timeout: Duration::from_millis(timeout),
            expect: checked.checker().expect(checked.plan(), id, |schema| self.schema(schema)),
            executor: self.clone(),
            lock: None,
            relay: None,
            saved: None,
            cover: None,
            sandbox: None,
        })
    }

    /// The run's secrets.
    pub fn secrets(&self) -> &Secrets {
        &self.0.secrets
    }

    /// The plan, as it was checked.
    pub fn proposal(&self) -> &Proposal {
        &self.0.proposal
    }

    pub(crate) fn shared_proposal(&self) -> &Arc<Proposal> {
        &self.0.proposal
    }

    pub(crate) fn run_id(&self) -> &str {
        &self.0.run_id
    }

    /// Returns the scope of the step's effects, computed from its real values.
    pub(crate) fn reach(&self, step: usize, past: &State) -> Reach {
        let mut reach = self.proposal().checked.reach(step, Some(&Knowledge::new(&self.0, past)));
        for text in reach.beyond.iter_mut().chain(&mut reach.why_unrehearsed) {
            *text = self.secrets().conceal_text(std::mem::take(text));
        }
        reach
    }

    /// Returns each step's payments, computed from the run's results so far.
    pub(crate) fn prices(&self, past: &State) -> Vec<(usize, Vec<Price>)> {
        self.proposal().checked.prices(Some(&Knowledge::new(&self.0, past)))
    }

    pub(crate) fn fail(&self, failure: Failure) -> plangate_machine::AttemptOutcome {
        judge::judge(failure.into(), None, self.secrets())
    }

    /// Warns before a failed step is retried if a fallback step has already acted on its failure. A resume retries
    /// failed steps, which would pay twice if the fallback has paid instead.
    fn second_attempt_after_fallback(&self, call: CallId, past: &State) -> Option<Finding> {
        let terms = &past.terms;
        let owner = terms.outline.steps[call.step].in_loop.map(|place| place.owner);
        let askers = owner.iter().chain([&call.step]).filter_map(|asked| self.0.askers.get(asked));
        let mut askers = askers.flatten().filter(|_| !call.undo && terms.writes(call.step));
        let fallback = askers.find(|&&asker| terms.writes(asker) && past.effect_may_remain(asker))?;
        Some(Finding {
            rule: "repeated_call".to_owned(),
            severity: Severity::High,
            category: "safety".to_owned(),
            step_id: Some(terms.steps[call.step].id.clone()),
            message: "Another step has already acted on this one's failure".to_owned(),
            detail: format!("Step `{}` has run, and may have done its job", terms.steps[*fallback].id),
            help: "Count the step as failed, or accept this warning to try it again".to_owned(),
            path: format!("/steps/{}", terms.outline.written(call.step)),
            ..Finding::default()
        })
    }

    /// Runs the second check if this release requires one but the run's recorded outline does not. The machine follows
    /// that outline, which an earlier release may have written.
    fn check_if_unasked(&self, id: CallId, past: &State) -> Result<(), plangate_machine::AttemptOutcome> {
        let asks = |terms: &Terms| terms.call(id).is_some_and(|call| call.second_check);
        if !asks(&self.proposal().terms) || asks(&past.terms) {
            return Ok(());
        }
        let violations = self.check(id, past).violations;
        if violations.is_empty() {
            return Ok(());
        }
        Err(self.fail(refused(reasons(&violations))))
    }

    /// Compiles an `expect` schema, with a cache, because a policy can give many steps the same schema.
    fn schema(&self, schema: &Value) -> Schema {
        let mut schemas = self.0.schemas.lock().unwrap_or_else(PoisonError::into_inner);
        schemas.entry(schema.to_string()).or_insert_with(|| Schema::new(schema.clone())).clone()
    }
}

impl Known for Knowledge<'_> {
    fn result(&self, step: usize) -> Option<&Value> {
        let Some(gathered) = self.shared.gathered.get(&step) else { return self.completed(step) };
        let is_whole = gathered.get().is_some() || self.past.ending(step) == Some(StepStatus::Completed);
        is_whole.then(|| self.gather(step))?
    }

    fn output(&self, step: usize) -> Option<&Value> {
        let has_failed = self.past.ending(step) == Some(StepStatus::Failed);
        has_failed.then(|| {
            if self.shared.gathered.contains_key(&step) { self.gather(step) } else { self.revealed(step) }
        })?
    }

    fn status(&self, step: usize) -> Option<&str> {
        self.past.steps.get(step).and_then(|_| self.past.ending(step)).map(StepStatus::as_str)
    }

    fn list(&self, step: usize) -> Option<&[Value]> {
        self.completed(step)?.as_array().map(Vec::as_slice)
    }

    fn undecodable(&self, step: usize, field: Option<&str>) -> Option<&str> {
        if let Some(mut items) = self.past.terms.outline.items(step) {
            return items.find_map(|item| self.undecodable(item, None));
        }
        let mut lossy = self.recorded(step)?.undecodable.iter();
        let found = lossy.find(|(name, _)| name.is_empty() || field.is_none_or(|field| field == *name));
        found.map(|(_, reason)| reason.as_str())
    }

    fn secret(&self, name: &str) -> Option<&str> {
        self.shared.secrets.get(name).ok()
    }

    fn secrets_in(&self, text: &str) -> Vec<Range<usize>> {
        self.shared.secrets.places_in(text)
    }

    fn is_in_doubt(&self, step: usize) -> bool {
        self.past.steps[step].call.in_doubt
    }

    fn spending(&self) -> Option<&dyn Spending> {
        self.tally.as_ref().map(|tally| tally as _)
    }
}

fn account(recipient: &str) -> String {
    hex(&hash(&[recipient.as_bytes()])[..12])
}

/// Drops the other violations at the path of an invalid reference. They only result from the missing value, and would
/// mislead.
fn drop_consequences(violations: &mut Vec<Finding>) {
    let is_gap = |found: &Finding| found.rule == "invalid_reference";
    let gaps: HashSet<_> =
        violations.iter().filter(|found| is_gap(found)).map(|found| found.path.clone()).collect();
    violations.retain(|found| is_gap(found) || !gaps.contains(&found.path));
}
