//! `plangate diff`

use std::io::IsTerminal;

use super::options::{OneRun, OutputFormat, RunOptions};
use super::show;
use crate::{Exit, output};

#[derive(clap::Args)]
pub(crate) struct DiffArgs {
    /// A run's id, a unique prefix of one, or `last`
    #[arg(required_unless_present = "session", conflicts_with = "session")]
    run: Option<String>,
    /// Show what the calls of this session, or of the `last` one, have changed
    #[arg(long, value_name = "NAME")]
    session: Option<String>,
    #[command(flatten)]
    options: RunOptions,
}

impl DiffArgs {
    pub fn run(self) -> anyhow::Result<Exit> {
        let options = self.options;
        let diff = match self.run {
            Some(run) => options.diff(&OneRun { run, options: options.clone() }.open()?.1)?,
            None => options
                .file_gate()?
                .session_diff(&self.session.unwrap_or_default(), |run| options.gate_of(run))?,
        };
        // Escape control characters only for a terminal. `git apply` needs the patch unchanged.
        if options.format == OutputFormat::Text && !std::io::stdout().is_terminal() {
            output::print(&diff.patch)?;
        } else {
            options.print(&diff, || show::patch(&diff.patch))?;
        }
        Ok(Exit::Done)
    }
}
