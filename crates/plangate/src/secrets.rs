//! Keeps secrets out of the journal, and puts them back for the steps that need them.

use std::collections::BTreeMap;

use aho_corasick::{AhoCorasick, MatchKind};
use plangate_machine::Output;
use serde_json::Value;

use crate::spellings::spellings;
use crate::{Error, Result};

const OPENING: &str = "{{secrets.";
const CLOSING: &str = "}}";
/// Ends the name in a placeholder that stands in a number.
const IN_NUMBER: &str = "|number";

/// The secrets that a policy lists.
#[derive(Clone, Default)]
pub struct Secrets {
    values: BTreeMap<String, Option<String>>,
    /// The name in the placeholder of each of the finder's patterns.
    labels: Vec<String>,
    finder: Option<AhoCorasick>,
}

impl Secrets {
    /// Secrets by name. One that is empty is not set.
    pub(crate) fn new(listed: impl Iterator<Item = (String, Option<String>)>) -> Self {
        let values: BTreeMap<_, _> =
            listed.map(|(name, value)| (name, value.filter(|value| !value.is_empty()))).collect();
        let mut patterns = BTreeMap::new();
        for (name, value) in values.iter().filter_map(|(name, value)| Some((name, value.as_ref()?))) {
            for (suffix, spelt) in spellings(value) {
                patterns.entry(spelt).or_insert_with(|| format!("{name}{suffix}"));
            }
            // Where one secret is a spelling of another, it goes by its own name.
            patterns.insert(value.clone(), name.clone());
        }
        let build = || AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(patterns.keys());
        let finder =
            (!patterns.is_empty()).then(|| build().expect("secrets are far below the finder's limits"));
        Self { values, labels: patterns.into_values().collect(), finder }
    }

    /// The value of a secret.
    pub fn get(&self, name: &str) -> Result<&str> {
        let value = self.values.get(name).ok_or_else(|| Error::SecretNotListed(name.to_owned()))?;
        value.as_deref().ok_or_else(|| Error::SecretNotSet(name.to_owned()))
    }

    /// A policy's text with its `{{secrets.NAME}}` filled in.
    pub(crate) fn fill(&self, text: &str) -> Result<String> {
        plangate_check::fill_secrets(text, |name| self.get(name))
    }

    /// `text` with a placeholder for each secret, for good.
    pub fn conceal_text(&self, text: String) -> String {
        self.replace(text.as_bytes(), "", 0, &mut Vec::new()).map_or(text, into_text)
    }

    /// A result with a placeholder for each secret.
    pub fn conceal(&self, mut value: Value) -> Output {
        let (mut hidden, mut offset) = (Vec::new(), 0);
        if self.finder.is_some() {
            each_scalar(&mut value, &mut |scalar| {
                let concealed = match &*scalar {
                    Value::String(text) => self.replace(text.as_bytes(), "", offset, &mut hidden),
                    Value::Number(number) => {
                        self.replace(number.to_string().as_bytes(), IN_NUMBER, offset, &mut hidden)
                    }
                    _ => None,
                };
                if let Some(concealed) = concealed {
                    *scalar = into_text(concealed).into();
                }
                offset += scalar.as_str().map_or(0, str::len);
            });
        }
        Output { value, hidden, ..Output::default() }
    }

    /// The result as the tool gave it. Text that only looks like a placeholder stays as it is.
    pub fn reveal(&self, output: &Output) -> Result<Value> {
        let (mut value, mut hidden, mut offset, mut failure) =
            (output.value.clone(), &output.hidden[..], 0, None);
        each_scalar(&mut value, &mut |scalar| {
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

    /// A saved file without its secrets: a line that says where the placeholders are, then the bytes.
    pub(crate) fn conceal_bytes(&self, bytes: &[u8]) -> Vec<u8> {
        let mut hidden = Vec::new();
        let concealed = self.replace(bytes, "", 0, &mut hidden);
        [format!("{}\n", Value::from(hidden)).as_bytes(), concealed.as_deref().unwrap_or(bytes)].concat()
    }

    pub(crate) fn reveal_bytes(&self, stored: &[u8]) -> Result<Vec<u8>> {
        let mut parts = stored.splitn(2, |&byte| byte == b'\n');
        let hidden: Vec<usize> =
            parts.next().and_then(|line| serde_json::from_slice(line).ok()).unwrap_or_default();
        Ok(self.put_back(parts.next().unwrap_or_default(), 0, &hidden)?.0)
    }

    /// Notes in `hidden` where each placeholder starts, counting from `offset`. None if there is no secret.
    fn replace(&self, bytes: &[u8], suffix: &str, offset: usize, hidden: &mut Vec<usize>) -> Option<Vec<u8>> {
        let (mut concealed, mut copied) = (Vec::new(), 0);
        for found in self.finder.as_ref()?.find_iter(bytes) {
            concealed.extend_from_slice(&bytes[copied..found.start()]);
            hidden.push(offset + concealed.len());
            concealed.extend(
                [OPENING, &self.labels[found.pattern().as_usize()], suffix, CLOSING].concat().bytes(),
            );
            copied = found.end();
        }
        (copied > 0).then(|| [&concealed, &bytes[copied..]].concat())
    }

    /// Also says whether the bytes were a number.
    fn put_back(&self, bytes: &[u8], offset: usize, hidden: &[usize]) -> Result<(Vec<u8>, bool)> {
        let (mut revealed, mut copied, mut was_number) = (Vec::new(), 0, false);
        for start in hidden.iter().filter_map(|place| place.checked_sub(offset)) {
            let Some(label) = label_at(bytes, start).filter(|_| start >= copied) else { continue };
            let (label_proper, in_number) =
                label.strip_suffix(IN_NUMBER).map_or((label, false), |rest| (rest, true));
            let (name, suffix) = label_proper.split_at(label_proper.find('|').unwrap_or(label_proper.len()));
            let secret = self.get(name)?;
            let spelling = spellings(secret).find(|(known, _)| known == suffix);
            revealed.extend_from_slice(&bytes[copied..start]);
            revealed.extend(spelling.as_ref().map_or(secret, |(_, spelt)| spelt).bytes());
            was_number |= in_number;
            copied = start + OPENING.len() + label.len() + CLOSING.len();
        }
        revealed.extend_from_slice(&bytes[copied..]);
        Ok((revealed, was_number))
    }
}

fn label_at(bytes: &[u8], start: usize) -> Option<&str> {
    let rest = bytes.get(start..)?.strip_prefix(OPENING.as_bytes())?;
    let end = rest.windows(CLOSING.len()).position(|pair| pair == CLOSING.as_bytes())?;
    std::str::from_utf8(&rest[..end]).ok()
}

/// Visits keys and scalars in the order in which they are written.
fn each_scalar(value: &mut Value, visit: &mut impl FnMut(&mut Value)) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| each_scalar(item, visit)),
        Value::Object(entries) => {
            for (key, mut item) in std::mem::take(entries) {
                let mut key = Value::String(key);
                visit(&mut key);
                each_scalar(&mut item, visit);
                entries.insert(if let Value::String(key) = key { key } else { key.to_string() }, item);
            }
        }
        scalar => visit(scalar),
    }
}

/// Only whole characters are ever replaced, so nothing is lost here.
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
    fn a_saved_file_comes_back_as_it_was() {
        let file = b"\xff\n{{secrets.PIN}} 48151623\n";
        let stored = secrets().conceal_bytes(file);
        assert!(!String::from_utf8_lossy(&stored).contains("48151623"));
        assert_eq!(secrets().reveal_bytes(&stored).unwrap(), file);
    }

    #[test]
    fn a_secret_that_is_gone_is_named() {
        let output = secrets().conceal(json!("48151623"));
        let now = Secrets::new([("PIN".to_owned(), Some(String::new()))].into_iter());
        assert!(matches!(now.reveal(&output), Err(Error::SecretNotSet(name)) if name == "PIN"));
    }
}
