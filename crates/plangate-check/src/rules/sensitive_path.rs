use super::prelude::*;
use crate::base::tables::{MACHINE_FACTS, SENSITIVE_PATHS, USER_SETTINGS};
use crate::base::text::glob_matches;
use crate::facts::PathFact;
use crate::facts::path::credential_store;
use crate::{EffectKind, json};
use plangate_shell::{ResolvedPath, World};

pub(super) const RULE: Rule = Rule {
    name: "sensitive_path",
    level: Level::Warning,
    severity: Severity::High,
    category: "security",
    summary: "A path leads into a system folder or a credential store.",
    explanation: "`/etc`, `/sys`, `/proc`, `/boot`, `/root`, `C:\\Windows` and `C:\\Program Files`; `.ssh`, \
        `.aws`, `.kube` and like stores; `.env` files; `.plangate`; `plangate.yaml` and a coding \
        agent's settings, unless the call is a read; replacing a shell profile or another dotfile in the home folder; \
        and all of `sensitive_paths`. Reading `/etc/os-release`, `/proc/meminfo` and their like is clean. Paths are resolved \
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
    let mut reported = None;
    for fact in &call.paths {
        let detail = match (credential_store(&fact.path), listed_entry(call, fact)) {
            (Some(store), _) => format!("`{store}` is where credentials are kept"),
            (None, Some(entry)) => format!("It lies in `{entry}`"),
            (None, None) if is_the_gates_own(call, fact) => {
                "plangate's policy and record decide what may run".to_owned()
            }
            (None, None)
                if is_changed(call, fact) && crate::facts::path::is_hook_settings(fact.path.as_str()) =>
            {
                "A coding agent's settings decide whether plangate is asked at all".to_owned()
            }
            (None, None) if replaces_settings(call, fact) => {
                "It replaces all the user's settings in that file".to_owned()
            }
            (None, None) => continue,
        };
        if reported.replace((fact.place, detail.clone())) != Some((fact.place, detail.clone())) {
            found
                .at(call, fact.place, format!("Access to the sensitive path `{}`", fact.path))
                .detail(detail)
                .help("Work on another file, or make sure that this access is meant");
        }
    }
}

/// Whether the call touches plangate's store or may change its policy. `fs.*` tools refuse these files, but a command
/// or a server's tool could rewrite them.
fn is_the_gates_own(call: &CallFacts<'_>, fact: &PathFact) -> bool {
    let is_policy = matches!(fact.path.components().next_back(), Some("plangate.yaml" | "plangate.yml"));
    is_policy && call.effect.kind != EffectKind::Read
        || fact.path.components().any(|name| name == ".plangate")
}

/// Whether the call may write to the path. A command line may write other files and only read this one.
fn is_changed(call: &CallFacts<'_>, fact: &PathFact) -> bool {
    let mut commands = call.commands.iter().filter(|(place, _)| *place == fact.place).peekable();
    let changes = |(_, command): &(_, plangate_shell::Analysis)| {
        let only_stages = command.commands.iter().all(|own| {
            ["git add", "git commit"].iter().any(|entry| own.matches(entry) == plangate_shell::Match::Yes)
        });
        command
            .changed
            .iter()
            .filter(|_| !only_stages)
            .chain(&command.overwritten)
            .chain(command.written.iter().map(|(path, _)| path))
            .any(|path| *path == fact.path)
    };
    !call.is_read() && (commands.peek().is_none() || commands.any(changes))
}

fn replaces_settings(call: &CallFacts<'_>, fact: &PathFact) -> bool {
    let below_home =
        fact.path.as_str().strip_prefix(call.of.checker.world().home.as_str()).unwrap_or_default();
    let is_settings = below_home.strip_prefix("/.").is_some_and(|name| !name.contains('/'))
        || USER_SETTINGS.contains(&below_home);
    let writes_it_whole = || {
        !call.is_read()
            && call.fields.all.iter().any(|field| field.key == "content")
            && !call.tool.name().contains("append")
    };
    is_settings
        && (call.commands.iter().any(|(_, command)| command.overwritten.contains(&fact.path))
            || writes_it_whole())
}

fn listed_entry<'a>(call: &CallFacts<'a>, fact: &PathFact) -> Option<&'a str> {
    let covers = |(entry, folder): &&(String, ResolvedPath)| {
        let is_built_in = || SENSITIVE_PATHS.contains(&entry.as_str());
        let is_a_fact = || {
            MACHINE_FACTS.iter().any(|file| glob_matches(file, fact.path.as_str())) && !is_changed(call, fact)
        };
        let lies_in_it = fact.path.is_within(folder)
            && !(is_built_in() && (is_the_users_own(call, fact, folder) || is_a_fact()));
        lies_in_it || matches_pattern(entry, folder, &fact.path)
    };
    call.of.checker.sensitive_paths().iter().find(covers).map(|(entry, _)| entry.as_str())
}

/// An entry may be a name such as `*.pem`, which counts anywhere, or a path with `*` in it.
fn matches_pattern(entry: &str, resolved: &ResolvedPath, path: &ResolvedPath) -> bool {
    match entry.contains(['/', '\\']) {
        true => entry.contains('*') && glob_matches(resolved.as_str(), path.as_str()),
        false => path.components().any(|name| glob_matches(entry, name)),
    }
}

/// Whether the path is under `folder` only because the project or home is, as for root's `~/notes` in `/root`. That
/// alone does not make it sensitive.
fn is_the_users_own(call: &CallFacts<'_>, fact: &PathFact, folder: &ResolvedPath) -> bool {
    let (checker, World { cwd, home }) = (call.of.checker, call.of.checker.world());
    let spells_it_out = || {
        let written = call.parameters.pointer(&call.fields.pointer(fact.place)).map(json::as_text);
        written.zip(folder.components().next_back()).is_some_and(|(text, name)| text.contains(name))
    };
    [cwd, checker.project()].iter().any(|work| work.is_within(folder) && fact.path.is_within(work))
        || checker.is_the_hosts_own(&fact.path)
        || home.is_within(folder) && fact.path.is_within(home) && (home != folder || !spells_it_out())
}
