//! Preserves the exact spelling of numbers that a tool printed.
//!
//! A [`Value`] holds a number as a 64-bit integer or float, which would turn `1.10` into `1.1` and round
//! an id of 24 digits. In a result, such a number is stored as a marked string: U+FDD4, then the original text. It
//! passes through the journal, secret masking and Temporal like any string. On output, [`to_json`] restores the
//! original text, [`shown`] converts it to ordinary JSON, and [`approximated`] converts it to a number for schema
//! validation.

use std::borrow::Cow;

use serde_json::{Number, Value};

use crate::{InputError, json};

/// The prefix of a marked number. Unicode reserves this code point for a program's internal use.
const MARK: &str = "\u{FDD4}";

/// Parses a tool's output like [`json::parse`], but preserves the spelling of every number.
pub fn parse(text: &str) -> Result<Value, InputError> {
    let (mut marked, mut copied, mut at) = (String::new(), 0, 0);
    while let Some(&byte) = text.as_bytes().get(at) {
        let rest = &text.as_bytes()[at..];
        let length = match byte {
            b'"' => string_length(rest),
            b'-' | b'0'..=b'9' => rest.iter().take_while(|byte| is_in_number(**byte)).count(),
            _ => 1,
        };
        if matches!(byte, b'-' | b'0'..=b'9') {
            let (token, after) = text[at..].split_at(length);
            if would_change(token) && !after.trim_start().starts_with(':') {
                marked.extend([&text[copied..at], "\"", MARK, token, "\""]);
                copied = at + length;
            }
        }
        at += length;
    }
    if marked.is_empty() { json::parse(text) } else { json::parse(&(marked + &text[copied..])) }
}

/// Serializes to JSON, with each number in its original spelling.
pub fn to_json(value: &Value) -> String {
    let text = value.to_string();
    let (mut printed, mut copied) = (String::new(), 0);
    for (at, _) in text.match_indices(MARK) {
        let Some(before) = text[..at].strip_suffix('"').filter(|before| !before.ends_with('\\')) else {
            continue;
        };
        let rest = &text[at + MARK.len()..];
        let (number, after) = rest.split_at(rest.bytes().take_while(|byte| is_in_number(*byte)).count());
        if is_number(number) && after.starts_with('"') && !after.starts_with("\":") {
            printed.extend([&text[copied..before.len()], number]);
            copied = text.len() - after.len() + 1;
        }
    }
    if printed.is_empty() { text } else { printed + &text[copied..] }
}

/// Converts marked numbers to ordinary JSON, for people, rules and functions. A number that [may be an id](may_be_id)
/// becomes a string, since rounding would change the id.
pub fn shown(value: &Value) -> Cow<'_, Value> {
    replaced(value, |printed| {
        let number = printed.parse().ok().filter(|_| !may_be_id(printed));
        number.map_or_else(|| printed.into(), Value::Number)
    })
}

/// Returns the [`shown`] value, and also the original if it contains marked numbers.
pub fn with_shown(value: Value) -> (Value, Option<Value>) {
    match shown(&value) {
        Cow::Owned(shown) => (shown, Some(value)),
        Cow::Borrowed(_) => (value, None),
    }
}

/// Converts each marked number to the nearest number that a [`Value`] can hold.
pub fn approximated(value: &Value) -> Cow<'_, Value> {
    replaced(value, |printed| match printed.parse::<f64>() {
        Ok(number) => number.clamp(f64::MIN, f64::MAX).into(),
        Err(_) => printed.into(),
    })
}

/// Whether text that JSON would parse as a float may well be an id: a long integer, or `4021e55`.
pub fn may_be_id(text: &str) -> bool {
    let digits = text.strip_prefix('-').unwrap_or(text);
    digits.len() > 5 && digits.bytes().all(|byte| byte.is_ascii_digit() || byte == b'e') && would_change(text)
}

/// Returns the original text of a marked number.
pub(crate) fn spelling(value: &Value) -> Option<&str> {
    value.as_str()?.strip_prefix(MARK).filter(|printed| is_number(printed))
}

/// Like `Value::as_str`, but returns `None` for a marked number.
pub(crate) fn as_str(value: &Value) -> Option<&str> {
    value.as_str().filter(|_| spelling(value).is_none())
}

/// Whether `value` contains a marked number.
pub(crate) fn holds_spelling(value: &Value) -> bool {
    match value {
        Value::String(text) => is_marked(text),
        Value::Array(items) => items.iter().any(holds_spelling),
        Value::Object(entries) => entries.values().any(holds_spelling),
        _ => false,
    }
}

/// Whether `text` is a marked number, perhaps with secret placeholders among its digits. Any other string that starts
/// with `MARK` is passed on with the mark, so the rules must see it with the mark too.
fn is_marked(text: &str) -> bool {
    let is_in_placeholder = |byte: u8| byte.is_ascii_alphanumeric() || b"{}.|_+-".contains(&byte);
    text.strip_prefix(MARK).is_some_and(|rest| {
        is_number(rest) || rest.contains("{{secrets.") && rest.bytes().all(is_in_placeholder)
    })
}

fn replaced(value: &Value, convert: fn(&str) -> Value) -> Cow<'_, Value> {
    fn replace(value: &mut Value, convert: fn(&str) -> Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| replace(item, convert)),
            Value::Object(entries) => entries.values_mut().for_each(|item| replace(item, convert)),
            Value::String(text) if is_marked(text) => *value = convert(&text[MARK.len()..]),
            _ => {}
        }
    }
    let mut value = Cow::Borrowed(value);
    if holds_spelling(&value) {
        replace(value.to_mut(), convert);
    }
    value
}

/// Whether `token` is a number whose spelling would change in a round trip through [`Value`].
fn would_change(token: &str) -> bool {
    let is_small_integer = token.len() < 19 && token.bytes().all(|byte| byte.is_ascii_digit());
    !is_small_integer
        && is_number(token)
        && !token.parse::<Number>().is_ok_and(|number| number.to_string() == token)
}

/// Whether `text` is a number by JSON's grammar, however large.
fn is_number(text: &str) -> bool {
    !text.is_empty()
        && text.bytes().all(is_in_number)
        && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
}

fn is_in_number(byte: u8) -> bool {
    matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E')
}

/// The length of the JSON string at the start of `text`, with its quotes.
fn string_length(text: &[u8]) -> usize {
    let mut at = 1;
    while let Some(found) = text.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        at += found + 1;
        if text[at - 1] == b'"' {
            return at;
        }
        at += 1;
    }
    text.len()
}
