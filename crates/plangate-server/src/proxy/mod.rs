//! The MCP proxy. An agent sees the real tools, and each call that it makes goes through a session.
//!
//! The proxy implements JSON-RPC itself, because an SDK's types would round numbers and drop unknown fields.

mod calls;
mod hub;
mod menu;
mod message;
mod passing;
mod stdio;

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::future::join_all;
use plangate::interface::Relay;
use plangate::session::Answer;
use plangate::{Gate, Session};
use serde_json::{Map, Value, json};
use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::sync::mpsc;

pub(crate) use hub::Hub;
pub(crate) use message::{ClientMessage, ClientRequest};
pub use stdio::{ProxySettings, proxy_stdio};

use self::menu::Menu;
use self::message::{INTERNAL_ERROR, METHOD_NOT_FOUND, error};
use crate::process::log;

/// How long a held call waits for a person by default. Clients commonly time out after a minute.
pub const DEFAULT_WAIT: Duration = Duration::from_secs(50);
/// The MCP versions that have an `initialize` handshake, latest first.
const VERSIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
/// How many delivered answers to remember, so that a late cancellation can mark them undelivered.
const RECENT: usize = 64;

/// One session's proxy, for any number of clients.
pub(crate) struct Proxy {
    pub session: Session,
    gate: Gate,
    hub: Arc<Hub>,
    wait: Duration,
    menu: Mutex<Option<Arc<Menu>>>,
    /// Maps a resource URI or prompt name to the server that listed it, and to that server's own name for it.
    owners: Mutex<HashMap<String, (String, String)>>,
    requests: Mutex<Requests>,
}

/// Open and recently answered requests, keyed by client name and request id.
#[derive(Default)]
struct Requests {
    open: HashMap<String, Arc<Relay>>,
    delivered: VecDeque<(String, Answer)>,
}

/// The client that sent a message.
#[derive(Clone)]
pub(crate) struct Client {
    /// Distinguishes this client's request ids from those of the session's other clients.
    pub name: String,
    pub outbox: mpsc::UnboundedSender<Outgoing>,
    /// Whether the client is still connected and authorized. A held call is executed only while it is.
    pub is_present: Arc<dyn Fn() -> bool + Send + Sync>,
}

/// A message for a client.
pub(crate) struct Outgoing {
    pub line: String,
    /// Present if the message answers a request.
    pub receipt: Option<Receipt>,
}

/// Tracks the delivery of an answer. Call `delivered` once the answer is written. If the receipt is dropped instead,
/// the answer stays owed, and a repeat of the call gets the same answer.
pub(crate) struct Receipt {
    proxy: Arc<Proxy>,
    key: String,
    relay: Arc<Relay>,
    answer: Option<Answer>,
}

impl Proxy {
    pub fn new(session: Session, hub: Arc<Hub>, wait: Duration) -> Arc<Self> {
        let (menu, owners, requests) = Default::default();
        Arc::new(Self { gate: session.gate(), session, hub, wait, menu, owners, requests })
    }

    /// Registers a request, so that it can be cancelled at once, and returns the future that answers it.
    pub fn take(
        self: &Arc<Self>,
        mut request: ClientRequest,
        client: Client,
    ) -> impl Future<Output = ()> + Send + use<> {
        let key = format!("{} {}", client.name, request.id);
        let progress = self.hub.follow_progress(&mut request.meta, &client, &self.session);
        let relay = Arc::new(Relay::new(std::mem::take(&mut request.meta)));
        let mut requests = lock(&self.requests);
        requests.delivered.retain(|(earlier, _)| *earlier != key);
        requests.open.insert(key.clone(), Arc::clone(&relay));
        let mut receipt = Receipt { proxy: Arc::clone(self), key, relay, answer: None };
        async move {
            let (proxy, relay) = (&receipt.proxy, &receipt.relay);
            let body = match request.method.as_str() {
                "tools/call" => {
                    let body;
                    (body, receipt.answer) = proxy.call(&request, relay, &client).await;
                    body
                }
                // Boxed, so that the future of every tool call is not as large as this one.
                _ => Box::pin(proxy.answer(&request, relay)).await,
            };
            drop(progress);
            if !receipt.relay.is_cancelled() {
                let _ =
                    client.outbox.send(Outgoing { line: request.answered(&body), receipt: Some(receipt) });
            }
        }
    }

    /// Handles a client's notification. If the servers should also get it, returns a future that forwards it.
    pub fn hear(
        &self,
        method: &str,
        message: Value,
        client: &str,
    ) -> Option<impl Future<Output = ()> + use<>> {
        match method {
            "notifications/cancelled" => self.cancel(&format!("{client} {}", message["params"]["requestId"])),
            "notifications/initialized" => self.hub.open(),
            _ => {}
        }
        let is_for_servers = ["notifications/roots/list_changed", "notifications/progress"].contains(&method);
        let tools = self.gate.toolbox().ok().filter(|_| is_for_servers && self.hub.has_own_client())?;
        Some(async move { tools.notify(&message).await })
    }

    /// Cancels a request. If its answer was already sent, the client has discarded it, so it is marked undelivered.
    fn cancel(&self, key: &str) {
        let mut requests = lock(&self.requests);
        if let Some(relay) = requests.open.get(key) {
            relay.cancel();
        }
        let place = requests.delivered.iter().position(|(earlier, _)| earlier == key);
        if let Some((_, answer)) = place.and_then(|place| requests.delivered.remove(place)) {
            note_delivery(&answer, false);
        }
    }

    /// Answers any request other than `tools/call`. Returns a JSON object with a `result` or an `error`.
    async fn answer(&self, request: &ClientRequest, relay: &Relay) -> String {
        let without_secrets = |said| message::result(self.gate.secrets().conceal(said).value);
        let answered = match request.method.as_str() {
            "initialize" => self.initialize(&request.params).await.map(without_secrets),
            "ping" => Ok(message::result(json!({}))),
            "tools/list" => self.list_tools().await.map(without_secrets),
            method if passing::METHODS.contains(&method) => {
                self.pass_on(method, request.params.clone(), relay).await
            }
            _ => Ok(error(METHOD_NOT_FOUND, "Method not found")),
        };
        answered.unwrap_or_else(|problem| error(INTERNAL_ERROR, &format!("plangate: {problem}")))
    }

    /// Answers `initialize`. With a single server, the proxy presents that server's identity as its own.
    async fn initialize(&self, greeting: &Value) -> crate::problem::Result<Value> {
        let servers = self.servers().await?;
        let version = VERSIONS
            .into_iter()
            .find(|version| greeting["protocolVersion"] == *version)
            .unwrap_or(VERSIONS[0]);
        let mut about = match &servers[..] {
            [(_, only)] if only["serverInfo"].is_object() => only.clone(),
            _ => {
                let said: Vec<_> =
                    servers.iter().filter_map(|(_, about)| about["instructions"].as_str()).collect();
                let mut about =
                    json!({"serverInfo": {"name": "plangate", "version": env!("CARGO_PKG_VERSION")}});
                if !said.is_empty() {
                    about["instructions"] = said.join("\n\n").into();
                }
                about
            }
        };
        let mut offered = Map::from_iter([("tools".to_owned(), json!({}))]);
        for (name, details) in
            servers.iter().filter_map(|(_, about)| about["capabilities"].as_object()).flatten()
        {
            let is_passed = ["tools", "resources", "prompts", "completions"].contains(&name.as_str())
                || name == "logging" && self.hub.has_own_client();
            if is_passed && let Value::Object(merged) = offered.entry(name).or_insert(json!({})) {
                // Omit flags such as `listChanged` over HTTP, where there is no stream for change notifications.
                for (key, value) in
                    details.as_object().into_iter().flatten().filter(|_| self.hub.has_own_client())
                {
                    merged
                        .entry(key)
                        .and_modify(|own| *own = (*own == true || *value == true).into())
                        .or_insert(value.clone());
                }
            }
        }
        (about["protocolVersion"], about["capabilities"]) = (version.into(), offered.into());
        Ok(about)
    }

    /// Starts the servers, and returns the name and `initialize` result of each one that is up.
    async fn servers(&self) -> crate::problem::Result<Vec<(&str, Value)>> {
        let tools = self.gate.toolbox()?;

        let names = || self.gate.policy().mcp_servers.keys();
        let said = join_all(names().map(|name| tools.about(name))).await;
        Ok(names().zip(said).filter_map(|(name, about)| Some((name.as_str(), about.ok()?))).collect())
    }
}

impl Receipt {
    /// Records that the answer was written to the client.
    pub fn delivered(mut self) {
        if let Some(answer) =
            self.answer.take().filter(|answer| answer.is_owed() && !self.relay.is_cancelled())
        {
            let mut requests = lock(&self.proxy.requests);
            note_delivery(&answer, true);
            requests.delivered.truncate(RECENT);
            requests.delivered.push_front((self.key.clone(), answer));
            // A cancellation may have arrived just before the lock was taken, and so missed this answer.
            drop(requests);
            if self.relay.is_cancelled() {
                self.proxy.cancel(&self.key);
            }
        }
    }
}

impl Drop for Receipt {
    fn drop(&mut self) {
        let mut requests = lock(&self.proxy.requests);
        if requests.open.get(&self.key).is_some_and(|open| Arc::ptr_eq(open, &self.relay)) {
            requests.open.remove(&self.key);
        }
    }
}

/// Stores whether the answer was delivered. Errors are only logged: if a delivery goes unrecorded, a repeat of the call
/// gets the stored answer and is not executed again.
fn note_delivery(answer: &Answer, is_delivered: bool) {
    if let Err(error) = blocking(|| answer.set_delivered(is_delivered)) {
        log(&error.to_string());
    }
}

/// Runs blocking store work. The stdio proxy is single-threaded and runs it inline, because waking another thread would
/// take longer than most store operations.
fn blocking<T>(work: impl FnOnce() -> T) -> T {
    match Handle::try_current().map(|runtime| runtime.runtime_flavor()) {
        Ok(RuntimeFlavor::MultiThread) => tokio::task::block_in_place(work),
        _ => work(),
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
