//! Whether a run's approvals still cover what it is about to do.

use std::collections::BTreeSet;
use std::sync::Arc;

use plangate_machine::{Decider, Objection, State, Time, Warning};

use super::Request;
use super::signers::Signers;
use crate::{Proposal, Result};

impl Proposal {
    /// Why the run's approvals do not cover this check of its plan, or of its rollback.
    ///
    /// A driver asks before each start. It takes no signature on trust, but verifies each again.
    pub fn objection(&self, run: &State, now: Time) -> Result<Option<Objection>> {
        let (terms, approved) = (&self.terms, &run.terms);
        let reason = if terms.cwd != approved.cwd {
            "the working directory has changed"
        } else if terms.policy_digest != approved.policy_digest || terms.signers != approved.signers {
            "the policy has changed"
        } else if self.digest_for(approved.undoes.as_deref()) != approved.digest {
            "a tool's schema has changed"
        } else if terms.report.warnings.iter().any(|warning| !run.seen.contains(&Warning::from(warning))) {
            "the plan has new warnings"
        } else if terms.outline.is_riskier_than(&approved.outline, terms.undoes.is_some()) {
            "a call that was approved as safe to repeat is not"
        } else if !self.is_within_terms_of(run, now) {
            "no approval covers the rollback"
        } else if run.is_approved(now) && !self.is_vouched_for(run, now)? {
            "a signature no longer counts"
        } else {
            return Ok(None);
        };
        Ok(Some(Objection { reason: reason.to_owned(), terms: Arc::clone(terms) }))
    }

    /// The approval of a plan covers all of its undo calls. One that is yet to be given names just those to be made.
    fn is_within_terms_of(&self, run: &State, now: Time) -> bool {
        match (&self.terms.undoes, &run.terms.undoes) {
            (wanted, covered) if !run.is_approved(now) => wanted == covered,
            (Some(wanted), Some(covered)) => BTreeSet::from_iter(wanted).is_subset(&covered.iter().collect()),
            (_, covered) => covered.is_none(),
        }
    }

    fn is_vouched_for(&self, run: &State, now: Time) -> Result<bool> {
        let Some(path) = self.gate.signers().filter(|_| !self.terms.auto) else { return Ok(true) };
        let (signers, text) = (Signers::read(&path)?, Request::to_approve(run).text());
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
