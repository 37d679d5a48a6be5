//! Checks that a run's approvals still cover what it is about to do.

use std::collections::BTreeSet;
use std::sync::Arc;

use plangate_check::{MASK, PlannedCall};
use plangate_machine::{Decider, Objection, Phase, State, Time, Warning};
use serde_json::Value;

use super::ApprovalRequest;
use super::signers::Signers;
use crate::{CallId, Finding, InputError, Proposal, Result};

impl Proposal {
    /// Returns why the run's approvals do not cover this fresh check of its plan or rollback, or `None` if they do.
    ///
    /// A driver calls this before each start. The stored signatures are verified again each time.
    pub fn recheck_approval(&self, run: &State, now: Time) -> Result<Option<Objection>> {
        let (terms, approved) = (&self.terms_carrying(run), &run.terms);
        self.require_unconditional(run)?;
        let is_new = |warning: &Finding| !Warning::is_among(warning, &run.seen) && !is_advice(warning);
        let reason = if terms.cwd != approved.cwd {
            "the working directory has changed"
        } else if terms.policy_digest != approved.policy_digest || terms.signers != approved.signers {
            "the policy has changed"
        } else if terms.workspace != approved.workspace {
            "the workspace has changed"
        } else if self.digest_for(approved) != approved.digest {
            "a tool's schema has changed"
        } else if self.shows_more_than(run) {
            "a mask hid part of a call from the approver"
        } else if terms.report.warnings.iter().any(is_new) {
            "the plan has new warnings"
        } else if terms.outline.is_riskier_than(&approved.outline, terms.undoes.is_some()) {
            "a call that was approved as safe to repeat is not"
        } else if !self.is_within_terms_of(run, now) {
            "no approval covers the rollback"
        } else if run.is_approved(now) && !self.is_vouched_for(run, terms.auto, now)? {
            "a signature no longer counts"
        } else {
            return Ok(None);
        };
        Ok(Some(Objection { reason: reason.to_owned(), terms: Arc::clone(terms) }))
    }

    /// Refuses to start a run that would fail at a condition or a loop. Such a run was recorded by a release that
    /// ignored them.
    fn require_unconditional(&self, run: &State) -> Result<()> {
        for step in steps_to_call(run).filter(|_| self.terms.undoes.is_none()) {
            self.checked.plan().refuse_if_conditional(CallId { step, undo: false }).map_err(|error| {
                InputError::new(format!("step `{}` cannot run: {}", run.terms.steps[step].id, error.message))
            })?;
        }
        Ok(())
    }

    /// Whether the current previews reveal text that was masked for the approver. Some releases masked a password
    /// wherever its text occurred, so a run that they recorded may hide a command or a path.
    fn shows_more_than(&self, run: &State) -> bool {
        let (now, then) = (&self.terms.previews, &run.terms.previews);
        let differs = |now: &PlannedCall, then: &PlannedCall| unmasks(&now.parameters, &then.parameters);
        let in_undo = |step: usize| {
            now[step]
                .undo
                .as_ref()
                .zip(then[step].undo.as_ref())
                .is_some_and(|(now, then)| differs(now, then))
        };
        match &self.terms.undoes {
            Some(steps) => steps.iter().copied().any(in_undo),
            None => {
                steps_to_call(run).any(|step| differs(&now[step].call, &then[step].call))
                    || (0..now.len()).any(in_undo)
            }
        }
    }

    /// Whether the run's terms cover the calls that this proposal would make. An approved plan covers all of its undo
    /// calls, but a request that is not yet approved must list exactly the ones to be made.
    fn is_within_terms_of(&self, run: &State, now: Time) -> bool {
        match (&self.terms.undoes, &run.terms.undoes) {
            (wanted, covered) if !run.is_approved(now) => wanted == covered,
            (Some(wanted), Some(covered)) => BTreeSet::from_iter(wanted).is_subset(&covered.iter().collect()),
            (_, covered) => covered.is_none(),
        }
    }

    fn is_vouched_for(&self, run: &State, is_auto: bool, now: Time) -> Result<bool> {
        let Some(path) = self.gate.signers().filter(|_| !is_auto) else { return Ok(true) };
        let (signers, text) = (Signers::read(&path)?, ApprovalRequest::to_approve(run).text());
        let signatures = run.approvals.iter().filter_map(|approval| approval.by.as_ref()?.signature.as_ref());
        let mut parties: Vec<Decider> = Vec::new();
        for party in signatures.filter_map(|signature| signers.verify(&text, &signature.armored, now).ok()) {
            if !parties.iter().any(|counted| counted.is_same_party(&party)) {
                parties.push(party);
            }
        }
        Ok(parties.len() >= self.terms.quorum)
    }
}

/// Whether a warning is only about how the plan is written, not about what a call does. A new warning of this kind does
/// not void an approval, as when a later release detects a password that an earlier one missed.
pub(crate) fn is_advice(warning: &Finding) -> bool {
    warning.rule == "literal_credential"
}

fn steps_to_call(run: &State) -> impl Iterator<Item = usize> {
    (0..run.steps.len()).filter(|&step| run.steps[step].call.phase != Phase::Done)
}

/// Whether `now` shows something in place of one of the masks in `then`.
fn unmasks(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Array(now), Value::Array(then)) => now.iter().zip(then).any(|(now, then)| unmasks(now, then)),
        (Value::Object(now), Value::Object(then)) => then
            .iter()
            .any(|(key, then)| now.get(key).map_or_else(|| key.contains(MASK), |now| unmasks(now, then))),
        (_, Value::String(then)) if then.contains(MASK) => {
            let now = now.as_str().unwrap_or_default();
            now.matches(MASK).count() < then.matches(MASK).count() || then == MASK && now != MASK
        }
        _ => false,
    }
}
