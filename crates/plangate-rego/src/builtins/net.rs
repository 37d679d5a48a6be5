//! The `net.cidr_*` built-ins. As in Go, an IPv4-mapped address such as `::ffff:10.0.0.1` is treated as IPv4.

use std::net::IpAddr;

use ipnet::IpNet;
use regorus::Value;

use super::{Fault, Outcome, string};

fn range(value: &Value) -> Outcome<IpNet> {
    let (address, prefix) = string(value)?.split_once('/').ok_or(Fault::Unusable)?;
    let (Ok(address), Ok(prefix)) = (address.parse::<IpAddr>(), prefix.parse::<u8>()) else {
        return Err(Fault::Unusable);
    };
    let unmapped = address.to_canonical();
    let range = match prefix.checked_sub(96) {
        Some(prefix) if unmapped != address => IpNet::new(unmapped, prefix),
        _ => IpNet::new(address, prefix),
    };
    range.map_err(|_| Fault::Unusable)
}

pub(super) fn contains(arguments: &[Value]) -> Outcome {
    let inner = match string(&arguments[1])?.parse::<IpAddr>() {
        Ok(address) => address.to_canonical().into(),
        Err(_) => range(&arguments[1])?,
    };
    Ok(range(&arguments[0])?.contains(&inner).into())
}

pub(super) fn intersects(arguments: &[Value]) -> Outcome {
    let (left, right) = (range(&arguments[0])?, range(&arguments[1])?);
    Ok((left.contains(&right) || right.contains(&left)).into())
}

pub(super) fn is_valid(arguments: &[Value]) -> Outcome {
    Ok(range(&arguments[0]).is_ok().into())
}
