//! A policy and a catalog, ready to check any number of plans.

use std::borrow::Cow;
use std::net::IpAddr;
use std::sync::Arc;

use plangate_shell::{ResolvedPath, World};
use serde_json::{Value, json};
use url::Url;

use crate::base::host::{host_matches, is_internal, is_internal_address};
use crate::base::url::{Destination, destinations};
use crate::policy::Allowed;
use crate::{BuiltIn, CallId, Catalog, Keeper, Plan, Policy, Schema, Tool};

/// Checks plans. It does no I/O, and can be shared between threads.
pub struct Checker {
    policy: Policy,
    /// The supplied catalog, plus the policy's `command` tools.
    catalog: Catalog,
    has_catalog: bool,
    is_plan_lint: bool,
    world: World,
    allow_paths: Allowed<ResolvedPath>,
    /// `allow_paths`, resolved the way the `fs.*` tools resolve paths.
    allow_files: Allowed<ResolvedPath>,
    sensitive_paths: Vec<(String, ResolvedPath)>,
    keeper: Option<Arc<dyn Keeper>>,
    host: Option<Host>,
}

/// The folders of a coding agent that executes its own calls.
struct Host {
    /// The working directory from which the policy's paths were resolved.
    project: ResolvedPath,
    own_folders: Vec<ResolvedPath>,
}

impl Checker {
    /// Creates a checker. With a `catalog`, any tool that is not in it, built in or a policy `command` is unknown.
    pub fn new(policy: Policy, catalog: Option<Catalog>, world: World) -> Self {
        let has_catalog = catalog.is_some();
        let mut catalog = catalog.unwrap_or_default();
        for (name, command) in policy.tools.iter().filter(|(_, tool)| tool.command.is_some()) {
            if catalog.get(name).is_none() || command.input_schema.is_some() {
                let definition = json!({"name": name, "description": command.description, "inputSchema": command.input_schema});
                catalog.insert(Tool::from_definition(definition).expect("the definition has a name"));
            }
        }
        let as_file =
            |path: &str| if path.contains('\\') { world.resolve_file(path) } else { world.resolve(path) };
        let mut sensitive_paths = Vec::new();
        for path in &policy.sensitive_paths {
            let resolved = world.resolve(path);
            // On Unix a `\` may be meant as part of a name, so such an entry covers both readings.
            if path.contains('\\') && !resolved.is_windows() {
                sensitive_paths.push((path.clone(), as_file(path)));
            }
            sensitive_paths.push((path.clone(), resolved));
        }
        Self {
            allow_paths: policy.allow_paths.map(|path| world.resolve(path)),
            allow_files: policy.allow_paths.map(|path| as_file(path)),
            sensitive_paths,
            policy,
            catalog,
            has_catalog,
            is_plan_lint: false,
            keeper: None,
            host: None,
            world,
        }
    }

    /// Sets the workspace. Destroying files that its checkpoints can restore raises no warning.
    #[must_use]
    pub fn keeping(self, keeper: Option<Arc<dyn Keeper>>) -> Self {
        Self { keeper, ..self }
    }

    /// The workspace, if one is set.
    pub fn keeper(&self) -> Option<&Arc<dyn Keeper>> {
        self.keeper.as_ref()
    }

    /// Adapts the checker to a coding agent that executes its own calls in `folder`. Policy paths are not re-resolved.
    ///
    /// Braces are then literal text, no tool is unknown, and the agent may use its `own_folders`.
    #[must_use]
    pub fn for_host(mut self, folder: &str, own_folders: &[String]) -> Self {
        let own_folders = own_folders.iter().map(|own| self.world.resolve(own)).collect();
        let folder = self.world.resolve(folder);
        let project = std::mem::replace(&mut self.world.cwd, folder);
        // The agent runs the call itself, so nothing could substitute a `{{secrets.NAME}}` for the literal.
        self.policy.switch_off_by_default("literal_credential");
        Self { host: Some(Host { project, own_folders }), has_catalog: false, ..self }
    }

    /// Whether it is [for a coding agent](Self::for_host).
    pub fn is_for_host(&self) -> bool {
        self.host.is_some()
    }

    /// Whether the path is where a coding agent keeps its plans or notes.
    pub(crate) fn is_the_hosts_own(&self, path: &ResolvedPath) -> bool {
        self.host.iter().flat_map(|host| &host.own_folders).any(|folder| path.is_within(folder))
    }

    /// The project folder, even if the call runs in one of its subfolders.
    pub(crate) fn project(&self) -> &ResolvedPath {
        self.host.as_ref().map_or(&self.world.cwd, |host| &host.project)
    }

    /// Uses Plan-Lint's meaning of Rego's `input.context`, which includes the plan's own `context`. The plan's author
    /// can then influence it, so do not use this for a plan that will run.
    pub fn for_plan_lint(self) -> Self {
        Self { is_plan_lint: true, ..self }
    }

    pub(crate) fn is_plan_lint(&self) -> bool {
        self.is_plan_lint
    }

    /// The policy.
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// The working directory and home folder that paths are resolved from.
    pub fn world(&self) -> &World {
        &self.world
    }

    /// The tool that a plan calls by this name.
    pub fn tool(&self, name: &str) -> Option<&Tool> {
        self.catalog
            .get(name)
            .or_else(|| built_in(name))
            .or_else(|| self.catalog.get(self.without_server(name)?))
    }

    /// Every tool that is known.
    pub fn tools(&self) -> impl Iterator<Item = &Tool> {
        self.catalog.tools().chain(Catalog::built_in().tools().filter(|tool| self.is_built_in(&tool.name)))
    }

    /// Returns the merged `tools:` entries that match this tool.
    pub fn tool_policy(&self, tool: &str) -> Option<Cow<'_, crate::ToolPolicy>> {
        self.policy.tool(self.names_of(tool).into_iter())
    }

    /// Returns the schema for a call's result: the policy's `expect` for the tool, combined with the step's own.
    pub fn expect(&self, plan: &Plan, id: CallId, compile: impl Fn(&Value) -> Schema) -> Option<Schema> {
        let names = self.names_of(&plan.call(id)?.tool).into_iter().chain(plan.short_name(id));
        let tool = self.policy.tool(names);
        let of_policy = tool.as_ref().and_then(|tool| tool.expect.as_ref());
        let own = plan.steps[id.step].expect.as_deref().filter(|own| !id.undo && Some(*own) != of_policy);
        of_policy.into_iter().chain(own).map(compile).reduce(Schema::and)
    }

    /// Returns the folders that every `allow_paths` list permits to the `fs.*` tools, or `None` if there is no list.
    pub fn allowed_paths(&self) -> Option<Vec<&ResolvedPath>> {
        let in_all = |path: &&ResolvedPath| self.allow_files.names(|folder| path.is_within(folder));
        self.allow_files.is_set().then(|| self.allow_files.entries().filter(in_all).collect())
    }

    /// Checks whether a request for the already checked URL `asked` may connect to `url` (perhaps a redirect target) at
    /// `address`. An internal address is allowed only if `asked` was visibly internal or the policy names the host.
    /// With no `address`, only the host name is checked.
    pub fn may_connect(&self, asked: &str, url: &Url, address: Option<IpAddr>) -> Result<(), String> {
        let [Destination::Host(host)] = &destinations(url.as_str())[..] else {
            return Err("the URL names no host".to_owned());
        };
        let (name, was_checked) =
            (host.to_string(), destinations(asked).contains(&Destination::Host(host.clone())));
        if !was_checked && self.policy.allow_hosts.refusing(|entry| host_matches(entry, &name)).is_some() {
            return Err(format!("the host `{name}` is not in `allow_hosts`"));
        }
        let is_meant = was_checked && is_internal(host)
            || self.policy.names_host(&name)
            || self.policy.rules.get("internal_url") == Some(&crate::Level::Off);
        if let Some(address) = address.filter(|&address| is_internal_address(address) && !is_meant) {
            return Err(format!(
                "`{name}` leads to the internal address {address}; name it in `allow_hosts` if that is meant"
            ));
        }
        Ok(())
    }

    /// The name as the plan writes it, then every other name that calls the same tool.
    pub(crate) fn names_of<'a>(&'a self, name: &'a str) -> Vec<&'a str> {
        let mut names = vec![name];
        for other in self.tool(name).into_iter().flat_map(Tool::names).chain(self.without_server(name)) {
            if !names.contains(&other) {
                names.push(other);
            }
        }
        names
    }

    pub(crate) fn has_catalog(&self) -> bool {
        self.has_catalog
    }

    pub(crate) fn is_built_in(&self, name: &str) -> bool {
        built_in(name).is_some() && self.catalog.get(name).is_none()
    }

    /// `TOOL`, if the name is `SERVER.TOOL` for a server of the policy.
    pub(crate) fn without_server<'a>(&self, name: &'a str) -> Option<&'a str> {
        self.policy
            .mcp_servers
            .keys()
            .find_map(|server| name.strip_prefix(server.as_str())?.strip_prefix('.'))
    }

    pub(crate) fn allow_paths(&self, is_file_tool: bool) -> &Allowed<ResolvedPath> {
        if is_file_tool { &self.allow_files } else { &self.allow_paths }
    }

    pub(crate) fn sensitive_paths(&self) -> &[(String, ResolvedPath)] {
        &self.sensitive_paths
    }
}

/// Looks up a built-in tool. Checks the name first, so that most plans never parse the built-in catalog.
fn built_in(name: &str) -> Option<&'static Tool> {
    BuiltIn::NAMES.contains(&name).then(|| Catalog::built_in().get(name))?
}
