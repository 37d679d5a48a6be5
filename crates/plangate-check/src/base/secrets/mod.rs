//! Detects secrets by format or position, and searches for them by value once they are known.

mod decoded;
mod dump;
mod finder;
mod formats;
mod hiding;
mod literals;
mod mask;
mod position;
mod settings;
mod source;
mod spellings;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use plangate_shell::UNKNOWN;
use serde_json::{Map, Value};

pub use finder::{Finder, Found};
pub(crate) use hiding::{Language, inert_literals, is_plain_word, used_otherwise};
pub(crate) use mask::credentials_in_text;
pub use mask::{Masker, absent_from, credentials_in};
pub use position::mask_by_position;
pub(crate) use position::{joined, mask_text, masked_in};
pub(crate) use settings::passwords_in_settings;
pub(crate) use source::{Scalar, mask_source};
pub(crate) use spellings::escaped_spellings;
pub use spellings::{Spelling, as_document, spellings};

use self::formats::{Alphabet, FORMATS, TokenFormat};
use crate::base::host;
use crate::base::key::{self, Sensitivity};
use crate::base::tables::{
    AUTH_SCHEMES, AUTH_SETTINGS, EXAMPLE_PASSWORDS, PLACEHOLDER_MARKS, STOCK_PASSWORDS, USER_OPTIONS,
};
use crate::base::url::{self, Destination};
use crate::base::words::Name;

/// What is shown in place of a credential.
pub const MASK: &str = "********";
const SHORTEST: usize = 12;

/// Token prefixes, indexed by first byte. Unlike a regex, this needs no compiling at start-up.
static BY_FIRST_BYTE: LazyLock<Vec<Vec<(&str, &TokenFormat)>>> = LazyLock::new(|| {
    let mut table = vec![Vec::new(); 128];
    for format in FORMATS {
        for prefix in format.prefixes {
            table[usize::from(prefix.as_bytes()[0])].push((*prefix, format));
        }
    }
    table
});

/// A secret in a text.
pub(crate) struct SecretToken {
    pub range: Range<usize>,
    /// What it is, such as `a GitHub token`.
    pub name: &'static str,
    /// Whether it is the password of a service on this machine, or a stock one that protects nothing.
    pub is_local: bool,
    kind: Kind,
}

#[derive(Clone, Copy)]
enum Kind {
    /// A provider's token or a JWT.
    Issued,
    PrivateKey,
    UrlPassword,
}

/// The tokens, signed JWTs, private keys and URL passwords in `text`.
pub(crate) fn tokens(text: &str) -> impl Iterator<Item = SecretToken> {
    let bytes = text.as_bytes();
    let mut at = if bytes.len() < SHORTEST { bytes.len() } else { 0 };
    std::iter::from_fn(move || {
        while at < bytes.len() {
            // In source text, the `n` of a `\n` before a token is no part of a word.
            let is_escape = at > 0 && bytes[at - 1] == b'\\' && b"nrt".contains(&bytes[at]);
            let found = match bytes[at] {
                b'-' => private_key(text, at),
                b':' => url_password(text, at),
                byte if byte.is_ascii_alphanumeric() => provider_token(text, at).or_else(|| jwt(text, at)),
                _ => None,
            };
            if let Some(token) = found {
                at = token.range.end;
                return Some(token);
            }
            at += if is_escape { 1 } else { run_length(&bytes[at..], Alphabet::Alphanumeric).max(1) };
        }
        None
    })
}

/// Classifies `text` by its format. Looks for card and identity numbers only if `numbers_count`, since one id in ten
/// passes the card checksum.
pub(crate) fn sensitivity(text: &str, numbers_count: bool) -> Option<Sensitivity> {
    if tokens(text).any(|token| !token.is_local) {
        return Some(Sensitivity::Credential);
    }
    numbers_count.then(|| sensitive_numbers(text).next())?.map(|(_, kind)| kind)
}

/// The numbers in `text` that have the form of a card's or an identity number.
pub(crate) fn sensitive_numbers(text: &str) -> impl Iterator<Item = (&str, Sensitivity)> {
    let numbers =
        text.split(|mark: char| !mark.is_ascii_digit() && mark != '-' && mark != ' ').map(str::trim);
    numbers.filter(|number| number.len() >= 11).filter_map(|number| {
        let is_ssn = number.split('-').map(str::len).eq([3, 2, 4]);
        let kind = if is_ssn {
            Some(Sensitivity::Identity)
        } else {
            is_card_number(number).then_some(Sensitivity::Card)
        };
        Some((number, kind?))
    })
}

/// Whether `text` is a stand-in for a secret, such as `$TOKEN`, `<key>` or `xxxx`.
pub(crate) fn is_placeholder(text: &str) -> bool {
    let text = text.trim();
    let text =
        AUTH_SCHEMES.iter().find_map(|scheme| text.strip_prefix(scheme)?.strip_prefix(' ')).unwrap_or(text);
    let lower = text.to_ascii_lowercase();
    let is_variable = text.strip_prefix('$').is_some_and(|name| {
        name.starts_with(['{', '('])
            || name.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_' || byte.is_ascii_digit())
    });
    let is_enclosed = [("<", ">"), ("{", "}"), ("[", "]"), ("%", "%")]
        .iter()
        .any(|(open, close)| text.starts_with(open) && text.ends_with(close));
    is_variable
        || is_enclosed
        || text.contains(UNKNOWN)
        || lower.chars().all(|mark| matches!(mark, '*' | 'x' | '.' | '•' | '-' | '_'))
        || has_placeholder_mark(&lower)
        || AUTH_SETTINGS.contains(&lower.as_str())
}

/// Whether `text` is a placeholder or a reference, perhaps after `Bearer `.
pub(crate) fn is_placeholder_or_reference(text: &str) -> bool {
    let reference = crate::base::reference::references(text).next();
    is_placeholder(text)
        || reference.is_some_and(|found| {
            found.range.end == text.len() && is_placeholder(&format!("{}*", &text[..found.range.start]))
        })
}

/// Whether `text` mixes letters and digits in one word, as passwords do and sentences do not.
pub(crate) fn looks_generated(text: &str) -> bool {
    let has = |kind: fn(&u8) -> bool| text.as_bytes().iter().any(kind);
    text.len() >= 6
        && has(u8::is_ascii_digit)
        && has(u8::is_ascii_alphabetic)
        && !has(u8::is_ascii_whitespace)
}

/// Whether `key` is a sensitive name, or is the `value` beside one, as in `{"name": "DB_PASSWORD", "value": ...}`.
fn holds_credential(key: &str, object: &Map<String, Value>) -> bool {
    let is_sensitive = |key| key::sensitivity(Name::of(key)).is_some();
    is_sensitive(key)
        || key == "value"
            && ["name", "key"].iter().filter_map(|label| object.get(*label)?.as_str()).any(is_sensitive)
}

/// Replaces each range of `text` with the output of `mask`. Overlapping ranges are merged first.
fn covered(text: &str, mut ranges: Vec<Range<usize>>, mask: impl Fn(&str) -> String) -> Cow<'_, str> {
    if ranges.is_empty() {
        return Cow::Borrowed(text);
    }
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, range| {
        let overlaps = next.start < range.end;
        range.end = if overlaps { range.end.max(next.end) } else { range.end };
        overlaps
    });
    let (mut masked, mut copied) = (String::with_capacity(text.len()), 0);
    for range in ranges {
        masked.push_str(&text[copied..range.start]);
        copied = range.end;
        masked.push_str(&mask(&text[range]));
    }
    Cow::Owned(masked + &text[copied..])
}

fn has_placeholder_mark(lower: &str) -> bool {
    PLACEHOLDER_MARKS.iter().any(|mark| lower.contains(mark))
}

/// Whether `before` ends with something that introduces a credential: `Bearer `, `--token `, `PASSWORD=`, `-u name:`.
pub(crate) fn introduces_credential(before: &str) -> bool {
    let before = &before[before.ceil_char_boundary(before.len().saturating_sub(96))..];
    let unquoted = before.trim_end_matches(['"', '\'', '\\']);
    let trimmed = unquoted.trim_end_matches([' ', '\t']);
    let label = trimmed.trim_end_matches([':', '=']).trim_end_matches(['"', '\'', '\\', ' ']);
    let word = label
        .rsplit(|mark: char| !mark.is_ascii_alphanumeric() && !"-_".contains(mark))
        .next()
        .unwrap_or_default();
    let is_assigned = trimmed.ends_with([':', '=']);
    let mut words = unquoted.split_whitespace().rev();
    let (last, before_last) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    let follows_its_name = (is_assigned || word.starts_with("--")) && key::is_credential(Name::of(word));
    let follows_a_scheme = unquoted.ends_with(' ')
        && (matches!(word, "Bearer" | "bearer" | "Basic")
            || before_last.to_ascii_lowercase().ends_with("authorization:"));
    let follows_a_user =
        USER_OPTIONS.contains(&last) || USER_OPTIONS.contains(&before_last) && unquoted.ends_with(':');
    follows_its_name || follows_a_scheme || follows_a_user || unquoted.ends_with(" -p")
}

fn provider_token(text: &str, at: usize) -> Option<SecretToken> {
    let rest = &text[at..];
    BY_FIRST_BYTE[usize::from(rest.as_bytes()[0])].iter().find_map(|(prefix, format)| {
        let body = rest.strip_prefix(prefix)?;
        let body = &body[..run_length(body.as_bytes(), format.alphabet)];
        let fits = match format.alphabet {
            Alphabet::Capitals => body.len() == format.length,
            _ => body.len() >= format.length,
        };
        (fits && looks_random(body)).then(|| SecretToken {
            range: at..at + prefix.len() + body.len(),
            name: format.name,
            is_local: false,
            kind: Kind::Issued,
        })
    })
}

/// Whether a token's body looks real, unlike documentation filler (`XXXX`, `EXAMPLE`) or a lowercase name.
fn looks_random(body: &str) -> bool {
    let distinct = body.bytes().fold(0_u128, |seen, byte| seen | 1 << (byte & 127)).count_ones();
    let is_words = body.bytes().all(|byte| byte.is_ascii_lowercase() || b"-_".contains(&byte))
        && body.contains(['-', '_']);
    let lower = body.to_ascii_lowercase();
    distinct > 6 && !is_words && !lower.contains("example") && !has_placeholder_mark(&lower)
}

fn jwt(text: &str, at: usize) -> Option<SecretToken> {
    let rest = Some(&text[at..]).filter(|rest| rest.starts_with("eyJ"))?;
    let part = |text: &'_ str, least: usize| {
        Some(run_length(text.as_bytes(), Alphabet::UrlSafe)).filter(|length| *length >= least)
    };
    let header = part(rest, 10)?;
    let claims = part(rest[header..].strip_prefix('.')?, 3)?;
    let signature = rest[header + 1 + claims..].strip_prefix('.')?;
    let length = part(signature, 20).filter(|length| looks_random(&signature[..*length]))?;
    Some(SecretToken {
        range: at..at + header + claims + length + 2,
        name: "a signed JWT",
        is_local: false,
        kind: Kind::Issued,
    })
}

fn private_key(text: &str, at: usize) -> Option<SecretToken> {
    let rest = text[at..].strip_prefix("-----BEGIN ")?;
    let (label, body) = rest.split_once("-----")?;
    let body = body.split_once("-----").map_or(body, |(body, _)| body);
    let has_material = body.as_bytes().split(|byte| !Alphabet::Wide.holds(*byte)).any(|run| run.len() >= 24);
    let start = at + "-----BEGIN ".len() + label.len() + "-----".len();
    (label.len() < 48 && label.contains("PRIVATE KEY") && has_material).then(|| SecretToken {
        range: start..start + body.len(),
        name: "a private key",
        is_local: false,
        kind: Kind::PrivateKey,
    })
}

fn url_password(text: &str, colon: usize) -> Option<SecretToken> {
    let rest = text[colon..].strip_prefix("://")?;
    let authority = rest.split(|mark: char| mark.is_whitespace() || "/\"'`<>".contains(mark)).next()?;
    let (account, host) = authority.rsplit_once('@')?;
    let (user, password) = account.split_once(':').filter(|(user, _)| !user.contains(['?', '#']))?;
    let is_example = EXAMPLE_PASSWORDS.iter().any(|word| password.eq_ignore_ascii_case(word));
    if is_placeholder(password) || is_example || password.contains("{{") || password.contains("${") {
        return None;
    }
    let is_loopback = matches!(&url::destinations(&format!("http://{host}"))[..], [Destination::Host(host)] if host::is_loopback(host));
    let is_local = is_loopback || is_stock_login(user, password, host);
    let start = colon + "://".len() + user.len() + 1;
    Some(SecretToken {
        range: start..start + password.len(),
        name: "a URL with a password",
        is_local,
        kind: Kind::UrlPassword,
    })
}

/// Whether this is a throwaway login, as in compose files, CI and tests: `postgres:postgres@db`,
/// `alice:s3cret@example.com`.
fn is_stock_login(user: &str, password: &str, host: &str) -> bool {
    let name = host.split([':', '?', ',', ';', ')']).next().unwrap_or_default();
    let is_nearby = !name.contains('.')
        || [".docker.internal", ".localhost", ".local"].iter().any(|end| name.ends_with(end));
    let is_made_up = ["example.com", "example.org", "example.net", ".test", ".invalid", ".example"]
        .iter()
        .any(|end| name.ends_with(end));
    let read = password.trim_end_matches(|last: char| !last.is_ascii_alphabetic()).to_ascii_lowercase();
    let read = read.replace('3', "e").replace('0', "o").replace(['4', '@'], "a").replace(['5', '$'], "s");
    let is_known = |word: &str| {
        word == user || word == name || STOCK_PASSWORDS.split_ascii_whitespace().any(|stock| stock == word)
    };
    let ends_as_one = ["password", "pass", "secret"].iter().any(|end| read.ends_with(end));
    let is_stock =
        password == user || read.split(['_', '-']).all(is_known) || ends_as_one && !looks_generated(password);
    is_stock && (is_nearby || is_made_up)
}

fn is_card_number(text: &str) -> bool {
    let digits: Vec<u32> = text.chars().take(32).filter_map(|mark| mark.to_digit(10)).collect();
    let luhn =
        |(place, digit): (usize, &u32)| if place % 2 == 0 { *digit } else { digit * 2 / 10 + digit * 2 % 10 };
    matches!((digits.first(), digits.len()), (Some(3), 15) | (Some(4..=6), 16))
        && digits.iter().rev().enumerate().map(luhn).sum::<u32>() % 10 == 0
}

/// Counts the leading bytes in `alphabet`. The cap exceeds any token's length, and keeps the search linear.
fn run_length(bytes: &[u8], alphabet: Alphabet) -> usize {
    bytes.iter().take(8192).take_while(|byte| alphabet.holds(**byte)).count()
}
