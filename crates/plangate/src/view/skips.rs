//! Finds the steps that a run will never call, so that its totals can leave them out.
//!
//! The journal alone does not say. A run that stopped has not evaluated its later conditions, and a resume evaluates
//! again those that it has: one that was false because a step had failed may then be true.

use std::collections::HashSet;

use plangate_check::Values;
use plangate_machine::{Phase, State};

use super::values::{whole_context, with_values};
use crate::{CallId, Context, RunStatus};

/// Returns the steps that a `when` skips, whether or not the run is resumed.
pub(super) fn skipped_for_good(run: &State) -> HashSet<usize> {
    if run.status == RunStatus::Completed || run.rollback.is_some() || run.is_closed() {
        return (0..run.steps.len()).filter(|&step| run.steps[step].call.is_ruled_out).collect();
    }
    let outline = &run.terms.outline;
    let mut found =
        Skips { run, context: whole_context(run), skipped: HashSet::new(), settled: HashSet::new() };
    for step in outline.listed().filter(|&step| !outline.is_pattern(step)) {
        if run.steps[step].call.phase == Phase::Done {
            found.settled.insert(step);
        } else if found.is_skipped(step) {
            found.settled.insert(step);
            found.skipped.insert(step);
        } else if let Some(place) = outline.steps[step].in_loop {
            found.settled.remove(&place.owner);
        }
    }
    found.skipped
}

struct Skips<'a> {
    run: &'a State,
    context: Context,
    skipped: HashSet<usize>,
    /// The steps whose status and result no resume can change. A loop is settled if all its items are.
    settled: HashSet<usize>,
}

impl Skips<'_> {
    fn is_skipped(&self, step: usize) -> bool {
        let (own, call) = (&self.run.terms.outline.steps[step], &self.run.steps[step].call);
        let owner = own.in_loop.map(|place| place.owner);
        let is_settled = |other: &usize| Some(*other) == owner || self.settled.contains(other);
        let is_lacking = |need: &usize| self.skipped.contains(need) && self.run.is_skipped_with(step, *need);
        self.run.terms.steps[step].is_skipped
            || call.is_ruled_out && own.needs.iter().chain(&own.statuses).all(is_settled)
            || call.attempts == 0 && (own.needs.iter().any(is_lacking) || self.is_false(step, is_settled))
    }

    /// Whether the step's `when`, or its loop's, is false by the settled results alone.
    fn is_false(&self, step: usize, is_settled: impl Fn(&usize) -> bool) -> bool {
        let (run, outline) = (self.run, &self.run.terms.outline);
        let own = &outline.steps[step];
        let governors = own.in_loop.map(|place| place.owner).into_iter().chain([outline.written(step)]);
        let conditions = Vec::from_iter(
            governors.filter_map(|written| run.submission.plan["steps"][written]["when"].as_str()),
        );
        let is_an_open_loop = |other: &usize| outline.steps[*other].for_each.is_some() && !is_settled(other);
        if conditions.is_empty() || own.call.results.iter().any(is_an_open_loop) {
            return false;
        }
        // The journal has placeholders where the real result had secrets, so such a result decides nothing here.
        let result_of = |other: usize| {
            let output = run.steps[other].result.as_ref()?;
            (is_settled(&other) && output.hidden.is_empty()).then_some(&output.value)
        };
        let is_false =
            |values: Values<'_>| Some(conditions.iter().any(|when| values.condition(when) == Some(false)));
        with_values(run, CallId { step, undo: false }, &self.context, result_of, is_false) == Some(true)
    }
}
