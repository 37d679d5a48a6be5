//! Handles people's decisions (approve, reject, resolve, cancel, roll back), and checks when each is allowed.

use std::sync::Arc;

use plangate_check::{CallId, Payment};

use crate::calls::UNAPPROVED_ROLLBACK;
use crate::{
    Approval, Decider, Machine, Objection, Output, Phase, Record, Refusal, Resolution, Rollback, RunStatus,
    Terms, Then, Time,
};

impl Machine {
    pub(crate) fn seed(
        &mut self,
        step: usize,
        result: Output,
        payments: Vec<Payment>,
    ) -> Result<(), Refusal> {
        let state = &self.state;
        let is_untouched =
            state.asked_in == 1 && state.approvals.iter().all(|approval| approval.by.is_none());
        self.require(is_untouched && self.awaits_start(), "seeded")?;
        if state.steps.get(step).is_none_or(|step| step.call.phase != Phase::Pending)
            || !state.terms.outline.is_call(step)
        {
            return Err(Refusal::NoSuchStep(state.id_of(step)));
        }
        self.record_with(Record::Seeded { step, payments }, Some(result));
        Ok(())
    }

    pub(crate) fn approve(&mut self, by: Decider, digest: String, given_at: Time) -> Result<(), Refusal> {
        self.require(self.awaits_start(), "approved")?;
        self.admit(&by)?;
        if digest != self.state.terms.digest {
            return Err(Refusal::OtherDigest);
        }
        let expires_at = Some(given_at.min(self.now).saturating_add(self.state.terms.expires));
        let mut standing = self.state.approvals.iter().filter(|earlier| earlier.holds_at(self.now));
        if standing.any(|earlier| earlier.by.as_ref().is_some_and(|earlier| self.count_once(earlier, &by))) {
            return Ok(());
        }
        let approval = Approval { by: Some(by), digest, expires_at };
        if !approval.holds_at(self.now) {
            return Err(Refusal::Expired);
        }
        self.record(Record::Approved(approval));
        Ok(())
    }

    pub(crate) fn approve_if_auto(&mut self) {
        if self.state.terms.auto {
            let digest = self.state.terms.digest.clone();
            self.record(Record::Approved(Approval { by: None, digest, expires_at: None }));
        }
    }

    pub(crate) fn reject(&mut self, by: String, reason: String) -> Result<(), Refusal> {
        self.require(self.awaits_start(), "rejected")?;
        self.end_lost_calls();
        self.record(Record::Rejected { by, reason });
        // A call in doubt still needs review, and rejecting a rollback restores the run's earlier status.
        if self.final_status() != RunStatus::Rejected && !self.is_version_1 {
            self.stop();
        }
        Ok(())
    }

    pub(crate) fn reopen(&mut self, reason: String, terms: Option<Arc<Terms>>) -> Result<(), Refusal> {
        self.require_startable("approved again")?;
        terms.as_deref().map_or(Ok(()), |terms| self.require_sound(terms))?;
        self.end_lost_calls();
        self.void_approvals(reason, terms);
        Ok(())
    }

    fn void_approvals(&mut self, reason: String, terms: Option<Arc<Terms>>) {
        self.record(Record::Reopened { reason, terms });
        self.review_unsafe_doubts();
        self.approve_if_auto();
    }

    /// Sends each call in doubt to review if the current terms no longer allow it to be retried automatically.
    fn review_unsafe_doubts(&mut self) {
        let unsettled = self.state.calls_in(Phase::Pending).chain(self.state.calls_in(Phase::Failed));
        let is_unsafe = |&call: &CallId| {
            self.state.call(call).in_doubt
                && !self.state.terms.may_retry(call)
                && !self.state.is_undone(call.step)
        };
        for call in unsettled.filter(is_unsafe).filter(|_| !self.is_version_1).collect::<Vec<_>>() {
            let error = Some(
                "an attempt may have had its effect, and the tool is no longer safe to repeat".to_owned(),
            );
            self.record(Record::Ended {
                call,
                then: Then::Review,
                error,
                unknown: true,
                unsent: false,
                runs_until: None,
            });
        }
    }

    pub(crate) fn resolve(
        &mut self,
        step: usize,
        resolution: Resolution,
        result: Option<Output>,
        by: Decider,
    ) -> Result<(), Refusal> {
        self.recover();
        let id = || self.state.id_of(step);
        // While a driver is active, only calls in review can be resolved: it may be about to retry the others in doubt.
        let only_in_review = self.is_driving() || self.is_version_1;
        let call = if only_in_review { self.state.in_review(step) } else { self.state.resolvable(step) };
        let call = call.ok_or_else(|| Refusal::NotInReview(id()))?;
        self.admit(&by)?;
        let phase = self.state.call(call).phase;
        match resolution {
            Resolution::Done | Resolution::Retry if phase == Phase::Paused => {
                return Err(Refusal::NotCalled(id()));
            }
            Resolution::Accept if phase != Phase::Paused => return Err(Refusal::NoWarning(id())),
            Resolution::Retry if let Some(seconds) = self.state.call(call).seconds_on_hold(self.now) => {
                return Err(Refusal::MayBeRunning { step: id(), seconds });
            }
            _ if self.state.is_pruned => return Err(Refusal::Pruned),
            _ => {}
        }
        let result = result.filter(|_| resolution == Resolution::Done);
        let mut parties = vec![&by];
        for vote in &self.state.call(call).votes {
            let agrees = vote.resolution == resolution && vote.result.as_deref() == result.as_ref();
            if agrees && !parties.iter().any(|party| self.count_once(party, &vote.by)) {
                parties.push(&vote.by);
            }
        }
        let settles = parties.len() >= self.state.terms.quorum;
        self.record_with(Record::Resolved { call, resolution, by, settles }, result);
        self.review_unsafe_doubts();
        let schedule = self.is_driving().then(|| self.schedule());
        if let Some((drive, schedule)) = self.drive.as_mut().zip(schedule) {
            drive.schedule = schedule;
        } else if !self.is_version_1 && self.has_nothing_to_review() {
            self.stop();
        }
        Ok(())
    }

    /// Whether a cancelled or unapproved run has nothing left to review, and so should be stopped.
    fn has_nothing_to_review(&self) -> bool {
        let is_unwanted = self.state.is_cancelled || !self.state.is_approved(self.now);
        is_unwanted
            && matches!(self.state.status, RunStatus::Approved | RunStatus::NeedsReview)
            && self.final_status() != RunStatus::NeedsReview
    }

    pub(crate) fn cancel(&mut self, by: String) -> Result<(), Refusal> {
        if self.state.is_cancelled && (self.is_driving() || self.state.status.is_finished()) {
            return Ok(());
        }
        self.require(!self.state.status.is_finished(), "cancelled")?;
        if !self.is_driving() {
            self.end_lost_calls();
        }
        self.record(Record::Cancelled { by });
        if !self.is_driving() {
            let status = match self.final_status() {
                RunStatus::NeedsReview => RunStatus::NeedsReview,
                status if self.state.rollback.is_some() && !self.is_version_1 => status,
                _ => RunStatus::Cancelled,
            };
            self.record(Record::Stopped { status });
        }
        Ok(())
    }

    pub(crate) fn roll_back(
        &mut self,
        by: String,
        to: Option<usize>,
        skip: &[usize],
        objection: Option<Objection>,
        force: bool,
    ) -> Result<(), Refusal> {
        let has_effects =
            self.state.steps.iter().any(|step| step.call.phase != Phase::Pending || step.call.attempts > 0);
        self.require(!self.is_driving() && (self.state.has_started || has_effects), "rolled back")?;
        if self.state.is_pruned {
            return Err(Refusal::Pruned);
        }
        self.recover();
        let rollback = self.state.rollback_to(to, skip);
        if let Some(CallId { step, .. }) =
            self.state.obstacle_to(rollback.as_ref().unwrap_or(&Rollback::default()))
        {
            return Err(Refusal::InReview(self.state.id_of(step)));
        }
        let rollback = rollback?;
        if self.is_version_1 {
            return self.roll_back_as_version_1(by, to);
        }
        let terms = objection.as_ref().map_or(&self.state.terms, |objection| &objection.terms);
        self.require_sound(terms)?;
        let is_idle = self.state.undone_by(&rollback, terms).is_empty();
        let (to, skip) = (rollback.to, rollback.skip.iter().copied().collect());
        // A run cannot go forward again after a rollback, so one that would undo nothing is only recorded.
        let is_worth_keeping = self.state.status.is_finished() || self.state.has_standing_effect(&rollback);
        if is_idle && is_worth_keeping && self.state.rollback.is_none() {
            self.record(Record::NothingToUndo { by: by.clone(), to, skip });
            // Cancel too, because whoever asks for a rollback does not want the run to continue automatically.
            if !self.state.status.is_finished() {
                self.cancel(by)?;
            }
            return Err(Refusal::NothingToUndo);
        }
        self.record(Record::RollbackAsked { by: Some(by), to, skip, force });
        let (reason, terms) = match objection {
            Some(Objection { reason, terms }) => (reason, Some(terms)),
            None if matches!(self.state.status, RunStatus::Pending | RunStatus::Approved) => return Ok(()),
            None => (UNAPPROVED_ROLLBACK.to_owned(), None),
        };
        self.void_approvals(reason, terms);
        Ok(())
    }

    pub(crate) fn prune(&mut self) -> Result<(), Refusal> {
        self.require(self.state.status.is_finished(), "pruned")?;
        if !self.state.is_pruned {
            self.record(Record::Pruned);
        }
        Ok(())
    }

    pub(crate) fn drop_changes(&mut self) -> Result<(), Refusal> {
        self.require(self.state.status.is_finished(), "pruned")?;
        self.record(Record::ChangesDropped);
        Ok(())
    }

    pub(crate) fn require_startable(&self, action: &str) -> Result<(), Refusal> {
        let is_closed =
            self.state.is_closed() || self.is_version_1 && self.state.status == RunStatus::Rejected;
        self.require(!is_closed && !self.is_driving(), action)?;
        if self.state.is_pruned { Err(Refusal::Pruned) } else { Ok(()) }
    }

    fn require_sound(&self, terms: &Terms) -> Result<(), Refusal> {
        if self.state.can_take(terms) { Ok(()) } else { Err(Refusal::Mismatch(self.state.seq + 1)) }
    }

    /// Whether two deciders count as one party toward a quorum.
    fn count_once(&self, one: &Decider, other: &Decider) -> bool {
        if self.is_version_1 { one.key() == other.key() } else { one.is_same_party(other) }
    }

    fn awaits_start(&self) -> bool {
        !self.state.has_started && matches!(self.state.status, RunStatus::Pending | RunStatus::Approved)
    }

    /// Refuses a decision that lacks a required signature, or that comes from the plan's submitter.
    fn admit(&self, by: &Decider) -> Result<(), Refusal> {
        if self.state.terms.signers.is_some() && by.signature.is_none() {
            return Err(Refusal::SignatureNeeded);
        }
        if self.state.submission.submitter.as_ref().is_some_and(|name| {
            *name == by.name
                || by.signature.is_some() && by.name.split(',').any(|principal| principal == name)
        }) {
            return Err(Refusal::OwnPlan);
        }
        Ok(())
    }

    pub(crate) fn require(&self, holds: bool, action: &str) -> Result<(), Refusal> {
        if holds {
            Ok(())
        } else {
            Err(Refusal::WrongStatus { action: action.to_owned(), status: self.state.status })
        }
    }
}
