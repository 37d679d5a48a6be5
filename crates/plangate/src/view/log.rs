//! The audit trail.

use std::sync::Arc;

use plangate_machine::{Entry, Record, State, Submission};
use serde::Serialize;
use serde_json::Value;

use super::{Credentials, History, fits, shown_context, shown_plan};
use crate::Timestamp;
use crate::time::timestamp;

/// One record of a run.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LogLine {
    /// The record's number in its run, starting at 1.
    pub seq: u64,
    /// When the record was written.
    pub at: Timestamp,
    /// The id of the step that the record is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step_id: Option<String>,
    /// What happened.
    #[serde(flatten)]
    pub record: Record,
    /// The result stored with the record.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Value>,
    /// Whether the record has a result that was omitted because of its size.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub result_omitted: bool,
}

impl History {
    /// Returns the run's records after the one numbered `after`. Pass 0 for all of them.
    pub fn log(&self, after: u64) -> Vec<LogLine> {
        let later = &self.entries[self.entries.partition_point(|entry| entry.seq <= after)..];
        let credentials = if later.is_empty() { Credentials::default() } else { Credentials::of(self) };
        later.iter().map(|entry| self.line(entry, &credentials, usize::MAX)).collect()
    }

    pub(crate) fn line(&self, entry: &Entry, credentials: &Credentials, result_bytes: usize) -> LogLine {
        let result = entry.result.as_ref().filter(|output| fits(&output.value, result_bytes));
        LogLine {
            seq: entry.seq,
            at: timestamp(entry.at),
            step_id: entry.record.step().map(|step| self.state().terms.steps[step].id.clone()),
            record: masked(entry.record.clone(), self.state(), credentials),
            result_omitted: entry.result.is_some() && result.is_none(),
            result: result
                .map(|output| credentials.masker.value(&plangate_check::numbers::shown(&output.value))),
        }
    }
}

fn masked(mut record: Record, state: &State, credentials: &Credentials) -> Record {
    match &mut record {
        Record::Submitted { submission, terms } => {
            *submission = Arc::new(Submission {
                plan: Arc::new(shown_plan(submission, terms)),
                context: if let Value::Object(context) = shown_context(submission) {
                    context
                } else {
                    Default::default()
                },
                ..Submission::clone(submission)
            });
        }
        Record::Checked { verdict, .. } => {
            for finding in verdict.violations.iter_mut().chain(&mut verdict.warnings) {
                *finding = credentials.finding(state, finding);
            }
        }
        Record::Ended { error: Some(text), .. } | Record::Rejected { reason: text, .. } => {
            *text = credentials.masker.text(text).into_owned();
        }
        _ => {}
    }
    record
}
