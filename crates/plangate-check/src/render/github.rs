//! Findings as the workflow commands that GitHub Actions turns into annotations.

use super::{sentences, unexplained_refusal, with_levels};
use crate::base::text::visible;
use crate::{Level, Location, Report};

/// One `::error` or `::warning` line for each finding.
pub fn github(report: &Report) -> String {
    let command = |level, location: Option<Location>, title: &str, message: &str| {
        let kind = if level == Level::Violation { "error" } else { "warning" };
        let file =
            report.source.as_deref().map(|file| format!("file={},", property(file))).unwrap_or_default();
        let place = location
            .map(|Location { line, column }| format!("line={line},col={column},"))
            .unwrap_or_default();
        format!("::{kind} {file}{place}title={}::{}\n", property(title), data(message))
    };
    let findings = with_levels(report)
        .map(|(finding, level)| command(level, finding.location, &finding.rule, &sentences(finding)));
    let refusal = unexplained_refusal(report)
        .map(|message| command(Level::Violation, report.location, "plangate", &message));
    findings.chain(refusal).collect()
}

fn data(text: &str) -> String {
    visible(text).replace('%', "%25")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
