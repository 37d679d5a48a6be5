//! The retry policy: decides what happens to a call after an attempt.

use plangate_check::CallId;

use crate::{AttemptOutcome, State, Then, Time};

/// The number of retries for a call that is safe to repeat or was never sent, if its step sets none.
pub const DEFAULT_RETRIES: u32 = 3;

const FIRST_WAIT: u64 = 250;
const LONGEST_WAIT: u64 = 30_000;
/// If a server asks for a longer wait, the step fails instead of retrying early. It can be resumed later.
const LONGEST_RETRY_AFTER: u64 = 300_000;

pub(crate) fn after(state: &State, call: CallId, outcome: &AttemptOutcome, now: Time) -> Then {
    let is_safe = state.terms.may_retry(call);
    let is_restore = state.terms.call(call).is_none();
    let (is_harmless, retry_after) = match *outcome {
        AttemptOutcome::Done(_) => return Then::Done,
        AttemptOutcome::Unknown { needs_review, .. } if needs_review || !is_safe => return Then::Review,
        AttemptOutcome::Failed { .. } if is_restore => return Then::Fail,
        AttemptOutcome::Unknown { retry_after, .. } => (true, retry_after.unwrap_or(0)),
        AttemptOutcome::Failed { left, retry_after, .. } => (is_safe || !left, retry_after.unwrap_or(0)),
    };
    let step = &state.terms.steps[call.step];
    let stated = state.options.retries.get(&step.id).copied().or(step.max_retries).filter(|_| !call.undo);
    let allowed = stated.unwrap_or(if is_harmless { DEFAULT_RETRIES } else { 0 });
    let failures = state.call(call).failures;
    if failures >= allowed || retry_after > LONGEST_RETRY_AFTER {
        return Then::Fail;
    }
    let backoff = if state.options.backoff { backoff(state, failures) } else { 0 };
    Then::RetryAt(now.saturating_add(backoff.max(retry_after)))
}

/// Exponential backoff, jittered to between half and all of the delay. The run's random id seeds the jitter.
fn backoff(state: &State, failures: u32) -> u64 {
    let longest = (FIRST_WAIT << failures.min(16)).min(LONGEST_WAIT);
    let mix = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    let noise = state.submission.run_id.bytes().fold(state.seq, mix) >> 16;
    longest - noise % (longest / 2)
}
