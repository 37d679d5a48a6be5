//! The policy: what the operator allows, and what they know about the tools.

pub(crate) mod budget;
pub(crate) mod built_in;
pub(crate) mod catalog;
pub(crate) mod checker;
mod file;
pub(crate) mod keeper;
mod merge;
pub(crate) mod notify;
mod parse;
pub(crate) mod pattern;
pub(crate) mod role;
mod stray;

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use plangate_rego::{Module, Policies};
use serde_json::{Value, json};

pub(crate) use file::PolicyFile;
pub use file::{ApprovalPolicy, AutoApproval, Level, McpServer, ToolPolicy};
use pattern::Pattern;

use crate::base::tables::{DANGEROUS_OPERATIONS, SENSITIVE_PATHS};
use crate::base::text::{glob_matches, names_tool};
use crate::{Budget, InputError, Period};

/// Any number of YAML and Rego files, merged and compiled.
#[derive(Clone)]
pub struct Policy {
    /// What tools are and how they run, by name or pattern.
    pub tools: IndexMap<String, ToolPolicy>,
    /// MCP servers, by name.
    pub mcp_servers: IndexMap<String, McpServer>,
    /// The environment variables that `{{secrets.NAME}}` may read.
    pub secrets: Vec<String>,
    /// Who approves a run.
    pub approval: ApprovalPolicy,
    /// Limits across calls.
    pub budgets: Vec<Budget>,
    /// Webhooks to call when a run reaches a status.
    pub notify: Vec<notify::Webhook>,
    /// The journal's file.
    pub store: Option<PathBuf>,
    /// The folder that plangate can roll back, as written in the policy.
    pub workspace: Option<PathBuf>,
    /// The path of the tool catalog. The policy loader reads the file.
    pub catalog: Option<PathBuf>,
    /// The paths of Rego files and folders. The policy loader reads them.
    pub rego_paths: Vec<PathBuf>,
    /// Words in a tool's name to warn about, the built-in ones first.
    pub dangerous_operations: Vec<String>,
    /// Paths to warn about, the built-in ones first.
    pub sensitive_paths: Vec<String>,
    /// The risk score at which a plan is invalid; 0.8 by default.
    pub fail_risk_threshold: Option<f64>,
    pub(crate) allow_tools: Allowed<String>,
    pub(crate) deny_tools: Vec<String>,
    pub(crate) allow_commands: Allowed<String>,
    pub(crate) deny_commands: Vec<String>,
    pub(crate) commands: IndexMap<String, crate::EffectKind>,
    pub(crate) allow_paths: Allowed<String>,
    pub(crate) allow_hosts: Allowed<String>,
    pub(crate) allow_tokens: Allowed<Pattern>,
    pub(crate) deny_tokens: Vec<Pattern>,
    pub(crate) known_recipients: Vec<String>,
    pub(crate) bounds: IndexMap<String, [f64; 2]>,
    pub(crate) max_steps: Option<usize>,
    pub(crate) max_transaction_amount: Option<f64>,
    pub(crate) risk_weights: IndexMap<String, f64>,
    pub(crate) rules: IndexMap<String, Level>,
    pub(crate) rego: Option<Policies>,
    /// Each file's data and each Rego text, as written.
    content: Vec<Value>,
}

/// The allow lists of several files. Something is allowed if each of them allows it.
#[derive(Clone, Debug)]
pub(crate) struct Allowed<T>(Vec<Vec<T>>);

impl Default for Policy {
    fn default() -> Self {
        let owned = |names: &[&str]| names.iter().map(|name| (*name).to_owned()).collect();
        Self {
            tools: IndexMap::new(),
            mcp_servers: IndexMap::new(),
            secrets: Vec::new(),
            approval: ApprovalPolicy::default(),
            budgets: Vec::new(),
            notify: Vec::new(),
            known_recipients: Vec::new(),
            store: None,
            workspace: None,
            catalog: None,
            rego_paths: Vec::new(),
            dangerous_operations: owned(DANGEROUS_OPERATIONS),
            sensitive_paths: owned(SENSITIVE_PATHS),
            fail_risk_threshold: None,
            allow_tools: Allowed(Vec::new()),
            deny_tools: Vec::new(),
            allow_commands: Allowed(Vec::new()),
            deny_commands: Vec::new(),
            commands: IndexMap::new(),
            allow_paths: Allowed(Vec::new()),
            allow_hosts: Allowed(Vec::new()),
            allow_tokens: Allowed(Vec::new()),
            deny_tokens: Vec::new(),
            bounds: IndexMap::new(),
            max_steps: None,
            max_transaction_amount: None,
            risk_weights: IndexMap::new(),
            rules: IndexMap::new(),
            rego: None,
            content: Vec::new(),
        }
    }
}

impl Policy {
    /// Whether a check runs any Rego.
    pub fn has_rego(&self) -> bool {
        self.rego.is_some()
    }

    /// Turns a rule off, unless the policy sets its level explicitly.
    pub(crate) fn switch_off_by_default(&mut self, rule: &str) {
        self.rules.entry(rule.to_owned()).or_insert(Level::Off);
    }

    /// The budgets that add up over a rolling time.
    pub fn rolling_budgets(&self) -> impl Iterator<Item = &Budget> {
        self.budgets.iter().filter(|budget| matches!(budget.per, Period::Rolling(_)))
    }

    /// Merges in one file's data. `rules` are the names of the built-in rules.
    pub(crate) fn merge_value(
        &mut self,
        value: Value,
        folder: &Path,
        rules: &[&str],
    ) -> Result<(), InputError> {
        self.merge(parse::file(value.clone(), rules)?, folder)?;
        self.content.push(value);
        Ok(())
    }

    /// Compiles the Rego, and refuses settings that could have no effect.
    pub(crate) fn complete(&mut self, rego: &[Module], rules: &[&str]) -> Result<(), InputError> {
        if !rego.is_empty() {
            self.rego = Some(Policies::compile(rego)?);
            self.content.extend(rego.iter().map(|module| Value::from(module.text.replace("\r\n", "\n"))));
        }
        if self.approval.quorum.is_some() && self.approval.signers.is_none() {
            return Err(InputError::new(
                "`approval.quorum` needs `approval.signers`, the keys that may sign",
            ));
        }
        for (name, tool) in self.tools.iter().filter(|(_, tool)| tool.command.is_none()) {
            if tool.input_schema.is_some() {
                let message = format!("the `input_schema` of `{name}` checks nothing without a `command`");
                return Err(InputError::new(message).help("give other tools their schemas in a `catalog`"));
            }
            if !tool.env.is_empty() {
                return Err(InputError::new(format!(
                    "the `env` of `{name}` reaches nothing without a `command`"
                )));
            }
        }
        let tool_rules = self.tools.values().flat_map(|tool| tool.rules.keys());
        let weights = self.risk_weights.keys().filter(|name| *name != "tool_write");
        let mut names = self.rules.keys().chain(tool_rules).chain(weights);
        let is_known =
            |name: &str| rules.contains(&name) || rego.iter().any(|module| module.text.contains(name));
        match names.find(|name| !is_known(name)) {
            Some(name) => Err(InputError::new(format!("the policy names an unknown rule, `{name}`"))
                .help("`plangate explain` lists the rules")
                .suggest(name, rules.iter().copied())),
            None => Ok(()),
        }
    }

    /// Returns the policy content that an approval is bound to. It ignores formatting and file locations.
    pub fn fingerprint(&self) -> Value {
        let defaults = Self::default();
        let changed = |own: &Vec<String>, default: &Vec<String>| -> Vec<String> {
            let missing_in = |one: &Vec<String>, other: &Vec<String>| -> Vec<String> {
                other.iter().filter(|entry| !one.contains(entry)).cloned().collect()
            };
            [missing_in(own, default), missing_in(default, own)].concat()
        };
        json!({
            "files": self.content,
            "dangerous_operations": changed(&self.dangerous_operations, &defaults.dangerous_operations),
            "sensitive_paths": changed(&self.sensitive_paths, &defaults.sensitive_paths),
        })
    }

    /// Whether `allow_hosts` allows this host by an entry other than a bare `*`.
    pub(crate) fn names_host(&self, host: &str) -> bool {
        self.allow_hosts.names(|entry| entry != "*" && crate::base::host::host_matches(entry, host))
    }

    /// Whether `known_recipients` lists this payee or address, or `allow_hosts` names the host of the address.
    pub(crate) fn knows_recipient(&self, name: &str) -> bool {
        let spelt = |text: &str| text.to_lowercase().replace(' ', "");
        let name = spelt(name);
        self.known_recipients.iter().any(|entry| glob_matches(&spelt(entry), &name))
            || name.rsplit_once('@').is_some_and(|(_, host)| self.names_host(host))
    }

    /// Merges the `tools:` entries that match any of `names`. An exact name outranks a pattern, and a longer pattern a
    /// shorter one.
    pub(crate) fn tool<'a>(
        &self,
        names: impl Iterator<Item = &'a str> + Clone,
    ) -> Option<Cow<'_, ToolPolicy>> {
        let mut matching: Vec<_> = self
            .tools
            .iter()
            .filter(|(pattern, _)| names.clone().any(|name| names_tool(pattern, name)))
            .collect();
        matching.sort_by_key(|(pattern, _)| (pattern.contains('*'), std::cmp::Reverse(pattern.len())));
        matching.into_iter().map(|(_, tool)| Cow::Borrowed(tool)).reduce(|mut closer, wider| {
            // On a conflict, the more specific entry wins.
            let _ = closer.to_mut().fill_from(wider.into_owned());
            closer
        })
    }
}

impl<T> Allowed<T> {
    pub fn is_set(&self) -> bool {
        !self.0.is_empty()
    }

    /// Returns the first list that has no entry matching `admits`.
    pub fn refusing(&self, admits: impl Fn(&T) -> bool) -> Option<&[T]> {
        self.0.iter().find(|list| !list.iter().any(&admits)).map(Vec::as_slice)
    }

    /// Whether there is at least one list, and every list has an entry matching `admits`.
    pub fn names(&self, admits: impl Fn(&T) -> bool) -> bool {
        self.is_set() && self.refusing(admits).is_none()
    }

    pub fn map<U>(&self, convert: impl Fn(&T) -> U) -> Allowed<U> {
        Allowed(self.0.iter().map(|list| list.iter().map(&convert).collect()).collect())
    }

    pub fn entries(&self) -> impl Iterator<Item = &T> {
        self.0.iter().flatten()
    }

    fn add(&mut self, list: Option<Vec<T>>) {
        self.0.extend(list);
    }
}

/// Maps plan-lint's name for a risk weight to plangate's rule name.
fn weight_name(name: &str) -> &str {
    match name {
        "tool_deny" => "unauthorized_tool",
        "bound_violation" => "parameter_bounds",
        "loop" | "loop_detected" => "dependency_cycle",
        "max_steps_exceeded" => "too_many_steps",
        "schema_invalid" => "invalid_parameters",
        other => other,
    }
}

/// Normalizes an `allow_hosts` entry to the form that the URL parser produces. `None` if it is invalid.
fn host_pattern(entry: &str) -> Option<String> {
    let entry = entry.trim();
    if let Some(domain) = entry.strip_prefix("*.") {
        return Some(format!("*.{}", host_pattern(domain)?));
    }
    let bracketed = entry.parse::<std::net::Ipv6Addr>().map(|address| format!("[{address}]"));
    let host = url::Host::parse(bracketed.as_deref().unwrap_or(entry)).ok()?.to_string();
    (entry == "*" || !host.contains('*')).then(|| host.trim_end_matches('.').to_owned())
}
