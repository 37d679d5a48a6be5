//! Whether code in another language runs text that it fetches.

use super::Input;
use crate::pattern::listed;
use crate::tables::words::{CODE_FETCHERS, CODE_RUNNERS};
use crate::value::Value;

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '-')
}

/// The names in a text of any language.
pub(super) fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character| !is_in_name(character))
}

/// Whether `code` calls an `eval`-like function. Methods such as `model.eval()` do not count.
fn runs_text(code: &str) -> bool {
    code.split(|character| !is_in_name(character) && character != '.')
        .any(|name| listed(CODE_RUNNERS, name, true))
}

/// Whether code both fetches text and runs text.
pub(super) fn fetches_and_runs(code: &str) -> bool {
    runs_text(code) && identifiers(code).any(|name| listed(CODE_FETCHERS, name, true))
}

/// Whether `code` was itself downloaded or decoded, or evaluates such text that it fetches or reads from `input`.
pub(super) fn is_foreign_code(code: &Value, input: Input<'_>) -> bool {
    code.origin.foreign
        || fetches_and_runs(&code.text)
        || input.is_some_and(|input| input.origin.foreign) && runs_text(&code.text)
}
