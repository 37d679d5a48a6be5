//! The live tools: those that a run can actually call, as opposed to those that a catalog only describes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use plangate_check::{Checker, McpServer};
use plangate_tools::{CommandTool, Config, ServerEntry, Toolbox};

use crate::files::DEFAULT_POLICIES;
use crate::secrets::Secrets;
use crate::{Catalog, Error, Gate, Plan, Result, Store, Tool, servers};

/// Long enough for `npx` or `uvx` to fetch a server.
const DEFAULT_START_TIMEOUT: Duration = Duration::from_secs(30);

/// The server name given to a program's function tools. They count as one server because they share its memory.
pub(crate) const FUNCTIONS: &str = "(functions)";

/// A snapshot of the callable tools, and a checker that knows only those.
pub(crate) struct Live {
    pub checker: Arc<Checker>,
    pub toolbox: Toolbox,
    /// For each MCP server that is down, the error that says why.
    pub missing: BTreeMap<String, String>,
    /// The secrets that were available when the environments of the command tools were filled in.
    secrets: Secrets,
    /// The base gate's snapshot, if this snapshot extends it.
    base: Option<Arc<Live>>,
    /// The digest under which these tools are stored. Set once they have been recorded.
    pub recorded_as: OnceLock<String>,
}

impl Gate {
    /// Returns the tools for a plan. Starts the servers that the plan's calls need, and fails if one is down.
    pub(crate) fn live_for(&self, plan: &Plan) -> Result<Arc<Live>> {
        let (live, tools) = self.reach_for(plan)?;
        tools.iter().try_for_each(|tool| live.require(tool))?;
        Ok(live)
    }

    /// Like [`Self::live_for`], but does not fail if a server is down. Also returns the names of the tools that may be
    /// on a server, for the caller to require.
    pub(crate) fn reach_for(&self, plan: &Plan) -> Result<(Arc<Live>, Vec<String>)> {
        if self.policy().mcp_servers.is_empty() || self.setup().delegates_all {
            return Ok((self.live()?, Vec::new()));
        }
        let (asked, mut tools) = (Instant::now(), tools_of(plan));
        let checker = Arc::clone(&self.reach(&tools, asked)?.checker);
        let without_undo: BTreeSet<_> =
            plan.steps.iter().filter(|step| step.undo.is_none()).map(|step| &step.call.tool).collect();
        let default_undo = |tool: &String| Some(checker.tool_policy(tool)?.undo.as_ref()?.tool.clone());
        let default_undos: Vec<_> = without_undo.into_iter().filter_map(default_undo).collect();
        tools.extend(default_undos.iter().map(String::as_str));
        Ok((self.reach(&tools, asked)?, tools.into_iter().map(str::to_owned).collect()))
    }

    /// Starts the servers that `tools` may belong to, and returns a snapshot with their tool lists no older than
    /// `asked`.
    ///
    /// A server that is down is not an error here. [`Live::require`] says whether that affects a given tool.
    pub(crate) fn reach(&self, tools: &BTreeSet<&str>, asked: Instant) -> Result<Arc<Live>> {
        let mut live = self.live()?;
        let named: BTreeSet<_> = tools.iter().flat_map(|tool| live.toolbox.servers_named_in(tool)).collect();
        if !named.is_empty() {
            self.wait_for(live.toolbox.refresh(Some(&named), asked))?;
            live = self.live()?;
        }
        // A tool name without a server prefix could belong to any server, so refresh them all.
        if tools.iter().any(|tool| live.is_bare(tool)) {
            self.wait_for(live.toolbox.refresh(None, asked))?;
            live = self.live()?;
        }
        Ok(live)
    }
}

impl Live {
    /// Builds a gate's first snapshot. Starts no server.
    pub fn new(gate: &Gate) -> Result<Self> {
        let (setup, secrets) = (gate.setup(), gate.secrets());
        let mut config = Config { cwd: setup.cwd.clone(), ..Config::default() };
        if !setup.delegates_all {
            configure(gate, &secrets, &mut config);
        }
        let toolbox = Toolbox::new(config).map_err(|error| Error::Tools(error.to_string()))?;
        Self::of(gate, toolbox, secrets)
    }

    /// Returns a new snapshot if the servers' latest tool lists differ from this snapshot's.
    pub fn relisted(&self, gate: &Gate) -> Result<Option<Self>> {
        self.toolbox.relisted().map(|toolbox| Self::of(gate, toolbox, self.secrets.clone())).transpose()
    }

    /// Builds a snapshot with the tools of `base` plus the gate's own functions.
    pub fn extending(gate: &Gate, base: Arc<Self>) -> Result<Self> {
        let toolbox = base.toolbox.with(gate.setup().functions.keys().cloned().collect(), &protected(gate));
        let live =
            Self::of(gate, toolbox.map_err(|error| Error::Tools(error.to_string()))?, base.secrets.clone())?;
        Ok(Self { base: Some(base), ..live })
    }

    pub fn extends(&self, base: &Arc<Self>) -> bool {
        self.base.as_ref().is_some_and(|own| Arc::ptr_eq(own, base))
    }

    fn of(gate: &Gate, toolbox: Toolbox, secrets: Secrets) -> Result<Self> {
        let (setup, policy) = (gate.setup(), gate.policy());
        let checker = if setup.delegates_all {
            Arc::clone(&setup.checker)
        } else {
            Arc::new(
                Checker::new(policy.clone(), Some(catalog(gate, &toolbox)?), setup.checker.world().clone())
                    .keeping(setup.checker.keeper().cloned()),
            )
        };
        let conceal = |(name, error): (&String, plangate_tools::Error)| {
            let error = gate.secrets().conceal_text(error.to_string());
            (name.clone(), servers::without_variables(&policy.mcp_servers[name], error))
        };
        let missing = toolbox.missing().map(conceal).collect();
        Ok(Self { checker, toolbox, missing, secrets, base: None, recorded_as: OnceLock::new() })
    }

    /// Fails if `tool` is, or may be, on a server that is down, or if two tools have that name.
    pub fn require(&self, tool: &str) -> Result<()> {
        self.toolbox.require_one(tool).map_err(|error| Error::Tools(error.to_string()))?;
        if self.toolbox.is_settled(tool) {
            return Ok(());
        }
        if let Some(error) = self.toolbox.servers_named_in(tool).find_map(|server| self.missing.get(server)) {
            return Err(Error::Tools(error.clone()));
        }
        // Without this test, the checker would match `SERVER.TOOL` to any tool that is named `TOOL`.
        if !self.toolbox.has(tool) && self.checker.tool(tool).is_some() {
            return Err(Error::Tools(format!("there is no tool `{tool}`: its server does not list it")));
        }
        if self.missing.is_empty() || !self.is_bare(tool) || self.toolbox.has(tool) {
            return Ok(());
        }
        Err(Error::Tools(format!("no server that is up has a tool `{tool}`, and {}", self.all_missing())))
    }

    /// Fails if `tool` is a command tool whose `env` needs a secret that is missing.
    pub fn require_env(&self, tool: &str) -> Result<()> {
        let command = self.checker.policy().tools.get(tool).filter(|_| self.toolbox.has(tool));
        command.map_or(Ok(()), |command| fill(&self.secrets, &command.env).map(drop))
    }

    /// Whether `tool` can only be an MCP tool's name without its server prefix.
    fn is_bare(&self, tool: &str) -> bool {
        !self.toolbox.is_settled(tool)
            && (self.toolbox.has(tool) || self.toolbox.servers_named_in(tool).next().is_none())
    }

    fn all_missing(&self) -> String {
        self.missing.values().map(String::as_str).collect::<Vec<_>>().join("; ")
    }
}

/// Returns the names of the tools in a plan's calls and undo calls.
pub(crate) fn tools_of(plan: &Plan) -> BTreeSet<&str> {
    let calls = plan.steps.iter().flat_map(|step| std::iter::once(&step.call).chain(step.undo.as_deref()));
    calls.map(|call| call.tool.as_str()).filter(|tool| !tool.is_empty()).collect()
}

fn configure(gate: &Gate, secrets: &Secrets, config: &mut Config) {
    for (name, tool) in &gate.policy().tools {
        if let Some(argv) = &tool.command {
            // A missing secret matters only to plans that call this tool, and `require_env` refuses those.
            let env = fill(secrets, &tool.env).unwrap_or_default();
            config.commands.insert(name.clone(), CommandTool { argv: argv.clone(), env });
        }
    }
    for (name, declared) in &gate.policy().mcp_servers {
        config.servers.insert(name.clone(), server(gate, declared));
    }
    config.functions = gate.setup().functions.keys().cloned().collect();
    let allowed = gate.checker().allowed_paths().unwrap_or_default();
    config.allow_paths = allowed.into_iter().map(|path| path.as_str().into()).collect();
    config.protected = protected(gate);
    config.has_workspace = gate.workspace().is_some();
}

/// Returns the paths that no plan may touch: the store and the policy, including their default paths even if no file
/// exists there yet.
fn protected(gate: &Gate) -> Vec<PathBuf> {
    let setup = gate.setup();
    let mut paths = Vec::from(DEFAULT_POLICIES.map(PathBuf::from));
    paths.extend(Store::at(Store::DEFAULT_PATH).files());
    paths.extend(setup.store.iter().flat_map(Store::files));
    paths.extend(setup.policy_paths.iter().chain(&setup.policy_files).cloned());
    paths.extend(gate.policy().rego_paths.iter().chain(&gate.policy().approval.signers).cloned());
    paths
}

fn server(gate: &Gate, declared: &McpServer) -> ServerEntry {
    let (secrets, entry) = (gate.secrets_later(), declared.clone());
    ServerEntry {
        resolve: Arc::new(move || servers::resolve(&entry, &secrets()).map_err(|error| error.to_string())),
        start_timeout: declared.start_timeout.unwrap_or(DEFAULT_START_TIMEOUT),
    }
}

fn fill<'a>(
    secrets: &Secrets,
    entries: impl IntoIterator<Item = (&'a String, &'a String)>,
) -> Result<BTreeMap<String, String>> {
    entries.into_iter().map(|(name, text)| Ok((name.clone(), secrets.fill(text)?))).collect()
}

/// Builds the live catalog: the functions, the MCP tools, and the command tools that the configured catalog describes.
fn catalog(gate: &Gate, toolbox: &Toolbox) -> Result<Catalog> {
    let (setup, policy) = (gate.setup(), gate.policy());
    let mut catalog = Catalog::default();
    for tool in setup.definitions.tools() {
        let mut tool = tool.clone();
        tool.server = Some(FUNCTIONS.to_owned());
        catalog.insert(tool);
    }
    let commands = policy.tools.iter().filter(|(_, tool)| tool.command.is_some());
    for tool in commands.filter_map(|(name, _)| setup.catalog.as_ref()?.get(name)) {
        catalog.insert(tool.clone());
    }
    for listed in toolbox.listed() {
        let mut tool = Tool::from_definition(listed.definition.clone())?;
        tool.aliases = listed.names();
        // An unnamed wrapped server has a stand-in name that says nothing about its tools, so do not prefix them.
        let is_unnamed = listed.server == servers::WRAPPED && policy.mcp_servers[&listed.server].is_wrapped;
        tool.name = tool.aliases.remove(if is_unnamed { tool.aliases.len() - 1 } else { 0 });
        tool.server = Some(listed.server.clone());
        tool.trusted = policy.mcp_servers.get(&listed.server).is_some_and(|server| server.trust_annotations);
        catalog.insert(tool);
    }
    Ok(catalog)
}
