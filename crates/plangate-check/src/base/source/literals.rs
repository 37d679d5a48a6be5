//! Numbers in a plan that would reach a tool as something other than what was written.
//!
//! An approval is bound to a plan's values and not to their spelling, so `amount: 19.90` is 19.9. Where the spelling
//! matters, as in `version: 1.10`, the plan is rejected with a hint to add quotes.

use serde_json::Value;

use super::{Spans, Syntax, Text};
use crate::base::numbers;
use crate::{InputError, json};

/// The last words of keys whose values are text, even if they look like numbers.
const TEXT_KEYS: &[&str] = &[
    "version", "ver", "release", "tag", "ref", "rev", "revision", "branch", "commit", "sha", "hash", "id",
    "name", "label", "title", "text", "message", "content", "password", "phone", "address", "python",
    "command", "cmd", "arg", "argument", "argv", "env", "each",
];
/// A float holds no more digits than this.
const FLOAT_DIGITS: usize = 17;

impl Text<'_> {
    pub(super) fn refuse_changed_numbers(self, value: &Value, has_floats: bool) -> Result<(), InputError> {
        // Only YAML has other ways to write an integer.
        let has_odd_integers =
            self.syntax == Syntax::Yaml && ["0x", " +"].iter().any(|start| self.text.contains(start));
        let mut suspects = Vec::new();
        if has_floats || has_odd_integers {
            collect(value, &mut Vec::new(), has_odd_integers, &mut suspects);
        }
        if suspects.is_empty() {
            return Ok(());
        }
        let spans = Spans::of(self);
        for Suspect { pointer, read, is_text } in suspects {
            let written = self.text.get(spans.find(json::keys(&pointer))).unwrap_or_default().trim();
            let is_literal =
                written.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first));
            if is_literal
                && written != read
                && (is_text || numbers::may_be_id(written) || is_too_precise(written))
            {
                let error =
                    InputError::new("this would be read as a number, and passed on in another spelling")
                        .help("put it in quotes to keep it as it is written");
                return Err(self.place(error.under(&pointer)));
            }
        }
        Ok(())
    }
}

/// A number to compare with its source text. Finding that text takes a second parse.
struct Suspect {
    pointer: String,
    /// The number as a tool would receive it.
    read: String,
    is_text: bool,
}

enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

fn collect<'a>(value: &'a Value, path: &mut Vec<Step<'a>>, with_integers: bool, found: &mut Vec<Suspect>) {
    let mut descend = |step, item| {
        path.push(step);
        collect(item, path, with_integers, found);
        path.pop();
    };
    match value {
        Value::Array(items) => items.iter().enumerate().for_each(|(at, item)| descend(Step::Index(at), item)),
        Value::Object(entries) => entries.iter().for_each(|(key, item)| descend(Step::Key(key), item)),
        Value::Number(number) if number.is_f64() || with_integers => {
            let mut keys = path
                .iter()
                .rev()
                .filter_map(|step| if let Step::Key(key) = step { Some(*key) } else { None });
            let is_text = keys.next().is_some_and(is_text_key) || keys.next() == Some("env");
            let read = number.to_string();
            let is_round = number.as_f64().is_some_and(|float| float.abs() >= 1e5 && float.fract() == 0.0);
            if is_text || number.is_f64() && (is_round || read.len() >= FLOAT_DIGITS - 2) {
                let pointer = path.iter().fold(String::new(), |parent, step| match step {
                    Step::Key(key) => json::child(&parent, key),
                    Step::Index(at) => format!("{parent}/{at}"),
                });
                found.push(Suspect { pointer, read, is_text });
            }
        }
        _ => {}
    }
}

/// Whether values under this key are text even if they look like numbers, as with `version`.
pub fn is_text_key(key: &str) -> bool {
    let key = key.strip_suffix('s').filter(|key| !key.ends_with('s')).unwrap_or(key);
    let last = key.rsplit(['_', '-', '.']).next().unwrap_or(key);
    let in_camel_case = &last[last.rfind(char::is_uppercase).unwrap_or(0)..];
    TEXT_KEYS.iter().any(|word| word.eq_ignore_ascii_case(last) || word.eq_ignore_ascii_case(in_camel_case))
}

fn is_too_precise(written: &str) -> bool {
    let digits = written.split(['e', 'E']).next().unwrap_or_default().replace(['.', '-', '+'], "");
    digits.trim_matches('0').len() > FLOAT_DIGITS
}
