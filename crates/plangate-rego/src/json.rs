//! Converts Rego values to JSON.

use regorus::Value;
use serde_json::Value as Json;

pub(crate) fn quote(text: &str) -> String {
    Json::from(text).to_string()
}

/// Converts `value` to JSON. As in OPA, sets become arrays, and non-string keys become their JSON text.
pub(crate) fn to_json(value: &Value) -> Json {
    match value {
        Value::Null | Value::Undefined => Json::Null,
        Value::Bool(value) => Json::Bool(*value),
        Value::String(text) => Json::from(&**text),
        Value::Number(number) => match (number.as_i64(), number.as_u64(), number.as_f64()) {
            (Some(integer), ..) => integer.into(),
            (_, Some(integer), _) => integer.into(),
            (.., Some(float)) => float.into(),
            _ => number.format_decimal().into(),
        },
        Value::Array(items) => items.iter().map(to_json).collect(),
        Value::Set(items) => items.iter().map(to_json).collect(),
        Value::Object(fields) => {
            let name = |key: &Value| {
                key.as_string().map_or_else(|_| to_json(key).to_string(), |key| key.to_string())
            };
            fields.iter_sorted().map(|(key, value)| (name(key), to_json(value))).collect()
        }
    }
}
