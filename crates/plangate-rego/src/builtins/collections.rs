//! Built-ins over arrays, sets and objects.

use regorus::Value;

use super::{Fault, Outcome, members};

pub(super) fn items(arguments: &[Value]) -> Outcome {
    Ok(match &arguments[0] {
        collection @ (Value::Array(_) | Value::Set(_) | Value::Object(_)) => collection.clone(),
        _ => Value::Undefined,
    })
}

pub(super) fn count(arguments: &[Value]) -> Outcome {
    Ok(Value::from(match &arguments[0] {
        Value::String(text) => text.chars().count(),
        Value::Array(items) => items.len(),
        Value::Set(items) => items.len(),
        Value::Object(fields) => fields.len(),
        _ => return Err(Fault::Unusable),
    }))
}

pub(super) fn all(arguments: &[Value]) -> Outcome {
    Ok(members(&arguments[0])?.all(|member| *member == Value::Bool(true)).into())
}

pub(super) fn any(arguments: &[Value]) -> Outcome {
    Ok(members(&arguments[0])?.any(|member| *member == Value::Bool(true)).into())
}

pub(super) fn and(sets: &[Value]) -> Outcome {
    Ok(sets[0].as_set()?.intersection(sets[1].as_set()?).into())
}

pub(super) fn or(sets: &[Value]) -> Outcome {
    Ok(sets[0].as_set()?.union(sets[1].as_set()?).into())
}

pub(super) fn difference(sets: &[Value]) -> Outcome {
    Ok(sets[0].as_set()?.difference(sets[1].as_set()?).into())
}

pub(super) fn flatten(arguments: &[Value]) -> Outcome {
    let flat = arguments[0].as_array()?.iter().flat_map(|item| match item {
        Value::Array(inner) => inner.as_slice(),
        other => std::slice::from_ref(other),
    });
    Ok(flat.cloned().collect::<Vec<_>>().into())
}

/// Implements `value in collection`.
pub(super) fn has_member(arguments: &[Value]) -> Outcome {
    let wanted = &arguments[0];
    Ok(Value::from(match &arguments[1] {
        Value::Array(items) => items.contains(wanted),
        Value::Set(items) => items.contains(wanted),
        Value::Object(fields) => fields.values().any(|value| value == wanted),
        _ => false,
    }))
}

/// Implements `key, value in collection`. As in OPA, it is always false for a set.
pub(super) fn has_entry(arguments: &[Value]) -> Outcome {
    let (key, value, collection) = (&arguments[0], &arguments[1], &arguments[2]);
    Ok((collection.as_set().is_err() && collection[key] == *value).into())
}

/// Implements `object.get`. A key that is an array is treated as a path.
pub(super) fn get(arguments: &[Value]) -> Outcome {
    let (object, key, default) = (&arguments[0], &arguments[1], &arguments[2]);
    object.as_object()?;
    let found = match key {
        Value::Array(path) => path.iter().fold(object, |value, key| &value[key]),
        key => &object[key],
    };
    Ok(if *found == Value::Undefined { default } else { found }.clone())
}
