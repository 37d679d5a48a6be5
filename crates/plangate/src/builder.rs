//! The builder that configures a gate.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::FutureExt;
use plangate_check::Checker;
use serde_json::json;

use crate::call::Function;
use crate::files::Loaded;
use crate::gate::Setup;
use crate::{
    Call, Catalog, Error, Gate, InputError, IntoOutcome, Policy, Result, Store, Tool, effects, files, servers,
};

/// Configures a [`Gate`]. By default, it has the default policy, the built-in tools and no store.
#[derive(Default)]
#[must_use]
pub struct Builder {
    cwd: Option<PathBuf>,
    policy: Option<PolicySource>,
    catalog: Option<Catalog>,
    store: Option<StoreChoice>,
    functions: HashMap<String, Option<Function>>,
    definitions: Catalog,
    delegates_all: bool,
    secrets: BTreeMap<String, String>,
    wrapped: Vec<String>,
    is_wrapped_local: bool,
    workspace: Option<PathBuf>,
    /// The folder in which a coding agent makes the call, and the folders where the agent keeps its own files.
    host: Option<(String, Vec<String>)>,
}

enum PolicySource {
    Loaded(Box<Loaded>),
    Files(Vec<PathBuf>),
}

enum StoreChoice {
    At(PathBuf),
    OfPolicy,
}

impl Builder {
    /// Sets the working directory of checks and tools. Defaults to that of the process.
    pub fn cwd(self, cwd: impl Into<PathBuf>) -> Self {
        Self { cwd: Some(cwd.into()), ..self }
    }

    /// Uses a policy that is already loaded.
    pub fn policy(self, policy: Policy) -> Self {
        self.loaded_policy(Loaded { policy, ..Loaded::default() })
    }

    /// Uses a policy that is already loaded, with its catalog and the files that it came from.
    #[doc(hidden)]
    pub fn loaded_policy(self, loaded: Loaded) -> Self {
        Self { policy: Some(PolicySource::Loaded(Box::new(loaded))), ..self }
    }

    /// Loads the policy from these files and folders. If `paths` is empty, uses `plangate.yaml` if it exists.
    pub fn policy_files(self, paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self { policy: Some(PolicySource::Files(paths.into_iter().map(Into::into).collect())), ..self }
    }

    /// Sets tool schemas to check against, in addition to the policy's catalog. This makes no tool callable.
    pub fn catalog(self, catalog: Catalog) -> Self {
        Self { catalog: Some(catalog), ..self }
    }

    /// Makes runs durable in this SQLite file, which is created when the first run is submitted.
    pub fn store(self, path: impl Into<PathBuf>) -> Self {
        Self { store: Some(StoreChoice::At(path.into())), ..self }
    }

    /// Makes runs durable in the same store as the command line: the policy's `store`, or `.plangate/runs.db`.
    pub fn default_store(self) -> Self {
        Self { store: Some(StoreChoice::OfPolicy), ..self }
    }

    /// Adds a tool that is a closure. An `Err` is a known failure; a panic or a timeout is an unknown outcome.
    pub fn function<F, R>(mut self, name: &str, function: impl Fn(Call) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = R> + Send + 'static,
        R: IntoOutcome + 'static,
    {
        let function: Function = Arc::new(move |call| function(call).map(R::into_outcome).boxed());
        self.functions.insert(name.to_owned(), Some(function));
        self
    }

    /// Declares a function tool's schema. If no closure has that name, the caller must execute the tool's calls.
    pub fn declare(mut self, tool: Tool) -> Self {
        self.functions.entry(tool.name.clone()).or_default();
        self.definitions.insert(tool);
        self
    }

    /// Treats every tool as a function, whatever its name. No tool is built in, and no server is started.
    pub fn delegate_all(self) -> Self {
        Self { delegates_all: true, ..self }
    }

    /// Replaces the policy's MCP servers with the one that `command` starts, which inherits the whole environment.
    #[doc(hidden)]
    pub fn wrap(self, command: Vec<String>) -> Self {
        Self { wrapped: command, ..self }
    }

    /// Declares that the [wrapped](Self::wrap) server changes nothing but files on this machine.
    #[doc(hidden)]
    pub fn local(self, is_wrapped_local: bool) -> Self {
        Self { is_wrapped_local, ..self }
    }

    /// Sets the folder that a rollback can restore, overriding the policy's `workspace`.
    pub fn workspace(self, folder: Option<impl Into<PathBuf>>) -> Self {
        Self { workspace: folder.map(Into::into), ..self }
    }

    /// Configures the gate for a coding agent's call in `folder`. The policy's `workspace` is ignored, so only one set
    /// on this builder applies.
    pub(crate) fn for_host(self, folder: &Path, own_folders: &[String]) -> Self {
        Self {
            host: Some((folder.to_string_lossy().into_owned(), own_folders.to_vec())),
            ..self.delegate_all()
        }
    }

    /// Sets the value of a secret that the policy lists, overriding the environment.
    pub fn secret(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.secrets.insert(name.into(), value.into());
        self
    }

    /// Builds the gate, reading any policy files. Opens no store and starts no server.
    pub fn build(self) -> Result<Gate> {
        let cwd = self.cwd.unwrap_or_else(|| ".".into());
        let cwd = std::fs::canonicalize(&cwd).map_err(Error::system(format!("work in {}", cwd.display())))?;
        let Loaded { mut policy, mut catalog, files: policy_files, paths: policy_paths, .. } =
            match self.policy {
                None => Loaded::default(),
                Some(PolicySource::Loaded(loaded)) => *loaded,
                Some(PolicySource::Files(paths)) => files::load_policy(&paths, &cwd)?,
            };
        servers::wrap(&mut policy, &self.wrapped);
        policy
            .mcp_servers
            .values_mut()
            .filter(|server| server.is_wrapped)
            .for_each(|server| server.local = self.is_wrapped_local);
        if let Some(given) = self.catalog {
            catalog.get_or_insert_default().extend(given);
        }
        let paths = policy_paths.iter().chain(&policy.approval.signers).chain([&cwd]);
        if let Some(path) = paths.into_iter().find(|path| self.store.is_some() && path.to_str().is_none()) {
            return Err(InputError::new(format!(
                "the path {} is not UTF-8, so no run can record it",
                path.display()
            ))
            .into());
        }
        let mut functions = self.definitions;
        for name in self.functions.keys() {
            if functions.get(name).is_none() {
                let listed = catalog.as_ref().and_then(|catalog| catalog.get(name)).cloned();
                functions.insert(listed.map_or_else(|| Tool::from_definition(json!({"name": name})), Ok)?);
            }
        }
        let knows_all_tools =
            !self.functions.is_empty() && policy.mcp_servers.is_empty() && !self.delegates_all;
        if catalog.is_some() || knows_all_tools {
            catalog.get_or_insert_default().extend(functions.clone());
        }
        let store = self.store.map(|choice| match choice {
            StoreChoice::At(path) => Store::at(cwd.join(path)),
            StoreChoice::OfPolicy => Store::of_policy(&policy, &cwd),
        });
        let folder = match self.host {
            Some(_) => self.workspace,
            None => self.workspace.or(policy.workspace.clone()).filter(|_| !self.delegates_all),
        };
        let workspace =
            folder.map(|folder| effects::workspace(&folder, &cwd, &policy, store.as_ref())).transpose()?;
        let keeper = workspace.clone().map(|workspace| workspace as _);
        let mut checker = Checker::new(policy, catalog.clone(), files::world(&cwd)).keeping(keeper);
        if let Some((folder, own_folders)) = &self.host {
            checker = checker.for_host(folder, own_folders);
        }
        Ok(Gate::new(Setup {
            checker: Arc::new(checker),
            workspace,
            store,
            cwd,
            policy_paths,
            policy_files,
            catalog,
            definitions: functions,
            functions: self.functions,
            delegates_all: self.delegates_all,
            secrets: self.secrets,
        }))
    }
}
