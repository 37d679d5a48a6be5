//! The ways in which a tool may spell a secret that it echoes.

use std::fmt::Write;

use serde_json::Value;

/// A shorter line of a secret, such as `}`, says nothing and would be found everywhere.
const SHORTEST_LINE: usize = 16;

type Spell = fn(&str) -> String;

/// What each encoding adds to the placeholder's name. Journals hold these names, so none may change its meaning.
const ENCODINGS: [(&str, Spell); 8] = [
    ("", str::to_owned),
    ("|json", |secret| json_escaped(secret, |_| false)),
    ("|url", percent_encoded),
    // JSON as Python, PHP and Go write it.
    ("|ascii", ascii_escaped),
    ("|php", |secret| ascii_escaped(secret).replace('/', r"\/")),
    ("|go", |secret| json_escaped(secret, |character| "<>&".contains(character))),
    ("|form", |secret| percent_encoded(secret).replace("%20", "+")),
    ("|path", |secret| percent_encoded(secret).replace("%2F", "/")),
];

/// Each spelling of `secret` with its suffix, the plainest first.
///
/// Its lines count too, since output gets trimmed, indented and cut short.
pub(crate) fn spellings(secret: &str) -> impl Iterator<Item = (String, String)> {
    let encoded = ENCODINGS.into_iter().map(|(suffix, spell)| (suffix.to_owned(), spell(secret)));
    let is_telling = |line: &str| line.len() >= SHORTEST_LINE || !line.is_empty() && line == secret.trim();
    let lines = secret.lines().map(str::trim).zip(1..).filter(move |(line, _)| is_telling(line));
    encoded.chain(lines.map(|(line, number)| (format!("|line{number}"), line.to_owned())))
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
