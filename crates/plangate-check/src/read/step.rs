//! One step, in plangate's own spelling or that of Task Planner or plan-lint.

use serde_json::Value;

use super::{two_spellings, wrong_type};
use crate::{InputError, OnFail, PlannedCall, Step, json};

pub(super) const ID: &[&str] = &["id", "step_id"];
pub(super) const TOOL: &[&str] = &["tool", "action"];
pub(super) const PARAMETERS: &[&str] = &["parameters", "args", "arguments", "params", "input"];
const OTHER_KEYS: &[&str] = &[
    "description",
    "expected_output",
    "expect",
    "depends_on",
    "order",
    "on_fail",
    "max_retries",
    "timeout",
    "safety_check",
    "rollback_possible",
    "undo",
];
/// Where other frameworks keep a call's parameters.
const FOREIGN_PARAMETERS: &[&str] =
    &["action_input", "tool_input", "toolInput", "tool_args", "tool_arguments", "tool_params", "kwargs"];
/// Security-relevant parameters that the rules would miss if written beside `tool` and not in `parameters`.
const STRAY_PARAMETERS: &[&str] = &["command", "cmd", "sql", "query", "url", "path", "amount"];
/// Progress fields that Task Planner adds as it runs a step. They do not affect the step's meaning.
const PROGRESS_KEYS: &[&str] = &["status", "result", "error", "started_at", "completed_at", "retry_count"];
/// The `max_retries` that Task Planner writes into every saved step by default.
const SAVED_DEFAULT_RETRIES: u32 = 3;

pub(super) fn read(value: Value, was_saved_by_task_planner: bool) -> Result<Step, InputError> {
    let Value::Object(object) = value else {
        return Err(InputError::new(format!("a step must be an object, not {}", json::kind(&value))));
    };
    let mut step = Step::default();
    let mut spelled = [None; 3];
    for (key, value) in object {
        if let Some((field, name)) = spelling(&key) {
            if value.is_null() {
                continue;
            }
            if let Some(first) = spelled[field].replace(name) {
                return Err(two_spellings(first, name));
            }
            match field {
                0 => step.id = id(name, value)?,
                1 => step.call.tool = string(name, value)?,
                _ => step.call.parameters = parameters(name, value)?,
            }
        } else if OTHER_KEYS.contains(&key.as_str()) {
            set(&mut step, &key, value)?;
        } else if !(was_saved_by_task_planner && PROGRESS_KEYS.contains(&key.as_str())) {
            refuse_typo(&key)?;
            step.extra.insert(key, value);
        }
    }
    let is_group = step.extra.contains_key("for_each") && step.extra.contains_key("steps");
    // A loop may have neither `tool` nor `steps` here, since the canonical form lists its group after it.
    if step.call.tool.trim().is_empty() && !step.extra.contains_key("for_each") {
        let keys = crate::base::text::listed(step.extra.keys());
        let hint = if step.extra.is_empty() { String::new() } else { format!(" (it has {keys})") };
        return Err(
            InputError::new(format!("this step names no tool{hint}")).help("add `\"tool\": \"NAME\"`")
        );
    }
    refuse_unread(&step, spelled[2].is_some(), is_group)?;
    step.max_retries.take_if(|retries| was_saved_by_task_planner && *retries == SAVED_DEFAULT_RETRIES);
    Ok(step)
}

/// Rejects unknown keys that hold parameters or steps, which the rules would not see. Other unknown keys are kept.
fn refuse_unread(step: &Step, has_parameters: bool, is_group: bool) -> Result<(), InputError> {
    let holds = |key: &&&str| step.extra.get(**key).is_some_and(|value| !value.is_null());
    if let Some(key) = FOREIGN_PARAMETERS.iter().filter(|_| !has_parameters).find(holds) {
        return Err(InputError::new(format!("unknown step key `{key}`"))
            .help("did you mean `parameters`?")
            .at(key));
    }
    if let Some(key) = STRAY_PARAMETERS.iter().filter(|_| !has_parameters).find(holds) {
        let error = InputError::new(format!("`{key}` is outside `parameters`, where no rule would see it"));
        return Err(error.help("move it into `parameters`").at(key));
    }
    if !is_group && step.extra.get("steps").is_some_and(super::holds_steps) {
        let error = InputError::new("only a step with `for_each` can hold steps");
        return Err(error
            .help("list them in the plan, each with its own `when` if it needs one")
            .at("steps"));
    }
    Ok(())
}

/// If `key` spells the id, tool or parameters field, returns that field's index (0 to 2) and the spelling.
fn spelling(key: &str) -> Option<(usize, &'static str)> {
    [ID, TOOL, PARAMETERS]
        .into_iter()
        .enumerate()
        .find_map(|(field, names)| Some((field, *names.iter().find(|name| **name == key)?)))
}

fn set(step: &mut Step, key: &str, value: Value) -> Result<(), InputError> {
    let wrong = |wanted| wrong_type(key, wanted, &value);
    let unfit = |wanted| InputError::new(format!("`{key}` must be {wanted}")).at(key);
    match key {
        _ if value.is_null() => {}
        "description" => step.description = Some(json::as_text(&value).into_owned()),
        "expected_output" => step.expected_output = Some(json::as_text(&value).into_owned()),
        "expect" if value.is_object() || value.is_boolean() => step.expect = Some(Box::new(value)),
        "expect" => return Err(wrong("a JSON Schema").help("prose goes in `expected_output`")),
        "depends_on" => {
            let names = if let Value::Array(names) = value { names } else { vec![value] };
            step.depends_on = Some(names.into_iter().map(|name| id(key, name)).collect::<Result<_, _>>()?);
        }
        "order" => step.order = Some(value.as_number().ok_or_else(|| wrong("a number"))?.clone()),
        "on_fail" => {
            step.on_fail = match value.as_str().map(|word| word.trim().to_lowercase()).as_deref() {
                Some("abort") => OnFail::Abort,
                Some("continue") => OnFail::Continue,
                _ => return Err(unfit("`abort` or `continue`")),
            }
        }
        "max_retries" => {
            let count = value.as_f64().filter(|count| count.fract() == 0.0 && (0.0..=1e9).contains(count));
            step.max_retries = Some(count.ok_or_else(|| unfit("a whole number from 0 up"))? as u32);
        }
        "timeout" => {
            let seconds = value.as_f64().filter(|seconds| *seconds > 0.0 && *seconds <= 1e9);
            step.timeout = Some(seconds.ok_or_else(|| unfit("a number of seconds above 0"))?);
        }
        "safety_check" => step.safety_check = Some(value.as_bool().ok_or_else(|| wrong("true or false"))?),
        "rollback_possible" => {
            step.rollback_possible = Some(value.as_bool().ok_or_else(|| wrong("true or false"))?);
        }
        _ if !value.is_object() => return Err(wrong("an object with a `tool` and its `parameters`")),
        _ => step.undo = Some(Box::new(undo(value).map_err(|error| error.at(key))?)),
    }
    Ok(())
}

fn undo(value: Value) -> Result<PlannedCall, InputError> {
    let stray = value.as_object().and_then(|object| {
        object.keys().find(|key| spelling(key).is_none() && *key != "description").cloned()
    });
    let call = read(value, false)?.call;
    match stray {
        Some(key) => {
            Err(InputError::new(format!("an `undo` takes `tool` and `parameters`, not `{key}`")).at(key))
        }
        None => Ok(call),
    }
}

pub(super) fn id(key: &str, value: Value) -> Result<String, InputError> {
    match value {
        Value::Number(number) => Ok(number.to_string()),
        other => string(key, other),
    }
}

pub(super) fn string(key: &str, value: Value) -> Result<String, InputError> {
    match value {
        Value::String(text) => Ok(text),
        other => Err(wrong_type(key, "a string", &other)),
    }
}

/// Parses parameters from an object, or from a JSON-encoded string as OpenAI sends them.
pub(super) fn parameters(key: &str, value: Value) -> Result<Value, InputError> {
    let value = match value {
        Value::Null => PlannedCall::default().parameters,
        Value::String(text) if text.trim().is_empty() => PlannedCall::default().parameters,
        Value::String(text) => json::parse_parameters(&text).map_err(|inner| {
            let message = match json::keys(&inner.pointer).next_back() {
                Some(name) => format!("`{name}` in `{key}`: {}", inner.message),
                None => format!("`{key}` is a string that does not hold a JSON object: {}", inner.message),
            };
            InputError { help: inner.help, ..InputError::new(message) }.at(key)
        })?,
        other => other,
    };
    if value.is_object() { Ok(value) } else { Err(wrong_type(key, "an object", &value)) }
}

/// Rejects a likely typo of a known key, which would otherwise be kept and silently ignored.
fn refuse_typo(key: &str) -> Result<(), InputError> {
    let letters = |name: &str| name.replace(['_', '-', ' '], "").to_lowercase();
    let written = letters(key);
    let meant = [ID, TOOL, PARAMETERS, OTHER_KEYS].into_iter().flatten().find(|known| {
        let known = letters(known);
        let may_slip = known.len() > 2 && known.len().abs_diff(written.len()) <= 1;
        known == written || may_slip && strsim::osa_distance(&known, &written) <= 1
    });
    match meant {
        Some(known) => Err(InputError::new(format!("unknown step key `{key}`"))
            .help(format!("did you mean `{known}`?"))
            .at(key)),
        None => Ok(()),
    }
}
