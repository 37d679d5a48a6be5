//! The values of a plan that a reviewer should look at first.

use serde::Serialize;

use crate::base::reference::Reference;
use crate::facts::resolve::{Filler, Quoted};
use crate::facts::tool::ToolFacts;
use crate::facts::{CallFacts, PlanFacts};
use crate::{Amount, CallId, Role};

/// A value that has a role, or that only the run will know.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Mark {
    /// Where it is, as a JSON pointer into the plan's canonical form.
    pub path: String,
    /// What it holds.
    pub role: Role,
    /// What it comes to, if it is an amount that can be read by now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub amount: Option<Amount>,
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
    /// The keys and indexes below that.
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
        for field in call.fields.all.iter().filter(|field| field.is_open || field.role != Role::Plain) {
            let text =
                field.is_open.then(|| preview.value.pointer(&call.fields.pointer(field.place))?.as_str());
            let gaps =
                text.flatten().map(|text| gaps(text, facts.graph.references(id, text))).unwrap_or_default();
            let amount = (field.role == Role::Amount && !field.is_open).then(|| call.amount(field)).flatten();
            marks.push(Mark { path: call.pointer(field.place), role: field.role, amount, gaps });
        }
    }
    marks
}

fn gaps<'a>(text: &str, references: impl Iterator<Item = Reference<'a>>) -> Vec<Gap> {
    let gap = |found: Reference<'_>| Gap {
        text: text[found.range.clone()].to_owned(),
        root: found.root.to_owned(),
        keys: found.keys().map(str::to_owned).collect(),
    };
    references.map(gap).collect()
}
