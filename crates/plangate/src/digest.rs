//! SHA-256, over bytes and over JSON, and random bytes.

use std::io;

use plangate_check::json;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::{Error, Result};

pub(crate) type Hash = [u8; 32];

/// Hashes the concatenation of `parts`.
pub(crate) fn hash(parts: &[&[u8]]) -> Hash {
    parts.iter().fold(Sha256::new(), Sha256::chain_update).finalize().into()
}

/// Returns the hash of a value's canonical JSON, in hex.
pub(crate) fn digest(value: &Value) -> String {
    hex(&hash(&[json::canonical(value).as_bytes()]))
}

pub(crate) fn random<const LENGTH: usize>() -> Result<[u8; LENGTH]> {
    let mut bytes = [0; LENGTH];
    getrandom::fill(&mut bytes)
        .map_err(|error| Error::system("get random bytes")(io::Error::other(error.to_string())))?;
    Ok(bytes)
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}
