//! A client for Codex's app server. Codex skips untrusted hooks, and only it can compute the hash that records trust.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use anyhow::{Context, bail};
use serde::Deserialize;
use serde_json::{Map, Value, json};

const PATIENCE: Duration = Duration::from_secs(20);

/// A running `codex app-server`, which speaks line-delimited JSON-RPC.
pub(super) struct Codex {
    server: Child,
    messages: Receiver<Value>,
    asked: u32,
}

/// One entry of Codex's `hooks/list` response.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ListedHook {
    key: String,
    #[serde(default)]
    pub command: String,
    pub source_path: String,
    pub enabled: bool,
    pub current_hash: String,
    trust_status: String,
}

impl ListedHook {
    pub fn is_trusted(&self) -> bool {
        matches!(self.trust_status.as_str(), "trusted" | "managed")
    }
}

impl Codex {
    pub fn start(program: &Path) -> anyhow::Result<Self> {
        let mut command = Command::new(program);
        command.arg("app-server").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let (mut server, (sender, messages)) =
            (command.spawn().context("cannot start `codex`")?, mpsc::channel());
        let lines = BufReader::new(server.stdout.take().context("`codex` has no output")?)
            .lines()
            .map_while(Result::ok);
        std::thread::spawn(move || {
            lines
                .filter_map(|line| serde_json::from_str(&line).ok())
                .try_for_each(|message| sender.send(message))
        });
        let mut codex = Self { server, messages, asked: 0 };
        codex.ask(
            "initialize",
            json!({"clientInfo": {"name": "plangate", "version": env!("CARGO_PKG_VERSION")}}),
        )?;
        Ok(codex)
    }

    /// Lists the hooks that Codex loads in the working directory.
    pub fn hooks(&mut self) -> anyhow::Result<Vec<ListedHook>> {
        let mut listed = self.ask("hooks/list", json!({}))?;
        let hooks = listed.pointer_mut("/data/0/hooks").map(Value::take).unwrap_or_default();
        serde_json::from_value(hooks).context("`codex` lists its hooks in an unknown form")
    }

    /// Marks `hooks` as trusted, as the user would with `/hooks` in Codex.
    pub fn trust<'a>(&mut self, hooks: impl Iterator<Item = &'a ListedHook>) -> anyhow::Result<()> {
        let state =
            Map::from_iter(hooks.map(|hook| (hook.key.clone(), json!({"trusted_hash": hook.current_hash}))));
        if state.is_empty() {
            return Ok(());
        }
        let edit = json!({"keyPath": "hooks.state", "mergeStrategy": "upsert", "value": state});
        self.ask("config/batchWrite", json!({"edits": [edit]})).map(drop)
    }

    /// The names of plangate's MCP servers whose calls `codex exec` would cancel.
    pub fn unapproved_servers(&mut self) -> anyhow::Result<Vec<String>> {
        let read = self.ask("config/read", json!({}))?;
        let is_unapproved = |(name, server): &(&String, &Value)| {
            let is_ours = *name == "plangate"
                || server["command"].as_str().is_some_and(|program| program.ends_with("plangate"))
                    && server["args"][0] == "mcp";
            is_ours && server["default_tools_approval_mode"].is_null()
        };
        let servers = read["config"]["mcp_servers"].as_object().into_iter().flatten();
        Ok(servers.filter(is_unapproved).map(|(name, _)| name.clone()).collect())
    }

    fn ask(&mut self, method: &str, params: Value) -> anyhow::Result<Value> {
        self.asked += 1;
        let request = json!({"id": self.asked, "method": method, "params": params});
        let unanswered = || format!("`codex app-server` gave no answer to `{method}`");
        writeln!(self.server.stdin.as_ref().with_context(unanswered)?, "{request}")
            .with_context(unanswered)?;
        loop {
            let mut message = self.messages.recv_timeout(PATIENCE).ok().with_context(unanswered)?;
            match message["error"]["message"].as_str() {
                _ if message["id"] != self.asked || message.get("method").is_some() => {}
                Some(error) => bail!("`codex app-server` refused `{method}`: {error}"),
                None => return Ok(message["result"].take()),
            }
        }
    }
}

/// Closes the server's input so that it exits, and kills it if it does not.
impl Drop for Codex {
    fn drop(&mut self) {
        self.server.stdin.take();
        while self.messages.recv_timeout(Duration::from_secs(2)).is_ok() {}
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}
