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

use clap::Parser;

pub use exit::Exit;

/// Checks an AI agent's plan of tool calls, gets it approved, runs it durably and keeps the record.
#[derive(Parser)]
#[command(name = "plangate", bin_name = "plangate", version, after_help = Exit::HELP)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

/// Runs `plangate` with these arguments, the first being the program's name.
pub fn main(args: impl IntoIterator<Item = OsString>) -> Exit {
    exit::guard(args, |cli: Cli| cli.command.run())
}
