//! `/proxy`: the MCP proxy over streamable HTTP. The session is named after the request's token.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::Extension;
use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use plangate::Gate;
use plangate::session::Joining;
use tokio::sync::mpsc;
use tokio::task::block_in_place;

use super::{App, Pass, Shared};
use crate::problem::{Problem, Result};
use crate::proxy::{Client, ClientMessage, Hub, Outgoing, Proxy, Receipt};
use crate::tokens::random_text;

/// The header that selects one of several sessions under the same token.
const SESSION: &str = "plangate-session";
/// The MCP session header. No state is stored under it: it only separates the request ids of clients in one session.
const CLIENT: &str = "mcp-session-id";
const JSON: &str = "application/json";
/// The most sessions to keep in memory. Beyond that, the longest-idle session is evicted, but stays in the store.
const MOST_SESSIONS: usize = 256;

pub(super) struct Proxies {
    hub: Arc<Hub>,
    wait: Duration,
    by_session: Mutex<HashMap<String, (Arc<Proxy>, Instant)>>,
}

impl Proxies {
    /// Registers the hub with the gate's toolbox. Call this before any MCP server starts.
    pub fn new(gate: &Gate, wait: Duration) -> Result<Self> {
        let hub = Arc::new(Hub::default());
        gate.toolbox()?.serve(Arc::clone(&hub) as _);
        Ok(Self { hub, wait, by_session: Mutex::default() })
    }

    pub fn flush(&self) -> Result<()> {
        let sessions = self.by_session.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(sessions.values().try_for_each(|(proxy, _)| proxy.session.flush())?)
    }

    fn of(&self, app: &App, agent: &str, headers: &HeaderMap) -> Result<Arc<Proxy>> {
        let name = match headers.get(SESSION).map(|part| std::str::from_utf8(part.as_bytes())) {
            None | Some(Ok("")) => agent.to_owned(),
            Some(Ok(part)) => format!("{agent}/{part}"),
            Some(Err(_)) => return Err(Problem::bad_request("`Plangate-Session` is not UTF-8")),
        };
        let mut sessions = self.by_session.lock().unwrap_or_else(PoisonError::into_inner);
        let proxy = match sessions.remove(&name) {
            Some((proxy, _)) => proxy,
            None => {
                let (agent, context) = (Some(agent.to_owned()), app.service.context.clone());
                let session = app.service.gate.join(Joining {
                    name: Some(name.clone()),
                    agent,
                    context,
                    observe: false,
                })?;
                Proxy::new(session, Arc::clone(&self.hub), self.wait)
            }
        };
        if sessions.len() >= MOST_SESSIONS {
            let idle = sessions.iter().filter(|(_, (proxy, _))| Arc::strong_count(proxy) == 1);
            let oldest = idle.min_by_key(|(_, (_, used_at))| *used_at).map(|(name, _)| name.clone());
            block_in_place(|| drop(oldest.and_then(|name| sessions.remove(&name))));
        }
        sessions.insert(name, (Arc::clone(&proxy), Instant::now()));
        Ok(proxy)
    }
}

pub(super) async fn post(
    State(app): Shared,
    Extension(pass): Extension<Pass>,
    headers: HeaderMap,
    body: Bytes,
) -> Result<Response> {
    let proxy = app.proxies.of(&app, &pass.caller.name, &headers)?;
    let name = headers.get(CLIENT).and_then(|name| name.to_str().ok()).unwrap_or_default().to_owned();
    let mut request = match ClientMessage::read(&body) {
        ClientMessage::Request(request) => request,
        ClientMessage::Garbled(line) => {
            return Ok((StatusCode::BAD_REQUEST, [(CONTENT_TYPE, JSON)], line).into_response());
        }
        ClientMessage::Notification(method, message) => {
            // All clients share the MCP servers, so one client's notification is not forwarded to them.
            drop(proxy.hear(&method, message, &name));
            return Ok(StatusCode::ACCEPTED.into_response());
        }
        ClientMessage::Reply(_) => return Ok(StatusCode::ACCEPTED.into_response()),
    };
    if let Some(given) = headers.get("traceparent").and_then(|given| given.to_str().ok()) {
        request.meta.entry("traceparent").or_insert(given.into());
    }
    let ((outbox, mut outgoing), is_greeting) = (mpsc::unbounded_channel(), request.method == "initialize");
    let server = Arc::clone(&app);
    // The closure owns the pass, so the call counts against the token's quota even after its client disconnects.
    let is_present = Arc::new(move || {
        !server.service.drivers.closing.is_cancelled()
            && server.tokens.holder(&pass.token).is_ok_and(|held| held.is_some())
    });
    // Run the call in its own task, so that a call already sent finishes even if the connection drops.
    app.service.drivers.spawn_tracked(proxy.take(request, Client { name, outbox, is_present }));
    let Some(first) = outgoing.recv().await else { return Ok(StatusCode::ACCEPTED.into_response()) };
    let is_stream = first.receipt.is_none();
    let content_type = if is_stream { "text/event-stream" } else { JSON };
    let mut response = ([(CONTENT_TYPE, content_type)], body_of(first, outgoing, is_stream)).into_response();
    if is_greeting {
        response
            .headers_mut()
            .insert(CLIENT, HeaderValue::try_from(random_text()?).map_err(Problem::internal)?);
    }
    Ok(response)
}

/// Builds the response body. An answer counts as delivered when the connection polls for the frame after it.
fn body_of(first: Outgoing, outgoing: mpsc::UnboundedReceiver<Outgoing>, is_stream: bool) -> Body {
    let start = (Some(first), outgoing, None::<Receipt>);
    Body::from_stream(stream::unfold(start, move |(first, mut outgoing, written)| async move {
        if let Some(receipt) = written {
            receipt.delivered();
            return None;
        }
        let Outgoing { line, receipt } =
            if let Some(first) = first { first } else { outgoing.recv().await? };
        let frame = if is_stream { format!("event: message\ndata: {line}\n\n") } else { line };
        Some((Ok::<_, Infallible>(frame), (None, outgoing, receipt)))
    }))
}
