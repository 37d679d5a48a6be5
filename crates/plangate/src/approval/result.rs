//! Validates the result that a person supplies for a call in doubt.
//!
//! A result that the run could not continue with is refused, because a step cannot be resolved twice.

use std::sync::Arc;

use plangate_check::{Schema, Values};
use plangate_machine::{Phase, State};
use serde_json::Value;

use crate::proposal::plan_of;
use crate::view::names_step;
use crate::{CallId, Gate, InputError, Result};

/// Refuses a result that violates the step's `expect` schema, or that lacks a value which a later call uses.
pub(super) fn require_usable(gate: &Gate, run: &State, call: CallId, result: Option<&Value>) -> Result<()> {
    if call.undo || run.call(call).phase == Phase::Paused {
        return Ok(());
    }
    let id = &run.terms.steps[call.step].id;
    let refuse = |reason: String| Err(InputError::new(reason).into());
    for user in run.users_of(call.step) {
        let (name, preview) = (&run.terms.steps[user.step].id, &run.terms.previews[user.step]);
        let user_name = match user {
            CallId { undo: true, step } if step == call.step => "its undo".to_owned(),
            CallId { undo: true, .. } => format!("the undo of step `{name}`"),
            CallId { undo: false, .. } => format!("step `{name}`"),
        };
        let Some(result) = result else {
            return refuse(format!("give the result of step `{id}` too: {user_name} uses it"));
        };
        let is_ours = |root: &str| names_step(run, user, root, call.step);
        let used = preview.undo.as_ref().filter(|_| user.undo).unwrap_or(&preview.call);
        let values = Values { result_of: &|root| is_ours(root).then_some(result), item: None, context: None };
        if let Err(gap) = values.fill(&used.parameters) {
            return refuse(format!("this cannot be the result of step `{id}`: {user_name} uses {gap}"));
        }
    }
    match result.and_then(|result| expect_of(gate, run, call)?.first_error(result)) {
        Some(error) => {
            refuse(format!("this cannot be the result of step `{id}`: it breaks `expect`: {error}"))
        }
        None => Ok(()),
    }
}

/// Returns the call's `expect` schema. The plan is not checked, because a call must stay resolvable even if the policy
/// has changed or a server is down.
fn expect_of(gate: &Gate, run: &State, call: CallId) -> Option<Schema> {
    let (plan, call) =
        (plan_of(&run.submission).ok()?, CallId { step: run.terms.outline.written(call.step), ..call });
    let checker = gate
        .reach_for(&plan)
        .map_or_else(|_| Arc::clone(gate.checker()), |(live, _)| Arc::clone(&live.checker));
    checker.expect(&plan, call, |schema| Schema::new(schema.clone()))
}
