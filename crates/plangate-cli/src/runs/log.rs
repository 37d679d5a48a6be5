//! `plangate log`

use plangate::LogLine;
use serde::Serialize;

use super::options::OneRun;
use super::show;
use crate::Exit;

#[derive(clap::Args)]
pub(crate) struct Log {
    #[command(flatten)]
    target: OneRun,
}

#[derive(Serialize)]
struct Trail<'a> {
    version: u32,
    run_id: &'a str,
    records: &'a [LogLine],
}

impl Log {
    pub fn run(self) -> anyhow::Result<Exit> {
        let (_, run) = self.target.open()?;
        let records = run.log(0);
        self.target.options.print(&Trail { version: 1, run_id: run.id(), records: &records }, || {
            show::log(&run, &records)
        })?;
        Ok(Exit::Done)
    }
}
