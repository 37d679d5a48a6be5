//! Detects calls in formats that the reader does not know. Skipping one would pass a plan with an unchecked call.

use serde_json::Value;

use super::{Object, step};

/// Keys and types that mark a call, in any letter case and with any separators.
const CALL_MARKS: &[&str] =
    &["toolcall", "toolcalls", "tooluse", "toolname", "toolinvocations", "functioncall", "functioncalls"];
/// Keys that mark a call in a message or an item, but may mean anything further down.
const PLAN_MARKS: &[&str] = &["steps", "plan"];
/// Keys whose values define tools or are what a tool returned.
const NOT_CALLS: &[&str] = &["tools", "toolchoice", "toolconfig", "toolresult", "functionresponse"];

/// Whether a message or an item, from which no call was read, looks as if it had one.
pub(super) fn looks_like_call(object: &Object) -> bool {
    let is_bare_name =
        object.contains_key("name") && !["role", "type"].iter().any(|key| object.contains_key(*key));
    let marks = step::TOOL.iter().chain(step::PARAMETERS).chain(PLAN_MARKS);
    is_bare_name || marks.filter_map(|key| object.get(*key)).any(is_filled) || has_call_mark(object)
}

/// Whether this key and value are a call, or a list of them.
pub(super) fn is_call_entry(key: &str, value: &Value) -> bool {
    is_among(key, CALL_MARKS) && !value.is_string() && is_filled(value)
}

fn has_call_mark(object: &Object) -> bool {
    object.iter().any(|(key, value)| match value {
        Value::String(kind) if key == "type" => is_among(kind, CALL_MARKS),
        _ if is_among(key, CALL_MARKS) => is_filled(value),
        _ => !is_among(key, NOT_CALLS) && holds_call_mark(value),
    })
}

fn holds_call_mark(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(holds_call_mark),
        Value::Object(object) => has_call_mark(object),
        _ => false,
    }
}

fn is_filled(value: &Value) -> bool {
    match value {
        Value::Array(items) => !items.is_empty(),
        Value::Object(entries) => !entries.is_empty(),
        other => other.is_string(),
    }
}

fn is_among(name: &str, known: &[&str]) -> bool {
    let letters = || name.bytes().filter(u8::is_ascii_alphanumeric).map(|byte| byte.to_ascii_lowercase());
    known.iter().any(|word| letters().eq(word.bytes()))
}
