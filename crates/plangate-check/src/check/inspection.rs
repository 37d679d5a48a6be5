//! A checked plan: its report and previews, and its admission for a run or a rollback.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

use crate::check::analysis::{self, PlanAnalysis};
use crate::facts::PlanFacts;
use crate::policy::budget::covers;
use crate::read::graph::Referent;
use crate::rules::{Findings, rego};
use crate::{
    Budget, CallId, Checked, Checker, Context, Finding, InputError, Outline, Plan, PlannedCall, Report,
};

/// A plan and all that its check found out, valid or not.
#[derive(Clone)]
pub struct Inspection {
    pub(super) checker: Arc<Checker>,
    pub(super) plan: Plan,
    context: Option<Context>,
    /// The caller's context alone.
    given: Option<Context>,
    pub(super) analysis: PlanAnalysis,
    pub(super) outline: Outline,
    report: Report,
    /// The report on the undo calls alone. Set by `admit_rollback`.
    pub(super) rollback: Option<Report>,
}

/// A step's calls as far as they are known before the run, with secrets masked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Preview {
    /// The call. A value that is not known before the run appears as its reference.
    pub call: PlannedCall,
    /// The undo.
    pub undo: Option<PlannedCall>,
}

impl Checker {
    /// Whether the budget covers calls of this tool.
    pub fn is_covered_by(&self, budget: &Budget, tool: &str) -> bool {
        covers(&budget.tools, &self.names_of(tool))
    }
}

impl Inspection {
    pub(crate) fn new(
        checker: Arc<Checker>,
        plan: Plan,
        given: Option<&Context>,
        analysis: PlanAnalysis,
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

    /// The plan, with the policy's default `undo`, `expect` and `timeout` filled in. The steps generated so far for
    /// loop items follow the written steps.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// Returns the plan without the steps generated for loop items, so that it can be checked again.
    pub fn plan_without_items(&self) -> Plan {
        let mut plan = self.plan.clone();
        plan.steps.truncate(self.analysis.graph.written_steps());
        plan
    }

    /// Whether the step's `when` is already known to be false.
    pub fn is_ruled_out(&self, step: usize) -> bool {
        self.analysis.ruled_out.contains(&step)
    }

    /// Whether `approval.ask` requires a person to approve one of the plan's calls.
    pub fn must_ask(&self) -> bool {
        self.analysis.must_ask
    }

    /// Returns a rolling-period budget that covers one of the plan's calls. Enforcing one needs a store.
    pub fn rolling_budget(&self) -> Option<&Budget> {
        self.checker.policy().rolling_budgets().find(|budget| self.draws_on(budget))
    }

    /// Whether `budget` covers one of the plan's calls.
    pub fn draws_on(&self, budget: &Budget) -> bool {
        let mut calls = self.analysis.budgeted.iter().filter_map(|id| self.plan.call(*id));
        calls.any(|call| self.checker.is_covered_by(budget, &call.tool))
    }

    /// Adds a warning that depends on the store, which the checker cannot read.
    pub fn warn(&mut self, warning: Finding) {
        self.report.warnings.push(warning);
    }

    /// Downgrades the violations to warnings, for a session that observes without enforcing.
    #[must_use]
    pub fn only_observed(mut self) -> Self {
        self.report.warnings.splice(..0, std::mem::take(&mut self.report.violations));
        self.report.valid = true;
        self
    }

    /// The order and effects of its steps.
    pub fn outline(&self) -> &Outline {
        &self.outline
    }

    /// Each step as far as it is known before the run.
    pub fn previews(&self) -> Vec<Preview> {
        crate::check::preview::previews(self.facts(), Some(&self.report))
    }

    /// Returns a `Mark` for each value that has a role or is not known before the run. Marks do not contain the values.
    pub fn marks(&self) -> Vec<crate::Mark> {
        crate::check::marks::of(self.facts())
    }

    /// Returns each step whose result these calls use, directly or through quoted parameters, with a JSON pointer to
    /// the part used.
    pub fn results_used(&self, calls: &[CallId]) -> Vec<(usize, String)> {
        let (mut used, mut waiting, mut quoted) = (Vec::new(), calls.to_vec(), BTreeSet::new());
        while let Some(id) = waiting.pop() {
            self.analysis.graph.each_target(&self.plan, id, &mut |target, keys| match target {
                Referent::Result(step) => match self.outline.items(step) {
                    Some(items) => used.extend(items.map(|item| (item, String::new()))),
                    None => used.push((step, keys.pointer())),
                },
                Referent::Item => used.extend(
                    self.outline.steps[id.step]
                        .in_loop
                        .and_then(|place| Some((place.owner, format!("/{}{}", place.item?, keys.pointer())))),
                ),
                Referent::Parameters(step) if quoted.insert(step) => {
                    waiting.push(CallId { step, undo: false })
                }
                _ => {}
            });
        }
        used
    }

    /// The secrets that the plan refers to.
    pub fn secret_names(&self) -> BTreeSet<&str> {
        let mut names = BTreeSet::new();
        let steps = 0..self.analysis.graph.written_steps();
        for id in steps.flat_map(|step| [false, true].map(|undo| CallId { step, undo })) {
            self.analysis.graph.each_target(&self.plan, id, &mut |target, mut keys| {
                names.extend(keys.next().filter(|_| target == Referent::Secret));
            });
        }
        names
    }

    /// Admits the plan for a run, or returns the report that explains the refusal.
    pub fn admit(self) -> Result<Checked, Box<Report>> {
        if !self.report().valid {
            return Err(Box::new(self.rollback.unwrap_or(self.report)));
        }
        // A policy can turn off the rules on step order, but such a plan would still hang.
        if !self.analysis.graph.can_run() {
            let error = InputError::new("the plan cannot run: its steps repeat an id or wait for each other");
            return Err(Box::new(Report { valid: false, error: Some(error.to_string()), ..self.report }));
        }
        Ok(Checked { inspection: self, quoted: Mutex::default() })
    }

    /// Admits the plan for rolling back `steps`, even if the policy now refuses its forward calls.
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
        let undone = BTreeSet::from_iter(undone.into_iter().map(|step| self.outline.written(step)));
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

    pub(super) fn facts(&self) -> PlanFacts<'_> {
        let Self { checker, plan, context, analysis, .. } = self;
        PlanFacts {
            checker,
            plan,
            graph: &analysis.graph,
            context: context.as_ref(),
            given: self.given.as_ref(),
            limit: analysis.limit,
            run: None,
            is_ahead: false,
        }
    }
}
