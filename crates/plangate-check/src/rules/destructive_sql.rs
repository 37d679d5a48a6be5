use super::prelude::*;

pub(super) const RULE: Rule = Rule {
    name: "destructive_sql",
    level: Level::Warning,
    severity: Severity::High,
    category: "safety",
    summary: "SQL drops, empties or rewrites a whole table, or grants rights.",
    explanation: "`DROP`, `TRUNCATE`, `ALTER ... DROP`, `GRANT`, and `DELETE` or `UPDATE` with no `WHERE` or one \
        that is always true. SQL given to `psql`, `mysql` or `sqlite3` in a command counts too.",
    example: Example {
        failing: "
- {tool: db.execute, parameters: {sql: DELETE FROM sessions}}
",
        repaired: "
- {tool: db.execute, parameters: {sql: DELETE FROM sessions WHERE expired}}
",
        ..Example::EMPTY
    },
    check: Check::Call(check),
};

fn check(call: &CallFacts<'_>, found: &mut Findings) {
    for (place, query) in &call.queries {
        if let Some(statement) = &query.destructive {
            found
                .at(call, *place, "Destructive SQL")
                .detail(format!("It holds {statement}"))
                .help("Narrow the statement to what must change, or make a backup in an earlier step");
        }
    }
}
