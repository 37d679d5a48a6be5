//! Finds the tool that a name means, and hands it the call.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use futures_util::future::{join_all, try_join_all};
use serde_json::Value;

use crate::builtin::Builtin;
use crate::{CommandTool, Config, Error, Failure, Outcome, Request, Saved, command, fs, http, mcp};

/// All the tools of one policy. Concurrent runs can share it.
pub struct Toolbox {
    cwd: PathBuf,
    files: Arc<fs::Files>,
    commands: BTreeMap<String, CommandTool>,
    servers: BTreeMap<String, mcp::Client>,
    listed: Vec<Listed>,
    /// Each name of an MCP tool, with its place in `listed`.
    listed_by_name: HashMap<String, usize>,
}

/// A tool that an MCP server offers.
#[derive(Clone, Debug, PartialEq)]
pub struct Listed {
    /// The server's name.
    pub server: String,
    /// The tool's name on that server.
    pub name: String,
    /// The tool's entry in `tools/list`.
    pub definition: Value,
    answers_to_bare_name: bool,
}

impl Listed {
    /// The names that call it: `SERVER.TOOL`, then `TOOL` if no other tool has that name.
    pub fn names(&self) -> Vec<String> {
        let bare = self.answers_to_bare_name.then(|| self.name.clone());
        std::iter::once(self.full_name()).chain(bare).collect()
    }

    fn full_name(&self) -> String {
        format!("{}.{}", self.server, self.name)
    }
}

impl Toolbox {
    /// Starts the MCP servers, side by side, and lists their tools.
    pub async fn connect(config: Config) -> Result<Self, Error> {
        let Config { cwd, allow_paths, protected, commands, servers } = config;
        let cwd = std::fs::metadata(&cwd)
            .and_then(|_| std::path::absolute(&cwd))
            .map_err(|reason| Error::WorkingDirectory { path: cwd, reason })?;
        if let Some(name) = commands.keys().find(|name| Builtin::named(name).is_some()) {
            return Err(Error::NameTaken(name.clone()));
        }
        let starting = servers.into_iter().map(|(name, server)| mcp::Client::connect(name, server, &cwd));
        let started = try_join_all(starting).await?;
        let mut toolbox = Self {
            files: Arc::new(fs::Files::new(&cwd, &allow_paths, &protected)),
            cwd,
            commands,
            servers: BTreeMap::new(),
            listed: Vec::new(),
            listed_by_name: HashMap::new(),
        };
        for (client, tools) in started {
            toolbox.add_server(client, tools)?;
        }
        toolbox.add_bare_names();
        Ok(toolbox)
    }

    fn add_server(&mut self, client: mcp::Client, tools: mcp::Tools) -> Result<(), Error> {
        let server = client.name().to_owned();
        for (name, definition) in tools {
            let tool = Listed { server: server.clone(), name, definition, answers_to_bare_name: false };
            if self.has(&tool.full_name()) {
                return Err(Error::NameTaken(tool.full_name()));
            }
            self.listed_by_name.insert(tool.full_name(), self.listed.len());
            self.listed.push(tool);
        }
        self.servers.insert(server, client);
        Ok(())
    }

    fn add_bare_names(&mut self) {
        let mut places: HashMap<String, Vec<usize>> = HashMap::new();
        for (place, tool) in self.listed.iter().enumerate() {
            places.entry(tool.name.clone()).or_default().push(place);
        }
        for (name, places) in places {
            if let [place] = places[..]
                && !self.has(&name)
            {
                self.listed[place].answers_to_bare_name = true;
                self.listed_by_name.insert(name, place);
            }
        }
    }

    /// The tools of the MCP servers, sorted by server and name.
    pub fn listed(&self) -> &[Listed] {
        &self.listed
    }

    /// Whether `tool` names a built-in, a command or an MCP tool.
    pub fn has(&self, tool: &str) -> bool {
        Builtin::named(tool).is_some()
            || self.commands.contains_key(tool)
            || self.listed_by_name.contains_key(tool)
    }

    /// Makes one call, once. Dropping the future abandons the call, which may still take effect.
    pub async fn call(&self, request: Request<'_>) -> Outcome {
        let outcome = match Builtin::named(request.tool) {
            Some(Builtin::Fs(tool)) => Ok(Arc::clone(&self.files).call(tool, request).await),
            Some(Builtin::Shell) => command::run_shell(&self.cwd, request).await,
            Some(Builtin::Http) => http::call(request).await,
            None => self.call_declared(request).await,
        };
        outcome.unwrap_or_else(Outcome::Failed)
    }

    async fn call_declared(&self, request: Request<'_>) -> Result<Outcome, Failure> {
        if let Some(tool) = self.commands.get(request.tool) {
            return command::run_tool(tool, &self.cwd, request).await;
        }
        let place = self.listed_by_name.get(request.tool);
        let place = place.ok_or_else(|| Failure::unsent(format!("there is no tool `{}`", request.tool)))?;
        let tool = &self.listed[*place];
        self.servers[&tool.server].call(tool, request).await
    }

    /// Saves what this call would replace, or gives `None` for a tool that replaces nothing. Blocks.
    pub fn save(&self, tool: &str, parameters: &Value) -> Result<Option<Saved>, Failure> {
        match Builtin::named(tool) {
            Some(Builtin::Fs(tool)) => self.files.save(tool, parameters),
            _ => Ok(None),
        }
    }

    /// Undoes the call that `saved` was made for, unless its files have changed since. Blocks.
    ///
    /// It is safe to repeat, and does nothing if the call never took effect.
    pub fn restore(&self, saved: &Saved) -> Outcome {
        self.files.restore(saved)
    }

    /// Gives the MCP servers a moment to finish, and ends them. Dropping the toolbox ends them at once.
    pub async fn close(&self) {
        join_all(self.servers.values().map(mcp::Client::close)).await;
    }
}
