//! The approval screen. It never truncates a parameter.

use anstyle::Style;
use plangate::view::{Diff, LoopSheet};
use plangate::{ApprovalRequest, Finding, Sheet, StepSheet, UndoSource};
use plangate_check::json::to_line;
use plangate_check::{Effect, EffectKind, PlannedCall, counted, render, visible};
use serde_json::Value;

use super::changes::{StepDiff, barred, by_step};
use super::{BAD, BOLD, CAUTION, DIM, GOOD, PLAIN, local_time, paint, shell_word, short_id, verdict};

/// Each step with its effects, its parameters and its part of `diff`.
pub(in crate::runs) fn steps(sheet: &Sheet, diff: &Diff) -> String {
    let mut changes = by_step(diff);
    let width = sheet.steps.iter().filter(|step| step.in_loop.is_none()).count().to_string().len();
    let title = match &sheet.title {
        Some(title) if sheet.rollback => Some(format!("Rollback of: {title}")),
        None if sheet.rollback => Some("Rollback".to_owned()),
        title => title.clone(),
    };
    let title = title.iter().map(|title| format!("{}\n", paint(BOLD, title)));
    let mut describe = |step: &StepSheet| match &step.for_each {
        Some(own) => loop_lines(sheet, step, own),
        None => self::step(step, &changes.remove(&*step.id).unwrap_or_default(), sheet.rollback),
    };
    let steps = sheet.steps.chunk_by(|_, next| next.in_loop.is_some()).zip(1..).map(|(steps, number)| {
        let mut lines = describe(&steps[0]);
        for inner in &steps[1..] {
            let marks = std::iter::once("• ").chain(std::iter::repeat("  "));
            lines.extend(marks.zip(describe(inner)).map(|(mark, line)| format!("{mark}{line}")));
        }
        format!("{number:>width$}. {}\n", lines.join(&format!("\n{:width$}  ", "")))
    });
    title.chain(steps).collect::<Vec<_>>().join("\n")
}

pub(in crate::runs) fn workspace(folder: &std::path::Path) -> String {
    paint(DIM, &format!("In the workspace {}", folder.display())) + "\n"
}

/// Renders the approval prompt, with a count of the plan's steps and effects.
pub(in crate::runs) fn question(sheet: &Sheet) -> String {
    let count = |counts: fn(&StepSheet) -> bool| -> usize {
        sheet.calls().filter(|(step, _)| counts(step)).map(|(_, times)| times).sum()
    };
    let tallies = [
        (count(|step| step.effect.kind != EffectKind::Read), "with effects"),
        (count(|step| step.effect.moves_money), "moving money"),
        (if sheet.rollback { 0 } else { count(|step| !step.reversible) }, "that cannot be undone"),
        (
            count(|step| step.reversible && step.undo_source == Some(UndoSource::Plan)),
            "with an undo of the plan's own",
        ),
    ];
    let notes: Vec<_> = tallies
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, what)| format!("{count} {what}"))
        .collect();
    let notes = if notes.is_empty() { "only reads".to_owned() } else { notes.join(", ") };
    let verb = if sheet.rollback { "Roll back" } else { "Run" };
    let bound = if sheet.calls().any(|(_, times)| times > 1) { "up to " } else { "" };
    format!(
        "{} ({notes})? [y/N] ",
        paint(BOLD, &format!("{verb} {bound}{}", counted(count(|_| true), "step")))
    )
}

/// Renders the request that was just signed, and the command that uses the signature.
pub(in crate::runs) fn signed(request: &ApprovalRequest, file: &str) -> String {
    let (id, until) = (short_id(&request.run_id), local_time(request.expires_at, "%F %R"));
    let done = verdict(true, &format!("signed run {id} in {}, good until {until}", request.cwd));
    let next = paint(PLAIN, &format!("  plangate resume {} --approval {}", shell_word(id), shell_word(file)));
    format!(
        "{}\n{}{done}{next}\n",
        steps(&request.sheet, &Diff::default()),
        warnings(&request.sheet.warnings)
    )
}

pub(in crate::runs) fn warnings(warnings: &[Finding]) -> String {
    let line = |warning: &Finding| {
        let step = warning.step_id.as_ref().map(|id| format!(" in {}", visible(id))).unwrap_or_default();
        let label = paint(CAUTION.bold(), &format!("warning[{}]", warning.rule));
        format!("{label}{step}: {}\n\n", visible(&render::sentences(warning)))
    };
    warnings.iter().map(line).collect()
}

/// Returns a short description of `effect`, and its style.
pub(super) fn effect(effect: &Effect) -> (Style, String) {
    let (style, kind) = match effect.kind {
        EffectKind::Read if effect.declared => (GOOD, "reads"),
        EffectKind::Read => (PLAIN, "seems to only read"),
        EffectKind::Write => (CAUTION, "writes"),
        EffectKind::Destructive => (BAD, "destroys"),
    };
    let more = [
        (effect.moves_money, ", moves money"),
        (effect.sends_data, ", sends data out"),
        (effect.returns_credentials, ", returns credentials"),
    ];
    let more: String = more.into_iter().filter_map(|(applies, words)| applies.then_some(words)).collect();
    (if effect.moves_money { BAD } else { style }, format!("{kind}{more}"))
}

/// Renders a loop: its item limit, or once unrolled its actual calls and payment totals. Before it is unrolled, its own
/// call is shown too.
fn loop_lines(sheet: &Sheet, step: &StepSheet, own: &LoopSheet) -> Vec<String> {
    let is_inside = |other: &StepSheet| other.in_loop.as_ref().unwrap_or(&other.id) == &step.id;
    let mut tools = std::collections::BTreeMap::<&str, usize>::new();
    sheet
        .calls()
        .filter(|(call, _)| is_inside(call))
        .for_each(|(call, times)| *tools.entry(&call.tool).or_default() += times);
    let (bound, items) = own.items.map_or(("up to ", own.max_items), |items| ("", items));
    let at_once = if own.parallel > 1 { format!(", {} at a time", own.parallel) } else { String::new() };
    let calls = tools.iter().map(|(tool, times)| format!("{bound}{} of {tool}", counted(*times, "call")));
    let mut lines = vec![
        format!("{}  for each of {bound}{}{at_once}", paint(BOLD, &step.id), counted(items, "item")),
        paint(CAUTION, &Vec::from_iter(calls).join(", ")),
    ];
    lines.truncate(if tools.is_empty() { 1 } else { 2 });
    let totals = sheet.totals(is_inside).into_iter().filter(|total| total.known > 0);
    lines.extend(totals.map(|total| paint(BAD, &format!("pays {total} in all"))));
    lines.extend(
        Some(&own.list)
            .filter(|list| list.is_string() || own.items.is_none())
            .into_iter()
            .flat_map(|list| parameter("for_each", list)),
    );
    match own.items.is_none() && !step.tool.is_empty() {
        true => lines.extend(self::step(step, &StepDiff::default(), false)),
        false => lines.extend(preamble(step)),
    }
    lines
}

fn preamble(step: &StepSheet) -> impl Iterator<Item = String> {
    let description = step.description.iter().map(|description| paint(DIM.italic(), description));
    description.chain(step.when.iter().map(|when| format!("{} {}", paint(DIM, "only when"), visible(when))))
}

fn step(step: &StepSheet, changes: &StepDiff<'_>, is_undo: bool) -> Vec<String> {
    let (style, effect) =
        if step.is_skipped { (DIM, "will be skipped".to_owned()) } else { effect(&step.effect) };
    let mut lines =
        vec![format!("{}  {}  {}", paint(BOLD, &step.id), visible(&step.tool), paint(style, &effect))];
    if step.is_skipped && step.in_loop.is_some() {
        return lines;
    }
    lines.extend(preamble(step));
    let parameters = step.parameters.as_object().into_iter().flatten();
    lines.extend(parameters.flat_map(|(name, value)| parameter(name, value)));
    lines.extend(changes.lines(step));
    match &step.undo {
        Some(undo) => lines.push(undo_line(step, undo)),
        None if step.reversible && step.effect.kind != EffectKind::Read => {
            lines.push(paint(DIM, "↩ saves what it replaces, for a rollback"));
        }
        None => {}
    }
    if let Some(beyond) = &step.beyond {
        lines.push(paint(CAUTION, &format!("! a rollback puts back the workspace, but {beyond}")));
    } else if !step.reversible && !is_undo {
        lines.push(paint(CAUTION, "! cannot be undone"));
    }
    if step.retries > 0 && !(step.effect.kind == EffectKind::Read && step.effect.safe_to_repeat) {
        let style = if step.effect.safe_to_repeat { DIM } else { CAUTION };
        lines.push(paint(style, &format!("↻ may be retried {}", counted(step.retries as usize, "time"))));
    }
    lines
}

/// Renders a step's undo call. The approval covers it too, so a payment or destructive effect is highlighted.
fn undo_line(step: &StepSheet, undo: &PlannedCall) -> String {
    let lead = match step.undo_source {
        _ if !step.reversible => "a rollback calls",
        Some(UndoSource::Plan) => "the plan claims that it is undone by",
        _ => "undone by",
    };
    let call = paint(DIM, &format!("↩ {lead} {} {}", undo.tool, to_line(&undo.parameters)));
    step.undo_effect
        .as_ref()
        .map(effect)
        .map_or(call.clone(), |(style, words)| format!("{call}  {}", paint(style, &words)))
}

/// Renders one parameter. Multi-line text, such as a script, is shown line by line instead of as JSON.
fn parameter(name: &str, value: &Value) -> Vec<String> {
    let label = paint(DIM, &format!("{name} ="));
    let Some(text) = value.as_str().filter(|text| text.trim_end().contains('\n')) else {
        return vec![format!("{label} {}", to_line(value))];
    };
    let lines = text.split_terminator('\n').map(|line| barred(&visible(line)));
    std::iter::once(label).chain(lines).collect()
}
