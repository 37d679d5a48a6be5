//! The storage format, defined separately from the types of the machine and the checker.
//!
//! Each `Stored` type is a serde `remote` definition of one of those types, so no intermediate copy is made. Renaming
//! or adding a field in the original breaks the build here. Keep the stored name with `#[serde(rename)]`, and make a
//! new field optional, so that older records can still be read.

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
    /// The original line, encrypted. Present only if the other fields are masked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sealed: Option<String>,
}

/// The `entry` column of a refusal. The refused request may hold any secret, so it is encrypted in `result`.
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
    /// The credentials found in the result. They appear only in the encrypted copy.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub credentials: Cow<'a, [String]>,
    /// The full text of an error, when the record holds only its first words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Cow<'a, str>>,
    /// The original column, encrypted. Present only if the other fields are masked.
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

/// Deserialises `null` as `Some`, because a null result differs from no result.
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

    /// A sample of each kind of record, with every field. Add samples but never change one: real stores hold these.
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
        // Serde's error lists every valid kind in backticks, which gives their number.
        assert_eq!(kinds.len() + 1, unknown.to_string().matches('`').count() / 2);
    }

    /// This matters because `plangate log` and Temporal's histories serialise the machine's own types.
    #[test]
    fn the_machine_spells_every_record_as_the_store_does() {
        for sample in RECORDS.lines() {
            let entry: Entry = serde_json::from_str(sample).unwrap();
            assert_eq!(serde_json::to_string(&entry).unwrap(), sample);
        }
    }
}
