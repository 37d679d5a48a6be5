//! Conversion between JSON values and MiniJinja values.

use std::fmt;
use std::sync::Arc;

use minijinja::value::{Object, ObjectRepr, ValueKind};
use minijinja::{Error, ErrorKind, Value as Jinja};
use serde_json::Value;

use crate::base::{json, limits, numbers};

pub(super) const TOO_MUCH: &str = "it takes more time or memory than an expression may";

/// A number that [keeps its spelling](numbers), so that version `1.10` does not come out as `1.1`.
#[derive(Debug)]
struct Spelt(Value);

impl Object for Spelt {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn is_true(self: &Arc<Self>) -> bool {
        numbers::approximated(&self.0).as_f64() != Some(0.0)
    }

    fn render(self: &Arc<Self>, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&json::as_text(&self.0))
    }
}

pub(super) fn to_jinja(value: &Value) -> Jinja {
    match value {
        Value::Null => ().into(),
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => {
            number.as_i128().map_or_else(|| number.as_f64().unwrap_or_default().into(), Jinja::from)
        }
        Value::String(_) if numbers::spelling(value).is_some() => Jinja::from_object(Spelt(value.clone())),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => items.iter().map(to_jinja).collect(),
        Value::Object(entries) => Jinja::from_pairs(entries.iter().map(|(key, item)| (key, to_jinja(item)))),
    }
}

/// Converts a `Spelt` number to a plain number, or to a string if it may be an id. Other values are unchanged.
pub(super) fn plain(value: &Jinja) -> Jinja {
    value.downcast_object_ref().map_or_else(|| value.clone(), |Spelt(spelt)| to_jinja(&numbers::shown(spelt)))
}

pub(super) fn to_json(value: &Jinja) -> Result<Value, Error> {
    measured(value).map(|(value, _)| value)
}

/// Converts to JSON and estimates the size in bytes. The size is capped, as a list may repeat one large value.
pub(super) fn measured(value: &Jinja) -> Result<(Value, usize), Error> {
    let mut bytes = 0;
    convert(value, 0, &mut bytes).map(|value| (value, bytes))
}

fn convert(value: &Jinja, depth: usize, bytes: &mut usize) -> Result<Value, Error> {
    *bytes += size_of::<Value>() + value.as_str().map_or(0, str::len);
    if *bytes > 2 * limits::PLAN_BYTES || depth > limits::NESTING {
        return Err(invalid(if depth > limits::NESTING { limits::TOO_DEEP } else { TOO_MUCH }));
    }
    if let Some(Spelt(spelt)) = value.downcast_object_ref() {
        return Ok(spelt.clone());
    }
    let mut inner = |item: &Jinja| convert(item, depth + 1, bytes);
    match value.kind() {
        ValueKind::None => Ok(Value::Null),
        ValueKind::Bool => Ok(value.is_true().into()),
        ValueKind::Number => number(value),
        ValueKind::String => Ok(value.as_str().into()),
        ValueKind::Seq | ValueKind::Iterable => value.try_iter()?.map(|item| inner(&item)).collect(),
        ValueKind::Map => value
            .try_iter()?
            .map(|key| Ok((json::as_text(&inner(&key)?).into_owned(), inner(&value.get_item(&key)?)?)))
            .collect(),
        _ => Err(invalid("a part of it has no value")),
    }
}

/// Converts a number to JSON. Floats are rounded to 15 significant digits, the most that `f64` guarantees.
fn number(value: &Jinja) -> Result<Value, Error> {
    let too_large = || invalid("a number in it is too large");
    if value.is_integer() {
        return serde_json::Number::from_i128(value.clone().try_into()?)
            .map(Value::from)
            .ok_or_else(too_large);
    }
    let rounded: f64 = format!("{:.14e}", f64::try_from(value.clone())?).parse().map_err(|_| too_large())?;
    match rounded {
        _ if !rounded.is_finite() => Err(too_large()),
        _ if rounded.fract() == 0.0 && rounded.abs() < 1e15 => Ok((rounded as i64).into()),
        _ => Ok(rounded.into()),
    }
}

/// Names the value's type, such as `a list`, for messages that must not echo the value.
pub(super) fn kind(value: &Jinja) -> &'static str {
    match plain(value).kind() {
        ValueKind::None => "null",
        ValueKind::Bool => "a boolean",
        ValueKind::Number => "a number",
        ValueKind::String => "a string",
        ValueKind::Seq | ValueKind::Iterable => "a list",
        ValueKind::Map => "an object",
        _ => "a missing value",
    }
}

pub(super) fn invalid(reason: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidOperation, reason.into())
}
