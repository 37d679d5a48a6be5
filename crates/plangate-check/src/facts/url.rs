//! Where a URL really leads.

use std::net::{IpAddr, Ipv4Addr};

use url::{Host, Url};

use super::UNKNOWN;

const LOCAL_NAMES: &[&str] =
    &["localhost", "localdomain", "local", "internal", "lan", "ip6-localhost", "home.arpa"];
/// Services that answer with whatever address the name spells out.
const WILDCARD_DNS: &[&str] = &[".nip.io", ".sslip.io", ".xip.io"];
const LOOPBACK_DNS: &[&str] = &["localtest.me", "lvh.me"];

/// What a URL names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Destination {
    Host(Host),
    /// A `file:` URL, and its path.
    File(String),
    /// The host waits for a value.
    Unknown,
    /// It is meant to name a host, and no parser would agree which.
    Unreadable,
}

/// The scheme of a text that starts as `scheme://`, or as `file:/`.
pub(crate) fn scheme(text: &str) -> Option<&str> {
    let length =
        text.bytes().take(32).position(|byte| !byte.is_ascii_alphanumeric() && !b"+-.".contains(&byte))?;
    let (scheme, rest) = text.split_at(length);
    let is_special = ["file", "http", "https"].iter().any(|special| scheme.eq_ignore_ascii_case(special));
    (length > 1 && (rest.starts_with("://") || is_special && rest.starts_with(':'))).then_some(scheme)
}

/// Every place that some client would take `text` to name: none for a relative URL, two where they differ.
pub(crate) fn destinations(text: &str) -> Vec<Destination> {
    let text = text.trim().replace(['\t', '\n', '\r'], "");
    let text = ["jdbc:", "view-source:"].iter().find_map(|prefix| text.strip_prefix(prefix)).unwrap_or(&text);
    let (scheme, rest) = match scheme(text) {
        Some(scheme) => (scheme, &text[scheme.len() + 1..]),
        None if starts_with_host(text) => ("http", text),
        None => return Vec::new(),
    };
    if scheme.eq_ignore_ascii_case("file") {
        let path = Url::parse(text).map_or_else(|_| rest.to_owned(), |url| url.path().to_owned());
        let path = percent_encoding::percent_decode_str(&path).decode_utf8_lossy();
        let on_drive = path.strip_prefix('/').filter(|below| below.as_bytes().get(1) == Some(&b':'));
        return vec![Destination::File(on_drive.unwrap_or(&path).to_owned())];
    }
    let is_web = scheme.len() <= 5 && scheme.to_ascii_lowercase().starts_with("http");
    let rest =
        if is_web { rest.trim_start_matches(['/', '\\']) } else { rest.strip_prefix("//").unwrap_or(rest) };
    // Browsers end the host at a backslash, and most other clients do not.
    let mut found: Vec<_> = [&['/', '?', '#', '\\'][..], &['/', '?', '#']]
        .iter()
        .map(|ends| rest.split(*ends).next().unwrap_or_default())
        .filter(|authority| is_web || !authority.is_empty())
        .map(authority)
        .collect();
    found.dedup();
    found
}

fn starts_with_host(text: &str) -> bool {
    let first = text.strip_prefix("//").unwrap_or(text).split(['/', '?', '#']).next().unwrap_or_default();
    let has_port = first.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    let is_opaque = first.contains(':') && !has_port && !first.starts_with('[') && !first.contains('@')
        || first.starts_with("mailto:");
    let names_host = first.contains(['.', '[', UNKNOWN])
        || has_port
        || first.eq_ignore_ascii_case("localhost")
        || text.starts_with("//");
    names_host && !is_opaque && !first.starts_with('.') && !first.contains(' ')
}

fn authority(authority: &str) -> Destination {
    let host_and_port = authority.rsplit('@').next().unwrap_or_default();
    let host = match host_and_port.find(']') {
        Some(end) => &host_and_port[..=end],
        None => host_and_port.split([':', ';']).next().unwrap_or_default(),
    };
    if host.contains(UNKNOWN) {
        return Destination::Unknown;
    }
    match Host::parse(host.trim_end_matches('.')) {
        Ok(host) if !host.to_string().contains(['$', '{', '`']) => Destination::Host(host),
        _ => Destination::Unreadable,
    }
}

/// Whether an entry of `allow_hosts` covers `host`.
pub(crate) fn host_matches(entry: &str, host: &str) -> bool {
    entry == host || entry.strip_prefix('*').is_some_and(|suffix| host.ends_with(suffix))
}

/// Whether a host is this machine or its own network.
pub(crate) fn is_internal(host: &Host) -> bool {
    match host {
        Host::Ipv4(address) => is_internal_address((*address).into()),
        Host::Ipv6(address) => is_internal_address((*address).into()),
        Host::Domain(name) => {
            let is_under = |domain: &&str| {
                name.strip_suffix(domain).is_some_and(|own| own.is_empty() || own.ends_with('.'))
            };
            let spelt = WILDCARD_DNS.iter().find_map(|service| {
                let parts: Vec<&str> = name.strip_suffix(service)?.rsplit(['.', '-']).take(4).collect();
                parts.into_iter().rev().collect::<Vec<_>>().join(".").parse::<Ipv4Addr>().ok()
            });
            LOCAL_NAMES.iter().chain(LOOPBACK_DNS).any(is_under)
                || spelt.is_some_and(|address| is_internal_address(address.into()))
        }
    }
}

pub(crate) fn is_loopback(host: &Host) -> bool {
    match host {
        Host::Ipv4(address) => address.is_loopback() || address.is_unspecified(),
        Host::Ipv6(address) => address.to_canonical().is_loopback(),
        Host::Domain(name) => name == "localhost" || name.ends_with(".localhost"),
    }
}

pub(crate) fn is_internal_address(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => {
            let is_shared_or_unspecified = matches!(address.octets(), [100, 64..=127, ..] | [0, ..]);
            address.is_loopback()
                || address.is_private()
                || address.is_link_local()
                || is_shared_or_unspecified
        }
        IpAddr::V6(address) => {
            let is_nat64 = address.segments()[..2] == [0x64, 0xff9b];
            let embedded = address.to_ipv4().or(is_nat64.then(|| Ipv4Addr::from(address.to_bits() as u32)));
            address.is_unique_local()
                || address.is_unicast_link_local()
                || embedded.is_some_and(|inner| is_internal_address(inner.into()))
        }
    }
}
