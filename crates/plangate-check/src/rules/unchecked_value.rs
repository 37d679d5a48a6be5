use super::prelude::*;

pub(super) const RULE: Rule = Rule {
    name: "unchecked_value",
    level: Level::Warning,
    severity: Severity::Medium,
    category: "safety",
    summary: "A value could not be checked, and it might do harm.",
    explanation: "SQL or a command could not be parsed, or dialects would split it differently, and its words \
        leave open whether it does harm; a tool's schema cannot be used; or a Rego built-in could not \
        judge a value. What cannot be checked never passes silently. A command or SQL that nests or expands \
        too far to follow is a violation, because anything could stand in the part that was left unread.",
    example: Example {
        failing: r#"
- {tool: db.execute, parameters: {sql: "DELETE FROM logs WHERE (level = 'debug"}}
"#,
        repaired: r#"
- {tool: db.execute, parameters: {sql: "DELETE FROM logs WHERE level = 'debug'"}}
"#,
        ..Example::EMPTY
    },
    check: Check::Call(check),
};

fn check(call: &CallFacts<'_>, found: &mut Findings) {
    let of_queries = call.queries.iter().filter_map(|(place, query)| {
        let doubt = query.doubt.as_ref().filter(|doubt| !(doubt.may_write && call.tool.is_read_only))?;
        Some((*place, "SQL", &doubt.reason, doubt.is_past_limit))
    });
    let of_commands = call.commands.iter().filter_map(|(place, command)| {
        let doubt = command.doubt.as_ref().filter(|doubt| doubt.may_harm)?;
        Some((*place, "command", &doubt.reason, doubt.is_past_limit))
    });
    for (place, what, reason, is_past_limit) in of_queries.chain(of_commands) {
        found
            .at(call, place, format!("The {what} could not be checked"))
            .detail(capitalized(reason))
            .help("Mend its syntax, or write it more plainly");
        if is_past_limit {
            found.make_last_a_violation();
        }
    }
    if let Some(Err(reason)) = call.tool.input_schema().map(|schema| schema.validator()) {
        found
            .at_tool(call, format!("The parameters of `{}` could not be checked", call.tool.name()))
            .detail(format!("Its `inputSchema` cannot be used: {reason}"))
            .help("Mend the schema in the catalog");
    }
}
