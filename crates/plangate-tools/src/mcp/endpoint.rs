//! The streamable HTTP transport. It sends each message once, and only to the server's own origin.

use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

use reqwest::header::{
    ACCEPT, CONTENT_TYPE, HeaderMap, HeaderValue, LOCATION, RETRY_AFTER, WWW_AUTHENTICATE,
};
use reqwest::{Client, Method, Response};
use serde_json::Value;
use url::Url;

use super::listener::Listener;
use super::message::{self, RpcMessage, RpcResult};
use super::sse::{EVENT_STREAM, Events, is_event_stream};
use super::trouble::Trouble;
use crate::{MAX_RESULT_BYTES, http};

const SESSION: &str = "mcp-session-id";
const OAUTH: &str = "it asks for an OAuth sign-in, which plangate does not do itself. Give it a token in `headers`, or \
    reach it through a bridge that signs in: `command: npx` with `args: [-y, mcp-remote, URL]`";
const MAX_REDIRECTS: usize = 5;

/// The wait before a stream is opened again, unless the server names one.
const PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

pub(super) struct Endpoint {
    client: Client,
    /// Where the last redirect led.
    url: Mutex<Url>,
    session: OnceLock<HeaderValue>,
    /// The version of the protocol, once it is agreed.
    pub(super) version: OnceLock<&'static str>,
    listener: Listener,
    has_credentials: bool,
}

impl Endpoint {
    pub(super) fn new(
        url: &str,
        headers: &BTreeMap<String, String>,
        listener: Listener,
    ) -> Result<Self, String> {
        let url = http::parse_url(url, None)?;
        // With no pool, a stale connection cannot turn a call that never arrived into an unknown outcome.
        let builder =
            http::builder(&url)?.default_headers(http::header_map(headers.iter())?).pool_max_idle_per_host(0);
        let client = builder.build().map_err(|error| http::describe(&error))?;
        Ok(Self {
            client,
            url: Mutex::new(url),
            session: OnceLock::new(),
            version: OnceLock::new(),
            listener,
            has_credentials: headers.keys().any(|name| name.eq_ignore_ascii_case("authorization")),
        })
    }

    pub(super) fn has_session(&self) -> bool {
        self.session.get().is_some()
    }

    pub(super) async fn request(&self, id: u64, request: &Value, headers: HeaderMap) -> RpcResult {
        let response = self.post(request, headers).await?;
        if let Some(session) = response.headers().get(SESSION).filter(|_| request["method"] == "initialize") {
            self.session.get_or_init(|| session.clone());
        }
        if is_event_stream(&response) {
            return self.follow(id, response).await;
        }
        let answer = self.answer_in(&body_of(response).await?, Some(id)).await;
        answer.unwrap_or_else(|| Err(Trouble::Lost("it did not answer as an MCP server".into())))
    }

    /// Gives the response if its status is a success.
    pub(super) async fn post(&self, message: &Value, mut headers: HeaderMap) -> Result<Response, Trouble> {
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        self.send(Method::POST, headers, Some(plangate_check::numbers::to_json(message))).await
    }

    /// Listens for notifications until dropped, on the stream of `subscription` or else on the session's GET stream.
    pub(super) async fn listen(&self, subscription: Option<(Value, HeaderMap)>) {
        let mut pause = PAUSE;
        loop {
            let opened = match &subscription {
                Some((request, headers)) => self.post(request, headers.clone()).await,
                None => self.get_stream(None).await,
            };
            match opened {
                Ok(mut response) if is_event_stream(&response) => {
                    let mut events = Events::default();
                    while let Ok(Some(data)) = events.next(&mut response).await {
                        self.answer_in(&data, None).await;
                    }
                }
                Ok(_) | Err(Trouble::Status { status: ..=499 | 501, .. }) => return,
                Err(_) => {}
            }
            // The server may have restarted, or changed its tools while nobody listened.
            self.listener.note_change();
            tokio::time::sleep(pause).await;
            self.listener.note_change();
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    pub(super) async fn end_session(&self) {
        if self.has_session() {
            let _ = self.send(Method::DELETE, HeaderMap::new(), None).await;
        }
    }

    /// Reads a request's event stream until its response. A stream that ends early is resumed without resending.
    async fn follow(&self, id: u64, mut response: Response) -> RpcResult {
        let mut events = Events::default();
        loop {
            while let Some(data) = events.next(&mut response).await? {
                if let Some(answer) = self.answer_in(&data, Some(id)).await {
                    return answer;
                }
            }
            let ended = || Trouble::Lost("its stream ended with no answer".into());
            let last_id = events.last_id.clone().ok_or_else(ended)?;
            tokio::time::sleep(events.retry.unwrap_or(PAUSE)).await;
            response = self.get_stream(Some(last_id)).await.ok().filter(is_event_stream).ok_or_else(ended)?;
        }
    }

    /// Handles the messages in `bytes`, and returns the response to the request `awaited` if it is among them.
    async fn answer_in(&self, bytes: &[u8], awaited: Option<u64>) -> Option<RpcResult> {
        let mut found = None;
        for message in message::read(bytes) {
            match message {
                RpcMessage::Answer(id, answer) if id.is_none() || id == awaited => found = Some(answer),
                RpcMessage::Answer(..) => {}
                RpcMessage::Unasked(message) => {
                    if let Some(reply) = self.listener.hear(message) {
                        let _ = self.post(&reply.await, HeaderMap::new()).await;
                    }
                }
            }
        }
        found
    }

    async fn get_stream(&self, after: Option<HeaderValue>) -> Result<Response, Trouble> {
        let mut headers = HeaderMap::from_iter([(ACCEPT, HeaderValue::from_static(EVENT_STREAM))]);
        if let Some(after) = after {
            headers.insert("last-event-id", after);
        }
        self.send(Method::GET, headers, None).await
    }

    async fn send(
        &self,
        method: Method,
        mut headers: HeaderMap,
        body: Option<String>,
    ) -> Result<Response, Trouble> {
        if let Some(session) = self.session.get() {
            headers.insert(SESSION, session.clone());
        }
        if let Some(version) = self.version.get() {
            headers.insert("mcp-protocol-version", HeaderValue::from_static(version));
        }
        let mut url = self.url.lock().unwrap_or_else(PoisonError::into_inner).clone();
        for hops in 0..=MAX_REDIRECTS {
            let mut request = self.client.request(method.clone(), url.clone()).headers(headers.clone());
            if let Some(body) = &body {
                request = request.body(body.clone());
            }
            let response = request.send().await.map_err(|error| broken(&error))?;
            match response.status().as_u16() {
                // Only these two redirects guarantee that the server has not acted on the request.
                307 | 308 => url = redirected(&url, &response).map_err(Trouble::Unsent)?,
                200..300 => {
                    if hops > 0 && method == Method::POST {
                        *self.url.lock().unwrap_or_else(PoisonError::into_inner) = url;
                    }
                    return Ok(response);
                }
                401 if asks_for_oauth(&response, self.has_credentials) => {
                    return Err(Trouble::Unsent(OAUTH.to_owned()));
                }
                _ => return Err(status_of(response).await),
            }
        }
        Err(Trouble::Unsent(format!("it redirected more than {MAX_REDIRECTS} times")))
    }
}

/// Whether a 401 asks for an OAuth sign-in. If we sent a token, it only means that the token is wrong.
fn asks_for_oauth(response: &Response, has_credentials: bool) -> bool {
    let challenge = response.headers().get(WWW_AUTHENTICATE).and_then(|value| value.to_str().ok());
    !has_credentials
        && challenge.is_some_and(|challenge| challenge.to_ascii_lowercase().starts_with("bearer"))
}

fn redirected(from: &Url, response: &Response) -> Result<Url, String> {
    let location = response.headers().get(LOCATION).and_then(|location| location.to_str().ok());
    let mut to = http::parse_url(location.ok_or("it redirected with no `Location`")?, Some(from))?;
    if to.origin() != from.origin() {
        let origin = to.origin().ascii_serialization();
        return Err(format!(
            "it redirected to another origin, {origin}: put that in its `url` if it is meant"
        ));
    }
    let _ = (to.set_username(from.username()), to.set_password(from.password()));
    Ok(to)
}

async fn status_of(response: Response) -> Trouble {
    let status = response.status().as_u16();
    let retry_after =
        response.headers().get(RETRY_AFTER).and_then(|wait| http::retry_after(wait.to_str().ok()?));
    let body = body_of(response).await.unwrap_or_default();
    let error = message::read(&body).into_iter().find_map(|message| match message {
        RpcMessage::Answer(_, Err(Trouble::Error(error))) => Some(error),
        _ => None,
    });
    Trouble::Status { status, retry_after, error }
}

async fn body_of(mut response: Response) -> Result<Vec<u8>, Trouble> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|error| broken(&error))? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_RESULT_BYTES {
            return Err(message::too_large());
        }
    }
    Ok(body)
}

fn broken(error: &reqwest::Error) -> Trouble {
    if error.is_connect() {
        Trouble::Unsent(format!("cannot connect ({})", http::describe(error)))
    } else {
        Trouble::Lost(format!("the connection was lost ({})", http::describe(error)))
    }
}
