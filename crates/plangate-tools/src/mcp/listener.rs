//! Handles notifications and requests that a server initiates.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::{Value, json};

use super::relay::HostSlot;
use super::trouble::METHOD_NOT_FOUND;

/// Handles one connection's incoming notifications and requests.
#[derive(Clone)]
pub(super) struct Listener {
    /// Counts the signs that the server's tools may have changed.
    changes: Arc<AtomicU64>,
    pub host: HostSlot,
}

impl Listener {
    pub fn new(host: &HostSlot) -> Self {
        Self { changes: Arc::default(), host: Arc::clone(host) }
    }

    pub fn note_change(&self) {
        self.changes.fetch_add(1, Ordering::SeqCst);
    }

    pub fn changes(&self) -> u64 {
        self.changes.load(Ordering::SeqCst)
    }

    /// Handles a message from the server. For a request, returns a future of the reply to send.
    pub fn hear(&self, message: Value) -> Option<BoxFuture<'static, Value>> {
        let (host, method) = (self.host.get(), message["method"].as_str().unwrap_or_default());
        let Some(id) = message.get("id").cloned() else {
            if method == "notifications/tools/list_changed" {
                self.note_change();
            }
            if let Some(host) = host {
                host.tell(message);
            }
            return None;
        };
        let (own, is_ours) = (own_reply(method), method == "ping");
        let asked = host.filter(|_| !is_ours).and_then(|host| host.ask(message));
        let reply = asked.unwrap_or_else(|| std::future::ready(own).boxed());
        let addressed = move |mut reply: Value| {
            (reply["jsonrpc"], reply["id"]) = ("2.0".into(), id);
            reply
        };
        Some(reply.map(addressed).boxed())
    }
}

/// The reply when no host answers. plangate offers a server no roots, no sampling and no elicitation.
fn own_reply(method: &str) -> Value {
    match method {
        "ping" => json!({"result": {}}),
        "roots/list" => json!({"result": {"roots": []}}),
        "elicitation/create" => json!({"result": {"action": "decline"}}),
        _ => json!({"error": {"code": METHOD_NOT_FOUND, "message": "Method not found"}}),
    }
}
