//! The review: everything that a reviewer needs to know about one run.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use plangate_check::{Outline, fields_used, mask_by_position, numbers};
use plangate_machine::{Phase, Record};
use serde::Serialize;
use serde_json::Value;

use super::skips::skipped_for_good;
use super::{
    Credentials, History, LogLine, Payments, SMALL_RESULT_BYTES, Sheet, Summary, filled, names_step,
    shown_context, shown_whole_context, signed_plan,
};
use crate::call::idempotency_key;
use crate::time::timestamp;
use crate::{CallId, Finding, Report, RunStatus, Timestamp};

/// Everything that a reviewer needs to know about one run.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Review {
    /// The run's summary. Results larger than [`SMALL_RESULT_BYTES`] are omitted.
    #[serde(flatten)]
    pub summary: Summary,
    /// The number of the run's latest record.
    pub seq: u64,
    /// The digest that an approval must name.
    pub digest: String,
    /// Who submitted the run.
    pub submitter: Option<String>,
    /// Who last drove the run.
    pub driver: Option<String>,
    /// When the run was submitted.
    pub created_at: Timestamp,
    /// When the run last changed.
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
    /// For each of the summary's steps, its index in the outline and in the records.
    pub indexes: Vec<usize>,
    /// What the plan pays.
    pub payments: Payments,
    /// The session's name, if the run is a session's call.
    pub session: Option<String>,
    /// Whether resuming the run would make progress.
    pub can_resume: bool,
    /// What each step will do. If only a rollback is waiting for approval, what the rollback will do.
    pub sheet: Sheet,
    /// How many principals must sign, if only signatures count.
    pub quorum: Option<usize>,
    /// The calls that are waiting for a person to resolve them.
    pub doubts: Vec<Doubt>,
    /// The records of decisions made by people or by the policy.
    pub decisions: Vec<LogLine>,
}

/// A call that is waiting for a person to resolve it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Doubt {
    /// The step's id.
    pub step_id: String,
    /// Whether the call is the step's undo.
    pub undo: bool,
    /// Whether the call was sent. A sent call is resolved as done, failed or to be retried. An unsent call needs its
    /// warnings accepted.
    pub left: bool,
    /// The warnings that paused the call.
    pub warnings: Vec<Finding>,
    /// Who has signed a resolution so far.
    pub signed_by: Vec<String>,
    /// The call's masked parameters, with results filled in. `None` for an undo that restores files.
    pub parameters: Option<Value>,
    /// The idempotency key that the tool receives with the call.
    pub idempotency_key: String,
    /// The fields that the call's result must have, to satisfy the step's `expect` and later calls.
    pub result_fields: BTreeSet<String>,
}

impl History {
    /// Returns everything that a reviewer needs to know about the run.
    pub fn review(&self) -> Review {
        let (state, credentials) = (self.state(), Credentials::of(self));
        let (submission, terms) = (&state.submission, &state.terms);
        let decisions = self.entries.iter().filter(|entry| is_decision(&entry.record));
        // Until the run finishes, it can retry a write that is safe to repeat, so nobody needs to resolve that write.
        let doubt =
            |step| if state.status.is_finished() { state.resolvable(step) } else { state.in_review(step) };
        let in_review = (0..state.steps.len()).filter_map(doubt);
        let mut sheet = self.sheet();
        if !sheet.rollback {
            self.fill_in_values(&mut sheet, &credentials);
        }
        Review {
            summary: self.summary_masked(&credentials, SMALL_RESULT_BYTES),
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
            indexes: terms.outline.listed().collect(),
            payments: sheet.payments(),
            session: submission.session.as_ref().map(|session| session.name.clone()),
            can_resume: self.can_resume(),
            sheet,
            quorum: terms.signers.as_ref().map(|_| terms.quorum),
            doubts: in_review.map(|call| self.doubt(call, &credentials)).collect(),
            decisions: decisions.map(|entry| self.line(entry, &credentials, SMALL_RESULT_BYTES)).collect(),
        }
    }

    /// Returns what the run will do, as shown on the approval screen.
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

    /// Whether the run stopped with work left that a resume could do.
    #[doc(hidden)]
    pub fn can_resume(&self) -> bool {
        let state = self.state();
        let has_more = if state.rollback.is_some() {
            !state.to_undo().is_empty()
        } else {
            matches!(state.status, RunStatus::Failed | RunStatus::Cancelled)
        };
        has_more
            && state.status.is_finished()
            && !state.is_closed()
            && !state.is_pruned
            && !state.waits_for_agent()
    }

    /// Replaces the references in loop items and payments with the values that the run has produced so far, and
    /// marks those that will never be called.
    fn fill_in_values(&self, sheet: &mut Sheet, credentials: &Credentials) {
        let (state, outline) = (self.state(), &self.state().terms.outline);
        let is_open = |step: usize| {
            step >= state.asked_terms.steps.len() || outline.steps[step].call.effect.moves_money
        };
        let open = outline
            .listed()
            .zip(&mut sheet.steps)
            .filter(|(step, _)| outline.is_call(*step) && is_open(*step));
        let open = Vec::from_iter(open);
        if open.is_empty() || state.trail.is_empty() {
            return;
        }
        let context = shown_whole_context(state);
        let results =
            self.results_used(open.iter().map(|(step, _)| CallId { step: *step, undo: false }), credentials);
        let (result_of, skipped) = (|step| results.get(&step), skipped_for_good(state));
        for (step, shown) in open {
            let real = filled(state, CallId { step, undo: false }, &shown.parameters, &context, result_of);
            shown.is_filled_in = real.is_some()
                && outline.steps[step].in_loop.is_none_or(|place| result_of(place.owner).is_some());
            shown.parameters = real.as_ref().map_or(shown.parameters.take(), mask_by_position);
            shown.is_skipped |= skipped.contains(&step);
        }
    }

    /// Returns the masked results that `calls` use, and the lists of their loops, by step index.
    fn results_used(
        &self,
        calls: impl Iterator<Item = CallId>,
        credentials: &Credentials,
    ) -> HashMap<usize, Value> {
        let (outline, mut used) = (&self.state().terms.outline, BTreeSet::new());
        for call in calls {
            let results = outline.call(call).into_iter().flat_map(|call| &call.results);
            used.extend(results.flat_map(|&step| outline.items(step).unwrap_or(step..step + 1)));
            used.extend(outline.steps[call.step].in_loop.map(|place| place.owner));
        }
        used.into_iter().filter_map(|step| Some((step, self.masked_result(step, credentials)?))).collect()
    }

    fn masked_result(&self, step: usize, credentials: &Credentials) -> Option<Value> {
        Some(credentials.masker.value(&numbers::shown(&self.state().steps[step].result.as_ref()?.value)))
    }

    fn real_parameters(&self, call: CallId, credentials: &Credentials) -> Option<Value> {
        let (state, preview) = (self.state(), &self.state().terms.previews[call.step]);
        let written = if call.undo { preview.undo.as_ref()? } else { &preview.call };
        let results = self.results_used([call].into_iter(), credentials);
        let real =
            filled(state, call, &written.parameters, &shown_whole_context(state), |step| results.get(&step));
        Some(real.map_or_else(|| written.parameters.clone(), |real| mask_by_position(&real)))
    }

    fn result_fields(&self, call: CallId) -> BTreeSet<String> {
        let (state, terms) = (self.state(), &self.state().terms);
        let expect = &state.submission.plan["steps"][terms.outline.written(call.step)]["expect"];
        let required = expect["required"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|name| name.as_str().map(str::to_owned));
        let used = state.users_of(call.step).flat_map(|user| {
            let preview = &terms.previews[user.step];
            let parameters = &preview.undo.as_ref().filter(|_| user.undo).unwrap_or(&preview.call).parameters;
            fields_used(parameters, |id| names_step(state, user, id, call.step))
        });
        required.chain(used).filter(|_| !call.undo).collect()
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
            parameters: self.real_parameters(call, credentials),
            idempotency_key: idempotency_key(self.id(), call),
            result_fields: self.result_fields(call),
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
