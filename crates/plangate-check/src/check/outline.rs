//! What a run must know of a plan's shape. It is journalled, so that an old run replays the same under new rules.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::check::analysis::PlanAnalysis;
use crate::read::graph::Referent;
use crate::{CallId, Effect, Plan};

/// The order and the effects of a plan's steps.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outline {
    /// One for each written step, in the plan's order, then one for each step generated for a loop item.
    pub steps: Vec<StepOutline>,
}

/// One step's place in the plan. Steps are named by their indexes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StepOutline {
    /// The steps that must settle before this one starts. Transitive dependencies are not listed.
    pub waits_for: Vec<usize>,
    /// The steps in its `depends_on` or whose results it uses. If one of them fails, this step is skipped.
    pub needs: Vec<usize>,
    /// Its call.
    pub call: CallOutline,
    /// Its undo.
    pub undo: Option<CallOutline>,
    /// The steps whose status it reads. This step runs whether or not they succeed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub statuses: Vec<usize>,
    /// Its loop, if it has a `for_each`. It then makes no call itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub for_each: Option<Box<LoopOutline>>,
    /// Its place in another step's loop.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub in_loop: Option<InLoop>,
}

/// A step with `for_each`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LoopOutline {
    /// The written steps that each item runs: the loop's group, or else the loop's own step.
    pub body: Range<usize>,
    /// The most items that it may have.
    pub max_items: usize,
    /// How many items may run at once.
    pub parallel: usize,
    /// The steps of its items, once their number is known.
    pub items: Option<Range<usize>>,
}

/// A step of a loop's group, or of one of its items.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InLoop {
    /// The step with the `for_each`.
    pub owner: usize,
    /// The index of the written step that this step is generated from.
    pub written: usize,
    /// The item's 0-based index. `None` for a group's written step, which is only the pattern for its items.
    pub item: Option<usize>,
}

/// What one call does and uses.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CallOutline {
    /// The call's effect.
    pub effect: Effect,
    /// Whether it must be checked again on its real values.
    pub second_check: bool,
    /// The steps whose results it uses.
    pub results: Vec<usize>,
    /// The steps whose parameters it quotes.
    pub parameters: Vec<usize>,
}

impl Outline {
    pub(crate) fn of(plan: &Plan, analysis: &PlanAnalysis) -> Self {
        let graph = &analysis.graph;
        let outline = |(index, waits_for): (usize, Vec<usize>)| {
            let step = &plan.steps[index];
            let mut statuses = graph.exit_codes_asked(plan, index);
            let mut of_call =
                |undo| CallOutline::of(plan, CallId { step: index, undo }, analysis, &mut statuses);
            let (call, undo) = (of_call(false), step.undo.as_ref().map(|_| of_call(true)));
            let named = step.depends_on.iter().flatten().filter_map(|id| graph.index_from(index, id));
            let used = std::iter::once(&call).chain(&undo).flat_map(|call| {
                call.results
                    .iter()
                    .chain(call.parameters.iter().filter(|&&other| !graph.nodes[other].is_fixed))
                    .copied()
            });
            let statuses = sorted(statuses);
            let is_needed = |other: &usize| *other != index && statuses.binary_search(other).is_err();
            let needs = sorted(named.chain(used).filter(is_needed).collect());
            let for_each = graph.loops.get(&index).map(|own| {
                Box::new(LoopOutline {
                    body: own.body.clone(),
                    max_items: own.max_items,
                    parallel: own.parallel,
                    items: None,
                })
            });
            let owner = graph.nodes[index].of_loop.filter(|owner| *owner != index);
            let in_loop = owner.map(|owner| InLoop { owner, written: index, item: None });
            StepOutline { waits_for, needs, call, undo, statuses, for_each, in_loop }
        };
        let mut outline = Self { steps: graph.waits().into_iter().enumerate().map(outline).collect() };
        // Before such a step is retried, the run must know whether another step has acted on its failure.
        for asked in Vec::from_iter(outline.steps.iter().flat_map(|step| step.statuses.clone())) {
            outline.steps[asked].call.second_check = true;
        }
        for (&owner, own) in graph.loops.iter().filter(|(_, own)| own.items.is_some()) {
            outline.unroll(owner, own.calls().len() / own.body.len());
            for step in own.calls() {
                let StepOutline { call, undo, .. } = &mut outline.steps[step];
                std::iter::once(call)
                    .chain(undo)
                    .zip(analysis.effects[step])
                    .for_each(|(call, effect)| call.effect = effect);
            }
        }
        outline
    }

    /// Adds the steps for `count` items of the loop at `owner`. Journals are replayed with this, so it must not change.
    pub fn unroll(&mut self, owner: usize, count: usize) {
        let Some(LoopOutline { body, parallel, .. }) = self.steps[owner].for_each.as_deref().cloned() else {
            return;
        };
        let (first, width) = (self.steps.len(), body.len());
        let last_of = |item: usize| first + (item + 1) * width - 1;
        for follower in
            self.steps.iter_mut().filter(|step| step.in_loop.is_none() && step.waits_for.contains(&owner))
        {
            follower.waits_for.extend((count.saturating_sub(parallel)..count).map(last_of));
        }
        for (item, written) in (0..count).flat_map(|item| body.clone().map(move |written| (item, written))) {
            let (mut step, index) = (self.steps[written].clone(), self.steps.len());
            let of_calls = std::iter::once(&mut step.call).chain(&mut step.undo);
            let lists = of_calls.flat_map(|call| [&mut call.results, &mut call.parameters]);
            for list in lists.chain([&mut step.needs, &mut step.statuses]) {
                list.iter_mut()
                    .filter(|other| body.contains(other))
                    .for_each(|other| *other += index - written);
                list.sort_unstable();
            }
            step.waits_for = match item.checked_sub(parallel) {
                _ if written > body.start => vec![index - 1],
                Some(before) => vec![last_of(before)],
                None => vec![owner],
            };
            step.needs.push(owner);
            self.steps.push(StepOutline {
                for_each: None,
                in_loop: Some(InLoop { owner, written, item: Some(item) }),
                ..step
            });
        }
        let items = first..self.steps.len();
        self.steps[owner].for_each.iter_mut().for_each(|own| own.items = Some(items.clone()));
    }

    /// Returns the step index and item count of each unrolled loop, in the order they were unrolled.
    pub fn unrolled(&self) -> Vec<(usize, usize)> {
        let loops = self.steps.iter().enumerate().filter_map(|(step, outline)| {
            let own = outline.for_each.as_ref()?;
            own.items.as_ref().map(|items| (items.start, items.len() / own.body.len(), step))
        });
        let mut loops = Vec::from_iter(loops);
        loops.sort_unstable();
        loops.into_iter().map(|(_, count, step)| (step, count)).collect()
    }

    /// Returns the item steps of the loop at `step`, or `None` if it is not an unrolled loop.
    pub fn items(&self, step: usize) -> Option<Range<usize>> {
        self.steps[step].for_each.as_ref()?.items.clone()
    }

    /// Returns the written step that `step` was generated from, or `step` itself if it is not a loop item's.
    pub fn written(&self, step: usize) -> usize {
        self.steps[step].in_loop.map_or(step, |place| place.written)
    }

    /// Whether the step makes a call itself. Loop steps and a group's written steps do not.
    pub fn is_call(&self, step: usize) -> bool {
        self.steps[step].for_each.is_none() && !self.is_pattern(step)
    }

    /// Whether the step is a group's written step, which only serves as the pattern for its items.
    pub fn is_pattern(&self, step: usize) -> bool {
        self.steps[step].in_loop.is_some_and(|place| place.item.is_none())
    }

    /// Whether the step is a call, or represents the calls of a loop that is not unrolled yet.
    pub fn stands_for_calls(&self, step: usize) -> bool {
        let owner = self.steps[step].in_loop.map_or(step, |place| place.owner);
        let is_open = |own: &LoopOutline| own.items.is_none() && own.body.contains(&step);
        self.is_call(step) || self.steps[owner].for_each.as_deref().is_some_and(is_open)
    }

    /// The steps in display order: each loop is followed by its items or, until it is unrolled, by its group.
    pub fn listed(&self) -> impl Iterator<Item = usize> + Clone {
        let top = self.steps.iter().enumerate().filter(|(_, outline)| outline.in_loop.is_none());
        top.flat_map(|(step, outline)| {
            let inner = outline
                .for_each
                .as_ref()
                .map_or(0..0, |own| own.items.clone().unwrap_or(step + 1..own.body.end));
            std::iter::once(step).chain(inner)
        })
    }

    /// Builds the result of the loop at `step`: a list with an entry for each item that ran. For a group, each entry is
    /// an object of its steps' results. `id_of` returns a written step's id.
    pub fn gather<'a>(
        &self,
        step: usize,
        id_of: impl Fn(usize) -> &'a str,
        result_of: impl Fn(usize) -> Option<Value>,
    ) -> Option<Value> {
        let (body, items) = (self.steps[step].for_each.as_ref()?.body.clone(), self.items(step)?);
        let of_group = |first: usize| {
            let named = body
                .clone()
                .zip(first..)
                .filter_map(|(written, step)| Some((id_of(written).to_owned(), result_of(step)?)));
            Some(serde_json::Map::from_iter(named)).filter(|results| !results.is_empty()).map(Value::Object)
        };
        Some(
            items
                .step_by(body.len())
                .filter_map(|first| if body.start == step { result_of(first) } else { of_group(first) })
                .collect(),
        )
    }

    /// Whether `earlier`, another outline of the same plan, marks a call as safe to repeat that this one does not.
    ///
    /// A run bases retries and approval on the outline that it recorded, so it must not continue under `earlier`.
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
    fn of(plan: &Plan, id: CallId, analysis: &PlanAnalysis, statuses: &mut Vec<usize>) -> Self {
        let effect = analysis.effects[id.step][usize::from(id.undo)];
        let mut second_check = effect.moves_money && analysis.limit.is_some()
            || analysis.depend_on_files.contains(&id)
            || analysis.budgeted.contains(&id)
            || analysis.graph.nodes[id.step].of_loop.is_some();
        let (mut results, mut parameters) = (Vec::new(), Vec::new());
        analysis.graph.each_target(plan, id, &mut |target, _| {
            second_check = true;
            match target {
                Referent::Result(step) => results.push(step),
                Referent::Parameters(step) => parameters.push(step),
                Referent::Status(step) => statuses.push(step),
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
