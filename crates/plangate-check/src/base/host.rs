//! Matches hosts against `allow_hosts`, and detects loopback and internal hosts.

use std::net::{IpAddr, Ipv4Addr};

use url::Host;

use super::tables::{LOCAL_DOMAINS, WILDCARD_DNS};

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
            LOCAL_DOMAINS.iter().any(|domain| is_under(name, domain))
                || spelt_address(name).is_some_and(|address| is_internal_address(address.into()))
        }
    }
}

/// Whether a host is this machine.
pub(crate) fn is_loopback(host: &Host) -> bool {
    match host {
        Host::Ipv4(address) => address.is_loopback() || address.is_unspecified(),
        Host::Ipv6(address) => address.to_canonical().is_loopback(),
        Host::Domain(name) => is_under(name, "localhost"),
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

fn is_under(name: &str, domain: &str) -> bool {
    name.strip_suffix(domain).is_some_and(|own| own.is_empty() || own.ends_with('.'))
}

/// Returns the IP address embedded in a wildcard DNS name such as `app.10-0-0-1.nip.io`.
fn spelt_address(name: &str) -> Option<Ipv4Addr> {
    let own = WILDCARD_DNS.iter().find_map(|service| name.strip_suffix(service))?;
    let mut octets = own.rsplit(['.', '-']).map(|part| part.parse::<u8>().ok());
    let [d, c, b, a] = [octets.next()??, octets.next()??, octets.next()??, octets.next()??];
    Some(Ipv4Addr::new(a, b, c, d))
}
