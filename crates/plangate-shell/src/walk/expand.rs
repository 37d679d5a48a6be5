//! Variables, and the expansion of words into arguments.

use super::{Input, Walker};
use crate::UNKNOWN;
use crate::pattern::listed;
use crate::syntax::{Part, Word, bare};
use crate::tables::Venue;
use crate::tables::words::{
    DECLARERS, HOST_VARIABLES, LOADER_VARIABLES, PROGRAM_FOLDERS, SECRET_WORDS, USUAL_VARIABLES,
};
use crate::value::Value;

/// Placeholders for unquoted blanks and for the `{`, `,` and `}` of a brace expansion while a word is
/// assembled. Unicode reserves these code points for such use.
const BREAK: char = '\u{FDD0}';
const OPEN: char = '\u{FDD1}';
const COMMA: char = '\u{FDD2}';
const CLOSE: char = '\u{FDD3}';

/// The name in `NAME=value` or `NAME+=value`.
pub(super) fn assigned_name(text: &str) -> Option<&str> {
    let name = text.split_once('=')?.0.trim_end_matches('+');
    let name = name.split_once('[').map_or(name, |(array, _)| array);
    let is_name = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    (is_name && name.starts_with(|first: char| !first.is_ascii_digit())).then_some(name)
}

/// Whether a variable is named like a credential.
pub(super) fn is_secret_name(name: &str) -> bool {
    let mut words = name.rsplit('_');
    words.next().is_some_and(|last| listed(SECRET_WORDS, last, true)) && name.contains(char::is_uppercase)
}

impl Walker<'_> {
    /// Applies a `NAME=value` assignment.
    pub(super) fn declare(&mut self, assignment: &Value) {
        let Some(name) = assigned_name(&assignment.text) else { return };
        self.note_setting(&assignment.text, HOST_VARIABLES);
        let text = assignment.text[name.len()..].strip_prefix('=');
        let first_folder = text.and_then(|text| text.split(':').next()).unwrap_or_default();
        self.scope.lookup_overridden |= listed(LOADER_VARIABLES, name, false)
            || name == "PATH"
                && !PROGRAM_FOLDERS.contains(&first_folder)
                && first_folder.strip_prefix(UNKNOWN) != Some("");
        // After an assignment that may be skipped, the variable holds either value.
        let is_open = self.scope.conditional
            && self.variables.get(name).is_some_and(|old| Some(old.text.as_str()) != text);
        let mut value = match text.filter(|_| !is_open) {
            Some(text) => assignment.with_text(text),
            None => assignment.with_text(UNKNOWN),
        };
        if let Some(old) = self.variables.get(name).filter(|_| !value.is_known()) {
            value.origin.foreign |= is_open && old.origin.foreign;
        }
        self.bind(name, value);
    }

    pub(super) fn bind(&mut self, name: &str, value: Value) {
        self.variables.set(name, value);
    }

    fn variable(&self, name: &str) -> Option<Value> {
        if let Some(value) = self.variables.get(name) {
            return Some(value.clone());
        }
        let text = match name {
            "HOME" | "USERPROFILE" => self.scope.world.home.as_str(),
            "PWD" => self.scope.world.cwd.as_str(),
            _ => {
                USUAL_VARIABLES
                    .iter()
                    .find(|(usual, _)| {
                        usual.eq_ignore_ascii_case(name) && name.contains(char::is_uppercase)
                            || *usual == name
                    })?
                    .1
            }
        };
        let mut value = Value::new(text);
        value.origin.assumed = text == "/tmp";
        Some(value)
    }

    /// Expands `words` into arguments, with field splitting and brace expansion.
    pub(super) fn expand_all(&mut self, words: &[Word], input: Input<'_>) -> Vec<Value> {
        let declares =
            words.first().and_then(|word| bare(word)).is_some_and(|name| DECLARERS.contains(&name));
        let mut arguments = Vec::with_capacity(words.len());
        for word in words {
            let value = self.assemble(word, input, !declares);
            if !value.text.contains([BREAK, OPEN, COMMA, CLOSE]) {
                let vanishes =
                    value.text.is_empty() && !word.iter().any(|part| matches!(part, Part::Quoted(_)));
                arguments.extend((!vanishes).then_some(value));
                continue;
            }
            for text in self.alternatives(&value.text) {
                let fields = text.split(BREAK).filter(|field| !field.is_empty());
                arguments.extend(fields.map(|field| value.with_text(field)));
            }
        }
        arguments
    }

    /// Expands `word` to a single value, without field splitting.
    pub(super) fn expand_whole(&mut self, word: &Word, input: Input<'_>) -> Value {
        self.assemble(word, input, false)
    }

    fn assemble(&mut self, word: &Word, input: Input<'_>, splits: bool) -> Value {
        let mut value = Value::default();
        for part in word {
            let (mut piece, quoted) = match part {
                Part::Bare(text) if splits && text.contains(['{', ',', '}']) => {
                    (Value::new(text.chars().map(mark_brace).collect::<String>()), true)
                }
                Part::Bare(text) | Part::Quoted(text) => {
                    let is_quoted = matches!(part, Part::Quoted(_));
                    value.verbatim |= is_quoted && value.text.is_empty() && text.starts_with(['~', '$']);
                    self.budget.spend(text.len());
                    value.text.push_str(text);
                    continue;
                }
                // `"$@"` expands to one word for each argument.
                Part::Variable { name, quoted, .. } => (self.substitute(part, input), *quoted && name != "@"),
                Part::Output { quoted, .. } => (self.substitute(part, input), *quoted),
                Part::Process { .. } | Part::Opaque(_) => (self.substitute(part, input), true),
            };
            if !self.budget.spend(piece.text.len() + 1) {
                return Value::computed();
            }
            if splits && !quoted {
                piece.text = piece.text.replace([' ', '\t', '\n'], BREAK.encode_utf8(&mut [0; 4]));
            }
            value.append(&piece);
            value.content = piece.content;
        }
        value
    }

    fn substitute(&mut self, part: &Part, input: Input<'_>) -> Value {
        let mut value = Value::computed();
        match part {
            Part::Variable { name, fallback, .. } => {
                let fallback = fallback.as_ref().map(|word| self.expand_whole(word, input));
                value.origin.secret_variable = is_secret_name(name);
                match (self.variable(name), fallback) {
                    (Some(known), None) => value = known,
                    (Some(known), Some(_)) if !known.text.is_empty() => value = known,
                    // The variable may or may not be set in the environment, so only the fallback can be analysed.
                    (_, Some(fallback)) if !fallback.text.is_empty() => value = fallback,
                    _ => {}
                }
            }
            Part::Output { script, .. } => {
                let opened = self.opened.len();
                value = self.in_subprocess(Venue::Here, |walker| walker.script(script, input));
                self.opened.truncate(opened);
                value.text.truncate(value.text.trim_end_matches('\n').len());
            }
            Part::Process { script, consumes } => {
                let content = self
                    .in_subprocess(Venue::Here, |walker| walker.script(script, input.filter(|_| *consumes)));
                return Value { content: Some(Box::new(content)), ..Value::new("/dev/fd/63") };
            }
            Part::Opaque(inside) => value.origin.add(self.expand_whole(inside, input).origin),
            Part::Bare(_) | Part::Quoted(_) => {}
        }
        value.origin.computed = true;
        value
    }

    /// Returns the results of brace expansion on `text`.
    fn alternatives(&mut self, text: &str) -> Vec<String> {
        let (mut done, mut pending) = (Vec::new(), vec![text.to_owned()]);
        while let Some(text) = pending.pop().filter(|text| self.budget.spend(text.len() + 16)) {
            let innermost = text
                .rfind(OPEN)
                .and_then(|open| Some((&text[..open], text[open + OPEN.len_utf8()..].split_once(CLOSE)?)));
            match innermost {
                Some((before, (inside, after))) if inside.contains(COMMA) => {
                    let choices = inside.rsplit(COMMA).take_while(|_| self.budget.spend(text.len()));
                    pending.extend(choices.map(|choice| [before, choice, after].concat()));
                }
                Some((before, (inside, after))) => pending.push([before, "{", inside, "}", after].concat()),
                None => done.push(text.replace(OPEN, "{").replace(COMMA, ",").replace(CLOSE, "}")),
            }
        }
        done
    }
}

fn mark_brace(character: char) -> char {
    match character {
        '{' => OPEN,
        ',' => COMMA,
        '}' => CLOSE,
        other => other,
    }
}
