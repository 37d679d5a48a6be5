//! Routes the servers' own notifications and requests to the right client.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use plangate::Session;
use plangate::interface::McpHost;
use serde_json::{Map, Value, json};
use tokio::sync::oneshot;

use super::message::INTERNAL_ERROR;
use super::{Client, Outgoing, blocking, lock};
use crate::process::log;

/// The client capabilities that are passed on to servers. Tasks are excluded: they let a call continue after its
/// answer.
const CAPABILITIES: [&str; 3] = ["roots", "sampling", "elicitation"];
/// The most messages to buffer until the client finishes its handshake.
const MOST_EARLY: usize = 1000;

/// The MCP host for the upstream servers. Over stdio, everything goes to the single client. Over HTTP, clients share
/// the servers, so only progress notifications can be routed.
#[derive(Default)]
pub(crate) struct Hub {
    /// The single stdio client, and the capabilities that it declared.
    own: OnceLock<(Address, Value)>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    last_id: u64,
    /// Maps each progress token that the hub issued to the requesting client and that client's own token.
    progress: HashMap<u64, (Address, Value)>,
    replies: HashMap<u64, oneshot::Sender<Value>>,
    is_open: bool,
    early: Vec<Value>,
}

#[derive(Clone)]
struct Address {
    client: Client,
    session: Session,
}

/// A guard that keeps progress notifications flowing to the client until it is dropped.
pub(super) struct Following(Arc<Hub>, u64);

impl Hub {
    pub(super) fn set_own_client(&self, client: Client, session: Session, capabilities: &Value) {
        let offered = CAPABILITIES
            .into_iter()
            .filter_map(|name| Some((name.to_owned(), capabilities.get(name)?.clone())));
        self.own.get_or_init(|| (Address { client, session }, Map::from_iter(offered).into()));
    }

    pub(super) fn has_own_client(&self) -> bool {
        self.own.get().is_some()
    }

    /// Marks the client's handshake as finished, and sends the buffered messages.
    pub(super) fn open(&self) {
        let mut state = lock(&self.state);
        state.is_open = true;
        let early = std::mem::take(&mut state.early);
        drop(state);
        early.into_iter().for_each(|message| self.send(message));
    }

    /// Replaces the request's progress token with a unique one, because two clients may choose the same token.
    pub(super) fn follow_progress(
        self: &Arc<Self>,
        meta: &mut Map<String, Value>,
        client: &Client,
        session: &Session,
    ) -> Option<Following> {
        let (token, mut state) = (meta.get_mut("progressToken")?, lock(&self.state));
        let (id, address) = (state.next_id(), Address { client: client.clone(), session: session.clone() });
        state.progress.insert(id, (address, std::mem::replace(token, id.into())));
        Some(Following(Arc::clone(self), id))
    }

    /// Passes the client's reply to the server request that is waiting for it.
    pub(super) fn replied(&self, reply: Value) {
        if let Some(waiting) = reply["id"].as_u64().and_then(|id| lock(&self.state).replies.remove(&id)) {
            let _ = waiting.send(reply);
        }
    }

    /// Fails the server requests that are waiting for a reply, because the client has disconnected.
    pub(super) fn close(&self) {
        lock(&self.state).replies.clear();
    }

    fn send(&self, message: Value) {
        let (Some((address, _)), mut state) = (self.own.get(), lock(&self.state)) else { return };
        if state.is_open {
            drop(state);
            address.send(message);
        } else if state.early.len() < MOST_EARLY {
            state.early.push(message);
        }
    }
}

impl McpHost for Hub {
    fn capabilities(&self) -> Value {
        self.own.get().map_or_else(|| json!({}), |(_, capabilities)| capabilities.clone())
    }

    fn tell(&self, mut notification: Value) {
        match notification["method"].as_str().unwrap_or_default() {
            "notifications/progress" => {
                let token = notification["params"]["progressToken"].as_u64();
                let follower = token.and_then(|token| lock(&self.state).progress.get(&token).cloned());
                if let Some((address, token)) = follower {
                    notification["params"]["progressToken"] = token;
                    address.send(notification);
                }
            }
            // Dropped: it carries the server's own request id, which would identify a different request to the client.
            "notifications/cancelled" => {}
            _ => self.send(notification),
        }
    }

    fn ask(&self, mut request: Value) -> Option<BoxFuture<'static, Value>> {
        let capability = request["method"].as_str()?.split('/').next()?;
        self.own.get()?.1.get(capability)?;
        let ((reply, replied), mut state) = (oneshot::channel(), lock(&self.state));
        let id = state.next_id();
        state.replies.insert(id, reply);
        drop(state);
        request["id"] = id.into();
        self.send(request);
        let gone = |_| json!({"error": {"code": INTERNAL_ERROR, "message": "the client has left"}});
        Some(replied.map(move |reply| reply.unwrap_or_else(gone)).boxed())
    }
}

impl State {
    fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }
}

impl Address {
    fn send(&self, mut message: Value) {
        let masked =
            message.get_mut("params").map_or(Ok(()), |params| blocking(|| self.session.mask(params)));
        match masked {
            Ok(()) => _ = self.client.outbox.send(Outgoing { line: message.to_string(), receipt: None }),
            Err(error) => log(&error.to_string()),
        }
    }
}

impl Drop for Following {
    fn drop(&mut self) {
        lock(&self.0.state).progress.remove(&self.1);
    }
}
