//! What programs mean. One row teaches one program.
//!
//! A row says how the program reads its arguments, and lists its forms: each a [pattern](crate::pattern)
//! and what a command that fits it does. Lists of names have spaces between them.

/// Makes a module's `find`, from rows of `"name" | "alias" => program,`.
macro_rules! programs {
    ($($($name:literal)|+ => $program:expr,)*) => {
        pub(super) fn find(name: &str) -> Option<&'static super::Program> {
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

use Effect::Risky;

const TABLES: [fn(&str) -> Option<&'static Program>; 16] = [
    builtins::find,
    files::find,
    text::find,
    wrappers::find,
    interpreters::find,
    version_control::find,
    network::find,
    system::find,
    packages::find,
    containers::find,
    cloud::find,
    infrastructure::find,
    databases::find,
    disks::find,
    secrets::find,
    windows::find,
];

/// A program with no row is judged by the subcommands that mean the same everywhere.
const UNLISTED: Program = TOOL
    .style(Style::Words)
    .long_options_take_values(words::COMMON_SWITCHES)
    .hosts(&[("--host -host", Address::Elsewhere)])
    .forms(&[
        ("delete|destroy|purge|wipe|erase|rm", Risky("delete what it names")),
        ("* delete|destroy|purge|wipe|erase|rm !help", Risky("delete what it names")),
    ]);

/// The row for a program's name, in any letter case and with any version or variant after it.
pub(crate) fn program(name: &str) -> &'static Program {
    if name.bytes().any(|byte| byte.is_ascii_uppercase()) {
        return program(&name.to_ascii_lowercase());
    }
    let find = |name| TABLES.iter().find_map(|table| table(name));
    let family = match name.split_once(['.', '_']) {
        Some((family @ ("mkfs" | "newfs"), _)) => family,
        _ => name.trim_end_matches(|character: char| character.is_ascii_digit() || character == '.'),
    };
    find(name).or_else(|| (family != name).then(|| find(family))?).unwrap_or(&UNLISTED)
}

/// Whether the program's work lies in a service or in the system, and not in files.
pub(crate) fn drives_a_service(name: &str) -> bool {
    let tables =
        [system::find, containers::find, cloud::find, infrastructure::find, databases::find, disks::find];
    tables.iter().any(|table| table(name).is_some())
        && !crate::pattern::listed(words::WORK_ON_FILES, name, false)
}
