//! Built-ins for JSON, URL query escaping and hashing.

use regorus::Value;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use super::{Fault, Outcome, string};
use crate::input::{EVERYTHING, Input};
use crate::json;

/// The characters that Go's JSON encoder escapes, so that its output is safe inside HTML.
const ESCAPED: [char; 5] = ['<', '>', '&', '\u{2028}', '\u{2029}'];

pub(super) fn marshal(arguments: &[Value]) -> Outcome {
    let text = json::to_json(&arguments[0]).to_string();
    Ok(ESCAPED.iter().fold(text, |text, c| text.replace(*c, &format!("\\u{:04x}", u32::from(*c)))).into())
}

pub(super) fn unmarshal(arguments: &[Value]) -> Outcome {
    let json = as_json(string(&arguments[0])?)?.ok_or(Fault::Unusable)?;
    // OPA decodes all valid JSON, so a failure from here on must not leave a rule undefined.
    let value = serde_json::from_str(json.get()).ok();
    value.and_then(|value| EVERYTHING.convert(&Input::Json(&value), 0).ok()).ok_or(Fault::Unsupported(
        "the text is nested past the depth limit, or has a number out of range or half of a surrogate pair",
    ))
}

/// Returns `None` if the text is not JSON.
fn as_json(text: &str) -> Outcome<Option<&RawValue>> {
    match serde_json::from_str(text) {
        Err(error) if error.is_data() => {
            Err(Fault::Unsupported("the text has a key that `serde_json` reserves"))
        }
        parsed => Ok(parsed.ok()),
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
