//! One call, as the caller asks for it.

use std::fs::File;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use url::Url;

use crate::Failure;

/// Says whether `http.request` may fetch a URL from an address, and if not, why.
pub type UrlGuard = Arc<dyn Fn(&Url, IpAddr) -> Result<(), String> + Send + Sync>;

/// One call to one tool.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// The tool's name.
    pub tool: &'a str,
    /// Its parameters, with every reference resolved.
    pub parameters: &'a Value,
    /// Passed on to the tool, so that it can recognise a repeated call.
    pub idempotency_key: &'a str,
    /// How long the call may take.
    pub timeout: Duration,
    /// A locked file that a command inherits, so that the lock outlasts our death as long as the command
    /// does. What the command leaves running in the background has it too: release the lock with
    /// [`File::unlock`], not by closing the file.
    pub lock: Option<&'a File>,
    /// Asked about each address before `http.request` connects to it.
    pub url_guard: &'a UrlGuard,
}

/// The parameter `name`, unless it is missing or null.
pub(crate) fn optional<'a>(parameters: &'a Value, name: &str) -> Option<&'a Value> {
    parameters.get(name).filter(|value| !value.is_null())
}

/// The parameter `name`, which must be text.
pub(crate) fn required_text<'a>(parameters: &'a Value, name: &str) -> Result<&'a str, Failure> {
    optional(parameters, name)
        .and_then(Value::as_str)
        .filter(|text| !text.is_empty())
        .ok_or_else(|| Failure::unsent(format!("the parameter `{name}` must be text, and not empty")))
}
