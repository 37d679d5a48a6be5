//! The sheet, which describes what a run will do for the approval screen and for dry runs.

use plangate_check::{Effect, EffectKind, PlannedCall, Price, mask_by_position};
use plangate_machine::{DEFAULT_RETRIES, Foreseen, Terms, Undo, UndoSource};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::shown_prose;
use crate::{Finding, Options};

/// What a run will do, as far as it is known beforehand.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sheet {
    /// Whether the sheet is for a rollback, in which case its steps are the plan's undo calls.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub rollback: bool,
    /// The plan's title.
    pub title: Option<String>,
    /// The steps, in order. A loop is followed by its items' steps or, until it is unrolled, by its group's steps.
    pub steps: Vec<StepSheet>,
    /// The warnings from the check.
    pub warnings: Vec<Finding>,
}

/// What one step will do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepSheet {
    /// The step's id.
    pub id: String,
    /// The plan's description of the step.
    pub description: Option<String>,
    /// The tool.
    pub tool: String,
    /// The call's parameters. A value that is known only at run time is shown as its reference.
    pub parameters: Value,
    /// What the call does.
    pub effect: Effect,
    /// How many times the call is retried if the tool reports a failure.
    pub retries: u32,
    /// The call that reverses the step.
    pub undo: Option<PlannedCall>,
    /// Where the undo call was specified. If in the plan, only the plan's author vouches that it reverses the step.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undo_source: Option<UndoSource>,
    /// What the undo call does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undo_effect: Option<Effect>,
    /// Whether a rollback leaves no effect of the step: it only reads, has an `undo` that does more than read, or saves
    /// the files that it replaces.
    pub reversible: bool,
    /// The step's effects that restoring the workspace cannot undo.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub beyond: Option<String>,
    /// The prediction for the step. Any parameter values from the rehearsal are in `parameters` instead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub foreseen: Option<Foreseen>,
    /// What the call pays.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pays: Vec<Price>,
    /// The step's condition.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub when: Option<String>,
    /// Whether the step is already known to be skipped.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_skipped: bool,
    /// The loop, if the step is one. The call is then only the template for each item's call, and for a group it has no
    /// tool.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub for_each: Option<LoopSheet>,
    /// The id of the loop that the step belongs to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub in_loop: Option<String>,
    /// Whether `parameters` has been filled in with the run's results so far and, in a loop, with the item.
    #[serde(skip)]
    pub(crate) is_filled_in: bool,
}

/// What a loop will do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LoopSheet {
    /// The list to iterate over, as written in the plan.
    pub list: Value,
    /// The maximum number of items.
    pub max_items: usize,
    /// How many items may run at once.
    pub parallel: usize,
    /// The number of items, if known.
    pub items: Option<usize>,
}

impl Sheet {
    /// Builds the sheet that an approval of `terms` covers.
    pub(crate) fn of(plan: &Value, terms: &Terms, options: &Options) -> Self {
        Self::of_steps(plan, terms, options, terms.undoes.as_deref())
    }

    /// Yields each call that the run may make, with the most times that it may be made: once, or `max_items` times in a
    /// loop whose list is unknown.
    pub fn calls(&self) -> impl Iterator<Item = (&StepSheet, usize)> {
        let mut times = 1;
        self.steps.iter().filter_map(move |step| {
            if step.in_loop.is_none() {
                times =
                    step.for_each.as_ref().filter(|own| own.items.is_none()).map_or(1, |own| own.max_items);
            }
            let is_a_call =
                step.for_each.as_ref().is_none_or(|own| own.items.is_none() && !step.tool.is_empty());
            (is_a_call && !step.is_skipped).then_some((step, times))
        })
    }

    /// Builds the sheet of the plan or, given `undoes`, of the rollback of those steps.
    pub(super) fn of_steps(plan: &Value, terms: &Terms, options: &Options, undoes: Option<&[usize]>) -> Self {
        let step = |index: usize| {
            let (step, outline, preview) =
                (&terms.steps[index], &terms.outline.steps[index], &terms.previews[index]);
            let (written, effect) = (&plan["steps"][terms.outline.written(index)], outline.call.effect);

            let stated = options.retries.get(&step.id).copied().or(step.max_retries);
            let mut foreseen = step.foreseen.clone();
            let is_undone = match step.undo {
                Some(Undo::Restore) => step.beyond.is_none(),
                _ => terms.can_reverse(index) && written["rollback_possible"] != false,
            };
            StepSheet {
                id: step.id.clone(),
                description: shown_prose(&written["description"]),
                tool: preview.call.tool.clone(),
                parameters: foreseen
                    .as_mut()
                    .and_then(|found| found.parameters.take())
                    .unwrap_or_else(|| preview.call.parameters.clone()),
                effect,
                retries: stated.unwrap_or(if effect.safe_to_repeat { DEFAULT_RETRIES } else { 0 }),
                undo: preview.undo.clone(),
                undo_source: step.undo_source,
                // Version 1 terms have no `undo_source`. Omit the effect for them, so their signed text is unchanged.
                undo_effect: step.undo_source.and(outline.undo.as_ref()).map(|undo| undo.effect),
                reversible: is_undone || effect.kind == EffectKind::Read,
                beyond: step.beyond.clone().filter(|_| step.is_undone_by_checkpoint()),
                pays: foreseen
                    .as_mut()
                    .map(|found| std::mem::take(&mut found.pays))
                    .filter(|pays| !pays.is_empty())
                    .unwrap_or_else(|| step.pays.clone()),
                when: step.when.clone(),
                is_skipped: foreseen.as_mut().is_some_and(|found| std::mem::take(&mut found.is_skipped))
                    || step.is_skipped,
                for_each: outline.for_each.as_ref().map(|own| LoopSheet {
                    list: mask_by_position(&written["for_each"]),
                    max_items: own.max_items,
                    parallel: own.parallel,
                    items: own.items.as_ref().map(|items| items.len() / own.body.len()),
                }),
                in_loop: outline.in_loop.map(|place| terms.steps[place.owner].id.clone()),
                foreseen,
                is_filled_in: false,
            }
        };
        Self {
            rollback: undoes.is_some(),
            title: shown_prose(&plan["title"]),
            steps: match undoes {
                Some(undoes) => undoes.iter().map(|&undone| step(undone).reversed()).collect(),
                None => terms.outline.listed().map(step).collect(),
            },
            warnings: terms.report.warnings.clone(),
        }
    }
}

impl StepSheet {
    /// Returns the step's undo as a step of its own.
    fn reversed(&self) -> Self {
        let (description, tool, parameters) = match &self.undo {
            Some(PlannedCall { tool, parameters }) => {
                let verb = if self.undo_source == Some(UndoSource::Plan) {
                    "The plan says that this undoes"
                } else {
                    "Undoes"
                };
                (format!("{verb} its call of {}", self.tool), tool.clone(), parameters.clone())
            }
            None => {
                let paths =
                    self.parameters.as_object().into_iter().flatten().filter(|(name, _)| *name != "content");
                let paths = paths.map(|(name, path)| (name.clone(), path.clone())).collect();
                (format!("Puts back what its call of {} changed", self.tool), "restore".to_owned(), paths)
            }
        };
        let restores =
            Effect { kind: EffectKind::Write, safe_to_repeat: true, declared: true, ..Effect::default() };
        let effect = self.undo_effect.unwrap_or(restores);
        Self {
            id: self.id.clone(),
            description: Some(description),
            tool,
            parameters,
            effect,
            retries: if self.undo.is_some() && effect.safe_to_repeat { DEFAULT_RETRIES } else { 0 },
            undo: None,
            undo_source: None,
            undo_effect: None,
            reversible: effect.kind == EffectKind::Read,
            beyond: None,
            foreseen: None,
            pays: Vec::new(),
            when: None,
            is_skipped: false,
            for_each: None,
            in_loop: None,
            is_filled_in: false,
        }
    }
}
