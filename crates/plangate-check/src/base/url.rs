//! Works out the host or file that a URL points to.

use plangate_shell::UNKNOWN;
use url::{Host, Url};

use super::tables::URL_WRAPPERS;

const HOST_ENDS: &[char] = &['/', '?', '#'];
/// Browsers end the host at a backslash too, and most other clients do not.
const HOST_ENDS_IN_BROWSERS: &[char] = &['/', '?', '#', '\\'];

/// What a URL names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Destination {
    Host(Host),
    /// A `file:` URL, and its path.
    File(String),
    /// The host depends on a value that is not known yet.
    Unknown,
    /// The URL should have a host, but it cannot be parsed reliably.
    Unreadable,
}

/// Whether `text` is a URL, and not a sentence that starts with one.
pub(crate) fn looks_like_url(text: &str) -> bool {
    let Some((_, rest)) = split_scheme(unwrapped(text)) else { return false };
    let until_a_space = rest.split_once(char::is_whitespace).map(|(start, _)| start);
    until_a_space.is_none_or(|start| start.trim_matches('/').contains('/') && !text.contains('\n'))
}

/// Returns each destination that a client might read from `text`: none for a relative URL, two if clients disagree.
pub(crate) fn destinations(text: &str) -> Vec<Destination> {
    let text = text.trim().replace(['\t', '\n', '\r'], "");
    let text = unwrapped(&text);
    let after_slashes = match split_scheme(text) {
        Some((scheme, rest)) if scheme.eq_ignore_ascii_case("file") => return vec![file(text, rest)],
        Some((scheme, rest)) if is_web(scheme) => rest.trim_start_matches(['/', '\\']),
        Some((_, rest)) => match rest.strip_prefix("//").filter(|rest| !up_to(rest, HOST_ENDS).is_empty()) {
            Some(rest) => rest,
            None => return Vec::new(),
        },
        None if starts_with_host(text) => text.trim_start_matches(['/', '\\']),
        None => return Vec::new(),
    };
    let mut found =
        Vec::from([HOST_ENDS_IN_BROWSERS, HOST_ENDS].map(|ends| host(up_to(after_slashes, ends))));
    found.dedup();
    found
}

/// Returns the path, without the query. The scheme or host may be missing or not known yet.
pub(crate) fn route(url: &str) -> &str {
    let url = up_to(url, &['?', '#']);
    match url.split_once("//").filter(|(scheme, _)| !scheme.contains('/')) {
        Some((_, rest)) => after_host(rest),
        None if starts_with_host(url) => after_host(url),
        None => url,
    }
}

fn after_host(text: &str) -> &str {
    text.split_once('/').map_or("", |(_, route)| route)
}

fn unwrapped(text: &str) -> &str {
    URL_WRAPPERS.iter().find_map(|wrapper| text.strip_prefix(wrapper)).unwrap_or(text)
}

/// Splits off the scheme. Only `file:`, `http:` and `https:` may omit the `//`.
fn split_scheme(text: &str) -> Option<(&str, &str)> {
    let length =
        text.bytes().take(32).position(|byte| !byte.is_ascii_alphanumeric() && !b"+-.".contains(&byte))?;
    let (scheme, rest) = (&text[..length], text[length..].strip_prefix(':')?);
    let is_scheme = rest.starts_with("//") || is_web(scheme) || scheme.eq_ignore_ascii_case("file");
    (length > 1 && is_scheme).then_some((scheme, rest))
}

fn is_web(scheme: &str) -> bool {
    scheme.eq_ignore_ascii_case("http") || scheme.eq_ignore_ascii_case("https")
}

fn up_to<'t>(text: &'t str, ends: &[char]) -> &'t str {
    text.split(ends).next().unwrap_or_default()
}

fn file(url: &str, after_scheme: &str) -> Destination {
    let parsed = Url::parse(url);
    let path = percent_encoding::percent_decode_str(parsed.as_ref().map_or(after_scheme, Url::path))
        .decode_utf8_lossy();
    let on_drive = path.strip_prefix('/').filter(|below| below.as_bytes().get(1) == Some(&b':'));
    Destination::File(on_drive.unwrap_or(&path).to_owned())
}

/// Whether schemeless text starts with a host, like `example.com/a` or `db:5432` and unlike `docs/a` or `tel:+1`.
fn starts_with_host(text: &str) -> bool {
    let first = up_to(text.strip_prefix("//").unwrap_or(text), HOST_ENDS);
    if first.starts_with('.') || first.starts_with("mailto:") || first.contains(' ') {
        return false;
    }
    match first.split_once(':') {
        _ if first.starts_with('[') => true,
        Some((name, port)) if !first.contains('@') => {
            port.parse::<u16>().is_ok() || name.contains('.') && port.starts_with(UNKNOWN)
        }
        _ => {
            first.contains(['.', '[', ':', UNKNOWN])
                || first.eq_ignore_ascii_case("localhost")
                || text.starts_with("//")
        }
    }
}

/// The host in `user:password@host:port`.
fn host(authority: &str) -> Destination {
    let host_and_port = authority.rsplit('@').next().unwrap_or_default();
    let host = match host_and_port.find(']') {
        Some(end) => &host_and_port[..=end],
        None => up_to(host_and_port, &[':', ';']),
    };
    if host.contains(UNKNOWN) {
        return Destination::Unknown;
    }
    match Host::parse(host.trim_end_matches('.')) {
        Ok(Host::Domain(name)) if name.contains(['$', '{', '`']) => Destination::Unreadable,
        Ok(host) => Destination::Host(host),
        Err(_) => Destination::Unreadable,
    }
}
