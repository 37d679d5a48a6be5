//! The dependency graph of a plan's steps.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};

use super::scope::Loop;
use crate::base::expression::{Expression, SyntaxError};
use crate::{CallId, Plan};

/// What a reference points into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Referent {
    Result(usize),
    Parameters(usize),
    Status(usize),
    Context,
    Secret,
    /// The current item of a loop.
    Item,
    /// The value of an expression.
    Computed,
    NoSuchStep,
}

/// The dependencies between a plan's steps, stored in space linear in the plan's size.
#[derive(Clone, Debug, Default)]
pub(crate) struct Graph {
    /// The index of the first step with each id, excluding steps in loop groups.
    ids: HashMap<Box<str>, usize>,
    /// Like `ids`, for steps in loop groups, keyed by the loop's index and the id.
    pub(super) grouped_ids: HashMap<(usize, Box<str>), usize>,
    pub(super) expressions: HashMap<Box<str>, Arc<Result<Expression, SyntaxError>>>,
    pub loops: BTreeMap<usize, Loop>,
    pub nodes: Vec<StepNode>,
    /// The written steps in topological order of `StepNode::stated`, except within cycles.
    pub order: Vec<usize>,
    /// The steps of each dependency cycle. Of overlapping cycles, only one is listed.
    pub cycles: Vec<Vec<usize>>,
    /// Whether two steps may run concurrently.
    pub has_branches: bool,
    /// Computed lazily, the first time a command runs a script file.
    pub written_texts: std::sync::OnceLock<WrittenTexts>,
    pub(super) is_call: bool,
    pub(super) is_literal: bool,
    pub(super) has_expressions: bool,
}

/// For each path, the steps that write a text to it, in order, each with its text.
pub(crate) type WrittenTexts = HashMap<Box<str>, Vec<(Rank, String)>>;

/// A sort key that orders steps as listed, with a loop's unrolled steps at the loop's position.
pub(crate) type Rank = (usize, usize);

#[derive(Clone, Debug, Default)]
pub(crate) struct StepNode {
    /// Its explicit dependencies, from `depends_on` and references.
    pub stated: Vec<usize>,
    /// Whether the step has no `depends_on`, and so waits for those listed before it.
    pub in_sequence: bool,
    /// This step's index if it is `in_sequence`, or else the last `in_sequence` step that it transitively waits for.
    pub(super) position: Option<usize>,
    /// Whether the step's parameters are fully known before any step runs.
    pub is_fixed: bool,
    /// Whether a reference reads the step's parameters.
    pub is_quoted: bool,
    /// Whether the step reads some step's parameters.
    pub quotes: bool,
    pub has_references: bool,
    /// The index of the step as written: this one, or the template that it was unrolled from.
    pub written: usize,
    /// The index of the loop step that it is or belongs to.
    pub of_loop: Option<usize>,
    /// The index of the loop item that it was unrolled for.
    pub item: Option<usize>,
}

impl Graph {
    /// Builds the graph. If `literal` is set, text in braces is never a reference.
    pub fn of(plan: &Plan, literal: bool) -> Self {
        let mut graph = Self {
            ids: HashMap::with_capacity(plan.steps.len()),
            is_call: plan.is_call,
            is_literal: literal,
            has_expressions: !plan.predates_expressions,
            nodes: Vec::with_capacity(plan.steps.len()),
            ..Self::default()
        };
        (0..plan.steps.len()).for_each(|step| graph.add_node(plan, step));
        let mut quotes = Vec::new();
        (0..plan.steps.len()).for_each(|step| graph.connect(plan, step, &mut quotes));
        for (index, other) in quotes {
            graph.nodes[index].quotes = true;
            graph.nodes[other].is_quoted = true;
            if other < index || other > index && !graph.nodes[other].is_fixed {
                graph.nodes[index].stated.push(other);
            }
        }
        for (&owner, Loop { body, .. }) in
            graph.loops.iter().filter(|(owner, found)| found.body.start != **owner)
        {
            // The loop takes over its group's outside dependencies, and the group's steps run in order.
            for step in body.clone() {
                let mut outside = std::mem::replace(&mut graph.nodes[step].stated, vec![step - 1]);
                outside.retain(|other| !(owner..body.end).contains(other));
                graph.nodes[owner].stated.extend(outside);
            }
            graph.nodes[owner].stated.retain(|other| !body.contains(other));
        }
        for node in graph.nodes.iter_mut().filter(|node| node.stated.len() > 1) {
            node.stated.sort_unstable();
            node.stated.dedup();
        }
        graph.has_branches =
            plan.steps.iter().any(|step| step.depends_on.is_some() && step.in_loop().is_none())
                || graph.loops.values().any(|found| found.parallel > 1);
        graph.sort();
        graph
    }

    fn add_node(&mut self, plan: &Plan, index: usize) {
        let step = &plan.steps[index];
        self.loops.extend(Loop::of(&plan.steps, index).map(|found| (index, found)));
        let last_loop = || self.loops.last_key_value().map(|(owner, _)| *owner);
        let of_loop = (step.for_each().is_some() || step.in_loop().is_some()).then(last_loop).flatten();
        match of_loop.filter(|owner| *owner != index) {
            Some(owner) => self.grouped_ids.entry((owner, step.id.as_str().into())).or_insert(index),
            None => self.ids.entry(step.id.as_str().into()).or_insert(index),
        };
        let in_sequence = step.depends_on.is_none() && step.in_loop().is_none();
        self.nodes.push(StepNode { in_sequence, written: index, of_loop, ..StepNode::default() });
    }

    /// Records a step's dependencies. Pushes `(index, other)` to `quotes` for each step whose parameters it reads.
    fn connect(&mut self, plan: &Plan, index: usize, quotes: &mut Vec<(usize, usize)>) {
        let step = &plan.steps[index];
        let mut stated: Vec<_> =
            step.depends_on.iter().flatten().filter_map(|id| self.index_from(index, id)).collect();
        // A session's call may contain marked numbers (see `numbers`), as a result does.
        let mut has_references =
            plan.is_call && !self.is_literal && crate::numbers::holds_spelling(&step.call.parameters);
        let mut is_fixed = true;
        for id in [false, true].map(|undo| CallId { step: index, undo }) {
            let mut references = Vec::new();
            self.references_of(plan, id, &mut |reference| references.push(reference));
            for reference in references {
                has_references = true;
                if let Some(source) =
                    reference.expression.filter(|source| !self.expressions.contains_key(*source))
                {
                    self.expressions.insert(source.into(), Arc::new(Expression::parse(source)));
                }
                self.targets_of(id, &reference, &mut |target, _| {
                    match target {
                        Referent::Result(other) | Referent::Status(other) => {
                            stated.extend((other != index).then_some(other))
                        }
                        Referent::Parameters(other) => quotes.push((index, other)),
                        Referent::Item => {}
                        _ => return,
                    }
                    is_fixed &= id.undo;
                });
            }
        }
        let node = &mut self.nodes[index];
        (node.stated, node.is_fixed, node.has_references) =
            (stated, is_fixed && node.of_loop.is_none(), has_references);
    }

    pub fn rank(&self, step: usize) -> Rank {
        (self.nodes[step].of_loop.unwrap_or(step), step)
    }

    /// The number of steps in the plan before loops are unrolled.
    pub fn written_steps(&self) -> usize {
        self.order.len()
    }

    pub fn index(&self, id: &str) -> Option<usize> {
        self.ids.get(id).copied()
    }

    pub fn has_repeated_ids(&self) -> bool {
        self.ids.len() + self.grouped_ids.len() < self.written_steps()
    }

    /// Whether step ids are unique, and no step is blocked by a cycle or by waiting for a later step.
    pub fn can_run(&self) -> bool {
        let waits_for_later =
            |(step, node): (usize, &StepNode)| node.stated.iter().any(|&other| self.runs_later(other, step));
        !self.has_repeated_ids()
            && self.cycles.is_empty()
            && !self.nodes.iter().enumerate().any(waits_for_later)
    }

    /// Whether `other` can only start once `step` has ended, because of where the two are listed.
    pub fn runs_later(&self, other: usize, step: usize) -> bool {
        let owner = self.nodes[step].of_loop;
        if owner.is_some() && owner == self.nodes[other].of_loop {
            return self.nodes[other].written > self.nodes[step].written;
        }
        let step = owner.unwrap_or(step);
        let bound = if other > step { step } else { step + 1 };
        self.nodes[step].in_sequence && other != step && self.nodes[other].position >= Some(bound)
    }

    /// Returns each written step's direct dependencies. The rest follow transitively.
    pub fn waits(&self) -> Vec<Vec<usize>> {
        let nodes = &self.nodes[..self.written_steps()];
        let mut waits: Vec<Vec<usize>> = nodes.iter().map(|node| node.stated.clone()).collect();
        let sequence: Vec<usize> = (0..nodes.len()).filter(|&step| nodes[step].in_sequence).collect();
        // Skip the steps in groups, since waiting for a loop waits for all its steps.
        for (step, node) in
            nodes.iter().enumerate().filter(|(step, node)| node.of_loop.is_none_or(|owner| owner == *step))
        {
            let after = node.position.map_or(step, |position| position.max(step));
            if let Some(&next) = sequence.get(sequence.partition_point(|&other| other <= after))
                && self.nodes[next].stated.binary_search(&step).is_err()
            {
                waits[next].push(step);
            }
        }
        waits
    }

    /// Sorts topologically and finds cycles. The DFS is iterative, since a chain may be 100,000 steps long.
    fn sort(&mut self) {
        #[derive(Clone, Copy)]
        enum Mark {
            New,
            OnPath(usize),
            Done,
        }
        let mut marks = vec![Mark::New; self.nodes.len()];
        let mut path: Vec<(usize, usize)> = Vec::new();
        // Depths below this are on a cycle that is already reported.
        let mut reported_to = 0;
        for start in 0..self.nodes.len() {
            if matches!(marks[start], Mark::New) {
                marks[start] = Mark::OnPath(0);
                path.push((start, 0));
            }
            while let Some((step, followed)) = path.last_mut() {
                let (step, next) = (*step, self.nodes[*step].stated.get(*followed).copied());
                *followed += 1;
                match next.map(|next| (next, marks[next])) {
                    Some((next, Mark::New)) => {
                        marks[next] = Mark::OnPath(path.len());
                        path.push((next, 0));
                    }
                    Some((_, Mark::OnPath(depth))) if depth >= reported_to => {
                        self.cycles.push(path[depth..].iter().map(|(step, _)| *step).collect());
                        reported_to = path.len();
                    }
                    Some(_) => {}
                    None => {
                        let node = &self.nodes[step];
                        let waited =
                            || node.stated.iter().filter_map(|&other| self.nodes[other].position).max();
                        self.nodes[step].position = if node.in_sequence { Some(step) } else { waited() };
                        marks[step] = Mark::Done;
                        self.order.push(step);
                        path.pop();
                        reported_to = reported_to.min(path.len());
                    }
                }
            }
        }
    }
}
