//! Findings as SARIF 2.1.0, for code scanning.

use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{sentences, unexplained_refusal, with_levels};
use crate::base::text::visible;
use crate::{Finding, Level, Location, Report, Severity, rules};

const NOT_IN_A_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');
/// The rule id for a plan that is refused without any violation.
const REFUSED: &str = "plan_refused";

/// One SARIF log for all the reports.
pub fn sarif(reports: &[Report]) -> Value {
    let (mut described, mut results) = (BTreeMap::new(), Vec::new());
    for report in reports {
        let refusal = unexplained_refusal(report).map(|message| {
            let (rule, category) = (REFUSED.to_owned(), "structure".to_owned());
            Finding {
                rule,
                category,
                message,
                severity: Severity::High,
                location: report.location,
                ..Finding::default()
            }
        });
        for (finding, level) in
            with_levels(report).chain(refusal.iter().map(|finding| (finding, Level::Violation)))
        {
            described.entry(finding.rule.clone()).or_insert_with(|| descriptor(finding));
            results.push(result(finding, level, report.source.as_deref().unwrap_or("plan")));
        }
    }
    let rules: Vec<Value> = described.into_values().collect();
    let mut log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "plangate", "semanticVersion": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "invocations": [{"executionSuccessful": reports.iter().all(|report| report.error.is_none())}],
            "columnKind": "unicodeCodePoints",
        }],
    });
    log["runs"][0]["results"] = results.into();
    log
}

fn descriptor(finding: &Finding) -> Value {
    let rule = rules::find(&finding.rule);
    let summary = rule.map_or(finding.rule.as_str(), |rule| rule.summary);
    let explanation = rule.map_or(summary, |rule| rule.explanation);
    // GitHub ranks alerts by this score.
    let score = ["3.0", "5.5", "8.0", "9.5"][finding.severity as usize];
    json!({
        "id": finding.rule,
        "shortDescription": {"text": literal(summary)},
        "fullDescription": {"text": literal(explanation)},
        "help": {"text": literal(explanation)},
        "properties": {"tags": [finding.category], "security-severity": score},
    })
}

fn result(finding: &Finding, level: Level, file: &str) -> Value {
    let Location { line, column } = finding.location.unwrap_or(Location { line: 1, column: 1 });
    json!({
        "ruleId": finding.rule,
        "level": if level == Level::Violation { "error" } else { "warning" },
        "message": {"text": literal(&sentences(finding)).replace('[', "\\[").replace(']', "\\]")},
        "locations": [{"physicalLocation": {
            "artifactLocation": {"uri": uri(file)},
            "region": {"startLine": line, "startColumn": column},
        }}],
        "properties": {"step_id": finding.step_id, "path": finding.path, "severity": finding.severity},
    })
}

/// Doubles braces, because single braces are placeholders in a SARIF message.
fn literal(text: &str) -> String {
    visible(text).replace('{', "{{").replace('}', "}}")
}

fn uri(file: &str) -> String {
    let relative =
        || utf8_percent_encode(file.replace('\\', "/").trim_start_matches("./"), NOT_IN_A_PATH).to_string();
    url::Url::from_file_path(file).map_or_else(|()| relative(), String::from)
}
