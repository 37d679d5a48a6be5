//! `plangate log`

use plangate::LogLine;
use serde::Serialize;
use serde_json::json;

use super::options::{OneRun, RunOptions};
use super::show;
use crate::Exit;

/// How many refusals are listed.
const LATEST: u32 = 1000;

#[derive(clap::Args)]
pub(crate) struct Log {
    /// A run's id, a unique prefix of one, or `last`
    #[arg(required_unless_present_any = ["session", "refused"], conflicts_with_all = ["session", "refused"])]
    run: Option<String>,
    /// Show the calls of this session, or of the `last` one
    #[arg(long, value_name = "NAME", conflicts_with = "refused")]
    session: Option<String>,
    /// Show the latest plans and calls that were refused
    #[arg(long)]
    refused: bool,
    #[command(flatten)]
    options: RunOptions,
}

#[derive(Serialize)]
struct Trail<'a> {
    version: u32,
    run_id: &'a str,
    records: &'a [LogLine],
}

impl Log {
    pub fn run(self) -> anyhow::Result<Exit> {
        let options = self.options;
        if let Some(run) = self.run {
            let (_, run) = OneRun { run, options: options.clone() }.open()?;
            let records = run.log(0);
            options.print(&Trail { version: 1, run_id: run.id(), records: &records }, || {
                show::log(&run, &records)
            })?;
        } else if let Some(session) = self.session {
            let log =
                options.file_gate()?.session_log(&session).inspect_err(|_| options.note_missing_store())?;
            options.print(&log, || show::session(&log))?;
        } else {
            let refusals = options.file_gate()?.store()?.refusals(LATEST)?;
            options.print(&json!({"version": 1, "refused": refusals}), || show::refusals(&refusals))?;
        }
        Ok(Exit::Done)
    }
}
