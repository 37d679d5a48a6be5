use super::prelude::*;

pub(super) const RULE: Rule = Rule {
    name: "dependency_cycle",
    level: Level::Violation,
    severity: Severity::High,
    category: "structure",
    summary: "Steps wait for each other in a cycle.",
    explanation: "A step waits for those that it names in `depends_on` and those that it refers to. If that leads \
        back to it, none of them can start.",
    example: Example {
        failing: r#"
- {id: outline, tool: draft_outline, depends_on: [article]}
- {id: article, tool: draft_article, parameters: {outline: "{{outline.result}}"}}
"#,
        repaired: r#"
- {id: outline, tool: draft_outline}
- {id: article, tool: draft_article, parameters: {outline: "{{outline.result}}"}}
"#,
        ..Example::EMPTY
    },
    check: Check::Plan(check),
};

const LONGEST_SHOWN: usize = 20;

fn check(facts: PlanFacts<'_>, found: &mut Findings) {
    for cycle in &facts.graph.cycles {
        let ids: Vec<&str> = cycle.iter().map(|&step| facts.plan.steps[step].id.as_str()).collect();
        let shown = ids[..ids.len().min(LONGEST_SHOWN)].join(" -> ");
        let gap = if ids.len() > LONGEST_SHOWN { " -> ..." } else { "" };
        let field =
            if facts.plan.steps[cycle[0]].depends_on.is_some() { "/depends_on" } else { "/parameters" };
        found
            .in_step(facts, cycle[0], field, format!("Steps wait for each other: {shown}{gap} -> {}", ids[0]))
            .detail("Each waits for the next, so none can start")
            .help("Remove one of these dependencies or references")
            .with("cycle", ids);
    }
}
