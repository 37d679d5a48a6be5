//! Masks the credentials in a plan by their position. This is the only masking applied to what an approver reads.
//!
//! It never searches by value, since the plan chooses the values: `password: postgres` must not hide
//! `backups/postgres`.

use std::borrow::Cow;
use std::ops::Range;

use serde_json::{Map, Value};

use super::hiding::{Language, hidden};
use super::mask::suspected;
use super::{MASK, covered, holds_credential, is_placeholder_or_reference, tokens};
use crate::base::json;
use crate::base::tables::Class;
use crate::base::words::Name;

/// Masks values under credential-like keys, and credentials inside strings.
pub fn mask_by_position(value: &Value) -> Value {
    let mut masked = value.clone();
    mask(&mut masked, Spot::default(), &mut None);
    masked
}

/// Masks the credentials inside `text`.
pub(crate) fn mask_text(text: &str, syntax: Language) -> Cow<'_, str> {
    covered(text, hidden(text, syntax), |_| MASK.into())
}

/// A scalar that holds something like a credential.
pub(crate) struct Masked {
    pub pointer: String,
    pub text: String,
    /// The parts of its text that are masked, which may be none.
    pub ranges: Vec<Range<usize>>,
}

/// Returns the credential-like scalars in `value`, with the ranges that [`mask_by_position`] would mask.
pub(crate) fn masked_in(mut value: Value) -> Vec<Masked> {
    let mut notes = Some(Vec::new());
    mask(&mut value, Spot::default(), &mut notes);
    notes.unwrap_or_default()
}

/// Joins argv words into one shell line, and returns it with each word's range.
pub(crate) fn joined<'a>(words: impl IntoIterator<Item = Cow<'a, str>>) -> (String, Vec<Range<usize>>) {
    let (mut line, mut places) = (String::new(), Vec::new());
    for word in words {
        let is_bare = !word.contains(|mark: char| mark.is_whitespace() || ";|&<>()\"'\\`".contains(mark));
        let quote = match word.contains('\'') {
            _ if is_bare => "",
            true => "\"",
            false => "'",
        };
        // Quote only an option's value, as a shell line would: `--name='a b'`.
        let name =
            word.split_inclusive('=').next().filter(|name| name.starts_with('-') && !name.contains(' '));
        let name = name.filter(|name| name.ends_with('=')).unwrap_or_default();
        let start = line.len() + quote.len();
        line.extend([name, quote, &word[name.len()..], quote, " "]);
        places.push(start..start + word.len());
    }
    (line, places)
}

/// What the nearest enclosing key implies about a value.
#[derive(Clone, Copy, Default)]
struct Spot {
    is_credential: bool,
    syntax: Language,
    /// Whether a list here is a command's argv.
    takes_argv: bool,
}

type Notes = Vec<Masked>;

impl Spot {
    fn under(key: &str, object: &Map<String, Value>) -> Self {
        let name = Name::of(key);
        let takes_argv = name.ends_with_any(&[Class::Command, Class::Arguments]);
        Self { is_credential: holds_credential(key, object), syntax: Language::of(name), takes_argv }
    }
}

fn mask(value: &mut Value, spot: Spot, notes: &mut Option<Notes>) {
    match value {
        Value::Array(items) => {
            let is_argv = spot.takes_argv && items.iter().all(|item| item.is_string() || item.is_number());
            let mut words = is_argv.then(|| hidden_in_argv(items).into_iter());
            for (index, item) in items.iter_mut().enumerate() {
                below(&index, notes, |notes| match words.as_mut().and_then(Iterator::next) {
                    Some(ranges) => cover(item, ranges, notes),
                    None => mask(item, spot, notes),
                });
            }
        }
        Value::Object(entries) => {
            let spots: Vec<_> = entries.keys().map(|key| Spot::under(key, entries)).collect();
            for ((key, item), spot) in entries.iter_mut().zip(spots) {
                below(key, notes, |notes| mask(item, spot, notes));
            }
            if entries.keys().any(|key| tokens(key).next().is_some()) {
                mask_keys(entries, |key| mask_text(key, Language::Unknown).into_owned());
            }
        }
        Value::String(text) if !spot.is_credential || is_placeholder_or_reference(text) => {
            let ranges = hidden(text, spot.syntax);
            cover(value, ranges, notes);
        }
        Value::String(_) | Value::Number(_) if spot.is_credential => {
            let whole = 0..json::as_text(value).len();
            cover(value, vec![whole], notes);
        }
        _ => {}
    }
}

/// Masks an object's keys. Keys that then collide get a numeric suffix, so that no entry is lost.
pub(super) fn mask_keys(entries: &mut Map<String, Value>, mask: impl Fn(&str) -> String) {
    for (place, (key, item)) in std::mem::take(entries).into_iter().enumerate() {
        let mut key = mask(&key);
        while entries.contains_key(&key) {
            key = format!("{key} ({})", place + 1);
        }
        entries.insert(key, item);
    }
}

/// Returns the ranges to mask in each argv word.
fn hidden_in_argv(words: &[Value]) -> Vec<Vec<Range<usize>>> {
    let (line, places) = joined(words.iter().map(json::as_text));
    let mut ranges = vec![Vec::new(); words.len()];
    for range in hidden(&line, Language::Shell) {
        let index = places.partition_point(|place| place.end < range.end);
        if let Some(place) = places.get(index).filter(|place| place.start <= range.start) {
            ranges[index].push(range.start - place.start..range.end - place.start);
        }
    }
    ranges
}

fn cover(scalar: &mut Value, ranges: Vec<Range<usize>>, notes: &mut Option<Notes>) {
    if let Some(notes) = notes
        && (!ranges.is_empty() || scalar.as_str().is_some_and(|text| suspected(text).next().is_some()))
    {
        let text = json::as_text(scalar).into_owned();
        notes.push(Masked { pointer: String::new(), text, ranges: ranges.clone() });
    }
    if !ranges.is_empty() {
        *scalar = covered(&json::as_text(scalar), ranges, |_| MASK.into()).into();
    }
}

/// Runs `visit`, then prefixes its new notes' pointers with `key`. Built afterwards, as most values get no note.
fn below(key: &dyn ToString, notes: &mut Option<Notes>, visit: impl FnOnce(&mut Option<Notes>)) {
    let earlier = notes.as_ref().map_or(0, Vec::len);
    visit(notes);
    for note in notes.iter_mut().flat_map(|notes| &mut notes[earlier..]) {
        note.pointer.insert_str(0, &json::child("", &key.to_string()));
    }
}
