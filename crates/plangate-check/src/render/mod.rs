//! A report in the forms that people, models and other programs read.

mod excerpt;
mod github;
mod mermaid;
mod sarif;
mod terminal;

use std::fmt::Write;

pub use github::github;
pub use mermaid::mermaid;
pub use sarif::sarif;
pub use terminal::text;

use crate::base::text::{counted, visible};
use crate::{Finding, Level, Report};

/// The findings as plain lines that tell a model how to repair its plan.
pub fn repair(report: &Report) -> String {
    let mut lines = format!("The plan is {}.", verdict(report));
    for (finding, level) in with_levels(report) {
        let step = finding.step_id.as_ref().map(|id| format!(" in step `{id}`")).unwrap_or_default();
        let place = if finding.path.is_empty() { String::new() } else { format!(" at {}", finding.path) };
        let line = format!("{} ({}){step}{place}: {}", finding.rule, level.as_str(), sentences(finding));
        let _ = write!(lines, "\n- {}", visible(&line));
    }
    lines
}

/// Summarises the report, as in `valid`, `valid, with 1 warning` or `invalid: 2 violations, 1 warning, risk 0.6`.
pub fn verdict(report: &Report) -> String {
    let warnings = counted(report.warnings.len(), "warning");
    let (violations, risk) = (counted(report.violations.len(), "violation"), report.risk_score);
    match (&report.error, report.valid, report.violations.is_empty(), report.warnings.is_empty()) {
        (Some(error), ..) => format!("not checked: {error}"),
        (_, true, _, true) => "valid".to_owned(),
        (_, true, _, false) => format!("valid, with {warnings}"),
        (_, false, true, _) => {
            format!("invalid: the risk of its {warnings}, {risk}, reaches the policy's threshold")
        }
        (_, false, false, true) => format!("invalid: {violations}, risk {risk}"),
        (_, false, false, false) => format!("invalid: {violations}, {warnings}, risk {risk}"),
    }
}

/// The message, the detail and the help, as one paragraph.
pub fn sentences(finding: &Finding) -> String {
    let parts =
        [&finding.message, &finding.detail, &finding.help].into_iter().filter(|part| !part.is_empty());
    let sentences: Vec<_> = parts
        .map(|part| format!("{part}{}", if part.ends_with(['.', '?', '!']) { "" } else { "." }))
        .collect();
    sentences.join(" ")
}

fn with_levels(report: &Report) -> impl Iterator<Item = (&Finding, Level)> {
    let violations = report.violations.iter().map(|finding| (finding, Level::Violation));
    violations.chain(report.warnings.iter().map(|finding| (finding, Level::Warning)))
}

/// Returns the reason that a report is invalid, if it has no violation to explain that.
fn unexplained_refusal(report: &Report) -> Option<String> {
    (!report.valid && report.violations.is_empty()).then(|| format!("The plan is {}", verdict(report)))
}
