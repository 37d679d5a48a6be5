//! Estimates a built-in call's allocations before it runs, because the time limit cannot interrupt a running call.

use regorus::Value;

use super::string;
use crate::memory::{LIMIT, SLOT, children, written_bytes};

/// Returns the bytes that a call may allocate. Returns zero if the result is no larger than the arguments, or if the
/// built-in checks the limit itself as it runs.
pub(super) fn estimate(name: &str, arguments: &[Value]) -> usize {
    let text = |index: usize| string(&arguments[index]).unwrap_or_default();
    let length = |index: usize| text(index).len() as f64;
    let matches = || text(0).matches(text(1)).count() as f64;
    let count = |value: &Value| children(value).count() as f64;
    let number = |index: usize| match &arguments[index] {
        Value::Number(number) => number.as_f64().unwrap_or(f64::MAX),
        _ => 0.0,
    };
    let slot = SLOT as f64;
    let bytes = match name {
        "numbers.range" => (number(1) - number(0)).abs() * slot,
        "numbers.range_step" => (number(1) - number(0)).abs() / number(2).max(1.0) * slot,
        // Arithmetic on big numbers is slow, so each bit is charged far more than its size.
        "bits.lsh" => number(1) * 65536.0,
        "concat" => written_bytes(&arguments[1]) as f64 + length(0) * count(&arguments[1]),
        "replace" => length(0) + matches() * length(2),
        "split" | "indexof_n" => length(0) + matches() * 2.0 * slot,
        "array.concat" => (count(&arguments[0]) + count(&arguments[1])) * slot,
        "array.flatten" => children(&arguments[0]).map(count).sum::<f64>() * slot,
        "json.unmarshal"
        | "json.is_valid"
        | "yaml.unmarshal"
        | "yaml.is_valid"
        | "urlquery.decode_object" => {
            length(0) + text(0).matches([',', ':', '[', '\n', '&']).count() as f64 * 4.0 * slot
        }
        "json.marshal" | "json.marshal_with_options" | "yaml.marshal" | "urlquery.encode_object" => {
            written_bytes(&arguments[0]) as f64
        }
        "base64.encode"
        | "base64url.encode"
        | "base64url.encode_no_pad"
        | "hex.encode"
        | "urlquery.encode" => 3.0 * length(0),
        "walk" => path_bytes(&arguments[0]) as f64,
        "sprintf" => written_bytes(&arguments[1]) as f64,
        _ => 0.0,
    };
    bytes as usize
}

/// Estimates the size of the `[path, value]` pairs that `walk` produces for `value`. Stops once past the limit.
fn path_bytes(value: &Value) -> usize {
    fn add(value: &Value, depth: usize, total: &mut usize) -> bool {
        *total += (depth + 8) * size_of::<Value>();
        *total <= LIMIT
            && match value {
                Value::Object(fields) => fields.values().all(|field| add(field, depth + 1, total)),
                other => children(other).all(|item| add(item, depth + 1, total)),
            }
    }
    let mut total = 0;
    add(value, 0, &mut total);
    total
}
