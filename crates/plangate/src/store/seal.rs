//! Converts journal entries to and from their columns.
//!
//! Anything that holds a credential is stored twice: masked for anyone to read, and sealed (encrypted) in full.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use plangate_check::Masker;
use plangate_machine::{Entry, Output, Record, Submission, Terms};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Store;
use super::format::{Attachment, Line};
use super::key::{Key, SealContext};
use crate::view::shown_plan;
use crate::{Error, Result};

/// The prefix of an encrypted `saved` column. In format 1, the column starts with the offsets of its placeholders.
const SEALED_FILES: &[u8] = b"sealed\n";
/// The most bytes in an error's headline: its first words, which say what happened before it quotes the tool.
const LONGEST_HEADLINE: usize = 120;

/// Encrypts and decrypts the records of one run. Reads the key only when a record needs it.
pub(super) struct Sealer<'a> {
    store: &'a Store,
    run: &'a str,
    to_seal: Option<Key>,
    to_open: OnceCell<Option<Key>>,
}

/// An entry that was read from the store.
pub(super) struct Opened {
    pub entry: Entry,
    /// Whether `entry` is only the masked copy, because decryption failed.
    pub is_masked: bool,
}

impl<'a> Sealer<'a> {
    pub fn new(store: &'a Store, run: &'a str) -> Self {
        Self { store, run, to_seal: None, to_open: OnceCell::new() }
    }

    /// Encodes an entry as its `entry` and `result` columns.
    pub fn columns(&mut self, entry: &Entry, masker: &Masker) -> Result<(String, Option<String>)> {
        let mut line =
            Line { seq: entry.seq, at: entry.at, record: Cow::Borrowed(&entry.record), sealed: None };
        if let Some(masked) = masked_record(&entry.record, masker) {
            line.sealed = Some(self.seal(entry, "entry", &encode(&line))?);
            line.record = Cow::Owned(masked);
        }
        // The full error may quote the result, so it goes in the `result` column, where pruning deletes both.
        let error = if let Record::Ended { error, .. } = &entry.record { error.as_deref() } else { None };
        let masked_error = error.map(|error| masker.text(error));
        if let Some(masked) = &masked_error
            && let Record::Ended { error, .. } = line.record.to_mut()
        {
            *error = Some(headline(masked).to_owned());
        }
        let is_short = error.is_none_or(|error| masked_error.as_deref().map(headline) == Some(error));
        if entry.result.is_none() && is_short {
            return Ok((encode(&line), None));
        }
        let mut attachment = Attachment::of(entry.result.as_deref(), error.filter(|_| !is_short));
        let masked_value = attachment.value.as_deref().and_then(|value| masker.changed(value));
        let is_guarded = |relayed: &str| matches!(masker.text(relayed), Cow::Owned(_));
        let hides_relayed = masked_value.is_some() || attachment.relayed.as_deref().is_some_and(is_guarded);
        if hides_relayed || !attachment.credentials.is_empty() || masked_error.as_deref() != error {
            attachment.sealed = Some(self.seal(entry, "result", &encode(&attachment))?);
            (attachment.error, attachment.relayed, attachment.credentials) =
                (masked_error, None, Cow::default());
        }
        if let Some(value) = masked_value {
            // Masking has shifted the text, so the placeholders' positions in `hidden` no longer hold.
            (attachment.value, attachment.hidden) = (Some(Cow::Owned(value)), Cow::default());
        }
        Ok((encode(&line), Some(encode(&attachment))))
    }

    /// Decodes the columns that [`Self::columns`] produced. Without the key, returns the masked copy.
    pub fn entry(&self, line: &[u8], attachment: Option<&[u8]>) -> serde_json::Result<Opened> {
        let (mut line, mut attachment) =
            (decode::<Line>(line)?, attachment.map(decode::<Attachment>).transpose()?);
        if let Some(plain) =
            line.sealed.as_deref().and_then(|sealed| self.open_text(line.seq, "entry", sealed))
        {
            line = decode(&plain)?;
        }
        let sealed = attachment.as_ref().and_then(|attachment| attachment.sealed.as_deref());
        if let Some(plain) = sealed.and_then(|sealed| self.open_text(line.seq, "result", sealed)) {
            attachment = Some(decode(&plain)?);
        }
        let is_masked =
            line.sealed.is_some() || attachment.as_ref().is_some_and(|attached| attached.sealed.is_some());
        let mut record = line.record.into_owned();
        if let Some(whole) = attachment.as_mut().and_then(|attachment| attachment.error.take())
            && let Record::Ended { error, .. } = &mut record
        {
            *error = Some(whole.into_owned());
        }
        let result: Option<Output> = attachment.and_then(Attachment::into_output);
        Ok(Opened {
            entry: Entry { seq: line.seq, at: line.at, record, result: result.map(Arc::new) },
            is_masked,
        })
    }

    /// Encrypts saved files for the `saved` column. Every copy is encrypted, since any file may hold an unknown secret.
    pub fn saved_column(&mut self, seq: u64, files: &[u8]) -> Result<Vec<u8>> {
        let place = self.place(seq, "saved");
        Ok([SEALED_FILES, &self.key_to_seal()?.seal(place, files)?].concat())
    }

    /// Decrypts the output of [`Self::saved_column`]. Returns `None` for a copy in format 1, which is not encrypted.
    pub fn saved_files(&self, seq: u64, column: &[u8]) -> Option<Result<Vec<u8>>> {
        let sealed = column.strip_prefix(SEALED_FILES)?;
        Some(self.open(seq, "saved", sealed).ok_or_else(|| self.store.unopened()))
    }

    /// Encrypts a value that belongs to no entry. The sealer's `run` is then the name that the value is stored under.
    pub fn seal_value(&mut self, column: &'static str, value: &impl serde::Serialize) -> Result<String> {
        let place = self.place(0, column);
        Ok(BASE64.encode(self.key_to_seal()?.seal(place, encode(value).as_bytes())?))
    }

    /// Decrypts the output of [`Self::seal_value`]. Returns `None` if the key is missing or wrong.
    pub fn open_value<T: DeserializeOwned>(&self, column: &'static str, sealed: &str) -> Option<T> {
        decode(&self.open_text(0, column, sealed)?).ok()
    }

    fn seal(&mut self, entry: &Entry, column: &'static str, text: &str) -> Result<String> {
        let place = self.place(entry.seq, column);
        match (self.key_to_seal(), &entry.record) {
            (Ok(key), _) => Ok(BASE64.encode(key.seal(place, text.as_bytes())?)),
            // A call must be recorded even if the key is lost, so keep only the masked copy.
            (Err(Error::Key { .. }), Record::Ended { .. } | Record::Checked { .. }) => Ok(String::new()),
            (Err(error), _) => Err(error),
        }
    }

    fn key_to_seal(&mut self) -> Result<&Key> {
        let key = self.to_seal.take().map_or_else(|| self.store.key_to_seal(), Ok)?;
        Ok(self.to_seal.insert(key))
    }

    fn open_text(&self, seq: u64, column: &'static str, sealed: &str) -> Option<Vec<u8>> {
        self.open(seq, column, &BASE64.decode(sealed).ok()?)
    }

    fn open(&self, seq: u64, column: &'static str, sealed: &[u8]) -> Option<Vec<u8>> {
        self.to_open.get_or_init(|| self.store.key_to_open()).as_ref()?.open(self.place(seq, column), sealed)
    }

    fn place(&self, seq: u64, column: &'static str) -> SealContext<'a> {
        SealContext { run: self.run, seq, column }
    }
}

/// Returns the record with its credentials masked, or `None` if it has none. The error of an `ended` record is masked
/// separately, with its attachment.
fn masked_record(record: &Record, masker: &Masker) -> Option<Record> {
    let mut masked = match record {
        Record::Checked { verdict, .. } if verdict.violations.is_empty() && verdict.warnings.is_empty() => {
            return None;
        }
        Record::Submitted { .. }
        | Record::Reopened { .. }
        | Record::Checked { .. }
        | Record::Rejected { .. } => record.clone(),
        _ => return None,
    };
    match &mut masked {
        Record::Submitted { submission, terms } => {
            let plan = shown_plan(submission, terms);
            let plan = masker.changed(&plan).unwrap_or(plan);
            let context = masker.changed(&submission.context.clone().into());
            if plan != *submission.plan || context.is_some() {
                let context = if let Some(Value::Object(masked)) = context {
                    masked
                } else {
                    submission.context.clone()
                };
                *submission =
                    Arc::new(Submission { plan: Arc::new(plan), context, ..Submission::clone(submission) });
            }
            mask_terms(terms, masker);
        }
        Record::Reopened { terms: Some(terms), .. } => mask_terms(terms, masker),
        Record::Checked { verdict, .. } => {
            verdict
                .violations
                .iter_mut()
                .chain(&mut verdict.warnings)
                .for_each(|found| masker.finding(found));
        }
        Record::Rejected { reason, .. } => *reason = masker.text(reason).into_owned(),
        _ => {}
    }
    (masked != *record).then_some(masked)
}

fn mask_terms(terms: &mut Arc<Terms>, masker: &Masker) {
    for step in 0..terms.previews.len() {
        if let Some(masked) = masker.changed(&terms.previews[step].call.parameters) {
            Arc::make_mut(terms).previews[step].call.parameters = masked;
        }
        if let Some(masked) =
            terms.previews[step].undo.as_ref().and_then(|undo| masker.changed(&undo.parameters))
        {
            Arc::make_mut(terms).previews[step]
                .undo
                .iter_mut()
                .for_each(|undo| undo.parameters = masked.clone());
        }
    }
    for place in 0..terms.report.warnings.len() {
        let mut warning = terms.report.warnings[place].clone();
        masker.finding(&mut warning);
        if warning != terms.report.warnings[place] {
            Arc::make_mut(terms).report.warnings[place] = warning;
        }
    }
}

/// Returns the first words of an error, which are all that remains after its run is pruned.
fn headline(error: &str) -> &str {
    let first = error.split(": ").next().and_then(|words| words.lines().next()).unwrap_or_default();
    &first[..first.floor_char_boundary(LONGEST_HEADLINE)]
}

pub(super) fn encode(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("records have string keys, and their paths were found to be text")
}

/// Parses JSON with no recursion limit, because a plan or result at the nesting limit is deeper still inside its
/// record. This is safe: the value passed that limit before it was stored, and its hash shows that it is unchanged.
fn decode<T: DeserializeOwned>(json: &[u8]) -> serde_json::Result<T> {
    let mut parser = serde_json::Deserializer::from_slice(json);
    parser.disable_recursion_limit();
    T::deserialize(&mut parser)
}
