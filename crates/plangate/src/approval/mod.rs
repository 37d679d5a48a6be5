//! Decisions that people make about a run, and the signatures that prove who made them.

mod key;
mod recheck;
mod request;
mod result;
mod signers;

use plangate_machine::{Decider, Event, State, Time};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use key::{NAMESPACE, SigningKey};
pub(crate) use recheck::is_advice;
pub use request::ApprovalRequest;
use signers::Signers;

use crate::secrets::Secrets;
use crate::{CallId, Error, Gate, Resolution, Result};

/// What someone decides about a run.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Decision {
    /// Lets the run start. If `digest` is given, the approval is refused unless it matches the run's digest.
    Approve { by: Approver, digest: Option<String> },
    /// Permanently rejects the plan, or rejects a rollback that is waiting for approval.
    Reject { by: String, reason: String },
    /// Resolves a step that is in review or in doubt. `result` is the call's result, for [`Resolution::Done`].
    Resolve { by: Approver, step: String, resolution: Resolution, result: Option<Value> },
    /// Stops the run from starting more calls, whichever process is driving it.
    Cancel { by: String },
    /// Requests a rollback. The run's next start undoes the steps that completed after `to` (all of them if `None`),
    /// except those in `skip`. A finished run with no undo to call gives
    /// [`NothingToUndo`](crate::Refusal::NothingToUndo). With `force`, files that have changed since the run are
    /// restored too, and a copy of their current contents is kept.
    Rollback {
        by: String,
        to: Option<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        skip: Vec<String>,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        force: bool,
    },
    /// Issues a new approval request, because the current one has expired. See [`ApprovalRequest::is_stale`].
    Renew,
}

/// Who approves or resolves.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Approver {
    /// A name that the caller vouches for. Not accepted if the policy sets `signers`.
    Name(String),
    /// A private key with which to sign the request in this process. It is never serialized.
    #[serde(skip)]
    Key(SigningKey),
    /// A signature that was made elsewhere, as `ssh-keygen -Y sign` writes it.
    Signature(String),
}

impl Decision {
    /// Converts the decision into a state machine event, verifying any signature against the run's `signers`.
    pub fn into_event(self, run: &State, gate: &Gate, now: Time) -> Result<Event> {
        let secrets = gate.secrets();
        Ok(match self {
            Self::Approve { by, digest } => Event::Approve {
                // A signature has no timestamp, so date it from the request that it signs.
                given_at: if matches!(by, Approver::Signature(_)) { run.asked_at } else { now },
                by: by.identify(run, || ApprovalRequest::to_approve(run).text(), now)?,
                digest: digest.unwrap_or_else(|| run.terms.digest.clone()),
            },
            Self::Reject { by, reason } => Event::Reject { by, reason: secrets.conceal_text(reason) },
            Self::Resolve { by, step, resolution, result } => {
                let step = run.step_to_resolve(run.step_index(&step)?);
                if resolution == Resolution::Done {
                    result::require_usable(gate, run, call_to_resolve(run, step), result.as_ref())?;
                }
                let result = result.map(|result| secrets.conceal(result));
                let request = || request::to_resolve(run, step, resolution, result.as_ref());
                Event::Resolve { by: by.identify(run, request, now)?, step, resolution, result }
            }
            Self::Cancel { by } => Event::Cancel { by },
            Self::Rollback { by, to, skip, force } => {
                let to = to.map(|id| run.step_index(&id)).transpose()?;
                let skip = skip.iter().map(|id| run.step_index(id)).collect::<Result<Vec<_>, _>>()?;
                // Check the rollback first, so that one that cannot start is never recorded on the run.
                let proposal = gate.propose_rollback(run, &run.rollback_to(to, &skip)?)?;
                proposal.require_secrets_of(run)?;
                Event::Rollback { by, to, skip, force, objection: proposal.recheck_approval(run, now)? }
            }
            Self::Renew => {
                Event::Reopen { reason: "the request for approval expired".to_owned(), terms: None }
            }
        })
    }

    /// Returns the text to sign for this decision, or `None` if the decision takes no signature.
    pub fn text_to_sign(&self, run: &State, secrets: &Secrets) -> Result<Option<String>> {
        Ok(match self {
            Self::Approve { .. } => Some(ApprovalRequest::to_approve(run).text()),
            Self::Resolve { step, resolution, result, .. } => {
                let result = result.clone().map(|result| secrets.conceal(result));
                Some(request::to_resolve(
                    run,
                    run.step_to_resolve(run.step_index(step)?),
                    *resolution,
                    result.as_ref(),
                ))
            }
            _ => None,
        })
    }
}

/// Returns the step's call that is in doubt or, after a crash, is about to be marked as in doubt.
fn call_to_resolve(run: &State, step: usize) -> CallId {
    run.resolvable(step).unwrap_or(CallId { step, undo: run.rollback.is_some() })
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
