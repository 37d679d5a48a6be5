//! The audit trail.

use std::sync::Arc;

use plangate_check::Masker;
use plangate_machine::{Entry, Record, Submission};
use serde::Serialize;
use serde_json::Value;

use super::History;
use crate::time::timestamp;
use crate::{Finding, Timestamp};

/// One record of a run.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LogLine {
    /// Counts the run's records from 1.
    pub seq: u64,
    /// When it was made.
    pub at: Timestamp,
    /// The step that it is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step_id: Option<String>,
    /// What happened.
    #[serde(flatten)]
    pub record: Record,
    /// The result that goes with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Value>,
}

impl History {
    /// The run's records after the one numbered `after`: all of them for 0.
    pub fn log(&self, after: u64) -> Vec<LogLine> {
        let later = &self.entries[self.entries.partition_point(|entry| entry.seq <= after)..];
        let masker = if later.is_empty() { Masker::default() } else { self.masker() };
        later.iter().map(|entry| self.line(entry, &masker)).collect()
    }

    pub(crate) fn line(&self, entry: &Entry, masker: &Masker) -> LogLine {
        LogLine {
            seq: entry.seq,
            at: timestamp(entry.at),
            step_id: entry.record.step().map(|step| self.state().terms.steps[step].id.clone()),
            record: masked(entry.record.clone(), masker),
            result: entry.result.as_ref().map(|output| masker.value(&output.value)),
        }
    }
}

fn masked(mut record: Record, masker: &Masker) -> Record {
    match &mut record {
        Record::Submitted { submission, .. } => {
            let context = masker.value(&submission.context.clone().into());
            *submission = Arc::new(Submission {
                plan: Arc::new(masker.value(&submission.plan)),
                context: if let Value::Object(context) = context { context } else { Default::default() },
                ..Submission::clone(submission)
            });
        }
        Record::Checked { verdict, .. } => {
            for finding in verdict.violations.iter_mut().chain(&mut verdict.warnings) {
                *finding = masked_finding(finding, masker);
            }
        }
        Record::Ended { error: Some(text), .. } | Record::Rejected { reason: text, .. } => {
            *text = masker.text(text).into_owned();
        }
        _ => {}
    }
    record
}

pub(super) fn masked_finding(finding: &Finding, masker: &Masker) -> Finding {
    let mut finding = finding.clone();
    masker.finding(&mut finding);
    finding
}
