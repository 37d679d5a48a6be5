//! Converts between JSON values and the text that tools read and write.

use std::error::Error;

pub(crate) use plangate_check::json::as_text as text_of;
use plangate_check::numbers;
use serde_json::Value;

/// The most bytes of a tool's output that an error quotes.
pub(crate) const TAIL_BYTES: usize = 2048;

/// The value of `text`, if it is JSON that can be read without loss. Its numbers keep their spelling.
pub(crate) fn parse_json(text: &str) -> Option<Value> {
    numbers::parse(text).ok()
}

/// A tool's whole output: its value if it is JSON, else `text` as it is.
pub(crate) fn json_or_text(text: String) -> Value {
    parse_output(&text).unwrap_or(Value::String(text))
}

/// Like [`parse_json`], but output that is only a commit's id or a long serial number is text.
pub(crate) fn parse_output(text: &str) -> Option<Value> {
    if numbers::may_be_id(text.trim()) { Some(text.trim().into()) } else { parse_json(text) }
}

/// Appends the tail of the tool's output `said` to `message`.
///
/// It truncates at a newline, or else a space or a comma, because the caller could not mask half a secret.
pub(crate) fn with_tail(message: String, said: &str) -> String {
    let said = said.trim();
    let start = said.ceil_char_boundary(said.len().saturating_sub(TAIL_BYTES));
    if start == 0 {
        return if said.is_empty() { message } else { format!("{message}: {said}") };
    }
    let tail = &said[start..];
    match ['\n', ' ', ','].into_iter().find_map(|divider| tail.split_once(divider)) {
        Some((_, whole)) => format!("{message}: ... {whole}"),
        None => message,
    }
}

/// `error` and what caused it, outermost first.
pub(crate) fn causes<'a>(
    error: &'a (dyn Error + 'static),
) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| error.source())
}
