//! Replies that the model did not finish. Their last call may be cut short, and later ones may be missing.

use serde_json::Value;

use super::Object;
use crate::InputError;
use crate::base::text::letters;

/// Only the first key present is used, because vLLM sends a token as `stop_reason` beside `finish_reason`.
const REASON_KEYS: &[&str] = &["finish_reason", "finishReason", "stop_reason", "stopReason", "done_reason"];
/// Finish reasons that mean a complete reply. Providers keep adding reasons, so any other counts as a failure.
const FINISHED: &[&str] = &[
    "",
    "stop",
    "stopped",
    "stopsequence",
    "end",
    "endturn",
    "endofturn",
    "eos",
    "eostoken",
    "complete",
    "completed",
    "toolcall",
    "toolcalls",
    "tooluse",
    "functioncall",
    "finishreasonunspecified",
];
const UNFINISHED_STATUSES: &[&str] = &["incomplete", "in_progress", "queued", "failed", "cancelled"];
/// Gemini's `STOP`, where its enum is written as a number.
const STOP: u64 = 1;

/// Returns an error if the response, message or call in `object` is incomplete.
pub(super) fn error(object: &Object) -> Option<InputError> {
    let of_langchain =
        || Some(own_error(object.get("response_metadata")?.as_object()?)?.at("response_metadata"));
    own_error(object).or_else(of_langchain)
}

fn own_error(object: &Object) -> Option<InputError> {
    let filled = |key: &'static str| Some((key, object.get(key).filter(|value| !value.is_null())?));
    let reason = REASON_KEYS.iter().find_map(|key| filled(key)).filter(|(_, reason)| match reason {
        // Python writes an enum as `FinishReason.STOP`.
        Value::String(text) => !FINISHED.contains(&letters(text.rsplit('.').next().unwrap_or(text)).as_str()),
        other => other.as_u64() > Some(STOP),
    });
    let status = || {
        let status =
            filled("status").filter(|(_, status)| UNFINISHED_STATUSES.iter().any(|word| status == word))?;
        // A complete shell call is also `in_progress` until its caller has run it.
        let is_shell =
            object.get("type").and_then(Value::as_str).is_some_and(|kind| kind.ends_with("shell_call"));
        (!is_shell || status.1 != "in_progress").then_some(status)
    };
    let flag = || {
        let flags = [("willContinue", true), ("will_continue", true), ("done", false)];
        flags.into_iter().find_map(|(key, unfinished)| filled(key).filter(|(_, flag)| **flag == unfinished))
    };
    let (key, value) = reason.or_else(status).or_else(flag)?;
    let cause = object.get("incomplete_details").and_then(|details| details["reason"].as_str());
    let cause = cause.map(|cause| format!(" (`{cause}`)")).unwrap_or_default();
    let message = format!("the reply is not whole: its `{key}` is `{}`{cause}", crate::json::as_text(value));
    Some(InputError::new(message).help("ask the model again, with more room if it ran out").at(key))
}
