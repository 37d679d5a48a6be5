//! Parses a client's JSON-RPC messages, and formats the responses.

use plangate_check::numbers;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

const PARSE_ERROR: i64 = -32700;
const INVALID_REQUEST: i64 = -32600;
pub(super) const METHOD_NOT_FOUND: i64 = -32601;
pub(super) const INVALID_PARAMS: i64 = -32602;
pub(super) const INTERNAL_ERROR: i64 = -32603;
/// The prefix of `_meta` keys that describe this connection. They are not forwarded to the servers.
const OF_THE_PROTOCOL: &str = "io.modelcontextprotocol/";

pub(crate) enum ClientMessage {
    Request(ClientRequest),
    Notification(String, Value),
    /// The client's reply to a server's request.
    Reply(Value),
    /// Invalid input. Holds the error response to send back.
    Garbled(String),
}

pub(crate) struct ClientRequest {
    pub id: Value,
    pub method: String,
    /// `params` without `_meta`. Its numbers keep their spelling.
    pub params: Value,
    pub meta: Map<String, Value>,
    /// Whether the request uses a version of MCP that has no handshake.
    is_stateless: bool,
}

#[derive(Deserialize)]
struct Envelope<'a> {
    jsonrpc: Option<&'a str>,
    id: Option<Value>,
    method: Option<String>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
}

impl ClientMessage {
    pub fn read(bytes: &[u8]) -> Self {
        let bytes = bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(bytes).trim_ascii();
        if bytes.starts_with(b"[") {
            return Self::garbled(
                &Value::Null,
                INVALID_REQUEST,
                "batches are not supported: send each message by itself",
            );
        }
        let Envelope { jsonrpc, id, method, params, result, error } = match serde_json::from_slice(bytes) {
            Ok(envelope) => envelope,
            Err(fault) if fault.is_data() => {
                return Self::garbled(&Value::Null, INVALID_REQUEST, "it is no JSON-RPC message");
            }
            Err(fault) => {
                return Self::garbled(&Value::Null, PARSE_ERROR, &format!("it is not JSON ({fault})"));
            }
        };
        let whole = || serde_json::from_slice(bytes).unwrap_or_default();
        match (method, id) {
            (_, id) if jsonrpc != Some("2.0") => {
                Self::garbled(&json!(id), INVALID_REQUEST, "its `jsonrpc` is not \"2.0\"")
            }
            (Some(method), None) => Self::Notification(method, whole()),
            (Some(method), Some(id)) if id.is_string() || id.is_number() => {
                // Parse strictly, because plangate and the server could read a duplicate key differently.
                match params.map_or(Ok(json!({})), |params| numbers::parse(params.get())) {
                    Ok(params) if params.is_object() => Self::Request(ClientRequest::new(id, method, params)),
                    Ok(_) => Self::garbled(&id, INVALID_PARAMS, "its `params` is no object"),
                    Err(fault) => Self::garbled(&id, INVALID_PARAMS, &fault.message),
                }
            }
            (None, _) if result.is_some() || error.is_some() => Self::Reply(whole()),
            (_, id) => {
                let id = id.filter(|id| id.is_string() || id.is_number());
                Self::garbled(
                    &json!(id),
                    INVALID_REQUEST,
                    "it needs a `method`, and an `id` that is a string or a number",
                )
            }
        }
    }

    pub fn too_large() -> Self {
        Self::garbled(&Value::Null, INVALID_REQUEST, "it is over the limit of 16 MiB")
    }

    fn garbled(id: &Value, code: i64, why: &str) -> Self {
        Self::Garbled(addressed(
            id,
            &error(code, &format!("plangate cannot use this message, and made no call: {why}")),
        ))
    }
}

impl ClientRequest {
    fn new(id: Value, method: String, mut params: Value) -> Self {
        let meta = params.as_object_mut().and_then(|params| params.shift_remove("_meta"));
        let mut meta = if let Some(Value::Object(meta)) = meta { meta } else { Map::new() };
        let is_stateless = meta.contains_key("io.modelcontextprotocol/protocolVersion");
        meta.retain(|key, _| !key.starts_with(OF_THE_PROTOCOL));
        Self { id, method, params, meta, is_stateless }
    }

    /// Returns the response line for this request. `body` is a JSON object with a `result` or an `error`.
    pub(super) fn answered(&self, body: &str) -> String {
        let Some(mut body) = self.is_stateless.then(|| numbers::parse(body).ok()).flatten() else {
            return addressed(&self.id, body);
        };
        if let Some(result) = body.get_mut("result").and_then(Value::as_object_mut) {
            result.entry("resultType").or_insert("complete".into());
            if self.method.ends_with("/list") || self.method == "resources/read" {
                result.entry("ttlMs").or_insert(0.into());
                result.entry("cacheScope").or_insert("private".into());
            }
        }
        addressed(&self.id, &numbers::to_json(&body))
    }
}

pub(super) fn result(result: Value) -> String {
    numbers::to_json(&json!({"result": result}))
}

pub(super) fn error(code: i64, message: &str) -> String {
    json!({"error": {"code": code, "message": message}}).to_string()
}

/// Adds the JSON-RPC envelope to `body`, on one line. An HTTP server may pretty-print its response, and a raw line
/// break in JSON is only whitespace.
fn addressed(id: &Value, body: &str) -> String {
    let line = format!(r#"{{"jsonrpc":"2.0","id":{id},{}"#, &body[1..]);
    if line.bytes().any(|byte| byte == b'\n' || byte == b'\r') {
        line.replace(['\n', '\r'], " ")
    } else {
        line
    }
}
