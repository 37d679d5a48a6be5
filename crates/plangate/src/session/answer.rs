//! Answers to an agent's calls, and the text that explains each one to a model.

use plangate_check::{render, short_id};
use plangate_machine::Phase;
use serde_json::Value;

use super::Session;
use crate::store::{Batch, Note};
use crate::{Finding, History, Report, Result, RunStatus, Store};

/// The answer to an agent's call.
pub struct Answer {
    /// The ID of the call's run. A refused call has none.
    pub run_id: Option<String>,
    /// The call's outcome.
    pub reply: Reply,
    /// The store in which to record delivery, or `None` if delivery is not tracked.
    owed_in: Option<Store>,
}

/// The outcome of a call, as it is reported to the agent.
#[derive(Clone, Debug, PartialEq)]
pub enum Reply {
    /// The tool succeeded.
    Result {
        /// The tool's result. Numbers in it may [keep their spelling](plangate_check::numbers).
        value: Value,
        /// Whether any part of the result was replaced with a placeholder.
        has_placeholders: bool,
    },
    /// An MCP server's own answer, for a proxy to pass on: a JSON object with a `result` or an `error`.
    Relayed(String),
    /// The tool failed.
    Failure {
        /// The error message.
        error: String,
        /// Whether the call may have taken effect anyway. If so, a resend of it waits for a person.
        is_in_doubt: bool,
    },
    /// The call has a violation, and was not made.
    Refused(Box<Report>),
    /// A person or the second check stopped the call. The text says why.
    Stopped(String),
    /// The call is waiting. The text says what for, and tells the agent to send it again.
    Waiting(String),
}

impl Answer {
    pub(super) fn of(session: &Session, run: &History, reply: Reply) -> Self {
        // Track delivery only once the run has finished. A call in doubt has no real answer until a person resolves it.
        let owed_in = run.status().is_finished().then(|| session.0.store.clone());
        Self { run_id: Some(run.id().to_owned()), reply, owed_in }
    }

    pub(super) fn without_run(reply: Reply) -> Self {
        Self { run_id: None, reply, owed_in: None }
    }

    pub(super) fn owed_to_nobody(self) -> Self {
        Self { owed_in: None, ..self }
    }

    /// Whether delivery is tracked. Until the answer is delivered, a resend gets it again instead of repeating the
    /// call.
    pub fn is_owed(&self) -> bool {
        self.owed_in.is_some()
    }

    /// Records whether the answer reached the agent. Passing false reverses an earlier true.
    pub fn set_delivered(&self, is_delivered: bool) -> Result<()> {
        let Some((store, run)) = self.owed_in.as_ref().zip(self.run_id.clone()) else { return Ok(()) };
        store.append(Batch::of_notes(vec![Note::Delivered(run, is_delivered)]))
    }
}

impl Reply {
    /// Returns the error text to show a model in place of a result, or `None` for a result or a relayed answer.
    pub fn error(&self) -> Option<String> {
        match self {
            Self::Result { .. } | Self::Relayed(_) => None,
            Self::Failure { error, is_in_doubt: false } => Some(error.clone()),
            Self::Failure { error, .. } => Some(format!(
                "{error}\nThe call may have had its effect. Do not make it in another way: a person must find out, and until then the same call waits."
            )),
            Self::Refused(report) => {
                let reasons =
                    if report.violations.is_empty() { &report.warnings } else { &report.violations };
                Some(format!("plangate refused this call, and nothing was done.{}", lines(reasons)))
            }
            Self::Stopped(text) | Self::Waiting(text) => Some(text.clone()),
        }
    }

    /// Builds the reply for a call that is waiting. `why` is the reason that a pending call is held.
    pub(super) fn waiting(run: &History, why: Option<&str>) -> Self {
        let (id, call) = (short_id(run.id()), &run.state().steps[0].call);
        let warnings = &crate::effects::without_rehearsed_values(run.state().terms.report.clone()).warnings;
        let state = match run.status() {
            RunStatus::Pending => format!(
                "plangate is holding this call for a person's approval, because {}. It has not been made.{}\nTell the user that `plangate approve {id}` lets it through",
                run.state().reason.as_deref().or(why).unwrap_or("it has a warning"),
                lines(warnings)
            ),
            RunStatus::NeedsReview if call.phase == Phase::Paused => format!(
                "plangate is holding this call for a person, because its real values have a warning. It has not been made.\nTell the user that `plangate status {id}` shows it"
            ),
            RunStatus::NeedsReview => format!(
                "plangate is holding this call for review: it was sent before, and nobody knows whether it had its effect. Do not make it in another way.\nTell the user that `plangate status {id}` shows how to settle it"
            ),
            _ => format!("This call is still under way, as run {id}. Wait a moment"),
        };
        Self::Waiting(format!("{state}, and then send the same call again, with the same arguments."))
    }

    pub(super) fn stopped(run: &History) -> Self {
        let mut summary = run.summary();
        Self::Stopped(match (run.status(), summary.reason, summary.steps.swap_remove(0).error) {
            (RunStatus::Rejected, reason, _) => {
                format!(
                    "This call was rejected, and nothing was done. The reason: {}",
                    reason.unwrap_or_default()
                )
            }
            (RunStatus::Failed, _, Some(error)) => {
                format!("plangate refused this call, and nothing was done. {error}")
            }
            _ if run.state().effect_may_remain(0) => {
                "This call was cancelled after it was sent, and may have had its effect.".to_owned()
            }
            _ => "This call was cancelled, and nothing was done. Sent again, it is a new call.".to_owned(),
        })
    }
}

fn lines(findings: &[Finding]) -> String {
    let line = |finding: &Finding| {
        let place = finding.path.strip_prefix("/steps/0/parameters/").map(|path| format!(" at `{path}`"));
        format!("\n- {}{}: {}", finding.rule, place.unwrap_or_default(), render::sentences(finding))
    };
    findings.iter().map(line).collect()
}
