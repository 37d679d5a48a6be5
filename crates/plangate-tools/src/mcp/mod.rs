//! An MCP server as a source of tools: started when first needed, and again when it is found dead or stuck.
//!
//! The client is our own. An SDK's would resend calls by itself, round numbers, and drop a whole answer or
//! tool list over one bad part, and each of those breaks a promise of plangate's.

mod answer;
mod call;
mod connection;
mod content;
mod endpoint;
mod listener;
mod listing;
mod message;
mod relay;
mod routing;
mod sse;
mod stdio;
mod trouble;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio::sync::{Mutex, watch};

use crate::{Error, ServerEntry};
use connection::{Connection, Deadline};
pub(crate) use listing::ToolList;
pub(crate) use relay::HostSlot;
pub use relay::{McpHost, Relay, Relayed};
use trouble::Trouble;

/// How long to wait for a server that failed before, if the caller did not ask for it by name.
const SECOND_CHANCE: Duration = Duration::from_secs(2);

const LONGEST_FORWARD: Duration = Duration::from_secs(60 * 60);

pub(crate) struct McpClient {
    name: String,
    entry: ServerEntry,
    cwd: PathBuf,
    host: HostSlot,
    /// Held while the server starts or lists its tools.
    state: Mutex<State>,
    offer: watch::Sender<Offer>,
    is_closed: watch::Sender<bool>,
}

/// The result of the last attempt to list a server's tools.
#[derive(Clone, Default)]
pub(crate) enum Offer {
    #[default]
    NotAsked,
    Tools(Arc<ToolList>),
    Nothing {
        reason: String,
    },
}

#[derive(Default)]
struct State {
    connection: Option<Arc<Connection>>,
    listed: Option<Listing>,
    failed: Option<(Instant, String)>,
}

struct Listing {
    tools: Arc<ToolList>,
    at: Instant,
    /// The connection's count of changes when the tools were asked for.
    changes: u64,
}

/// How recent a server's tool list must be.
#[derive(Clone, Copy)]
pub(crate) enum Freshness {
    /// Use the cached list unless there is a sign of change.
    AsFarAsKnown,
    /// An HTTP server can restart with no sign, so its list must be no older than this.
    Since(Instant),
}

impl McpClient {
    pub(crate) fn new(name: String, entry: ServerEntry, cwd: &Path, host: &HostSlot) -> Self {
        let (state, offer, is_closed) = Default::default();
        Self { name, entry, cwd: cwd.to_owned(), host: Arc::clone(host), state, offer, is_closed }
    }

    pub(crate) fn offer(&self) -> Offer {
        self.offer.borrow().clone()
    }

    pub(crate) fn unavailable(&self, reason: String) -> Error {
        Error::Server { name: self.name.clone(), reason }
    }

    /// Brings [`Self::offer`] up to date. A server that failed before is retried, but unless `is_named`, the wait for
    /// it is limited to `SECOND_CHANCE`.
    pub(crate) async fn refresh(self: Arc<Self>, since: Instant, is_named: bool) {
        let has_failed = matches!(self.offer(), Offer::Nothing { .. });
        let attempt = tokio::spawn(async move { self.ready(Freshness::Since(since)).await.map(drop) });
        if has_failed && !is_named {
            let _ = tokio::time::timeout(SECOND_CHANCE, attempt).await;
        } else {
            let _ = attempt.await;
        }
    }

    /// Returns the server's handshake response, after starting it and listing its tools if needed.
    pub(crate) async fn about(&self) -> Result<Value, Error> {
        Ok(self.connection().await?.about.clone())
    }

    /// Starts the server again if it has died, and lists its tools again if it says that they have changed.
    pub(crate) async fn refresh_if_stale(&self) {
        let _ = self.ready(Freshness::AsFarAsKnown).await;
    }

    /// Forwards a request other than a tool call, and returns a JSON object with its `result` or `error`.
    pub(crate) async fn forward(
        &self,
        method: &str,
        parameters: Value,
        relay: &Relay,
    ) -> Result<String, Error> {
        let (connection, deadline) = (self.connection().await?, Deadline::after(LONGEST_FORWARD));
        match connection.call((method, parameters), &Value::Null, deadline, Some(relay)).await {
            Some(Ok(result)) => Ok(format!(r#"{{"result":{result}}}"#)),
            Some(Err(Trouble::Error(error))) => Ok(json!({"error": error}).to_string()),
            Some(Err(trouble)) => Err(self.unavailable(connection.explain(trouble.to_string()).await)),
            None => Err(self.unavailable("it did not answer".to_owned())),
        }
    }

    /// Passes on a notification, if the server runs.
    pub(crate) async fn notify(&self, notification: &Value) {
        let connection = self.state.lock().await.connection.clone();
        if let Some(connection) = connection {
            let _ = connection.notify(notification).await;
        }
    }

    async fn connection(&self) -> Result<Arc<Connection>, Error> {
        let ready = self.ready(Freshness::AsFarAsKnown).await;
        ready.map(|(connection, _)| connection).map_err(|reason| self.unavailable(reason))
    }

    pub(crate) async fn close(&self) {
        self.is_closed.send_replace(true);
        let connection = self.state.lock().await.connection.take();
        if let Some(connection) = connection {
            connection.close().await;
        }
    }

    /// A working connection and its tools, or why there is none.
    async fn ready(&self, freshness: Freshness) -> Result<(Arc<Connection>, Arc<ToolList>), String> {
        let asked = match freshness {
            Freshness::AsFarAsKnown => Instant::now(),
            Freshness::Since(since) => since,
        };
        let mut state = self.state.lock().await;
        // Callers that queued behind a failed attempt share its error, instead of each waiting through another.
        if let Some((_, reason)) = state.failed.as_ref().filter(|(at, _)| *at > asked) {
            return Err(reason.clone());
        }
        let mut is_closed = self.is_closed.subscribe();
        let ready = tokio::select! {
            biased;
            _ = is_closed.wait_for(|is_closed| *is_closed) => Err("it was closed".to_owned()),
            ready = self.renew(&mut state, freshness) => ready,
        };
        state.failed = ready.as_ref().err().map(|reason| (Instant::now(), reason.clone()));
        self.offer.send_replace(match &ready {
            Ok((_, tools)) => Offer::Tools(Arc::clone(tools)),
            Err(reason) => Offer::Nothing { reason: reason.clone() },
        });
        ready
    }

    async fn renew(
        &self,
        state: &mut State,
        freshness: Freshness,
    ) -> Result<(Arc<Connection>, Arc<ToolList>), String> {
        let deadline = Deadline::after(self.entry.start_timeout);
        if let Some(connection) = state.connection.clone()
            && connection.is_usable().await
        {
            if let Some(listed) = state.listed.as_ref().filter(|listed| listed.holds(&connection, freshness))
            {
                return Ok((connection, Arc::clone(&listed.tools)));
            }
            match Box::pin(state.list(&connection, deadline)).await {
                Ok(tools) => return Ok((connection, tools)),
                Err(reason) if deadline.has_passed() => {
                    state.connection = None;
                    return Err(reason);
                }
                Err(_) => {}
            }
        }
        // Drop an old process first; it exits once its pending calls end. Keep an HTTP session, which may recover.
        state.connection.take_if(|connection| !connection.is_remote());
        let server = (self.entry.resolve)()?;
        // Boxed, because every caller's future would otherwise have the size of the whole handshake.
        let connection =
            Arc::new(Box::pin(Connection::open(&server, &self.cwd, &self.host, deadline)).await?);
        let tools = Box::pin(state.list(&connection, deadline)).await?;
        Ok((connection, tools))
    }
}

impl State {
    /// Asks `connection` for its tools, and keeps both if it answers.
    async fn list(
        &mut self,
        connection: &Arc<Connection>,
        deadline: Deadline,
    ) -> Result<Arc<ToolList>, String> {
        let (at, changes) = (Instant::now(), connection.listener.changes());
        let tools = match deadline.wait(listing::list(connection)).await {
            Ok(tools) => tools,
            Err(trouble) => {
                return Err(connection.explain(format!("it did not list its tools: {trouble}")).await);
            }
        };
        // Reuse the `Arc` of an unchanged list, because `Offer` detects changes by pointer equality.
        let earlier = self.listed.take().map(|listed| listed.tools).filter(|earlier| **earlier == tools);
        let tools = earlier.unwrap_or_else(|| Arc::new(tools));
        self.listed = Some(Listing { tools: Arc::clone(&tools), at, changes });
        self.connection = Some(Arc::clone(connection));
        Ok(tools)
    }
}

impl Listing {
    fn holds(&self, connection: &Connection, freshness: Freshness) -> bool {
        let is_old =
            matches!(freshness, Freshness::Since(since) if connection.is_remote() && self.at < since);
        !is_old && self.changes == connection.listener.changes()
    }
}

impl PartialEq for Offer {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::NotAsked, Self::NotAsked) => true,
            (Self::Tools(one), Self::Tools(other)) => Arc::ptr_eq(one, other),
            (Self::Nothing { reason: one }, Self::Nothing { reason: other }) => one == other,
            _ => false,
        }
    }
}
