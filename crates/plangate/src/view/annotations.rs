//! Notes for a reviewer that a run's journal cannot supply, because they need the current policy or other runs.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use plangate_check::{Budget, Checker, Holder, Mark, Period, Plan, PlannedCall, Price, Step};
use serde::Serialize;

use super::{History, PaymentTotal, Review, Sheet, StepSheet};
use crate::proposal::why_held;
use crate::store::Total;
use crate::{Gate, Listing, Result, RunStatus, StepStatus, Timestamp};

/// How far back to look for an earlier run of the same plan.
const LATELY: Duration = Duration::from_secs(7 * 24 * 60 * 60);
/// The most warnings for which to find a line, since each search checks the script several times.
const MOST_LINES: usize = 20;

/// Extra notes shown with a run's [review](History::review).
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Annotations {
    /// The values that a reviewer should look at first. Empty if the plan can no longer be checked.
    pub marks: Vec<Mark>,
    /// Maps the index of a warning in the report to the line of the script that causes it.
    pub lines: BTreeMap<usize, usize>,
    /// The budgets that the run is charged to, other than per-run budgets.
    pub budgets: Vec<BudgetLeft>,
    /// The latest other run of the same plan in the last week, if this run has sent no call yet.
    pub earlier_run: Option<Listing>,
    /// Why the run is waiting for approval, if it has no warning and the policy lets some runs start unattended.
    pub why_held: Option<&'static str>,
}

/// What is left of a budget for a run's agent and session. For a per-recipient budget, it is the least that any
/// recipient has left.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct BudgetLeft {
    /// The budget's name.
    pub name: String,
    /// The remainder and the limit, such as `435.10 of 500`.
    pub left: String,
    /// The budget's period: `session` or a duration.
    pub per: String,
    /// Whether the run has not begun and would pay more than is left.
    pub is_short: bool,
}

impl Gate {
    /// Returns a run's annotations, and updates the payments in `review` with the amounts that are known so far.
    #[doc(hidden)]
    pub fn annotate(&self, run: &History, review: &mut Review) -> Result<Annotations> {
        let (state, sheet, mut found) = (run.state(), &mut review.sheet, Annotations::default());
        if state.trail.is_empty() && !sheet.rollback {
            found.earlier_run = self.store()?.earlier_run(run.id(), Timestamp::now() - LATELY)?;
        }
        let (Ok(checker), Ok(plan)) = (self.live_checker(), run.plan()) else { return Ok(found) };
        if !state.trail.is_empty() && !sheet.rollback {
            fill_in_prices(&checker, sheet);
            let done = HashSet::<_>::from_iter(
                review
                    .summary
                    .steps
                    .iter()
                    .filter(|step| step.status == StepStatus::Completed)
                    .map(|step| &step.id),
            );
            let paid = Vec::from_iter(
                sheet.totals(|step| done.contains(&step.id)).iter().filter_map(PaymentTotal::known_sum),
            );
            review.payments = sheet.payments();
            review.payments.paid = if paid == review.payments.totals { Vec::new() } else { paid };
        }
        for (place, warning) in state.terms.report.warnings.iter().enumerate().take(MOST_LINES) {
            let step = sheet.steps.iter().find(|step| Some(&step.id) == warning.step_id.as_ref());
            found
                .lines
                .extend(step.and_then(|step| Some((place, checker.line_of(&call_of(step), warning)?))));
        }
        let Ok(inspection) = checker.inspect(plan, Some(&state.submission.context)) else { return Ok(found) };
        let may_start_unasked = state.submission.session.is_some() || self.policy().approval.auto.is_some();
        if state.status == RunStatus::Pending
            && may_start_unasked
            && inspection.report().is_clean()
            && !sheet.rollback
        {
            found.why_held = why_held(&inspection, &self.terms_of_steps(&inspection, &state.submission.plan));
        }
        let is_drawn_on = |budget: &&Budget| budget.per != Period::Run && inspection.draws_on(budget);
        for budget in self.policy().budgets.iter().filter(is_drawn_on) {
            let counts =
                |step: &StepSheet| state.trail.is_empty() && checker.is_covered_by(budget, &step.tool);
            found.budgets.push(self.left_for(run, budget, &sheet.totals(counts))?);
        }
        Ok(Annotations { marks: inspection.marks(), ..found })
    }

    fn left_for(&self, run: &History, budget: &Budget, asked: &[PaymentTotal]) -> Result<BudgetLeft> {
        let (used, submission) = (self.store()?.used(budget)?, &run.state().submission);
        let session = submission.session.as_ref().map(|session| &session.name);
        let is_shared = |total: &&Total| {
            (total.agent.is_none() || total.agent == submission.submitter)
                && total.session.as_ref().is_none_or(|own| Some(own) == session)
        };
        let left = used.totals.iter().filter(is_shared).map(|total| total.left).min().unwrap_or(used.limit);
        let unit =
            if budget.calls.is_some() { "calls" } else { budget.currency.as_deref().unwrap_or_default() };
        // With several currencies or recipients, only the run's own check can tell whether the budget suffices.
        let is_comparable = |total: &PaymentTotal| {
            let is_its = |own: &Total| own.currency == total.currency;
            budget.amount.is_some()
                && budget.by != Some(Holder::Recipient)
                && budget.currency.as_ref().is_none_or(|own| *own == total.currency)
                && used.totals.iter().all(is_its)
        };
        let is_short = asked.iter().any(|total| is_comparable(total) && total.amount > left);
        let left = format!("{} of {}", left.in_currency(""), used.limit.in_currency(unit));
        Ok(BudgetLeft { name: used.name, left, per: used.per, is_short })
    }
}

/// Recomputes the prices of steps with unknown amounts, from the parameter values that the sheet has so far.
pub(crate) fn fill_in_prices(checker: &Arc<Checker>, sheet: &mut Sheet) {
    // Each step is checked alone, where a reference to a loop's item would be read as literal text.
    let is_open =
        |step: &&mut StepSheet| step.is_filled_in && step.pays.iter().any(|price| price.amount.is_none());
    for step in sheet.steps.iter_mut().filter(is_open) {
        step.pays = known_prices(checker, step).unwrap_or(std::mem::take(&mut step.pays));
    }
}

fn call_of(step: &StepSheet) -> PlannedCall {
    PlannedCall { tool: step.tool.clone(), parameters: step.parameters.clone() }
}

fn known_prices(checker: &Arc<Checker>, step: &StepSheet) -> Option<Vec<Price>> {
    let mut plan = Plan::default();
    plan.steps.push(Step { id: "alone".to_owned(), call: call_of(step), ..Step::default() });
    let (_, prices) = checker.inspect(plan, None).ok()?.prices(None).pop()?;
    let has_gaps = |price: &Price| price.amount.is_none();
    (!prices.iter().any(has_gaps) && prices.len() >= step.pays.len()).then_some(prices)
}
