//! `plangate mcp`

use super::GateOptions;
use crate::Exit;
use crate::options::ContextOption;

#[derive(clap::Args)]
pub(crate) struct McpArgs {
    #[command(flatten)]
    gate: GateOptions,
    #[command(flatten)]
    context: ContextOption,
    /// The agent's name. It sees only the runs of that name, which are recorded as those of `mcp:NAME`
    #[arg(long, default_value = "agent")]
    name: String,
}

impl McpArgs {
    pub fn run(self) -> anyhow::Result<Exit> {
        let gate = self.gate.enter()?;
        plangate_server::serve_stdio(gate, self.context.read()?.unwrap_or_default(), &self.name)?;
        Ok(Exit::Done)
    }
}
