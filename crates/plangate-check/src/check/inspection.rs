//! A plan after its check: what to show of it and, if it is valid, the second check of each call.

use std::collections::BTreeSet;
use std::ops::Deref;
use std::sync::{Arc, Mutex, PoisonError};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::check::analysis::{self, Analysis};
use crate::facts::resolve::{Filler, Gap, Quoted, Resolved};
use crate::facts::tool::ToolFacts;
use crate::facts::{CallFacts, PlanFacts};
use crate::memory::TracedCall;
use crate::read::graph::Target;
use crate::rules::Findings;
use crate::rules::rego;
use crate::{
    Call, CallId, Checker, Context, Finding, InputError, Known, Level, Memory, Outline, Payment, Plan,
    Report, Severity, Stage,
};

/// A plan and all that its check found out, valid or not.
pub struct Inspection {
    checker: Arc<Checker>,
    plan: Plan,
    context: Option<Context>,
    /// The caller's context alone.
    given: Option<Context>,
    analysis: Analysis,
    outline: Outline,
    report: Report,
    /// The report on the undo calls alone, once only a rollback is asked for.
    rollback: Option<Report>,
}

/// A plan whose report is valid. It serves one run.
pub struct Checked {
    inspection: Inspection,
    quoted: Mutex<Quoted>,
}

/// A step's calls as far as they are known before the run, with secrets masked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Preview {
    /// The call. A value that only the run will know is still its reference.
    pub call: Call,
    /// The undo.
    pub undo: Option<Call>,
}

/// The second check's answer on one call.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    /// With any of these, the call must not be made.
    pub violations: Vec<Finding>,
    /// One that the approver did not see needs a person's word.
    pub warnings: Vec<Finding>,
    /// What the call adds to the run's totals.
    pub payments: Vec<Payment>,
}

impl Inspection {
    pub(crate) fn new(
        checker: Arc<Checker>,
        plan: Plan,
        given: Option<&Context>,
        analysis: Analysis,
        report: Report,
    ) -> Self {
        let context = analysis::merged_context(&plan, given).map(std::borrow::Cow::into_owned);
        Self {
            outline: Outline::of(&plan, &analysis),
            checker,
            plan,
            context,
            given: given.cloned(),
            analysis,
            report,
            rollback: None,
        }
    }

    /// The checker that made it.
    pub fn checker(&self) -> &Arc<Checker> {
        &self.checker
    }

    /// The report.
    pub fn report(&self) -> &Report {
        self.rollback.as_ref().unwrap_or(&self.report)
    }

    /// The plan, with the policy's default `undo`, `expect` and `timeout` filled in.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The order and effects of its steps.
    pub fn outline(&self) -> &Outline {
        &self.outline
    }

    /// Each step as far as it is known before the run.
    pub fn previews(&self) -> Vec<Preview> {
        crate::check::preview::previews(self.facts(), Some(&self.report))
    }

    /// The values that have a role, and those that only the run will know. It holds none of the values.
    pub fn marks(&self) -> Vec<crate::Mark> {
        crate::check::marks::of(self.facts())
    }

    /// Each step whose result these calls use, also through parameters that they quote, with a pointer to the part used.
    pub fn results_used(&self, calls: &[CallId]) -> Vec<(usize, String)> {
        let (mut used, mut waiting, mut quoted) = (Vec::new(), calls.to_vec(), BTreeSet::new());
        while let Some(id) = waiting.pop() {
            let Some(call) = self.plan.call(id) else { continue };
            self.analysis.graph.each_target(id, &call.parameters, &mut |target, keys| match target {
                Target::Result(step) => used.push((step, keys.pointer())),
                Target::Parameters(step) if quoted.insert(step) => waiting.push(CallId { step, undo: false }),
                _ => {}
            });
        }
        used
    }

    /// The secrets that the plan refers to.
    pub fn secret_names(&self) -> BTreeSet<&str> {
        let mut names = BTreeSet::new();
        for (id, call) in self.plan.steps.iter().enumerate().flat_map(|(index, step)| step.calls(index)) {
            self.analysis.graph.each_target(id, &call.parameters, &mut |target, mut keys| {
                names.extend(keys.next().filter(|_| target == Target::Secret));
            });
        }
        names
    }

    /// The plan as one that may run, or the report that says why not.
    pub fn admit(self) -> Result<Checked, Box<Report>> {
        if !self.report().valid {
            return Err(Box::new(self.rollback.unwrap_or(self.report)));
        }
        // A policy may quiet the rules on the order of steps, but such a plan would still hang.
        if !self.analysis.graph.can_run() {
            let error = InputError::new("the plan cannot run: its steps repeat an id or wait for each other");
            return Err(Box::new(Report { valid: false, error: Some(error.to_string()), ..self.report }));
        }
        Ok(Checked { inspection: self, quoted: Mutex::default() })
    }

    /// The plan as one whose `steps` may be rolled back, whatever the policy now says of its forward calls.
    ///
    /// The report holds only the findings about the undo calls of those steps. A step without one adds nothing.
    pub fn admit_rollback(mut self, steps: &[usize]) -> Result<Checked, Box<Report>> {
        let undone: BTreeSet<usize> = steps
            .iter()
            .copied()
            .filter(|&step| self.plan.call(CallId { step, undo: true }).is_some())
            .collect();
        let mut found = Findings::default();
        if let Err(error) = rego::check_undos(self.facts(), &self.analysis.effects, &undone, None, &mut found)
        {
            return Err(Box::new(Report { source: None, ..Report::unreadable("", &error) }));
        }
        let (violations, warnings) =
            found.finish(self.facts(), Vec::new(), || analysis::unseen_credentials(self.facts()));
        let is_about_an_undo = |finding: &&Finding| {
            finding.step_index().is_some_and(|step| {
                undone.contains(&step) && finding.path.starts_with(&CallId { step, undo: true }.pointer(""))
            })
        };
        let with = |of_rules: &[Finding], of_rego| {
            of_rules.iter().filter(is_about_an_undo).cloned().chain(of_rego).collect()
        };
        let (violations, warnings) =
            (with(&self.report.violations, violations), with(&self.report.warnings, warnings));
        self.rollback = Some(Report::new(violations, warnings, self.checker.policy()));
        self.admit()
    }

    fn facts(&self) -> PlanFacts<'_> {
        let Self { checker, plan, context, analysis, .. } = self;
        PlanFacts {
            checker,
            plan,
            graph: &analysis.graph,
            context: context.as_ref(),
            given: self.given.as_ref(),
            limit: analysis.limit,
            run: None,
        }
    }
}

impl Deref for Checked {
    type Target = Inspection;

    fn deref(&self) -> &Inspection {
        &self.inspection
    }
}

impl Checked {
    /// The real parameters of a call. A reference with no value is an error, never an empty string.
    pub fn resolve(&self, id: CallId, known: &dyn Known) -> Result<Value, String> {
        let call = self.plan.call(id).ok_or("the plan has no such call")?;
        self.plan.refuse_if_conditional(id).map_err(|error| error.message)?;
        // The rules judged it as text, and the tool would get a number.
        if crate::numbers::holds_spelling(&call.parameters) {
            return Err("a parameter starts with U+FDD4, which plangate reserves".to_owned());
        }
        let resolved = self.resolved(id, call, known);
        let gap =
            resolved.templates.iter().flat_map(|template| &template.splices).find_map(|splice| match &splice
                .value
            {
                Ok(_) => None,
                Err(Gap::NotYet) => Some(format!("`{}` has no value in this run", splice.text)),
                Err(Gap::Broken(reason)) => Some(format!("`{}`: {reason}", splice.text)),
                Err(Gap::Undecodable(reason)) => {
                    Some(format!("`{}` cannot be decoded: {reason}", splice.text))
                }
            });
        gap.map_or(Ok(resolved.spelled.unwrap_or_else(|| resolved.value.into_owned())), Err)
    }

    /// What is remembered before any call is made.
    pub fn memory(&self) -> Memory {
        self.analysis.memory.forecast()
    }

    /// The second check: the rules and Rego on the real values of one call, given what came before it.
    pub fn judge(&self, memory: &Memory, id: CallId, known: &dyn Known) -> Verdict {
        let Some(written) = self.plan.call(id) else { return Verdict::default() };
        let (facts, mut found) = (self.facts().in_run(known), Findings::default());
        let (tool, resolved) = (
            ToolFacts::of(&self.checker, &written.tool, self.plan.short_name(id)),
            self.resolved(id, written, known),
        );
        let call =
            CallFacts::of(facts, id, &tool, (&written.parameters, &resolved)).map(|call| memory.trace(call));
        let payments = call.as_ref().map(|call| call.payments()).unwrap_or_default();
        let sensitive = call.as_ref().map(TracedCall::sensitive_texts).unwrap_or_default();
        if let Err(error) = call.and_then(|call| self.apply_rules(&call, &mut found)) {
            let finding = Finding {
                rule: "check_failed".to_owned(),
                severity: Severity::High,
                category: "policy".to_owned(),
                step_id: Some(self.plan.steps[id.step].id.clone()),
                message: format!("The call could not be checked: {error}"),
                path: id.pointer(""),
                ..Finding::default()
            };
            found.add(finding, Level::Violation, None);
        }
        let (violations, warnings) = found.finish(facts, sensitive, || analysis::unseen_credentials(facts));
        Verdict { violations, warnings, payments }
    }

    /// Adds to `memory` that a call has reached `stage`. Give it each call's stages in the order of the journal.
    pub fn observe(&self, memory: &mut Memory, id: CallId, stage: Stage, known: &dyn Known) {
        match (stage, self.plan.call(id)) {
            (Stage::Sent, Some(written)) => {
                let (tool, resolved) = (
                    ToolFacts::of(&self.checker, &written.tool, self.plan.short_name(id)),
                    self.resolved(id, written, known),
                );
                let call =
                    CallFacts::of(self.facts().in_run(known), id, &tool, (&written.parameters, &resolved));
                // A call without facts is refused by its second check, so it was not really sent.
                if let Ok(footprint) = call.map(|call| memory.trace(call).into_footprint()) {
                    memory.begin(footprint);
                }
            }
            (Stage::Sent, None) => memory.restore(id.step),
            (Stage::Done | Stage::Failed, _) => memory.end(id, stage == Stage::Done, Some(known)),
        }
    }

    fn apply_rules(&self, call: &TracedCall<'_>, found: &mut Findings) -> Result<(), InputError> {
        let (id, effects) = (call.id, &self.analysis.effects);
        if self.rollback.is_some() && !id.undo {
            return Err(InputError::new("the plan was admitted only to be rolled back"));
        }
        // The run would retry it as a read, and it may have started unattended as one.
        if effects[id.step][usize::from(id.undo)].safe_to_repeat && !call.effect.safe_to_repeat {
            return Err(InputError::new(
                "it was approved as a read, and its real values ask for another method",
            )
            .help("write the method out in the plan"));
        }
        found.check_call(call);
        let has_own_check = |step: usize| self.outline.steps[step].call.second_check;
        let current = Some(rego::Current { id, effect: call.effect, has_own_check: &has_own_check });
        if id.undo {
            rego::check_undos(call.of, effects, &[id.step].into(), current, found)
        } else {
            rego::check(call.of, effects, current, found)
        }
    }

    fn resolved<'a>(&'a self, id: CallId, call: &'a Call, known: &'a dyn Known) -> Resolved<'a> {
        let mut quoted = self.quoted.lock().unwrap_or_else(PoisonError::into_inner);
        quoted.renew_budget();
        self.facts().in_run(known).resolver(Filler::Mark).resolve(id, &call.parameters, &mut quoted)
    }
}
