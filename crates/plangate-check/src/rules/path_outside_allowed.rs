use super::prelude::*;
use plangate_shell::ResolvedPath;

pub(super) const RULE: Rule = Rule {
    name: "path_outside_allowed",
    level: Level::Violation,
    severity: Severity::High,
    category: "policy",
    summary: "A path leads outside `allow_paths`.",
    explanation: "Paths are resolved as text from the working directory, in parameters and in commands, and \
        matched by whole components. Paths on another machine or in a container are not judged.",
    example: Example {
        policy: "
allow_paths: [/srv/site]
",
        failing: "
- {tool: fs.write, parameters: {path: /srv/site/../keys/new, content: x}}
",
        repaired: "
- {tool: fs.write, parameters: {path: /srv/site/new, content: x}}
",
        ..Example::EMPTY
    },
    check: Check::Call(check),
};

fn check(call: &CallFacts<'_>, found: &mut Findings) {
    for fact in
        call.paths.iter().filter(|fact| !fact.is_remote && !call.of.checker.is_the_hosts_own(&fact.path))
    {
        let admits =
            |folder: &ResolvedPath| fact.path.is_within(folder) || may_lead_into(call, &fact.path, folder);
        if let Some(allowed) = call.of.checker.allow_paths(call.is_file_tool()).refusing(admits) {
            let (message, help) = if fact.path.is_known() || call.commands.is_empty() {
                (
                    format!("The path `{}` is outside the allowed folders", fact.path),
                    "Use a path inside one of those folders",
                )
            } else {
                (
                    "A path is computed when the command runs, and may lead outside the allowed folders"
                        .to_owned(),
                    "Write the paths out, or use a glob or `find . -exec` inside one of those folders",
                )
            };
            found
                .at(call, fact.place, message)
                .detail(format!("`allow_paths` allows {}", listed(allowed.iter().map(ResolvedPath::as_str))))
                .help(help);
        }
    }
}

/// Whether a partly unresolved `path` could still end up in `folder`. A value at its start may make it absolute.
fn may_lead_into(call: &CallFacts<'_>, path: &ResolvedPath, folder: &ResolvedPath) -> bool {
    let Some((known, _)) = path.as_str().split_once(UNKNOWN).filter(|_| call.has_gaps()) else {
        return false;
    };
    let cwd = &call.of.checker.world().cwd;
    let parent = cwd.join(known.trim_end_matches(|mark| mark != '/'));
    parent == *cwd || folder.is_within(&parent)
}
