use super::prelude::*;
use crate::base::text::nearest;

pub(super) const RULE: Rule = Rule {
    name: "unknown_tool",
    level: Level::Violation,
    severity: Severity::High,
    category: "correctness",
    summary: "The tool is not in the catalog.",
    explanation: "Fires only when there is a catalog: from `--tools`, from the policy, or the live one of a run. \
        The built-in tools and the commands of the policy are always known.",
    example: Example {
        tools: "
- name: book_table
  inputSchema: {properties: {guests: {type: integer}}, required: [guests]}
",
        failing: "
- {tool: book_tables, parameters: {guests: 2}}
",
        repaired: "
- {tool: book_table, parameters: {guests: 2}}
",
        ..Example::EMPTY
    },
    check: Check::Call(check),
};

/// Each suggestion reads the whole catalog, so only the first findings get one.
const SUGGESTIONS: usize = 100;

fn check(call: &CallFacts<'_>, found: &mut Findings) {
    let (checker, name) = (call.of.checker, call.tool.name());
    if !checker.has_catalog() || call.tool.listed.is_some() {
        return;
    }
    let names = || checker.tools().flat_map(|tool| tool.names());
    let on_a_server = || names().find(|known| known.split_once('.').is_some_and(|(_, own)| own == name));
    let meant =
        (found.len() < SUGGESTIONS).then(|| on_a_server().or_else(|| nearest(name, names()))).flatten();
    let suggestion = meant.map(|meant| format!("; did you mean `{meant}`?")).unwrap_or_default();
    found
        .at_tool(call, format!("Unknown tool `{name}`{suggestion}"))
        .detail("The catalog has no tool of this name")
        .help(match meant {
            Some(meant) => format!("Call `{meant}`, or another tool of the catalog"),
            None => format!("Call a tool of the catalog: {}", listed(checker.tools().map(|tool| &tool.name))),
        });
}
