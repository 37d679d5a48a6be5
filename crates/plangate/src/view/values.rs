//! A call's parameters with the values that its run has for them.

use std::borrow::Cow;

use plangate_check::{Outline, Values, context_reference, mask_by_position, written_id};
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

/// The parameters of a step as the plan has them. Those of an item have that in place, if the plan says what it is.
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

/// The caller's context laid over the plan's.
pub(crate) fn whole_context(run: &State) -> Context {
    let defaults = run.submission.plan["context"].as_object().cloned().unwrap_or_default();
    defaults.into_iter().chain(run.submission.context.clone()).collect()
}

/// The same as an approver sees it.
pub(crate) fn shown_whole_context(run: &State) -> Context {
    mask_by_position(&whole_context(run).into()).as_object().cloned().unwrap_or_default()
}

/// Whether `id`, in the call `user`, means `step`. Outside its loop, no id means the step of one item.
pub(crate) fn names_step(run: &State, user: CallId, id: &str, step: usize) -> bool {
    let owner = |step: usize| run.terms.outline.steps[step].in_loop.map(|place| place.owner);
    let own = run.terms.steps[step].id.as_str();
    let is_named = match owner(step) {
        None => id == own,
        in_loop => id == written_id(own) && owner(user.step) == in_loop,
    };
    is_named || id == "self" && user == CallId { step, undo: true }
}
