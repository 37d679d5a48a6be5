//! What is stored, spelt out apart from the types of the machine and the checker.
//!
//! Each `Stored` type is the form of the type that it names as `remote`, and is read and written with no copy in
//! between. Renaming or adding a field there breaks the build here. Keep the stored name with `#[serde(rename)]`,
//! and make a new field optional, so that every older record still reads.

mod nested;
mod record;
mod report;
mod terms;

use std::borrow::Cow;
use std::collections::BTreeMap;

use plangate_check::Report;
use plangate_machine::{Output, Record};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

/// The `entry` column.
#[derive(Serialize, Deserialize)]
pub(super) struct Line<'a> {
    pub seq: u64,
    pub at: u64,
    #[serde(flatten, with = "nested")]
    pub record: Cow<'a, Record>,
    /// If the rest is masked, the line as it was, sealed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sealed: Option<String>,
}

/// The `entry` column of a refusal. What was asked for may hold any secret, so it is sealed in `result`.
#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename = "refused")]
pub(super) struct RefusedLine {
    pub seq: u64,
    pub at: u64,
    pub submitter: Option<String>,
    pub session: Option<String>,
    pub tools: Vec<String>,
    #[serde(with = "nested")]
    pub report: Report,
}

/// The `result` column.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Attachment<'a> {
    #[serde(deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub value: Option<Cow<'a, Value>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub hidden: Cow<'a, [usize]>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    undecodable: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub relayed: Option<Cow<'a, str>>,
    /// Only ever in the sealed copy.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub credentials: Cow<'a, [String]>,
    /// All of an error whose record has only its first words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Cow<'a, str>>,
    /// If the rest is masked, the column as it was, sealed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sealed: Option<String>,
}

impl<'a> Attachment<'a> {
    pub fn of(output: Option<&'a Output>, error: Option<&'a str>) -> Self {
        let error = error.map(Cow::Borrowed);
        let Some(Output { value, hidden, undecodable, relayed, credentials, remains: _ }) = output else {
            return Self { error, ..Self::default() };
        };
        let value = Some(Cow::Borrowed(value));
        let relayed = relayed.as_deref().map(Cow::Borrowed);
        Self {
            value,
            hidden: hidden.into(),
            undecodable: undecodable.clone(),
            relayed,
            credentials: credentials.into(),
            error,
            sealed: None,
        }
    }

    pub fn into_output(self) -> Option<Output> {
        Some(Output {
            value: self.value?.into_owned(),
            hidden: self.hidden.into_owned(),
            undecodable: self.undecodable,
            relayed: self.relayed.map(Cow::into_owned),
            credentials: self.credentials.into_owned(),
            remains: None,
        })
    }
}

/// A result that is `null` is still a result.
fn present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(input: D) -> Result<Option<T>, D::Error> {
    T::deserialize(input).map(Some)
}

fn is_false(flag: &bool) -> bool {
    !flag
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use plangate_machine::Entry;

    use super::*;

    /// One of every kind, with every field. Add to them, and change none: stores hold records like these.
    const RECORDS: &str = include_str!("../../../tests/samples/records.jsonl");

    #[test]
    fn every_kind_of_record_is_written_as_it_is_read() {
        let mut kinds = HashSet::new();
        for sample in RECORDS.lines() {
            let line: Line = serde_json::from_str(sample).unwrap();
            assert_eq!(serde_json::to_string(&line).unwrap(), sample);
            kinds.insert(std::mem::discriminant(&*line.record));
        }
        let unknown = serde_json::from_str::<Line>(r#"{"seq": 1, "at": 1, "kind": ""}"#).err().unwrap();
        // The error lists the kinds that there are.
        assert_eq!(kinds.len() + 1, unknown.to_string().matches('`').count() / 2);
    }

    /// `plangate log` and Temporal's histories use the machine's own types.
    #[test]
    fn the_machine_spells_every_record_as_the_store_does() {
        for sample in RECORDS.lines() {
            let entry: Entry = serde_json::from_str(sample).unwrap();
            assert_eq!(serde_json::to_string(&entry).unwrap(), sample);
        }
    }
}
