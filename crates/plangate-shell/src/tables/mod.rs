//! Tables that describe the behaviour of known programs, with one row for each program.
//!
//! A row describes how the program parses its arguments, and lists its forms. A form is a
//! [pattern](crate::pattern) and the behaviour of a command that matches it. Lists of names are
//! space-separated.

/// Generates a module's `find` function from rows of `"name" | "alias" => program,`.
macro_rules! programs {
    ($($($name:literal)|+ => $program:expr,)*) => {
        pub(super) fn find(name: &str) -> Option<&'static super::ProgramTable> {
            match name {
                $($($name)|+ => Some(const { &$program }),)*
                _ => None,
            }
        }
    };
}

mod builtins;
mod cloud;
mod containers;
mod databases;
mod disks;
mod files;
pub(crate) mod grammar;
mod infrastructure;
mod interpreters;
mod network;
mod packages;
mod row;
mod secrets;
mod system;
mod text;
pub(crate) mod tracing;
mod version_control;
mod windows;
pub(crate) mod words;
mod wrappers;

pub(crate) use row::*;

/// How to interpret a command's words when no form in its table row covers it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Grammar {
    /// The words are subcommands and options.
    Subcommands,
    /// The words name a project's own tasks.
    Tasks,
    /// The first word may name a Git plugin.
    Git,
}

type Table = fn(&str) -> Option<&'static ProgramTable>;

/// The programs that work on text, files and packages. Their operands may be anything.
const TOOLS: [Table; 10] = [
    builtins::find,
    files::find,
    text::find,
    wrappers::find,
    interpreters::find,
    version_control::find,
    network::find,
    system::find,
    packages::find,
    windows::find,
];
/// The clients of services, which have more subcommands than a row can list.
const CLIENTS: [Table; 6] =
    [containers::find, cloud::find, infrastructure::find, databases::find, disks::find, secrets::find];

const UNLISTED: ProgramTable = TOOL
    .style(Style::Words)
    .long_options_take_values(words::COMMON_SWITCHES)
    .hosts(&[("--host -host", Address::Elsewhere)]);

/// Returns the row for a program name, ignoring letter case and any version or variant suffix.
pub(crate) fn program(name: &str) -> &'static ProgramTable {
    look_up(name).0
}

/// Like `program`, but also returns the `Grammar` for commands that the row has no form for.
pub(crate) fn look_up(name: &str) -> (&'static ProgramTable, Option<Grammar>) {
    if name.bytes().any(|byte| byte.is_ascii_uppercase()) {
        return look_up(&name.to_ascii_lowercase());
    }
    let of_a_tool = |name| match name {
        "git" => Some(Grammar::Git),
        "gh" | "glab" | "hub" => Some(Grammar::Subcommands),
        _ => crate::pattern::listed(grammar::TASK_RUNNERS, name, false).then_some(Grammar::Tasks),
    };
    let find = |name| {
        let client = || Some((CLIENTS.iter().find_map(|table| table(name))?, Some(Grammar::Subcommands)));
        TOOLS.iter().find_map(|table| table(name)).map(|row| (row, of_a_tool(name))).or_else(client)
    };
    let family = match name.split_once(['.', '_']) {
        Some((family @ ("mkfs" | "newfs"), _)) => family,
        _ => name.trim_end_matches(|character: char| character.is_ascii_digit() || character == '.'),
    };
    find(name)
        .or_else(|| (family != name).then(|| find(family))?)
        .unwrap_or((&UNLISTED, Some(Grammar::Subcommands)))
}

/// Whether the program acts on a service or on the system, rather than on files.
pub(crate) fn drives_a_service(name: &str) -> bool {
    let tables =
        [system::find, containers::find, cloud::find, infrastructure::find, databases::find, disks::find];
    tables.iter().any(|table| table(name).is_some())
        && !crate::pattern::listed(words::WORK_ON_FILES, name, false)
}
