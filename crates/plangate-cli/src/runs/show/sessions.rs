//! Sessions, refusals, budgets and replays.

use anstyle::Style;
use plangate::interface::{BudgetUse, Refused, Replay, SessionListing};
use plangate::session::{SessionCall, SessionLog, SessionRollback};
use plangate::{Disposition, Finding};
use plangate_check::{Budget, Charge, Period, counted, render, short_id};

use super::table::table;
use super::{
    ACTIVE, BAD, BOLD, CAUTION, DIM, GOOD, PLAIN, glimpse, local_time, paint, run, shell_word, verdict,
};

pub(in crate::runs) fn sessions(sessions: &[SessionListing]) -> String {
    if sessions.is_empty() {
        return "No sessions.\n".to_owned();
    }
    let some = |count: u32, word: &str| if count == 0 { String::new() } else { format!("{count} {word}") };
    table(sessions.iter().map(|session| {
        [
            (BOLD, session.name.clone()),
            (PLAIN, session.agent.clone().unwrap_or_default()),
            (DIM, local_time(session.updated_at, "%F %R")),
            (DIM, counted(session.calls as usize, "call")),
            (CAUTION, some(session.held, "held")),
            (BAD, some(session.refused, "refused")),
        ]
    }))
}

pub(in crate::runs) fn session(log: &SessionLog) -> String {
    let row = |call: &SessionCall| {
        let (style, word) = match call.status {
            _ if call.observed && call.decision != Disposition::Made => {
                (style_of(call.decision), format!("would be {}", call.decision.as_str()))
            }
            Some(status) => (run::mark(status).0, status.to_string()),
            None => (BAD, "refused".to_owned()),
        };
        let result =
            if call.result.is_null() { String::new() } else { format!(" → {}", glimpse(&call.result)) };
        let error = call.error.iter().map(|error| format!("\n{error}"));
        let said =
            glimpse(&call.call.parameters) + &result + &reasons(&call.findings) + &String::from_iter(error);
        let id = call.run_id.as_deref().map(short_id).unwrap_or_default().to_owned();
        [
            (DIM, local_time(call.at, "%F %T")),
            (DIM, id),
            (style, word),
            (BOLD, call.call.tool.clone()),
            (PLAIN, said),
        ]
    };
    format!("{}\n{}", paint(BOLD, &format!("session {}", log.session)), table(log.calls.iter().map(row)))
}

/// Renders a session's rollback. `flags` are appended to suggested commands so that they find the store.
pub(in crate::runs) fn session_rollback(rolled: &SessionRollback, flags: &str) -> String {
    let undone = rolled.undone.iter().map(|call| (call, (ACTIVE, "↩ undone")));
    let standing =
        rolled.standing.iter().map(|call| (call, (CAUTION, call.reason.map_or("", run::why_standing))));
    let rows = table(undone.chain(standing).map(|(call, (style, words))| {
        let error = call.error.clone().unwrap_or_default();
        [
            (DIM, short_id(&call.run_id).to_owned()),
            (BOLD, call.tool.clone()),
            (style, words.to_owned()),
            (PLAIN, error),
        ]
    }));
    let all = counted(rolled.undone.len() + rolled.standing.len(), "call");
    let summary = verdict(
        rolled.standing.is_empty(),
        &format!("session {}: {} of {all} undone", rolled.session, rolled.undone.len()),
    );
    let moves = rolled.stopped_at.iter().flat_map(|id| {
        let (id, session) = (short_id(id), shell_word(&rolled.session));
        [
            [(PLAIN, format!("  plangate status {id}{flags}")), (DIM, "# see what stopped it".to_owned())],
            [
                (PLAIN, format!("  plangate rollback --session {session} --skip {id}{flags}")),
                (DIM, "# or leave that call standing".to_owned()),
            ],
        ]
    });
    let cancelled = rolled
        .cancelled
        .iter()
        .map(|id| paint(DIM, &format!("{}  was waiting, and is cancelled", short_id(id))) + "\n");
    let kept: String = rolled.kept.iter().map(|folder| run::kept(folder)).collect();
    cancelled.collect::<String>() + &rows + &summary + &kept + &table(moves)
}

pub(in crate::runs) fn refusals(refusals: &[Refused]) -> String {
    if refusals.is_empty() {
        return "Nothing was refused.\n".to_owned();
    }
    table(refusals.iter().map(|refused| {
        [
            (DIM, local_time(refused.at, "%F %T")),
            (PLAIN, refused.submitter.clone().unwrap_or_default()),
            (BOLD, refused.session.clone().unwrap_or_default()),
            (PLAIN, refused.tools.join(", ") + &reasons(&refused.report.violations)),
        ]
    }))
}

pub(in crate::runs) fn budgets(budgets: &[Budget], used: &[BudgetUse]) -> String {
    if budgets.is_empty() {
        return "The policy has no `budgets`.\n".to_owned();
    }
    let mut rows = Vec::new();
    for (budget, used) in budgets.iter().zip(used) {
        let row = |amount, currency: &str, left: String, whose: String| {
            let unit = format!("{} {currency}", used.limit);
            let share = format!("{amount} of {} per {}", unit.trim_end(), used.per);
            [
                (BOLD, used.name.clone()),
                (if amount < used.limit { PLAIN } else { BAD }, share),
                (DIM, left),
                (PLAIN, whose),
            ]
        };
        rows.extend(used.totals.iter().map(|total| {
            let whose = [&total.agent, &total.session, &total.recipient].into_iter().flatten().cloned();
            row(total.used, &total.currency, format!("{} left", total.left), Vec::from_iter(whose).join(", "))
        }));
        if used.totals.is_empty() {
            let unit = if budget.calls.is_some() {
                Charge::CALLS
            } else {
                budget.currency.as_deref().unwrap_or_default()
            };
            let left = if budget.per == Period::Run {
                "each run starts anew".to_owned()
            } else {
                format!("{} left", used.left)
            };
            rows.push(row(used.used, unit, left, String::new()));
        }
    }
    table(rows)
}

pub(in crate::runs) fn replay(replay: &Replay) -> String {
    let rows = table(replay.differences.iter().map(|difference| {
        let change = format!("{} → {}", difference.was.as_str(), difference.now.as_str());
        [
            (DIM, local_time(difference.at, "%F %T")),
            (DIM, short_id(&difference.id).to_owned()),
            (BOLD, difference.session.clone().unwrap_or_default()),
            (style_of(difference.now), change),
            (PLAIN, difference.tools.join(", ") + &reasons(&difference.findings)),
        ]
    }));
    let apart = match replay.unjudged {
        0 => String::new(),
        count => format!("; {count} more could not be judged, for want of results"),
    };
    let counts = format!(
        "{} of {} would differ{apart}",
        replay.differences.len(),
        counted(replay.judged as usize, "decision")
    );
    rows + &verdict(replay.differences.is_empty(), &counts)
}

fn style_of(disposition: Disposition) -> Style {
    match disposition {
        Disposition::Made => GOOD,
        Disposition::Held => CAUTION,
        Disposition::Refused => BAD,
    }
}

fn reasons(findings: &[Finding]) -> String {
    findings.iter().map(|finding| format!("\n{}: {}", finding.rule, render::sentences(finding))).collect()
}
