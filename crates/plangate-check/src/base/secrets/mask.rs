//! Hides secrets in what people and logs get to see.

use std::borrow::Cow;
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use serde_json::Value;

use super::decoded::Decoded;
use super::{introduces_credential, is_placeholder, tokens};
use crate::base::key;
use crate::base::tables::Class;
use crate::base::words::Name;
use crate::{Effect, Finding};

const MASK: &str = "********";
/// A shorter secret would match ordinary words and numbers everywhere.
const SHORTEST_KNOWN: usize = 4;
/// A JSON body, in a command, in a call's arguments that are themselves a string.
const ESCAPE_LEVELS: usize = 3;
/// What stands before a password that has no name of its own.
const PASSWORD_MARKS: &[&str] =
    &[" password '", " identified by '", "sshpass -p ", "sshpass -p '", "sshpass -p \""];
/// A smaller number would match amounts and limits.
const SMALLEST_KNOWN: u64 = 100_000;

/// Hides tokens in known formats, values under the names of credentials, and the secrets it is given.
#[derive(Clone, Debug, Default)]
pub struct Masker {
    known: Option<AhoCorasick>,
}

impl Masker {
    /// A masker that also hides each of `secrets`, wherever it stands.
    pub fn new<T: AsRef<str>>(secrets: impl IntoIterator<Item = T>) -> Self {
        let mut spellings = Vec::new();
        for secret in secrets.into_iter().filter(|secret| secret.as_ref().len() >= SHORTEST_KNOWN) {
            let quoted = Value::from(secret.as_ref()).to_string();
            spellings.extend([quoted[1..quoted.len() - 1].to_owned(), secret.as_ref().to_owned()]);
            if secret.as_ref().trim().contains('\n') {
                let lines = secret.as_ref().lines().map(str::trim_start).filter(|line| !line.is_empty());
                spellings.push(lines.collect::<Vec<_>>().join(" "));
            }
        }
        spellings.sort_unstable();
        spellings.dedup();
        // A masker reads little text, so the automaton that is quickest to build is the quickest in all.
        let build = || {
            AhoCorasick::builder()
                .kind(Some(AhoCorasickKind::NoncontiguousNFA))
                .dense_depth(1)
                .prefilter(false)
                .match_kind(MatchKind::LeftmostLongest)
                .build(&spellings)
        };
        Self {
            known: (!spellings.is_empty()).then(|| build().expect("secrets are within the size of a plan")),
        }
    }

    /// A masker for the literal credentials in these values, and for the secrets in `more`.
    pub(crate) fn for_values<'a>(
        values: impl IntoIterator<Item = (&'a str, &'a Value)>,
        mut more: Vec<String>,
    ) -> Self {
        for (key, value) in values {
            collect(key, value, false, &mut more);
        }
        Self::new(more)
    }

    /// `text` with each secret replaced by asterisks.
    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        replace(text, self.ranges(text), |_| MASK.into())
    }

    /// `value` with each secret replaced by asterisks.
    pub fn value(&self, value: &Value) -> Value {
        self.value_under(false, value)
    }

    /// Like [`Self::text`] for the source of a plan, in which every byte and line break keeps its place.
    pub(crate) fn in_place<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut ranges = self.escaped_ranges(text, ESCAPE_LEVELS);
        if let Some(folded) = self.known.as_ref().and_then(|_| Decoded::folded(text)) {
            ranges.extend(self.known_ranges(&folded.text).map(|range| folded.in_source(range)));
        }
        replace(text, ranges, |secret| {
            secret.bytes().map(|byte| if byte == b'\n' { '\n' } else { '*' }).collect()
        })
    }

    /// Masks all that a finding says.
    pub fn finding(&self, finding: &mut Finding) {
        for text in [&mut finding.message, &mut finding.detail, &mut finding.help] {
            // A message is prose, in which `password: ...` introduces no secret.
            *text = replace(text, self.certain_ranges(text), |_| MASK.into()).into_owned();
        }
        for text in finding.step_id.iter_mut().chain([&mut finding.path]) {
            *text =
                replace(text, tokens(text).map(|token| token.range).collect(), |_| MASK.into()).into_owned();
        }
        for (key, value) in &mut finding.metadata {
            *value = self.value_under(is_sensitive(key), value);
        }
    }

    fn value_under(&self, is_secret: bool, value: &Value) -> Value {
        match value {
            Value::Array(items) => items.iter().map(|item| self.value_under(is_secret, item)).collect(),
            Value::Object(entries) => {
                let mask = |(key, item): (&String, &Value)| {
                    (
                        self.text(key).into_owned(),
                        self.value_under(is_sensitive(key) || names_a_secret(key, entries), item),
                    )
                };
                entries.iter().map(mask).collect()
            }
            Value::String(text) if !is_secret || stands_for_one(text) => self.text(text).into(),
            Value::String(_) | Value::Number(_) if is_secret => MASK.into(),
            other => other.clone(),
        }
    }

    fn known_ranges(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        self.known.iter().flat_map(move |known| known.find_iter(text)).map(|found| found.range())
    }

    fn certain_ranges(&self, text: &str) -> Vec<Range<usize>> {
        tokens(text).map(|token| token.range).chain(self.known_ranges(text)).collect()
    }

    /// The secrets in `text` as it stands, and under up to `levels` of backslash escapes.
    fn escaped_ranges(&self, text: &str, levels: usize) -> Vec<Range<usize>> {
        let mut ranges = self.ranges(text);
        if levels > 0
            && let Some(inner) = Decoded::unescaped(text)
        {
            let found = self.escaped_ranges(&inner.text, levels - 1);
            ranges.extend(found.into_iter().map(|range| inner.in_source(range)));
        }
        ranges
    }

    fn ranges(&self, text: &str) -> Vec<Range<usize>> {
        let mut ranges = self.certain_ranges(text);
        ranges.extend(introduced_values(text));
        ranges
    }
}

/// The strings in a tool's result that output must not show.
pub fn credentials_in(result: &Value, effect: &Effect) -> Vec<String> {
    let mut found = Vec::new();
    collect("", result, effect.returns_credentials, &mut found);
    found
}

fn collect(key: &str, value: &Value, all_count: bool, found: &mut Vec<String>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| collect(key, item, all_count, found)),
        Value::Object(entries) => {
            entries
                .iter()
                .for_each(|(key, item)| collect(key, item, all_count || names_a_secret(key, entries), found));
        }
        Value::String(text) => {
            let name = Name::of(key);
            if (key::sensitivity(name).is_some() || all_count && !name.ends_with(Class::Harmless))
                && !stands_for_one(text)
            {
                found.push(text.trim().to_owned());
                found.extend(
                    ["Bearer ", "Basic "]
                        .iter()
                        .filter_map(|scheme| Some(text.strip_prefix(scheme)?.to_owned())),
                );
            }
        }
        Value::Number(number) if number.as_u64() >= Some(SMALLEST_KNOWN) && is_sensitive(key) => {
            found.push(number.to_string());
        }
        _ => {}
    }
}

fn is_sensitive(key: &str) -> bool {
    key::sensitivity(Name::of(key)).is_some()
}

/// `{"name": "DB_PASSWORD", "value": ...}`
fn names_a_secret(key: &str, object: &serde_json::Map<String, Value>) -> bool {
    key == "value"
        && ["name", "key"].iter().filter_map(|label| object.get(*label)?.as_str()).any(is_sensitive)
}

fn stands_for_one(text: &str) -> bool {
    let reference = crate::base::reference::references(text).next();
    is_placeholder(text)
        || reference.is_some_and(|found| {
            found.range.end == text.len() && is_placeholder(&format!("{}*", &text[..found.range.start]))
        })
}

/// The values that follow `password: `, `--token ` or `Bearer ` in a text.
fn introduced_values(text: &str) -> Vec<Range<usize>> {
    let (bytes, mut ranges, mut at) = (text.as_bytes(), Vec::new(), 1);
    while at < bytes.len() {
        let follows_mark = b":= \"'".contains(&bytes[at - 1]) || bytes[..at].ends_with(b" -p");
        let may_start = follows_mark && !b":= \"'\\{[\r\n,|>".contains(&bytes[at]);
        if !may_start
            || !(introduces_credential(&text[..at]) || follows_password_mark(&bytes[..at]))
            || bytes[..at].ends_with(b" -p") && bytes[at].is_ascii_digit()
        {
            at += 1;
            continue;
        }
        let value = &text[at..at + value_length(&text[..at], &text[at..])];
        let value_proper =
            ["Bearer ", "Basic "].iter().find_map(|scheme| value.strip_prefix(scheme)).unwrap_or(value);
        let names_a_user = text[..at].trim_end_matches([' ', '"', '\'', '\\']).ends_with("-u")
            || text[..at].trim_end().ends_with("--user");
        let secret = if names_a_user {
            value.split_once(':').map_or("", |(_, password)| password)
        } else {
            value_proper
        };
        if !stands_for_one(secret) && !secret.starts_with(['$', '{']) && !matches!(secret, "Bearer" | "Basic")
        {
            ranges.push(at + value.len() - secret.len()..at + value.len());
        }
        at += value.len().max(1);
    }
    ranges
}

fn follows_password_mark(before: &[u8]) -> bool {
    PASSWORD_MARKS
        .iter()
        .any(|mark| before[before.len().saturating_sub(mark.len())..].eq_ignore_ascii_case(mark.as_bytes()))
}

/// A quoted value ends at its quote, and a bare one at the end of its word.
fn value_length(before: &str, rest: &str) -> usize {
    let quote = before.bytes().next_back().filter(|byte| b"\"'".contains(byte));
    let in_escaped_quotes = before.ends_with("\\\"");
    let mut is_escaped = false;
    let end = rest.bytes().position(|byte| {
        let ends = match quote {
            _ if byte == b'\n' || byte == b'\r' => true,
            Some(_) if in_escaped_quotes => byte == b'\\',
            Some(quote) => byte == quote && !is_escaped,
            None => b" \t\"'\\&;,)}".contains(&byte),
        };
        is_escaped = byte == b'\\' && !is_escaped;
        ends
    });
    end.unwrap_or(rest.len())
}

fn replace<'a>(text: &'a str, mut ranges: Vec<Range<usize>>, mask: impl Fn(&str) -> String) -> Cow<'a, str> {
    if ranges.is_empty() {
        return Cow::Borrowed(text);
    }
    ranges.sort_by_key(|range| range.start);
    let (mut masked, mut copied) = (String::with_capacity(text.len()), 0);
    for range in ranges {
        if range.end > copied {
            let start = range.start.max(copied);
            masked.push_str(&text[copied..start]);
            masked.push_str(&mask(&text[start..range.end]));
            copied = range.end;
        }
    }
    Cow::Owned(masked + &text[copied..])
}
