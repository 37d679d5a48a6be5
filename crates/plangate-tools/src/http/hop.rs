//! One HTTP request of a call, and what a redirect makes of it.

use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue, LOCATION};
use reqwest::{Method, Response, StatusCode};
use serde_json::Value;
use url::Url;

use super::{header_map, method, only_reads, parse_url};
use crate::request::{optional, required_text};
use crate::text::text_of;
use crate::{Failure, Request};

/// The headers that follow a redirect to another origin. Any other may be a credential (`X-Api-Key`).
const HARMLESS_HEADERS: [&str; 6] =
    ["accept", "accept-language", "content-type", "idempotency-key", "range", "user-agent"];

/// These say where a request ends, so only the client may set them.
const FRAMING_HEADERS: [&str; 2] = ["content-length", "transfer-encoding"];

/// Many servers take the method from one of these, in place of the request's own.
const METHOD_HEADERS: [&str; 3] = ["x-http-method", "x-http-method-override", "x-method-override"];

pub(super) struct Hop {
    pub(super) method: Method,
    pub(super) url: Url,
    pub(super) headers: HeaderMap,
    pub(super) body: Option<String>,
}

impl Hop {
    pub(super) fn first(request: Request<'_>) -> Result<Self, Failure> {
        let parameters = request.parameters;
        let url = parse_url(required_text(parameters, "url")?, None).map_err(Failure::unsent)?;
        let mut headers = headers(request).map_err(Failure::unsent)?;
        let (body, is_json) = match (optional(parameters, "json"), optional(parameters, "body")) {
            (Some(_), Some(_)) => return Err(Failure::unsent("give `json` or `body`, not both")),
            (Some(json), None) => (Some(json.to_string()), true),
            (None, Some(body)) => (Some(text_of(body).into_owned()), !body.is_string()),
            (None, None) => (None, false),
        };
        if is_json {
            headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static("application/json"));
        }
        let method = method(parameters)?;
        // It was checked and approved as a read, and would be repeated as one.
        if let Some(name) =
            METHOD_HEADERS.into_iter().find(|name| only_reads(&method) && headers.contains_key(*name))
        {
            return Err(Failure::unsent(format!(
                "a {method} cannot carry `{name}`: give the real `method`, or POST"
            )));
        }
        // Some servers refuse these methods unless they say how long their body is.
        if body.is_none() && [Method::POST, Method::PUT, Method::PATCH].contains(&method) {
            headers.insert("content-length", 0.into());
        }
        Ok(Self { method, url, headers, body })
    }

    /// Whether a redirect with `status` can mean that the server has acted on this request.
    pub(super) fn was_taken(&self, status: StatusCode) -> bool {
        !only_reads(&self.method) && matches!(status.as_u16(), 302 | 303)
    }

    pub(super) fn redirected(mut self, response: &Response) -> Result<Self, String> {
        let (status, location) = (response.status(), response.headers().get(LOCATION));
        let location = location.ok_or_else(|| format!("the server answered {status}, with no `Location`"))?;
        let location = String::from_utf8_lossy(location.as_bytes());
        let url =
            parse_url(&location, Some(&self.url)).map_err(|error| format!("a redirect failed: {error}"))?;
        match (status.as_u16(), &self.method) {
            (307 | 308, _) | (_, &Method::GET | &Method::HEAD) => {}
            (303, _) | (302, &Method::POST) => {
                self.method = Method::GET;
                self.body = None;
                self.headers.remove(CONTENT_TYPE);
            }
            // Sending it again could repeat its effect, and sending a GET could report one that never was.
            (_, method) => {
                return Err(format!("the server answered {status}, which {method} does not follow"));
            }
        }
        if url.origin() != self.url.origin() {
            let kept = self.headers.iter().filter(|(name, _)| HARMLESS_HEADERS.contains(&name.as_str()));
            self.headers = kept.map(|(name, value)| (name.clone(), value.clone())).collect();
        }
        Ok(Self { url, ..self })
    }
}

pub(super) fn is_redirect(response: &Response) -> bool {
    matches!(response.status().as_u16(), 301 | 302 | 303 | 307 | 308)
}

fn headers(request: Request<'_>) -> Result<HeaderMap, String> {
    let mut headers = match optional(request.parameters, "headers") {
        None => HeaderMap::new(),
        Some(Value::Object(given)) => header_map(given.iter().map(|(name, value)| (name, text_of(value))))?,
        Some(_) => return Err("the parameter `headers` must be an object".into()),
    };
    for name in FRAMING_HEADERS {
        headers.remove(name);
    }
    let key =
        HeaderValue::try_from(request.idempotency_key).map_err(|_| "the idempotency key is not valid")?;
    headers.entry("idempotency-key").or_insert(key);
    Ok(headers)
}
