use super::prelude::*;

pub(super) const RULE: Rule = Rule {
    name: "duplicate_step_id",
    level: Level::Violation,
    severity: Severity::High,
    category: "structure",
    summary: "Two steps have one id.",
    explanation: "References, `depends_on` and the record all name a step by its id, so each id must name one \
        step.",
    example: Example {
        failing: "
- {id: rates, tool: get_rates, parameters: {base: EUR}}
- {id: rates, tool: get_rates, parameters: {base: JPY}}
",
        repaired: "
- {id: euro, tool: get_rates, parameters: {base: EUR}}
- {id: yen, tool: get_rates, parameters: {base: JPY}}
",
        ..Example::EMPTY
    },
    check: Check::Plan(check),
};

fn check(facts: PlanFacts<'_>, found: &mut Findings) {
    for (index, step) in facts.written_steps().filter(|_| facts.graph.has_repeated_ids()) {
        if let Some(first) = facts.graph.index_from(index, &step.id).filter(|first| *first != index) {
            found
                .in_step(facts, index, "/id", format!("Two steps have the id `{}`", step.id))
                .detail(format!("Step {} has it already", first + 1))
                .help("Give this step an id of its own, and update the references to it");
        }
    }
}
