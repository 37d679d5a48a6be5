//! Built-ins for JSON, URL query escaping and hashing.

use regorus::Value;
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
    let value = serde_json::from_str(string(&arguments[0])?).map_err(|error| {
        let is_too_deep = error.to_string().starts_with("recursion limit");
        if is_too_deep {
            Fault::Unsupported("the text is nested past the depth limit")
        } else {
            Fault::Unusable
        }
    })?;
    EVERYTHING.convert(&Input::Json(&value), 0).map_err(|_| Fault::Unusable)
}

pub(super) fn is_json(arguments: &[Value]) -> Outcome {
    let valid = |text| serde_json::from_str::<&serde_json::value::RawValue>(text).is_ok();
    Ok(string(&arguments[0]).is_ok_and(valid).into())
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
