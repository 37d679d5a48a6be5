//! What a run must know of a plan's shape. It is journalled, so that an old run replays the same under new rules.

use serde::{Deserialize, Serialize};

use crate::check::analysis::Analysis;
use crate::read::graph::Target;
use crate::{Call, CallId, Effect, Plan};

/// The order and the effects of a plan's steps.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outline {
    /// One for each step, in the plan's order.
    pub steps: Vec<StepOutline>,
}

/// One step's place in the plan. Steps are named by their indexes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StepOutline {
    /// Steps that must have settled first. Those that they wait for are implied, not listed.
    pub waits_for: Vec<usize>,
    /// Steps that it names or whose results it uses: if one of them fails, it is skipped.
    pub needs: Vec<usize>,
    /// Its call.
    pub call: CallOutline,
    /// Its undo.
    pub undo: Option<CallOutline>,
}

/// What one call does and uses.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CallOutline {
    /// What it does.
    pub effect: Effect,
    /// Whether it must be checked again on its real values.
    pub second_check: bool,
    /// The steps whose results it uses.
    pub results: Vec<usize>,
    /// The steps whose parameters it quotes.
    pub parameters: Vec<usize>,
}

impl Outline {
    pub(crate) fn of(plan: &Plan, analysis: &Analysis) -> Self {
        let graph = &analysis.graph;
        let outline = |(index, waits_for): (usize, Vec<usize>)| {
            let step = &plan.steps[index];
            let mut calls = step.calls(index).map(|(id, call)| CallOutline::of(id, call, analysis));
            let (call, undo) = (calls.next().unwrap_or_default(), calls.next());
            let named = step.depends_on.iter().flatten().filter_map(|id| graph.index(id));
            let used = std::iter::once(&call).chain(&undo).flat_map(|call| {
                call.results
                    .iter()
                    .chain(call.parameters.iter().filter(|&&other| !graph.nodes[other].is_fixed))
                    .copied()
            });
            let needs = sorted(named.chain(used).filter(|other| *other != index).collect());
            StepOutline { waits_for, needs, call, undo }
        };
        Self { steps: graph.waits().into_iter().enumerate().map(outline).collect() }
    }

    /// Whether `earlier`, another outline of the same plan, takes some call to be safe to repeat that is not.
    ///
    /// A run retries and approves by the outline that it recorded, so it must not go on under that one.
    pub fn is_riskier_than(&self, earlier: &Self, only_undos: bool) -> bool {
        let calls = (0..self.steps.len()).flat_map(|step| [true, false].map(|undo| CallId { step, undo }));
        calls.filter(|id| id.undo || !only_undos).any(|id| {
            let is_safe = |outline: &Self| outline.call(id).map(|call| call.effect.safe_to_repeat);
            (is_safe(earlier), is_safe(self)) == (Some(true), Some(false))
        })
    }

    /// The outline of the call that `id` names.
    pub fn call(&self, id: CallId) -> Option<&CallOutline> {
        let step = self.steps.get(id.step)?;
        if id.undo { step.undo.as_ref() } else { Some(&step.call) }
    }
}

impl CallOutline {
    fn of(id: CallId, call: &Call, analysis: &Analysis) -> Self {
        let effect = analysis.effects[id.step][usize::from(id.undo)];
        let mut second_check = effect.moves_money && analysis.limit.is_some()
            || analysis.depend_on_files.contains(&id)
            || analysis.budgeted.contains(&id);
        let (mut results, mut parameters) = (Vec::new(), Vec::new());
        analysis.graph.each_target(id, &call.parameters, &mut |target, _| {
            second_check = true;
            match target {
                Target::Result(step) => results.push(step),
                Target::Parameters(step) => parameters.push(step),
                _ => {}
            }
        });
        Self { effect, second_check, results: sorted(results), parameters: sorted(parameters) }
    }
}

fn sorted(mut steps: Vec<usize>) -> Vec<usize> {
    steps.sort_unstable();
    steps.dedup();
    steps
}
