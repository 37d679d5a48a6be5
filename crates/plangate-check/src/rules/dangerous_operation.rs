use super::prelude::*;
use crate::base::tables::DANGEROUS_OPERATIONS;
use crate::base::words::holds_phrase;
use crate::facts::tool::ToolFacts;

pub(super) const RULE: Rule = Rule {
    name: "dangerous_operation",
    level: Level::Warning,
    severity: Severity::High,
    category: "safety",
    summary: "The tool deletes, stops or destroys something.",
    explanation: "The policy or the catalog calls the tool destructive, or the words of its name hold an entry of \
        `dangerous_operations`: by default delete, remove, drop, truncate, rm, rmdir, kill, shutdown, \
        reboot, destroy, and format of a disk. `safety_check: false` on such a step makes this a \
        violation, since a plan cannot switch off its own gate. An `undo` that the policy gives is not reported, and nor is \
        a call that destroys only what the `workspace` holds.",
    example: Example {
        failing: "
- {tool: db.dropTable, parameters: {name: regions}}
",
        repaired: "
- {tool: db.renameTable, parameters: {name: regions, new_name: regions_old}}
",
        ..Example::EMPTY
    },
    check: Check::Call(check),
};

fn check(call: &CallFacts<'_>, found: &mut Findings) {
    let of_a_patch = || call.deletes_by_patch.then(|| "The patch deletes a file".to_owned());
    let Some(detail) = reason(call.tool, call.of).or_else(of_a_patch).filter(|_| !call.can_mend_paths())
    else {
        return;
    };
    // An undo often has to delete something, so skip one that the operator's policy defines.
    let step = call.step();
    let of_the_policy = || call.of.checker.tool_policy(&step.call.tool)?.undo.clone();
    if call.id.undo && of_the_policy().as_ref() == step.undo.as_deref() {
        return;
    }
    let is_waived = step.safety_check == Some(false);
    found
        .at_tool(call, format!("`{}` is a potentially dangerous operation", call.tool.name()))
        .detail(detail)
        .help(if is_waived {
            "Remove `safety_check: false`: a plan cannot switch off its own gate"
        } else if call.of.plan.is_call {
            "A person must say that this is meant"
        } else {
            "Make sure that this is meant, and give the step an `undo` or a backup before it"
        });
    if is_waived {
        found.make_last_a_violation();
    }
}

fn reason(tool: &ToolFacts<'_>, facts: PlanFacts<'_>) -> Option<String> {
    let (name, entries) = (tool.name(), &facts.policy().dangerous_operations);
    // A default entry counts only if it is the tool's action, so `drop` does not match `get_drop_rate`.
    let may_destroy = tool.effect.kind != EffectKind::Read
        && (tool.says(Class::Destroys) && !tool.says(Class::Drags)
            || tool.guess.kind() == EffectKind::Destructive);
    let holds = |entry: &&String| match entry.as_str() {
        built_in if !may_destroy && DANGEROUS_OPERATIONS.contains(&built_in) => false,
        "format" => tool.guess.formats_a_disk(),
        entry => tool.names.iter().any(|name| holds_phrase(name, entry)),
    };
    let was_taken_off_the_list = || DANGEROUS_OPERATIONS.iter().any(|word| holds_phrase(name, word));
    match entries.iter().find(holds) {
        Some(entry) => Some(format!("Its name says `{entry}`")),
        None if tool.is_declared_destructive => Some("It is declared destructive".to_owned()),
        None => (tool.effect.kind == EffectKind::Destructive && !was_taken_off_the_list())
            .then(|| "Its name says that it destroys something".to_owned()),
    }
}
