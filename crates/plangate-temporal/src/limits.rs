//! Temporal's limits, as limits on plans and results.

use std::borrow::Cow;

use plangate::Finding;
use plangate_check::{Severity, Verdict};
use plangate_machine::{AttemptOutcome, Output, Submission, Terms};
use serde::Serialize;
use serde_json::Value;

use crate::ClusterError;
use crate::wire::CallOrder;

/// How many events a history may hold, unless the cluster sets another `limit.historyCount.error`.
pub const HISTORY_EVENTS: u32 = 51_200;

pub(crate) const MIB: usize = 1 << 20;
pub(crate) const RESULT_BYTES: usize = MIB;
pub(crate) const RUN_RESULT_BYTES: usize = 32 * MIB;
const STEPS: usize = 2_000;
const PLAN_BYTES: usize = MIB;
/// Within the 2 MiB of one payload.
const TERMS_BYTES: usize = 7 * MIB / 4;
const VERDICT_BYTES: usize = 256 << 10;
/// Room for the ends of both of a command's streams.
const ERROR_BYTES: usize = 5 << 10;
/// A failed call may be retried many times, and each attempt's output stays in the history.
const FAILED_RESULT_BYTES: usize = 32 << 10;
/// Payloads are read back to a depth of 128, and a record adds a few levels of its own.
const DEPTH: usize = 100;

/// Refuses what a cluster cannot run. A client asks in order to fail early, and a worker asks again.
pub(crate) fn admit(submission: &Submission, terms: &Terms) -> Result<(), ClusterError> {
    let open_loops = terms.outline.steps.iter().enumerate().filter_map(|(step, outline)| {
        outline.for_each.as_ref().filter(|own| own.items.is_none()).map(|own| (step, own.max_items))
    });
    // A loop must fit with the most items that it may have.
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

/// The outcome as the history can hold it. A result that it cannot hold leaves the call in doubt.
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

/// Why the history cannot take a result, given the `room` that the run has left.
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

/// The verdict as the history can hold it. To drop warnings would let them pass unseen, so it is refused whole.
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

/// Keeps both ends of a long error: what failed, and the last that it said.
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
