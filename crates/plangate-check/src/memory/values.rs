//! Sensitive values that results have held, to be known again where no reference carried them.

use std::ops::Range;

use foldhash::HashMap;
use serde_json::Value;

use super::labels::{Sensitive, Source};
use crate::base::key::{self, Sensitivity};
use crate::base::secrets::{encoded_anywhere, is_placeholder};
use crate::base::tables::Class;
use crate::base::words::Name;
use crate::{Known, json};

/// A shorter value turns up inside other text by chance.
const SHORTEST_INSIDE: usize = 8;
/// Below this length, a value made only of small letters may be an ordinary word, such as `postgres`.
const LONGEST_WORD: usize = 12;
/// A shorter value turns up by chance even as a whole word.
const SHORTEST: usize = 4;
/// A longer value is known by its start, which bounds the work of a search.
const LONGEST: usize = 128;
/// An encoding is known by its last two pieces of this length. A line break falls in only one of them.
const ENCODED_PIECE: usize = 24;
/// Each takes ten more entries, so a result that lists thousands of credentials has the rest known only as they are.
const MOST_ENCODED: usize = 256;

#[derive(Clone, Default)]
pub(super) struct Values {
    known: HashMap<Box<[u8]>, Sensitive>,
    /// For the first bytes of the values that count inside longer text, one bit for each of their lengths.
    /// So a search takes one look-up for each byte of the text, however many values there are.
    lengths: HashMap<[u8; SHORTEST_INSIDE], u128>,
    /// How many credentials are also known in Base64 and in hex.
    encoded: usize,
}

impl Values {
    /// Remembers the sensitive values in a step's result. With `is_secret`, the tool's answer as such is one.
    pub fn learn(&mut self, step: usize, result: &Value, is_secret: bool) {
        json::scalars("", &crate::numbers::shown(result), &mut |key, value| {
            let Some(text) = value.as_str().map(str::trim).filter(|text| text.len() >= SHORTEST) else {
                return;
            };
            let name = Name::of(key);
            let is_the_answer = is_secret && (matches!(key, "" | "stdout") || name.is_just(Class::Payload));
            match key::sensitivity(name) {
                Some(kind) => self.add(text.strip_prefix("Bearer ").unwrap_or(text), kind, step),
                None if !is_the_answer => {}
                None if !text.contains(char::is_whitespace) && settings(text).next().is_none() => {
                    self.add(text, Sensitivity::Credential, step)
                }
                None => settings(text).for_each(|value| self.add(value, Sensitivity::Credential, step)),
            }
        });
    }

    /// The most guarded of the remembered values that `value` holds.
    pub fn find(&self, value: &Value) -> Option<Sensitive> {
        if self.known.is_empty() {
            return None;
        }
        let mut worst: Option<&Sensitive> = None;
        each_text(value, &mut |text| {
            let found =
                self.known.get(text.trim().as_bytes()).into_iter().chain(self.inside(text.as_bytes()));
            worst = worst.into_iter().chain(found).min_by_key(|label| label.kind);
        });
        worst.cloned()
    }

    fn inside(&self, text: &[u8]) -> impl Iterator<Item = &Sensitive> {
        let starts =
            (0..text.len()).filter_map(|at| Some((at, *self.lengths.get(text[at..].first_chunk()?)?)));
        starts.filter_map(|(at, lengths)| {
            let mut lengths = (SHORTEST_INSIDE..=LONGEST).filter(|length| lengths >> (length - 1) & 1 == 1);
            lengths.find_map(|length| self.known.get(text.get(at..at + length)?))
        })
    }

    fn add(&mut self, text: &str, kind: Sensitivity, step: usize) {
        if text.len() < SHORTEST || is_placeholder(text) {
            return;
        }
        let bytes = &text.as_bytes()[..text.len().min(LONGEST)];
        let is_new_credential = kind == Sensitivity::Credential && !self.known.contains_key(bytes);
        if is_new_credential && bytes.len() >= SHORTEST_INSIDE && self.encoded < MOST_ENCODED {
            self.encoded += 1;
            for encoded in encoded_anywhere(text) {
                let pieces = encoded.as_bytes().rchunks(ENCODED_PIECE).take(2);
                for piece in pieces.filter(|piece| piece.len() >= ENCODED_PIECE.min(encoded.len())) {
                    self.insert(piece, kind, step);
                }
            }
        }
        self.insert(bytes, kind, step);
    }

    fn insert(&mut self, bytes: &[u8], kind: Sensitivity, step: usize) {
        let may_be_a_word = bytes.len() < LONGEST_WORD && bytes.iter().all(u8::is_ascii_lowercase);
        if let Some(start) = bytes.first_chunk().filter(|_| !may_be_a_word) {
            *self.lengths.entry(*start).or_default() |= 1 << (bytes.len() - 1);
        }
        // A short value is too likely to be some other thing's name or status as well.
        if bytes.len() >= SHORTEST_INSIDE && !may_be_a_word || !bytes.iter().all(u8::is_ascii_alphabetic) {
            self.known.entry(bytes.into()).or_insert(Sensitive { kind, source: Source::Result(step) });
        }
    }
}

/// Whether `value` holds one of the operator's secrets, in any spelling.
pub(super) fn holds_secret(value: &Value, run: &dyn Known) -> bool {
    let mut found = false;
    each_text(value, &mut |text| {
        found = found || run.secrets_in(text).into_iter().any(|range| is_no_accident(text, range));
    });
    found
}

/// A secret such as `1` or `dev` is in nearly every text, so a short one counts only where it stands alone.
fn is_no_accident(text: &str, range: Range<usize>) -> bool {
    let (before, after) = (&text[..range.start], &text[range.end..]);
    match range.len() {
        SHORTEST_INSIDE.. => true,
        SHORTEST.. => !before.ends_with(char::is_alphanumeric) && !after.starts_with(char::is_alphanumeric),
        _ => before.trim().is_empty() && after.trim().is_empty(),
    }
}

/// The credentials in a text of lines such as `API_KEY=...` or `password: ...`.
fn settings(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter_map(|line| {
        let (name, value) = line.split_once(['=', ':'])?;
        key::is_credential(Name::of(name)).then(|| value.trim_matches([' ', '\t', '"', '\'', ',']))
    })
}

/// Calls `visit` with each key, string and number in `value`.
fn each_text(value: &Value, visit: &mut impl FnMut(&str)) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| each_text(item, visit)),
        Value::Object(entries) => entries.iter().for_each(|(key, item)| {
            visit(key);
            each_text(item, visit);
        }),
        Value::String(_) | Value::Number(_) => visit(&json::as_text(value)),
        Value::Null | Value::Bool(_) => {}
    }
}
