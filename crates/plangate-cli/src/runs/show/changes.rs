//! Renders a step's file changes and its rehearsal output. Added lines are never truncated.

use std::collections::HashMap;

use plangate::StepSheet;
use plangate::view::{Diff, FileChange};
use plangate_check::counted;
use serde_json::Value;

use super::{ACTIVE, BAD, BOLD, CAUTION, DIM, GOOD, PLAIN, glimpse, paint};

/// How many lines of a command's output to show. The last ones are kept, since they report the outcome.
const OUTPUT_LINES: usize = 30;
const DELETED_LINES: usize = 10;
/// If a step deletes more files than this, only their paths are shown.
const MOST_DELETED_SHOWN: usize = 20;

/// One step's part of a diff.
#[derive(Default)]
pub(super) struct StepDiff<'a> {
    changes: Vec<&'a FileChange>,
    notes: Vec<&'a str>,
    output: Option<&'a Value>,
}

pub(super) fn by_step(diff: &Diff) -> HashMap<&str, StepDiff<'_>> {
    let mut steps = HashMap::<_, StepDiff<'_>>::new();
    diff.changes.iter().for_each(|change| steps.entry(&*change.step).or_default().changes.push(change));
    diff.notes.iter().for_each(|note| steps.entry(&*note.step).or_default().notes.push(&note.text));
    diff.outputs
        .iter()
        .for_each(|output| steps.entry(&*output.step).or_default().output = Some(&output.result));
    steps
}

/// Colours a whole patch and escapes its control characters.
pub(in crate::runs) fn patch(text: &str) -> String {
    text.split_terminator('\n').map(|line| patch_line(line) + "\n").collect()
}

impl StepDiff<'_> {
    pub fn lines(&self, step: &StepSheet) -> Vec<String> {
        let mut lines = Vec::from_iter(step.foreseen.as_ref().and_then(|found| match &found.why_left {
            Some(why) => Some(paint(CAUTION, &format!("· left for the run: {why}"))),
            None => found.turn.map(|_| paint(GOOD, "✔ rehearsed")),
        }));
        lines.extend(self.output.map(|result| output(&step.tool, result)).unwrap_or_default());
        let shows_deleted =
            self.changes.iter().filter(|change| change.kind == "deleted").count() <= MOST_DELETED_SHOWN;
        for change in &self.changes {
            let remark =
                change.remark.as_ref().map(|remark| paint(DIM, &format!("  ({remark})"))).unwrap_or_default();
            let (style, verb, most) = match change.kind {
                // The content is already shown above, in the parameters.
                "added" if step.tool == "fs.write" => (GOOD, "adds", 0),
                "added" => (GOOD, "adds", usize::MAX),
                "deleted" => (BAD, "deletes", if shows_deleted { DELETED_LINES } else { 0 }),
                _ => (CAUTION, "changes", usize::MAX),
            };
            lines.push(format!("{} {}{remark}", paint(style, verb), paint(BOLD, &change.path)));
            let hunks = Vec::from_iter(
                change.hunks.split_terminator('\n').skip(usize::from(change.kind != "changed")),
            );
            lines.extend(hunks.iter().take(most).map(|line| barred(&patch_line(line))));
            let more = hunks.len().saturating_sub(most);
            lines.extend(
                (most > 0 && more > 0)
                    .then(|| paint(DIM, &format!("  … and {}", counted(more, "more line")))),
            );
        }
        lines.extend(self.notes.iter().map(|note| paint(DIM, note)));
        lines
    }
}

/// Prefixes `line` with a bar, so that text from a tool or a file cannot be mistaken for plangate's own.
pub(super) fn barred(line: &str) -> String {
    format!("  {} {line}", paint(DIM, "│"))
}

fn output(tool: &str, result: &Value) -> Vec<String> {
    let texts = match result {
        Value::String(error) => vec![error.as_str()],
        _ if tool == "shell.run" => {
            ["stdout", "stderr"].iter().filter_map(|stream| result[stream].as_str()).collect()
        }
        _ if tool.starts_with("fs.") => Vec::new(),
        _ => return vec![barred(&paint(PLAIN, &glimpse(result)))],
    };
    let lines = Vec::from_iter(texts.into_iter().flat_map(str::lines));
    let earlier = lines.len().saturating_sub(OUTPUT_LINES);
    let cut = (earlier > 0).then(|| {
        paint(DIM, &format!("  … {}, in `plangate diff --format json`", counted(earlier, "earlier line")))
    });
    cut.into_iter().chain(lines[earlier..].iter().map(|line| barred(&paint(PLAIN, line)))).collect()
}

fn patch_line(line: &str) -> String {
    let style = match line.as_bytes().first() {
        Some(b'+') => GOOD,
        Some(b'-') => BAD,
        Some(b'@') => ACTIVE,
        Some(b' ') => PLAIN,
        _ => DIM,
    };
    paint(style, line)
}
