//! Strict JSON parsing, canonical serialization and JSON pointers.

use std::borrow::Cow;
use std::fmt::Write;

use serde::Serialize;
use serde_json::Value;

use crate::base::source::{Content, Syntax, Text};
use crate::base::text::is_invisible;
use crate::{InputError, numbers};

/// Parses JSON, rejecting what other parsers may read differently: duplicate keys and integers beyond 64 bits.
pub fn parse(text: &str) -> Result<Value, InputError> {
    Text { text, syntax: Syntax::Json, first_line: 1 }.parse()
}

/// Like [`parse`], for tool arguments. Also rejects numbers that would lose meaning when reformatted, like `1.10`.
pub(crate) fn parse_parameters(text: &str) -> Result<Value, InputError> {
    Text { text, syntax: Syntax::Json, first_line: 1 }.parse_as(Content::Parameters)
}

/// Serializes a value in the form used for digests: no whitespace, and sorted keys.
pub fn canonical(value: &Value) -> String {
    let mut sorted = value.clone();
    sorted.sort_all_objects();
    sorted.to_string()
}

/// Serializes to one line of JSON, escaping control and invisible characters so it is safe on a terminal.
pub fn to_line(value: &impl Serialize) -> String {
    let line = serde_json::to_string(value).expect("plangate's types have string keys");
    if line.bytes().fold(true, |plain, byte| plain & (byte < 0x7f)) {
        return line;
    }
    let mut safe = String::with_capacity(line.len());
    for character in line.chars() {
        if is_invisible(character) {
            for unit in character.encode_utf16(&mut [0; 2]) {
                let _ = write!(safe, "\\u{unit:04x}");
            }
        } else {
            safe.push(character);
        }
    }
    safe
}

/// The JSON pointer of `key` below `parent`.
pub fn child(parent: &str, key: &str) -> String {
    format!("{parent}/{}", key.replace('~', "~0").replace('/', "~1"))
}

/// The keys of a JSON pointer.
pub(crate) fn keys(pointer: &str) -> impl DoubleEndedIterator<Item = Cow<'_, str>> {
    let mut keys = pointer.split('/');
    keys.next();
    keys.map(
        |key| if key.contains('~') { key.replace("~1", "/").replace("~0", "~").into() } else { key.into() },
    )
}

/// Formats a value for interpolation: a string without quotes, anything else as JSON.
pub fn as_text(value: &Value) -> Cow<'_, str> {
    let text = numbers::spelling(value).or(value.as_str());
    text.map_or_else(|| numbers::to_json(value).into(), Cow::Borrowed)
}

/// Names the value's type, such as `a list`, for messages that must not echo the value.
pub(crate) fn kind(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) if numbers::spelling(value).is_some() => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "a list",
        Value::Object(_) => "an object",
    }
}

/// Calls `visit` with each scalar in `value` and the nearest key above it.
pub(crate) fn scalars<'a>(key: &'a str, value: &'a Value, visit: &mut impl FnMut(&'a str, &'a Value)) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| scalars(key, item, visit)),
        Value::Object(entries) => entries.iter().for_each(|(key, item)| scalars(key, item, visit)),
        scalar => visit(key, scalar),
    }
}

/// Returns the pointers, relative to `value`, of the scalars that `wanted` accepts.
pub(crate) fn pointers_to(value: &Value, wanted: &impl Fn(&Value) -> bool) -> Vec<String> {
    let mut pointers = Vec::new();
    let mut below = |key: &dyn ToString, item| {
        for pointer in pointers_to(item, wanted) {
            pointers.push(child("", &key.to_string()) + &pointer);
        }
    };
    match value {
        Value::Array(items) => items.iter().enumerate().for_each(|(index, item)| below(&index, item)),
        Value::Object(entries) => entries.iter().for_each(|(key, item)| below(key, item)),
        scalar => pointers.extend(wanted(scalar).then(String::new)),
    }
    pointers
}
