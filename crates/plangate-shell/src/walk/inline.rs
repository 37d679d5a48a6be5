//! Code in other languages, which is not parsed: only its plainest calls are noticed.

use super::call::Call;
use super::{Input, Walker};
use crate::pattern::listed;
use crate::tables::Place;
use crate::tables::words::{CODE_FETCHERS, CODE_REMOVERS, CODE_RUNNERS, CODE_SHELLS};
use crate::value::Value;

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '-')
}

/// The names in a text of any language.
pub(super) fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character| !is_in_name(character))
}

/// Whether code runs a text. A method, as in `model.eval()`, does not.
fn runs_text(code: &str) -> bool {
    code.split(|character| !is_in_name(character) && character != '.')
        .any(|name| listed(CODE_RUNNERS, name, true))
}

/// Whether code both fetches text and runs text.
pub(super) fn fetches_and_runs(code: &str) -> bool {
    runs_text(code) && identifiers(code).any(|name| listed(CODE_FETCHERS, name, true))
}

/// Whether code is foreign text, or runs foreign text that it fetches or reads.
pub(super) fn is_foreign_code(code: &Value, input: Input<'_>) -> bool {
    code.origin.foreign
        || fetches_and_runs(&code.text)
        || input.is_some_and(|input| input.origin.foreign) && runs_text(&code.text)
}

/// Each `name("text")` whose first argument is one whole string, outside other strings.
fn calls_with_text(mut code: &str) -> Vec<(&str, &str)> {
    let mut calls = Vec::new();
    while let Some(start) = code.find(['\'', '"']) {
        let Some((text, after)) = code[start + 1..].split_once(&code[start..=start]) else { break };
        if let Some(callee) = code[..start].trim_end().strip_suffix('(')
            && after.trim_start().starts_with([')', ','])
        {
            calls.extend(identifiers(callee).last().map(|name| (name, text)));
        }
        code = after;
    }
    calls
}

impl Walker<'_> {
    /// Follows the calls in `code` that hand a string to a shell or delete a folder.
    pub(super) fn follow_calls(&mut self, call: &Call<'_>, code: &str) {
        for (name, text) in calls_with_text(code) {
            if listed(CODE_SHELLS, name, false) {
                self.run_line(&call.label(""), &Value::new(text), Place::Here, None);
            } else if listed(CODE_REMOVERS, name, false) {
                self.delete(&format!("`{name}`"), &[Value::new(text)], true);
            }
        }
    }
}
