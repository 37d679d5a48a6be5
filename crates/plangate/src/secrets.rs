//! Keeps secrets out of the journal, and puts them back for the steps that need them.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};

use plangate_check::{Finder, Found, Spelling, as_document, is_placeholder_name, json, numbers, spellings};
use plangate_machine::Output;
use serde_json::Value;

use crate::{Error, Finding, InputError, Report, Result};

const OPENING: &str = "{{secrets.";
const CLOSING: &str = "}}";
/// The suffix of a placeholder's name when the secret was found in a JSON number.
const IN_NUMBER: &str = "|number";
/// Precedes the byte range in a placeholder that replaces only part of a spelling, such as one of its lines.
const PART: &str = "|part";

/// The secrets that a policy lists.
#[derive(Clone, Default)]
pub struct Secrets {
    values: BTreeMap<String, Option<String>>,
    /// Built on first use, since most commands never see a tool's output.
    search: Arc<OnceLock<Search>>,
}

struct Search {
    /// Finds each spelling (encoding) of the secrets. A spelling is named like its placeholder, as in `KEY|base64`.
    finder: Finder,
    documents: Vec<Document>,
    /// The text that each name in a placeholder stands for.
    texts: HashMap<String, String>,
}

/// A secret whose value is JSON. If a result contains the whole document, even its shortest fields are concealed.
struct Document {
    /// The document as written, and as returned by a tool that reformats its numbers.
    values: [Value; 2],
    leaves: Vec<Spelling>,
}

impl Secrets {
    /// Creates secrets from names and values. An empty value counts as not set.
    pub(crate) fn new(listed: impl Iterator<Item = (String, Option<String>)>) -> Self {
        let values = listed.map(|(name, value)| (name, value.filter(|value| !value.is_empty()))).collect();
        Self { values, search: Arc::default() }
    }

    /// Returns these secrets plus the given placeholders' values.
    pub(crate) fn with(&self, placeholders: Vec<(String, String)>) -> Self {
        if placeholders.is_empty() {
            return self.clone();
        }
        Self::new(
            self.values
                .clone()
                .into_iter()
                .chain(placeholders.into_iter().map(|(name, value)| (name, Some(value)))),
        )
    }

    pub(crate) fn has_values_of(&self, other: &Self) -> bool {
        self.values == other.values
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.values.values().all(Option::is_none)
    }

    /// Replaces each secret that a finding quotes with a placeholder.
    pub(crate) fn conceal_finding(&self, finding: &mut Finding) {
        for text in [&mut finding.message, &mut finding.detail, &mut finding.help, &mut finding.path] {
            *text = self.conceal_text(std::mem::take(text));
        }
        for value in finding.metadata.values_mut() {
            *value = self.conceal(value.take()).value;
        }
    }

    /// Replaces each secret that a report quotes with a placeholder.
    pub(crate) fn conceal_report(&self, report: &mut Report) {
        report
            .violations
            .iter_mut()
            .chain(&mut report.warnings)
            .for_each(|found| self.conceal_finding(found));
    }

    /// Masks each secret in the source lines that are shown with a plan's findings.
    pub fn conceal_source(&self, document: &mut crate::Document) {
        document.hide(|text| self.places_in(text));
    }

    /// Returns a secret's value. Fails if the secret is not listed or not set.
    pub fn get(&self, name: &str) -> Result<&str> {
        let value = self.values.get(name).ok_or_else(|| match is_placeholder_name(name) {
            true => {
                InputError::new("the secret behind this placeholder is no longer kept: fetch it again").into()
            }
            false => Error::SecretNotListed(name.to_owned()),
        })?;
        value.as_deref().ok_or_else(|| Error::SecretNotSet(name.to_owned()))
    }

    /// Fills in each `{{secrets.NAME}}` in a text from the policy.
    pub(crate) fn fill(&self, text: &str) -> Result<String> {
        plangate_check::fill_secrets(text, |name| self.get(name))
    }

    /// Replaces each secret in `text` with a placeholder. The positions are not kept, so this cannot be reversed.
    pub fn conceal_text(&self, text: String) -> String {
        let found = self.search().map(|search| search.finder.find(&text)).unwrap_or_default();
        replace(&text, &found, "", 0, &mut Vec::new()).unwrap_or(text)
    }

    /// Returns the byte ranges of `text` that hold a secret, in any spelling.
    pub(crate) fn places_in(&self, text: &str) -> Vec<std::ops::Range<usize>> {
        let mut places: Vec<std::ops::Range<usize>> = Vec::new();
        for found in self.search().into_iter().flat_map(|search| search.finder.find(text)) {
            // A spelling that is split up, as in a hex dump, is found piece by piece. Merge the pieces.
            match places.last_mut().filter(|_| found.offset > 0) {
                Some(place) => place.end = found.range.end,
                None => places.push(found.range),
            }
        }
        places
    }

    /// Returns the name and value of each secret that occurs in `bytes`, in any spelling.
    pub(crate) fn found_in(&self, bytes: &[u8]) -> Vec<(&str, &str)> {
        let found = self
            .search()
            .map(|search| search.finder.find(&String::from_utf8_lossy(bytes)))
            .unwrap_or_default();
        let names: std::collections::BTreeSet<_> =
            found.iter().filter_map(|found| found.spelling.name.split('|').next()).collect();
        names.into_iter().filter_map(|name| Some((name, self.get(name).ok()?))).collect()
    }

    /// Returns the secret values that occur verbatim in `value`, under any key.
    pub(crate) fn held_in(&self, value: &impl serde::Serialize) -> Vec<&str> {
        let text = LazyCell::new(|| json::to_line(value));
        let is_held = |secret: &&str| text.contains(json::to_line(secret).trim_matches('"'));
        self.values.values().filter_map(Option::as_deref).filter(is_held).collect()
    }

    /// Replaces each secret in a result with a placeholder, and records the positions for `reveal`.
    pub fn conceal(&self, mut value: Value) -> Output {
        let (mut hidden, mut offset) = (Vec::new(), 0);
        if let Some(search) = self.search() {
            each_scalar(&mut value, &search.documents, None, &mut |scalar, document| {
                if let Some(text) = text_of(scalar) {
                    let leaf =
                        document.and_then(|document| document.leaves.iter().find(|leaf| leaf.text == text));
                    let found = match leaf {
                        Some(spelling) => vec![Found { range: 0..text.len(), spelling, offset: 0 }],
                        None => search.finder.find(&text),
                    };
                    let suffix = if scalar.is_number() { IN_NUMBER } else { "" };
                    if let Some(concealed) = replace(&text, &found, suffix, offset, &mut hidden) {
                        *scalar = concealed.into();
                    }
                }
                offset += scalar.as_str().map_or(0, str::len);
            });
        }
        Output { value, hidden, ..Output::default() }
    }

    /// Restores the secrets in a concealed result. Text that only looks like a placeholder is left unchanged.
    pub fn reveal(&self, output: &Output) -> Result<Value> {
        let (mut value, mut hidden, mut offset, mut failure) =
            (output.value.clone(), &output.hidden[..], 0, None);
        each_scalar(&mut value, &[], None, &mut |scalar, _| {
            let Some(text) = scalar.as_str() else { return };
            let (start, end) = (offset, offset + text.len());
            let here;
            ((here, hidden), offset) = (hidden.split_at(hidden.partition_point(|&place| place < end)), end);
            match self
                .put_back(text.as_bytes(), start, here)
                .map(|(bytes, was_number)| (into_text(bytes), was_number))
            {
                Ok((text, true)) => *scalar = text.parse().map_or(Value::String(text), Value::Number),
                Ok((text, false)) => *scalar = text.into(),
                Err(error) => failure = Some(error),
            }
        });
        failure.map_or(Ok(value), Err)
    }

    /// Restores the secrets in a saved file of format 1: a line with the placeholders' offsets, then the contents.
    pub(crate) fn reveal_bytes(&self, stored: &[u8]) -> Result<Vec<u8>> {
        let mut parts = stored.splitn(2, |&byte| byte == b'\n');
        let hidden: Vec<usize> =
            parts.next().and_then(|line| serde_json::from_slice(line).ok()).unwrap_or_default();
        Ok(self.put_back(parts.next().unwrap_or_default(), 0, &hidden)?.0)
    }

    fn search(&self) -> Option<&Search> {
        let set = || self.values.iter().filter_map(|(name, value)| Some((name.as_str(), value.as_deref()?)));
        set().next().map(|_| self.search.get_or_init(|| Search::of(set())))
    }

    /// Returns the text that a placeholder with this label stands for.
    fn spelt(&self, label: &str) -> Result<&str> {
        let name = label.split('|').next().unwrap_or(label);
        self.get(name)?;
        let (label, part) = label.split_once(PART).map_or((label, None), |(label, part)| (label, Some(part)));
        let text = self.search().and_then(|search| search.texts.get(label)).and_then(|text| match part {
            None => Some(text.as_str()),
            Some(part) => {
                part.split_once('-').and_then(|(from, to)| text.get(from.parse().ok()?..to.parse().ok()?))
            }
        });
        let changed =
            || format!("the secret `{name}` has changed since a result quoted it: set it as it was");
        Ok(text.ok_or_else(|| InputError::new(changed()))?)
    }

    /// Replaces the placeholders at the offsets in `hidden` with their secrets. Also returns whether the original value
    /// was a number.
    fn put_back(&self, bytes: &[u8], offset: usize, hidden: &[usize]) -> Result<(Vec<u8>, bool)> {
        let (mut revealed, mut copied, mut was_number) = (Vec::new(), 0, false);
        for start in hidden.iter().filter_map(|place| place.checked_sub(offset)) {
            let Some(label) = label_at(bytes, start).filter(|_| start >= copied) else { continue };
            let (label_proper, in_number) =
                label.strip_suffix(IN_NUMBER).map_or((label, false), |rest| (rest, true));
            revealed.extend_from_slice(&bytes[copied..start]);
            revealed.extend(self.spelt(label_proper)?.bytes());
            was_number |= in_number;
            copied = start + OPENING.len() + label.len() + CLOSING.len();
        }
        revealed.extend_from_slice(&bytes[copied..]);
        Ok((revealed, was_number))
    }
}

impl Search {
    fn of<'a>(secrets: impl Iterator<Item = (&'a str, &'a str)>) -> Self {
        let (mut all, mut documents) = (Vec::new(), Vec::new());
        for (name, secret) in secrets {
            let named =
                |spelling: Spelling| Spelling { name: format!("{name}{}", spelling.name), ..spelling };
            all.extend(spellings(secret).into_iter().map(named));
            documents.extend(as_document(secret).map(|value| Document::of(name, value)));
        }
        // If one secret's value is also an encoding of another, prefer the secret's own name.
        all.sort_by_key(|spelling| spelling.name.contains('|'));
        let leaves = documents.iter().flat_map(|document| &document.leaves);
        let texts =
            all.iter().chain(leaves).map(|spelling| (spelling.name.clone(), spelling.text.clone())).collect();
        Self { finder: Finder::new(all), documents, texts }
    }
}

impl Document {
    fn of(name: &str, mut value: Value) -> Self {
        let mut leaves = Vec::new();
        let values = [value.clone(), numbers::approximated(&value).into_owned()];
        let whole = [Self { values: values.clone(), leaves: Vec::new() }];
        each_scalar(&mut value, &whole, None, &mut |scalar, document| {
            if let Some(text) = document.and(text_of(scalar)).filter(|text| !text.is_empty()) {
                let name = format!("{name}|leaf{}", leaves.len() + 1);
                leaves.push(Spelling { name, text: text.into_owned(), may_be_wrapped: false });
            }
        });
        Self { values, leaves }
    }
}

/// Replaces each match in `found` with a placeholder, and pushes the placeholder's start, plus `offset`, onto `hidden`.
/// Returns `None` if there are no matches.
fn replace(
    text: &str,
    found: &[Found<'_>],
    suffix: &str,
    offset: usize,
    hidden: &mut Vec<usize>,
) -> Option<String> {
    let (mut concealed, mut copied) = (String::new(), 0);
    for Found { range, spelling, offset: from } in found {
        concealed.push_str(&text[copied..range.start]);
        hidden.push(offset + concealed.len());
        let is_whole = range.len() == spelling.text.len();
        let part = if is_whole { String::new() } else { format!("{PART}{from}-{}", from + range.len()) };
        concealed.extend([OPENING, &spelling.name, &part, suffix, CLOSING]);
        copied = range.end;
    }
    (copied > 0).then(|| concealed + &text[copied..])
}

fn text_of(scalar: &Value) -> Option<Cow<'_, str>> {
    scalar.as_str().map(Cow::Borrowed).or_else(|| Some(scalar.as_number()?.to_string().into()))
}

fn label_at(bytes: &[u8], start: usize) -> Option<&str> {
    let rest = bytes.get(start..)?.strip_prefix(OPENING.as_bytes())?;
    let end = rest.windows(CLOSING.len()).position(|pair| pair == CLOSING.as_bytes())?;
    std::str::from_utf8(&rest[..end]).ok()
}

/// Visits keys and scalars in written order. Each scalar is passed with the secret document that contains it, if any.
fn each_scalar<'a>(
    value: &mut Value,
    documents: &'a [Document],
    inside: Option<&'a Document>,
    visit: &mut impl FnMut(&mut Value, Option<&'a Document>),
) {
    let inside = inside.or_else(|| documents.iter().find(|document| document.values.contains(value)));
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| each_scalar(item, documents, inside, visit)),
        Value::Object(entries) => {
            for (key, mut item) in std::mem::take(entries) {
                let mut key = Value::String(key);
                visit(&mut key, None);
                each_scalar(&mut item, documents, inside, visit);
                entries.insert(if let Value::String(key) = key { key } else { key.to_string() }, item);
            }
        }
        scalar => visit(scalar, inside),
    }
}

/// Converts revealed bytes to text. This loses nothing, because only whole characters are ever replaced.
fn into_text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn secrets() -> Secrets {
        let listed = [("KEY", Some("s3 \"cr\"/ét")), ("PIN", Some("48151623")), ("UNSET", None)];
        Secrets::new(listed.into_iter().map(|(name, value)| (name.to_owned(), value.map(str::to_owned))))
    }

    #[test]
    fn a_result_comes_back_as_it_was() {
        let key = "s3 \"cr\"/ét";
        let result = json!({
            "forged": "{{secrets.KEY}}",
            key: [format!("{key}{key} and {}", json!(key)), 48151623, 1.5, "?k=s3%20%22cr%22%2F%C3%A9t"],
        });
        let output = secrets().conceal(result.clone());
        let stored = serde_json::to_string(&output).unwrap();
        assert!(!stored.contains("s3") && !stored.contains("48151623"), "{stored}");
        assert_eq!(secrets().reveal(&serde_json::from_str(&stored).unwrap()).unwrap(), result);
    }

    #[test]
    fn a_saved_copy_of_format_1_gets_its_secrets_back() {
        let stored = b"[18]\n\xff\n{{secrets.PIN}} {{secrets.PIN}}\n";
        assert_eq!(secrets().reveal_bytes(stored).unwrap(), b"\xff\n{{secrets.PIN}} 48151623\n");
    }

    #[test]
    fn a_secret_that_is_gone_is_named() {
        let output = secrets().conceal(json!("48151623"));
        let now = Secrets::new([("PIN".to_owned(), Some(String::new()))].into_iter());
        assert!(matches!(now.reveal(&output), Err(Error::SecretNotSet(name)) if name == "PIN"));
    }
}
