//! `plangate tools`

use plangate::Tool;
use serde_json::json;

use super::options::RunOptions;
use super::show;
use crate::{Exit, output};

#[derive(clap::Args)]
pub(crate) struct ToolsArgs {
    /// Say where each effect and each role came from: the policy, the server, or which word of the name
    #[arg(long)]
    explain: bool,
    #[command(flatten)]
    options: RunOptions,
}

impl ToolsArgs {
    pub fn run(self) -> anyhow::Result<Exit> {
        let gate = self.options.gate()?;
        let (checker, missing) = (gate.connect()?, gate.missing_servers()?);
        gate.close();
        let mut tools: Vec<_> = checker
            .tools()
            .map(|tool| (tool, checker.effect(&tool.name), checker.allows_tool(&tool.name)))
            .collect();
        tools.sort_by_key(|(tool, ..)| &tool.name);
        let entry = |(tool, effect, is_allowed): &(&Tool, _, _)| {
            let mut entry = tool.definition();
            (entry["aliases"], entry["effect"]) = (json!(tool.aliases), json!(effect));
            entry["allowed"] = json!(is_allowed);
            entry
        };
        let mut entries: Vec<_> = tools.iter().map(entry).collect();
        let explained = tools
            .iter()
            .filter(|_| self.explain)
            .map(|(tool, ..)| Ok((*tool, checker.profile(tool)?.reasons)));
        let explained = explained.collect::<anyhow::Result<Vec<_>>>()?;
        entries
            .iter_mut()
            .zip(&explained)
            .for_each(|(entry, (_, reasons))| entry["reasons"] = json!(reasons));
        let mut list = json!({"version": 1, "tools": entries});
        if !missing.is_empty() {
            list["missing_servers"] = json!(missing);
        }
        missing.values().for_each(|error| output::note(&format!("warning: {error}")));
        let stray = if missing.is_empty() { checker.stray_names() } else { Vec::new() };
        stray.iter().for_each(|warning| output::note(&format!("warning: {warning}")));
        // A server may quote the credentials that it was started with.
        let (secrets, text) =
            (gate.secrets(), || if self.explain { show::reasons(&explained) } else { show::tools(&tools) });
        self.options.print(&secrets.conceal(list).value, || secrets.conceal_text(text()))?;
        Ok(Exit::Done)
    }
}
