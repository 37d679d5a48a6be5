//! `plangate status`

use plangate::{Filter, RunStatus};
use serde_json::json;

use super::options::RunOptions;
use super::show;
use crate::{Exit, output};

#[derive(clap::Args)]
pub(crate) struct StatusArgs {
    /// A run's id, a unique prefix of one, or `last`; with none, the latest runs are listed
    run: Option<String>,
    /// List only the runs with this status, such as pending or needs_review
    #[arg(long, value_name = "STATUS", value_parser = status, conflicts_with = "run")]
    only: Option<RunStatus>,
    /// List at most this many runs
    #[arg(long, value_name = "N", default_value_t = 100, conflicts_with = "run")]
    limit: u32,
    #[command(flatten)]
    options: RunOptions,
}

impl StatusArgs {
    pub fn run(self) -> anyhow::Result<Exit> {
        if let Some(run) = &self.run {
            self.options.print_run(&self.options.find_to_show(run)?)?;
            return Ok(Exit::Done);
        }
        let mut runs = self.options.store_driver()?.list(&Filter {
            status: self.only,
            limit: self.limit.checked_add(1),
            ..Filter::default()
        })?;
        let has_more = runs.len() > self.limit as usize;
        runs.truncate(self.limit as usize);
        self.options.print(&json!({"version": 1, "runs": runs}), || {
            show::runs(&runs, |id| self.options.has_lost_its_process(id))
        })?;
        if runs.is_empty() {
            self.options.note_missing_store();
        }
        if has_more {
            output::note("There are older runs: raise --limit to see them.");
        }
        Ok(Exit::Done)
    }
}

/// Parses a status, also in its displayed form, such as `needs review`.
fn status(name: &str) -> Result<RunStatus, String> {
    let parsed = name.to_lowercase().replace(['-', ' '], "_").parse::<RunStatus>();
    parsed.map_err(|error| error.to_string().replace("variant", "status"))
}
