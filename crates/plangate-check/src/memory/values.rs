//! Remembers sensitive values from results, to recognise them when they reappear without a reference.

use std::ops::Range;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::decodings::each_decoding;
use super::hasher::Hasher;
use super::labels::{Sensitive, SensitiveSource};
use crate::base::key::Sensitivity;
use crate::{Known, json};

/// The minimum length for matching inside other text. Shorter values occur there by chance.
pub(super) const SHORTEST_INSIDE: usize = 8;
/// The minimum length for matching as a whole word. Shorter values occur by chance even then.
pub(super) const SHORTEST: usize = 4;
/// Longer values are matched by a prefix of this length, which bounds the cost of a search.
const LONGEST: usize = 128;

#[derive(Clone, Default)]
pub(super) struct ValueMemory {
    hasher: Hasher,
    /// Maps each value's hash to its label and its full length.
    known: HashMap<u64, (Sensitive, usize)>,
    /// Maps the hash of a value's first bytes to a bitset of the lengths of the values with that prefix. Searching
    /// inside text then takes one look-up per byte, however many values there are.
    lengths: HashMap<u64, u128>,
}

/// The stored form of a sensitive value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Fingerprint {
    hash: u64,
    /// The hash of its first bytes, if it may match inside longer text.
    start: Option<u64>,
    length: usize,
    kind: Sensitivity,
}

impl ValueMemory {
    pub fn keyed(hasher: Hasher) -> Self {
        Self { hasher, ..Self::default() }
    }

    /// Returns `None` if the value is already known. Unless `counts_inside`, it matches only a whole parameter.
    pub fn fingerprint(&self, text: &str, kind: Sensitivity, counts_inside: bool) -> Option<Fingerprint> {
        let bytes = &text.as_bytes()[..text.len().min(LONGEST)];
        let start = bytes.first_chunk::<SHORTEST_INSIDE>().filter(|_| counts_inside);
        let hash = self.hasher.hash(bytes);
        self.known.get(&hash).is_none_or(|(label, _)| label.kind > kind).then(|| Fingerprint {
            hash,
            start: start.map(|start| self.hasher.hash(start)),
            length: text.len(),
            kind,
        })
    }

    pub fn add(&mut self, &Fingerprint { hash, start, length, kind }: &Fingerprint, step: usize) {
        if let Some(start) = start {
            *self.lengths.entry(start).or_default() |= 1 << (length.clamp(1, LONGEST) - 1);
        }
        self.known.insert(hash, (Sensitive { kind, source: SensitiveSource::Result(step) }, length));
    }

    pub fn is_empty(&self) -> bool {
        self.known.is_empty()
    }

    /// Returns the label of the most sensitive remembered value in `value`, in any encoding.
    pub fn find(&self, value: &Value) -> Option<Sensitive> {
        let mut worst: Option<&Sensitive> = None;
        if !self.is_empty() {
            each_text(value, &mut |text| {
                let found = self.plainly_in(text).map(|(_, label)| label).chain(self.encoded_in(text));
                worst = worst.into_iter().chain(found).min_by_key(|label| label.kind);
            });
        }
        worst.cloned()
    }

    /// Finds the remembered values that appear unencoded in `text`.
    pub fn plainly_in(&self, text: &str) -> impl Iterator<Item = (Range<usize>, &Sensitive)> {
        let (trimmed, start) = (text.trim(), text.len() - text.trim_start().len());
        let whole = self.whole(trimmed.as_bytes()).map(|label| (start..start + trimmed.len(), label));
        let inside = self.inside(text.as_bytes()).map(|(at, length, label)| {
            (text.floor_char_boundary(at)..text.floor_char_boundary(at + length), label)
        });
        whole.into_iter().chain(inside)
    }

    /// Returns the label of the most sensitive value in `text` under one or two layers of encoding.
    pub fn encoded_in(&self, text: &str) -> Option<&Sensitive> {
        let mut worst: Option<&Sensitive> = None;
        let shortest = if text.len() < 3 * SHORTEST_INSIDE { SHORTEST } else { SHORTEST_INSIDE };
        let mut search = |bytes: &[u8]| {
            let whole =
                self.whole(bytes).filter(|_| !text.trim().contains(' ') || bytes.len() >= SHORTEST_INSIDE);
            let found = whole.into_iter().chain(self.inside(bytes).map(|(.., label)| label));
            worst = worst.into_iter().chain(found).min_by_key(|label| label.kind);
        };
        each_decoding(text.as_bytes(), shortest, &mut |once| {
            search(once);
            // Non-ASCII output means that the encoding was guessed wrongly, so don't decode it again.
            if once.is_ascii() {
                each_decoding(once, SHORTEST_INSIDE, &mut search);
            }
        });
        worst
    }

    fn whole(&self, bytes: &[u8]) -> Option<&Sensitive> {
        let hash = (bytes.len() <= LONGEST).then(|| self.hasher.hash(bytes))?;
        self.known.get(&hash).map(|(label, _)| label)
    }

    /// Finds the start, length and label of each value in `text`. The longest match at each offset wins.
    fn inside(&self, text: &[u8]) -> impl Iterator<Item = (usize, usize, &Sensitive)> {
        let windows = text.windows(SHORTEST_INSIDE).enumerate().take_while(|_| !self.lengths.is_empty());
        windows.filter_map(|(at, start)| {
            let lengths = *self.lengths.get(&self.hasher.hash(start))?;
            let mut lengths =
                (SHORTEST_INSIDE..=LONGEST).rev().filter(|length| lengths >> (length - 1) & 1 == 1);
            let (label, length) =
                lengths.find_map(|length| self.known.get(&self.hasher.hash(text.get(at..at + length)?)))?;
            Some((at, *length, label))
        })
    }
}

/// Whether `value` holds one of the operator's secrets, in any spelling.
pub(super) fn holds_secret(value: &Value, run: &dyn Known) -> bool {
    let mut found = false;
    each_text(value, &mut |text| found = found || secrets_in(text, run).next().is_some());
    found
}

/// Returns the ranges of `text` that contain one of the operator's secrets.
///
/// A secret such as `1` or `dev` is in nearly every text, so a short one counts only where it stands alone.
pub(super) fn secrets_in(text: &str, run: &dyn Known) -> impl Iterator<Item = Range<usize>> {
    run.secrets_in(text).into_iter().filter(move |range| is_no_accident(text, range))
}

pub(super) fn is_no_accident(text: &str, range: &Range<usize>) -> bool {
    let (before, after) = (&text[..range.start], &text[range.end..]);
    match range.len() {
        SHORTEST_INSIDE.. => true,
        SHORTEST.. => !before.ends_with(char::is_alphanumeric) && !after.starts_with(char::is_alphanumeric),
        _ => before.trim().is_empty() && after.trim().is_empty(),
    }
}

/// Calls `visit` with each key, string and number in `value`.
pub(super) fn each_text(value: &Value, visit: &mut impl FnMut(&str)) {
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
