//! Finds the sensitive values in a result.

use serde_json::Value;

use super::flow::Flow;
use super::values::{SHORTEST, SHORTEST_INSIDE};
use crate::base::effect::CredentialShare;
use crate::base::key::{self, Sensitivity};
use crate::base::secrets::{
    self, credentials_in_text, is_placeholder, looks_generated, passwords_in_settings,
};
use crate::base::tables::{Class, STOCK_PASSWORDS};
use crate::base::words::Name;
use crate::json;

/// Below this length, an all-lowercase value may be an ordinary word, such as `postgres`.
const LONGEST_WORD: usize = 12;

pub(super) type Harvest = Vec<(String, Sensitivity)>;

/// Returns the values that a run remembers: those identified by a name. Other values are tracked by the labels on
/// references.
pub(super) fn of_step(result: &Value, flow: &Flow) -> Harvest {
    let mut found = Harvest::new();
    json::scalars("", &crate::numbers::shown(result), &mut |key, value| {
        let Some(text) = value.as_str().map(str::trim) else { return };
        let name = Name::of(key);
        match key::sensitivity(name) {
            Some(kind) => found.push((without_scheme(text).to_owned(), kind)),
            None if flow.credentials != CredentialShare::All || !is_the_answer(key, name) => {}
            None if is_one_value(text) => found.push((text.to_owned(), Sensitivity::Credential)),
            None => found.extend(settings(text).map(|value| (value.to_owned(), Sensitivity::Credential))),
        }
    });
    // Drop short words, which are too likely to occur as some unrelated name or status.
    found.retain(|(text, _)| {
        let is_a_word = text.len() < SHORTEST_INSIDE && text.bytes().all(|byte| byte.is_ascii_alphabetic())
            || text.len() < LONGEST_WORD && text.bytes().all(|byte| byte.is_ascii_lowercase());
        is_a_value(text) && !is_a_word
    });
    found
}

/// Returns the values that a session remembers. Its agent pastes values instead of using references, so this includes
/// everything that a reference would label.
pub(super) fn of_call(result: &Value, flow: &Flow) -> Harvest {
    let mut found = Harvest::new();
    visit(result, "", Name::default(), None, flow, &mut found);
    let digits = |(text, kind): &(String, Sensitivity)| {
        let is_a_number = matches!(kind, Sensitivity::Card | Sensitivity::Identity);
        (is_a_number && text.contains([' ', '-'])).then(|| (text.replace([' ', '-'], ""), *kind))
    };
    found.extend(Vec::from_iter(found.iter().filter_map(digits)));
    // A card's security code has three digits.
    found.retain(|(text, kind)| is_a_value(text) || *kind == Sensitivity::Card && text.len() == 3);
    found
}

/// Whether `text` is a password so common that finding it in other text means nothing.
pub(super) fn is_stock(text: &str) -> bool {
    let lower = text.to_ascii_lowercase();
    // Passwords typical of test fixtures: `testpass123`, `dummy-secret`.
    let word = ["test", "dummy", "fake", "example"].iter().find_map(|start| lower.strip_prefix(start));
    let word = word.map(|rest| rest.trim_matches(|mark: char| mark.is_ascii_digit() || "-_!".contains(mark)));
    STOCK_PASSWORDS.split_ascii_whitespace().any(|stock| stock == lower)
        || word.is_some_and(|word| ["", "pass", "password", "pw", "secret", "token", "key"].contains(&word))
}

/// Collects the sensitive values in `value`. `above` is the sensitivity inherited from an ancestor key.
fn visit(value: &Value, key: &str, name: Name, above: Option<Sensitivity>, flow: &Flow, found: &mut Harvest) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| visit(item, key, name, above, flow, found)),
        Value::Object(entries) => {
            let label = ["name", "key"].iter().find_map(|label| entries.get(*label)?.as_str());
            for (inner, item) in entries {
                let outer = label.filter(|_| inner.eq_ignore_ascii_case("value")).map_or(name, Name::of);
                let guarded = above.or(flow.guards(inner).then_some(Sensitivity::Guarded));
                visit(item, inner, key::nested(outer, Name::of(inner)), guarded, flow, found);
            }
        }
        Value::String(_) | Value::Number(_) => {
            let text = json::as_text(value);
            let is_looked_up = is_the_answer(key, name) || name.is_just(Class::Number);
            // A count such as `tokens: 1500` is not a credential, and a placeholder could not replace it.
            let is_a_count = value.is_number() && !name.ends_with(Class::Pin) && text.len() < 6;
            let kind = key::sensitivity(name).filter(|_| !is_a_count);
            match kind.or(above).or(flow.looks_up.filter(|_| is_looked_up)) {
                Some(kind) => found.push((without_scheme(text.trim()).to_owned(), kind)),
                None if value.is_string() => in_text(text.trim(), key, name, flow, found),
                None => {}
            }
        }
        Value::Null | Value::Bool(_) => {}
    }
}

fn in_text(text: &str, key: &str, name: Name, flow: &Flow, found: &mut Harvest) {
    let mut credentials = credentials_in_text(text);
    let settings_found = Vec::from_iter(passwords_in_settings(text));
    // Punctuation ends a word in a command, but not a password in a file.
    credentials.retain(|part| !settings_found.iter().any(|whole| whole.starts_with(part.as_str())));
    credentials.extend(settings_found.into_iter().map(str::to_owned));
    let is_secret = match flow.credentials {
        CredentialShare::All => !key::is_harmless(name),
        CredentialShare::Named => is_the_answer(key, name) || name.starts_with(Class::Session),
        CredentialShare::None => false,
    };
    if is_secret && is_one_value(text) {
        let is_certain = flow.credentials == CredentialShare::All && is_the_answer(key, name);
        credentials.extend((is_certain || looks_random(text)).then(|| text.to_owned()));
    } else if is_secret {
        credentials.extend(settings(text).chain(unnamed(text)).map(str::to_owned));
        let is_a_phrase =
            flow.credentials == CredentialShare::All && is_the_answer(key, name) && !text.contains('\n');
        if credentials.is_empty() && is_a_phrase {
            credentials.push(text.to_owned());
        }
    }
    found.extend(credentials.into_iter().map(|text| (text, Sensitivity::Credential)));
    // One id in ten passes the card checksum, so a bare run of digits counts only if the text mentions a card.
    let mut numbers = secrets::sensitive_numbers(text).peekable();
    if numbers.peek().is_some() {
        let is_named = Name::of(text).has_any(&[Class::Card, Class::CardNumber]);
        let numbers = numbers
            .filter(|(number, kind)| *kind != Sensitivity::Card || is_named || number.contains([' ', '-']));
        found.extend(numbers.map(|(number, kind)| (number.to_owned(), kind)));
    }
}

fn is_the_answer(key: &str, name: Name) -> bool {
    matches!(key, "" | "stdout") || name.is_just(Class::Payload)
}

fn is_one_value(text: &str) -> bool {
    !text.contains(char::is_whitespace) && settings(text).next().is_none()
}

fn is_a_value(text: &str) -> bool {
    text.len() >= SHORTEST && !is_placeholder(text)
}

fn without_scheme(text: &str) -> &str {
    text.strip_prefix("Bearer ").unwrap_or(text)
}

/// The credentials in a text of lines such as `API_KEY=...` or `password: ...`.
fn settings(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter_map(|line| {
        let (name, value) = line.split_once(['=', ':'])?;
        key::is_credential(Name::of(name)).then(|| value.trim_matches([' ', '\t', '"', '\'', ',']))
    })
}

/// Returns the random-looking words in a text of credentials, for values that no name identifies.
fn unnamed(text: &str) -> impl Iterator<Item = &str> {
    let values = text.lines().filter_map(|line| match line.split_once(['=', ':']) {
        Some((name, _)) if key::is_harmless(Name::of(name)) || Name::of(name).ends_with(Class::Host) => None,
        Some((_, value)) if !value.trim_matches('=').is_empty() => Some(value),
        _ => Some(line),
    });
    let words =
        values.flat_map(|value| value.split(|mark: char| mark.is_whitespace() || "\"',;".contains(mark)));
    words.map(|word| word.trim_end_matches('.')).filter(|word| looks_random(word) && !word.contains("//"))
}

fn looks_random(word: &str) -> bool {
    word.len() >= LONGEST_WORD && looks_generated(word)
}
