//! The values of a plan that a reviewer should look at first.

use serde::Serialize;

use crate::base::reference::Reference;
use crate::facts::resolve::{Filler, Quoted};
use crate::facts::tool::ToolFacts;
use crate::facts::{CallFacts, PlanFacts};
use crate::{CallId, Checker, Finding, ParameterRole, Plan, PlannedCall, Step};

/// Points to a value that has a role, or that is not known before the run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Mark {
    /// Where it is, as a JSON pointer into the plan's canonical form.
    pub path: String,
    /// The value's role.
    pub role: ParameterRole,
    /// The parts of its [preview](crate::Preview) that the run fills in.
    pub gaps: Vec<Gap>,
}

/// A reference that has no value yet.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Gap {
    /// The reference as it is written.
    pub text: String,
    /// A step's id, `context` or `secrets`.
    pub root: String,
    /// The keys and indexes below `root`.
    pub keys: Vec<String>,
}

pub(crate) fn of(facts: PlanFacts<'_>) -> Vec<Mark> {
    let (mut marks, mut marked, mut shown) = (Vec::new(), Quoted::default(), Quoted::default());
    for (id, written) in facts.written_steps().flat_map(|(index, step)| step.calls(index)) {
        let resolve =
            |id: CallId, filler, quoted| facts.resolver(filler).resolve(id, &written.parameters, quoted);
        let (resolved, preview) =
            (resolve(id, Filler::Mark, &mut marked), resolve(id, Filler::Text, &mut shown));
        let tool = ToolFacts::of(facts.checker, &written.tool, facts.plan.short_name(id));
        let Ok(call) = CallFacts::of(facts, id, &tool, (&written.parameters, &resolved)) else {
            continue;
        };
        for field in
            call.fields.all.iter().filter(|field| field.is_open || field.role != ParameterRole::Plain)
        {
            let text =
                field.is_open.then(|| preview.value.pointer(&call.fields.pointer(field.place))?.as_str());
            let gaps =
                text.flatten().map(|text| gaps(text, facts.graph.references(id, text))).unwrap_or_default();
            marks.push(Mark { path: call.pointer(field.place), role: field.role, gaps });
        }
    }
    marks
}

impl Checker {
    /// Returns the 1-based line of the script or query in `call` that causes `finding`: the last line of the shortest
    /// prefix that reproduces it.
    pub fn line_of(&self, call: &PlannedCall, finding: &Finding) -> Option<usize> {
        let pointer = finding.path.split_once("/parameters")?.1;
        let text = call.parameters.pointer(pointer)?.as_str()?;
        let ends = Vec::from_iter(text.trim_end().match_indices('\n').map(|(at, _)| at).chain([text.len()]));
        let arises = |end: usize| {
            let mut call = call.clone();
            call.parameters.pointer_mut(pointer).into_iter().for_each(|value| *value = text[..end].into());
            let plan = Plan {
                steps: vec![Step { id: "script".to_owned(), call, ..Step::default() }],
                ..Plan::default()
            };
            let is_it = |found: &Finding| {
                (&found.rule, &found.message, &found.detail)
                    == (&finding.rule, &finding.message, &finding.detail)
            };
            self.check(&plan, None).is_ok_and(|report| report.findings().any(is_it))
        };
        (ends.len() > 1 && arises(text.len())).then(|| ends.partition_point(|&end| !arises(end)) + 1)
    }
}

fn gaps<'a>(text: &str, references: impl Iterator<Item = Reference<'a>>) -> Vec<Gap> {
    let gap = |found: Reference<'_>| Gap {
        text: text[found.range.clone()].to_owned(),
        root: found.root.to_owned(),
        keys: found.keys().map(str::to_owned).collect(),
    };
    references.map(gap).collect()
}
