use super::prelude::*;

pub(super) const RULE: Rule = Rule {
    name: "invalid_dependency",
    level: Level::Violation,
    severity: Severity::High,
    category: "structure",
    summary: "`depends_on` names no step.",
    explanation: "A step that waits for a step which does not exist could never start. `depends_on` takes ids, not \
        the names of tools.",
    example: Example {
        failing: "
- {id: build, tool: build_site}
- {id: test, tool: run_tests, depends_on: [biuld]}
",
        repaired: "
- {id: build, tool: build_site}
- {id: test, tool: run_tests, depends_on: [build]}
",
        ..Example::EMPTY
    },
    check: Check::Plan(check),
};

fn check(facts: PlanFacts<'_>, found: &mut Findings) {
    for (index, step) in facts.written_steps() {
        for (at, id) in step.depends_on.iter().flatten().enumerate() {
            if facts.graph.index_from(index, id).is_none() {
                found
                    .in_step(
                        facts,
                        index,
                        &format!("/depends_on/{at}"),
                        format!("`depends_on` names no step: `{id}`"),
                    )
                    .detail("No step has this id")
                    .help(match facts.step_like(id, index) {
                        Some(meant) => format!("Did you mean `{meant}`?"),
                        None => "Name the id of a step in this plan, or remove the entry".to_owned(),
                    });
            }
        }
    }
}
