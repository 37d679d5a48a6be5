//! Applies journal records to a run's state. No decisions are made here: the records already contain them.

use std::collections::BTreeSet;
use std::sync::Arc;

use plangate_check::{CallId, Finding, Stage, Verdict};

use crate::{
    CallState, Entry, Output, Phase, Record, Refusal, Resolution, Rollback, Ruling, RunStatus, State,
    StepState, Terms, Then, Vote, Warning,
};

impl State {
    /// The state after a run's first entry.
    pub(crate) fn begin(entry: &Entry) -> Result<Self, Refusal> {
        match &entry.record {
            Record::Submitted { submission, terms } if entry.seq == 1 && terms.is_sound() => Ok(Self {
                submission: Arc::clone(submission),
                terms: Arc::clone(terms),
                asked_terms: Arc::clone(terms),
                status: RunStatus::Pending,
                steps: vec![StepState::default(); terms.steps.len()],
                seq: entry.seq,
                created_at: entry.at,
                updated_at: entry.at,
                asked_in: entry.seq,
                asked_at: entry.at,
                approvals: Vec::new(),
                has_started: false,
                reason: None,
                seen: warnings_of(terms),
                driver: None,
                options: submission.options.clone(),
                is_cancelled: false,
                is_rejected: false,
                rollback: None,
                idle_rollback: None,
                is_pruned: false,
                are_changes_dropped: false,
                failures_are_known: false,
                stops: Vec::new(),
                trail: Vec::new(),
            }),
            _ => Err(Refusal::Mismatch(1)),
        }
    }

    /// Whether `entry` is a valid next entry in the current state.
    pub(crate) fn fits(&self, entry: &Entry) -> bool {
        let phase = |call: &CallId| (call.step < self.steps.len()).then(|| self.call(*call).phase);
        let is_pending = |step| phase(&CallId { step, undo: false }) == Some(Phase::Pending);
        let fits = match &entry.record {
            Record::Submitted { .. } => false,
            Record::Seeded { step, .. } | Record::Skipped { step, .. } => is_pending(*step),
            Record::Unrolled { step, items } => {
                self.has_started && is_pending(*step) && self.terms.can_unroll(*step, *items)
            }
            Record::Approved(approval) => approval.digest == self.terms.digest,
            Record::Reopened { terms, .. } => terms.as_ref().is_none_or(|terms| self.can_take(terms)),
            Record::Started { .. } => self.is_approved(entry.at),
            Record::Checked { call, .. } | Record::Intent { call, .. } => {
                let is_a_call = || {
                    self.terms.outline.is_call(call.step) || matches!(entry.record, Record::Checked { .. })
                };
                self.has_started && phase(call) == Some(Phase::Pending) && is_a_call()
            }
            Record::Ended { call, then, .. } => match phase(call) {
                Some(Phase::Pending | Phase::Failed) => *then == Then::Review && self.call(*call).in_doubt,
                phase => phase == Some(Phase::Running),
            },
            Record::Resolved { call, .. } => self.resolvable(call.step) == Some(*call),
            Record::RollbackAsked { to, skip, .. } | Record::NothingToUndo { to, skip, .. } => {
                to.iter().chain(skip).all(|&step| step < self.steps.len())
            }
            Record::Rejected { .. }
            | Record::Cancelled { .. }
            | Record::Stopped { .. }
            | Record::Pruned
            | Record::ChangesDropped => true,
        };
        fits && entry.seq == self.seq + 1
    }

    /// Applies an entry. It must have passed `fits`.
    pub(crate) fn apply(&mut self, entry: &Entry) {
        self.seq = entry.seq;
        // Pruning an old run must not make it look recently updated.
        if !matches!(entry.record, Record::Pruned | Record::ChangesDropped) {
            self.updated_at = entry.at;
        }
        match &entry.record {
            Record::Submitted { .. } => {}
            Record::Seeded { step, .. } => {
                self.trail.push((CallId { step: *step, undo: false }, Stage::Sent));
                self.complete(CallId { step: *step, undo: false }, entry.result.clone());
            }
            Record::Approved(approval) => {
                self.approvals.retain(|earlier| earlier.holds_at(entry.at));
                self.approvals.push(approval.clone());
                if self.is_approved(entry.at) {
                    (self.status, self.reason) = (RunStatus::Approved, None);
                }
            }
            Record::Rejected { reason, .. } => {
                (self.status, self.reason) = (RunStatus::Rejected, Some(reason.clone()));
                self.is_rejected |= self.rollback.is_none();
                self.approvals.clear();
            }
            Record::Reopened { reason, terms } => self.reopen(reason, terms.as_ref()),
            Record::Started { driver, options, .. } => {
                (self.driver, self.options) = (driver.clone(), options.clone());
                self.start();
            }
            Record::Checked { call, verdict, ruling } => self.rule(*call, verdict, *ruling),
            Record::Intent { call, attempt, .. } => self.enter(*call, Phase::Running).attempts = *attempt,
            Record::Ended { call, then: Then::Done, error, .. } => {
                self.complete(*call, entry.result.clone());
                self.call_mut(*call).error.clone_from(error);
            }
            Record::Ended { call, then, error, unknown, unsent, runs_until } => {
                let state = self.fall_short(*call, *then);
                (state.error, state.output) = (error.clone(), entry.result.clone());
                state.unsent += u32::from(*unsent);
                state.in_doubt |= unknown;
                state.was_in_doubt |= unknown;
                state.runs_until = runs_until.unwrap_or_default();
            }
            Record::Skipped { step, ruled_out } => {
                self.enter(CallId { step: *step, undo: false }, Phase::Skipped).is_ruled_out = *ruled_out;
            }
            Record::Unrolled { step, items } => {
                if self.terms.outline.items(*step).is_none() {
                    Arc::make_mut(&mut self.terms).unroll(*step, *items);
                    self.steps.resize_with(self.terms.steps.len(), StepState::default);
                }
                self.complete(CallId { step: *step, undo: false }, entry.result.clone());
            }
            Record::Resolved { call, resolution, settles: true, .. } => {
                self.resolve(*call, *resolution, entry.result.clone());
            }
            Record::Resolved { call, resolution, by, settles: false } => {
                let vote = Vote { by: by.clone(), resolution: *resolution, result: entry.result.clone() };
                let votes = &mut self.call_mut(*call).votes;
                votes.retain(|earlier| earlier.by.key() != by.key());
                votes.push(vote);
            }
            Record::Cancelled { .. } => self.is_cancelled = true,
            Record::RollbackAsked { by, to, skip, force } => {
                self.begin_rollback(*to, skip, by.is_none(), *force)
            }
            Record::ChangesDropped => self.are_changes_dropped = true,
            Record::NothingToUndo { to, skip, .. } => {
                self.idle_rollback =
                    Some(Rollback { to: *to, skip: skip.iter().copied().collect(), ..Rollback::default() });
            }
            Record::Stopped { status } => self.stop(*status),
            Record::Pruned => {
                self.is_pruned = true;
                for step in &mut self.steps {
                    (step.result, step.call.output, step.undo.output) = (None, None, None);
                }
            }
        }
    }

    /// Whether `terms` can replace the run's terms. Their loop items may differ only if no call has run yet, since a
    /// second rehearsal may find other items.
    pub(crate) fn can_take(&self, terms: &Terms) -> bool {
        let written = |terms: &Terms| {
            terms
                .outline
                .steps
                .iter()
                .filter(|step| step.in_loop.is_none_or(|place| place.item.is_none()))
                .count()
        };
        terms.is_sound()
            && written(terms) == written(&self.terms)
            && (terms.outline.unrolled() == self.terms.outline.unrolled() || self.trail.is_empty())
    }

    fn reopen(&mut self, reason: &str, terms: Option<&Arc<Terms>>) {
        if let Some(terms) = terms {
            if terms.outline.unrolled() != self.terms.outline.unrolled() {
                self.steps = vec![StepState::default(); terms.steps.len()];
            }
            self.seen = warnings_of(terms);
            self.terms = Arc::clone(terms);
        }
        self.asked_terms = Arc::clone(&self.terms);
        self.approvals.clear();
        (self.status, self.reason, self.has_started) = (RunStatus::Pending, Some(reason.to_owned()), false);
        (self.asked_in, self.asked_at) = (self.seq, self.updated_at);
        // Only a request to resume or roll back reopens a cancelled run.
        self.is_cancelled = false;
    }

    fn start(&mut self) {
        (self.status, self.has_started, self.is_cancelled) = (RunStatus::Running, true, false);
        self.idle_rollback = None;
        if std::mem::take(&mut self.failures_are_known) {
            let is_backward = self.rollback.is_some();
            for step in &mut self.steps {
                let call = if is_backward { &mut step.undo } else { &mut step.call };
                if matches!(call.phase, Phase::Failed | Phase::Skipped) {
                    (call.phase, call.failures, call.is_ruled_out) = (Phase::Pending, 0, false);
                }
            }
        }
    }

    fn begin_rollback(&mut self, to: Option<usize>, skip: &[usize], on_error: bool, force: bool) {
        let keeps = match &self.rollback {
            Some(earlier) => earlier.keeps,
            None => Some(self.status).filter(|status| status.is_finished()),
        };
        let rollback = Rollback { to, skip: skip.iter().copied().collect(), on_error, force, keeps };
        for step in self.restored_in_doubt(&rollback) {
            self.steps[step].call.phase = Phase::Failed;
        }
        self.rollback = Some(rollback);
        self.idle_rollback = None;
        if on_error {
            self.give_up_on_the_rest();
        } else {
            (self.failures_are_known, self.is_cancelled) = (true, false);
            if self.is_approved(self.updated_at) {
                self.status = RunStatus::Approved;
            }
        }
    }

    fn stop(&mut self, status: RunStatus) {
        self.status = status;
        self.stops.push((self.seq, self.updated_at));
        self.failures_are_known |= status.is_finished();
        if matches!(status, RunStatus::Failed | RunStatus::RolledBack | RunStatus::PartlyRolledBack) {
            self.give_up_on_the_rest();
        }
    }

    fn give_up_on_the_rest(&mut self) {
        for StepState { call, .. } in self.steps.iter_mut().filter(|step| step.call.phase == Phase::Pending) {
            call.phase = if call.attempts == 0 { Phase::Skipped } else { Phase::Failed };
        }
    }

    fn rule(&mut self, call: CallId, verdict: &Verdict, ruling: Ruling) {
        let unseen = verdict.warnings.iter().filter(|&warning| !Warning::is_among(warning, &self.seen));
        let (phase, findings): (_, Vec<Finding>) = match ruling {
            Ruling::Pass => return,
            Ruling::Pause => (Phase::Paused, unseen.cloned().collect()),
            Ruling::Refuse => (Phase::Failed, verdict.violations.clone()),
        };
        let state = self.enter(call, phase);
        (state.error, state.output, state.findings) = (Some(reasons(&findings)), None, findings);
    }

    fn complete(&mut self, call: CallId, result: Option<Arc<Output>>) {
        let state = self.enter(call, Phase::Done);
        (state.error, state.output, state.in_doubt) = (None, None, false);
        if !call.undo {
            self.steps[call.step].result = result;
        }
    }

    fn fall_short(&mut self, call: CallId, then: Then) -> &mut CallState {
        let phase = match then {
            Then::Fail => Phase::Failed,
            Then::Review => Phase::Unknown,
            _ => Phase::Pending,
        };
        let state = self.enter(call, phase);

        if let Then::RetryAt(time) = then {
            (state.failures, state.retry_at) = (state.failures.saturating_add(1), time);
        }
        state
    }

    fn resolve(&mut self, call: CallId, resolution: Resolution, result: Option<Arc<Output>>) {
        match resolution {
            Resolution::Done => self.complete(call, result.or_else(|| Some(Arc::default()))),
            Resolution::Retry => {
                let state = self.enter(call, Phase::Pending);
                (state.failures, state.in_doubt) = (0, false);
            }
            Resolution::Failed => {
                // A paused call was never sent, so failing it does not clear the doubt about an earlier attempt.
                let phase = self.call(call).phase;
                self.enter(call, Phase::Failed).in_doubt &= phase == Phase::Paused;
                self.failures_are_known &= !matches!(phase, Phase::Paused | Phase::Unknown);
            }
            Resolution::Accept => {
                let accepted = std::mem::take(&mut self.call_mut(call).findings);
                self.seen.extend(accepted.iter().map(Warning::from));
                self.enter(call, Phase::Pending).error = None;
            }
        }
        if self.status == RunStatus::NeedsReview && self.first_in_review().is_none() {
            self.status = RunStatus::Approved;
        }
    }

    fn enter(&mut self, call: CallId, phase: Phase) -> &mut CallState {
        match phase {
            Phase::Running => self.trail.push((call, Stage::Sent)),
            Phase::Done => self.trail.push((call, Stage::Done)),
            Phase::Failed => self.trail.push((call, Stage::Failed)),
            _ => {}
        }
        let seq = self.seq;
        let state = self.call_mut(call);
        (state.phase, state.changed_in, state.retry_at) = (phase, seq, 0);
        state.findings.clear();
        state.votes.clear();
        state
    }

    fn call_mut(&mut self, call: CallId) -> &mut CallState {
        let step = &mut self.steps[call.step];
        if call.undo { &mut step.undo } else { &mut step.call }
    }
}

fn warnings_of(terms: &Terms) -> BTreeSet<Warning> {
    terms.report.warnings.iter().map(Warning::from).collect()
}

/// Formats second-check findings on one line, with their details: those name real values that the plan does not show.
pub fn reasons<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> String {
    let reason = |Finding { rule, message, detail, .. }: &Finding| {
        if detail.is_empty() { format!("{rule}: {message}") } else { format!("{rule}: {message} ({detail})") }
    };
    findings.into_iter().map(reason).collect::<Vec<_>>().join("; ")
}
