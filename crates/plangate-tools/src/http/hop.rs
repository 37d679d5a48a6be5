//! One HTTP request of a call, and how a redirect turns it into the next.

use plangate_check::{HttpBody, HttpCall, numbers};
use reqwest::header::{CONTENT_TYPE, HOST, HeaderMap, HeaderValue, LOCATION};
use reqwest::{Method, Response, StatusCode};
use url::Url;

use super::client::origin;
use super::{header_map, only_reads, parse_url};
use crate::{Mask, ToolRequest};

/// The headers that follow a redirect to another origin. Any other may be a credential (`X-Api-Key`).
const HARMLESS_HEADERS: [&str; 6] =
    ["accept", "accept-language", "content-type", "idempotency-key", "range", "user-agent"];

/// These say where a request ends, so only the client may set them.
const FRAMING_HEADERS: [&str; 2] = ["content-length", "transfer-encoding"];

pub(super) struct Hop {
    pub(super) method: Method,
    pub(super) url: Url,
    pub(super) headers: HeaderMap,
    pub(super) body: Option<String>,
}

impl Hop {
    pub(super) fn first(call: &HttpCall<'_>, request: ToolRequest<'_>) -> Result<Self, String> {
        let (url, mut headers) = (parse_url(call.url, None)?, headers(call, request)?);
        let method = call.method.parse().map_err(|_| "the parameter `method` is not an HTTP method")?;
        // A redirect resends any read, which would repeat the overriding method's effect.
        if let Some(name) = call.method_header().filter(|_| only_reads(&method)) {
            return Err(format!("a {method} cannot carry `{name}`: give the real `method`, or POST"));
        }
        let body = call.body.map(|body| match body {
            HttpBody::Text(text) => text.to_owned(),
            HttpBody::Json(value) => {
                headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static("application/json"));
                numbers::to_json(value)
            }
        });
        // Some servers refuse these methods without a `Content-Length`.
        if body.is_none() && [Method::POST, Method::PUT, Method::PATCH].contains(&method) {
            headers.insert("content-length", 0.into());
        }
        Ok(Self { method, url, headers, body })
    }

    /// Whether a redirect with `status` can mean that the server has acted on this request.
    pub(super) fn was_taken(&self, status: StatusCode) -> bool {
        !only_reads(&self.method) && matches!(status.as_u16(), 302 | 303)
    }

    pub(super) fn redirected(mut self, response: &Response, mask: Mask<'_>) -> Result<Self, String> {
        let (status, location) = (response.status(), response.headers().get(LOCATION));
        let location = location.ok_or_else(|| format!("the server answered {status}, with no `Location`"))?;
        let escape =
            |&byte: &u8| if byte.is_ascii() { char::from(byte).into() } else { format!("%{byte:02X}") };
        let location: String = location.as_bytes().iter().map(escape).collect();
        let url =
            parse_url(&location, Some(&self.url)).map_err(|error| format!("a redirect failed: {error}"))?;
        match (status.as_u16(), &self.method) {
            (307 | 308, _) | (_, &Method::GET | &Method::HEAD) => {}
            (303, _) | (302, &Method::POST) => {
                self.method = Method::GET;
                self.body = None;
                self.headers.remove(CONTENT_TYPE);
            }
            // Resending could repeat the effect, and switching to GET could report one that never happened.
            (_, method) => {
                return Err(format!("the server answered {status}, which {method} does not follow"));
            }
        }
        if url.origin() != self.url.origin() {
            let has_secret = |text: &str| mask(text) != text;
            if self.body.as_deref().is_some_and(has_secret) && !is_upgrade(&self.url, &url) {
                return Err(format!("a redirect to {} was refused: the body holds a secret", origin(&url)));
            }
            let kept = self.headers.iter().filter(|(name, value)| {
                HARMLESS_HEADERS.contains(&name.as_str())
                    && !has_secret(&String::from_utf8_lossy(value.as_bytes()))
            });
            self.headers = kept.map(|(name, value)| (name.clone(), value.clone())).collect();
        }
        Ok(Self { url, ..self })
    }
}

pub(super) fn is_redirect(response: &Response) -> bool {
    matches!(response.status().as_u16(), 301 | 302 | 303 | 307 | 308)
}

/// Whether a redirect only goes from HTTP to HTTPS, on one host and the usual ports.
fn is_upgrade(from: &Url, to: &Url) -> bool {
    to.scheme() == "https" && from.host() == to.host() && from.port().or(to.port()).is_none()
}

/// Applies the URL guard to a `Host` header, because it selects among the sites that share one address.
fn check_host(value: &HeaderValue, request: ToolRequest<'_>) -> Result<(), String> {
    let is_plain = |host: &&str| !host.contains(['@', '/', '\\', '?', '#', '%', '\t']);
    let url =
        value.to_str().ok().filter(is_plain).and_then(|host| Url::parse(&format!("http://{host}")).ok());
    let url = url.ok_or("the `Host` header must be a host, with or without a port")?;
    (request.url_guard)(&url, None).map_err(|reason| format!("the `Host` header was refused: {reason}"))
}

fn headers(call: &HttpCall<'_>, request: ToolRequest<'_>) -> Result<HeaderMap, String> {
    let mut headers = header_map(call.headers.iter().map(|(name, value)| (name, value)))?;
    headers.get_all(HOST).iter().try_for_each(|host| check_host(host, request))?;
    for name in FRAMING_HEADERS {
        headers.remove(name);
    }
    let key =
        HeaderValue::try_from(request.idempotency_key).map_err(|_| "the idempotency key is not valid")?;
    headers.entry("idempotency-key").or_insert(key);
    if let Some(context) = request.traceparent.and_then(|context| HeaderValue::try_from(context).ok()) {
        headers.entry("traceparent").or_insert(context);
    }
    Ok(headers)
}
