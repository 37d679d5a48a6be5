//! Reads what a server sends.
//!
//! A result stays text here, so that no number in it is rounded, and one bad part does not spoil the rest.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

use super::trouble::{RpcError, Trouble};
use crate::outcome::TOO_LARGE;

/// The JSON text of a request's result, or why there is none.
pub(super) type RpcResult = Result<String, Trouble>;

pub(super) enum RpcMessage {
    /// A response. The id is `None` if the server could not parse the request's id, or we cannot parse the response's.
    Answer(Option<u64>, RpcResult),
    /// A notification, or a request if it has an `id`.
    Unasked(Value),
}

#[derive(Deserialize)]
struct Envelope<'a> {
    jsonrpc: Option<IgnoredAny>,
    id: Option<Value>,
    method: Option<String>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
    error: Option<RpcError>,
}

/// The messages in one line, event or body. Text that is not JSON-RPC has none.
pub(super) fn read(bytes: &[u8]) -> Vec<RpcMessage> {
    let text = String::from_utf8_lossy(bytes);
    let text = mend_surrogates(text.trim_start_matches('\u{FEFF}').trim());
    match serde_json::from_str::<Vec<&RawValue>>(&text) {
        Ok(batch) => batch.into_iter().filter_map(|message| read_one(message.get())).collect(),
        Err(_) => read_one(&text).into_iter().collect(),
    }
}

/// If the start of an oversized message looks like a response, returns a "too large" error for its request.
pub(super) fn read_start(bytes: &[u8]) -> Option<RpcMessage> {
    broken_answer(String::from_utf8_lossy(bytes).trim_start(), too_large())
}

pub(super) fn too_large() -> Trouble {
    Trouble::Lost(format!("its answer is {TOO_LARGE}"))
}

/// Replaces each unpaired surrogate escape with U+FFFD. JavaScript produces these when it cuts an emoji in half.
pub(super) fn mend_surrogates(json: &str) -> Cow<'_, str> {
    let unit_at = |at: usize| u16::from_str_radix(json.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let (mut mended, mut next) = (Cow::Borrowed(json), 0);
    for (at, _) in json.match_indices('\\') {
        if at < next {
            continue;
        }
        next = at + 2;
        match unit_at(at) {
            Some(0xD800..=0xDBFF) if matches!(unit_at(at + 6), Some(0xDC00..=0xDFFF)) => next = at + 12,
            Some(0xD800..=0xDFFF) => mended.to_mut().replace_range(at..at + 6, "\\ufffd"),
            _ => {}
        }
    }
    mended
}

fn read_one(text: &str) -> Option<RpcMessage> {
    if !text.starts_with('{') {
        return None;
    }
    let Envelope { jsonrpc, id, method, result, error } = match serde_json::from_str(text) {
        Ok(envelope) => envelope,
        Err(error) => return broken_answer(text, Trouble::unreadable(&error)),
    };
    jsonrpc?;
    match (method, id) {
        (Some(_), _) => serde_json::from_str(text).ok().map(RpcMessage::Unasked),
        (None, None) => Some(RpcMessage::Answer(None, Err(Trouble::Error(error?)))),
        (None, Some(id)) => {
            let answer = match (result, error) {
                (Some(result), None) => Ok(result.get().to_owned()),
                (None, Some(error)) => Err(Trouble::Error(error)),
                _ => Err(Trouble::Lost("its answer must have either a result or an error".into())),
            };
            Some(RpcMessage::Answer(Some(id.as_u64().or_else(|| id.as_str()?.parse().ok())?), answer))
        }
    }
}

/// Returns an error response if the top-level keys of broken JSON look like a response, so that its call need not wait.
fn broken_answer(text: &str, trouble: Trouble) -> Option<RpcMessage> {
    let members = outer_members(text.strip_prefix('{')?);
    let after = |wanted: &str| members.iter().find(|(key, _)| *key == wanted).map(|(_, rest)| *rest);
    // The TypeScript SDK writes `result` first, so an answer that is cut short has no other key.
    let is_cut_result = matches!(members[..], [("result", rest)] if rest.starts_with('{'));
    let is_answer = after("method").is_none() && (after("jsonrpc").is_some() || is_cut_result);
    let id = after("id").and_then(|rest| {
        rest.trim_start_matches('"').split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok()
    });
    is_answer.then_some(RpcMessage::Answer(id, Err(trouble)))
}

/// Scans a JSON object after its opening brace. Returns each top-level key with all the text after its colon.
fn outer_members(text: &str) -> Vec<(&str, &str)> {
    let (mut members, mut depth, mut opened_at) = (Vec::new(), 0_isize, None);
    let mut bytes = text.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match (opened_at, byte) {
            (Some(_), b'\\') => _ = bytes.next(),
            (Some(start), b'"') => {
                opened_at = None;
                if let Some(rest) = text[at + 1..].trim_start().strip_prefix(':').filter(|_| depth == 0) {
                    members.push((&text[start..at], rest.trim_start()));
                }
            }
            (None, b'"') => opened_at = Some(at + 1),
            (None, b'{' | b'[') => depth += 1,
            (None, b'}' | b']') => depth -= 1,
            _ => {}
        }
    }
    members
}
