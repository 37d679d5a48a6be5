//! Temporal's limits, as limits on plans and results.

use std::borrow::Cow;

use plangate::Finding;
use plangate_check::{Severity, Verdict};
use plangate_machine::{AttemptOutcome, Output, Submission, Terms};
use serde::Serialize;
use serde_json::Value;

use crate::ClusterError;
use crate::wire::CallOrder;

/// The most events that a history can hold, unless the cluster overrides `limit.historyCount.error`.
pub const HISTORY_EVENTS: u32 = 51_200;

pub(crate) const MIB: usize = 1 << 20;
pub(crate) const RESULT_BYTES: usize = MIB;
pub(crate) const RUN_RESULT_BYTES: usize = 32 * MIB;
const STEPS: usize = 2_000;
const PLAN_BYTES: usize = MIB;
/// Must fit within Temporal's 2 MiB payload limit.
const TERMS_BYTES: usize = 7 * MIB / 4;
const VERDICT_BYTES: usize = 256 << 10;
/// Enough for the tails of a command's stdout and stderr.
const ERROR_BYTES: usize = 5 << 10;
/// A failed call may be retried many times, and each attempt's output stays in the history.
const FAILED_RESULT_BYTES: usize = 32 << 10;
/// Payloads are deserialised to a depth of at most 128, and a record adds a few levels of its own.
const DEPTH: usize = 100;

/// Refuses a plan that a cluster cannot run. The client calls this to fail early, and the worker calls it again.
pub(crate) fn admit(submission: &Submission, terms: &Terms) -> Result<(), ClusterError> {
    let open_loops = terms.outline.steps.iter().enumerate().filter_map(|(step, outline)| {
        outline.for_each.as_ref().filter(|own| own.items.is_none()).map(|own| (step, own.max_items))
    });
    // Check the limits with each loop of unknown length unrolled to its `max_items`.
    let mut terms = Cow::Borrowed(terms);
    open_loops.for_each(|(step, most)| terms.to_mut().unroll(step, most));
    let terms = &*terms;
    let too_deep = |value| is_deeper(value, DEPTH);
    let mut calls = terms.previews.iter().flat_map(|step| std::iter::once(&step.call).chain(&step.undo));
    let reason = if terms.steps.len() > STEPS {
        let how = if terms.outline.unrolled().is_empty() { "" } else { " with the `max_items` of its loops" };
        format!("it has {} steps{how}, and the limit is {STEPS}", terms.steps.len())
    } else if size(&submission.plan) + size(&submission.context) > PLAN_BYTES {
        "with its context it is over the limit of 1 MiB".to_owned()
    } else if size(terms) > TERMS_BYTES {
        "its calls, filled in, and its findings are over the limit of 1.75 MiB".to_owned()
    } else if too_deep(&submission.plan)
        || submission.context.values().any(too_deep)
        || calls.any(|call| too_deep(&call.parameters))
    {
        format!("it is nested more than {DEPTH} deep")
    } else {
        return (0..terms.steps.len()).try_for_each(|step| admit_step(terms, step));
    };
    Err(ClusterError::Unfit(reason))
}

fn admit_step(terms: &Terms, step: usize) -> Result<(), ClusterError> {
    let (preview, outline) = (&terms.previews[step], &terms.outline.steps[step]);
    let undo = preview.undo.as_ref().zip(outline.undo.as_ref());
    for (call, outline) in std::iter::once((&preview.call, &outline.call)).chain(undo) {
        let reason = if is_file_tool(&call.tool) {
            "workers share no disk"
        } else if outline.effect.returns_credentials {
            "the credentials that it returns would stay in the history"
        } else {
            continue;
        };
        let (id, tool) = (&terms.steps[step].id, &call.tool);
        return Err(ClusterError::Unfit(format!("step `{id}` calls `{tool}`, and {reason}")));
    }
    Ok(())
}

fn is_file_tool(tool: &str) -> bool {
    matches!(tool.strip_prefix("fs."), Some("read" | "list" | "write" | "move" | "delete"))
}

/// Trims an outcome to fit in the history. A successful call whose result does not fit becomes in doubt.
pub(crate) fn fit_outcome(outcome: AttemptOutcome, order: &CallOrder) -> AttemptOutcome {
    match outcome {
        AttemptOutcome::Done(output) => match result_fault(&output.value, &output.hidden, order.room) {
            None => AttemptOutcome::Done(output),
            // Nothing uses the result of an undo.
            Some(_) if order.call.undo => AttemptOutcome::Done(Output::default()),
            Some(error) => AttemptOutcome::unknown(error),
        },
        mut failure => {
            if let AttemptOutcome::Failed { error, result, .. }
            | AttemptOutcome::Unknown { error, result, .. } = &mut failure
            {
                *error = shorten(std::mem::take(error));
                result.take_if(|output| {
                    result_fault(&output.value, &output.hidden, FAILED_RESULT_BYTES).is_some()
                });
            }
            failure
        }
    }
}

/// Returns why a result does not fit in the history, if it does not. `room` is the run's remaining bytes.
pub(crate) fn result_fault(value: &Value, hidden: &[usize], room: usize) -> Option<String> {
    let bytes = result_size(value, hidden);
    if bytes > RESULT_BYTES {
        Some("the result is over the limit of 1 MiB on Temporal".to_owned())
    } else if bytes > room {
        Some("the run's results are over the limit of 32 MiB on Temporal".to_owned())
    } else {
        is_deeper(value, DEPTH).then(|| format!("the result is nested more than {DEPTH} deep"))
    }
}

pub(crate) fn result_size(value: &Value, hidden: &[usize]) -> usize {
    size(value) + hidden.iter().map(size).sum::<usize>()
}

/// Replaces a verdict that does not fit in the history with a refusal, since truncating it could hide warnings.
pub(crate) fn fit_verdict(verdict: Verdict) -> Verdict {
    if let Some(list) = &verdict.list {
        let fits = result_fault(list, &verdict.hidden, RESULT_BYTES).is_none();
        if fits {
            verdict
        } else {
            unchecked("its list is over the limit of 1 MiB on Temporal, or nested too deeply")
        }
    } else if size(&verdict) <= VERDICT_BYTES {
        verdict
    } else {
        unchecked("its findings are over the limit of 256 KiB on Temporal")
    }
}

/// The verdict on a call that could not be checked.
pub(crate) fn unchecked(reason: &str) -> Verdict {
    let finding = Finding {
        rule: "check_failed".to_owned(),
        severity: Severity::High,
        category: "policy".to_owned(),
        message: format!("The call could not be checked: {reason}"),
        ..Finding::default()
    };
    Verdict { violations: vec![finding], ..Verdict::default() }
}

/// Cuts the middle out of a long error, keeping its start (what failed) and its end (the last output).
pub(crate) fn shorten(error: String) -> String {
    if error.len() <= ERROR_BYTES {
        return error;
    }
    let head = error.floor_char_boundary(ERROR_BYTES / 4);
    let tail = error.ceil_char_boundary(error.len() - 3 * ERROR_BYTES / 4);
    format!("{} [...] {}", &error[..head], &error[tail..])
}

/// The length of a value's JSON.
pub(crate) fn size(value: &impl Serialize) -> usize {
    serde_json::to_vec(value).map_or(0, |bytes| bytes.len())
}

fn is_deeper(value: &Value, depth: usize) -> bool {
    let below = |item| depth == 0 || is_deeper(item, depth - 1);
    match value {
        Value::Array(items) => items.iter().any(below),
        Value::Object(entries) => entries.values().any(below),
        _ => false,
    }
}
