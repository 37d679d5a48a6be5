//! Finds the passwords in a configuration file, which may be ordinary words or hold any punctuation.

use super::literals::is_in_name;
use super::{is_placeholder_or_reference, looks_generated};
use crate::base::tables::Class;
use crate::base::words::Name;

const SHORTEST: usize = 6;
/// Words that a schema, a type or a form puts where a password would be.
const DESCRIPTIONS: &str = "string required optional undefined unknown boolean varchar password secret hidden disabled enabled \
    prompt include sameorigin";

/// The values of `NAME: VALUE` and `NAME = VALUE` on lines of their own, of `<NAME>VALUE<` and of `('NAME', 'VALUE')`.
pub(crate) fn passwords_in_settings(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter_map(|line| {
        let line =
            line.trim().trim_start_matches("export ").trim_start_matches("- ").trim_start_matches("define(");
        let line = line.trim_start_matches(['<', '"', '\'', ' ']);
        let (name, rest) =
            line.split_at(line.bytes().take_while(|byte| is_in_name(*byte) || *byte == b'.').count());
        let rest = rest.trim_start_matches(['"', '\'', ' ', '\t']);
        let (sign, value) = rest.split_at_checked(1).filter(|(sign, _)| ":=>,".contains(sign))?;
        let name = Name::of(name);
        let value = Some(value.trim()).filter(|_| {
            name.ends_with(Class::Credential) || name.ends_with_pair(Class::SecretKey, &[Class::Key])
        })?;
        let value = match value.chars().next()? {
            quote @ ('"' | '\'') => value[1..].split_once(quote)?.0,
            _ if sign == ">" => value.split_once('<')?.0,
            _ => Some(value.split(" #").next()?.trim_end()).filter(|value| sign != "," && !is_code(value))?,
        };
        let is_a_value = value.len() >= SHORTEST
            && !value.contains(char::is_whitespace)
            && !value.starts_with(['$', '{', '%', '<', '/', '!', '*', '[']);
        let describes = DESCRIPTIONS.split_ascii_whitespace().any(|word| word.eq_ignore_ascii_case(value));
        Some(value).filter(|_| is_a_value && !describes && !is_placeholder_or_reference(value))
    })
}

/// Whether an unquoted value is an expression, a variable or a type.
fn is_code(value: &str) -> bool {
    let is_a_type =
        value.starts_with(char::is_uppercase) && value.bytes().all(|byte| byte.is_ascii_alphabetic());
    let names_one = value.contains(['_', '.'])
        || value.chars().any(char::is_uppercase) && Name::of(value).has(Class::Credential);
    value.ends_with([',', ';', '(', ')', '[', ']', '{', '>'])
        || !looks_generated(value) && (is_a_type || names_one)
}
