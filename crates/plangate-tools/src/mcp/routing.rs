//! The headers in which protocol 2026-07-28 repeats parts of a request, for proxies to route it by.

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;

use crate::text::text_of;

/// `schema` is the input schema of the tool that `request` calls, if it calls one.
pub(super) fn headers(request: &Value, schema: &Value) -> HeaderMap {
    let mut headers = HeaderMap::new();
    add(&mut headers, "mcp-method", &request["method"]);
    add(&mut headers, "mcp-name", &request["params"]["name"]);
    add_marked(&mut headers, schema, &request["params"]["arguments"]);
    headers
}

fn add_marked(headers: &mut HeaderMap, schema: &Value, value: &Value) {
    for (key, property) in schema["properties"].as_object().into_iter().flatten() {
        if let Some(name) = property["x-mcp-header"].as_str() {
            add(headers, &format!("mcp-param-{name}"), &value[key]);
        }
        add_marked(headers, property, &value[key]);
    }
}

fn add(headers: &mut HeaderMap, name: &str, value: &Value) {
    if matches!(value, Value::Null | Value::Array(_) | Value::Object(_)) {
        return;
    }
    let mut text = text_of(value).into_owned();
    let is_plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~')) && text.trim() == text;
    if !is_plain || text.starts_with("=?base64?") {
        text = format!("=?base64?{}?=", BASE64_STANDARD.encode(text));
    }
    if let (Ok(name), Ok(text)) = (HeaderName::try_from(name), HeaderValue::try_from(text)) {
        headers.insert(name, text);
    }
}
