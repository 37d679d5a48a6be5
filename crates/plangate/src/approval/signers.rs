//! Parses OpenSSH's `allowed_signers` file, and verifies signatures against it.

use std::path::Path;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use plangate_check::glob_matches;
use plangate_machine::{Decider, Signature, Time};
use ssh_key::{HashAlg, PublicKey, SshSig};

use super::NAMESPACE;
use crate::time::time_of;
use crate::{Error, Result, files};

pub(super) struct Signers(Vec<Signer>);

struct Signer {
    principals: String,
    key: PublicKey,
    /// False for a key limited to other namespaces, and for a certificate authority, which never signs requests.
    applies: bool,
    valid_after: Time,
    valid_before: Time,
}

impl Signers {
    pub fn read(path: &Path) -> Result<Self> {
        let text = files::read_signing_text(path)
            .map_err(|error| Error::system("read the signers")(std::io::Error::other(error.to_string())))?;
        let lines = text
            .lines()
            .map(str::trim)
            .zip(1..)
            .filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
        let signer = |(line, number)| {
            let expected = "expected `PRINCIPALS [OPTIONS] KEYTYPE KEY`";
            Signer::parse(line)
                .ok_or_else(|| Error::Signature(format!("{}:{number}: {expected}", path.display())))
        };
        lines.map(signer).collect::<Result<_>>().map(Self)
    }

    /// Verifies the signature `armored` over `text`, and returns the signer. Fails unless the key is allowed at `now`.
    pub fn verify(&self, text: &str, armored: &str, now: Time) -> Result<Decider> {
        let refuse = |reason: String| Error::Signature(reason);
        let signature = SshSig::from_pem(armored.trim())
            .map_err(|_| refuse("this is not an SSH signature".to_owned()))?;
        let key = signature.public_key().fingerprint(HashAlg::Sha256).to_string();
        let counts = |signer: &&Signer| {
            signer.key.key_data() == signature.public_key()
                && signer.applies
                && (signer.valid_after..=signer.valid_before).contains(&now)
        };
        let lines: Vec<_> = self.0.iter().filter(counts).collect();
        let signer =
            lines.first().ok_or_else(|| refuse(format!("the key {key} is not an allowed signer")))?;
        signer.key.verify(NAMESPACE, text.as_bytes(), &signature).map_err(|_| {
            refuse(format!(
                "the signature is not over this run's current request, in the namespace `{NAMESPACE}`"
            ))
        })?;
        Ok(Decider {
            // A key that is listed on several lines represents the principals of all those lines.
            name: lines.iter().map(|line| line.principals.as_str()).collect::<Vec<_>>().join(","),
            signature: Some(Signature { key, armored: armored.to_owned() }),
        })
    }
}

impl Signer {
    fn parse(line: &str) -> Option<Self> {
        let words = split_unquoted(line, char::is_whitespace);
        let key_at = |place: usize| PublicKey::from_openssh(&words.get(place..place + 2)?.join(" ")).ok();
        let (options, key) = key_at(1).map(|key| ("", key)).or_else(|| Some((*words.get(1)?, key_at(2)?)))?;
        let principals = words[0].trim_matches('"').to_owned();
        let mut signer = Self { principals, key, applies: true, valid_after: 0, valid_before: Time::MAX };
        for option in split_unquoted(options, |character| character == ',') {
            let (name, value) = option.split_once('=').unwrap_or((option, ""));
            let value = value.trim_matches('"');
            match name.to_ascii_lowercase().as_str() {
                "cert-authority" => signer.applies = false,
                "namespaces" => signer.applies &= names_ours(value),
                "valid-after" => signer.valid_after = parse_time(value)?,
                "valid-before" => signer.valid_before = parse_time(value)?,
                _ => return None,
            }
        }
        Some(signer)
    }
}

fn split_unquoted(text: &str, separates: impl Fn(char) -> bool) -> Vec<&str> {
    let mut is_quoted = false;
    let at_separator = |character| {
        is_quoted ^= character == '"';
        !is_quoted && separates(character)
    };
    text.split(at_separator).filter(|word| !word.is_empty()).collect()
}

fn names_ours(patterns: &str) -> bool {
    let excludes = |pattern: &str| {
        pattern.strip_prefix('!').is_some_and(|it| glob_matches(&it.replace('?', "*"), NAMESPACE))
    };
    patterns.split(',').any(|pattern| glob_matches(pattern, NAMESPACE)) && !patterns.split(',').any(excludes)
}

/// Parses `YYYYMMDD[HHMM[SS]]`, which is in local time unless it ends in `Z`.
fn parse_time(text: &str) -> Option<Time> {
    let (digits, zone) =
        text.strip_suffix(['Z', 'z']).map_or_else(|| (text, TimeZone::system()), |utc| (utc, TimeZone::UTC));
    let padded = matches!(digits.len(), 8 | 12 | 14).then(|| format!("{digits:0<14}"))?;
    zone.to_timestamp(DateTime::strptime("%Y%m%d%H%M%S", padded).ok()?).ok().map(time_of)
}
