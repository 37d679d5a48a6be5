use super::prelude::*;
use crate::facts::resolve::{Gap, Splice};
use crate::read::graph::Target;

pub(super) const RULE: Rule = Rule {
    name: "invalid_reference",
    level: Level::Violation,
    severity: Severity::High,
    category: "structure",
    summary: "A reference can never have a value.",
    explanation: "A reference must name a step that runs earlier, a parameter that the step has, a field that its \
        `outputSchema` allows, or a key of the context. Only an `undo` may use its own step's result. \
        References hold names and indexes, never expressions.",
    example: Example {
        failing: r#"
- {id: order, tool: get_order, parameters: {id: 118}}
- {id: track, tool: get_parcel, parameters: {code: "{{ordr.result.parcel}}"}}
"#,
        repaired: r#"
- {id: order, tool: get_order, parameters: {id: 118}}
- {id: track, tool: get_parcel, parameters: {code: "{{order.result.parcel}}"}}
"#,
        ..Example::EMPTY
    },
    check: Check::Call(check),
};

fn check(call: &CallFacts<'_>, found: &mut Findings) {
    for (template, slot) in call.templates.iter().zip(&call.fields.slots) {
        for splice in &template.splices {
            if let Some((detail, help)) = fault(call, splice) {
                found
                    .at(call, slot.place, format!("Invalid reference `{}`", splice.text))
                    .detail(detail)
                    .help(help);
            }
        }
    }
}

/// What is wrong with a reference, and how to mend it.
fn fault(call: &CallFacts<'_>, splice: &Splice<'_>) -> Option<(String, String)> {
    let (detail, help) = match (splice.target, &splice.value) {
        _ if !splice.reference.is_well_formed => (
            "This starts as a reference and does not end as one".to_owned(),
            "Use only names and indexes, as in `{{step.result.items[0].id}}`; compute anything else in a step",
        ),
        (Target::NoSuchStep, _) => {
            let detail = format!("No step has the id `{}`", splice.reference.root);
            match call.of.step_like(splice.reference.root, call.id.step) {
                Some(meant) => return Some((detail, format!("Did you mean `{meant}`?"))),
                None => (detail, "Refer to the id of an earlier step"),
            }
        }
        (Target::Result(step), _) if step == call.id.step && !call.id.undo => {
            ("A step cannot use its own result".to_owned(), "Refer to an earlier step")
        }
        (Target::Result(step) | Target::Parameters(step), _) if is_too_late(call, splice.target, step) => (
            format!("Step `{}` runs after this one", splice.reference.root),
            "List this step after the one that it refers to",
        ),
        (Target::Context, Err(Gap::Broken(reason))) => {
            (capitalized(reason), "Name a key that exists, or give the value in the context")
        }
        (_, Err(Gap::Broken(reason))) => (capitalized(reason), "Name a field that exists"),
        (_, Err(Gap::Undecodable(reason))) => (
            format!("This output cannot be decoded: {reason}"),
            "Have the step that gives it convert it to UTF-8, or write it to a file itself",
        ),
        (_, Err(Gap::NotYet)) if call.of.run.is_some() => {
            ("It has no value in this run".to_owned(), "Provide the value")
        }
        (Target::Result(step), Err(Gap::NotYet)) => {
            let key = call.of.result_schema(step, splice.keys).err()?;
            (
                format!("The `outputSchema` of `{}` has no `{key}`", call.of.plan.steps[step].call.tool),
                "Name a field that the tool returns",
            )
        }
        _ => return None,
    };
    Some((detail, help.to_owned()))
}

fn is_too_late(call: &CallFacts<'_>, target: Target, step: usize) -> bool {
    let needs_it_run = matches!(target, Target::Result(_)) || !call.of.graph.nodes[step].is_fixed;
    needs_it_run && call.of.graph.runs_later(step, call.id.step)
}
