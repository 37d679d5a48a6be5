//! Finds the tool that a name means, and hands it the call.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use futures_util::future::join_all;
use plangate_changes::{Keep, PathChange, View};
use plangate_check::BuiltIn;
use serde_json::Value;

use crate::directory::Directory;
use crate::mcp::Offer;
use crate::{
    CommandTool, Config, Error, Failure, ListedTool, McpHost, Outcome, Relay, Saved, ToolRequest, command,
    fs, http, mcp,
};

/// All the tools of one policy, with those of the MCP servers as they were at one moment.
///
/// Concurrent runs can share it. It never calls a tool that has changed since that moment.
pub struct Toolbox {
    cwd: PathBuf,
    files: Arc<fs::FileTools>,
    allow_paths: Vec<PathBuf>,
    has_workspace: bool,
    commands: BTreeMap<String, CommandTool>,
    functions: BTreeSet<String>,
    servers: BTreeMap<String, Arc<mcp::McpClient>>,
    directory: Directory,
    host: mcp::HostSlot,
}

impl Toolbox {
    /// Starts no server, so it has no MCP tools until it is [refreshed](Self::refresh) and [relisted](Self::relisted).
    pub fn new(config: Config) -> Result<Self, Error> {
        let Config { cwd, allow_paths, protected, commands, functions, servers, has_workspace } = config;
        let cwd = std::fs::metadata(&cwd)
            .and_then(|_| std::path::absolute(&cwd))
            .map_err(|reason| Error::WorkingDirectory { path: cwd, reason })?;
        require_own_names(&commands, &functions)?;
        let host = mcp::HostSlot::default();
        let client = |(name, entry): (String, _)| {
            (name.clone(), Arc::new(mcp::McpClient::new(name, entry, &cwd, &host)))
        };
        Ok(Self {
            files: Arc::new(fs::FileTools::new(&cwd, &allow_paths, &protected, has_workspace)),
            servers: servers.into_iter().map(client).collect(),
            directory: Directory::default(),
            host,
            cwd,
            allow_paths,
            has_workspace,
            commands,
            functions,
        })
    }

    /// The servers whose name is the `SERVER` prefix of `tool`.
    pub fn servers_named_in(&self, tool: &str) -> impl Iterator<Item = &String> {
        self.servers
            .keys()
            .filter(move |server| tool.strip_prefix(*server).is_some_and(|rest| rest.starts_with('.')))
    }

    /// Concurrently starts the servers in `named` (or all), and ensures that their tool lists are current as of
    /// `since`.
    ///
    /// Once polled, the work continues even if the future is dropped.
    pub fn refresh(
        &self,
        named: Option<&BTreeSet<&String>>,
        since: Instant,
    ) -> impl Future<Output = ()> + use<> {
        let wanted = self.servers.iter().filter(|(name, _)| named.is_none_or(|named| named.contains(name)));
        let refreshing =
            join_all(wanted.map(|(_, client)| Arc::clone(client).refresh(since, named.is_some())));
        async move { _ = refreshing.await }
    }

    /// Returns a toolbox with the servers' latest tool lists, or `None` if they are unchanged.
    pub fn relisted(&self) -> Option<Self> {
        let offers = self.servers.iter().map(|(name, client)| (name.clone(), client.offer())).collect();
        (offers != self.directory.offers).then(|| Self {
            cwd: self.cwd.clone(),
            files: Arc::clone(&self.files),
            allow_paths: self.allow_paths.clone(),
            has_workspace: self.has_workspace,
            commands: self.commands.clone(),
            functions: self.functions.clone(),
            servers: self.servers.clone(),
            directory: Directory::new(offers, |name| self.is_own(name)),
            host: Arc::clone(&self.host),
        })
    }

    /// A toolbox with the same servers and commands, for a caller with these `functions` and `protected` paths.
    pub fn with(&self, functions: BTreeSet<String>, protected: &[PathBuf]) -> Result<Self, Error> {
        require_own_names(&self.commands, &functions)?;
        let is_own = |name: &str| self.is_own(name) || functions.contains(name);
        Ok(Self {
            cwd: self.cwd.clone(),
            files: Arc::new(fs::FileTools::new(&self.cwd, &self.allow_paths, protected, self.has_workspace)),
            allow_paths: self.allow_paths.clone(),
            has_workspace: self.has_workspace,
            commands: self.commands.clone(),
            servers: self.servers.clone(),
            directory: Directory::new(self.directory.offers.clone(), is_own),
            host: Arc::clone(&self.host),
            functions,
        })
    }

    /// Sets the host for servers that start from now on. Only the first call has an effect.
    pub fn serve(&self, host: Arc<dyn McpHost>) {
        self.host.get_or_init(|| host);
    }

    /// Returns the server's handshake response, starting the server if needed.
    pub async fn about(&self, server: &str) -> Result<Value, Error> {
        self.servers[server].about().await
    }

    /// Restarts the server if it has died, and lists its tools again if they may have changed.
    pub async fn refresh_if_stale(&self, server: &str) {
        self.servers[server].refresh_if_stale().await;
    }

    /// Forwards a request other than a tool call, and returns a JSON object with its `result` or `error`.
    pub async fn forward(
        &self,
        server: &str,
        method: &str,
        parameters: Value,
        relay: &Relay,
    ) -> Result<String, Error> {
        self.servers[server].forward(method, parameters, relay).await
    }

    /// Passes a notification on to each server that runs.
    pub async fn notify(&self, notification: &Value) {
        join_all(self.servers.values().map(|client| client.notify(notification))).await;
    }

    /// The tools of the MCP servers, sorted by server and name.
    pub fn listed(&self) -> &[ListedTool] {
        &self.directory.listed
    }

    /// For each server that is down, its name and the error that says why.
    pub fn missing(&self) -> impl Iterator<Item = (&String, Error)> {
        self.directory.offers.iter().filter_map(|(name, offer)| match offer {
            Offer::Nothing { reason } => Some((name, self.servers[name].unavailable(reason.clone()))),
            _ => None,
        })
    }

    /// Whether `tool` names a built-in, a command or an MCP tool.
    pub fn has(&self, tool: &str) -> bool {
        BuiltIn::NAMES.contains(&tool)
            || self.commands.contains_key(tool)
            || self.directory.get(tool).is_some()
    }

    /// Whether `tool` resolves the same way regardless of what other servers offer.
    pub fn is_settled(&self, tool: &str) -> bool {
        self.is_own(tool) || self.directory.has_full_name(tool)
    }

    /// Fails if `tool` is a `SERVER.TOOL` name shared by more than one tool.
    pub fn require_one(&self, tool: &str) -> Result<(), Error> {
        if self.directory.clashes.contains(tool) { Err(Error::NameTaken(tool.to_owned())) } else { Ok(()) }
    }

    fn is_own(&self, tool: &str) -> bool {
        BuiltIn::NAMES.contains(&tool) || self.commands.contains_key(tool) || self.functions.contains(tool)
    }

    /// Makes one call, once. Dropping the future abandons the call, which may still take effect.
    pub async fn call(&self, request: ToolRequest<'_>) -> Outcome {
        let outcome = match BuiltIn::read(request.tool, request.parameters) {
            Some(Ok(BuiltIn::File(_))) => Ok(Arc::clone(&self.files).call(request).await),
            Some(Ok(BuiltIn::Shell(call))) => command::run_shell(call, &self.cwd, request).await,
            Some(Ok(BuiltIn::Http(call))) => http::call(call, request).await,
            Some(Err(error)) => Err(Failure::unsent(error)),
            None => self.call_declared(request).await,
        };
        outcome.unwrap_or_else(Outcome::Failed)
    }

    async fn call_declared(&self, request: ToolRequest<'_>) -> Result<Outcome, Failure> {
        if let Some(tool) = self.commands.get(request.tool) {
            return command::run_tool(tool, &self.cwd, request).await;
        }
        let tool = self.directory.get(request.tool);
        let tool = tool.ok_or_else(|| Failure::unsent(format!("there is no tool `{}`", request.tool)))?;
        self.servers[&tool.server].call(tool, request).await
    }

    /// Saves what this call would replace, or returns `None` for a tool that replaces nothing. Blocks.
    pub fn save(&self, tool: &str, parameters: &Value) -> Result<Option<Saved>, Failure> {
        self.files.save(tool, parameters)
    }

    /// Adapts the saved copy of an attempt in doubt for a retry. Blocks.
    ///
    /// Returns `None` if the disk is neither as it was before that attempt nor as the attempt would leave it.
    pub fn reuse(&self, tool: &str, parameters: &Value, saved: Saved) -> Option<Saved> {
        self.files.reuse(tool, parameters, saved)
    }

    /// Undoes the call that `saved` was made for, unless its files have changed since. Blocks.
    ///
    /// It is safe to repeat, and does nothing if the call never took effect.
    pub fn restore(&self, saved: &Saved, keep: Option<&Keep<'_>>) -> Outcome {
        self.files.restore(saved, keep)
    }

    /// Simulates an `fs.*` call on `view`, and returns its result and changes, or why they cannot be predicted.
    pub fn foresee(
        &self,
        tool: &str,
        parameters: &Value,
        view: &mut View<'_>,
    ) -> Result<(Value, Vec<PathChange>), String> {
        self.files.foresee(tool, parameters, view)
    }

    /// Whether no plan may touch this path, which has no link among its folders.
    pub fn is_protected(&self, path: &Path) -> bool {
        self.files.is_protected(path)
    }

    /// Gives the MCP servers a moment to finish, and ends them. Dropping the toolbox ends them at once.
    pub async fn close(&self) {
        join_all(self.servers.values().map(|client| client.close())).await;
    }
}

fn require_own_names(
    commands: &BTreeMap<String, CommandTool>,
    functions: &BTreeSet<String>,
) -> Result<(), Error> {
    let taken = commands.keys().find(|name| functions.contains(*name));
    let built_in = || commands.keys().chain(functions).find(|name| BuiltIn::NAMES.contains(&name.as_str()));
    taken.or_else(built_in).map_or(Ok(()), |name| Err(Error::NameTaken(name.clone())))
}
