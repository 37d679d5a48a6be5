//! The approval screen. No parameter on it is cut short.

use anstyle::Style;
use plangate::{Diff, Finding, Request, Sheet, StepSheet, UndoSource};
use plangate_check::json::to_line;
use plangate_check::{Call, Effect, EffectKind, counted, render, visible};
use serde_json::Value;

use super::changes::{StepDiff, barred, by_step};
use super::{BAD, BOLD, CAUTION, DIM, GOOD, PLAIN, local_time, paint, shell_word, short_id, verdict};

/// Each step with its effects, its parameters and its part of `diff`.
pub(in crate::runs) fn steps(sheet: &Sheet, diff: &Diff) -> String {
    let mut changes = by_step(diff);
    let width = sheet.steps.len().to_string().len();
    let title = match &sheet.title {
        Some(title) if sheet.rollback => Some(format!("Rollback of: {title}")),
        None if sheet.rollback => Some("Rollback".to_owned()),
        title => title.clone(),
    };
    let title = title.iter().map(|title| format!("{}\n", paint(BOLD, title)));
    let steps = sheet.steps.iter().zip(1..).map(|(step, number)| {
        self::step(step, &changes.remove(&*step.id).unwrap_or_default(), number, width, sheet.rollback)
    });
    title.chain(steps).collect::<Vec<_>>().join("\n")
}

pub(in crate::runs) fn workspace(folder: &std::path::Path) -> String {
    paint(DIM, &format!("In the workspace {}", folder.display())) + "\n"
}

/// What the plan comes to, and the question.
pub(in crate::runs) fn question(sheet: &Sheet) -> String {
    let count = |counts: fn(&StepSheet) -> bool| sheet.steps.iter().filter(|step| counts(step)).count();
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
    format!("{} ({notes})? [y/N] ", paint(BOLD, &format!("{verb} {}", counted(sheet.steps.len(), "step"))))
}

/// What has just been signed, and what to do with the signature.
pub(in crate::runs) fn signed(request: &Request, file: &str) -> String {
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

/// What a call does, in a few words.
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

fn step(step: &StepSheet, changes: &StepDiff<'_>, number: usize, width: usize, is_undo: bool) -> String {
    let (style, effect) = effect(&step.effect);
    let mut lines = vec![format!(
        "{number:>width$}. {}  {}  {}",
        paint(BOLD, &step.id),
        visible(&step.tool),
        paint(style, &effect)
    )];
    lines.extend(step.description.iter().map(|description| paint(DIM.italic(), description)));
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
    lines.join(&format!("\n{:width$}  ", "")) + "\n"
}

/// An undo is a call that the approval covers too, so one that pays or destroys stands out as a step would.
fn undo_line(step: &StepSheet, undo: &Call) -> String {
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

/// Text of several lines, such as a script, is shown as such.
fn parameter(name: &str, value: &Value) -> Vec<String> {
    let label = paint(DIM, &format!("{name} ="));
    let Some(text) = value.as_str().filter(|text| text.trim_end().contains('\n')) else {
        return vec![format!("{label} {}", to_line(value))];
    };
    let lines = text.split_terminator('\n').map(|line| barred(&visible(line)));
    std::iter::once(label).chain(lines).collect()
}
