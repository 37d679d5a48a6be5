//! What people decide about a run, and when they may.

use std::sync::Arc;

use plangate_check::{CallId, Payment};

use crate::schedule::Schedule;
use crate::{
    Approval, Decider, Machine, Output, Phase, Record, Refusal, Resolution, RunStatus, StepStatus, Terms,
    Time, Vote,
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
        if state.steps.get(step).is_none_or(|step| step.call.phase != Phase::Pending) {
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
        if standing.any(|earlier| earlier.by.as_ref().is_some_and(|earlier| earlier.key() == by.key())) {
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
        self.record(Record::Rejected { by, reason });
        Ok(())
    }

    pub(crate) fn reopen(&mut self, reason: String, terms: Option<Arc<Terms>>) -> Result<(), Refusal> {
        self.require_startable("approved again")?;
        if terms
            .as_ref()
            .is_some_and(|terms| !terms.is_sound() || terms.steps.len() != self.state.steps.len())
        {
            return Err(Refusal::Mismatch(self.state.seq + 1));
        }
        self.record(Record::Reopened { reason, terms });
        self.approve_if_auto();
        Ok(())
    }

    pub(crate) fn resolve(
        &mut self,
        step: usize,
        resolution: Resolution,
        result: Option<Output>,
        by: Decider,
    ) -> Result<(), Refusal> {
        self.recover();
        let call = self.state.in_review(step).ok_or_else(|| Refusal::NotInReview(self.state.id_of(step)))?;
        self.admit(&by)?;
        match (self.state.call(call).phase, resolution) {
            (Phase::Paused, Resolution::Done | Resolution::Retry) => {
                return Err(Refusal::NotCalled(self.state.id_of(step)));
            }
            (Phase::Unknown, Resolution::Accept) => return Err(Refusal::NoWarning(self.state.id_of(step))),
            _ => {}
        }
        let result = result.filter(|_| resolution == Resolution::Done);
        let agrees = |vote: &&Vote| {
            vote.by.key() != by.key()
                && vote.resolution == resolution
                && vote.result.as_deref() == result.as_ref()
        };
        let settles =
            self.state.call(call).votes.iter().filter(agrees).count() + 1 >= self.state.terms.quorum;
        self.record_with(Record::Resolved { call, resolution, by, settles }, result);
        if let Some(drive) = &mut self.drive {
            drive.schedule = Schedule::of(&self.state);
        }
        Ok(())
    }

    pub(crate) fn cancel(&mut self, by: String) -> Result<(), Refusal> {
        if self.state.is_cancelled && (self.is_driving() || self.state.status.is_finished()) {
            return Ok(());
        }
        self.require(!self.state.status.is_finished(), "cancelled")?;
        self.recover();
        self.record(Record::Cancelled { by });
        if !self.is_driving() {
            let is_in_doubt = self.state.calls_in(Phase::Unknown).next().is_some();
            let status = if is_in_doubt { RunStatus::NeedsReview } else { RunStatus::Cancelled };
            self.record(Record::Stopped { status });
        }
        Ok(())
    }

    pub(crate) fn roll_back(&mut self, by: String, to: Option<usize>) -> Result<(), Refusal> {
        let has_effects = self.state.steps.iter().any(|step| step.call.phase != Phase::Pending);
        let may_turn = !self.is_driving() && self.state.status != RunStatus::Rejected;
        self.require(may_turn && (self.state.has_started || has_effects), "rolled back")?;
        if self.state.is_pruned {
            return Err(Refusal::Pruned);
        }
        self.recover();
        if let Some(CallId { step, .. }) = self.state.first_in_review() {
            return Err(Refusal::InReview(self.state.id_of(step)));
        }
        let is_completed = |step: usize| {
            self.state.steps.get(step).is_some_and(|step| step.status() == StepStatus::Completed)
        };
        if let Some(step) = to.filter(|&step| !is_completed(step)) {
            return Err(Refusal::NotCompleted(self.state.id_of(step)));
        }
        self.record(Record::RollbackAsked { by: Some(by), to });
        Ok(())
    }

    pub(crate) fn prune(&mut self) -> Result<(), Refusal> {
        self.require(self.state.status.is_finished(), "pruned")?;
        if !self.state.is_pruned {
            self.record(Record::Pruned);
        }
        Ok(())
    }

    pub(crate) fn require_startable(&self, action: &str) -> Result<(), Refusal> {
        let is_closed = self.state.is_over() || self.state.status == RunStatus::Rejected;
        self.require(!is_closed && !self.is_driving(), action)?;
        if self.state.is_pruned { Err(Refusal::Pruned) } else { Ok(()) }
    }

    fn awaits_start(&self) -> bool {
        !self.state.has_started && matches!(self.state.status, RunStatus::Pending | RunStatus::Approved)
    }

    /// Whether this party's word counts.
    fn admit(&self, by: &Decider) -> Result<(), Refusal> {
        if self.state.terms.signers.is_some() && by.signature.is_none() {
            return Err(Refusal::SignatureNeeded);
        }
        if self.state.submission.submitter.as_ref() == Some(&by.name) {
            return Err(Refusal::OwnPlan);
        }
        Ok(())
    }

    fn require(&self, holds: bool, action: &str) -> Result<(), Refusal> {
        if holds {
            Ok(())
        } else {
            Err(Refusal::WrongStatus { action: action.to_owned(), status: self.state.status })
        }
    }
}
