use super::prelude::*;
use crate::facts::path::credential_store;
use crate::facts::tables::SENSITIVE_PATHS;
use crate::text::glob_matches;
use plangate_shell::ResolvedPath;

pub(super) const RULE: Rule = Rule {
    name: "sensitive_path",
    level: Level::Warning,
    severity: Severity::High,
    category: "security",
    summary: "A path leads into a system folder or a credential store.",
    explanation: "`/etc`, `/sys`, `/proc`, `/boot`, `/root`, `C:\\Windows` and `C:\\Program Files`; `.ssh`, \
        `.aws`, `.kube` and like stores; `.env` files; and all of `sensitive_paths`. Paths are resolved \
        as text and matched by whole components, in parameters and in commands. A file is not sensitive \
        only because the working directory lies in a system folder such as `/root`.",
    example: Example {
        failing: "
- {tool: fs.read, parameters: {path: config/../.env}}
",
        repaired: "
- {tool: fs.read, parameters: {path: .env.example}}
",
        ..Example::EMPTY
    },
    check: Check::Call(check),
};

fn check(call: &CallFacts<'_>, found: &mut Findings) {
    for fact in &call.paths {
        let detail = match (credential_store(&fact.path), listed_entry(call.of, &fact.path)) {
            (Some(store), _) => format!("`{store}` is where credentials are kept"),
            (None, Some(entry)) => format!("It lies in `{entry}`"),
            (None, None) => continue,
        };
        found
            .at(call, fact.place, format!("Access to the sensitive path `{}`", fact.path))
            .detail(detail)
            .help("Work on a file inside the project, or make sure that this access is meant");
    }
}

fn listed_entry<'a>(facts: PlanFacts<'a>, path: &ResolvedPath) -> Option<&'a str> {
    let world = facts.checker.world();
    let covers = |(entry, folder): &&(String, ResolvedPath)| {
        // Root's own files are all under `/root`, and that alone makes none of them sensitive.
        let is_at_work = || {
            world.cwd.is_within(folder)
                && path.is_within(&world.cwd)
                && SENSITIVE_PATHS.contains(&entry.as_str())
        };
        let is_a_name = !entry.contains(['/', '\\']);
        path.is_within(folder) && !is_at_work()
            || is_a_name && path.components().any(|name| glob_matches(entry, name))
            || entry.contains('*') && glob_matches(folder.as_str(), path.as_str())
    };
    facts.checker.sensitive_paths().iter().find(covers).map(|(entry, _)| entry.as_str())
}
