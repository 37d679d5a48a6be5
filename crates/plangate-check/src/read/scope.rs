//! Resolves the names in a step's references, and unrolls loops into steps.

use std::ops::Range;
use std::sync::Arc;

use serde_json::Value;

use super::graph::{Graph, Referent, StepNode};
use crate::base::expression::{Expression, SyntaxError};
use crate::base::reference::{PathKeys, Reference, references, references_and_expressions};
use crate::{CallId, Plan, Step, json, limits};

/// A step with `for_each`.
#[derive(Clone, Debug)]
pub(crate) struct Loop {
    /// The written steps that each item runs: its group, or else the loop's own step.
    pub body: Range<usize>,
    pub max_items: usize,
    pub parallel: usize,
    /// The unrolled steps, once the item count is known. They come after all written steps.
    pub items: Option<Range<usize>>,
    /// Its list, if that is known before the run.
    pub list: Option<Arc<[Value]>>,
}

impl Loop {
    pub(super) fn of(steps: &[Step], step: usize) -> Option<Self> {
        let control = steps[step].control.as_deref().filter(|control| control.for_each.is_some())?;
        let group = steps[step + 1..].iter().take_while(|inner| inner.in_loop().is_some()).count();
        let written = control.for_each.as_ref().and_then(Value::as_array).map_or(0, Vec::len);
        Some(Self {
            body: if group == 0 { step..step + 1 } else { step + 1..step + 1 + group },
            max_items: control.max_items.unwrap_or(limits::DEFAULT_ITEMS.max(written)),
            parallel: control.parallel.unwrap_or(1),
            items: None,
            list: None,
        })
    }

    /// The steps that represent its calls: the unrolled steps, or its body until it is unrolled.
    pub fn calls(&self) -> Range<usize> {
        self.items.clone().unwrap_or(self.body.clone())
    }

    /// The most calls that it can make.
    pub fn most_calls(&self) -> usize {
        self.items.as_ref().map_or(self.max_items * self.body.len(), Range::len)
    }
}

/// Returns the id of an unrolled step: `mend[3]`, or `mend[3].pay` in a group.
pub fn item_id(loop_id: &str, item: usize, in_group: Option<&str>) -> String {
    in_group.map_or_else(|| format!("{loop_id}[{item}]"), |step| format!("{loop_id}[{item}].{step}"))
}

/// Returns the id of the written step that an unrolled step came from.
pub fn written_id(id: &str) -> &str {
    match (id.split_once("]."), id.strip_suffix(']').and_then(|rest| rest.rsplit_once('['))) {
        (Some((_, step)), _) | (_, Some((step, _))) => step,
        _ => id,
    }
}

impl Graph {
    /// Unrolls the loop at `step` for `count` items, appending the new steps to `plan` and to this graph.
    pub fn unroll(&mut self, plan: &mut Plan, step: usize, count: usize) {
        let (first, body) = (plan.steps.len(), self.loops[&step].body.clone());
        for (item, written) in (0..count).flat_map(|item| body.clone().map(move |written| (item, written))) {
            let (mut made, shift) = (plan.steps[written].clone(), plan.steps.len() - written);
            made.id = item_id(&plan.steps[step].id, item, (written != step).then_some(&made.id));
            made.control = None;
            let node = &self.nodes[written];
            let stated =
                node.stated.iter().map(|&other| if body.contains(&other) { other + shift } else { other });
            self.nodes.push(StepNode { stated: stated.collect(), item: Some(item), ..node.clone() });
            plan.steps.push(made);
        }
        self.loops.entry(step).and_modify(|found| found.items = Some(first..plan.steps.len()));
        self.written_texts.take();
    }

    /// The steps that represent a written step's calls: itself, its loop's steps, or none if it is in a group.
    pub fn calls_of(&self, step: usize) -> Range<usize> {
        match self.nodes[step].of_loop {
            None => step..step + 1,
            Some(owner) if owner == step => self.loops[&step].calls(),
            Some(_) => step..step,
        }
    }

    /// The most calls that the plan can make, apart from undos and retries.
    pub fn most_calls(&self) -> usize {
        let single = self.nodes.iter().filter(|node| node.of_loop.is_none()).count();
        single + self.loops.values().map(Loop::most_calls).sum::<usize>()
    }

    /// The written steps whose `when` applies to `step`: its loop, then the step itself.
    pub fn governors(&self, step: usize) -> impl Iterator<Item = usize> + use<> {
        let StepNode { of_loop, written, .. } = self.nodes[step];
        of_loop.filter(|owner| *owner != written).into_iter().chain([written])
    }

    /// Resolves `reference`, written in the call `from`, to its referent and the remaining keys.
    pub fn target<'a>(&self, from: CallId, reference: &Reference<'a>) -> (Referent, PathKeys<'a>) {
        let (mut below, own_loop) = (reference.keys(), self.nodes[from.step].of_loop);
        let part = below.next();
        // In an undo, `self` is the step being undone (policy undos rely on this), even if a step has that id.
        let step = if from.undo && reference.root == "self" {
            Some(from.step)
        } else {
            self.index_from(from.step, reference.root)
        };
        let is_a_loop = |step: usize| self.nodes[step].of_loop == Some(step);
        let target = match (step, part, reference.root) {
            _ if !reference.is_well_formed => Referent::NoSuchStep,
            _ if reference.expression.is_some() => Referent::Computed,
            (_, _, "item") if own_loop.is_some() => return (Referent::Item, reference.keys()),
            (Some(step), Some("result"), _) => Referent::Result(step),
            (Some(step), Some("parameters" | "args"), _) if step == from.step || !is_a_loop(step) => {
                Referent::Parameters(step)
            }
            (_, _, "context") if part.is_some() => return (Referent::Context, reference.keys()),
            (_, _, "secrets") => return (Referent::Secret, reference.keys()),
            (Some(step), Some("status"), _) if self.has_expressions => Referent::Status(step),
            _ => Referent::NoSuchStep,
        };
        (target, below)
    }

    /// Resolves `id` as seen from step `from`. Within a loop, it resolves to the step for the same item.
    pub fn index_from(&self, from: usize, id: &str) -> Option<usize> {
        let Some(owner) = self.nodes[from].of_loop else { return self.index(id) };
        let body = &self.loops[&owner].body;
        let step = self.grouped_ids.get(&(owner, id.into())).copied().or_else(|| self.index(id))?;
        Some(if body.contains(&step) { from + step - self.nodes[from].written } else { step })
    }

    /// Looks up a step by id, including steps in groups and unrolled steps.
    pub fn index_of_any(&self, id: &str) -> Option<usize> {
        let of_an_item = || {
            let ((owner, rest), written) = (id.split_once('[')?, written_id(id));
            let (owner, item) = (self.index(owner)?, rest.split_once(']')?.0.parse::<usize>().ok()?);
            let own = self.loops.get(&owner)?;
            self.index_from(own.items.clone()?.nth(item.checked_mul(own.body.len())?)?, written)
        };
        let in_a_group =
            || self.loops.keys().find_map(|owner| self.grouped_ids.get(&(*owner, id.into())).copied());
        self.index(id).or_else(of_an_item).or_else(in_a_group)
    }

    /// Returns the references in `text`, a string in the call `from`. A session's call can have only placeholders, but
    /// its undo comes from the policy and can have any reference.
    pub fn references<'a>(&self, from: CallId, text: &'a str) -> impl Iterator<Item = Reference<'a>> {
        let (text, takes_any) = (if self.is_literal { "" } else { text }, !self.is_call || from.undo);
        let (mut plain, mut rich) = (references(text), references_and_expressions(text, self.is_root(from)));
        std::iter::from_fn(move || if takes_any && self.has_expressions { rich.next() } else { plain.next() })
            .filter(move |reference| takes_any || reference.is_placeholder())
    }

    /// Parses a `when` or `for_each` value as one reference or expression.
    pub fn whole_reference<'a>(&self, from: CallId, text: &'a str) -> Reference<'a> {
        Reference::whole(text, self.is_root(from))
    }

    fn is_root(&self, from: CallId) -> impl Fn(&str) -> bool {
        move |name| match name {
            "item" if self.nodes[from.step].of_loop.is_some() => true,
            "self" if from.undo => true,
            _ => self.index_from(from.step, name).is_some(),
        }
    }

    /// Returns the cached parse of one of the plan's expressions.
    pub fn expression(&self, source: &str) -> &Result<Expression, SyntaxError> {
        &self.expressions[source]
    }

    /// Visits the references in a call and, unless it is an undo, in its `when` conditions and `for_each`.
    pub fn references_of<'a>(&self, plan: &'a Plan, id: CallId, visit: &mut impl FnMut(Reference<'a>)) {
        if let Some(call) = plan.call(id) {
            self.references_in(id, &call.parameters, visit);
        }
        if id.undo || plan.steps[id.step].control.is_none() && self.nodes[id.step].of_loop.is_none() {
            return;
        }
        let conditions = self.governors(id.step).filter_map(|step| plan.steps[step].when());
        conditions.for_each(|text| visit(self.whole_reference(id, text)));
        match plan.steps[id.step].for_each() {
            Some(Value::String(text)) => visit(self.whole_reference(id, text)),
            Some(list) => self.references_in(id, list, visit),
            None => {}
        }
    }

    fn references_in<'a>(&self, from: CallId, value: &'a Value, visit: &mut impl FnMut(Reference<'a>)) {
        json::scalars("", value, &mut |_, scalar| {
            if let Some(text) = scalar.as_str().filter(|text| text.contains('{')) {
                self.references(from, text).for_each(&mut *visit);
            }
        });
    }

    /// Returns the steps whose `exit_code` is read by a `when` that applies to `step`, to see how they ended.
    pub fn exit_codes_asked(&self, plan: &Plan, step: usize) -> Vec<usize> {
        let (id, mut asked) = (CallId { step, undo: false }, Vec::new());
        for when in self.governors(step).filter_map(|written| plan.steps[written].when()) {
            self.targets_of(id, &self.whole_reference(id, when), &mut |target, keys| match target {
                Referent::Result(other) if keys.as_str() == ".exit_code" => asked.push(other),
                _ => {}
            });
        }
        asked
    }

    /// Visits the referent of each of [a call's references](Self::references_of), including those in expressions.
    pub fn each_target<'a>(
        &'a self,
        plan: &'a Plan,
        id: CallId,
        visit: &mut impl FnMut(Referent, PathKeys<'a>),
    ) {
        self.references_of(plan, id, &mut |reference| self.targets_of(id, &reference, visit));
    }

    pub fn targets_of<'a>(
        &'a self,
        id: CallId,
        reference: &Reference<'a>,
        visit: &mut impl FnMut(Referent, PathKeys<'a>),
    ) {
        let (target, keys) = self.target(id, reference);
        visit(target, keys);
        let expression = reference.expression.and_then(|source| self.expression(source).as_ref().ok());
        for input in expression.iter().flat_map(|expression| &expression.inputs) {
            self.targets_of(id, &input.reference(), visit);
        }
    }
}
