//! Progress events for someone who is watching a run.

use plangate_machine::{Entry, Record, Ruling, Then};
use serde::Serialize;

use super::{Credentials, History};
use crate::CallId;

/// A recorded event of one step.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Progress {
    /// The number of the event's journal record.
    pub seq: u64,
    /// The step's index in the plan.
    pub step: usize,
    /// The step's id.
    pub step_id: String,
    /// For a loop that was just unrolled, the total number of steps in its items.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub item_steps: Option<usize>,
    /// Whether the event is about the step's undo.
    pub undo: bool,
    /// What happened.
    pub change: Change,
    /// What went wrong.
    pub error: Option<String>,
}

/// What happened to a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    /// An attempt is being sent.
    Started,
    /// The call succeeded.
    Completed,
    /// An attempt failed, and another will follow.
    Retrying,
    /// The call failed.
    Failed,
    /// The step's `when` is false, or it needs a step that did not complete.
    Skipped,
    /// The step is a loop, and its items were added to the run.
    Unrolled,
    /// The call is waiting for a person.
    NeedsReview,
}

impl History {
    /// Returns the steps' events after the record numbered `after`.
    pub fn progress(&self, after: u64) -> Vec<Progress> {
        let mut credentials = Credentials::default();
        let later = self.entries.iter().skip_while(|entry| entry.seq <= after);
        later.filter_map(|entry| self.progress_of(entry, &mut credentials)).collect()
    }

    pub(crate) fn progress_of(&self, entry: &Entry, credentials: &mut Credentials) -> Option<Progress> {
        let (call, change, error) = match &entry.record {
            Record::Intent { call, .. } => (*call, Change::Started, None),
            Record::Skipped { step, .. } => (CallId { step: *step, undo: false }, Change::Skipped, None),
            Record::Unrolled { step, .. } => (CallId { step: *step, undo: false }, Change::Unrolled, None),
            Record::Checked { call, verdict, ruling: Ruling::Pause } => {
                (*call, Change::NeedsReview, verdict.warnings.first().map(|found| &found.message))
            }
            Record::Checked { call, verdict, ruling: Ruling::Refuse } => {
                (*call, Change::Failed, verdict.violations.first().map(|found| &found.message))
            }
            Record::Ended { call, then, error, .. } => {
                let change = match then {
                    Then::Done => Change::Completed,
                    Then::RetryAt(_) | Then::Resume => Change::Retrying,
                    Then::Fail => Change::Failed,
                    Then::Review => Change::NeedsReview,
                };
                (*call, change, error.as_ref())
            }
            _ => return None,
        };
        Some(Progress {
            seq: entry.seq,
            step: call.step,
            step_id: self.state().terms.steps[call.step].id.clone(),
            item_steps: self
                .state()
                .terms
                .outline
                .items(call.step)
                .filter(|_| change == Change::Unrolled)
                .map(|steps| steps.len()),
            undo: call.undo,
            change,
            error: error.map(|error| {
                credentials.update(self).error(
                    self.state(),
                    error,
                    matches!(entry.record, Record::Checked { .. }),
                )
            }),
        })
    }
}
