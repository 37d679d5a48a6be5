//! Extracts findings from `deny`, `violations` and `warn`, whose values policies write in many shapes.

use std::collections::BTreeSet;

use regorus::Value;
use serde_json::{Map, Value as Json};

use crate::json::to_json;

/// One finding that a policy reports about a plan.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PolicyAnswer {
    /// Whether the answer is a violation, a warning or an unchecked value.
    pub kind: AnswerKind,
    /// The policy's `rule` or `code`, or else the name of its package.
    pub rule: String,
    /// The policy's `message` or `msg`.
    pub message: String,
    /// The severity, as the policy spelled it.
    pub severity: Option<String>,
    /// The category, as the policy spelled it.
    pub category: Option<String>,
    /// The step that the answer is about.
    pub step: Option<StepName>,
    /// The policy's `metadata`, plus any keys of the answer that match none of the fields above.
    pub metadata: Map<String, Json>,
}

/// What a [`PolicyAnswer`] means for the plan.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AnswerKind {
    /// From `deny`, `violations` or `allow`.
    Violation,
    /// From `warn`.
    Warning,
    /// A built-in failed on a value, so a rule skipped that value.
    Unchecked,
}

/// How a policy named a step.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum StepName {
    /// By its id.
    Id(String),
    /// By its zero-based index in the input's list of steps.
    Index(usize),
}

/// An object with any of these keys is a single finding. Any other object is a map that contains findings.
const FINDING_KEYS: [&str; 7] = ["rule", "code", "message", "msg", "severity", "step_id", "step"];

impl PolicyAnswer {
    pub(crate) fn new(kind: AnswerKind, rule: &str, message: String) -> Self {
        let (severity, category, step) = (None, None, None);
        Self { kind, rule: rule.to_owned(), message, severity, category, step, metadata: Map::new() }
    }

    fn from_finding(kind: AnswerKind, package: &str, finding: &Value) -> Self {
        let unexplained = format!("The policy `{package}` objects to this plan");
        match to_json(finding) {
            Json::Object(fields) => Self::new(kind, package, unexplained).with_fields(fields),
            Json::Bool(true) => Self::new(kind, package, unexplained),
            other => Self::new(kind, package, text(other)),
        }
    }

    fn with_fields(mut self, mut fields: Map<String, Json>) -> Self {
        fields.retain(|_, value| !value.is_null());
        let mut take = |names: &[&str]| names.iter().find_map(|name| fields.shift_remove(*name));
        self.rule = take(&["rule", "code"]).map_or(self.rule, text);
        self.message = take(&["message", "msg"]).map_or(self.message, text);
        self.severity = take(&["severity"]).map(text);
        self.category = take(&["category"]).map(text);
        self.step = match take(&["step_id"]) {
            Some(id) => Some(StepName::Id(text(id))),
            None => take(&["step"]).and_then(step_name),
        };
        match take(&["metadata"]) {
            Some(Json::Object(metadata)) => self.metadata = metadata,
            other => self.metadata.extend(other.map(|value| ("metadata".to_owned(), value))),
        }
        for (name, value) in fields {
            self.metadata.entry(name).or_insert(value);
        }
        self
    }
}

/// Extracts the findings from the values of one package's rules, without duplicates.
pub(crate) fn read(kind: AnswerKind, package: &str, replies: &[&Value]) -> Vec<PolicyAnswer> {
    let mut findings = Vec::new();
    replies.iter().for_each(|reply| gather(reply, &mut findings));
    let mut seen = BTreeSet::new();
    findings.retain(|finding| seen.insert(*finding));
    findings.into_iter().map(|finding| PolicyAnswer::from_finding(kind, package, finding)).collect()
}

fn gather<'a>(reply: &'a Value, findings: &mut Vec<&'a Value>) {
    match reply {
        Value::Undefined | Value::Null | Value::Bool(false) => {}
        Value::Set(members) => findings.extend(members.iter()),
        Value::Array(members) => findings.extend(members.iter()),
        Value::Object(table) if FINDING_KEYS.iter().all(|key| reply[*key] == Value::Undefined) => {
            for (key, value) in table.iter_sorted() {
                // `deny[message] if ...` makes an object whose keys are the findings.
                if *value == Value::Bool(true) { findings.push(key) } else { gather(value, findings) }
            }
        }
        finding => findings.push(finding),
    }
}

fn step_name(step: Json) -> Option<StepName> {
    match step {
        Json::Number(index) => Some(StepName::Index(index.as_u64()?.try_into().ok()?)),
        Json::String(id) => Some(StepName::Id(id)),
        Json::Object(mut step) => step.shift_remove("id").map(|id| StepName::Id(text(id))),
        _ => None,
    }
}

fn text(value: Json) -> String {
    match value {
        Json::String(text) => text,
        other => other.to_string(),
    }
}
