use super::prelude::*;
use plangate_shell::{Hazard, HazardKind};

pub(super) const RULE: Rule = Rule {
    name: "risky_command",
    level: Level::Warning,
    severity: Severity::High,
    category: "safety",
    summary: "A command deletes or discards work, or hides what it runs.",
    explanation: "`rm` of anything but scratch folders, `git push --force`, `git reset --hard`, `kubectl delete`, \
        `terraform destroy` and their like; stopping the machine; making files world-writable; `eval` \
        and computed program names; emptying a file, or a redirection onto its own input; a glob after a `cd` that may fail; deletes \
        in inline Python and JavaScript, and in a script that an earlier step wrote; and any program whose subcommands, options \
        or name say that it destroys something. The policy's `commands` outrank these. A dry run is clean, and so is losing only what the `workspace` holds.",
    example: Example {
        failing: "
- {tool: shell.run, parameters: {command: git clean -fd}}
",
        repaired: "
- {tool: shell.run, parameters: {command: git clean -nd}}
",
        ..Example::EMPTY
    },
    check: Check::Call(check),
};

fn check(call: &CallFacts<'_>, found: &mut Findings) {
    for (place, command) in &call.commands {
        let mut risks = command.hazards.iter().filter(|hazard| hazard.kind == HazardKind::Risky);
        let Some(Hazard { reason, .. }) =
            risks.find(|hazard| !hazard.is_loss || !call.can_roll_back(command))
        else {
            continue;
        };
        found
            .at(call, *place, "Risky command")
            .detail(capitalized(reason))
            .help("Use a form that keeps the work, or its dry run; else make sure that this is meant");
    }
}
