//! The built-in rules. Each is one file, with its explanation, a failing plan and the repair.

mod findings;
pub(crate) mod rego;

use std::fmt::Write;

pub(crate) use findings::Findings;

use crate::facts::compute::Clause;
use crate::facts::{CallFacts, PlanFacts};
use crate::memory::TracedCall;
use crate::memory::labels::Tracer;
use crate::{Level, Severity};

mod budget_exceeded;
mod command_injection;
mod dangerous_operation;
mod denied_pattern;
mod dependency_cycle;
mod destructive_command;
mod destructive_sql;
mod duplicate_step_id;
mod excessive_transaction_amount;
mod exposed_session;
mod host_not_allowed;
mod internal_url;
mod invalid_dependency;
mod invalid_parameters;
mod invalid_reference;
mod irreversible_step;
mod literal_credential;
mod misplaced_secret;
mod parameter_bounds;
mod path_outside_allowed;
mod raw_secret;
mod remote_code_execution;
mod risky_command;
mod sensitive_data_exposure;
mod sensitive_path;
mod sql_injection_detection;
mod sql_write_in_read_only;
mod too_many_steps;
mod unauthorized_command;
mod unauthorized_tool;
mod unchecked_value;
mod unknown_tool;
mod untrusted_control;

/// Every built-in rule.
pub static ALL: &[Rule] = &[
    duplicate_step_id::RULE,
    invalid_dependency::RULE,
    dependency_cycle::RULE,
    invalid_reference::RULE,
    too_many_steps::RULE,
    unauthorized_tool::RULE,
    unauthorized_command::RULE,
    unknown_tool::RULE,
    invalid_parameters::RULE,
    parameter_bounds::RULE,
    denied_pattern::RULE,
    excessive_transaction_amount::RULE,
    budget_exceeded::RULE,
    sql_injection_detection::RULE,
    sql_write_in_read_only::RULE,
    destructive_sql::RULE,
    command_injection::RULE,
    destructive_command::RULE,
    risky_command::RULE,
    remote_code_execution::RULE,
    sensitive_path::RULE,
    path_outside_allowed::RULE,
    internal_url::RULE,
    host_not_allowed::RULE,
    raw_secret::RULE,
    literal_credential::RULE,
    sensitive_data_exposure::RULE,
    untrusted_control::RULE,
    exposed_session::RULE,
    misplaced_secret::RULE,
    dangerous_operation::RULE,
    irreversible_step::RULE,
    unchecked_value::RULE,
];

/// Imports shared by the rule files.
mod prelude {
    pub(super) use super::{Check, Example, Findings, Rule};
    pub(super) use crate::base::tables::Class;
    pub(super) use crate::base::text::{capitalized, counted, listed, short_id};
    pub(super) use crate::facts::compute::Clause;
    pub(super) use crate::facts::{CallFacts, PlanFacts, UNKNOWN};
    pub(super) use crate::memory::TracedCall;
    pub(super) use crate::memory::labels::Tracer;
    pub(super) use crate::{EffectKind, Finding, Level, ParameterRole, Severity};
}

/// A built-in rule.
pub struct Rule {
    /// The name in reports and policies.
    pub name: &'static str,
    /// The level of its findings, unless a policy overrides it.
    pub level: Level,
    /// The severity of its findings.
    pub severity: Severity,
    /// The category of its findings, such as `security`.
    pub category: &'static str,
    /// When it fires, in a sentence.
    pub summary: &'static str,
    /// The details of when it fires, and why.
    pub explanation: &'static str,
    /// A plan that it fires on, and the repair.
    pub example: Example,
    pub(crate) check: Check,
}

/// A rule's example, in YAML.
pub struct Example {
    /// The policy that the rule needs, if any.
    pub policy: &'static str,
    /// The catalog that the rule needs, if any.
    pub tools: &'static str,
    /// For a rule about sessions, the earlier calls and their results. `PLACEHOLDER` in the steps then stands for the
    /// placeholder that the agent was given.
    pub earlier: &'static str,
    /// Steps that the rule fires on.
    pub failing: &'static str,
    /// The same steps, repaired.
    pub repaired: &'static str,
}

type CheckClause = fn(Tracer<'_>, &Clause<'_>, &mut Findings);

pub(crate) enum Check {
    /// Runs once, on the plan as it is written.
    Plan(fn(PlanFacts<'_>, &mut Findings)),
    /// Runs on each call and undo, and again on their real values just before they are made.
    Call(fn(&CallFacts<'_>, &mut Findings)),
    /// Combines `Plan` and `Call`.
    Both(fn(PlanFacts<'_>, &mut Findings), fn(&CallFacts<'_>, &mut Findings)),
    /// Like `Call`, for a rule that also needs labels or the history of earlier calls.
    Traced(fn(&TracedCall<'_>, &mut Findings)),
    /// Like `Traced`, and also runs on each `when` and `for_each`.
    Flow(fn(&TracedCall<'_>, &mut Findings), CheckClause),
    /// Like `Plan`, and also runs on each `when` and `for_each`.
    Loops(fn(PlanFacts<'_>, &mut Findings), CheckClause),
}

impl Example {
    const EMPTY: Self = Self { policy: "", tools: "", earlier: "", failing: "", repaired: "" };
}

impl Rule {
    /// The rule's page, in Markdown.
    pub fn page(&self) -> String {
        let Self { name, severity, summary, explanation, example, .. } = self;
        let mut page = format!(
            "## `{name}`\n\n{summary} A {} of {severity} severity.\n\n{explanation}\n",
            self.level.as_str()
        );
        let parts = [
            ("With this policy", example.policy),
            ("With these tools", example.tools),
            ("After these calls of a session", example.earlier),
            ("It fires on", example.failing),
            ("Repaired", example.repaired),
        ];
        for (label, text) in parts.into_iter().filter(|(_, text)| !text.is_empty()) {
            let _ = write!(page, "\n{label}:\n\n```yaml\n{}\n```\n", text.trim());
        }
        page
    }
}

/// The rule with this name.
pub fn find(name: &str) -> Option<&'static Rule> {
    ALL.iter().find(|rule| rule.name == name)
}

/// Suggests the rule that a misspelt `name` most likely means.
pub fn suggest(name: &str) -> Option<&'static str> {
    crate::base::text::nearest(name, names()).or_else(|| names().find(|known| known.contains(name)))
}

pub(crate) fn names<'a>() -> impl Iterator<Item = &'a str> {
    ALL.iter().map(|rule| rule.name)
}
