//! What a check found. This is the JSON that every interface gives.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{InputError, Location, Policy};

const FORMAT_VERSION: u32 = 1;
const DEFAULT_THRESHOLD: f64 = 0.8;

/// The verdict on one plan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    /// The version of this format.
    pub version: u32,
    /// The file that the plan came from.
    pub source: Option<String>,
    /// Whether the plan may be approved and run.
    pub valid: bool,
    /// From 0 to 1: one weight for each rule that fired.
    pub risk_score: f64,
    /// Findings that make the plan invalid.
    pub violations: Vec<Finding>,
    /// Findings that a person should see before approving.
    pub warnings: Vec<Finding>,
    /// The policy file that was used because none was named.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub policy: Option<String>,
    /// Why the plan could not be checked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Where that error is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
}

/// One thing that a rule found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    /// The rule's name.
    pub rule: String,
    /// How much it matters.
    pub severity: Severity,
    /// The kind of concern, such as `security`.
    pub category: String,
    /// The step, unless the finding is about the whole plan.
    pub step_id: Option<String>,
    /// What is wrong.
    pub message: String,
    /// Why, in terms of this plan.
    pub detail: String,
    /// How to repair the plan.
    pub help: String,
    /// The value in question, as a JSON pointer into the plan's canonical form.
    pub path: String,
    /// Where that value is in the source.
    pub location: Option<Location>,
    /// More facts. A flow has `source_step` and `source_path`, where its data comes from.
    pub metadata: Map<String, Value>,
}

/// Ranks findings. It does not decide whether one is a violation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Severity {
    Low,
    #[default]
    Medium,
    High,
    Critical,
}

impl Report {
    pub(crate) fn new(violations: Vec<Finding>, warnings: Vec<Finding>, policy: &Policy) -> Self {
        let mut weights = std::collections::BTreeMap::<&str, f64>::new();
        let named = |finding: &Finding| {
            // plan-lint counts a denied pattern as a raw secret.
            let alias = (finding.rule == "denied_pattern").then_some("raw_secret");
            policy.risk_weights.get(&finding.rule).or_else(|| policy.risk_weights.get(alias?)).copied()
        };
        let of_violations =
            violations.iter().map(|found| (found, named(found).unwrap_or(found.severity.weight())));
        let of_warnings = warnings.iter().filter_map(|found| Some((found, named(found)?)));
        for (finding, weight) in of_violations.chain(of_warnings) {
            let highest = weights.entry(&finding.rule).or_default();
            *highest = highest.max(weight);
        }
        let sum = weights.values().fold(0.0, |sum, weight| sum + weight);
        let risk_score = (sum.min(1.0) * 1e6).round() / 1e6;
        let valid =
            violations.is_empty() && risk_score < policy.fail_risk_threshold.unwrap_or(DEFAULT_THRESHOLD);
        Self { valid, risk_score, violations, warnings, ..Self::invalid() }
    }

    /// The report for a plan that could not be read or checked.
    pub fn unreadable(source: &str, error: &InputError) -> Self {
        let location = error.location.filter(|_| error.source.as_deref() == Some(source));
        Self { source: Some(source.to_owned()), error: Some(error.to_string()), location, ..Self::invalid() }
    }

    fn invalid() -> Self {
        Self {
            version: FORMAT_VERSION,
            source: None,
            valid: false,
            risk_score: 1.0,
            violations: Vec::new(),
            warnings: Vec::new(),
            policy: None,
            error: None,
            location: None,
        }
    }

    /// Whether the plan is valid and has no warnings either.
    pub fn is_clean(&self) -> bool {
        self.valid && self.warnings.is_empty()
    }

    /// The violations, then the warnings.
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.violations.iter().chain(&self.warnings)
    }

    pub(crate) fn findings_mut(&mut self) -> impl Iterator<Item = &mut Finding> {
        self.violations.iter_mut().chain(&mut self.warnings)
    }
}

impl Finding {
    /// The index of the step in the plan, if the finding is about one.
    pub fn step_index(&self) -> Option<usize> {
        step_index(&self.path)
    }

    /// The index of the step that the data comes from, if the finding is about a flow.
    pub fn source_index(&self) -> Option<usize> {
        step_index(self.metadata.get("source_path")?.as_str()?)
    }

    pub(crate) fn detail(&mut self, detail: impl Into<String>) -> &mut Self {
        self.detail = detail.into();
        self
    }

    pub(crate) fn help(&mut self, help: impl Into<String>) -> &mut Self {
        self.help = help.into();
        self
    }

    pub(crate) fn with(&mut self, key: &str, value: impl Into<Value>) -> &mut Self {
        self.metadata.insert(key.to_owned(), value.into());
        self
    }
}

fn step_index(pointer: &str) -> Option<usize> {
    pointer.strip_prefix("/steps/")?.split('/').next()?.parse().ok()
}

impl Severity {
    const ALL: [(Self, &str, f64); 4] = [
        (Self::Low, "low", 0.2),
        (Self::Medium, "medium", 0.4),
        (Self::High, "high", 0.6),
        (Self::Critical, "critical", 0.9),
    ];

    /// The name in lower case.
    pub fn as_str(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().find(|(_, own, _)| own.eq_ignore_ascii_case(name)).map(|(severity, ..)| *severity)
    }

    fn weight(self) -> f64 {
        Self::ALL[self as usize].2
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.as_str())
    }
}
