//! `Gate`, the entry point of the crate.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Instant;

use plangate_changes::Workspace;
use plangate_check::Checker;
use tokio::runtime::{Handle, Runtime};

use crate::call::Function;
use crate::digest::digest;
use crate::hook::folder_in;
use crate::live::Live;
use crate::outbox::Receiver;
use crate::secrets::Secrets;
use crate::{Builder, Catalog, Context, Error, Plan, Policy, Report, Result, Run, Store, Tool, servers};

/// A policy, its tools and, if runs are to be durable, a store. Clones share all three.
///
/// Its methods block. It owns a small tokio runtime, which is started when a tool first needs it.
#[derive(Clone)]
pub struct Gate(Arc<Shared>);

/// A snapshot of a gate's tools. Two snapshots are equal if the tools did not change between them.
#[derive(Clone)]
pub struct ToolSnapshot(Arc<Live>);

impl ToolSnapshot {
    /// The checker for these tools.
    pub fn checker(&self) -> &Arc<Checker> {
        &self.0.checker
    }
}

impl std::ops::Deref for ToolSnapshot {
    type Target = plangate_tools::Toolbox;

    fn deref(&self) -> &Self::Target {
        &self.0.toolbox
    }
}

impl PartialEq for ToolSnapshot {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

/// A gate's configuration, as resolved by the builder.
#[derive(Clone)]
pub(crate) struct Setup {
    pub checker: Arc<Checker>,
    pub store: Option<Store>,
    pub workspace: Option<Arc<Workspace>>,
    pub cwd: PathBuf,
    pub policy_paths: Vec<PathBuf>,
    pub policy_files: Vec<PathBuf>,
    pub catalog: Option<Catalog>,
    /// The schemas of `functions`.
    pub definitions: Catalog,
    pub functions: HashMap<String, Option<Function>>,
    pub delegates_all: bool,
    pub secrets: BTreeMap<String, String>,
}

struct Shared {
    setup: Setup,
    policy_digest: OnceLock<String>,
    receivers: OnceLock<Vec<Receiver>>,
    live: Mutex<Option<Arc<Live>>>,
    runtime: Mutex<Option<Runtime>>,
    /// The gate whose servers and runtime this one shares, if this one only adds functions or a store to it.
    base: Option<Gate>,
}

impl Gate {
    /// Returns a builder for a gate.
    pub fn builder() -> Builder {
        Builder::default()
    }

    pub(crate) fn new(setup: Setup) -> Self {
        let (policy_digest, live, runtime) = Default::default();
        Self(Arc::new(Shared { setup, policy_digest, receivers: OnceLock::new(), live, runtime, base: None }))
    }

    /// Returns a gate with extra function tools, whose calls the caller executes. It shares this gate's store and
    /// servers.
    #[must_use]
    #[doc(hidden)]
    pub fn declaring(&self, tools: impl IntoIterator<Item = Tool>) -> Self {
        let mut setup = self.setup().clone();
        for tool in tools {
            setup.functions.insert(tool.name.clone(), None);
            setup.definitions.insert(tool);
        }
        self.extended(setup)
    }

    /// Returns this gate with a store: its own if it has one, or else the one that the command line would use.
    #[must_use]
    #[doc(hidden)]
    pub fn durable(&self) -> Self {
        let store = self.setup().store.clone().unwrap_or_else(|| Store::of_policy(self.policy(), self.cwd()));
        self.extended(Setup { store: Some(store), ..self.setup().clone() })
    }

    fn extended(&self, setup: Setup) -> Self {
        let (policy_digest, live, runtime) = Default::default();
        let base = Some(self.0.base.as_ref().unwrap_or(self).clone());
        Self(Arc::new(Shared { setup, policy_digest, receivers: OnceLock::new(), live, runtime, base }))
    }

    /// Checks a plan against the tools that are known without starting any server.
    pub fn check(&self, plan: &Plan, context: Option<&Context>) -> Result<Report> {
        Ok(self.checker().check(plan, context)?)
    }

    /// The checker behind [`Self::check`].
    pub fn checker(&self) -> &Arc<Checker> {
        &self.setup().checker
    }

    /// Starts any MCP servers that are not running, and returns a checker for all the tools that a run can call.
    ///
    /// A server that is down is not an error: its tools are left out, and [`Self::missing_servers`] says why.
    pub fn connect(&self) -> Result<Arc<Checker>> {
        if !self.policy().mcp_servers.is_empty() {
            self.wait_for(self.live()?.toolbox.refresh(None, Instant::now()))?;
        }
        self.live_checker()
    }

    /// Like [`Self::connect`], but starts only the servers that this plan needs, and fails if one is down.
    pub fn connect_for(&self, plan: &Plan) -> Result<Arc<Checker>> {
        Ok(Arc::clone(&self.live_for(plan)?.checker))
    }

    /// Starts the MCP servers without waiting for them. Calls `on_missing` with the error of each server that fails.
    #[doc(hidden)]
    pub fn connect_in_background(&self, on_missing: fn(&str)) -> Result<()> {
        let (live, gate) = (self.live()?, Arc::downgrade(&self.0));
        if !self.policy().mcp_servers.is_empty() {
            let starting = live.toolbox.refresh(None, Instant::now());
            self.runtime()?.spawn(async move {
                starting.await;
                let missing = gate.upgrade().and_then(|shared| Self(shared).missing_servers().ok());
                missing.iter().flatten().for_each(|(_, error)| on_missing(error));
            });
        }
        Ok(())
    }

    /// Returns a checker that includes the tools of the servers that have answered so far. Starts no server.
    #[doc(hidden)]
    pub fn live_checker(&self) -> Result<Arc<Checker>> {
        Ok(Arc::clone(&self.live()?.checker))
    }

    /// Returns a snapshot of the tools, through which a proxy reaches the MCP servers. Starts no server.
    #[doc(hidden)]
    pub fn toolbox(&self) -> Result<ToolSnapshot> {
        self.live().map(ToolSnapshot)
    }

    /// Returns the error of each MCP server that was down when it was last tried, by server name.
    pub fn missing_servers(&self) -> Result<BTreeMap<String, String>> {
        Ok(self.live()?.missing.clone())
    }

    /// Stops the MCP servers after a short grace period. Dropping the gate's last clone stops them immediately.
    pub fn close(&self) {
        if let Some(base) = &self.0.base {
            return base.close();
        }
        let live = self.0.live.lock().unwrap_or_else(PoisonError::into_inner).take();
        if let Some(live) = live.filter(|_| !self.policy().mcp_servers.is_empty()) {
            // If the runtime cannot start, no server was started either, so ignore the error.
            let _ = self.wait_for(async move { live.toolbox.close().await });
        }
    }

    /// The policy.
    pub fn policy(&self) -> &Policy {
        self.checker().policy()
    }

    /// The SHA-256 of the policy's content.
    pub fn policy_digest(&self) -> &str {
        self.0.policy_digest.get_or_init(|| digest(&self.policy().fingerprint()))
    }

    /// Fails if the gate uses a feature that needs one machine's store or disk. For drivers that share runs among
    /// several machines.
    #[doc(hidden)]
    pub fn require_portable(&self) -> Result<()> {
        match self.policy().rolling_budgets().next() {
            Some(budget) => Err(Error::BudgetNeedsStore(budget.name.clone())),
            None if self.workspace().is_some() => Err(Error::NeedsStore("a `workspace`")),
            None if !self.policy().notify.is_empty() => Err(Error::NeedsStore("`notify`")),
            None if self.policy().approval.rehearse == Some(true) => {
                Err(Error::NeedsStore("`approval.rehearse`"))
            }
            None => Ok(()),
        }
    }

    /// The folder that a rollback can restore.
    pub fn workspace(&self) -> Option<&Path> {
        self.setup().workspace.as_ref().map(|workspace| &*workspace.root)
    }

    /// The working directory.
    pub fn cwd(&self) -> &Path {
        &self.setup().cwd
    }

    /// The `allowed_signers` file, if the policy names one.
    #[doc(hidden)]
    pub fn signers(&self) -> Option<PathBuf> {
        self.policy().approval.signers.as_ref().map(|path| self.cwd().join(path))
    }

    /// Returns the secrets that the policy lists, and the credentials that its servers get through `${VAR}`. Reads the
    /// environment on every call.
    pub fn secrets(&self) -> Secrets {
        let read =
            |name: &String| self.setup().secrets.get(name).cloned().or_else(|| std::env::var(name).ok());
        let listed = self.policy().secrets.iter().map(|name| (name.clone(), read(name)));
        Secrets::new(listed.chain(servers::credentials(self.policy())))
    }

    /// Returns the store, or an error if the gate has none.
    pub fn store(&self) -> Result<&Store> {
        self.setup().store.as_ref().ok_or(Error::NoStore)
    }

    /// Opens a stored run by its id, a unique prefix of the id, or `last`.
    pub fn open(&self, run: &str) -> Result<Run> {
        Run::load(self, self.store()?.find(run)?)
    }

    /// Whether `run` was checked in this gate's working directory and under its policy files, even if their contents
    /// have changed since.
    #[doc(hidden)]
    pub fn is_home_of(&self, run: &crate::History) -> bool {
        let terms = &run.state().terms;
        let is_wrapped = run.state().submission.session.as_ref().is_some_and(|session| session.is_wrapped);
        !is_wrapped
            && !run.state().is_hosted()
            && terms.cwd == self.cwd()
            && terms.policy_paths == self.setup().policy_paths
            && terms.workspace.as_deref().is_none_or(|own| Some(own) == self.workspace())
    }

    /// Builds the gate for a run in this gate's store, from the run's own folders, wrapped server and policy files. The
    /// policy files are read again.
    #[doc(hidden)]
    pub fn home_of(&self, run: &crate::History) -> Result<Self> {
        self.surroundings_of(run)?.policy_files(&run.state().terms.policy_paths).build()
    }

    /// Like `home_of`, but returns the builder before a policy is set.
    pub(crate) fn surroundings_of(&self, run: &crate::History) -> Result<Builder> {
        let (state, store) = (run.state(), self.store()?);
        let builder = Self::builder()
            .cwd(&state.terms.cwd)
            .workspace(state.terms.workspace.as_ref())
            .store(store.path());
        Ok(match state.is_hosted() {
            true => builder.for_host(folder_in(&state.submission.context), &[]),
            false => builder
                .wrap(store.wrapped_command(run)?)
                .local(state.terms.steps.iter().any(|step| step.is_covered)),
        })
    }

    pub(crate) fn receivers(&self) -> &[Receiver] {
        self.0.receivers.get_or_init(|| Receiver::all_of(self))
    }

    pub(crate) fn setup(&self) -> &Setup {
        &self.0.setup
    }

    /// Returns the tools as currently known. Starts no server.
    pub(crate) fn live(&self) -> Result<Arc<Live>> {
        let mut slot = self.0.live.lock().unwrap_or_else(PoisonError::into_inner);
        let newer = match &*slot {
            _ if let Some(base) = &self.0.base => match (&*slot, base.live()?) {
                (Some(live), base) if live.extends(&base) => return Ok(Arc::clone(live)),
                (_, base) => Live::extending(self, base)?,
            },
            None => Live::new(self)?,
            Some(live) => match live.relisted(self)? {
                None => return Ok(Arc::clone(live)),
                Some(newer) => newer,
            },
        };
        Ok(Arc::clone(slot.insert(Arc::new(newer))))
    }

    /// Returns a closure that calls [`Self::secrets`] without keeping the gate alive.
    pub(crate) fn secrets_later(&self) -> impl Fn() -> Secrets + use<> {
        let gate = Arc::downgrade(&self.0);
        move || gate.upgrade().map(|shared| Self(shared).secrets()).unwrap_or_default()
    }

    pub(crate) fn runtime(&self) -> Result<Handle> {
        if let Some(base) = &self.0.base {
            return base.runtime();
        }
        let mut slot = self.0.runtime.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(runtime) = &*slot {
            return Ok(runtime.handle().clone());
        }
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
        Ok(slot.insert(runtime.map_err(Error::system("start threads"))?).handle().clone())
    }

    /// Runs `work` on the gate's runtime and waits for it. Unlike `block_on`, this can be called inside a runtime.
    pub(crate) fn wait_for<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Result<T> {
        let (answer, answered) = std::sync::mpsc::channel();
        self.runtime()?.spawn(async move { answer.send(work.await) });
        answered.recv().map_err(|_| Error::Tools("the connection to the MCP servers broke down".to_owned()))
    }
}

/// A cache of the gates for a store's runs. Runs with the same policy and tools share a gate, and so its servers.
pub struct Homes<'a> {
    locator: &'a Gate,
    gates: HashMap<HomeKey, Gate>,
}

type HomeKey = (PathBuf, Vec<PathBuf>, Option<PathBuf>, Option<String>);

impl<'a> Homes<'a> {
    /// Creates an empty cache for the runs in `locator`'s store.
    pub fn new(locator: &'a Gate) -> Self {
        Self { locator, gates: HashMap::new() }
    }

    /// Returns the run's gate, building it with [`Gate::home_of`] on first use.
    pub fn of(&mut self, run: &crate::History) -> Result<&Gate> {
        let (terms, session) = (&run.state().terms, &run.state().submission.session);
        let key = (
            terms.cwd.clone(),
            terms.policy_paths.clone(),
            terms.workspace.clone(),
            session.as_ref().map(|own| own.setup.clone()),
        );
        Ok(match self.gates.entry(key) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(self.locator.home_of(run)?),
        })
    }
}

impl Drop for Homes<'_> {
    fn drop(&mut self) {
        self.gates.values().for_each(Gate::close);
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.live.get_mut().unwrap_or_else(PoisonError::into_inner).take();
        // Dropping a runtime normally would panic inside async code.
        if let Some(runtime) = self.runtime.get_mut().unwrap_or_else(PoisonError::into_inner).take() {
            runtime.shutdown_background();
        }
    }
}
