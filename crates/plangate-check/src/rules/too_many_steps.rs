use super::prelude::*;

pub(super) const RULE: Rule = Rule {
    name: "too_many_steps",
    level: Level::Violation,
    severity: Severity::Low,
    category: "policy",
    summary: "The plan has more steps than `max_steps`.",
    explanation: "A plan that is too long to read cannot really be approved. An `undo` does not count as a step.",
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
    check: Check::Plan(check),
};

fn check(facts: PlanFacts<'_>, found: &mut Findings) {
    let count = facts.plan.steps.len();
    if let Some(limit) = facts.policy().max_steps.filter(|limit| count > *limit) {
        found
            .in_plan(
                "/steps".to_owned(),
                format!("The plan has {}, and `max_steps` is {limit}", counted(count, "step")),
            )
            .detail(format!("{} too many", count - limit))
            .help("Split the work into smaller plans")
            .with("steps", count)
            .with("max_steps", limit);
    }
}
