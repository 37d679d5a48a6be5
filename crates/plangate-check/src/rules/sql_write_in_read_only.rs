use super::prelude::*;

pub(super) const RULE: Rule = Rule {
    name: "sql_write_in_read_only",
    level: Level::Violation,
    severity: Severity::High,
    category: "security",
    summary: "A read-only tool is given SQL that writes.",
    explanation: "A tool is read-only if its name says so (`query_ro`, `read_query`) or the policy or the catalog \
        does. Writes are found in a `WITH` clause, after a `;`, in `SELECT INTO` and under `EXPLAIN \
        ANALYZE`. SQL that ends the transaction, or that cannot be parsed and might write, is refused \
        too.",
    example: Example {
        failing: r#"
- {tool: db.query_ro, parameters: {sql: "WITH old AS (DELETE FROM jobs WHERE done RETURNING id) SELECT * FROM old"}}
"#,
        repaired: r#"
- {tool: db.query_ro, parameters: {sql: "SELECT id FROM jobs WHERE done"}}
"#,
        ..Example::EMPTY
    },
    check: Check::Call(check),
};

fn check(call: &CallFacts<'_>, found: &mut Findings) {
    for (place, query) in call.queries.iter().filter(|_| call.tool.is_read_only) {
        let detail = match (&query.write, &query.doubt) {
            (Some(write), _) => format!("It holds {write}"),
            (None, Some(doubt)) if doubt.may_write => format!("It might write: {}", doubt.reason),
            _ => continue,
        };
        found
            .at(call, *place, format!("The read-only tool `{}` is given SQL that writes", call.tool.name()))
            .detail(detail)
            .help("Only select here, and make changes with a tool that is meant for them");
    }
}
