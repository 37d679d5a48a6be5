//! One session with a server, from its handshake to its end.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResult, ClientCapabilities, ClientConfig, ClientRequest, ErrorCode,
    Implementation, ProtocolVersion,
};
use rmcp::service::{ClientInitializeError, RunningService};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{IntoTransport, StreamableHttpClientTransport};
use rmcp::{ClientLifecycleMode, ClientServiceExt, RoleClient, ServiceError};
use tokio::time::{Instant, timeout, timeout_at};

use super::{Tools, answer};
use crate::process::{self, ServerProcess};
use crate::{Server, http};

/// Long enough for `npx` or `uvx` to fetch a server.
const START_LIMIT: Duration = Duration::from_secs(30);

/// How long a server has to answer a ping, or to take its leave.
const COURTESY_LIMIT: Duration = Duration::from_secs(1);

const MAX_PAGES: usize = 1000;

type Service = RunningService<RoleClient, ClientConfig>;

pub(super) struct Connection {
    service: Service,
    process: Option<ServerProcess>,
    pub(super) tools: Tools,
    /// A call has timed out since the server last showed that it is alive.
    suspect: AtomicBool,
}

struct Refusal {
    reason: String,
    /// The server is there, and may speak another version of the protocol.
    answered: bool,
}

impl From<String> for Refusal {
    fn from(reason: String) -> Self {
        Self { reason, answered: false }
    }
}

impl Connection {
    /// Tries `initialize` first. A newer server refuses that at once, whereas an older one may ignore
    /// `server/discover`, or die of it.
    pub(super) async fn open(server: &Server, cwd: &Path) -> Result<Self, String> {
        let deadline = Instant::now() + START_LIMIT;
        let first = match Self::open_as(ClientLifecycleMode::Initialize, server, cwd, deadline).await {
            Err(Refusal { reason, answered: true }) => reason,
            opened => return opened.map_err(|refusal| refusal.reason),
        };
        let current = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
        Self::open_as(current, server, cwd, deadline).await.map_err(|Refusal { reason, .. }| {
            if reason == first { first } else { format!("{first}; and with server/discover, {reason}") }
        })
    }

    async fn open_as(
        mode: ClientLifecycleMode,
        server: &Server,
        cwd: &Path,
        deadline: Instant,
    ) -> Result<Self, Refusal> {
        let (process, (service, tools)) = match server {
            Server::Http { url, headers } => {
                (None, greet(http_transport(url, headers)?, mode, deadline).await?)
            }
            Server::Stdio { command, args, env, cwd: own_cwd } => {
                let cwd = own_cwd.as_ref().map_or_else(|| cwd.to_owned(), |own| cwd.join(own));
                let (process, pipes) = ServerProcess::start(process::command(command, args, env, &cwd))
                    .map_err(|error| format!("cannot start `{command}` in {}: {error}", cwd.display()))?;
                match greet(pipes, mode, deadline).await {
                    Ok(greeted) => (Some(process), greeted),
                    Err(refusal) => {
                        return Err(Refusal { reason: process.explain(refusal.reason).await, ..refusal });
                    }
                }
            }
        };
        Ok(Self { service, process, tools, suspect: AtomicBool::new(false) })
    }

    /// The server's answer, or `None` if there is none within `limit`. The server is then told to cancel.
    pub(super) async fn call(
        &self,
        parameters: CallToolRequestParams,
        limit: Duration,
    ) -> Option<Result<CallToolResult, ServiceError>> {
        let answer = timeout(limit, self.service.call_tool(parameters)).await.ok();
        self.suspect.fetch_or(answer.is_none(), Ordering::Relaxed);
        answer
    }

    /// One slow call does not cost a server its state: it is kept if it still answers a ping.
    pub(super) async fn is_usable(&self) -> bool {
        if self.suspect.load(Ordering::Relaxed) {
            let ping = self.service.send_request(ClientRequest::PingRequest(Default::default()));
            if timeout(COURTESY_LIMIT, ping).await.is_err() {
                return false;
            }
            self.suspect.store(false, Ordering::Relaxed);
        }
        !self.service.is_transport_closed() && !self.process.as_ref().is_some_and(ServerProcess::has_ended)
    }

    /// `message`, followed by what is known of the server's death.
    pub(super) async fn explain(&self, message: String) -> String {
        match &self.process {
            Some(process) => process.explain(message).await,
            None => message,
        }
    }

    pub(super) async fn close(mut self: Arc<Self>) {
        match Arc::get_mut(&mut self) {
            Some(idle) => drop(idle.service.close_with_timeout(COURTESY_LIMIT).await),
            None => self.service.cancellation_token().cancel(),
        }
        if let Some(process) = &self.process {
            process.stop().await;
        }
    }
}

fn http_transport(
    url: &str,
    headers: &BTreeMap<String, String>,
) -> Result<StreamableHttpClientTransport<reqwest::Client>, String> {
    let url = http::parse_url(url, None)?;
    // With no pool, a stale connection cannot turn a call that never arrived into an unknown outcome.
    let builder =
        http::builder(&url)?.default_headers(http::header_map(headers.iter())?).pool_max_idle_per_host(0);
    let client = builder.build().map_err(|error| http::describe(&error))?;
    Ok(StreamableHttpClientTransport::with_client(
        client,
        StreamableHttpClientTransportConfig::with_uri(url.as_str()),
    ))
}

async fn greet<E: std::error::Error + Send + Sync + 'static, A>(
    transport: impl IntoTransport<RoleClient, E, A>,
    mode: ClientLifecycleMode,
    deadline: Instant,
) -> Result<(Service, Tools), Refusal> {
    let greeting = async {
        let us = Implementation::new("plangate", env!("CARGO_PKG_VERSION"));
        let config = ClientConfig::new(ClientCapabilities::default(), us)
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE);
        let service = config.serve_with_lifecycle(transport, mode).await.map_err(refusal)?;
        let tools = list_tools(&service).await?;
        Ok((service, tools))
    };
    let silent = |_| Err(format!("it did not answer within {START_LIMIT:?}").into());
    timeout_at(deadline, greeting).await.unwrap_or_else(silent)
}

fn refusal(error: ClientInitializeError) -> Refusal {
    match error {
        ClientInitializeError::ConnectionClosed(_) => String::from(answer::CLOSED).into(),
        ClientInitializeError::TransportError { error, .. } => {
            let trouble = answer::Trouble::of(&error);
            Refusal { answered: trouble.is_refusal(), reason: trouble.to_string() }
        }
        error => Refusal { reason: format!("it refused the handshake ({error})"), answered: true },
    }
}

async fn list_tools(service: &Service) -> Result<Tools, String> {
    match service.list_all_tools_with_max_pages(MAX_PAGES).await {
        Ok(list) => {
            Ok(list.items.into_iter().map(|tool| (tool.name.to_string(), serde_json::json!(tool))).collect())
        }
        Err(ServiceError::McpError(error)) if error.code == ErrorCode::METHOD_NOT_FOUND => Ok(Tools::new()),
        Err(ServiceError::TransportSend(error)) => Err(answer::Trouble::of(&error).to_string()),
        Err(error) => Err(format!("it did not list its tools ({error})")),
    }
}
