use super::prelude::*;
use crate::CallId;
use crate::base::reference::{PathKeys, Reference, STEP_PARTS};
use crate::base::text::nearest;
use crate::facts::resolve::{Splice, Unresolved};
use crate::read::graph::Referent;

pub(super) const RULE: Rule = Rule {
    name: "invalid_reference",
    level: Level::Violation,
    severity: Severity::High,
    category: "structure",
    summary: "A reference or an expression can never have a value.",
    explanation: "A reference must name a step that runs earlier, a parameter that the step has, a field that its \
        `outputSchema` allows, or a key of the context. Only an `undo` may use its own step's result. \
        An expression must use only the listed filters and tests, and no secret. `when` must give true or false, and \
        `for_each` a list.",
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
    check: Check::Flow(check, check_clause),
};

fn check(call: &TracedCall<'_>, found: &mut Findings) {
    let tracer = call.tracer();
    for (template, slot) in call.templates.iter().zip(&call.fields.slots) {
        for splice in &template.splices {
            if let Some(fault) = fault(tracer, call.id, splice) {
                explain(found.at(call, slot.place, ""), splice, fault);
            }
        }
    }
}

/// Checks the references in a `when` or a `for_each`.
fn check_clause(tracer: Tracer<'_>, clause: &Clause<'_>, found: &mut Findings) {
    let id = CallId { step: tracer.step, undo: false };
    let of_splice = |splice| match splice {
        &Splice { reference: Reference { is_well_formed: false, .. }, .. } => Some((
            splice,
            (
                format!("`{}` is one expression, with braces around all of it or none", clause.key),
                "Write `found.result.count > 0`, not `{{found.result.count}} > 0`".to_owned(),
            ),
        )),
        _ => Some((splice, fault(tracer, id, splice)?)),
    };
    let own_item =
        clause.references().find(|splice| splice.target == Referent::Item && clause.key == "for_each");
    let own_item = own_item.map(|splice| {
        (
            splice,
            ("A loop's list cannot use its own `item`".to_owned(), "Refer to an earlier step".to_owned()),
        )
    });
    let of_value = || match (&clause.value, clause.key) {
        (Err(Unresolved::Broken(reason)), "when") => Some((
            capitalized(reason),
            "Compare it with something, as in `… > 0`, `… != ''` or `… | length > 0`",
        )),
        (Err(Unresolved::Broken(reason)), _) => Some((
            capitalized(reason),
            "Name the list inside it, or make one with `| lines`, `| split` or `| fromjson`",
        )),
        _ => None,
    };
    let of_value =
        || of_value().and_then(|(detail, help)| Some((clause.splices.first()?, (detail, help.to_owned()))));
    if let Some((splice, fault)) =
        own_item.or_else(|| clause.splices.iter().find_map(of_splice)).or_else(of_value)
    {
        explain(found.in_clause(tracer, clause, String::new()), splice, fault);
    }
}

fn explain(finding: &mut Finding, splice: &Splice<'_>, (detail, help): (String, String)) {
    let what = if splice.target == Referent::Computed { "expression" } else { "reference" };
    finding.detail(detail).help(help).message = format!("Invalid {what} `{}`", splice.text);
}

/// Returns the detail and help text for an invalid reference or expression.
fn fault(tracer: Tracer<'_>, id: CallId, splice: &Splice<'_>) -> Option<(String, String)> {
    let (facts, root) = (tracer.facts, splice.reference.root);
    let (detail, help) = match (splice.target, &splice.value) {
        _ if !splice.reference.is_well_formed => (
            "This starts as a reference and does not end as one".to_owned(),
            "Use names and indexes, as in `${step.result.items[0].id}`, or a Jinja expression in `{{ }}`",
        ),
        (Referent::Computed, _) => return expression_fault(tracer, id, splice),
        (Referent::NoSuchStep, _) => return Some(unknown_name(facts, id, splice)),
        (Referent::Result(step) | Referent::Status(step), _) if step == id.step && !id.undo => {
            ("A step cannot use its own result".to_owned(), "Refer to an earlier step")
        }
        (Referent::Result(step) | Referent::Status(step), _)
            if step != id.step && facts.graph.nodes[id.step].of_loop == Some(step) =>
        {
            (
                "A loop has no result until all its items are done".to_owned(),
                "Use `item`, or an earlier step of the group",
            )
        }
        (Referent::Result(step) | Referent::Status(step) | Referent::Parameters(step), _)
            if is_too_late(facts, id, splice.target, step) =>
        {
            (format!("Step `{root}` runs after this one"), "List this step after the one that it refers to")
        }
        (Referent::Context, Err(Unresolved::Broken(reason))) => {
            (capitalized(reason), "Name a key that exists, or give the value in the context")
        }
        (_, Err(Unresolved::Broken(reason))) => (capitalized(reason), "Name a field that exists"),
        (_, Err(Unresolved::Undecodable(reason))) => (
            format!("This output cannot be decoded: {reason}"),
            "Have the step that gives it convert it to UTF-8, or write it to a file itself",
        ),
        (_, Err(Unresolved::NotYet | Unresolved::Absent)) if !facts.has_gaps() => {
            ("It has no value in this run".to_owned(), "Provide the value")
        }
        (_, Err(Unresolved::NotYet)) => return schema_fault(tracer, splice, ""),
        _ => return None,
    };
    Some((detail, help.to_owned()))
}

fn expression_fault(tracer: Tracer<'_>, id: CallId, splice: &Splice<'_>) -> Option<(String, String)> {
    let expression = match tracer.facts.graph.expression(splice.reference.expression?) {
        Ok(expression) => expression,
        Err(error) => return Some((capitalized(&error.message), error.help.clone())),
    };
    if splice.inputs().iter().any(|input| input.target == Referent::Secret) {
        let help = "Put `{{secrets.NAME}}` in braces of its own, in a parameter that takes a credential";
        return Some(("A secret cannot be a part of an expression".to_owned(), help.to_owned()));
    }
    // A missing value matters only if the expression turns out to need it.
    let may_be_missing = |input: &Splice<'_>| {
        let is_a_gap = matches!(input.value, Err(Unresolved::Broken(_) | Unresolved::Absent))
            && input.target != Referent::NoSuchStep;
        is_a_gap && (expression.has_fallback || !matches!(splice.value, Err(Unresolved::NotYet)))
    };
    let of_inputs = splice
        .inputs()
        .iter()
        .filter(|input| !may_be_missing(input))
        .find_map(|input| fault(tracer, id, input));
    let of_parts = || {
        let mut parts = expression.all_reads().filter(|_| !expression.has_fallback && splice.value.is_err());
        parts.find_map(|part| {
            schema_fault(tracer, &splice.inputs()[part.input], &format!("[0]{}", part.path))
                .filter(|_| !part.path.is_empty())
        })
    };
    of_inputs.or_else(of_parts).or_else(|| match &splice.value {
        Err(Unresolved::Broken(reason)) => Some((
            capitalized(reason),
            "Mend the expression. `| default(…)` provides for a field that may be missing".to_owned(),
        )),
        _ => None,
    })
}

/// Returns the detail and help text if the tool's `outputSchema` forbids the reference's path extended by `below`.
fn schema_fault(tracer: Tracer<'_>, splice: &Splice<'_>, below: &str) -> Option<(String, String)> {
    let (step, path) = tracer.result_field(splice)?;
    let path = path + below;
    let key = tracer
        .facts
        .result_schema(step, PathKeys::of(&path))
        .err()
        .filter(|key| below.is_empty() || *key != "0")?;
    let detail =
        format!("The `outputSchema` of `{}` has no `{key}`", tracer.facts.plan.steps[step].call.tool);
    Some((detail, "Name a field that the tool returns".to_owned()))
}

fn unknown_name(facts: PlanFacts<'_>, id: CallId, splice: &Splice<'_>) -> (String, String) {
    let (root, path) = (splice.reference.root, splice.reference.keys());
    let written = &facts.plan.steps[..facts.graph.written_steps()];
    let in_a_group = || {
        facts
            .graph
            .loops
            .values()
            .flat_map(|found| &written[found.body.clone()])
            .take(1000)
            .find(|step| step.id == root)?
            .in_loop()
    };
    match (facts.graph.index_from(id.step, root), { path }.next()) {
        (Some(_), Some("parameters" | "args")) => (
            format!("`{root}` is a loop, whose items each have their own parameters"),
            format!("Use `{root}.result`"),
        ),
        (Some(_), Some("error")) => (
            "A step has a `result`, `parameters` and a `status`".to_owned(),
            format!(
                "With `when: {root}.status == 'failed'`, `{root}.result` is what the failed call gave, such as a command's `stderr`"
            ),
        ),
        (Some(_), part) => {
            let meant = part.and_then(|part| nearest(part, STEP_PARTS)).map(|part| format!("{root}.{part}"));
            (
                "A step has a `result`, `parameters` and a `status`".to_owned(),
                format!(
                    "Did you mean `{}`? For literal braces, write `{{{{ '{{{{' }}}}`",
                    meant.unwrap_or_else(|| format!("{root}.result{}", path.as_str()))
                ),
            )
        }
        _ if root == "item" => (
            "Only a step with `for_each` has an `item`".to_owned(),
            "Add `for_each`, or refer to a step".to_owned(),
        ),
        _ if root == "context" => {
            ("The context is read key by key".to_owned(), "Write `context.KEY`".to_owned())
        }
        (None, part) => {
            let help = match (in_a_group(), facts.step_like(root, id.step)) {
                (Some(owner), _) => format!(
                    "It is a step of the loop `{owner}`: use `{owner}.result | map(attribute='{root}')`"
                ),
                (_, Some(meant)) => format!("Did you mean `{meant}`?"),
                _ if part.is_some_and(|part| STEP_PARTS.contains(&part)) => {
                    "Refer to the id of an earlier step".to_owned()
                }
                _ => {
                    "A name starts with `item`, `context` or a step's id, and text goes in quotes".to_owned()
                }
            };
            (format!("No step has the id `{root}`"), help)
        }
    }
}

fn is_too_late(facts: PlanFacts<'_>, id: CallId, target: Referent, step: usize) -> bool {
    let needs_it_run = !matches!(target, Referent::Parameters(_)) || !facts.graph.nodes[step].is_fixed;
    needs_it_run && facts.graph.runs_later(step, id.step)
}
