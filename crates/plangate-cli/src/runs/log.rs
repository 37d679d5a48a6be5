//! `plangate log`

use std::io::{self, BufWriter, Write};
use std::time::Duration;

use plangate::LogLine;
use plangate_check::json::to_line;
use serde::Serialize;
use serde_json::json;

use super::options::{OutputFormat, RunOptions};
use super::show;
use crate::Exit;

/// How many refusals are listed.
const LATEST: u32 = 1000;

const POLL: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
pub(crate) struct LogArgs {
    /// A run's id, a unique prefix of one, or `last`
    #[arg(required_unless_present_any = ["session", "refused", "all"], conflicts_with_all = ["session", "refused", "all"])]
    run: Option<String>,
    /// Show the calls of this session, or of the `last` one
    #[arg(long, value_name = "NAME", conflicts_with = "refused")]
    session: Option<String>,
    /// Show the latest plans and calls that were refused
    #[arg(long)]
    refused: bool,
    /// Show every record of the store, one to a line
    #[arg(long, conflicts_with_all = ["session", "refused"])]
    all: bool,
    /// With --all, go on with each new record
    #[arg(long, short, requires = "all", conflicts_with = "run")]
    follow: bool,
    /// With --all, start after the record with this `id`
    #[arg(long, value_name = "ID", requires = "all", conflicts_with = "run")]
    after: Option<u64>,
    #[command(flatten)]
    options: RunOptions,
}

#[derive(Serialize)]
struct Trail<'a> {
    version: u32,
    run_id: &'a str,
    records: &'a [LogLine],
}

impl LogArgs {
    pub fn run(self) -> anyhow::Result<Exit> {
        let options = self.options;
        if let Some(run) = self.run {
            let run = options.find_to_show(&run)?;
            let records = run.log(0);
            options.print(&Trail { version: 1, run_id: run.id(), records: &records }, || {
                show::log(&run, &records)
            })?;
        } else if self.all {
            match stream(&options, self.after.unwrap_or_default(), self.follow) {
                // The reader closed the pipe, as `head` does.
                Err(error)
                    if error
                        .downcast_ref()
                        .is_some_and(|error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe) => {}
                streamed => streamed?,
            }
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

fn stream(options: &RunOptions, after: u64, follow: bool) -> anyhow::Result<()> {
    let (mut records, mut out) =
        (options.file_gate()?.records(after), BufWriter::new(anstream::stdout().lock()));
    options.note_missing_store();
    loop {
        records.read(|record| {
            let line = if options.format == OutputFormat::Json {
                to_line(&record) + "\n"
            } else {
                show::record(&record)
            };
            anyhow::Ok(out.write_all(line.as_bytes())?)
        })?;
        out.flush()?;
        if !follow {
            return Ok(());
        }
        std::thread::sleep(POLL);
    }
}
