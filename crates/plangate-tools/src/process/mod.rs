//! Child processes: what they start with, and how they end.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;
mod running;
mod server;

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use tokio::process::Command;

pub use os::is_command_running;
pub(crate) use os::is_death_by_signal;
pub(crate) use running::{End, Finished, Running};
pub(crate) use server::ServerProcess;

/// How long a process has to exit before we escalate to the next, harsher way of stopping it.
const GRACE: Duration = Duration::from_millis(500);

/// The variables that a child inherits, besides `LC_*` and those that its system needs.
const INHERITED: [&str; 9] =
    ["HOME", "LANG", "LANGUAGE", "PATH", "TEMP", "TMP", "TMPDIR", "TZ", crate::TURN_VARIABLE];

/// A command with a small environment, so that it sees no secret that was not meant for it.
pub(crate) fn command(program: &str, args: &[String], env: &BTreeMap<String, String>, cwd: &Path) -> Command {
    let is_path = program.contains(std::path::is_separator);
    let program = if is_path { cwd.join(program) } else { program.into() };
    // Windows itself finds only an `.exe`, and `npx` is `npx.cmd` there.
    #[cfg(windows)]
    let program = {
        let path = env.get("PATH").map(Into::into).or_else(|| std::env::var_os("PATH"));
        which::which_in(&program, path, cwd).unwrap_or(program)
    };
    let mut command = Command::new(program);
    let inherited = std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_inherited));
    command.args(args).current_dir(cwd).env_clear().envs(inherited).envs(env);
    command
}

fn is_inherited(name: &str) -> bool {
    name.starts_with("LC_") || INHERITED.contains(&name) || os::needs_variable(name)
}
