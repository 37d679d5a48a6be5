//! A call's parameters with the values that its run has for them.

use std::borrow::Cow;

use plangate_check::{Values, written_id};
use plangate_machine::{State, StepStatus};
use serde_json::Value;

use crate::{CallId, Context};

/// Fills results and the item into the `parameters` of a call. `result_of` gives a step's result, or a loop's list.
///
/// None if a value lacks a field that the call names.
pub(crate) fn filled<'a>(
    run: &State,
    call: CallId,
    parameters: &Value,
    context: &Context,
    result_of: impl Fn(usize) -> Option<&'a Value>,
) -> Option<Value> {
    let terms = &run.terms;
    let result = |&step: &usize| {
        let gather = || {
            terms.outline.gather(step, |written| &terms.steps[written].id, |item| result_of(item).cloned())
        };
        let result = match terms.outline.steps[step].for_each {
            Some(_) => Cow::Owned(gather().filter(|_| run.ending(step) == Some(StepStatus::Completed))?),
            None => Cow::Borrowed(result_of(step)?),
        };
        let id = terms.steps[step].id.as_str();
        Some((step, if terms.outline.steps[step].in_loop.is_some() { written_id(id) } else { id }, result))
    };
    let results = Vec::from_iter(terms.call(call)?.results.iter().filter_map(result));
    let named = |name: &str| {
        let found = results
            .iter()
            .find(|(step, id, _)| *id == name || name == "self" && call.undo && *step == call.step);
        found.map(|(.., result)| &**result)
    };
    let item =
        terms.outline.steps[call.step].in_loop.and_then(|place| result_of(place.owner)?.get(place.item?));
    Values { result_of: &named, item, context: Some(context) }.fill(parameters).ok()
}

/// The caller's context laid over the plan's.
pub(crate) fn whole_context(run: &State) -> Context {
    let defaults = run.submission.plan["context"].as_object().cloned().unwrap_or_default();
    defaults.into_iter().chain(run.submission.context.clone()).collect()
}
