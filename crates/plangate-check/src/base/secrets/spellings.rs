//! The escapings and encodings ("spellings") in which a tool may echo a secret.
//!
//! Journals store the names of these spellings, so a name's meaning must never change.

use std::fmt::Write;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use serde_json::Value;

use super::dump::dotted;
use super::finder::squeezed;
use crate::base::words::Name;
use crate::base::{json, key, numbers};

/// A shorter line or field of a secret, such as `}`, reveals nothing and would match everywhere.
const SHORTEST_PART: usize = 16;
/// Shorter Base64 or hex turns up by chance in other data.
const SHORTEST_ENCODED: usize = 6;
/// A long encoding is also looked for in chunks of this length, since output gets cut short.
const CHUNK: usize = 32;

type Spell = fn(&str) -> String;

const ESCAPINGS: [(&str, Spell); 19] = [
    ("", str::to_owned),
    ("|json", |secret| json_escaped(secret, |_| false)),
    ("|url", percent_encoded),
    // JSON as Python, PHP and Go write it.
    ("|ascii", ascii_escaped),
    ("|php", |secret| ascii_escaped(secret).replace('/', r"\/")),
    ("|go", |secret| json_escaped(secret, |character| "<>&".contains(character))),
    ("|form", |secret| percent_encoded(secret).replace("%20", "+")),
    ("|path", |secret| percent_encoded(secret).replace("%2F", "/")),
    ("|json2", |secret| json_escaped(&json_escaped(secret, |_| false), |_| false)),
    // Quoted by `bash -x`, by Python's `shlex`, by `declare -p` and by `printf %q`.
    ("|sh", |secret| secret.replace('\'', r"'\''")),
    ("|shlex", |secret| secret.replace('\'', r#"'"'"'"#)),
    ("|declare", |secret| backslashed(secret, |_, character| "\"$\\`".contains(character))),
    ("|printf", |secret| backslashed(secret, is_special_to_bash)),
    ("|ansi", |secret| c_escaped(secret, true, false, octal)),
    ("|ansi-bytes", |secret| c_escaped(secret, true, true, octal)),
    // Python's `repr` of a string in single and in double quotes, and of bytes.
    ("|repr", |secret| c_escaped(secret, true, false, python)),
    ("|repr2", |secret| c_escaped(secret, false, false, python)),
    ("|repr-bytes", |secret| c_escaped(secret, true, true, python)),
    ("|repr2-bytes", |secret| c_escaped(secret, false, true, python)),
];

/// One way to write a secret, or a part of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spelling {
    /// Such as `|json` or `|field2|base64`. Empty for the unmodified secret.
    pub name: String,
    /// The text.
    pub text: String,
    /// Whether it should also match with spaces and line breaks inserted, since encoders wrap their output.
    pub may_be_wrapped: bool,
}

/// Each spelling of `secret`, the plainest first. Several may have the same text.
pub fn spellings(secret: &str) -> Vec<Spelling> {
    let mut all = of_text(secret, "");
    let Some(document) = as_document(secret) else { return all };
    let parsed = numbers::approximated(&document).into_owned();
    let mut sorted = parsed.clone();
    sorted.sort_all_objects();
    all.extend([("|compact", &document), ("|parsed", &parsed), ("|sorted", &sorted)].map(
        |(name, document)| Spelling {
            name: name.to_owned(),
            text: squeezed(&numbers::to_json(document)),
            may_be_wrapped: true,
        },
    ));
    for (number, (key, text)) in (1..).zip(fields(&document)) {
        let is_mixed =
            text.contains(|mark: char| mark.is_ascii_digit()) && text.contains(char::is_alphabetic);
        let shortest = match key::is_credential(Name::of(key)) {
            true => SHORTEST_PART / 4,
            false if is_mixed => SHORTEST_PART / 2,
            false => SHORTEST_PART,
        };
        if text.len() >= shortest {
            all.extend(of_text(&text, &format!("|field{number}")));
        }
    }
    all
}

/// Parses a secret that is a JSON object or list, since a tool may return it in parsed form.
pub fn as_document(secret: &str) -> Option<Value> {
    numbers::parse(Some(secret).filter(|secret| secret.trim_start().starts_with(['{', '[']))?).ok()
}

/// The two cheapest spellings: unmodified and JSON-escaped.
pub(crate) fn plain_spellings(secret: &str) -> Vec<Spelling> {
    escapings(secret, "").take(2).collect()
}

/// The unmodified, JSON-escaped and URL-escaped spellings.
pub(crate) fn escaped_spellings(secret: &str) -> impl Iterator<Item = Spelling> {
    escapings(secret, "").take(6)
}

fn fields(document: &Value) -> Vec<(&str, String)> {
    let mut fields = Vec::new();
    json::scalars("", document, &mut |key, scalar| {
        fields.extend(
            (scalar.is_string() || scalar.is_number()).then(|| (key, json::as_text(scalar).into_owned())),
        );
    });
    fields
}

fn escapings(secret: &str, prefix: &str) -> impl Iterator<Item = Spelling> {
    ESCAPINGS.into_iter().map(move |(name, spell)| Spelling {
        name: format!("{prefix}{name}"),
        text: spell(secret),
        may_be_wrapped: false,
    })
}

fn of_text(secret: &str, prefix: &str) -> Vec<Spelling> {
    let mut all: Vec<_> = escapings(secret, prefix).collect();
    // Also match individual lines, since output gets trimmed, indented and truncated.
    let is_telling = |line: &str| line.len() >= SHORTEST_PART || !line.is_empty() && line == secret.trim();
    for (line, number) in secret.lines().map(str::trim).zip(1..).filter(|(line, _)| is_telling(line)) {
        let name = format!("{prefix}|line{number}");
        all.extend(escapings(line, &name).take(if secret.trim() == line && secret != line {
            usize::MAX
        } else {
            1
        }));
    }
    // Add the hex dump's text form, unless it is mostly dots and would match any row of dots.
    let text = dotted(secret.trim());
    if text.matches('.').count() * 2 < text.len() {
        all.push(Spelling { name: format!("{prefix}|dotted"), text, may_be_wrapped: false });
    }
    let mut encoded = encodings(secret.trim());
    let long = encoded
        .iter()
        .filter(|(name, text)| text.len() > 3 * CHUNK && (name.ends_with("inside") || name == "hex"));
    let chunks = long.flat_map(|(name, text)| {
        (0..text.len() / CHUNK)
            .map(move |at| (format!("{name}|chunk{}", at + 1), text[at * CHUNK..][..CHUNK].to_owned()))
    });
    encoded.extend(chunks.collect::<Vec<_>>());
    // `od -c` spaces the secret out, and `fold` and YAML break it into lines.
    encoded.extend(
        Some(("spaced".to_owned(), squeezed(secret))).filter(|(_, text)| text.len() >= SHORTEST_PART),
    );
    all.extend(
        encoded.into_iter().filter(|(_, text)| text.len() >= SHORTEST_ENCODED).map(|(name, text)| Spelling {
            name: format!("{prefix}|{name}"),
            text,
            may_be_wrapped: true,
        }),
    );
    all
}

fn encodings(secret: &str) -> Vec<(String, String)> {
    let mut all = Vec::new();
    // Base64 has three encodings of the secret, depending on its offset modulo 3. The edge characters also depend on
    // adjacent bytes, so the trailing ones match only if the data ends there or after one newline.
    for (alphabet, engine) in [("base64", STANDARD_NO_PAD), ("base64url", URL_SAFE_NO_PAD)] {
        for (shift, shifted) in ["", "-shift1", "-shift2"].into_iter().enumerate() {
            let encode = |ending: &str| engine.encode([&"  "[..shift], secret, ending].concat());
            let (start, end) = ((shift * 4).div_ceil(3), (shift + secret.len()) * 4 / 3);
            let endings = [
                ("", encode(""), usize::MAX),
                ("-line", encode("\n"), usize::MAX),
                ("-inside", encode(""), end),
            ];
            for (ending, text, end) in endings {
                let text = text.get(start..end.min(text.len())).unwrap_or_default().to_owned();
                all.push((format!("{alphabet}{shifted}{ending}"), text));
            }
        }
    }
    // `od -x` and `hexdump` print pairs of bytes the other way round.
    let swapped = |skipped: usize| {
        let pairs = secret.as_bytes().get(skipped..).unwrap_or_default().as_chunks().0;
        hex(pairs.iter().flat_map(|[first, second]| [*second, *first]))
    };
    let lower = hex(secret.bytes());
    let hexes = [
        ("HEX", lower.to_ascii_uppercase()),
        ("hex", lower),
        ("words", swapped(0)),
        ("words-shift1", swapped(1)),
    ];
    all.extend(hexes.map(|(name, text)| (name.to_owned(), text)));
    all
}

fn hex(bytes: impl Iterator<Item = u8>) -> String {
    bytes.fold(String::new(), |mut text, byte| {
        let _ = write!(text, "{byte:02x}");
        text
    })
}

fn ascii_escaped(secret: &str) -> String {
    json_escaped(secret, |character| !character.is_ascii())
}

fn json_escaped(secret: &str, needs_code: fn(char) -> bool) -> String {
    let quoted = Value::from(secret).to_string();
    quoted[1..quoted.len() - 1].chars().fold(String::new(), |mut escaped, character| {
        if needs_code(character) {
            for unit in character.encode_utf16(&mut [0; 2]) {
                let _ = write!(escaped, "\\u{unit:04x}");
            }
        } else {
            escaped.push(character);
        }
        escaped
    })
}

fn percent_encoded(secret: &str) -> String {
    secret.bytes().fold(String::new(), |mut encoded, byte| {
        if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
            encoded.push(byte.into());
        } else {
            let _ = write!(encoded, "%{byte:02X}");
        }
        encoded
    })
}

/// Puts a backslash before each special character. `is_special` also receives the preceding text.
fn backslashed(secret: &str, is_special: fn(&str, char) -> bool) -> String {
    let spell =
        |(at, character)| is_special(&secret[..at], character).then_some('\\').into_iter().chain([character]);
    secret.char_indices().flat_map(spell).collect()
}

fn is_special_to_bash(before: &str, character: char) -> bool {
    match character {
        '#' => before.is_empty(),
        '~' => before.is_empty() || before.ends_with([':', '=']),
        _ => " !\"$&'()*,;<>?[\\]^`{|}".contains(character),
    }
}

/// Applies C-style escapes. `code` formats a byte that has no short escape such as `\n`.
fn c_escaped(secret: &str, escapes_quote: bool, is_ascii: bool, code: fn(u8) -> String) -> String {
    secret.chars().fold(String::new(), |mut escaped, character| {
        match character {
            '\\' | '\n' | '\r' | '\t' => escaped.extend(character.escape_default()),
            '\'' if escapes_quote => escaped.push_str("\\'"),
            _ if character.is_ascii_control() || is_ascii && !character.is_ascii() => {
                escaped.extend(character.encode_utf8(&mut [0; 4]).bytes().map(code));
            }
            _ => escaped.push(character),
        }
        escaped
    })
}

fn octal(byte: u8) -> String {
    match byte {
        0x07 | 0x08 | 0x0b | 0x0c => format!("\\{}", char::from(b"ab..vf"[usize::from(byte - 0x07)])),
        0x1b => "\\E".to_owned(),
        _ => format!("\\{byte:03o}"),
    }
}

fn python(byte: u8) -> String {
    format!("\\x{byte:02x}")
}
