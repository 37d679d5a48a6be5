//! A run's records, one to a line.

use anstyle::Style;
use plangate::interface::{StoreEvent, StoreRecord};
use plangate::{History, LogLine, Resolution};
use plangate_check::{Verdict, counted};
use plangate_machine::{Approval, Decider, Record, Ruling, Then, reasons};

use super::table::table;
use super::{ACTIVE, BAD, BOLD, CAUTION, DIM, GOOD, PLAIN, glimpse, local_time, paint, run, short_id};

pub(in crate::runs) fn log(run: &History, lines: &[LogLine]) -> String {
    let row = |line: &LogLine| {
        let (style, word, detail) = describe(run, line);
        let (time, step) = (local_time(line.at, "%F %T%.3f"), line.step_id.clone().unwrap_or_default());
        [(DIM, time), (style, word.to_owned()), (BOLD, step), (PLAIN, detail)]
    };
    format!("{}\n{}", paint(BOLD, &format!("run {}", run.id())), table(lines.iter().map(row)))
}

/// Renders one line of the store-wide log, `plangate log --all`.
pub(in crate::runs) fn record(record: &StoreRecord<'_>) -> String {
    let (at, step, (style, word, detail)) = match &record.event {
        StoreEvent::OfRun { line, run } => (line.at, line.step_id.as_deref(), describe(run, line)),
        StoreEvent::OfRefusal { kind, refused } => {
            (refused.at, None, (BAD, *kind, reasons(&refused.report.violations)))
        }
    };
    let place = format!("{}  {}", local_time(at, "%F %T%.3f"), short_id(record.run_id));
    let step = step.map(|id| paint(BOLD, id) + "  ").unwrap_or_default();
    format!(
        "{}  {}  {step}{}\n",
        paint(DIM, &place),
        paint(style, &format!("{word:10}")),
        paint(PLAIN, &detail)
    )
}

fn describe(run: &History, line: &LogLine) -> (Style, &'static str, String) {
    let result = || line.result.as_ref().map(glimpse).unwrap_or_default();
    match &line.record {
        Record::Submitted { submission, terms } => {
            let by = submission.submitter.as_ref().map(|name| format!("by {name}, ")).unwrap_or_default();
            let (steps, warnings) = (
                counted(terms.outline.listed().count(), "step"),
                counted(terms.report.warnings.len(), "warning"),
            );
            (PLAIN, "submitted", format!("{by}{steps}, {warnings}, digest {}", short_id(&terms.digest)))
        }
        Record::Seeded { .. } => (GOOD, "taken over", result()),
        Record::Approved(Approval { by, .. }) => {
            (GOOD, "approved", by.as_ref().map_or_else(|| "by the policy".to_owned(), who))
        }
        Record::Rejected { by, reason } => (BAD, "rejected", format!("by {by}: {reason}")),
        Record::Reopened { reason, .. } => (CAUTION, "approval void", reason.clone()),
        Record::Started { driver, by, .. } => (
            PLAIN,
            "started",
            by.as_ref().or(driver.as_ref()).map(|name| format!("by {name}")).unwrap_or_default(),
        ),
        Record::Checked { verdict, ruling, .. } => ruled(verdict, *ruling),
        Record::Intent { call, .. } if !call.undo && run.state().terms.steps[call.step].turn().is_some() => (
            ACTIVE,
            "applying",
            format!("what {} gave in the rehearsal", run.state().terms.previews[call.step].call.tool),
        ),
        Record::Intent { call, attempt, .. } => {
            let preview = run.state().terms.previews.get(call.step);
            let shown =
                preview.and_then(|step| if call.undo { step.undo.as_ref() } else { Some(&step.call) });
            let again = if *attempt > 1 { format!(", attempt {attempt}") } else { String::new() };
            let tool = shown.map_or("from what was kept", |call| &call.tool);
            (ACTIVE, if call.undo { "undoing" } else { "calling" }, format!("{tool}{again}"))
        }
        Record::Ended { then: Then::Done, error: Some(remains), .. } => {
            (CAUTION, "partly undone", remains.clone())
        }
        Record::Ended { call, then: Then::Done, .. } => {
            (GOOD, if call.undo { "undone" } else { "done" }, result())
        }
        Record::Ended { then: Then::Fail, error, .. } => (BAD, "failed", error.clone().unwrap_or_default()),
        Record::Ended { then: Then::Review, error, .. } => {
            (CAUTION, "in doubt", error.clone().unwrap_or_default())
        }
        Record::Ended { error, .. } => (CAUTION, "will retry", error.clone().unwrap_or_default()),
        Record::Skipped { ruled_out, .. } => {
            (DIM, "skipped", if *ruled_out { "by a `when`".to_owned() } else { String::new() })
        }
        Record::Unrolled { items, .. } => (PLAIN, "loops", format!("over {}", counted(*items, "item"))),
        Record::Resolved { resolution, by, settles, .. } => {
            let word = resolved_as(*resolution);
            (CAUTION, if *settles { "resolved" } else { "signed" }, format!("{word} {}", who(by)))
        }
        Record::Cancelled { by } => (BAD, "cancel", format!("by {by}")),
        Record::RollbackAsked { by, to, skip, force } => {
            let cause =
                by.as_ref().map_or_else(|| "after the failure".to_owned(), |name| format!("by {name}"));
            let forced = if *force { ", forced" } else { "" };
            (
                ACTIVE,
                if to.is_some() { "rollback to" } else { "rollback" },
                cause + forced + &skipping(run, skip),
            )
        }
        Record::NothingToUndo { by, skip, .. } => {
            (CAUTION, "nothing to undo", format!("rollback by {by}{}", skipping(run, skip)))
        }
        Record::Stopped { status } => (run::mark(*status).0, "stopped", status.to_string()),
        Record::ChangesDropped => (DIM, "expired", "its checkpoints were dropped".to_owned()),
        Record::Pruned => (DIM, "pruned", String::new()),
    }
}

fn skipping(run: &History, steps: &[usize]) -> String {
    let ids: Vec<_> = steps.iter().map(|&step| run.state().terms.steps[step].id.as_str()).collect();
    if ids.is_empty() { String::new() } else { format!(", skipping {}", ids.join(", ")) }
}

fn ruled(verdict: &Verdict, ruling: Ruling) -> (Style, &'static str, String) {
    let detail = reasons(verdict.violations.iter().chain(&verdict.warnings));
    match ruling {
        Ruling::Pass => (DIM, "checked", detail),
        Ruling::Pause => (CAUTION, "paused", detail),
        Ruling::Refuse => (BAD, "refused", detail),
    }
}

fn who(by: &Decider) -> String {
    format!("by {}{}", by.name, by.key().map(|key| format!(", key {key}")).unwrap_or_default())
}

pub(super) fn resolved_as(resolution: Resolution) -> &'static str {
    match resolution {
        Resolution::Done => "as done",
        Resolution::Retry => "for a retry",
        Resolution::Failed => "as failed",
        Resolution::Accept => "as accepted",
    }
}
