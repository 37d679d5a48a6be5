//! `when` and `for_each`, and the steps of a loop's group.

use serde_json::Value;

use super::plan::Control;
use super::{Origins, StepOrigins, step, wrong_type};
use crate::base::text::letters;
use crate::{InputError, OnFail, Plan, Step, limits};

/// Moves `when`, `for_each` and related keys from `extra` into `control`, and flattens groups after their loops.
pub(super) fn adopt(plan: &mut Plan, origins: &mut Origins) -> Result<(), InputError> {
    let has_any =
        |step: &Step| ["when", "for_each", "in_loop"].iter().any(|key| step.extra.contains_key(*key));
    if !plan.steps.iter().any(has_any) {
        return Ok(());
    }
    let (mut steps, mut pointers) = (Vec::new(), Vec::new());
    for (index, mut step) in std::mem::take(&mut plan.steps).into_iter().enumerate() {
        let pointer = origins.step(index);
        let group = take_control(&mut step)
            .and_then(|()| take_group(&mut step))
            .map_err(|error| error.under(&pointer))?;
        let pointer = &pointer[origins.plan.len()..];
        pointers.push(pointer.to_owned());
        pointers.extend((0..group.len()).map(|place| format!("{pointer}/steps/{place}")));
        steps.push(step);
        steps.extend(group);
    }
    if steps.iter().any(|step| step.in_loop().is_some()) {
        // The steps are sorted by now, and the canonical form must have `order` on all or on none.
        steps.iter_mut().for_each(|step| step.order = None);
    }
    (plan.steps, origins.steps) = (steps, StepOrigins::Each(pointers));
    (0..plan.steps.len()).try_for_each(|index| {
        refuse_misplaced(&plan.steps, index).map_err(|error| error.under(&origins.step(index)))
    })
}

fn take_control(step: &mut Step) -> Result<(), InputError> {
    let mut take = |key: &str| step.extra.shift_remove(key).filter(|value| !value.is_null());
    let mut control = Control {
        when: take("when").map(condition).transpose()?,
        for_each: take("for_each").map(list).transpose()?,
        in_loop: take("in_loop").map(|id| step::id("in_loop", id)).transpose()?,
        ..Control::default()
    };
    if control.for_each.is_some() {
        control.max_items = take("max_items").map(|value| count("max_items", &value)).transpose()?;
        control.parallel = take("parallel").map(|value| count("parallel", &value)).transpose()?;
        step.extra.keys().try_for_each(|key| refuse_loop_setting(key))?;
    }
    step.control = (control != Control::default()).then(|| Box::new(control));
    Ok(())
}

fn condition(value: Value) -> Result<String, InputError> {
    match value {
        Value::String(text) => Ok(text),
        Value::Bool(flag) => Ok(flag.to_string()),
        other => Err(wrong_type("when", "an expression", &other)
            .help("write one in quotes, and join conditions with `and`")),
    }
}

fn list(value: Value) -> Result<Value, InputError> {
    match value {
        Value::String(_) | Value::Array(_) => Ok(value),
        other => Err(wrong_type("for_each", "a list or an expression", &other)
            .help("write it in quotes, as in `\"{{found.result.rows}}\"`")),
    }
}

fn count(key: &str, value: &Value) -> Result<usize, InputError> {
    let count =
        value.as_f64().filter(|count| count.fract() == 0.0 && (1.0..=limits::STEPS as f64).contains(count));
    count
        .map(|count| count as usize)
        .ok_or_else(|| InputError::new(format!("`{key}` must be a whole number from 1 to 100,000")).at(key))
}

/// Rejects unsupported loop keys such as `limit: 5` or `as: row`, which their author would expect to take effect.
fn refuse_loop_setting(key: &str) -> Result<(), InputError> {
    let help = match letters(key).as_str() {
        "maxitems" | "maxitem" | "max" | "limit" | "maxiterations" | "maxcount" => {
            "did you mean `max_items`?"
        }
        "parallel" | "paralel" | "parallelism" | "concurrency" | "maxparallel" | "maxconcurrency" => {
            "did you mean `parallel`?"
        }
        "as" | "var" | "loopvar" | "itemvar" | "itemname" | "loopcontrol" => {
            "the item's name is always `item`"
        }
        "filter" | "where" => "`when` is asked for each item",
        "do" | "body" | "tasks" | "step" => "did you mean `steps`?",
        _ => return Ok(()),
    };
    Err(InputError::new(format!("unknown step key `{key}`")).help(help).at(key))
}

/// Removes and parses a loop's `steps`. They inherit the loop's settings unless they set their own.
fn take_group(owner: &mut Step) -> Result<Vec<Step>, InputError> {
    let items = match owner.for_each().is_some().then(|| owner.extra.shift_remove("steps")).flatten() {
        None | Some(Value::Null) => return Ok(Vec::new()),
        Some(Value::Array(items)) => items,
        Some(other) => return Err(wrong_type("steps", "a list", &other)),
    };
    let read = |(place, item): (usize, Value)| {
        let mut step = step::read(item, false).map_err(|error| error.at(place))?;
        take_control(&mut step).map_err(|error| error.at(place))?;
        step.control.get_or_insert_default().in_loop = Some(owner.id.clone());
        if step.order.is_some() {
            let error = InputError::new("the steps of a loop run as they are listed").help("remove `order`");
            return Err(error.at("order").at(place));
        }
        if step.id.is_empty() {
            step.id = format!("call{}", place + 1);
        }
        if owner.on_fail == OnFail::Continue {
            step.on_fail = OnFail::Continue;
        }
        step.max_retries = step.max_retries.or(owner.max_retries);
        step.timeout = step.timeout.or(owner.timeout);
        step.rollback_possible = step.rollback_possible.or(owner.rollback_possible);
        step.safety_check = step.safety_check.or(owner.safety_check);
        Ok(step)
    };
    items
        .into_iter()
        .enumerate()
        .map(read)
        .collect::<Result<_, _>>()
        .map_err(|error: InputError| error.at("steps"))
}

fn refuse_misplaced(steps: &[Step], index: usize) -> Result<(), InputError> {
    let step = &steps[index];
    let has_group = steps.get(index + 1).is_some_and(|next| next.in_loop() == Some(&step.id));
    let follows_its_loop = |id: &str| {
        let before = index.checked_sub(1).map(|before| &steps[before]);
        before.is_some_and(|before| {
            before.in_loop() == Some(id) || before.for_each().is_some() && before.id == id
        })
    };
    let has_parameters = step.call.parameters.as_object().is_some_and(|entries| !entries.is_empty());
    let of_a_call =
        [("parameters", has_parameters), ("undo", step.undo.is_some()), ("expect", step.expect.is_some())];
    let (message, help, key) = match (step.in_loop(), step.for_each()) {
        (Some(_), Some(_)) => {
            ("loops do not nest", "make one list of all the items in an earlier step", "for_each")
        }
        (Some(id), _) if !follows_its_loop(id) => {
            ("this step does not follow its loop", "put it in the loop's `steps`", "in_loop")
        }
        (_, Some(_)) if has_group && !step.is_group() => {
            ("a loop has a `tool` or `steps`, not both", "move the call into `steps`", "tool")
        }
        (_, Some(_)) if step.is_group() && !has_group => {
            ("this loop has no `tool` and no `steps`", "add one of them", "for_each")
        }
        (_, None) if step.call.tool.trim().is_empty() => {
            ("this step names no tool", "add `\"tool\": \"NAME\"`", "tool")
        }
        _ => match of_a_call.into_iter().find(|(_, is_set)| *is_set && step.is_group()) {
            Some((key, _)) => {
                ("a loop with `steps` makes no call of its own", "move this key to one of its steps", key)
            }
            None => return Ok(()),
        },
    };
    Err(InputError::new(message).help(help).at(key))
}
