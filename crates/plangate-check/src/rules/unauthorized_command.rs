use super::prelude::*;
use crate::Policy;
use plangate_shell::{Analysis, Match};

pub(super) const RULE: Rule = Rule {
    name: "unauthorized_command",
    level: Level::Violation,
    severity: Severity::High,
    category: "policy",
    summary: "A shell line holds a command outside `allow_commands`, or inside `deny_commands`.",
    explanation: "An entry is a program and its leading words, so `git push` matches `LANG=C git -C app push`. \
        Every command in the line counts, in pipes, substitutions and `sh -c` too. A line that cannot be \
        followed is refused.",
    example: Example {
        policy: "
deny_commands: [git push]
",
        failing: "
- {tool: shell.run, parameters: {command: make && git -C app push}}
",
        repaired: "
- {tool: shell.run, parameters: {command: make && git -C app status}}
",
        ..Example::EMPTY
    },
    check: Check::Call(check),
};

fn check(call: &CallFacts<'_>, found: &mut Findings) {
    let policy = call.of.policy();
    if policy.deny_commands.is_empty() && !policy.allow_commands.is_set() {
        return;
    }
    for (place, line) in &call.commands {
        if let Some((message, detail)) = refusal(policy, line, call.is_open(*place)) {
            found
                .at(call, *place, message)
                .detail(detail)
                .help("Use only commands that the policy allows, written out plainly");
        }
    }
}

/// Returns the message and detail if the policy refuses `line`. While a value is unresolved (`is_open`), uncertain
/// matches are left to the second check.
fn refusal(policy: &Policy, line: &Analysis, is_open: bool) -> Option<(String, String)> {
    let holds = |found: Match| found == Match::Yes || found == Match::Maybe && !is_open;
    let may_hold = |found: Match| found == Match::Yes || found == Match::Maybe && is_open;
    for command in &line.commands {
        let detail =
            if let Some(entry) = policy.deny_commands.iter().find(|entry| holds(command.matches(entry))) {
                format!("`deny_commands` has `{entry}`")
            } else if let Some(allowed) = policy
                .allow_commands
                .refusing(|entry| may_hold(command.matches(entry)))
                .filter(|_| !command.is_transparent())
            {
                format!("`allow_commands` allows {}", listed(allowed))
            } else {
                continue;
            };
        return Some((format!("This use of `{}` is not allowed", command.name()), detail));
    }
    let doubt = line.doubt.as_ref()?;
    Some(("The command cannot be checked against the policy's lists".to_owned(), capitalized(&doubt.reason)))
}
