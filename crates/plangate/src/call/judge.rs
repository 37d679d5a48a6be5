//! Decides whether a call succeeded, from the tool's answer, the step's `expect` and the limits on results.

use std::time::Duration;

use plangate_check::limits::RESERVED_KEY;
use plangate_check::{Effect, Masker, Schema, credentials_in};
use plangate_machine::{AttemptOutcome, Output};
use plangate_tools::MAX_RESULT_BYTES;
use serde_json::Value;

use crate::secrets::Secrets;
use crate::{Failure, Outcome};

const MAX_DEPTH: usize = 128;
/// The keys under which a failed call's result may have its code: a command's exit code, then an HTTP status.
const CODE_KEYS: [&str; 2] = ["exit_code", "status"];
/// The largest result to quote in an error. A larger one is omitted rather than truncated, because the masker would not
/// recognise a truncated credential.
const MAX_QUOTED_BYTES: usize = 1024;

/// The schema that a call's result must match, and the call's effect, which is used to find credentials in the result.
#[derive(Clone, Copy)]
pub(super) struct Expect<'a> {
    pub schema: &'a Schema,
    pub effect: Effect,
}

pub(super) fn judge(outcome: Outcome, expect: Option<Expect<'_>>, secrets: &Secrets) -> AttemptOutcome {
    // Keep a failed call's result for diagnosis, if it is within the limits.
    let kept = |result: Option<Value>| {
        let fits = |result: &Value| size(result, MAX_DEPTH).is_some_and(|size| size <= MAX_RESULT_BYTES);
        result.filter(fits).map(|result| Box::new(secrets.conceal(result)))
    };
    let millis = |wait: Option<Duration>| wait.map(|wait| wait.as_millis().try_into().unwrap_or(u64::MAX));
    let unknown = |error, result, retry_after| AttemptOutcome::Unknown {
        error: secrets.conceal_text(error),
        retry_after: millis(retry_after),
        result: kept(result),
        needs_review: false,
        may_be_running: false,
    };
    let done = |result: Value| match fault(&result, expect, secrets) {
        None => AttemptOutcome::Done(secrets.conceal(result)),
        Some(error) => unknown(error, Some(result), None),
    };
    match outcome {
        Outcome::Done(result) => done(result),
        Outcome::Lossy { outcome, undecodable } => match judge(*outcome, expect, secrets) {
            AttemptOutcome::Done(output) => AttemptOutcome::Done(Output { undecodable, ..output }),
            other => other,
        },
        Outcome::Failed(Failure { result: Some(result), .. })
        | Outcome::Unknown { result: Some(result), .. }
            if expect.is_some_and(|expect| allows_code(expect.schema, &result)) =>
        {
            done(result)
        }
        Outcome::Failed(Failure { error, left, retry_after, result }) => AttemptOutcome::Failed {
            error: secrets.conceal_text(error),
            left,
            retry_after: millis(retry_after),
            result: kept(result),
        },
        Outcome::Unknown { error, retry_after, result } => unknown(error, result, retry_after),
    }
}

/// Returns why a result does not prove that the call succeeded: it is too deep, too large, or does not match `expect`.
fn fault(result: &Value, expect: Option<Expect<'_>>, secrets: &Secrets) -> Option<String> {
    match size(result, MAX_DEPTH) {
        None => {
            Some(format!("the result is nested more than {MAX_DEPTH} deep, or has the key `{RESERVED_KEY}`"))
        }
        Some(size) if size > MAX_RESULT_BYTES => Some("the result is over the limit of 16 MiB".to_owned()),
        Some(size) => {
            let Expect { schema, effect } = expect?;
            let error = format!("the result breaks `expect`: {}", schema.first_error(result)?);
            if size > MAX_QUOTED_BYTES {
                return Some(error);
            }
            // Quote a short result in the error, because step listings show only the error.
            let result = plangate_check::numbers::shown(&secrets.conceal(result.clone()).value).into_owned();
            Some(format!("{error}; it was {}", Masker::new(credentials_in(&result, &effect)).value(&result)))
        }
    }
}

/// Whether `expect` accepts the result and explicitly allows its exit code or status. A schema that would accept any
/// code does not count.
fn allows_code(expect: &Schema, result: &Value) -> bool {
    let Some(key) = CODE_KEYS.into_iter().find(|key| result.get(key).is_some()) else { return false };
    let refuses = |code: i64| {
        let mut other = result.clone();
        other[key] = code.into();
        expect.first_error(&other).is_some()
    };
    expect.first_error(result).is_none() && [-1_000_000, 1_000_000].into_iter().any(refuses)
}

/// A lower bound on the value's size as JSON, or `None` if the journal could not read the value back.
fn size(value: &Value, depth: usize) -> Option<usize> {
    match value {
        Value::String(text) => Some(text.len()),
        Value::Array(items) => items.iter().map(|item| Some(size(item, depth.checked_sub(1)?)? + 1)).sum(),
        Value::Object(entries) if entries.contains_key(RESERVED_KEY) => None,
        Value::Object(entries) => {
            entries.iter().map(|(key, item)| Some(key.len() + size(item, depth.checked_sub(1)?)? + 1)).sum()
        }
        _ => Some(1),
    }
}
