//! The HTTP server: its routes, startup and graceful shutdown.

mod connections;
mod decisions;
mod events;
mod extract;
mod guard;
mod impatient;
mod metrics;
mod operations;
mod page;
mod plans;
mod proxy;
mod runs;
mod sessions;
mod sign_in;

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::{StatusCode, Uri};
use axum::middleware::from_fn_with_state;
use axum::routing::{get, post};
use plangate::{Context, Gate};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;

pub(crate) use guard::Pass;

use crate::problem::{Problem, Result};
use crate::service::{Service, SweepScope};
use crate::{DEFAULT_WAIT, Limits, Role, Stop, Tokens, mcp, process};

/// How long a drained server waits for clients to read its last responses.
const FAREWELL: Duration = Duration::from_secs(2);

/// The configuration of a [`Server`].
#[derive(Clone, Debug)]
pub struct Settings {
    /// Where to listen.
    pub address: SocketAddr,
    /// Extra names to accept in the `Host` header, besides the loopback names and the listening address.
    pub hosts: Vec<String>,
    /// The URL of the review page, if it differs from `address`. Notifications link to this URL.
    pub public_url: Option<String>,
    /// The context that every plan is checked in.
    pub context: Context,
    /// The resource limits.
    pub limits: Limits,
    /// How long a held call on `/proxy` waits for a person's decision.
    pub wait: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        let (hosts, public_url, context, limits) = Default::default();
        Self {
            address: (Ipv4Addr::LOCALHOST, 7526).into(),
            hosts,
            public_url,
            context,
            limits,
            wait: DEFAULT_WAIT,
        }
    }
}

/// The HTTP API, the review page, `/mcp` and `/proxy`, over one gate and its store.
pub struct Server {
    app: Arc<App>,
    listener: TcpListener,
    stop: Stop,
    runtime: Runtime,
}

struct App {
    service: Arc<Service>,
    tokens: Arc<Tokens>,
    address: SocketAddr,
    guard: guard::Guard,
    proxies: proxy::Proxies,
    followed: events::Followed,
    metrics: metrics::Metrics,
}

type Shared = axum::extract::State<Arc<App>>;

impl Server {
    /// Binds the address, starts the policy's MCP servers, and resumes the runs that an earlier server left.
    pub fn bind(gate: Gate, settings: Settings) -> Result<Self> {
        let Settings { address, mut hosts, public_url, context, limits, wait } = settings;
        hosts.extend(public_url.as_deref().map(host_of).transpose()?);
        let runtime = process::runtime()?;
        let listener = runtime
            .block_on(TcpListener::bind(address))
            .map_err(|error| Problem::internal(format!("cannot listen on {address}: {error}")))?;
        let address = listener.local_addr()?;
        let tokens = Arc::new(Tokens::open(gate.store()?)?);
        let charge = SweepScope::Server(Arc::clone(&tokens));
        let (proxies, metrics) = (proxy::Proxies::new(&gate, wait)?, metrics::Metrics::new(&gate)?);
        gate.store()?.set_page_url(public_url.unwrap_or_else(|| url_of(address)).trim_end_matches('/'))?;
        let service = Arc::new(Service::start(gate, context, limits, charge, &runtime)?);
        let guard = guard::Guard::new(address, hosts);
        let app =
            Arc::new(App { service, tokens, address, guard, proxies, metrics, followed: Default::default() });
        Ok(Self { app, listener, stop: Stop::default(), runtime })
    }

    /// Returns the server's URL for clients on this machine.
    pub fn url(&self) -> String {
        url_of(self.app.address)
    }

    /// Creates the first approver and returns their sign-in link. Returns `None` if the store has ever had an approver.
    pub fn first_link(&self, name: &str) -> Result<Option<String>> {
        if self.app.tokens.ever_had_approver()? {
            return Ok(None);
        }
        // Browsers do not send a URL's fragment, so no proxy can log the token.
        Ok(Some(format!("{}/#token={}", self.url(), self.app.tokens.create(name, Role::Approver)?)))
    }

    /// Returns a handle that stops the server from another thread.
    pub fn stop(&self) -> Stop {
        self.stop.clone()
    }

    /// Makes Ctrl-C and SIGTERM stop the server.
    pub fn stop_on_signals(&self) -> Result<()> {
        Ok(self.stop.on_signals(&self.runtime)?)
    }

    /// Serves until stopped, and then drains. If the store is lost, the server stops by itself and returns an error.
    pub fn run(self) -> Result<()> {
        let Self { app, listener, stop, runtime } = self;
        let drained = runtime.block_on(async {
            let (limits, closing) = (app.service.limits, app.service.drivers.closing.clone());
            let serving = tokio::spawn(connections::serve(listener, router(&app), limits, closing));
            let drained = app.service.drain_after(stop.requested(), &stop).await;
            let _ = tokio::time::timeout(FAREWELL, serving).await;
            drained.and(app.proxies.flush())
        });
        app.service.gate.close();
        // Flush the write-ahead log, because people copy just the database file of a stopped server. If another process
        // is using the log, it is flushed when that process exits.
        let _ = app.service.gate.store().and_then(plangate::Store::flush_log);
        runtime.shutdown_background();
        drained
    }
}

fn url_of(address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        format!("http://localhost:{}", address.port())
    } else {
        format!("http://{address}")
    }
}

/// Returns the host and port of the public URL. A URL with a path is rejected, because the page's links start at `/`.
fn host_of(public_url: &str) -> Result<String> {
    let is_a_site = |url: &Uri| {
        matches!(url.scheme_str(), Some("http" | "https"))
            && url.path_and_query().is_none_or(|path| path == "/")
    };
    let url = public_url.parse().ok().filter(is_a_site).filter(|_| !public_url.contains(['@', '#']));
    url.and_then(|url: Uri| Some(url.authority()?.to_string())).ok_or_else(|| {
        Problem::bad_request("the public URL must be like `https://gate.example.com`, with no path")
    })
}

fn router(app: &Arc<App>) -> Router {
    Router::new()
        .route("/api/check", post(plans::check))
        .route("/api/tools", get(plans::tools))
        .route("/api/runs", get(runs::list).post(plans::submit))
        .route("/api/runs/{id}", get(runs::read))
        .route("/api/runs/{id}/review", get(runs::review))
        .route("/api/runs/{id}/diff", get(runs::diff))
        .route("/api/runs/{id}/events", get(events::stream))
        .route("/api/runs/{id}/approve", post(decisions::approve))
        .route("/api/runs/{id}/reject", post(decisions::reject))
        .route("/api/runs/{id}/cancel", post(decisions::cancel))
        .route("/api/runs/{id}/resolve", post(decisions::resolve))
        .route("/api/runs/{id}/rollback", post(decisions::roll_back))
        .route("/api/runs/{id}/resume", post(decisions::resume))
        .route("/api/runs/{id}/steps/{step}/result", get(runs::result))
        .route("/api/sessions", get(sessions::list))
        .route("/api/sessions/{name}", get(sessions::read))
        .route("/api/sessions/{name}/diff", get(sessions::diff))
        .route("/api/sessions/{name}/rollback", post(sessions::roll_back))
        .route("/api/session", get(sign_in::read).post(sign_in::sign_in).delete(sign_in::sign_out))
        .route("/health", get(operations::health))
        .route("/metrics", get(metrics::read))
        .route("/openapi.json", get(operations::openapi))
        .route("/proxy", post(proxy::post))
        .route_service("/mcp", mcp::over_http(&app.service))
        .fallback(async || Problem::not_found("no such endpoint: /openapi.json lists them"))
        .method_not_allowed_fallback(async || {
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, "bad_request", "this endpoint takes another method")
        })
        .layer(DefaultBodyLimit::disable())
        .layer(from_fn_with_state(Arc::clone(app), guard::guard))
        .with_state(Arc::clone(app))
}
