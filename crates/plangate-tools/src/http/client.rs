//! HTTP clients that do only what they are told: no redirect or retry.

use std::net::SocketAddr;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, ClientBuilder};
use rustls::{ClientConfig, ConfigBuilder, RootCertStore, WantsVerifier};
use rustls_platform_verifier::BuilderVerifierExt;
use url::{Host, Url};

use crate::UrlGuard;
use crate::text::causes;

pub(super) const CONNECT_LIMIT: Duration = Duration::from_secs(30);

const MAX_HEADERS: usize = 1000;

/// Built once, and only for `https`: loading the system's certificates takes milliseconds.
static TLS: LazyLock<Result<ClientConfig, rustls::Error>> =
    LazyLock::new(|| Ok(tls_builder()?.with_platform_verifier()?.with_no_client_auth()));

#[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds far faster than aws-lc")]
fn tls_builder() -> Result<ConfigBuilder<ClientConfig, WantsVerifier>, rustls::Error> {
    ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()))
        .with_safe_default_protocol_versions()
}

/// Returns a client builder for use with `url` only. It uses the proxy that the environment names.
pub(crate) fn builder(url: &Url) -> Result<ClientBuilder, String> {
    let tls = match url.scheme() {
        "https" => TLS.clone(),
        _ => {
            tls_builder().map(|tls| tls.with_root_certificates(RootCertStore::empty()).with_no_client_auth())
        }
    };
    Ok(Client::builder()
        .tls_backend_preconfigured(tls.map_err(|error| format!("cannot set up TLS: {error}"))?)
        .user_agent(concat!("plangate/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .connect_timeout(CONNECT_LIMIT))
}

/// A client that can reach only those addresses of `url` that `guard` allows.
///
/// Each request has its own. A pooled connection would go round the guard, and one that went stale would
/// turn a request that never arrived into an unknown outcome.
pub(super) async fn guarded(url: &Url, guard: &UrlGuard, limit: Duration) -> Result<Client, String> {
    let started = Instant::now();
    let found =
        tokio::time::timeout(limit, addresses(url)).await.unwrap_or_else(|elapsed| Err(elapsed.into()));
    let mut addresses = found.map_err(|error| format!("cannot find {}: {error}", origin(url)))?;
    let mut refusal = String::from("it has no address");
    addresses.retain(|address| {
        guard(url, Some(address.ip().to_canonical())).map_err(|reason| refusal = reason).is_ok()
    });
    if addresses.is_empty() {
        return Err(format!("the request to {} was refused: {refusal}", origin(url)));
    }
    // A proxy would choose the address itself.
    let mut builder = builder(url)?.no_proxy().connect_timeout(limit.saturating_sub(started.elapsed()));
    if let Some(domain) = url.domain() {
        builder = builder.resolve_to_addrs(domain, &addresses);
    }
    builder.build().map_err(|error| describe(&error))
}

/// Posts to a URL that the operator configured, and returns the response status. Errors never quote the URL.
pub async fn post(
    url: &str,
    headers: &[(String, String)],
    body: Vec<u8>,
    limit: Duration,
) -> Result<u16, String> {
    let url = parse_url(url, None)?;
    let client = builder(&url)?.timeout(limit).build().map_err(|error| describe(&error))?;
    let request = client.post(url).headers(header_map(headers.iter().map(|(name, value)| (name, value)))?);
    Ok(request.body(body).send().await.map_err(|error| describe(&error))?.status().as_u16())
}

async fn addresses(url: &Url) -> std::io::Result<Vec<SocketAddr>> {
    let port = url.port_or_known_default().unwrap_or_default();
    Ok(match url.host() {
        Some(Host::Domain(domain)) => tokio::net::lookup_host((domain, port)).await?.collect(),
        Some(Host::Ipv4(address)) => vec![(address, port).into()],
        Some(Host::Ipv6(address)) => vec![(address, port).into()],
        None => Vec::new(),
    })
}

/// `text` as an `http` or `https` URL, which may be relative to `base`.
pub(crate) fn parse_url(text: &str, base: Option<&Url>) -> Result<Url, String> {
    let url = Url::options()
        .base_url(base)
        .parse(text)
        .map_err(|error| format!("the URL is not valid: {error}"))?;
    match url.scheme() {
        "http" | "https" => Ok(url),
        _ => Err("the URL must start with http:// or https://".into()),
    }
}

/// Refuses a name or value that could end its header and start another.
pub(crate) fn header_map(
    pairs: impl Iterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
) -> Result<HeaderMap, String> {
    let mut headers = HeaderMap::new();
    for (name, value) in pairs {
        if headers.len() == MAX_HEADERS {
            return Err(format!("there are more than {MAX_HEADERS} headers"));
        }
        let name = name.as_ref();
        let invalid = || format!("the header {name:?} is not valid");
        let name = HeaderName::try_from(name).map_err(|_| invalid())?;
        let value = HeaderValue::try_from(value.as_ref()).map_err(|_| invalid())?;
        headers.append(name, value);
    }
    Ok(headers)
}

/// The part of a URL that errors may show. The rest may hold a secret, encoded so that the caller could not mask it.
pub(super) fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

/// The root cause of `error`, without the URL that reqwest adds.
pub(crate) fn describe(error: &reqwest::Error) -> String {
    causes(error).skip(1).last().map_or_else(|| "the request failed".into(), ToString::to_string)
}
