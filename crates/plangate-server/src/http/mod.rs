//! The HTTP server: its routes, its start and its drain.

mod connections;
mod decisions;
mod events;
mod extract;
mod guard;
mod impatient;
mod operations;
mod page;
mod plans;
mod proxy;
mod runs;
mod session;

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::StatusCode;
use axum::middleware::from_fn_with_state;
use axum::routing::{get, post};
use plangate::{Context, Gate};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;

pub(crate) use guard::Pass;

use crate::problem::{Problem, Result};
use crate::service::{Charge, Service};
use crate::{DEFAULT_WAIT, Limits, Role, Stop, Tokens, mcp, process};

/// How long a drained server waits for its last answers to be read.
const FAREWELL: Duration = Duration::from_secs(2);

/// How a [`Server`] is set up.
#[derive(Clone, Debug)]
pub struct Settings {
    /// Where to listen.
    pub address: SocketAddr,
    /// The names that requests may call the server by, besides loopback's and its address.
    pub hosts: Vec<String>,
    /// The context of every plan.
    pub context: Context,
    /// How much it takes on.
    pub limits: Limits,
    /// How long a held call of `/proxy` waits for a person.
    pub wait: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        let (hosts, context, limits) = Default::default();
        Self { address: (Ipv4Addr::LOCALHOST, 7526).into(), hosts, context, limits, wait: DEFAULT_WAIT }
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
    metrics: operations::Metrics,
}

type Shared = axum::extract::State<Arc<App>>;

impl Server {
    /// Listens, starts the MCP servers, and takes up the runs that an earlier server left.
    pub fn bind(gate: Gate, settings: Settings) -> Result<Self> {
        let Settings { address, hosts, context, limits, wait } = settings;
        let runtime = process::runtime()?;
        let listener = runtime
            .block_on(TcpListener::bind(address))
            .map_err(|error| Problem::internal(format!("cannot listen on {address}: {error}")))?;
        let address = listener.local_addr()?;
        let tokens = Arc::new(Tokens::open(gate.store()?)?);
        let charge = Charge::Server(Arc::clone(&tokens));
        let proxies = proxy::Proxies::new(&gate, wait)?;
        let service = Arc::new(Service::start(gate, context, limits, charge, &runtime)?);
        let guard = guard::Guard::new(address, hosts);
        let app = Arc::new(App { service, tokens, address, guard, proxies, metrics: Default::default() });
        Ok(Self { app, listener, stop: Stop::default(), runtime })
    }

    /// Where a client on this machine reaches it.
    pub fn url(&self) -> String {
        match self.app.address {
            address if address.ip().is_unspecified() => format!("http://localhost:{}", address.port()),
            address => format!("http://{address}"),
        }
    }

    /// If the store has never had an approver, makes one of this name and gives the link that signs them in.
    pub fn first_link(&self, name: &str) -> Result<Option<String>> {
        if self.app.tokens.ever_had_approver()? {
            return Ok(None);
        }
        // A fragment never leaves the browser, so no proxy logs it.
        Ok(Some(format!("{}/#token={}", self.url(), self.app.tokens.create(name, Role::Approver)?)))
    }

    /// A handle that stops it from another thread.
    pub fn stop(&self) -> Stop {
        self.stop.clone()
    }

    /// Makes Ctrl-C and SIGTERM stop it.
    pub fn stop_on_signals(&self) -> Result<()> {
        Ok(self.stop.on_signals(&self.runtime)?)
    }

    /// Serves until it is stopped, and then drains. It stops by itself, with an error, if its store is lost.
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
        runtime.shutdown_background();
        drained
    }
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
        .route("/api/session", get(session::read).post(session::sign_in).delete(session::sign_out))
        .route("/health", get(operations::health))
        .route("/metrics", get(operations::metrics))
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
