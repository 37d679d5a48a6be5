//! JSON text, query escapes and digests.

use regorus::Value;
use sha2::{Digest, Sha256};

use super::{Fault, Outcome, string};
use crate::json;

/// Go escapes these, for the sake of HTML.
const ESCAPED: [char; 5] = ['<', '>', '&', '\u{2028}', '\u{2029}'];

pub(super) fn marshal(arguments: &[Value]) -> Outcome {
    let text = json::to_json(&arguments[0]).to_string();
    Ok(ESCAPED.iter().fold(text, |text, c| text.replace(*c, &format!("\\u{:04x}", u32::from(*c)))).into())
}

pub(super) fn unmarshal(arguments: &[Value]) -> Outcome {
    json::read(string(&arguments[0])?, None).map_err(|error| match error.is_data() {
        true => Fault::Unsupported("the text is nested past the depth limit"),
        false => Fault::Unusable,
    })
}

pub(super) fn is_json(arguments: &[Value]) -> Outcome {
    let valid = |text| serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok();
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
