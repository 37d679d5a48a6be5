use super::prelude::*;

pub(super) const RULE: Rule = Rule {
    name: "too_many_steps",
    level: Level::Violation,
    severity: Severity::Low,
    category: "policy",
    summary: "The plan has more steps than `max_steps`, or a loop more items than `max_items`.",
    explanation: "A plan that is too long to read cannot really be approved. A loop counts \
        as the most calls that it can make, and an `undo` does not count. A list longer than its loop's `max_items` is \
        refused too.",
    example: Example {
        policy: "
max_steps: 1
",
        failing: "
- {tool: get_price, parameters: {item: 1}}
- {tool: get_price, parameters: {item: 2}}
",
        repaired: "
- {tool: get_prices, parameters: {items: [1, 2]}}
",
        ..Example::EMPTY
    },
    check: Check::Loops(check, check_list),
};

fn check(facts: PlanFacts<'_>, found: &mut Findings) {
    let count = facts.graph.most_calls();
    let has_loops = !facts.graph.loops.is_empty();
    if let Some(limit) = facts.policy().max_steps.filter(|limit| count > *limit) {
        found
            .in_plan(
                "/steps".to_owned(),
                format!(
                    "The plan has {}{}, and `max_steps` is {limit}",
                    if has_loops { "up to " } else { "" },
                    counted(count, "step")
                ),
            )
            .detail(format!("{} too many", count - limit))
            .help(if has_loops {
                "Lower `max_items`, or split the work"
            } else {
                "Split the work into smaller plans"
            })
            .with("steps", count)
            .with("max_steps", limit);
    }
}

fn check_list(tracer: Tracer<'_>, clause: &Clause<'_>, found: &mut Findings) {
    let (Ok(serde_json::Value::Array(items)), Some(own)) =
        (&clause.value, tracer.facts.graph.loops.get(&clause.step))
    else {
        return;
    };
    if items.len() > own.max_items {
        found
            .in_clause(
                tracer,
                clause,
                format!(
                    "The list has {}, and `max_items` is {}",
                    counted(items.len(), "item"),
                    own.max_items
                ),
            )
            .detail("A loop is never cut short")
            .help("Raise `max_items`, or narrow the list")
            .with("items", items.len())
            .with("max_items", own.max_items);
    }
}
