//! One thing that a rule found.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Location;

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

    pub(crate) fn weight(self) -> f64 {
        Self::ALL[self as usize].2
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.as_str())
    }
}
