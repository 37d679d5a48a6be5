//! Findings in the plan's own lines, as a compiler shows them.

use annotate_snippets::{AnnotationKind, Group, Level as Style, Origin, Renderer, Snippet};
use anstyle::AnsiColor;

use super::excerpt::{Excerpt, Excerpts};
use super::{verdict, with_levels};
use crate::text::{counted, visible};
use crate::{Document, Finding, Level, Report};

/// The report for a terminal. With the `document`, each finding is shown in the plan's own lines.
pub fn text(report: &Report, document: Option<&Document>, color: bool) -> String {
    let renderer = if color { Renderer::styled() } else { Renderer::plain() }.term_width(400);
    let name = visible(report.source.as_deref().unwrap_or("plan"));
    let excerpts = document.filter(|_| !report.is_clean()).map(Excerpts::of);
    let mut text = String::new();
    for (finding, level) in with_levels(report) {
        text += &renderer.render(&[group(finding, level, &name, excerpts.as_ref())]);
        text += "\n\n";
    }
    let (mark, hue) = match (report.valid, report.is_clean()) {
        (false, _) => ('✘', AnsiColor::Red),
        (true, false) => ('!', AnsiColor::Yellow),
        (true, true) => ('✔', AnsiColor::Green),
    };
    let style = if color { hue.on_default().bold() } else { anstyle::Style::new() };
    let steps = document.map(|document| counted(document.plan.steps.len(), "step"));
    let notes: Vec<String> = steps
        .into_iter()
        .chain(report.policy.iter().map(|file| format!("policy {}", visible(file))))
        .collect();
    let notes = if notes.is_empty() { String::new() } else { format!(" ({})", notes.join(", ")) };
    text + &format!("{style}{mark}{style:#} {name} is {}{notes}\n", verdict(report))
}

fn group<'a>(
    finding: &'a Finding,
    level: Level,
    name: &'a str,
    excerpts: Option<&Excerpts<'_>>,
) -> Group<'a> {
    let style = if level == Level::Violation { Style::ERROR } else { Style::WARNING };
    let mut group =
        Group::with_title(style.primary_title(visible(&finding.message)).id(visible(&finding.rule)));
    let mut origin = Origin::path(name);
    if let Some(location) = finding.location {
        origin = origin.line(location.line).char_column(location.column);
    }
    if let Some(excerpts) = excerpts {
        let snippet = |Excerpt { text, line, value }, kind: AnnotationKind, label: Option<&'a str>| {
            Snippet::source(text).line_start(line).annotation(kind.span(value).label(label))
        };
        group = group.element(origin);
        if let Some(source) = finding.metadata.get("source_path").and_then(|path| path.as_str()) {
            group = group.element(snippet(
                excerpts.at(source),
                AnnotationKind::Context,
                Some("it comes from here"),
            ));
        }
        group = group.element(snippet(excerpts.at(&finding.path), AnnotationKind::Primary, None));
    }
    let step = finding.step_id.as_ref().map(|id| format!("step {}, ", visible(id))).unwrap_or_default();
    let about = format!("{step}{} severity", finding.severity);
    let note =
        if finding.detail.is_empty() { about } else { format!("{} ({about})", visible(&finding.detail)) };
    let help = (!finding.help.is_empty()).then(|| Style::HELP.message(visible(&finding.help)));
    group.element(Style::NOTE.message(note)).elements(help)
}
