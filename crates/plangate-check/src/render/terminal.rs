//! Renders findings with source excerpts, like compiler diagnostics.

use std::fmt::{self, Write};

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use super::excerpt::{Excerpt, Excerpts};
use super::{verdict, with_levels};
use crate::base::text::{counted, visible};
use crate::{Document, Finding, Level, Location, Report};

/// Renders the report for a terminal. If `document` is given, each finding includes a source excerpt.
pub fn text(report: &Report, document: Option<&Document>, color: bool) -> String {
    let excerpts = document.filter(|_| !report.is_clean()).map(|document| Excerpts::of(document, report));
    let mut page =
        Page { text: String::new(), name: &visible(report.source.as_deref().unwrap_or("plan")), color };
    with_levels(report)
        .try_for_each(|(finding, level)| page.finding(finding, level, excerpts.as_ref()))
        .and_then(|()| page.summary(report, document))
        .expect("a string takes any text");
    page.text
}

struct Page<'a> {
    text: String,
    name: &'a str,
    color: bool,
}

impl Page<'_> {
    fn finding(&mut self, finding: &Finding, level: Level, excerpts: Option<&Excerpts<'_>>) -> fmt::Result {
        let (label, hue) = if level == Level::Violation {
            ("error", AnsiColor::Red)
        } else {
            ("warning", AnsiColor::Yellow)
        };
        let (own, frame, bold) = (self.bold(Some(hue)), self.bold(Some(AnsiColor::Blue)), self.bold(None));
        let value = excerpts.map(|excerpts| excerpts.of_finding(finding));
        let source = finding.metadata.get("source_path").and_then(|path| Some(excerpts?.at(path.as_str()?)));
        let width =
            value.iter().chain(&source).map(|excerpt| excerpt.line.to_string().len()).max().unwrap_or(1);
        let margin = " ".repeat(width);

        let place = match finding.location {
            Some(Location { line, column }) => format!("{}:{line}:{column}", self.name),
            None => format!("{}{}", self.name, visible(&finding.path)),
        };
        let step = finding.step_id.as_ref().map(|id| format!("step {}, ", visible(id))).unwrap_or_default();
        writeln!(
            self.text,
            "{own}{label}[{}]{own:#}{bold}: {}{bold:#}",
            visible(&finding.rule),
            visible(&finding.message)
        )?;
        writeln!(self.text, "{margin}{frame}-->{frame:#} {place} ({step}{} severity)", finding.severity)?;
        if let Some(value) = &value {
            writeln!(self.text, "{margin} {frame}|{frame:#}")?;
            if let Some(source) = &source {
                self.excerpt(source, width, frame, "-", " it comes from here")?;
            }
            self.excerpt(value, width, own, "^", "")?;
        }
        for (kind, line) in [("note", &finding.detail), ("help", &finding.help)]
            .into_iter()
            .filter(|(_, line)| !line.is_empty())
        {
            writeln!(self.text, "{margin} {frame}={frame:#} {bold}{kind}{bold:#}: {}", visible(line))?;
        }
        writeln!(self.text)
    }

    fn excerpt(
        &mut self,
        excerpt: &Excerpt,
        width: usize,
        style: Style,
        mark: &str,
        label: &str,
    ) -> fmt::Result {
        let (Excerpt { text, line, value }, frame) = (excerpt, self.bold(Some(AnsiColor::Blue)));
        let (indent, underline) =
            (" ".repeat(text[..value.start].width()), mark.repeat(text[value.clone()].width().max(1)));
        writeln!(self.text, "{frame}{line:>width$} |{frame:#} {text}")?;
        writeln!(self.text, "{frame}{:width$} |{frame:#} {indent}{style}{underline}{label}{style:#}", "")
    }

    fn summary(&mut self, report: &Report, document: Option<&Document>) -> fmt::Result {
        let (mark, hue) = match (report.valid, report.is_clean()) {
            (false, _) => ('✘', AnsiColor::Red),
            (true, false) => ('!', AnsiColor::Yellow),
            (true, true) => ('✔', AnsiColor::Green),
        };
        let line = document.and_then(Document::line).map(|line| format!(":{line}")).unwrap_or_default();
        let steps = document.map(|document| counted(document.plan.steps.len(), "step"));
        let notes: Vec<String> = steps
            .into_iter()
            .chain(report.policy.iter().map(|file| format!("policy {}", visible(file))))
            .collect();
        let notes = if notes.is_empty() { String::new() } else { format!(" ({})", notes.join(", ")) };
        let style = self.bold(Some(hue));
        writeln!(self.text, "{style}{mark}{style:#} {}{line} is {}{notes}", self.name, verdict(report))
    }

    fn bold(&self, hue: Option<AnsiColor>) -> Style {
        if self.color { Style::new().bold().fg_color(hue.map(Into::into)) } else { Style::new() }
    }
}
