//! The `plangate` and `plan-lint` commands: arguments in, terminal output and an exit code out.

mod commands;
mod exit;
mod hook;
mod options;
mod output;
pub mod plan_lint;
mod runs;
mod serving;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Parser;

pub use exit::Exit;

/// Checks an AI agent's plan of tool calls, gets it approved, runs it durably and keeps the record.
#[derive(Parser)]
#[command(name = "plangate", bin_name = "plangate", version, after_help = Exit::HELP)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

/// Runs `plangate` with these arguments, the first being the program's name. `plangate plan-lint` is `plan-lint`.
pub fn main(args: impl IntoIterator<Item = OsString>) -> Exit {
    let args = Vec::from_iter(args);
    if args.get(1).is_some_and(|command| command == "plan-lint") {
        return plan_lint::main(args.into_iter().skip(1));
    }
    // Resolve the path now, because a server command may change the working directory.
    let program = args.first().map(PathBuf::from).unwrap_or_default();
    let program = if program.components().count() > 1 {
        std::path::absolute(&program).unwrap_or(program)
    } else {
        program
    };
    exit::guard(args, |cli: Cli| {
        let is_the_sender = matches!(cli.command, commands::Command::Notify(_));
        let ended = cli.command.run();
        if !is_the_sender {
            runs::notify::hand_over(program.as_os_str());
        }
        ended
    })
}
