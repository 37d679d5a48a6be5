//! The result of a check. Every interface returns this same JSON.

use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::source::Spans;
use crate::{Document, Finding, InputError, Location, Policy};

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

    /// Returns JSON pointers to the values that are entirely a literal credential. Some are identified only by the
    /// policy or the catalog.
    pub fn credential_pointers(&self) -> impl Iterator<Item = &str> {
        let is_whole =
            |found: &&Finding| found.rule == "literal_credential" && !found.metadata.contains_key("after");
        self.findings().filter(is_whole).map(|found| found.path.as_str())
    }

    pub(crate) fn findings_mut(&mut self) -> impl Iterator<Item = &mut Finding> {
        self.violations.iter_mut().chain(&mut self.warnings)
    }
}

impl Document {
    /// Sets the report's `source`, and each finding's line and column.
    pub fn locate(&self, report: &mut Report) {
        report.source = Some(self.name().to_owned());
        if report.is_clean() {
            return;
        }
        let spans = self.spans();
        let offsets: Vec<usize> =
            report.findings().map(|finding| self.span_of(&spans, finding).start).collect();
        for (finding, location) in report.findings_mut().zip(self.text().locations(&offsets)) {
            finding.location = Some(location);
        }
    }

    /// Returns the byte range of a finding's value in the source, narrowed to the expression if the finding is about
    /// one.
    pub(crate) fn span_of(&self, spans: &Spans<'_>, finding: &Finding) -> Range<usize> {
        let value = self.span(spans, &finding.path);
        let quoted =
            finding.message.strip_prefix("Invalid expression `").and_then(|rest| rest.strip_suffix('`'));
        let start = quoted.and_then(|expression| self.text().text.get(value.clone())?.find(expression));
        start
            .zip(quoted)
            .map_or(value.clone(), |(start, quoted)| value.start + start..value.start + start + quoted.len())
    }
}
