//! Which step waits for which.

use foldhash::{HashMap, HashMapExt};

use crate::base::reference::{Keys, Reference, references};
use crate::{CallId, Plan, json};

/// What a reference points into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    Result(usize),
    Parameters(usize),
    Context,
    Secret,
    NoSuchStep,
}

/// The order of a plan's steps, in space that grows with the plan and no faster.
#[derive(Debug, Default)]
pub(crate) struct Graph {
    /// The first step with each id.
    ids: HashMap<Box<str>, usize>,
    pub nodes: Vec<Node>,
    /// Every step, after those that it names or refers to, cycles apart.
    pub order: Vec<usize>,
    /// One cycle of each tangle, as the steps on it.
    pub cycles: Vec<Vec<usize>>,
    /// Whether two steps may be under way at once.
    pub has_branches: bool,
    /// Worked out when a command first runs a file.
    pub written_texts: std::sync::OnceLock<WrittenTexts>,
    is_call: bool,
    is_literal: bool,
}

/// For each path, the steps that write a text to it, in order, each with its text.
pub(crate) type WrittenTexts = HashMap<Box<str>, Vec<(usize, String)>>;

#[derive(Debug, Default)]
pub(crate) struct Node {
    /// The steps that this one names or refers to.
    pub stated: Vec<usize>,
    /// Whether the step has no `depends_on`, and so waits for those listed before it.
    pub in_sequence: bool,
    /// The last step in sequence that is this one, or that it waits for.
    position: Option<usize>,
    /// Whether the step's parameters are whole before any step has run.
    pub is_fixed: bool,
    /// Whether a reference reads the step's parameters.
    pub is_quoted: bool,
    /// Whether the step reads some step's parameters.
    pub quotes: bool,
    pub has_references: bool,
}

impl Graph {
    /// With `literal`, text in braces is never a reference.
    pub fn of(plan: &Plan, literal: bool) -> Self {
        let mut graph = Self {
            ids: HashMap::with_capacity(plan.steps.len()),
            is_call: plan.is_call,
            is_literal: literal,
            ..Self::default()
        };
        for (index, step) in plan.steps.iter().enumerate() {
            graph.ids.entry(step.id.as_str().into()).or_insert(index);
        }
        let mut quotes = Vec::new();
        for (index, step) in plan.steps.iter().enumerate() {
            let stated = step.depends_on.iter().flatten().filter_map(|id| graph.index(id)).collect();
            let mut node =
                Node { stated, in_sequence: step.depends_on.is_none(), is_fixed: true, ..Node::default() };
            for (id, call) in step.calls(index) {
                graph.each_target(id, &call.parameters, &mut |target, _| {
                    node.has_references = true;
                    match target {
                        Target::Result(other) => node.stated.extend((other != index).then_some(other)),
                        Target::Parameters(other) => quotes.push((index, other)),
                        _ => return,
                    }
                    node.is_fixed &= id.undo;
                });
            }
            // An agent's numbers keep their spelling, as a result's do.
            node.has_references |=
                plan.is_call && !literal && crate::numbers::holds_spelling(&step.call.parameters);
            graph.nodes.push(node);
        }
        for (index, other) in quotes {
            graph.nodes[index].quotes = true;
            graph.nodes[other].is_quoted = true;
            if other < index || other > index && !graph.nodes[other].is_fixed {
                graph.nodes[index].stated.push(other);
            }
        }
        for node in graph.nodes.iter_mut().filter(|node| node.stated.len() > 1) {
            node.stated.sort_unstable();
            node.stated.dedup();
        }
        graph.has_branches = graph.nodes.iter().any(|node| !node.in_sequence);
        graph.sort();
        graph
    }

    pub fn index(&self, id: &str) -> Option<usize> {
        self.ids.get(id).copied()
    }

    pub fn has_repeated_ids(&self) -> bool {
        self.ids.len() < self.nodes.len()
    }

    /// Whether every step has its own id and will get its turn.
    pub fn can_run(&self) -> bool {
        let waits_for_later =
            |(step, node): (usize, &Node)| node.stated.iter().any(|&other| self.runs_later(other, step));
        !self.has_repeated_ids()
            && self.cycles.is_empty()
            && !self.nodes.iter().enumerate().any(waits_for_later)
    }

    /// What `reference`, written in the call `from`, points into, and the keys below that.
    pub fn target<'a>(&self, from: CallId, reference: &Reference<'a>) -> (Target, Keys<'a>) {
        let mut below = reference.keys();
        let part = below.next();
        // An undo from the policy says `self`, and no step of that name may stand in for it.
        let step =
            if from.undo && reference.root == "self" { Some(from.step) } else { self.index(reference.root) };
        match (step, part, reference.root) {
            _ if !reference.is_well_formed => (Target::NoSuchStep, below),
            (Some(step), Some("result"), _) => (Target::Result(step), below),
            (Some(step), Some("parameters" | "args"), _) => (Target::Parameters(step), below),
            (_, _, "context") => (Target::Context, reference.keys()),
            (_, _, "secrets") => (Target::Secret, reference.keys()),
            _ => (Target::NoSuchStep, below),
        }
    }

    /// The references in a text of the call `from`. The undo of a session's call is the policy's, and may have any.
    pub fn references<'a>(
        &self,
        from: CallId,
        text: &'a str,
    ) -> impl Iterator<Item = Reference<'a>> + use<'a> {
        let takes_any = !self.is_call || from.undo;
        references(if self.is_literal { "" } else { text })
            .filter(move |reference| takes_any || reference.is_placeholder())
    }

    /// Calls `visit` for each reference in `parameters`.
    pub fn each_target<'a>(
        &self,
        from: CallId,
        parameters: &'a serde_json::Value,
        visit: &mut impl FnMut(Target, Keys<'a>),
    ) {
        json::scalars("", parameters, &mut |_, value| {
            for reference in self.references(from, value.as_str().unwrap_or_default()) {
                let (target, keys) = self.target(from, &reference);
                visit(target, keys);
            }
        });
    }

    /// Whether `other` can only start once `step` has ended, because of where the two are listed.
    pub fn runs_later(&self, other: usize, step: usize) -> bool {
        let bound = if other > step { step } else { step + 1 };
        self.nodes[step].in_sequence && other != step && self.nodes[other].position >= Some(bound)
    }

    /// For each step, enough of the steps that it waits for to imply the rest.
    pub fn waits(&self) -> Vec<Vec<usize>> {
        let mut waits: Vec<Vec<usize>> = self.nodes.iter().map(|node| node.stated.clone()).collect();
        let sequence: Vec<usize> =
            (0..self.nodes.len()).filter(|&step| self.nodes[step].in_sequence).collect();
        for (step, node) in self.nodes.iter().enumerate() {
            let after = node.position.map_or(step, |position| position.max(step));
            if let Some(&next) = sequence.get(sequence.partition_point(|&other| other <= after))
                && self.nodes[next].stated.binary_search(&step).is_err()
            {
                waits[next].push(step);
            }
        }
        waits
    }

    /// A depth-first search without recursion, since a chain may be 100,000 steps long.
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
