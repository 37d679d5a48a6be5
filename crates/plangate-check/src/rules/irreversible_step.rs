use super::prelude::*;

pub(super) const RULE: Rule = Rule {
    name: "irreversible_step",
    level: Level::Warning,
    severity: Severity::Medium,
    category: "safety",
    summary: "The step says that it cannot be rolled back.",
    explanation: "A step with `rollback_possible: false` that is not a plain read stays done whatever fails after \
        it, so it is best placed last.",
    example: Example {
        failing: "
- {tool: book_room, parameters: {room: 4}, rollback_possible: false}
",
        repaired: r#"
- id: book
  tool: book_room
  parameters: {room: 4}
  undo: {tool: cancel_booking, parameters: {id: "{{book.result.id}}"}}
"#,
        ..Example::EMPTY
    },
    check: Check::Call(check),
};

fn check(call: &CallFacts<'_>, found: &mut Findings) {
    if !call.id.undo && call.step().rollback_possible == Some(false) && call.effect.kind != EffectKind::Read {
        found
            .in_call(call, "/rollback_possible", format!("`{}` cannot be rolled back", call.tool.name()))
            .detail("It stays done if a later step fails")
            .help("Give the step an `undo`, or put it after the steps that may fail");
    }
}
