//! People's decisions, and the proof of who made them.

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
    /// Lets the run start. With the `digest` that the reviewer saw, it is refused if the run has another.
    Approve { by: Approver, digest: Option<String> },
    /// Refuses the plan for good, or a rollback that waits for approval.
    Reject { by: String, reason: String },
    /// Settles a step that is in review or in doubt. `result` is for [`Resolution::Done`].
    Resolve { by: Approver, step: String, resolution: Resolution, result: Option<Value> },
    /// Starts no more calls, whichever process drives the run.
    Cancel { by: String },
    /// Turns the run around: its next start undoes the steps that completed after `to`, or all of them, and leaves
    /// those in `skip` standing. A finished run with no undo to call gives [`NothingToUndo`](crate::Refusal::NothingToUndo).
    /// With `force`, files that have changed since are put back too, and what they hold now is kept.
    Rollback {
        by: String,
        to: Option<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        skip: Vec<String>,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        force: bool,
    },
    /// Asks for approval afresh, because the request is too old to sign. See [`ApprovalRequest::is_stale`].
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
    pub fn into_event(self, run: &State, gate: &Gate, now: Time) -> Result<Event> {
        let secrets = gate.secrets();
        Ok(match self {
            Self::Approve { by, digest } => Event::Approve {
                // A signature bears no date, so it is as old as the request that it signs.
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
                // A rollback that could not start is not to leave the run turned around.
                let proposal = gate.propose_rollback(run, &run.rollback_to(to, &skip)?)?;
                proposal.require_secrets_of(run)?;
                Event::Rollback { by, to, skip, force, objection: proposal.recheck_approval(run, now)? }
            }
            Self::Renew => {
                Event::Reopen { reason: "the request for approval expired".to_owned(), terms: None }
            }
        })
    }

    /// The text that a signature for this decision is over, if it takes one.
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

/// The step's call that is in doubt or, as after a crash, is about to be found so.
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
