//! Replaces secrets and credentials with placeholders in the answers that an agent reads.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::Value;

use super::{Lesson, SessionMemory};
use crate::base::key::Sensitivity;
use crate::base::reference::PLACEHOLDER;
use crate::base::secrets::{Finder, Spelling, escaped_spellings};
use crate::memory::harvest::is_stock;
use crate::memory::values::{is_no_accident, secrets_in};
use crate::{Known, json, numbers};

/// Puts placeholders into one answer, and records the text that each replaces.
pub struct Concealer<'a> {
    memory: &'a SessionMemory,
    known: &'a dyn Known,
    /// Finds the credentials from this answer. Each spelling's `name` is the credential itself.
    own: Option<Finder>,
    /// Whether a placeholder maps to the exact text, not the decoded value. Set for files, which may be written back.
    keeps_spelling: bool,
    /// Whether numbers are replaced too. Set inside JSON text, where no schema requires them to stay numbers.
    hides_numbers: bool,
    /// Maps the name of each inserted placeholder to the text that it replaced.
    pub given: BTreeMap<String, String>,
}

impl SessionMemory {
    /// Returns a `Concealer` for the answer that produced `lesson` and contains `credentials`.
    pub fn concealer<'a>(
        &'a self,
        lesson: &Lesson,
        credentials: &[String],
        known: &'a dyn Known,
    ) -> Concealer<'a> {
        let spellings = credentials.iter().flat_map(|credential| {
            let spellings = escaped_spellings(credential);
            spellings.map(|spelling| Spelling { name: credential.clone(), ..spelling })
        });
        let own = (!credentials.is_empty()).then(|| Finder::new(spellings.collect()));
        Concealer {
            memory: self,
            known,
            own,
            keeps_spelling: lesson.source.file.is_some(),
            hides_numbers: false,
            given: BTreeMap::new(),
        }
    }
}

impl Concealer<'_> {
    /// Conceals the credentials in `value`, and returns whether anything was replaced.
    pub fn value(&mut self, value: &mut Value) -> bool {
        match value {
            Value::Array(items) => items.iter_mut().fold(false, |changed, item| self.value(item) | changed),
            Value::Object(entries) => {
                let changed = entries.values_mut().fold(false, |changed, item| self.value(item) | changed);
                let has_secret_key = entries.keys().any(|key| self.is_secret_key(key));
                if has_secret_key {
                    let renamed = std::mem::take(entries).into_iter();
                    *entries = renamed.map(|(key, item)| (self.text(&key).unwrap_or(key), item)).collect();
                }
                changed || has_secret_key
            }
            // Keep a numeric credential, or the result's schema would break. An operator's secret is still replaced.
            Value::Number(_)
                if !self.hides_numbers && secrets_in(&json::as_text(value), self.known).next().is_none() =>
            {
                false
            }
            Value::String(_) | Value::Number(_) => {
                self.text(&json::as_text(value)).map(|text| *value = text.into()).is_some()
            }
            Value::Null | Value::Bool(_) => false,
        }
    }

    /// Records in `lesson` the placeholders that this answer's source had not issued before.
    pub fn note_in(&self, lesson: &mut Lesson) {
        let is_known = |name: &String| {
            let mut issuers = self.memory.issuers(name).iter().filter_map(|giver| self.memory.call(*giver));
            issuers.any(|giver| (&giver.server, &giver.file) == (&lesson.source.server, &lesson.source.file))
        };
        lesson.placeholders = self.given.keys().filter(|name| !is_known(name)).cloned().collect();
    }

    /// Whether `key` contains a credential. Short keys are exempt, since a credential may equal one such as `password`.
    fn is_secret_key(&self, key: &str) -> bool {
        key.len() > 12 && !self.found_in(key).is_empty()
    }

    /// Conceals the credentials in `text`. JSON text is also parsed, because a credential in it may be escaped, or be a
    /// number that a placeholder cannot simply replace.
    fn text(&mut self, text: &str) -> Option<String> {
        let concealed = self.plain_text(text);
        let may_be_json = text.trim_start().starts_with(['{', '[']) && !self.keeps_spelling;
        if !may_be_json || concealed.is_none() && !text.contains('\\') {
            return concealed;
        }
        let still_json = concealed.as_deref().map(numbers::parse).transpose().map(|parsed| (parsed, false));
        let (parsed, was_broken) = still_json.unwrap_or((None, true));
        let Some(mut parsed) = parsed.or_else(|| numbers::parse(text).ok()) else { return concealed };
        let outer = std::mem::replace(&mut self.hides_numbers, was_broken);
        let is_changed = self.value(&mut parsed);
        self.hides_numbers = outer;
        if is_changed { Some(numbers::to_json(&parsed)) } else { concealed }
    }

    fn plain_text(&mut self, text: &str) -> Option<String> {
        let mut found = self.found_in(text);
        found.sort_by_key(|(range, _)| (range.start, std::cmp::Reverse(range.end)));
        let (mut concealed, mut copied) = (String::new(), 0);
        for (range, value) in found {
            if range.end <= copied {
                continue;
            }
            // When two matches overlap, the later placeholder covers only the remainder.
            let start = range.start.max(copied);
            let value =
                value.filter(|_| start == range.start).unwrap_or_else(|| text[start..range.end].to_owned());
            let name =
                format!("{PLACEHOLDER}{:016x}", self.memory.hasher.hash(format!("placeholder {value}")));
            concealed.extend([&text[copied..start], "{{secrets.", &name, "}}"]);
            self.given.insert(name, value);
            copied = range.end;
        }
        (copied > 0).then(|| concealed + &text[copied..])
    }

    /// Finds the words that encode a known credential in Base64 or hex. A very long word is a file, and is left intact.
    fn encoded_echoes(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        let words = text.split(|mark: char| !mark.is_ascii_alphanumeric() && !"+/_-".contains(mark));
        let holds_one = |word: &&str| {
            self.memory.values.encoded_in(word).is_some_and(|label| label.kind == Sensitivity::Credential)
        };
        let echoes = words.filter(|word| {
            (12..=1024).contains(&word.len()) && self.memory.values.plainly_in(word).next().is_none()
        });
        echoes.filter(holds_one).map(|word| {
            let start = word.as_ptr().addr() - text.as_ptr().addr();
            start..start + word.len()
        })
    }

    /// Finds the credentials in `text`: each one's range and, if the text may spell it differently, its value.
    fn found_in(&self, text: &str) -> Vec<(Range<usize>, Option<String>)> {
        let mut found: Vec<_> = secrets_in(text, self.known).map(|range| (range, None)).collect();
        for own in self.own.iter().flat_map(|finder| finder.find(text)) {
            if is_no_accident(text, &own.range) && !is_stock(&own.spelling.name) {
                found.push((own.range, Some(own.spelling.name.clone()).filter(|_| !self.keeps_spelling)));
            }
        }
        if !self.memory.values.is_empty() {
            let echoes = self
                .memory
                .values
                .plainly_in(text)
                .filter(|(_, label)| label.kind == Sensitivity::Credential);
            let echoes = echoes.filter(|(range, _)| range.len() >= 8 && !is_stock(&text[range.clone()]));
            found.extend(echoes.map(|(range, _)| (range, None)));
            found.extend(self.encoded_echoes(text).map(|range| (range, None)));
        }
        found
    }
}
