//! The tools that a run can really call.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use futures_util::FutureExt;
use plangate_check::{Checker, McpServer};
use plangate_tools::{CommandTool, Config, Server, Toolbox};

use crate::files::DEFAULT_POLICIES;
use crate::{Catalog, Error, Gate, Result, Secrets, Store, Tool};

/// Connected tools, and a checker that knows no others.
pub(crate) struct Live {
    pub checker: Arc<Checker>,
    pub toolbox: Toolbox,
    /// The secrets that were there to hand to commands and servers.
    secrets: Secrets,
}

impl Live {
    pub fn connect(gate: &Gate) -> Result<Self> {
        let (setup, secrets) = (gate.setup(), gate.secrets());
        let mut config = Config { cwd: setup.cwd.clone(), ..Config::default() };
        if !setup.delegates_all {
            configure(gate, &secrets, &mut config)?;
        }
        let toolbox = if config.servers.is_empty() {
            Toolbox::connect(config).now_or_never().expect("only servers take time")
        } else {
            gate.wait_for(Toolbox::connect(config))?
        };
        let toolbox = toolbox.map_err(|error| Error::Tools(secrets.conceal_text(error.to_string())))?;
        if setup.delegates_all {
            return Ok(Self { checker: Arc::clone(&setup.checker), toolbox, secrets });
        }
        if let Some(name) = setup.functions.keys().find(|name| toolbox.has(name)) {
            return Err(Error::Tools(format!("two tools are named `{name}`: rename the function")));
        }
        let checker = Checker::new(
            gate.policy().clone(),
            Some(catalog(gate, &toolbox)?),
            setup.checker.world().clone(),
        );
        Ok(Self { checker: Arc::new(checker), toolbox, secrets })
    }

    /// Refuses a command that lacks a secret of its `env`.
    pub fn require_env(&self, tool: &str) -> Result<()> {
        let command = self.checker.policy().tools.get(tool).filter(|_| self.toolbox.has(tool));
        command.map_or(Ok(()), |command| fill(&self.secrets, &command.env).map(drop))
    }
}

fn configure(gate: &Gate, secrets: &Secrets, config: &mut Config) -> Result<()> {
    for (name, tool) in &gate.policy().tools {
        if let Some(argv) = &tool.command {
            // A missing secret matters only to the plans that call this tool, which `require_env` stops.
            let env = fill(secrets, &tool.env).unwrap_or_default();
            config.commands.insert(name.clone(), CommandTool { argv: argv.clone(), env });
        }
    }
    for (name, declared) in &gate.policy().mcp_servers {
        config.servers.insert(name.clone(), server(declared, secrets)?);
    }
    let allowed = gate.checker().allowed_paths().unwrap_or_default();
    config.allow_paths = allowed.into_iter().map(|path| path.as_str().into()).collect();
    config.protected = protected(gate);
    Ok(())
}

/// What no plan may touch: the store and the policy, also where there is none yet.
fn protected(gate: &Gate) -> Vec<PathBuf> {
    let setup = gate.setup();
    let mut paths = Vec::from(DEFAULT_POLICIES.map(PathBuf::from));
    paths.extend(Store::at(Store::DEFAULT_PATH).files());
    paths.extend(setup.store.iter().flat_map(Store::files));
    paths.extend(setup.policy_paths.iter().chain(&setup.policy_files).cloned());
    paths.extend(gate.policy().rego_paths.iter().chain(&gate.policy().approval.signers).cloned());
    paths
}

fn server(declared: &McpServer, secrets: &Secrets) -> Result<Server> {
    Ok(match &declared.url {
        Some(url) => Server::Http { url: secrets.fill(url)?, headers: fill(secrets, &declared.headers)? },
        None => Server::Stdio {
            command: declared.command.clone().unwrap_or_default(),
            args: declared.args.iter().map(|word| secrets.fill(word)).collect::<Result<_>>()?,
            env: fill(secrets, &declared.env)?,
            cwd: declared.cwd.clone(),
        },
    })
}

fn fill<'a>(
    secrets: &Secrets,
    entries: impl IntoIterator<Item = (&'a String, &'a String)>,
) -> Result<BTreeMap<String, String>> {
    entries.into_iter().map(|(name, text)| Ok((name.clone(), secrets.fill(text)?))).collect()
}

/// Functions and MCP tools, and what the policy's own catalog says of its commands.
fn catalog(gate: &Gate, toolbox: &Toolbox) -> Result<Catalog> {
    let (setup, policy) = (gate.setup(), gate.policy());
    let mut catalog = setup.definitions.clone();
    let commands = policy.tools.iter().filter(|(_, tool)| tool.command.is_some());
    for tool in commands.filter_map(|(name, _)| setup.catalog.as_ref()?.get(name)) {
        catalog.insert(tool.clone());
    }
    for listed in toolbox.listed() {
        let mut tool = Tool::from_definition(listed.definition.clone())?;
        tool.aliases = listed.names();
        tool.name = tool.aliases.remove(0);
        tool.trusted = policy.mcp_servers.get(&listed.server).is_some_and(|server| server.trust_annotations);
        catalog.insert(tool);
    }
    Ok(catalog)
}
