//! Between values and the text that tools read and write.

use std::borrow::Cow;
use std::error::Error;

use serde_json::Value;

/// How much of a tool's own words an error repeats.
pub(crate) const TAIL_BYTES: usize = 2048;

/// The value of `text`, if it is JSON that can be read without loss.
pub(crate) fn parse_json(text: &str) -> Option<Value> {
    plangate_check::json::parse(text).ok()
}

/// `text` parsed if it is JSON, else as it is.
pub(crate) fn json_or_text(text: String) -> Value {
    parse_json(&text).unwrap_or(Value::String(text))
}

/// A string as it is, and any other value as JSON.
pub(crate) fn text_of(value: &Value) -> Cow<'_, str> {
    value.as_str().map_or_else(|| value.to_string().into(), Cow::Borrowed)
}

/// `message`, followed by the end of what the tool said.
///
/// The cut falls between lines, or else words: the caller could not recognise and mask half a secret.
pub(crate) fn with_tail(message: String, said: &str) -> String {
    let said = said.trim();
    let start = said.ceil_char_boundary(said.len().saturating_sub(TAIL_BYTES));
    if start == 0 {
        return if said.is_empty() { message } else { format!("{message}: {said}") };
    }
    let tail = &said[start..];
    match tail.split_once('\n').or_else(|| tail.split_once(' ')) {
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
