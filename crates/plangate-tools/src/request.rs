//! One call, as the caller asks for it.

use std::net::IpAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use url::Url;

use crate::{Relay, Sandbox, Saved};

/// Checks whether `http.request` may fetch a URL from an IP address, and returns the reason if not.
///
/// The address is `None` when the host comes from a `Host` header.
pub type UrlGuard = Arc<dyn Fn(&Url, Option<IpAddr>) -> Result<(), String> + Send + Sync>;

/// Masks the secrets in a text.
pub type Mask<'a> = &'a (dyn Fn(&str) -> String + Sync);

/// One call to one tool.
#[derive(Clone, Copy)]
pub struct ToolRequest<'a> {
    /// The tool's name.
    pub tool: &'a str,
    /// Its parameters, with every reference resolved.
    pub parameters: &'a Value,
    /// Passed on to the tool, so that it can recognise a repeated call.
    pub idempotency_key: &'a str,
    /// The W3C trace context to pass on to the tool.
    pub traceparent: Option<&'a str>,
    /// How long the call may take.
    pub timeout: Duration,
    /// A file that a command keeps locked for as long as its own process runs, even after our death.
    /// [`is_command_running`](crate::is_command_running) asks about it.
    pub lock: Option<&'a Path>,
    /// The saved copy of what the call replaces. If set, the call changes nothing unless the disk still matches it.
    pub saved: Option<&'a Arc<Saved>>,
    /// Applied to output before an error quotes a part of it, and to what a redirect would send elsewhere.
    pub mask: Mask<'a>,
    /// Asked about each address before `http.request` connects to it.
    pub url_guard: &'a UrlGuard,
    /// What a proxy's client sent with a call to an MCP tool.
    pub relay: Option<&'a Relay>,
    /// The turn file of the call's [workspace lock](crate::WorkspaceLock). If we die, a watcher appends to it when the
    /// command ends.
    pub turn: Option<&'a Path>,
    /// If set, `shell.run` runs its command in this sandbox, isolated from the host's files and network.
    pub sandbox: Option<&'a Sandbox>,
}
