//! What a run will do: the approval screen and the dry run.

use plangate_check::{Call, Effect, EffectKind, Preview, StepOutline};
use plangate_machine::{DEFAULT_RETRIES, StepTerms, Terms, Undo};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::shown_prose;
use crate::{Finding, Options};

/// What a run will do, as far as it is known beforehand.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sheet {
    /// What the plan says that it is for.
    pub title: Option<String>,
    /// Its steps, in order.
    pub steps: Vec<StepSheet>,
    /// What the check warns of.
    pub warnings: Vec<Finding>,
}

/// What one step will do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepSheet {
    /// The step.
    pub id: String,
    /// What the plan says that it does.
    pub description: Option<String>,
    /// The tool.
    pub tool: String,
    /// Its parameters. A value that only the run will know is still its reference.
    pub parameters: Value,
    /// What the call does.
    pub effect: Effect,
    /// How often it is tried again if the tool reports a failure.
    pub retries: u32,
    /// The call that reverses it.
    pub undo: Option<Call>,
    /// Whether a rollback takes care of it: it is a read, has an `undo`, or saves the files that it replaces.
    pub reversible: bool,
}

impl Sheet {
    pub(crate) fn of(plan: &Value, terms: &Terms, options: &Options) -> Self {
        let step = |(index, ((step, outline), preview)): (usize, ((&StepTerms, &StepOutline), &Preview))| {
            let (written, effect) = (&plan["steps"][index], outline.call.effect);
            let stated = options.retries.get(&step.id).copied().or(step.max_retries);
            let is_undone = step.undo == Some(Undo::Restore)
                || step.undo.is_some() && written["rollback_possible"] != false;
            StepSheet {
                id: step.id.clone(),
                description: shown_prose(&written["description"]),
                tool: preview.call.tool.clone(),
                parameters: preview.call.parameters.clone(),
                effect,
                retries: stated.unwrap_or(if effect.safe_to_repeat { DEFAULT_RETRIES } else { 0 }),
                undo: preview.undo.clone(),
                reversible: is_undone || effect.kind == EffectKind::Read,
            }
        };
        Self {
            title: shown_prose(&plan["title"]),
            steps: terms
                .steps
                .iter()
                .zip(&terms.outline.steps)
                .zip(&terms.previews)
                .enumerate()
                .map(step)
                .collect(),
            warnings: terms.report.warnings.clone(),
        }
    }
}
