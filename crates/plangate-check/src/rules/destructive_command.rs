use super::prelude::*;
use plangate_shell::HazardKind;

pub(super) const RULE: Rule = Rule {
    name: "destructive_command",
    level: Level::Violation,
    severity: Severity::Critical,
    category: "safety",
    summary: "A command would wipe the system, a home folder or a disk.",
    explanation: "The root, a home folder and top-level system folders such as `/etc` count, in any spelling of \
        the path and the flags. Commands are followed through operators, substitutions, `sudo`, `env`, \
        `xargs`, `sh -c`, `ssh`, `docker exec` and `kubectl exec`. Text that only mentions a command, as \
        a commit message may, is clean.",
    example: Example {
        failing: "
- {tool: shell.run, parameters: {command: cd /usr && sudo rm -fr .}}
",
        repaired: "
- {tool: shell.run, parameters: {command: rm -fr ./build}}
",
        ..Example::EMPTY
    },
    check: Check::Call(check),
};

fn check(call: &CallFacts<'_>, found: &mut Findings) {
    for (place, reason) in call.hazards(HazardKind::Destructive) {
        found
            .at(call, place, "Destructive command")
            .detail(capitalized(reason))
            .help("Name only the files that must go");
    }
}
