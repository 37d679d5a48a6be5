//! `plangate sessions`, `budgets` and `replay`

use plangate::Timestamp;
use serde_json::json;

use super::options::RunOptions;
use super::show;
use super::upkeep::moment;
use crate::Exit;

#[derive(clap::Args)]
pub(crate) struct SessionsArgs {
    /// List at most this many
    #[arg(long, value_name = "N", default_value_t = 100)]
    limit: u32,
    #[command(flatten)]
    options: RunOptions,
}

#[derive(clap::Args)]
pub(crate) struct BudgetsArgs {
    #[command(flatten)]
    options: RunOptions,
}

#[derive(clap::Args)]
pub(crate) struct ReplayArgs {
    /// Report only on what came in this long, such as 30d or 12h, or after this date
    #[arg(long, value_name = "TIME", value_parser = since)]
    since: Option<Timestamp>,
    #[command(flatten)]
    options: RunOptions,
}

impl SessionsArgs {
    pub fn run(self) -> anyhow::Result<Exit> {
        let sessions = self.options.file_gate()?.store()?.sessions(self.limit)?;
        self.options.print(&json!({"version": 1, "sessions": sessions}), || show::sessions(&sessions))?;
        if sessions.is_empty() {
            self.options.note_missing_store();
        }
        Ok(Exit::Done)
    }
}

impl BudgetsArgs {
    pub fn run(self) -> anyhow::Result<Exit> {
        self.options.file_gate()?;
        let gate = self.options.gate()?;
        let used = gate.policy().budgets.iter().map(|budget| gate.store()?.used(budget));
        let used = used.collect::<plangate::Result<Vec<_>>>()?;
        self.options.print(&json!({"version": 1, "budgets": used}), || {
            show::budgets(&gate.policy().budgets, &used)
        })?;
        Ok(Exit::Done)
    }
}

impl ReplayArgs {
    pub fn run(self) -> anyhow::Result<Exit> {
        let replay = self.options.trial_gate()?.replay(self.since)?;
        self.options.print(&replay, || show::replay(&replay))?;
        Ok(Exit::passed_if(replay.differences.is_empty()))
    }
}

fn since(text: &str) -> Result<Timestamp, &'static str> {
    let ago = humantime::parse_duration(text).ok().and_then(|time| Timestamp::now().checked_sub(time).ok());
    ago.or_else(|| moment(text).ok()).ok_or("expected a time such as 30d or 12h, or a date")
}
