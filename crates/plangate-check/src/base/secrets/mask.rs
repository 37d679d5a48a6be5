//! Masks credentials in tool results and errors, which may echo one anywhere.
//!
//! This searches by value, so do not use it on a plan under review. Plans are [masked by position](super::position).

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use serde_json::{Map, Value};

use super::finder::Finder;
use super::hiding::{Language, hidden_tokens, is_a_path};
use super::literals::{Introducer, literals};
use super::position::{mask_by_position, mask_keys};
use super::spellings::{plain_spellings, spellings};
use super::{Kind, MASK, covered, holds_credential, is_placeholder_or_reference, looks_generated, tokens};
use crate::base::tables::Class;
use crate::base::words::Name;
use crate::base::{json, key};
use crate::{Effect, Finding};

/// A shorter secret would match ordinary words and numbers everywhere.
const SHORTEST_KNOWN: usize = 4;
/// A shorter string in quotes, with no digit in it, may be an ordinary word.
const SHORTEST_PHRASE: usize = 12;
/// A smaller number would match amounts and limits.
const SMALLEST_KNOWN: u64 = 100_000;
/// A secret's spellings take thirty times its size, so past this many bytes of secrets only plain ones are kept.
const FULLY_SPELT_BYTES: usize = 16 * 1024;

/// Hides tokens in known formats, values that are named as credentials, and the secrets that it has learnt.
#[derive(Clone, Debug, Default)]
pub struct Masker {
    known: HashSet<String>,
    /// Each finder is at most half the size of the previous one, so adding one secret at a time stays cheap.
    finders: Vec<Arc<Finder>>,
    fully_spelt: usize,
}

impl Masker {
    /// Creates a masker that also hides each of `secrets`, wherever it appears.
    pub fn new<T: AsRef<str>>(secrets: impl IntoIterator<Item = T>) -> Self {
        let mut masker = Self::default();
        masker.learn(secrets);
        masker
    }

    /// Adds `secrets` to the values that are masked.
    pub fn learn<T: AsRef<str>>(&mut self, secrets: impl IntoIterator<Item = T>) {
        let mut new = Vec::new();
        for secret in secrets {
            let secret = secret.as_ref();
            if secret.len() < SHORTEST_KNOWN || !self.known.insert(secret.to_owned()) {
                continue;
            }
            if self.fully_spelt + secret.len() <= FULLY_SPELT_BYTES {
                self.fully_spelt += secret.len();
                let mut seen = HashSet::new();
                new.extend(
                    spellings(secret).into_iter().filter(|spelling| seen.insert(spelling.text.clone())),
                );
            } else {
                new.extend(plain_spellings(secret));
            }
        }
        while let Some(last) = self.finders.pop_if(|last| last.spellings().len() < 2 * new.len()) {
            new.extend_from_slice(last.spellings());
        }
        if !new.is_empty() {
            self.finders.push(Arc::new(Finder::new(new)));
        }
    }

    /// `text` with each secret replaced by asterisks.
    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        covered(text, self.known_in(text).chain(suspected(text)).collect(), |_| MASK.into())
    }

    /// `value` with each secret replaced by asterisks.
    pub fn value(&self, value: &Value) -> Value {
        self.changed(value).unwrap_or_else(|| value.clone())
    }

    /// Like [`Self::value`], but returns `None` if there is nothing to mask.
    pub fn changed(&self, value: &Value) -> Option<Value> {
        self.changed_under(false, value)
    }

    /// Like [`Self::text`], for a finding's prose, where `password: ...` does not introduce a secret.
    pub fn message(&self, text: &str) -> String {
        let ranges = hidden_tokens(text, Language::Unknown).into_iter().chain(self.known_in(text));
        covered(text, ranges.collect(), |_| MASK.into()).into_owned()
    }

    /// Masks a finding's text, step id, path and metadata.
    pub fn finding(&self, finding: &mut Finding) {
        for text in [&mut finding.message, &mut finding.detail, &mut finding.help] {
            *text = self.message(text);
        }
        for text in finding.step_id.iter_mut().chain([&mut finding.path]) {
            *text = Self::default().message(text);
        }
        if !finding.metadata.is_empty()
            && let Value::Object(metadata) = mask_by_position(&std::mem::take(&mut finding.metadata).into())
        {
            finding.metadata = metadata;
            for value in finding.metadata.values_mut().filter(|_| !self.finders.is_empty()) {
                *value = self.value(value);
            }
        }
    }

    fn changed_under(&self, is_secret: bool, value: &Value) -> Option<Value> {
        match value {
            Value::Array(items) => {
                let mut masked = None;
                for (index, item) in items.iter().enumerate() {
                    if let Some(item) = self.changed_under(is_secret, item) {
                        masked.get_or_insert_with(|| items.clone())[index] = item;
                    }
                }
                masked.map(Value::Array)
            }
            Value::Object(entries) => self.changed_entries(is_secret, entries).map(Value::Object),
            Value::String(text) if !is_secret || is_placeholder_or_reference(text) => match self.text(text) {
                Cow::Owned(masked) => Some(masked.into()),
                Cow::Borrowed(_) => None,
            },
            Value::String(_) | Value::Number(_) if is_secret => Some(MASK.into()),
            Value::Number(number) if !self.known.is_empty() => {
                self.known.contains(&number.to_string()).then(|| MASK.into())
            }
            _ => None,
        }
    }

    fn changed_entries(&self, is_secret: bool, entries: &Map<String, Value>) -> Option<Map<String, Value>> {
        let (mut masked, mut has_secret_key) = (None, false);
        for (key, item) in entries {
            let is_secret = holds_credential(key, entries) || is_secret && restates(key);
            if let Some(item) = self.changed_under(is_secret, item) {
                masked.get_or_insert_with(|| entries.clone())[key] = item;
            }
            has_secret_key |= matches!(self.text(key), Cow::Owned(_));
        }
        if has_secret_key {
            mask_keys(masked.get_or_insert_with(|| entries.clone()), |key| self.text(key).into_owned());
        }
        masked
    }

    fn known_in(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        self.finders.iter().flat_map(move |finder| finder.find(text)).map(|found| found.range)
    }
}

/// Collects the credentials in a plan, a context or a tool's result, which a later result may echo.
pub fn credentials_in(value: &Value, effect: &Effect) -> Vec<String> {
    let mut found = Vec::new();
    collect("", &crate::numbers::shown(value), effect.returns_credentials, &mut found);
    found
}

/// Returns the `secrets` that do not occur in the JSON text `shown`, ignoring case.
pub fn absent_from(mut secrets: Vec<String>, shown: &str) -> Vec<String> {
    let spelt = |secret: &str| plain_spellings(&secret.to_lowercase()).pop().expect("JSON is one of them");
    let finder = Finder::new(secrets.iter().map(|secret| spelt(secret)).collect());
    let present: HashSet<_> =
        finder.find(&shown.to_lowercase()).iter().map(|found| &found.spelling.text).collect();
    secrets.retain(|secret| !present.contains(&spelt(secret).text));
    secrets
}

/// Returns the ranges in `text` that look like credentials, by their format or by the name before them.
pub(super) fn suspected(text: &str) -> impl Iterator<Item = Range<usize>> {
    tokens(text).map(|token| token.range).chain(literals(text).into_iter().map(|literal| literal.range))
}

fn collect(key: &str, value: &Value, all_count: bool, found: &mut Vec<String>) {
    let is_sensitive = || key::sensitivity(Name::of(key)).is_some();
    match value {
        Value::Array(items) => {
            items.iter().for_each(|item| collect(key, item, all_count, found));
            if Name::of(key).ends_with_any(&[Class::Command, Class::Arguments]) {
                found.extend(credentials_in_text(&super::joined(items.iter().map(json::as_text)).0));
            }
        }
        Value::Object(entries) => {
            for (inner, item) in entries {
                let is_named = restates(inner) && (is_sensitive() || holds_credential(inner, entries));
                collect(inner, item, all_count || is_named, found);
            }
        }
        Value::String(text) => {
            if (is_sensitive() || all_count && !Name::of(key).ends_with(Class::Harmless))
                && !is_placeholder_or_reference(text)
            {
                found.push(text.trim().to_owned());
                let schemes = ["Bearer ", "Basic "].iter();
                found.extend(schemes.filter_map(|scheme| Some(text.strip_prefix(scheme)?.to_owned())));
            }
            found.extend(credentials_in_text(text));
        }
        Value::Number(number) if number.as_u64() >= Some(SMALLEST_KNOWN) && is_sensitive() => {
            found.push(number.to_string());
        }
        _ => {}
    }
}

/// Collects the credentials in a text, by their format or by the name before them.
///
/// Skips ordinary words that code and prose put after `token=` or `token:`, which must not be masked everywhere.
pub(crate) fn credentials_in_text(text: &str) -> Vec<String> {
    let literals = literals(text).into_iter().filter(|literal| {
        let (name, value) = (&text[literal.name.clone()], &text[literal.range.clone()]);
        let is_a_variable = literal.form == Introducer::Attached && !name.contains(char::is_lowercase);
        let is_meant = is_a_variable || name.starts_with('-') || literal.form == Introducer::Clause;
        let is_a_phrase = literal.quote.is_some() && value.len() >= SHORTEST_PHRASE;
        (is_meant || is_a_phrase || looks_generated(value)) && !is_a_path(value)
    });
    let tokens = tokens(text).map(|token| match token.kind {
        Kind::PrivateKey => text[token.range].trim(),
        _ => &text[token.range],
    });
    literals.map(|literal| &text[literal.range]).chain(tokens).map(str::to_owned).collect()
}

/// Whether `key` is a wrapper that inherits its parent's meaning, as in `{"password": {"value": ...}}`.
fn restates(key: &str) -> bool {
    key == "value"
}
