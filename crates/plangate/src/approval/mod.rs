//! People's decisions, and the proof of who made them.

mod key;
mod request;
mod signers;

use std::collections::BTreeSet;
use std::sync::Arc;

use plangate_machine::{Decider, Event, Phase, State, Time, Warning};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use key::{NAMESPACE, SigningKey};
pub use request::Request;
use signers::Signers;

use crate::{CallId, Error, InputError, Proposal, Resolution, Result, Secrets};

/// What someone decides about a run.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Decision {
    /// Lets the run start. With the `digest` that the reviewer saw, it is refused if the run has another.
    Approve { by: Approver, digest: Option<String> },
    /// Refuses the plan for good.
    Reject { by: String, reason: String },
    /// Settles a step in review. `result` is for [`Resolution::Done`].
    Resolve { by: Approver, step: String, resolution: Resolution, result: Option<Value> },
    /// Starts no more calls, whichever process drives the run.
    Cancel { by: String },
    /// Turns the run around: its next start undoes the steps that completed after `to`, or all of them.
    Rollback { by: String, to: Option<String> },
    /// Asks for approval afresh, because the request is too old to sign. See [`Request::is_stale`].
    Renew,
}

/// Who approves or resolves.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Approver {
    /// Someone whom the caller vouches for. It does not count where the policy names `signers`.
    Name(String),
    /// A key that signs here and now. It is never serialized.
    #[serde(skip)]
    Key(SigningKey),
    /// A signature that was made elsewhere, as `ssh-keygen -Y sign` writes it.
    Signature(String),
}

impl Decision {
    /// The event for the machine, once any signature has been verified against the run's `signers`.
    pub fn into_event(self, run: &State, secrets: &Secrets, now: Time) -> Result<Event> {
        Ok(match self {
            Self::Approve { by, digest } => Event::Approve {
                // A signature bears no date, so it is as old as the request that it signs.
                given_at: if matches!(by, Approver::Signature(_)) { run.asked_at } else { now },
                by: by.identify(run, || Request::to_approve(run).text(), now)?,
                digest: digest.unwrap_or_else(|| run.terms.digest.clone()),
            },
            Self::Reject { by, reason } => Event::Reject { by, reason: secrets.conceal_text(reason) },
            Self::Resolve { by, step, resolution, result } => {
                let (step, result) = (run.step_index(&step)?, result.map(|result| secrets.conceal(result)));
                if resolution == Resolution::Done && result.is_none() {
                    require_no_use(run, step)?;
                }
                let request = || request::to_resolve(run, step, resolution, result.as_ref());
                Event::Resolve { by: by.identify(run, request, now)?, step, resolution, result }
            }
            Self::Cancel { by } => Event::Cancel { by },
            Self::Rollback { by, to } => {
                Event::Rollback { by, to: to.map(|id| run.step_index(&id)).transpose()? }
            }
            Self::Renew => {
                Event::Reopen { reason: "the request for approval expired".to_owned(), terms: None }
            }
        })
    }

    /// The text that a signature for this decision is over, if it takes one.
    pub fn text_to_sign(&self, run: &State, secrets: &Secrets) -> Result<Option<String>> {
        Ok(match self {
            Self::Approve { .. } => Some(Request::to_approve(run).text()),
            Self::Resolve { step, resolution, result, .. } => {
                let result = result.clone().map(|result| secrets.conceal(result));
                Some(request::to_resolve(run, run.step_index(step)?, *resolution, result.as_ref()))
            }
            _ => None,
        })
    }
}

/// A step is settled once, so without its result whatever uses that could never run.
fn require_no_use(run: &State, step: usize) -> Result<()> {
    let call = CallId { step, undo: run.rollback.is_some() };
    let is_in_doubt = matches!(run.call(call).phase, Phase::Unknown | Phase::Running);
    let Some(user) = run.user_of(call).filter(|_| is_in_doubt) else { return Ok(()) };
    let id = |step: usize| &run.terms.steps[step].id;
    let user = if user == step { "its undo".to_owned() } else { format!("step `{}`", id(user)) };
    Err(InputError::new(format!("give the result of step `{}` too: {user} uses it", id(step))).into())
}

impl Approver {
    fn identify(self, run: &State, text: impl FnOnce() -> String, now: Time) -> Result<Decider> {
        let signers = || match &run.terms.signers {
            Some(path) => Signers::read(path),
            None => Err(Error::Signature(
                "the run's policy names no `approval.signers`, so no key counts".to_owned(),
            )),
        };
        match self {
            Self::Name(name) => Ok(Decider { name, signature: None }),
            Self::Signature(armored) => signers()?.verify(&text(), &armored, now),
            Self::Key(key) => {
                let text = text();
                signers()?.verify(&text, &key.sign(&text)?, now)
            }
        }
    }
}

impl Proposal {
    /// The event that voids the run's approvals, if they do not cover this check of its plan.
    ///
    /// A driver asks before each start. It takes no signature on trust, but verifies each again.
    pub fn objection(&self, run: &State, now: Time) -> Result<Option<Event>> {
        let (terms, approved) = (&self.terms, &run.terms);
        let reason = if terms.cwd != approved.cwd {
            "the working directory has changed"
        } else if terms.policy_digest != approved.policy_digest || terms.signers != approved.signers {
            "the policy has changed"
        } else if terms.digest != approved.digest {
            "a tool's schema has changed"
        } else if terms.report.warnings.iter().any(|warning| !run.seen.contains(&Warning::from(warning))) {
            "the plan has new warnings"
        } else if run.is_approved(now) && !self.is_vouched_for(run, now)? {
            "a signature no longer counts"
        } else {
            return Ok(None);
        };
        Ok(Some(Event::Reopen { reason: reason.to_owned(), terms: Some(Arc::clone(terms)) }))
    }

    fn is_vouched_for(&self, run: &State, now: Time) -> Result<bool> {
        let Some(path) = self.gate.signers().filter(|_| !self.terms.auto) else { return Ok(true) };
        let (signers, text) = (Signers::read(&path)?, Request::to_approve(run).text());
        let signatures = run.approvals.iter().filter_map(|approval| approval.by.as_ref()?.signature.as_ref());
        let verified =
            signatures.filter_map(|signature| signers.verify(&text, &signature.armored, now).ok()?.signature);
        Ok(verified.map(|signature| signature.key).collect::<BTreeSet<_>>().len() >= self.terms.quorum)
    }
}
