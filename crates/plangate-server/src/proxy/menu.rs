//! The tools that a proxy offers, and the names that its client knows them by.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::future::join_all;
use plangate::interface::ToolSnapshot;
use serde_json::{Value, json};

use super::{Proxy, lock};
use crate::problem::{Problem, Result};

pub(super) struct Menu {
    tools: ToolSnapshot,
    /// All tools, including those that the policy forbids, so that a call to one is refused and recorded.
    entries: Vec<MenuEntry>,
    places: HashMap<String, usize>,
}

pub(super) struct MenuEntry {
    /// The gate's name for the tool.
    pub tool: String,
    /// The MCP server that provides the tool, or `None` for a command defined in the policy.
    pub server: Option<String>,
    /// The tool's entry in `tools/list`.
    definition: Value,
}

impl Menu {
    pub fn get(&self, name: &str) -> Option<&MenuEntry> {
        self.places.get(name).map(|&place| &self.entries[place])
    }

    fn of(tools: ToolSnapshot) -> Self {
        let (checker, mut listed) = (tools.checker(), Vec::from_iter(tools.listed()));
        let servers = &checker.policy().mcp_servers;
        listed.sort_by_key(|tool| (servers.get_index_of(&tool.server), tool.as_listed.0));
        let is_wrapped = servers.values().any(|server| server.is_wrapped);
        let commands =
            checker.policy().tools.iter().filter(|(_, tool)| tool.command.is_some() && !is_wrapped);
        let commands = commands.filter_map(|(name, _)| {
            Some(MenuEntry { tool: name.clone(), server: None, definition: checker.tool(name)?.definition() })
        });
        let of_servers = listed.into_iter().map(|tool| MenuEntry {
            tool: tool.names().pop().unwrap_or_default(),
            server: Some(tool.server.clone()),
            definition: tool.as_listed.1.clone(),
        });
        let mut entries: Vec<_> = of_servers.chain(commands).collect();
        let (mut counts, mut places) = (HashMap::<String, usize>::new(), HashMap::new());
        entries.iter().for_each(|entry| *counts.entry(entry.name().to_owned()).or_default() += 1);
        for (place, entry) in entries.iter_mut().enumerate() {
            let mut name = entry.name().to_owned();
            if let Some(server) = entry.server.as_ref().filter(|_| counts[&name] > 1) {
                while counts.contains_key(&name) || places.contains_key(&name) {
                    name = format!("{server}_{name}");
                }
            }
            entry.definition["name"] = name.as_str().into();
            places.insert(name, place);
        }
        Self { tools, entries, places }
    }
}

impl MenuEntry {
    fn name(&self) -> &str {
        self.definition["name"].as_str().unwrap_or_default()
    }
}

impl Proxy {
    /// Returns the menu for the latest known tools, without contacting any server.
    pub(super) fn menu(&self) -> Result<Arc<Menu>> {
        let (tools, mut kept) = (self.gate.toolbox()?, lock(&self.menu));
        let current = kept.take().filter(|menu| menu.tools == tools);
        Ok(Arc::clone(kept.insert(current.unwrap_or_else(|| Arc::new(Menu::of(tools))))))
    }

    /// Returns the menu after refreshing the server that has the tool `name`, or every server if the tool is unknown.
    pub(super) async fn fresh_menu(&self, name: Option<&str>) -> Result<Arc<Menu>> {
        let menu = self.menu()?;
        match name.and_then(|name| menu.get(name)) {
            Some(MenuEntry { server: Some(server), .. }) => menu.tools.refresh_if_stale(server).await,
            Some(_) => return Ok(menu),
            None => {
                _ = join_all(
                    self.gate.policy().mcp_servers.keys().map(|server| menu.tools.refresh_if_stale(server)),
                )
                .await
            }
        }
        self.menu()
    }

    pub(super) async fn list_tools(&self) -> Result<Value> {
        let menu = self.fresh_menu(None).await?;
        if let Some(missing) = self.missing().filter(|_| menu.entries.is_empty()) {
            return Err(Problem::internal(missing));
        }
        let allowed = menu.entries.iter().filter(|entry| menu.tools.checker().allows_tool(&entry.tool));
        Ok(json!({"tools": Vec::from_iter(allowed.map(|entry| &entry.definition))}))
    }

    /// Returns the errors of the servers that are down, if any.
    pub(super) fn missing(&self) -> Option<String> {
        let missing = self.gate.missing_servers().ok().filter(|missing| !missing.is_empty())?;
        Some(Vec::from_iter(missing.into_values()).join("; "))
    }
}
