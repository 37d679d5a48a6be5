//! Stores the tools that an agent had, so that its calls can be judged again or undone later.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use plangate_check::{Checker, EffectKind};
use plangate_machine::{Membership, State};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::digest::digest;
use crate::hook::folder_in;
use crate::live::{FUNCTIONS, Live};
use crate::store::Batch;
use crate::{Catalog, Context, Gate, History, Result, Store, Tool, files, servers};

/// An agent's tools. This is stored as JSON, so never rename a field.
#[derive(Default, Serialize, Deserialize)]
struct Setup {
    /// The command of the server given on the proxy's command line. Empty if there was none.
    command: Vec<String>,
    tools: Vec<StoredTool>,
}

#[derive(Serialize, Deserialize)]
struct StoredTool {
    definition: Value,
    aliases: Vec<String>,
    server: String,
}

/// A cache of checkers that combine a gate's policy with the tools and working directory of recorded calls. They start
/// no server.
pub(crate) struct RecordedCheckers<'a> {
    gate: &'a Gate,
    checkers: HashMap<(String, PathBuf), Arc<Checker>>,
}

impl Gate {
    /// Stores the tools of `live` if they are not stored yet, and returns the digest that identifies them.
    pub(crate) fn record_setup<'a>(&self, live: &'a Live) -> Result<&'a str> {
        if live.checker.is_for_host() {
            return Ok(Membership::HOSTED);
        }
        if let Some(digest) = live.recorded_as.get() {
            return Ok(digest);
        }
        let stored = |tool: &Tool| {
            Some(StoredTool {
                definition: tool.definition(),
                aliases: tool.aliases.clone(),
                server: tool.server.clone()?,
            })
        };
        let tools = live.checker.tools().filter_map(stored).collect();
        let (store, setup) =
            (self.store()?, Setup { command: servers::wrapped_command(self.policy()), tools });
        let digest = digest(&json!(setup))[..32].to_owned();
        store.append(Batch::of_notes(vec![store.setup_note(&digest, &setup)?]))?;
        Ok(live.recorded_as.get_or_init(|| digest))
    }
}

impl Store {
    /// Returns the command of the server that a proxy wrapped when it made this run's call, to pass to
    /// [`Builder::wrap`](crate::Builder::wrap).
    pub fn wrapped_command(&self, run: &History) -> Result<Vec<String>> {
        match run.state().submission.session.as_ref().filter(|session| session.is_wrapped) {
            Some(session) => Ok(self.setup::<Setup>(&session.setup)?.ok_or_else(|| self.unopened())?.command),
            None => Ok(Vec::new()),
        }
    }
}

impl<'a> RecordedCheckers<'a> {
    pub fn new(gate: &'a Gate) -> Self {
        Self { gate, checkers: HashMap::new() }
    }

    /// Returns the checker for a stored setup, or `None` if the store's key cannot decrypt the setup.
    pub fn checker(&mut self, setup: &str, cwd: &Path, context: &Context) -> Result<Option<Arc<Checker>>> {
        if setup == Membership::HOSTED {
            let checker =
                self.checker_of(Vec::new(), cwd)?.for_host(&folder_in(context).to_string_lossy(), &[]);
            return Ok(Some(Arc::new(checker)));
        }
        let key = (setup.to_owned(), cwd.to_owned());
        if !self.checkers.contains_key(&key) {
            let Some(Setup { tools, .. }) = self.gate.store()?.setup(setup)? else { return Ok(None) };
            self.checkers.insert(key.clone(), Arc::new(self.checker_of(tools, cwd)?));
        }
        Ok(self.checkers.get(&key).cloned())
    }

    /// Returns the checker for a recorded run. A plan's run records the schemas of its MCP tools but only the effects
    /// of its functions, so the functions' definitions are rebuilt from those effects.
    pub fn checker_for(&mut self, run: &State) -> Result<Option<Arc<Checker>>> {
        let terms = &run.terms;
        if let Some(session) = &run.submission.session {
            if run.is_hosted()
                && let Some(folder) = terms.workspace.as_ref().filter(|folder| folder.is_dir())
            {
                let checker =
                    self.checker_of(Vec::new(), &terms.cwd)?.keeping(Some(self.gate.workspace_at(folder)?));
                return Ok(Some(Arc::new(
                    checker.for_host(&folder_in(&run.submission.context).to_string_lossy(), &[]),
                )));
            }
            return self.checker(&session.setup, &terms.cwd, &run.submission.context);
        }
        let mut tools = HashMap::new();
        for (name, definition) in &terms.mcp_tools {
            let server =
                definition["name"].as_str().and_then(|name| name.split_once('.')).unwrap_or_default().0;
            tools.insert(
                name,
                StoredTool {
                    definition: definition.clone(),
                    aliases: vec![name.clone()],
                    server: server.to_owned(),
                },
            );
        }
        for (preview, step) in terms.previews.iter().zip(&terms.outline.steps) {
            for (call, outline) in
                [(&preview.call, &step.call)].into_iter().chain(preview.undo.iter().zip(&step.undo))
            {
                let is_known = self.gate.checker().tool(&call.tool).is_some();
                if !is_known && !tools.contains_key(&call.tool) {
                    let (kind, is_declared) = (outline.effect.kind, outline.effect.declared);
                    let hints = json!({"readOnlyHint": kind == EffectKind::Read, "destructiveHint": kind == EffectKind::Destructive});
                    let definition = json!({"name": call.tool, "annotations": is_declared.then_some(hints)});
                    tools.insert(
                        &call.tool,
                        StoredTool { definition, aliases: Vec::new(), server: FUNCTIONS.to_owned() },
                    );
                }
            }
        }
        self.checker_of(tools.into_values().collect(), &terms.cwd).map(|checker| Some(Arc::new(checker)))
    }

    fn checker_of(&self, tools: Vec<StoredTool>, cwd: &Path) -> Result<Checker> {
        let (policy, mut catalog): (_, Catalog) =
            (self.gate.policy(), self.gate.setup().catalog.clone().unwrap_or_default());
        for StoredTool { definition, aliases, server } in tools {
            let mut tool = Tool::from_definition(definition)?;
            tool.trusted = server == FUNCTIONS
                || policy.mcp_servers.get(&server).is_some_and(|server| server.trust_annotations);
            (tool.aliases, tool.server) = (aliases, Some(server));
            catalog.insert(tool);
        }
        let keeper = self.gate.setup().workspace.clone().map(|workspace| workspace as _);
        Ok(Checker::new(policy.clone(), Some(catalog), files::world(cwd)).keeping(keeper))
    }
}
