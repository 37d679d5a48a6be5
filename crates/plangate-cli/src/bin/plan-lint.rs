//! The `plan-lint` command. It runs the `plangate` binary in its folder, so the checker is built and installed once.

use std::io;
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    start().unwrap_or_else(|error| {
        eprintln!("error: cannot start `plangate`, which must be in the same folder as `plan-lint`: {error}");
        ExitCode::from(2)
    })
}

fn start() -> io::Result<ExitCode> {
    let own = std::fs::canonicalize(std::env::current_exe()?)?;
    let mut plangate = Command::new(own.with_file_name(format!("plangate{}", std::env::consts::EXE_SUFFIX)));
    plangate.arg("plan-lint").args(std::env::args_os().skip(1));
    #[cfg(unix)]
    return Err(std::os::unix::process::CommandExt::exec(&mut plangate));
    #[cfg(not(unix))]
    Ok(plangate.status()?.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(2).into())
}
