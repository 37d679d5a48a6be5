//! `plangate proxy`

use plangate::session::Joining;
use plangate_server::ProxySettings;

use super::{GateOptions, WaitOption};
use crate::Exit;
use crate::options::ContextOption;

#[derive(clap::Args)]
pub(crate) struct ProxyArgs {
    /// The session to join or go on with [default: a new one]
    #[arg(long, value_name = "NAME")]
    session: Option<String>,
    #[command(flatten)]
    wait: WaitOption,
    /// Record each verdict and stop nothing, to try a policy out
    #[arg(long)]
    observe: bool,
    /// The agent's name, recorded as `mcp:NAME` [default: the name that the client gives itself]
    #[arg(long)]
    name: Option<String>,
    /// Say that all which SERVER changes is files on this machine, so that the workspace can put them back
    #[arg(long, requires = "server")]
    local: bool,
    #[command(flatten)]
    gate: GateOptions,
    #[command(flatten)]
    context: ContextOption,
    /// The command of the one MCP server to offer [default: the policy's servers and commands]
    #[arg(last = true, value_name = "SERVER")]
    server: Vec<String>,
}

impl ProxyArgs {
    pub fn run(self) -> anyhow::Result<Exit> {
        let gate = self.gate.enter_with(plangate::Gate::builder().wrap(self.server).local(self.local))?;
        let policy = gate.policy();
        anyhow::ensure!(
            !policy.mcp_servers.is_empty() || policy.tools.values().any(|tool| tool.command.is_some()),
            "there are no tools to offer: put a server's command after `--`, or `mcpServers` in the policy"
        );
        anyhow::ensure!(
            !self.local || gate.workspace().is_some(),
            "--local needs a workspace: give --workspace, or `workspace` in the policy"
        );
        let context = self.context.read()?.unwrap_or_default();
        let joining = Joining { name: self.session, agent: self.name, context, observe: self.observe };
        plangate_server::proxy_stdio(gate, ProxySettings { joining, wait: self.wait.duration() })?;
        Ok(Exit::Done)
    }
}
