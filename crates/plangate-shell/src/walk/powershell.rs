//! PowerShell's assignments and expressions, which a POSIX shell would take for programs with computed names.

use super::inline::identifiers;
use super::{Input, Walker};
use crate::pattern::listed;
use crate::syntax::{Part, Word, bare};
use crate::tables::words::HARMFUL_WORDS;
use crate::value::Value;

impl Walker<'_> {
    /// Walks `$name = ...` or, once one was seen, an expression such as `$name.Count`. Returns `None` for other words.
    pub(super) fn powershell(&mut self, words: &[Word], input: Input<'_>) -> Option<Value> {
        let ([Part::Variable { name, quoted: false, .. }, tail @ ..], rest) =
            words.split_first().map(|(first, rest)| (&first[..], rest))?
        else {
            return None;
        };
        // The variable was assigned in POSIX style, so a POSIX shell would run its value as a command.
        if !self.scope.is_powershell && self.variables.get(name).is_some() {
            return None;
        }
        let value = match (tail, rest) {
            ([], [sign, value @ ..]) if matches!(bare(sign), Some("=" | "+=")) => value.to_vec(),
            ([Part::Bare(start), more @ ..], _) if let Some(start) = start.strip_prefix('=') => {
                let first = (!start.is_empty())
                    .then(|| Part::Bare(start.to_owned()))
                    .into_iter()
                    .chain(more.iter().cloned());
                [first.collect()]
                    .into_iter()
                    .chain(rest.iter().cloned())
                    .filter(|word: &Word| !word.is_empty())
                    .collect()
            }
            _ => {
                let mut members = tail.iter().filter_map(Part::literal).flat_map(identifiers);
                let is_plain = rest.is_empty() && !members.any(|member| listed(HARMFUL_WORDS, member, true));
                return (self.scope.is_powershell && is_plain).then(|| self.expand_whole(&words[0], input));
            }
        };
        self.scope.is_powershell = true;
        let is_a_command = value.first().and_then(|word| bare(word)).is_some_and(|name| {
            name.starts_with(|first: char| first.is_alphabetic() || "./".contains(first))
        });
        let value = if is_a_command {
            self.simple(&value, input)
        } else {
            Value::joined(&self.expand_all(&value, input))
        };
        self.declare(&value.with_text(format!("{name}={}", value.text)));
        Some(Value::default())
    }
}
