//! What a proxy passes between its client and the servers.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use futures_util::future::BoxFuture;
use serde_json::{Map, Value};
use tokio::sync::watch;

/// A proxy's client, which receives the servers' requests and notifications. Without one, servers are offered no
/// capabilities and nothing is forwarded.
pub trait McpHost: Send + Sync {
    /// The `capabilities` of its `initialize`.
    fn capabilities(&self) -> Value;
    /// Forwards a server's notification to the client.
    fn tell(&self, notification: Value);
    /// Forwards a server's request, and returns an object with its `result` or `error`. `None` if the client cannot be
    /// asked.
    fn ask(&self, request: Value) -> Option<BoxFuture<'static, Value>>;
}

/// The host of all of a toolbox's servers, once there is one.
pub(crate) type HostSlot = Arc<OnceLock<Arc<dyn McpHost>>>;

/// The state of one request that a proxy forwards.
#[derive(Default)]
pub struct Relay {
    /// The request's `_meta`, such as its `progressToken`.
    pub meta: Map<String, Value>,
    is_cancelled: watch::Sender<bool>,
    answer: Mutex<Option<Relayed>>,
}

/// A server's own answer.
#[derive(Default)]
pub struct Relayed {
    /// A JSON object with the `result` or the `error`, as the server wrote it.
    pub json: String,
    /// Any content of the response that the call's outcome omits, or null.
    pub besides: Value,
}

impl Relay {
    /// Creates the relay for a request with this `_meta`.
    pub fn new(meta: Map<String, Value>) -> Self {
        Self { meta, ..Self::default() }
    }

    /// Passes the client's cancellation on to the server.
    pub fn cancel(&self) {
        self.is_cancelled.send_replace(true);
    }

    /// Whether the client has cancelled.
    pub fn is_cancelled(&self) -> bool {
        *self.is_cancelled.borrow()
    }

    /// Waits until the client cancels.
    pub async fn cancelled(&self) {
        let _ = self.is_cancelled.subscribe().wait_for(|is_cancelled| *is_cancelled).await;
    }

    /// The server's answer, if it gave one.
    pub fn take_answer(&self) -> Option<Relayed> {
        self.answer.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    pub(super) fn keep(&self, json: String, besides: Value) {
        *self.answer.lock().unwrap_or_else(PoisonError::into_inner) = Some(Relayed { json, besides });
    }
}
