//! Fills in a call's parameters with the values from its run.

use std::borrow::Cow;

use plangate_check::{Outline, Values, context_reference, mask_by_position, written_id};
use plangate_machine::{State, StepStatus};
use serde_json::Value;

use crate::{CallId, Context};

/// Fills step results, the loop item and the context into a call's `parameters`. `result_of` returns a step's result,
/// or a loop's list.
///
/// Returns `None` if a value lacks a field that the call references.
pub(crate) fn filled<'a>(
    run: &State,
    call: CallId,
    parameters: &Value,
    context: &Context,
    result_of: impl Fn(usize) -> Option<&'a Value>,
) -> Option<Value> {
    with_values(run, call, context, result_of, |values| values.fill(parameters).ok())
}

/// Calls `read` with the values that are available to `call`.
pub(super) fn with_values<'a, T>(
    run: &State,
    call: CallId,
    context: &Context,
    result_of: impl Fn(usize) -> Option<&'a Value>,
    read: impl FnOnce(Values<'_>) -> Option<T>,
) -> Option<T> {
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
    read(Values { result_of: &named, item, context: Some(context) })
}

/// Returns a step's parameters as written in the plan. For a loop item's step, fills in the item if the plan or the
/// context holds the list.
pub(crate) fn written_parameters<'a>(
    plan: &'a Value,
    context: &Context,
    outline: &Outline,
    step: usize,
) -> Cow<'a, Value> {
    let written = &plan["steps"][outline.written(step)]["parameters"];
    let with_item = || {
        let place = outline.steps[step].in_loop?;
        let list = match &plan["steps"][place.owner]["for_each"] {
            Value::String(text) => {
                let braced = if text.contains('{') { text.clone() } else { format!("{{{{{text}}}}}") };
                let (key, pointer) = context_reference(&braced)?;
                context.get(key).unwrap_or(&plan["context"][key]).pointer(&pointer)?
            }
            list => list,
        };
        Values { result_of: &|_| None, item: Some(list.get(place.item?)?), context: None }.fill(written).ok()
    };
    with_item().map_or(Cow::Borrowed(written), Cow::Owned)
}

/// Returns the plan's default context, overridden by the caller's.
pub(crate) fn whole_context(run: &State) -> Context {
    let defaults = run.submission.plan["context"].as_object().cloned().unwrap_or_default();
    defaults.into_iter().chain(run.submission.context.clone()).collect()
}

/// Like `whole_context`, but masked for an approver.
pub(crate) fn shown_whole_context(run: &State) -> Context {
    mask_by_position(&whole_context(run).into()).as_object().cloned().unwrap_or_default()
}

/// Whether `id`, as written in the call `user`, refers to `step`. A loop item's step cannot be referenced from outside
/// its loop.
pub(crate) fn names_step(run: &State, user: CallId, id: &str, step: usize) -> bool {
    let owner = |step: usize| run.terms.outline.steps[step].in_loop.map(|place| place.owner);
    let own = run.terms.steps[step].id.as_str();
    let is_named = match owner(step) {
        None => id == own,
        in_loop => id == written_id(own) && owner(user.step) == in_loop,
    };
    is_named || id == "self" && user == CallId { step, undo: true }
}
