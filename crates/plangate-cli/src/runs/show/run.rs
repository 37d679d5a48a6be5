//! Renders a run's status and the suggested next commands.

use anstyle::Style;
use plangate::{History, RunStatus, Standing, StepStatus, StepSummary, Summary};
use plangate_check::{LoopOutline, counted, visible};
use plangate_machine::{Phase, State, Terms};

use super::log::resolved_as;
use super::table::{Cell, table};
use super::{ACTIVE, BAD, BOLD, CAUTION, DIM, GOOD, PLAIN, glimpse, paint, sheet, shell_word, short_id};

/// Renders a run. `flags` are appended to suggested commands so that they find the store. `is_interrupted` means that
/// the run is recorded as running but has no process.
pub(in crate::runs) fn run(
    run: &History,
    summary: &Summary,
    sheet: Option<String>,
    flags: &str,
    on_cluster: bool,
    is_interrupted: bool,
) -> String {
    let state = run.state();
    let mut parts = Vec::new();
    if summary.steps.iter().any(|step| step.status != StepStatus::Pending || step.attempts > 0) {
        let steps = summary.steps.iter().zip(state.terms.outline.listed());
        parts.push(table(steps.map(|(step, index)| row(step, &state.terms, index, is_interrupted))) + "\n");
    }
    parts.extend(sheet.map(|steps| format!("{steps}\n{}", sheet::warnings(&state.terms.report.warnings))));
    let (style, mark) = match summary.status {
        _ if is_interrupted => (CAUTION, "?"),
        RunStatus::Completed if !summary.standing.is_empty() => (BAD, "✘"),
        status => mark(status),
    };
    let heading = format!("run {} {}", short_id(run.id()), standing(state, summary, is_interrupted));
    parts.push(format!("{} {}\n", paint(style.bold(), mark), visible(&heading)));
    if summary.status.is_finished() {
        parts.extend(left_standing(summary));
        parts.extend(summary.kept.iter().map(|folder| kept(folder)));
    }
    parts.extend(on_hold(state).map(|line| format!("  {}\n", paint(CAUTION, &line))));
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
        RunStatus::PartlyRolledBack => (CAUTION, "↩"),
        RunStatus::Running => (ACTIVE, "▶"),
        RunStatus::RolledBack => (ACTIVE, "↩"),
    }
}

pub(super) fn interrupted() -> Cell {
    (CAUTION, "? interrupted".to_owned())
}

fn row(step: &StepSummary, terms: &Terms, index: usize, is_interrupted: bool) -> [Cell; 4] {
    let (style, mark) = match step.status {
        StepStatus::Completed => (GOOD, "✔"),
        StepStatus::Failed => (BAD, "✘"),
        StepStatus::NeedsReview => (CAUTION, "?"),
        StepStatus::Running => (ACTIVE, "▶"),
        StepStatus::RolledBack => (ACTIVE, "↩"),
        StepStatus::Pending | StepStatus::Skipped => (DIM, "·"),
    };
    let attempts = if step.attempts > 1 { format!("({} attempts) ", step.attempts) } else { String::new() };
    let attempts = if step.in_doubt && step.status != StepStatus::NeedsReview {
        attempts + "(may have had its effect) "
    } else {
        attempts
    };
    let own_loop = terms.outline.steps[index].for_each.as_deref();
    let (tone, detail) = match (&step.error, own_loop) {
        (Some(error), _) => (PLAIN, error.clone()),
        (_, Some(LoopOutline { items: Some(steps), body, .. })) => {
            (DIM, counted(steps.len() / body.len(), "item"))
        }
        _ => (DIM, glimpse(&step.result)),
    };
    [
        if is_interrupted && step.status == StepStatus::Running {
            interrupted()
        } else {
            (style, format!("{mark} {}", step.status))
        },
        if step.in_loop.is_some() { (PLAIN, format!("  {}", step.id)) } else { (BOLD, step.id.clone()) },
        (
            PLAIN,
            if own_loop.is_some() { "for each".to_owned() } else { terms.previews[index].call.tool.clone() },
        ),
        (tone, attempts + &detail),
    ]
}

fn standing(state: &State, summary: &Summary, is_interrupted: bool) -> String {
    let outline = &state.terms.outline;
    let calls =
        summary.steps.iter().zip(outline.listed()).filter(|(_, index)| outline.stands_for_calls(*index));
    let count = |status| calls.clone().filter(|(step, _)| step.status == status).count();
    let all = counted(calls.clone().count(), "step");
    let tally = match state.rollback {
        Some(_) => format!("{} of {all} undone", count(StepStatus::RolledBack)),
        None => format!("{} of {all} completed", count(StepStatus::Completed)),
    };
    let reason = summary.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    let is_back = state.rollback.is_some() || state.idle_rollback.is_some();
    let pending = if state.rollback.is_some() { "has a rollback pending" } else { "is pending" };
    match summary.status {
        RunStatus::Pending if state.terms.signers.is_some() => {
            format!(
                "{pending}, with {} of {}{reason}",
                state.approvals.len(),
                counted(state.terms.quorum, "signature")
            )
        }
        RunStatus::Pending => format!("{pending} approval{reason}"),
        RunStatus::Approved if !state.is_approved(plangate::driver::now()) => {
            "was approved, but that has expired".to_owned()
        }
        RunStatus::Approved if state.waits_for_agent() => {
            format!(
                "is {}, and goes on when its agent asks for it",
                if state.has_started { "settled" } else { "approved" }
            )
        }
        RunStatus::Approved if state.has_started => format!("can go on: {tally}"),
        RunStatus::Approved if is_back => "has its rollback approved".to_owned(),
        RunStatus::Approved => "is approved".to_owned(),
        RunStatus::PartlyRolledBack if count(StepStatus::RolledBack) == 0 => {
            "was partly rolled back".to_owned()
        }
        RunStatus::PartlyRolledBack => format!("was partly rolled back: {tally}"),
        status @ (RunStatus::Completed | RunStatus::Failed | RunStatus::Rejected | RunStatus::Cancelled)
            if is_back && count(StepStatus::RolledBack) == 0 =>
        {
            let what =
                if summary.standing.is_empty() { "there is nothing to undo" } else { "nothing was undone" };
            format!("is still {status}: {what}")
        }
        RunStatus::Rejected => format!("was rejected{reason}"),
        RunStatus::Running if state.is_hosted() && state.waits_for_agent() => {
            "was let through, and its end has not been reported".to_owned()
        }
        RunStatus::Running if is_interrupted => format!("was interrupted: {tally}"),
        RunStatus::Running if state.is_cancelled => {
            format!("will stop once the calls under way have ended: {tally}")
        }
        RunStatus::Running => format!("is running: {tally}"),
        RunStatus::Completed => match count(StepStatus::Skipped) {
            0 => format!("completed: {all}"),
            skipped => {
                format!("completed: {}, and {skipped} skipped", counted(count(StepStatus::Completed), "step"))
            }
        },
        RunStatus::Failed if state.rollback.is_some() => format!("was not fully rolled back: {tally}"),
        RunStatus::Failed => format!("failed: {tally}"),
        RunStatus::Cancelled => format!("was cancelled: {tally}"),
        RunStatus::NeedsReview => format!("needs review: {tally}"),
        RunStatus::RolledBack if state.rollback.as_ref().is_some_and(|back| back.on_error) => {
            format!("failed and was rolled back: {tally}")
        }
        RunStatus::RolledBack => format!("was rolled back: {tally}"),
    }
}

/// Lists the steps that a rollback did not undo, on one line per reason.
fn left_standing(summary: &Summary) -> impl Iterator<Item = String> {
    use Standing::*;
    [NoUndo, BeyondWorkspace, InDoubt, Skipped, UndoFailed, NotReached].into_iter().filter_map(|reason| {
        let words = why_standing(reason);
        let steps = summary.standing.iter().filter(|step| step.reason == reason);
        let ids: Vec<_> = steps.map(|step| step.id.as_str()).collect();
        (!ids.is_empty()).then(|| format!("  {}\n", paint(CAUTION, &format!("{words}: {}", ids.join(", ")))))
    })
}

pub(super) fn kept(folder: &str) -> String {
    format!("  {}\n", paint(CAUTION, &format!("what it overwrote is kept in {folder}")))
}

pub(super) fn why_standing(reason: Standing) -> &'static str {
    match reason {
        Standing::NoUndo => "not undone, for lack of an undo",
        Standing::BeyondWorkspace => "undone only as far as the workspace goes",
        Standing::InDoubt => "not undone, and may have had its effect",
        Standing::Skipped => "not undone, by --skip",
        Standing::UndoFailed => "not undone, because the undo failed",
        Standing::NotReached => "not undone yet",
    }
}

/// Names the calls that wait for a lost attempt to end. Without this, a run that waits minutes would seem to hang.
pub(in crate::runs) fn on_hold(state: &State) -> Option<String> {
    let (calls, waits): (Vec<_>, Vec<_>) = state.on_hold(plangate::driver::now()).unzip();
    let wait = counted(waits.into_iter().max()? as usize, "more second");
    let names = calls.iter().map(|call| {
        format!("{}{}", if call.undo { "the undo of " } else { "" }, state.terms.steps[call.step].id)
    });
    let names = Vec::from_iter(names).join(", ");
    Some(format!("may be under way on a lost worker for {wait}, and is not called again until then: {names}"))
}

/// Renders a line for each signed resolution that has not reached its quorum yet.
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

/// Returns the suggested next commands, as `(arguments, explanation)`.
fn next_moves(
    state: &State,
    id: &str,
    on_cluster: bool,
    is_interrupted: bool,
) -> Vec<(String, &'static str)> {
    let resume = |why| (format!("resume {id}"), why);
    // A cluster needs no `resume`: a decision starts the run, and a dead worker is replaced.
    let by_hand = |why| (!on_cluster && !state.waits_for_agent()).then(|| resume(why));
    let can_undo = !state.undone_by(&Default::default(), &state.terms).is_empty();
    let rollback = can_undo.then(|| (format!("rollback {id}"), "undo what completed"));
    let then = if state.rollback.is_some() { "then roll back" } else { "then run it" };
    let moves = match state.status {
        _ if state.is_pruned => return Vec::new(),
        RunStatus::Running if state.is_hosted() && state.waits_for_agent() => Vec::new(),
        // Only the session's agent can continue its call, so do not suggest `resume`.
        RunStatus::Running if state.waits_for_agent() && is_interrupted => {
            vec![(format!("cancel {id}"), "give it up")]
        }
        RunStatus::Approved if state.waits_for_agent() && state.is_approved(plangate::driver::now()) => {
            Vec::new()
        }
        RunStatus::Failed | RunStatus::Cancelled if state.waits_for_agent() => rollback.into_iter().collect(),
        RunStatus::Approved if state.is_approved(plangate::driver::now()) => vec![resume("run it")],
        RunStatus::Pending | RunStatus::Approved if state.terms.signers.is_some() => [
            (format!("approve {id} --key SSH_KEY"), "sign here"),
            (format!("request {id}"), "or print what is to be signed elsewhere"),
        ]
        .into_iter()
        .chain(by_hand(then))
        .collect(),
        RunStatus::Pending | RunStatus::Approved => {
            [(format!("approve {id}"), "approve it")].into_iter().chain(by_hand(then)).collect()
        }
        RunStatus::Running if is_interrupted => vec![resume("go on; what is in doubt will wait for you")],
        RunStatus::Running if state.is_cancelled => Vec::new(),
        RunStatus::Running => vec![(format!("cancel {id}"), "stop it")],
        RunStatus::NeedsReview if state.is_cancelled || state.is_rejected => Vec::new(),
        RunStatus::NeedsReview => {
            let can_turn_back = can_undo && state.obstacle_to(&Default::default()).is_none();
            by_hand("then go on")
                .into_iter()
                .chain(can_turn_back.then(|| (format!("rollback {id}"), "or put everything back")))
                .collect()
        }
        _ if state.rollback.is_some() => {
            let failed = state.standing().filter(|(_, reason)| *reason == Standing::UndoFailed);
            let skip = |(step, _): (usize, _)| {
                (
                    format!("rollback {id} --skip {}", shell_word(&state.terms.steps[step].id)),
                    "or leave that step standing",
                )
            };
            (!state.to_undo().is_empty())
                .then(|| resume("go on with the rollback"))
                .into_iter()
                .chain(failed.map(skip))
                .collect()
        }
        RunStatus::Cancelled => [resume("go on")].into_iter().chain(rollback).collect(),
        RunStatus::Failed => [resume("try again from the failure")].into_iter().chain(rollback).collect(),
        RunStatus::Rejected => rollback.into_iter().collect(),
        RunStatus::Completed | RunStatus::RolledBack | RunStatus::PartlyRolledBack => Vec::new(),
    };
    resolutions(state, id).chain(moves).collect()
}

fn resolutions(state: &State, id: &str) -> impl Iterator<Item = (String, &'static str)> {
    let key = if state.terms.signers.is_some() { " --key SSH_KEY" } else { "" };
    let left_in_doubt =
        state.standing().filter(|(_, reason)| *reason == Standing::InDoubt && state.status.is_finished());
    let in_review = (0..state.steps.len()).filter_map(|step| state.in_review(step));
    in_review.chain(left_in_doubt.filter_map(|(step, _)| state.resolvable(step))).flat_map(move |call| {
        let is_used = !call.undo && state.users_of(call.step).next().is_some();
        let done = (if is_used { "done --result JSON" } else { "done" }, "if the call had its effect");
        let words = match state.call(call).phase {
            Phase::Paused => [("accept", "make the call all the same"), ("failed", "or give it up")],
            Phase::Unknown | Phase::Running if !state.is_rejected || call.undo => {
                [done, ("retry", "if it did not")]
            }
            _ => [done, ("failed", "if it did not")],
        };
        let step = shell_word(&state.terms.steps[call.step].id);
        words.map(|(word, why)| (format!("resolve {id} {step} --{word}{key}"), why))
    })
}
