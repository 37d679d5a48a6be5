//! One session with a server, from its handshake to its end.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use reqwest::header::HeaderMap;
use serde_json::{Value, json};
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout, timeout_at};

use super::endpoint::Endpoint;
use super::listener::Listener;
use super::message::RpcResult;
use super::relay::{HostSlot, Relay};
use super::routing;
use super::stdio::Pipes;
use super::trouble::Trouble;
use crate::{ServerAddress, process};

/// The protocol version with no handshake or session. Each request identifies the client.
const STATELESS: &str = "2026-07-28";

/// The versions that start with `initialize`, the latest first.
const EARLIER: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];

/// The timeout for a ping, a cancellation notice or ending a session.
const COURTESY_LIMIT: Duration = Duration::from_secs(1);

/// How long a server has to answer a request that a proxy's client has cancelled.
const AFTER_CANCEL: Duration = Duration::from_secs(5);

pub(super) struct Connection {
    transport: Transport,
    is_stateless: bool,
    last_id: AtomicU64,
    pub(super) listener: Listener,
    /// The server's handshake response.
    pub(super) about: Value,
    /// Whether a request has timed out since the server last answered a ping.
    suspect: AtomicBool,
    /// The task that listens for notifications. Dropping the connection aborts it.
    stream: JoinSet<()>,
}

enum Transport {
    Stdio(Pipes),
    Http(Arc<Endpoint>),
}

/// When a server must have answered, and how long it was given.
#[derive(Clone, Copy)]
pub(super) struct Deadline(Instant, Duration);

impl Deadline {
    pub(super) fn after(limit: Duration) -> Self {
        Self(Instant::now() + limit, limit)
    }

    pub(super) async fn wait<T>(self, work: impl Future<Output = Result<T, Trouble>>) -> Result<T, Trouble> {
        let silent = |_| Err(Trouble::Lost(format!("it did not answer within {:?}", self.1)));
        timeout_at(self.0, work).await.unwrap_or_else(silent)
    }

    pub(super) fn has_passed(self) -> bool {
        Instant::now() >= self.0
    }
}

impl Connection {
    /// Tries `initialize` first. A newer server refuses that at once, whereas an older one may ignore
    /// `server/discover`, or die of it.
    pub(super) async fn open(
        server: &ServerAddress,
        cwd: &Path,
        host: &HostSlot,
        deadline: Deadline,
    ) -> Result<Self, String> {
        let mut connection = Self::start(server, cwd, host)?;
        let first = match deadline.wait(connection.initialize()).await {
            Ok(()) => return Ok(connection),
            Err(trouble) if trouble.is_refusal() => format!("it refused the handshake ({trouble})"),
            Err(trouble) => return Err(connection.explain(trouble.to_string()).await),
        };
        drop(connection);
        let mut connection = Self::start(server, cwd, host)?;
        match deadline.wait(connection.discover()).await {
            Ok(()) => Ok(connection),
            Err(trouble) if first.contains(&trouble.to_string()) => Err(connection.explain(first).await),
            Err(trouble) => {
                Err(connection.explain(format!("{first}; and with server/discover, {trouble}")).await)
            }
        }
    }

    fn start(server: &ServerAddress, cwd: &Path, host: &HostSlot) -> Result<Self, String> {
        let listener = Listener::new(host);
        let transport = match server {
            ServerAddress::Http { url, headers } => {
                Transport::Http(Arc::new(Endpoint::new(url, headers, listener.clone())?))
            }
            ServerAddress::Stdio { command, args, env, cwd: own_cwd } => {
                let cwd = own_cwd.as_ref().map_or_else(|| cwd.to_owned(), |own| cwd.join(own));
                let pipes = Pipes::start(process::command(command, args, env, &cwd), listener.clone());
                Transport::Stdio(
                    pipes
                        .map_err(|error| format!("cannot start `{command}` in {}: {error}", cwd.display()))?,
                )
            }
        };
        let (last_id, suspect, about, stream) = Default::default();
        Ok(Self { transport, is_stateless: false, last_id, listener, about, suspect, stream })
    }

    async fn initialize(&mut self) -> Result<(), Trouble> {
        let capabilities = self.listener.host.get().map_or_else(|| json!({}), |host| host.capabilities());
        let greeting =
            json!({"protocolVersion": EARLIER[0], "capabilities": capabilities, "clientInfo": about_us()});
        let about = self.ask("initialize", greeting).await?;
        let offered = &about["protocolVersion"];
        let version = EARLIER.into_iter().chain([STATELESS]).find(|version| offered == version);
        self.agree_on(version.ok_or_else(|| other_protocol(offered))?);
        self.notify(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).await?;
        self.listen(about);
        Ok(())
    }

    async fn discover(&mut self) -> Result<(), Trouble> {
        self.agree_on(STATELESS);
        let about = self.ask("server/discover", json!({})).await?;
        let offered = &about["supportedVersions"];
        if !offered.as_array().is_some_and(|versions| versions.contains(&STATELESS.into())) {
            return Err(other_protocol(offered));
        }
        self.listen(about);
        Ok(())
    }

    fn agree_on(&mut self, version: &'static str) {
        self.is_stateless = version == STATELESS;
        if let Transport::Http(endpoint) = &self.transport {
            endpoint.version.get_or_init(|| version);
        }
    }

    /// Subscribes to `notifications/tools/list_changed`. Only a stateful stdio server sends it without that.
    fn listen(&mut self, about: Value) {
        let is_announced = about["capabilities"]["tools"]["listChanged"] == true;
        let subscription = (self.is_stateless && is_announced).then(|| {
            self.request_of("subscriptions/listen", json!({"notifications": {"toolsListChanged": true}})).1
        });
        match &self.transport {
            Transport::Stdio(pipes) => subscription.iter().for_each(|request| pipes.send(request)),
            // Servers with a session often send change notifications without declaring the capability.
            Transport::Http(endpoint) if is_announced || endpoint.has_session() => {
                let headers = subscription.as_ref().map(|request| self.headers(request, &Value::Null));
                let endpoint = Arc::clone(endpoint);
                self.stream.spawn(async move { endpoint.listen(subscription.zip(headers)).await });
            }
            Transport::Http(_) => {}
        }
        self.about = about;
    }

    pub(super) async fn request(&self, method: &str, parameters: Value) -> RpcResult {
        let (id, request) = self.request_of(method, parameters);
        self.exchange(id, &request, &Value::Null).await
    }

    /// Returns the server's response, or `None` if there is none by `deadline`. The request is then cancelled.
    ///
    /// It is also cancelled if a proxy's client cancels. In that case the server has `AFTER_CANCEL` to respond.
    pub(super) async fn call(
        &self,
        (method, parameters): (&str, Value),
        schema: &Value,
        deadline: Deadline,
        relay: Option<&Relay>,
    ) -> Option<RpcResult> {
        let (id, request) = self.request_of(method, parameters);
        let mut exchange = std::pin::pin!(self.exchange(id, &request, schema));
        let cancelled = async {
            match relay {
                Some(relay) => relay.cancelled().await,
                None => std::future::pending().await,
            }
        };
        let mut answer = tokio::select! {
            biased;
            answer = timeout_at(deadline.0, &mut exchange) => answer.ok(),
            () = cancelled => None,
        };
        if answer.is_none() {
            let cancel =
                json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}});
            let _ = timeout(COURTESY_LIMIT, self.notify(&cancel)).await;
            if deadline.has_passed() {
                self.suspect.store(true, Ordering::Relaxed);
            } else {
                answer = timeout(AFTER_CANCEL, exchange).await.ok();
            }
        }
        // An HTTP server can restart unnoticed, so recheck its tools after any error except a rate limit.
        if self.is_remote() && !matches!(answer, Some(Ok(_) | Err(Trouble::Status { status: 429, .. }))) {
            self.listener.note_change();
        }
        answer
    }

    pub(super) fn is_remote(&self) -> bool {
        matches!(self.transport, Transport::Http(_))
    }

    pub(super) fn has_session(&self) -> bool {
        matches!(&self.transport, Transport::Http(endpoint) if endpoint.has_session())
    }

    /// Whether the connection can be reused. After a timeout it pings first, so that one slow call does not restart the
    /// server and lose its state.
    pub(super) async fn is_usable(&self) -> bool {
        if self.suspect.load(Ordering::Relaxed) {
            if timeout(COURTESY_LIMIT, self.request("ping", json!({}))).await.is_err() {
                return false;
            }
            self.suspect.store(false, Ordering::Relaxed);
        }
        !self.is_closed()
    }

    pub(super) fn is_closed(&self) -> bool {
        matches!(&self.transport, Transport::Stdio(pipes) if pipes.is_closed())
    }

    /// Appends a stdio server's exit status and stderr tail to `message`.
    pub(super) async fn explain(&self, message: String) -> String {
        match &self.transport {
            Transport::Stdio(pipes) => pipes.process.explain(message).await,
            Transport::Http(_) => message,
        }
    }

    pub(super) async fn close(&self) {
        match &self.transport {
            Transport::Stdio(pipes) => pipes.close().await,
            Transport::Http(endpoint) => _ = timeout(COURTESY_LIMIT, endpoint.end_session()).await,
        }
    }

    async fn ask(&self, method: &str, parameters: Value) -> Result<Value, Trouble> {
        serde_json::from_str(&self.request(method, parameters).await?)
            .map_err(|error| Trouble::unreadable(&error))
    }

    fn request_of(&self, method: &str, mut parameters: Value) -> (u64, Value) {
        if self.is_stateless {
            let meta = &mut parameters["_meta"];
            meta["io.modelcontextprotocol/protocolVersion"] = STATELESS.into();
            meta["io.modelcontextprotocol/clientInfo"] = about_us();
            meta["io.modelcontextprotocol/clientCapabilities"] = json!({});
        }
        let id = self.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        let mut request = json!({"jsonrpc": "2.0", "id": id, "method": method});
        request["params"] = parameters;
        (id, request)
    }

    async fn exchange(&self, id: u64, request: &Value, schema: &Value) -> RpcResult {
        match &self.transport {
            Transport::Stdio(pipes) => pipes.request(id, request).await,
            // Boxed, because every call's future would otherwise have the size of an HTTP exchange.
            Transport::Http(endpoint) => {
                Box::pin(endpoint.request(id, request, self.headers(request, schema))).await
            }
        }
    }

    pub(super) async fn notify(&self, notification: &Value) -> Result<(), Trouble> {
        match &self.transport {
            Transport::Stdio(pipes) => pipes.send(notification),
            Transport::Http(endpoint) => {
                Box::pin(endpoint.post(notification, self.headers(notification, &Value::Null))).await?;
            }
        }
        Ok(())
    }

    fn headers(&self, message: &Value, schema: &Value) -> HeaderMap {
        if self.is_stateless { routing::headers(message, schema) } else { HeaderMap::new() }
    }
}

fn about_us() -> Value {
    json!({"name": "plangate", "version": env!("CARGO_PKG_VERSION")})
}

fn other_protocol(offered: &Value) -> Trouble {
    Trouble::Lost(format!("it offers no version of the protocol that plangate speaks, but {offered}"))
}
