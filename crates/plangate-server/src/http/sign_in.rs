//! Reads a request's token, and signs browsers in and out.
//!
//! Browsers send a cookie to every port of a host, so a cookie with the whole token would leak it to any other server
//! on localhost. The cookie therefore holds half of the token. The page keeps the other half and sends it in a header.

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;
use axum::{Extension, Json};
use serde_json::json;

use super::{App, Pass, Shared};
use crate::Caller;
use crate::problem::Result;

const KEY_HEADER: &str = "plangate-session";
/// The length of the page's half of the token: 128 bits, in hex.
const KEY_LENGTH: usize = 32;
const COOKIE_SECONDS: u32 = 30 * 24 * 60 * 60;

pub(super) fn token(app: &App, headers: &HeaderMap) -> Option<String> {
    if let Some(authorization) = headers.get(header::AUTHORIZATION) {
        let (scheme, token) = authorization.to_str().ok()?.split_once(' ')?;
        return scheme.eq_ignore_ascii_case("bearer").then(|| token.trim().to_owned());
    }
    let (key, start) = (headers.get(KEY_HEADER)?.to_str().ok()?, cookie_start(app));
    let lines = headers.get_all(header::COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
    lines.into_iter().find_map(|line| {
        line.split(';').find_map(|cookie| Some(cookie.trim().strip_prefix(&start)?.to_owned() + key))
    })
}

pub(super) async fn read(Extension(pass): Extension<Pass>) -> Json<Caller> {
    Json(pass.caller)
}

pub(super) async fn sign_in(
    State(app): Shared,
    Extension(pass): Extension<Pass>,
    headers: HeaderMap,
) -> Result<impl IntoResponse> {
    pass.caller.require_reader()?;
    let (half, key) = pass.token.split_at(pass.token.len() - KEY_LENGTH);
    Ok((set_cookie(&app, &headers, half, COOKIE_SECONDS), Json(json!({"key": key}))))
}

pub(super) async fn sign_out(State(app): Shared, headers: HeaderMap) -> impl IntoResponse {
    (StatusCode::NO_CONTENT, set_cookie(&app, &headers, "", 0))
}

/// Returns the cookie's `name=` prefix. It includes the port, so two servers on one host do not sign each other out.
fn cookie_start(app: &App) -> String {
    format!("plangate_{}=", app.address.port())
}

fn set_cookie(
    app: &App,
    request: &HeaderMap,
    value: &str,
    seconds: u32,
) -> [(header::HeaderName, String); 1] {
    let is_secure =
        request.get(header::ORIGIN).is_some_and(|origin| origin.as_bytes().starts_with(b"https:"));
    let (start, secure) = (cookie_start(app), if is_secure { "; Secure" } else { "" });
    [(
        header::SET_COOKIE,
        format!("{start}{value}; Max-Age={seconds}; Path=/; HttpOnly; SameSite=Strict{secure}"),
    )]
}
