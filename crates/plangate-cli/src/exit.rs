//! Exit codes, and the conversion of errors and panics into them.

use std::ffi::OsString;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::output;

/// The exit codes, which mean the same for every command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
pub enum Exit {
    /// The plan is valid, or the work is done.
    Done = 0,
    /// The plan is invalid, the run failed, or a test failed.
    Failed = 1,
    /// The job could not be done: usage, unreadable input, a broken policy.
    Broken = 2,
    /// A person must approve a run or review a step.
    Waiting = 3,
}

impl Exit {
    pub(crate) const HELP: &str =
        "Exit codes: 0 valid or done, 1 invalid or failed, 2 could not do the job, 3 waiting for a person.";

    pub(crate) fn passed_if(passed: bool) -> Self {
        if passed { Self::Done } else { Self::Failed }
    }
}

/// Parses the arguments and runs a command. Any error or panic becomes [`Exit::Broken`].
pub(crate) fn guard<Cli: clap::Parser>(
    args: impl IntoIterator<Item = OsString>,
    run: impl FnOnce(Cli) -> anyhow::Result<Exit>,
) -> Exit {
    let cli = match Cli::try_parse_from(args) {
        Ok(cli) => cli,
        Err(usage) => {
            let _ = usage.print();
            return if usage.use_stderr() { Exit::Broken } else { Exit::Done };
        }
    };
    let ended = catch_unwind(AssertUnwindSafe(|| run(cli))).unwrap_or(Ok(Exit::Broken));
    ended.unwrap_or_else(|error| {
        output::error(&format!("{error:#}"));
        Exit::Broken
    })
}
