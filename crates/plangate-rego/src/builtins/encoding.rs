//! Built-ins for JSON, URL query escaping and hashing.

use std::collections::BTreeMap;

use regorus::Value;
use regorus::value::Object;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use super::{Fault, Outcome, string};
use crate::input::{EVERYTHING, Input, MAX_DEPTH};
use crate::json;

/// The characters that Go's JSON encoder escapes, so that its output is safe inside HTML.
const ESCAPED: [char; 5] = ['<', '>', '&', '\u{2028}', '\u{2029}'];

pub(super) fn marshal(arguments: &[Value]) -> Outcome {
    let text = json::to_json(&arguments[0]).to_string();
    Ok(ESCAPED.iter().fold(text, |text, c| text.replace(*c, &format!("\\u{:04x}", u32::from(*c)))).into())
}

pub(super) fn unmarshal(arguments: &[Value]) -> Outcome {
    decode(as_json(string(&arguments[0])?)?.ok_or(Fault::Unusable)?, 0)
}

/// Returns `None` if the text is not JSON.
fn as_json(text: &str) -> Outcome<Option<&RawValue>> {
    match serde_json::from_str(text) {
        Err(_) if text.contains("$serde_json::private::") => {
            Err(Fault::Unsupported("the text has a reserved key"))
        }
        parsed => Ok(parsed.ok()),
    }
}

/// Decodes valid JSON one level at a time, because `serde_json::Value` misreads an escaped form of its reserved key.
fn decode(json: &RawValue, depth: usize) -> Outcome {
    fn unreadable<E>(_: E) -> Fault {
        Fault::Unsupported("the text has a number that is too large, or half of a surrogate pair")
    }
    let (text, inner) = (json.get(), |json| decode(json, depth + 1));
    if depth > MAX_DEPTH {
        Err(Fault::Unsupported("the text is nested past the depth limit"))
    } else if text.starts_with('{') {
        let fields: BTreeMap<String, &RawValue> = serde_json::from_str(text).map_err(unreadable)?;
        let fields = fields.into_iter().map(|(key, value)| Ok((key.into(), inner(value)?)));
        Ok(fields.collect::<Outcome<Object>>()?.into())
    } else if text.starts_with('[') {
        let items: Vec<&RawValue> = serde_json::from_str(text).map_err(unreadable)?;
        Ok(items.into_iter().map(inner).collect::<Outcome<Vec<_>>>()?.into())
    } else {
        let scalar = serde_json::from_str(text).map_err(unreadable)?;
        EVERYTHING.convert(&Input::Json(&scalar), 0).map_err(unreadable)
    }
}

pub(super) fn is_json(arguments: &[Value]) -> Outcome {
    let Ok(text) = string(&arguments[0]) else { return Ok(false.into()) };
    Ok(as_json(text)?.is_some().into())
}

pub(super) fn sha256(arguments: &[Value]) -> Outcome {
    let digest = Sha256::digest(string(&arguments[0])?);
    Ok(digest.iter().map(|byte| format!("{byte:02x}")).collect::<String>().into())
}

pub(super) fn query_escape(arguments: &[Value]) -> Outcome {
    let escaped = string(&arguments[0])?.bytes().map(|byte| match byte {
        b' ' => "+".to_owned(),
        _ if byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    });
    Ok(escaped.collect::<String>().into())
}
