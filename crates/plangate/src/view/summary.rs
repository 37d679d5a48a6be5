//! The object that `run`, `resume`, `rollback` and `status` print.

use plangate_machine::{CallState, Output, Record, Standing};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Credentials, History, VERSION, fits};
use crate::{Refusal, RunStatus, StepStatus};

/// The status of a run and of its steps.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// The version of this format.
    pub version: u32,
    /// The run's id.
    pub run_id: String,
    /// The run's status.
    pub status: RunStatus,
    /// The steps, in plan order. A loop is followed by its items' steps or, until it is unrolled, by its group's steps.
    pub steps: Vec<StepSummary>,
    /// Why the run was rejected, or must be approved again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The steps that the rollback was asked to undo, and whose effects may remain.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub standing: Vec<StandingStep>,
    /// The ids of the `standing` steps that have no undo.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub without_undo: Vec<String>,
    /// The folder where the rollback saved copies of the files that it overwrote.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kept: Option<String>,
}

/// A step that a rollback has not undone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StandingStep {
    /// The step's id.
    pub id: String,
    /// Why the step was not undone.
    pub reason: Standing,
}

/// The status and result of one step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepSummary {
    /// The step's id.
    pub id: String,
    /// The step's status.
    pub status: StepStatus,
    /// How many times the step's call was sent.
    pub attempts: u32,
    /// What the call returned, even if it failed. Null if it has returned nothing.
    pub result: Value,
    /// Whether the step has a result that was omitted because of its size.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub result_omitted: bool,
    /// The latest error of the call or its undo.
    pub error: Option<String>,
    /// Whether the step is a write that may have taken effect, although it has not completed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_doubt: bool,
    /// The id of the loop that the step belongs to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub in_loop: Option<String>,
}

impl History {
    /// Returns the status of the run and of its steps.
    pub fn summary(&self) -> Summary {
        self.summary_masked(&Credentials::of(self), usize::MAX)
    }

    /// Returns a step's masked result, which is its `result` in the summary.
    pub fn result(&self, step_id: &str) -> Result<Value, Refusal> {
        let step = self.state().step_index(step_id)?;
        Ok(self.shown_result(step, &Credentials::of(self), usize::MAX).unwrap_or_default())
    }

    /// Returns a step's masked result, or `None` if it is larger than `bytes`.
    fn shown_result(&self, step: usize, credentials: &Credentials, bytes: usize) -> Option<Value> {
        let (state, terms) = (self.state(), &self.state().terms);
        let shown =
            |output: &Output| credentials.masker.value(&plangate_check::numbers::shown(&output.value));
        let result_of = |step: usize| state.steps[step].result.as_deref();
        match terms.outline.items(step) {
            _ if terms.outline.is_call(step) => {
                match result_of(step).or(state.steps[step].call.output.as_deref()) {
                    Some(output) => fits(&output.value, bytes).then(|| shown(output)),
                    None => Some(Value::Null),
                }
            }
            Some(items) if result_of(step).is_some() => {
                let each = if bytes == usize::MAX { bytes } else { bytes / items.len().max(1) };
                let is_small = items.filter_map(result_of).all(|output| fits(&output.value, each));
                is_small.then(|| {
                    terms.outline.gather(
                        step,
                        |written| &terms.steps[written].id,
                        |item| result_of(item).map(shown),
                    )
                })?
            }
            _ => Some(Value::Null),
        }
    }

    pub(super) fn summary_masked(&self, credentials: &Credentials, result_bytes: usize) -> Summary {
        let (state, masker) = (self.state(), &credentials.masker);
        let outline = &state.terms.outline;
        let steps = outline.listed().map(|index| {
            let (step, terms) = (&state.steps[index], &state.terms.steps[index]);
            let result = self.shown_result(index, credentials, result_bytes);
            let error = |call: &CallState| {
                Some(credentials.error(state, call.error.as_ref()?, !call.findings.is_empty()))
            };
            StepSummary {
                id: terms.id.clone(),
                status: state.step_status(index),
                in_doubt: step.call.in_doubt && state.terms.writes(index) && state.effect_may_remain(index),
                attempts: step.call.attempts,
                result_omitted: result.is_none(),
                result: result.unwrap_or_default(),
                in_loop: outline.steps[index].in_loop.map(|place| state.terms.steps[place.owner].id.clone()),
                error: error(&step.undo).map(|error| format!("undo: {error}")).or_else(|| error(&step.call)),
            }
        });
        let standing = state
            .standing()
            .map(|(step, reason)| StandingStep { id: state.terms.steps[step].id.clone(), reason });
        let standing: Vec<_> = standing.collect();
        Summary {
            version: VERSION,
            run_id: self.id().to_owned(),
            status: state.status,
            steps: steps.collect(),
            reason: state.reason.as_ref().map(|reason| masker.text(reason).into_owned()),
            without_undo: standing
                .iter()
                .filter(|step| step.reason == Standing::NoUndo)
                .map(|step| step.id.clone())
                .collect(),
            standing,
            kept: self.entries.iter().find_map(|entry| match &entry.record {
                Record::Ended { call, .. } if state.terms.call(*call).is_none() => {
                    Some(entry.result.as_ref()?.value["kept"].as_str()?.to_owned())
                }
                _ => None,
            }),
        }
    }
}
