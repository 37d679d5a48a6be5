//! Where a run stands, and what can be done about it.

use anstyle::Style;
use plangate::machine::{Phase, State};
use plangate::{History, RunStatus, StepStatus, StepSummary, Summary};
use plangate_check::{Preview, counted, visible};

use super::log::resolved_as;
use super::table::{Cell, table};
use super::{ACTIVE, BAD, BOLD, CAUTION, DIM, GOOD, PLAIN, glimpse, paint, sheet, shell_word, short_id};

/// `flags` are what the suggested commands need to find the store. An interrupted run is `running` with no process.
pub(in crate::runs) fn run(
    run: &History,
    summary: &Summary,
    flags: &str,
    on_cluster: bool,
    is_interrupted: bool,
) -> String {
    let state = run.state();
    let mut parts = Vec::new();
    if state.steps.iter().any(|step| step.status() != StepStatus::Pending || step.call.attempts > 0) {
        let steps = summary.steps.iter().zip(&state.terms.previews);
        parts.push(table(steps.map(|(step, preview)| row(step, preview, is_interrupted))) + "\n");
    }
    if !state.has_started && matches!(state.status, RunStatus::Pending | RunStatus::Approved) {
        let sheet = run.sheet();
        parts.push(format!("{}\n{}", sheet::steps(&sheet), sheet::warnings(&sheet.warnings)));
    }
    let (style, mark) = if is_interrupted { (CAUTION, "?") } else { mark(summary.status) };
    let heading = format!("run {} {}", short_id(run.id()), standing(state, summary, is_interrupted));
    parts.push(format!("{} {}\n", paint(style.bold(), mark), visible(&heading)));
    if !summary.without_undo.is_empty() {
        parts.push(format!(
            "  {}\n",
            paint(CAUTION, &format!("not undone, for lack of an undo: {}", summary.without_undo.join(", ")))
        ));
    }
    parts.extend(votes(state));
    let suggest = |(words, why): (String, &str)| {
        [(PLAIN, format!("  plangate {words}{flags}")), (DIM, format!("# {why}"))]
    };
    parts.push(table(
        next_moves(state, short_id(run.id()), on_cluster, is_interrupted).into_iter().map(suggest),
    ));
    parts.concat()
}

pub(super) fn mark(status: RunStatus) -> (Style, &'static str) {
    match status {
        RunStatus::Completed | RunStatus::Approved => (GOOD, "✔"),
        RunStatus::Failed | RunStatus::Rejected | RunStatus::Cancelled => (BAD, "✘"),
        RunStatus::Pending | RunStatus::NeedsReview => (CAUTION, "?"),
        RunStatus::Running => (ACTIVE, "▶"),
        RunStatus::RolledBack => (ACTIVE, "↩"),
    }
}

pub(super) fn interrupted() -> Cell {
    (CAUTION, "? interrupted".to_owned())
}

fn row(step: &StepSummary, preview: &Preview, is_interrupted: bool) -> [Cell; 4] {
    let (style, mark) = match step.status {
        StepStatus::Completed => (GOOD, "✔"),
        StepStatus::Failed => (BAD, "✘"),
        StepStatus::NeedsReview => (CAUTION, "?"),
        StepStatus::Running => (ACTIVE, "▶"),
        StepStatus::RolledBack => (ACTIVE, "↩"),
        StepStatus::Pending | StepStatus::Skipped => (DIM, "·"),
    };
    let attempts = if step.attempts > 1 { format!("({} attempts) ", step.attempts) } else { String::new() };
    let (tone, detail) =
        step.error.clone().map_or_else(|| (DIM, glimpse(&step.result)), |error| (PLAIN, error));
    [
        if is_interrupted && step.status == StepStatus::Running {
            interrupted()
        } else {
            (style, format!("{mark} {}", step.status))
        },
        (BOLD, step.id.clone()),
        (PLAIN, preview.call.tool.clone()),
        (tone, attempts + &detail),
    ]
}

fn standing(state: &State, summary: &Summary, is_interrupted: bool) -> String {
    let count = |status| summary.steps.iter().filter(|step| step.status == status).count();
    let all = counted(summary.steps.len(), "step");
    let tally = match state.rollback {
        Some(_) => format!("{} of {all} undone", count(StepStatus::RolledBack)),
        None => format!("{} of {all} completed", count(StepStatus::Completed)),
    };
    let reason = summary.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    match summary.status {
        RunStatus::Pending if state.terms.signers.is_some() => {
            format!(
                "is pending, with {} of {}{reason}",
                state.approvals.len(),
                counted(state.terms.quorum, "signature")
            )
        }
        RunStatus::Pending => format!("is pending approval{reason}"),
        RunStatus::Approved if !state.is_approved(plangate::now()) => {
            "was approved, but that has expired".to_owned()
        }
        RunStatus::Approved if state.has_started => format!("can go on: {tally}"),
        RunStatus::Approved => "is approved".to_owned(),
        RunStatus::Rejected => format!("was rejected{reason}"),
        RunStatus::Running if is_interrupted => format!("was interrupted: {tally}"),
        RunStatus::Running => format!("is running: {tally}"),
        RunStatus::Completed => format!("completed: {all}"),
        RunStatus::Failed if state.rollback.is_some() => format!("was not fully rolled back: {tally}"),
        RunStatus::Failed => format!("failed: {tally}"),
        RunStatus::Cancelled => format!("was cancelled: {tally}"),
        RunStatus::NeedsReview => format!("needs review: {tally}"),
        RunStatus::RolledBack if state.rollback.is_some_and(|back| back.on_error) => {
            format!("failed and was rolled back: {tally}")
        }
        RunStatus::RolledBack => format!("was rolled back: {tally}"),
    }
}

/// A line for each signature that has not settled its step yet.
fn votes(state: &State) -> impl Iterator<Item = String> {
    (0..state.steps.len()).filter_map(|step| state.in_review(step)).flat_map(move |call| {
        state.call(call).votes.iter().map(move |vote| {
            let (step, word) = (&state.terms.steps[call.step].id, resolved_as(vote.resolution));
            let result = if vote.result.is_some() { ", with a result" } else { "" };
            let line = format!(
                "{} signed {step} {word}{result}; {} must sign the same",
                vote.by.name, state.terms.quorum
            );
            format!("  {}\n", paint(CAUTION, &line))
        })
    })
}

/// Commands, each with what it does.
fn next_moves(
    state: &State,
    id: &str,
    on_cluster: bool,
    is_interrupted: bool,
) -> Vec<(String, &'static str)> {
    let resume = |why| (format!("resume {id}"), why);
    // On a cluster a decision starts the run, and a worker that dies is replaced.
    let by_hand = |why| (!on_cluster).then(|| resume(why));
    let has_undo = state
        .steps
        .iter()
        .zip(&state.terms.steps)
        .any(|(step, terms)| step.status() == StepStatus::Completed && terms.undo.is_some());
    let rollback =
        (has_undo && state.rollback.is_none()).then(|| (format!("rollback {id}"), "undo what completed"));
    match state.status {
        _ if state.is_pruned => Vec::new(),
        RunStatus::Approved if state.is_approved(plangate::now()) => vec![resume("run it")],
        RunStatus::Pending | RunStatus::Approved if state.terms.signers.is_some() => [
            (format!("approve {id} --key SSH_KEY"), "sign here"),
            (format!("request {id}"), "or print what is to be signed elsewhere"),
        ]
        .into_iter()
        .chain(by_hand("then run it"))
        .collect(),
        RunStatus::Pending | RunStatus::Approved => {
            [(format!("approve {id}"), "approve it")].into_iter().chain(by_hand("then run it")).collect()
        }
        RunStatus::Running if is_interrupted => vec![resume("go on; what is in doubt will wait for you")],
        RunStatus::Running => vec![(format!("cancel {id}"), "stop it")],
        RunStatus::NeedsReview => resolutions(state, id).chain(by_hand("then go on")).collect(),
        RunStatus::Cancelled => [resume("go on")].into_iter().chain(rollback).collect(),
        RunStatus::Failed if state.rollback.is_some() && !has_undo => Vec::new(),
        RunStatus::Failed => [resume("try again from the failure")].into_iter().chain(rollback).collect(),
        RunStatus::Completed | RunStatus::RolledBack | RunStatus::Rejected => Vec::new(),
    }
}

fn resolutions(state: &State, id: &str) -> impl Iterator<Item = (String, &'static str)> {
    let key = if state.terms.signers.is_some() { " --key SSH_KEY" } else { "" };
    (0..state.steps.len()).filter_map(|step| state.in_review(step)).flat_map(move |call| {
        let words = match state.call(call).phase {
            Phase::Paused => [("accept", "make the call all the same"), ("failed", "or give it up")],
            _ if state.user_of(call).is_some() => {
                [("done --result JSON", "if the call had its effect"), ("retry", "if it did not")]
            }
            _ => [("done", "if the call had its effect"), ("retry", "if it did not")],
        };
        let step = shell_word(&state.terms.steps[call.step].id);
        words.map(|(word, why)| (format!("resolve {id} {step} --{word}{key}"), why))
    })
}
