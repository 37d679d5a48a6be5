//! All that a reviewer needs of one run.

use std::path::PathBuf;

use plangate_check::Outline;
use plangate_machine::{Phase, Record};
use serde::Serialize;
use serde_json::Value;

use super::{Credentials, History, LogLine, Sheet, Summary, shown_context, signed_plan};
use crate::time::timestamp;
use crate::{CallId, Finding, Report, RunStatus, Timestamp};

/// All that a reviewer needs of one run.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Review {
    /// Where it stands.
    #[serde(flatten)]
    pub summary: Summary,
    /// The number of its latest record.
    pub seq: u64,
    /// What an approval is to name.
    pub digest: String,
    /// Who handed it in.
    pub submitter: Option<String>,
    /// Who last drove it.
    pub driver: Option<String>,
    /// When it was handed in.
    pub created_at: Timestamp,
    /// When it last changed.
    pub updated_at: Timestamp,
    /// The working directory.
    pub cwd: PathBuf,
    /// The plan in its canonical form, masked as it is signed.
    pub plan: Value,
    /// The caller's context.
    pub context: Value,
    /// What the check found.
    pub report: Report,
    /// The order of the steps, and the flow of data between them.
    pub outline: Outline,
    /// What each step will do or, if only a rollback waits for approval, what that will do.
    pub sheet: Sheet,
    /// How many principals must sign, if only signatures count.
    pub quorum: Option<usize>,
    /// The calls that wait for a person.
    pub doubts: Vec<Doubt>,
    /// The records of what people and the policy decided.
    pub decisions: Vec<LogLine>,
}

/// A call that waits for a person.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Doubt {
    /// The step.
    pub step_id: String,
    /// Whether it is the step's undo.
    pub undo: bool,
    /// Whether it left. If so it is done, failed or to be retried; if not, its warnings are to be accepted.
    pub left: bool,
    /// The warnings that paused it.
    pub warnings: Vec<Finding>,
    /// Who has signed a resolution so far.
    pub signed_by: Vec<String>,
}

impl History {
    /// All that a reviewer needs of the run.
    pub fn review(&self) -> Review {
        let (state, credentials) = (self.state(), Credentials::of(self));
        let (submission, terms) = (&state.submission, &state.terms);
        let decisions = self.entries.iter().filter(|entry| is_decision(&entry.record));
        // While the run can go on by itself, a write that is safe to repeat needs nobody's word.
        let doubt =
            |step| if state.status.is_finished() { state.resolvable(step) } else { state.in_review(step) };
        let in_review = (0..state.steps.len()).filter_map(doubt);
        Review {
            summary: self.summary_masked(&credentials),
            seq: state.seq,
            digest: terms.digest.clone(),
            submitter: submission.submitter.clone(),
            driver: state.driver.clone(),
            created_at: timestamp(state.created_at),
            updated_at: timestamp(state.updated_at),
            cwd: terms.cwd.clone(),
            plan: signed_plan(submission, terms),
            context: shown_context(submission),
            report: terms.report.clone(),
            outline: terms.outline.clone(),
            sheet: self.sheet(),
            quorum: terms.signers.as_ref().map(|_| terms.quorum),
            doubts: in_review.map(|call| self.doubt(call, &credentials)).collect(),
            decisions: decisions.map(|entry| self.line(entry, &credentials)).collect(),
        }
    }

    /// What the run will do: the approval screen.
    pub fn sheet(&self) -> Sheet {
        let state = self.state();
        let is_asking =
            !state.has_started && matches!(state.status, RunStatus::Pending | RunStatus::Approved);
        Sheet::of_steps(
            &state.submission.plan,
            &state.terms,
            &state.options,
            state.terms.undoes.as_deref().filter(|_| is_asking),
        )
    }

    fn doubt(&self, call: CallId, credentials: &Credentials) -> Doubt {
        let state = self.state().call(call);
        Doubt {
            step_id: self.state().terms.steps[call.step].id.clone(),
            undo: call.undo,
            left: state.phase != Phase::Paused,
            warnings: state
                .findings
                .iter()
                .map(|finding| credentials.finding(self.state(), finding))
                .collect(),
            signed_by: state.votes.iter().map(|vote| vote.by.name.clone()).collect(),
        }
    }
}

fn is_decision(record: &Record) -> bool {
    matches!(
        record,
        Record::Approved(_)
            | Record::Rejected { .. }
            | Record::Reopened { .. }
            | Record::Resolved { .. }
            | Record::Cancelled { .. }
            | Record::RollbackAsked { .. }
            | Record::NothingToUndo { .. }
    )
}
