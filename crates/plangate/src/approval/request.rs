//! The texts that approvers sign. Each is derived from the journal alone, so it is the same on every request.

use plangate_check::json::to_line;
use plangate_machine::{Output, State, Time};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::time::timestamp;
use crate::view::{shown_context, signed_plan};
use crate::{InputError, Resolution, Result, RunStatus, Sheet, Timestamp};

const VERSION: u32 = 1;
const APPROVE: &str = "approve";
const ROLL_BACK: &str = "rollback";

/// What an approver signs: one run, its digest and its plan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ApprovalRequest {
    /// The kind of request: `approve`, or `rollback` if it covers only undo calls.
    pub plangate: String,
    /// The version of this format.
    pub version: u32,
    /// The run's id.
    pub run_id: String,
    /// The SHA-256 over all that is approved: the plan, the context, the policy, the tools' schemas, the working
    /// directory and workspace, and the predicted changes or the steps to undo.
    pub digest: String,
    /// The number of the journal record that requested approval.
    pub asked_in: u64,
    /// The time at which a signature of this request can no longer start the run.
    pub expires_at: Timestamp,
    /// The working directory.
    pub cwd: String,
    /// The plan, with credentials masked.
    pub plan: Value,
    /// The context, with credentials masked.
    pub context: Value,
    /// What the run will do.
    #[serde(flatten)]
    pub sheet: Sheet,
}

impl ApprovalRequest {
    /// Builds the request to approve `run`.
    pub fn to_approve(run: &State) -> Self {
        let submission = &run.submission;
        Self {
            plangate: if run.terms.undoes.is_some() { ROLL_BACK } else { APPROVE }.to_owned(),
            version: VERSION,
            run_id: submission.run_id.clone(),
            digest: run.terms.digest.clone(),
            asked_in: run.asked_in,
            expires_at: timestamp(expiry(run)),
            cwd: run.terms.cwd.to_string_lossy().into_owned(),
            plan: signed_plan(submission, &run.asked_terms),
            context: shown_context(submission),
            sheet: Sheet::of(&submission.plan, &run.asked_terms, &submission.options),
        }
    }

    /// Whether the run still needs approval but its request has expired, so that signing it would have no effect.
    pub fn is_stale(run: &State, now: Time) -> bool {
        !run.is_approved(now)
            && matches!(run.status, RunStatus::Pending | RunStatus::Approved)
            && now >= expiry(run)
    }

    /// Parses the output of [`Self::text`].
    pub fn parse(text: &str) -> Result<Self> {
        let request = serde_json::from_value::<Self>(plangate_check::json::parse(text)?).ok();
        let request = request.filter(|request| {
            [APPROVE, ROLL_BACK].contains(&&*request.plangate) && request.version == VERSION
        });
        Ok(request.ok_or_else(|| InputError::new("this is not what `plangate request` prints"))?)
    }

    /// Returns the exact text to sign.
    pub fn text(&self) -> String {
        lay_out(&json!(self))
    }
}

/// Returns the text to sign to resolve a step. It names the attempt, the warnings and the resolution, so the signature
/// is valid for no others.
pub(super) fn to_resolve(
    run: &State,
    step: usize,
    resolution: Resolution,
    result: Option<&Output>,
) -> String {
    let id = super::call_to_resolve(run, step);
    lay_out(&json!({
        "plangate": "resolve",
        "version": VERSION,
        "run_id": run.submission.run_id,
        "digest": run.terms.digest,
        "step": run.terms.steps[step].id,
        "undo": id.undo,
        "attempt": run.call(id).attempts,
        "warnings": run.call(id).findings,
        "resolution": resolution,
        "result": result.map(|output| &output.value),
    }))
}

fn expiry(run: &State) -> Time {
    run.asked_at.saturating_add(run.terms.expires)
}

/// Formats JSON with one line per field and per list item, escaping characters that could control a terminal.
fn lay_out(object: &Value) -> String {
    let field = |(key, value): (&String, &Value)| match value.as_array().filter(|items| !items.is_empty()) {
        Some(items) => {
            let lines: Vec<_> = items.iter().map(|item| format!("    {}", to_line(item))).collect();
            format!("  {}: [\n{}\n  ]", to_line(key), lines.join(",\n"))
        }
        None => format!("  {}: {}", to_line(key), to_line(value)),
    };
    let fields: Vec<_> = object.as_object().into_iter().flatten().map(field).collect();
    format!("{{\n{}\n}}\n", fields.join(",\n"))
}
