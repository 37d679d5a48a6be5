//! The middleware in front of every route. It checks `Host`, `Origin`, the token, the token's quota of open requests,
//! and the body limits.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use axum::extract::{Request, State};
use axum::http::header::{self, HeaderName};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::{App, Shared, page, sign_in};
use crate::problem::{Problem, Result};
use crate::{Caller, Limits, Role};

const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];
const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'";
const ON_EVERY_ANSWER: [(HeaderName, HeaderValue); 4] = [
    (header::CONTENT_SECURITY_POLICY, HeaderValue::from_static(CONTENT_POLICY)),
    (header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff")),
    (header::REFERRER_POLICY, HeaderValue::from_static("same-origin")),
    (header::CACHE_CONTROL, HeaderValue::from_static("no-store")),
];

pub(super) struct Guard {
    /// The host of the address that the server listens on.
    own_host: String,
    /// Extra host names that the operator allows, with or without a port.
    names: Vec<String>,
    /// For each token name, the permits left for open requests.
    shares: Mutex<HashMap<String, Arc<Semaphore>>>,
}

/// An authenticated request. It counts against the token's quota until every clone is dropped.
#[derive(Clone)]
pub(crate) struct Pass {
    pub caller: Caller,
    pub(super) token: String,
    _share: Arc<OwnedSemaphorePermit>,
}

pub(super) async fn guard(State(app): Shared, request: Request, next: Next) -> Response {
    let started = Instant::now();
    let mut response = admit(&app, request, next).await.into_response();
    response.headers_mut().extend(ON_EVERY_ANSWER);
    app.metrics.count(response.status(), started.elapsed());
    response
}

async fn admit(app: &App, mut request: Request, next: Next) -> Result<Response> {
    app.guard.require_own_site(request.headers())?;
    // The page's files need no token: they are the same for everyone, and they provide the sign-in form.
    if let Some(file) = page::file(&request) {
        return Ok(file);
    }
    let token = sign_in::token(app, request.headers()).unwrap_or_default();
    let caller = holder(app, &token)?;
    let changes_nothing =
        request.method().is_safe() || ["/api/session", "/api/check"].contains(&request.uri().path());
    if caller.role == Role::Auditor && !changes_nothing {
        return Err(Problem::forbidden("an auditor's token only reads"));
    }
    let share = Arc::new(app.guard.share(&caller, app.service.limits.requests)?);
    let pass = Pass { caller, token, _share: share };
    request.extensions_mut().insert(pass.clone());
    let may_wait = request.method().is_safe() || request.uri().path() == "/mcp";
    let response = next.run(with_whole_body(request, &app.service.limits).await?).await;
    // Check the token again, because it may have been revoked while the request waited for a run.
    if may_wait {
        holder(app, &pass.token)?;
    }
    Ok(response)
}

/// Buffers the whole body, so that the same size and time limits apply to every endpoint.
async fn with_whole_body(request: Request, limits: &Limits) -> Result<Request> {
    let (head, body) = request.into_parts();
    match tokio::time::timeout(limits.transfer, Limited::new(body, limits.body_bytes).collect()).await {
        Ok(Ok(body)) => Ok(Request::from_parts(head, body.to_bytes().into())),
        Ok(Err(error)) if error.is::<LengthLimitError>() => {
            let error = "the body is over the server's `--max-body`";
            Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", error))
        }
        Ok(Err(error)) => Err(Problem::bad_request(format!("the body cannot be read: {error}"))),
        Err(_) => {
            let error = format!("the body did not arrive within {:?}", limits.transfer);
            Err(Problem::new(StatusCode::REQUEST_TIMEOUT, "too_slow", error))
        }
    }
}

fn holder(app: &App, token: &str) -> Result<Caller> {
    app.tokens.holder(token)?.ok_or_else(|| {
        let hint = "send a valid token as `Authorization: Bearer TOKEN`; `plangate token create` makes one";
        Problem::new(StatusCode::UNAUTHORIZED, "unauthorized", hint)
    })
}

impl Guard {
    pub fn new(address: SocketAddr, names: Vec<String>) -> Self {
        let own_host =
            if address.is_ipv6() { format!("[{}]", address.ip()) } else { address.ip().to_string() };
        Self { own_host, names, shares: Mutex::default() }
    }

    /// Rejects cross-site requests by their `Origin`, and DNS rebinding by its `Host`.
    fn require_own_site(&self, headers: &HeaderMap) -> Result<()> {
        let host = headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
        let is_known = host.parse::<Authority>().is_ok_and(|parsed| {
            let mut own = LOOPBACK.into_iter().chain([self.own_host.as_str()]);
            own.any(|name| name.eq_ignore_ascii_case(parsed.host())) || self.is_named(parsed.host())
        });
        if host.contains('@') || !is_known && !self.is_named(host) {
            return Err(Problem::forbidden("this `Host` is not the server's: name it with `--allow-host`"));
        }
        let Some(origin) = headers.get(header::ORIGIN) else { return Ok(()) };
        match origin.to_str().unwrap_or_default().split_once("://") {
            Some(("http" | "https", site)) if site.eq_ignore_ascii_case(host) || self.is_named(site) => {
                Ok(())
            }
            _ => Err(Problem::forbidden("requests from another `Origin` are refused")),
        }
    }

    fn is_named(&self, host: &str) -> bool {
        self.names.iter().any(|name| name.eq_ignore_ascii_case(host))
    }

    /// Takes a permit from the token's quota. Quotas are per token, so a busy agent cannot lock out the reviewers.
    fn share(&self, caller: &Caller, limit: usize) -> Result<OwnedSemaphorePermit> {
        let mut shares = self.shares.lock().unwrap_or_else(PoisonError::into_inner);
        let share = shares.entry(caller.name.clone()).or_insert_with(|| Arc::new(Semaphore::new(limit)));
        let taken = Arc::clone(share).try_acquire_owned();
        taken.map_err(|_| Problem::too_many(format!("this token has {limit} requests open")))
    }
}
