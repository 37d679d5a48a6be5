use super::prelude::*;
use plangate_sql::Injection;

pub(super) const RULE: Rule = Rule {
    name: "sql_injection_detection",
    level: Level::Violation,
    severity: Severity::High,
    category: "security",
    summary: "SQL is built from text that could change its meaning.",
    explanation: "Fires when SQL is put together by concatenation or formatting, when a result is spliced into it \
        (unless the catalog types it as a number), when a context value changes the statement's shape, \
        and when it shows the marks of an injection: an `OR` that is always true, or a literal closed \
        early. Placeholders, `WHERE 1=1 AND ...`, comments and scripts of several statements are clean.",
    example: Example {
        failing: r#"
- {id: who, tool: get_customer, parameters: {id: 7}}
- tool: db.query
  parameters: {sql: "SELECT * FROM orders WHERE name = '{{who.result.name}}'"}
"#,
        repaired: r#"
- {id: who, tool: get_customer, parameters: {id: 7}}
- tool: db.query
  parameters: {sql: "SELECT * FROM orders WHERE name = ?", params: ["{{who.result.name}}"]}
"#,
        ..Example::EMPTY
    },
    check: Check::Traced(check),
};

fn check(call: &TracedCall<'_>, found: &mut Findings) {
    for (place, query) in &call.queries {
        let spliced = call.template_at(*place).filter(|&index| {
            call.fields.slots[index].role == ParameterRole::Sql && call.templates[index].whole().is_none()
        });
        let detail = match (
            spliced.and_then(|index| call.injection(index, plangate_sql::same_shape)),
            query.injection,
        ) {
            (Some(detail), _) => detail,
            (None, Some(injection)) => format!(
                "SQL query contains {} which is a common indicator of SQL injection vulnerability",
                mark(injection)
            ),
            (None, None) => continue,
        };
        found
            .at(call, *place, "Potential SQL injection detected in query")
            .detail(detail)
            .help("Write a placeholder (`?`, `$1` or `:name`) in the SQL, and pass the value in a separate parameter");
    }
}

fn mark(injection: Injection) -> &'static str {
    match injection {
        Injection::Concatenation => "string concatenation",
        Injection::Formatting => "string formatting",
        Injection::Tautology => "an always true OR",
        Injection::CommentedOut => "a literal closed early before a comment",
        Injection::Stacked => "a statement stacked on a literal closed early",
    }
}
