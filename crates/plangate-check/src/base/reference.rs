//! Finds references (`{{ID.result.a[0]}}`, `${context.key}`, `{{secrets.NAME}}`) and expressions in strings.

use std::ops::Range;

use super::expression::{Expression, string_length};
use super::limits;

/// What can follow a step's id.
pub(crate) const STEP_PARTS: [&str; 4] = ["result", "parameters", "args", "status"];

/// The prefix of a session placeholder's name, as in `{{secrets.hidden-3f9a1c0d5e7b2a64}}`.
pub(crate) const PLACEHOLDER: &str = "hidden-";

/// A reference in a string.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Reference<'a> {
    /// Its byte range in the string, braces included.
    pub range: Range<usize>,
    /// A step's id, `context` or `secrets`.
    pub root: &'a str,
    /// What follows the root, such as `.result.a[0]`.
    path: &'a str,
    /// False for text that starts like a reference but is malformed or unclosed.
    pub is_well_formed: bool,
    /// The source between the braces, if it is an expression and not a plain path.
    pub expression: Option<&'a str>,
}

/// An iterator over a path's keys and indexes, both as strings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct PathKeys<'a>(&'a str);

impl<'a> Reference<'a> {
    /// Creates a reference with an empty range, not tied to any string.
    pub fn to(root: &'a str, path: &'a str) -> Self {
        Self { range: 0..0, root, path, is_well_formed: true, expression: None }
    }

    /// Parses the value of `when` or `for_each`: one reference or expression, with or without braces.
    pub fn whole(text: &'a str, is_root: impl Fn(&str) -> bool) -> Self {
        let trimmed = text.trim();
        match references_and_expressions(trimmed, is_root).next() {
            Some(found) if found.range.len() == trimmed.len() => Self { range: 0..text.len(), ..found },
            partial => {
                let inside = trimmed.strip_prefix("{{").and_then(|rest| rest.strip_suffix("}}"));
                let expression = partial.is_none().then(|| inside.unwrap_or(trimmed));
                Self {
                    range: 0..text.len(),
                    is_well_formed: partial.is_none(),
                    expression,
                    ..Self::to("", "")
                }
            }
        }
    }

    pub fn keys(&self) -> PathKeys<'a> {
        PathKeys(self.path)
    }

    /// Whether it has the form of a placeholder that a session substitutes for a secret.
    pub fn is_placeholder(&self) -> bool {
        self.is_well_formed
            && self.root == "secrets"
            && self.path.strip_prefix('.').is_some_and(is_placeholder_name)
    }
}

/// Whether `name` is a session placeholder's name. These cannot collide with environment variable names.
pub fn is_placeholder_name(name: &str) -> bool {
    name.strip_prefix(PLACEHOLDER)
        .is_some_and(|id| id.len() == 16 && id.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

impl<'a> PathKeys<'a> {
    pub fn of(path: &'a str) -> Self {
        Self(path)
    }

    pub fn as_str(self) -> &'a str {
        self.0
    }

    /// The path as a JSON pointer.
    pub fn pointer(self) -> String {
        self.fold(String::new(), |above, key| super::json::child(&above, key))
    }
}

impl<'a> Iterator for PathKeys<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let (key, rest) = match self.0.strip_prefix('[') {
            Some(inside) => inside.split_at(name_length(inside, |character| character.is_ascii_digit())),
            None => {
                let after_dot = self.0.strip_prefix('.')?;
                let length = name_length(after_dot, |character| is_name(character) || character == ' ');
                after_dot.split_at(after_dot[..length].trim_end().len())
            }
        };
        let rest = if self.0.starts_with('[') { rest.strip_prefix(']')? } else { rest };
        (!key.is_empty() && !key.starts_with(' ')).then(|| {
            self.0 = rest;
            key
        })
    }
}

/// The references in `text`, in order.
pub(crate) fn references(text: &str) -> impl Iterator<Item = Reference<'_>> {
    scan(text, |start| reference_at(text, start, "}}"))
}

/// Like `references`, but also finds expressions. `is_root` accepts step ids, and `item` where it is in scope.
pub(crate) fn references_and_expressions<'a>(
    text: &'a str,
    is_root: impl Fn(&str) -> bool,
) -> impl Iterator<Item = Reference<'a>> {
    scan(text, move |start| match reference_at(text, start, "}}") {
        Some(path) if path.is_well_formed && !path.path.contains(' ') => Some(path),
        path => expression_at(text, start, path, &is_root),
    })
}

/// Scans `text` for `{{` and `${`. `in_braces` parses the `{{` form at the given offset.
fn scan<'a>(
    text: &'a str,
    in_braces: impl Fn(usize) -> Option<Reference<'a>>,
) -> impl Iterator<Item = Reference<'a>> {
    let mut from = 0;
    std::iter::from_fn(move || {
        loop {
            let brace = from + memchr::memchr(b'{', &text.as_bytes()[from..])?;
            let found = if text[brace + 1..].starts_with('{') {
                in_braces(brace)
            } else if brace > from && text.as_bytes()[brace - 1] == b'$' {
                reference_at(text, brace - 1, "}")
            } else {
                None
            };
            from = found.as_ref().map_or(brace + 1, |reference| reference.range.end);
            if found.is_some() {
                return found;
            }
        }
    })
}

/// Replaces each `{{secrets.NAME}}` in a policy string with `secret(NAME)`.
pub fn fill_secrets<'a, E>(text: &str, secret: impl Fn(&str) -> Result<&'a str, E>) -> Result<String, E> {
    let (mut filled, mut copied) = (String::new(), 0);
    for found in references(text).filter(|found| found.is_well_formed && found.root == "secrets") {
        filled.push_str(&text[copied..found.range.start]);
        filled.push_str(secret(found.path.trim_start_matches('.'))?);
        copied = found.range.end;
    }
    Ok(filled + &text[copied..])
}

/// Returns the step id and the keys into its result, if `text` is exactly one result reference.
pub fn result_reference(text: &str) -> Option<(&str, impl Iterator<Item = &str>)> {
    let found =
        references(text).next().filter(|found| found.is_well_formed && found.range.len() == text.len())?;
    let mut keys = found.keys();
    (keys.next()? == "result").then_some((found.root, keys))
}

/// Returns the context key and a JSON pointer into its value, if `text` is exactly one context reference.
pub fn context_reference(text: &str) -> Option<(&str, String)> {
    let found =
        references(text).next().filter(|found| found.root == "context" && found.range.len() == text.len())?;
    let mut keys = found.keys();
    Some((keys.next()?, keys.pointer()))
}

fn reference_at<'a>(text: &'a str, start: usize, closing: &str) -> Option<Reference<'a>> {
    let inside = text[start + 2..].trim_start_matches(' ');
    let (root, after_root) = inside.split_at(name_length(inside, is_name));
    let after_dot = after_root.strip_prefix('.')?;
    let first_key = &after_dot[..name_length(after_dot, is_name)];
    let names_a_part = matches!(first_key, "result" | "parameters" | "args");
    if root.is_empty() || !names_a_part && !matches!(root, "context" | "secrets") {
        return None;
    }
    let mut keys = PathKeys(after_root);
    let first = keys.next();
    keys.by_ref().for_each(drop);
    let path = &after_root[..after_root.len() - keys.0.len()];
    let after_closing = keys.0.trim_start_matches(' ').strip_prefix(closing);
    let is_well_formed =
        after_closing.is_some() && first.is_some() && (!names_a_part || first == Some(first_key));
    let broken_off = || {
        keys.0
            .find(['}', '{', '\n'])
            .map_or(keys.0, |at| keys.0[at..].strip_prefix(closing).unwrap_or(keys.0))
    };
    let end = text.len() - after_closing.unwrap_or_else(broken_off).len();
    Some(Reference { range: start..end, root, path, is_well_formed, expression: None })
}

/// Parses the braces at `start` as an expression or a path. `path` is what `reference_at` returned for them.
fn expression_at<'a>(
    text: &'a str,
    start: usize,
    path: Option<Reference<'a>>,
    is_root: &impl Fn(&str) -> bool,
) -> Option<Reference<'a>> {
    let rest = &text[start + 2..];
    let is_ours = |name: &str, after: &str| {
        let key = after.strip_prefix('.').map(|keys| &keys[..name_length(keys, is_name)]);
        match name {
            "item" if key.is_none() => is_root(name),
            "context" | "secrets" => after.starts_with(['.', '[']),
            _ => key.is_some_and(|key| STEP_PARTS[..3].contains(&key) || is_root(name)),
        }
    };
    let window = &rest[..rest.floor_char_boundary(limits::EXPRESSION_BYTES + 2)];
    let first = first_name(window);
    let starts_as_ours = first.map_or_else(|| quotes_a_brace(window), |(name, after)| is_ours(name, after));
    // In a loop, `{{ len(item.rows) }}` and `{{itme.id}}` are mistakes, and must not reach the tool as text.
    let is_meant = || {
        let is_typo = || {
            first.is_some_and(|(name, after)| {
                // `{{ stem }}` may be a variable of a template that the step writes.
                let has_its_letters =
                    name.len() == 4 && "item".chars().all(|letter| name.to_lowercase().contains(letter));
                strsim::osa_distance(name, "item") == 1 && (has_its_letters || after.starts_with(['.', '[']))
            })
        };
        is_root("item")
            && before_closing(window).is_some_and(|source| is_typo() || names_any(source, is_ours))
    };
    if path.is_none() && !starts_as_ours && !is_meant() {
        return None;
    }
    let Some(source) = before_closing(window) else {
        let range = start..start + 2 + window.find(['{', '}', '\n']).unwrap_or(window.len());
        return path.or(Some(Reference { range, is_well_formed: false, ..Reference::to("", "") }));
    };
    let (range, trimmed) = (start..start + source.len() + 4, source.trim());
    let (root, keys) = trimmed.split_at(name_length(trimmed, is_name));
    let mut unread = PathKeys(keys);
    unread.by_ref().for_each(drop);
    // A key may hold spaces, so `a.result.Terms and Conditions` is a path and `a.result.x and b.result.y` is not.
    let is_computed = || {
        let is_named = |input: Reference<'_>| is_ours(input.root, input.path);
        let names_another =
            |word: &str| word.find('.').is_some_and(|dot| is_ours(&word[..dot], &word[dot..]));
        let parses = || {
            Expression::parse(source)
                .is_ok_and(|found| found.inputs.iter().all(|input| is_named(input.reference())))
        };
        let has_operator =
            keys.split(' ').any(|word| ["-", "and", "or", "not", "if", "in", "is"].contains(&word));
        keys.contains(' ') && (has_operator && keys.split(' ').skip(1).any(names_another) || parses())
    };
    Some(match unread.0.is_empty() && is_ours(root, keys) && !is_computed() {
        true => Reference { range, ..Reference::to(root, keys) },
        false => Reference { range, expression: Some(source), ..Reference::to("", "") },
    })
}

/// Returns an expression's first name and the text after it, if only constants, brackets and operators precede it.
fn first_name(mut rest: &str) -> Option<(&str, &str)> {
    let (mut follows_a_value, mut is_in_an_object) = (false, false);
    loop {
        rest = rest.trim_start();
        let (first, (word, after)) = (rest.chars().next()?, rest.split_at(name_length(rest, is_name)));
        let is_a_number =
            first.is_ascii_digit() && !STEP_PARTS.iter().any(|part| after.get(1..=part.len()) == Some(part));
        let (length, is_a_value) = match first {
            '\'' | '"' if !follows_a_value => (string_length(rest), true),
            '(' | '[' if !follows_a_value => (1, false),
            '{' if !is_in_an_object && rest[1..].trim_start().starts_with(['\'', '"']) => (1, false),
            ')' | ']' => (1, true),
            // Skip `{{- x }}`, which is template syntax for trimming whitespace.
            '-' if follows_a_value || !rest[1..].starts_with(' ') => (1, false),
            ':' if is_in_an_object => (1, false),
            '+' | '*' | '/' | '%' | '~' | ',' | '<' | '>' | '=' | '!' if follows_a_value => {
                (1 + usize::from(rest[1..].starts_with(['=', '/'])), false)
            }
            _ if is_a_number => (name_length(rest, |digit| digit.is_ascii_digit() || digit == '.'), true),
            _ if word == "not" || follows_a_value && ["if", "in", "and", "or"].contains(&word) => {
                (word.len(), false)
            }
            _ if ["true", "false", "none"].contains(&word) => (word.len(), true),
            _ => return (!word.is_empty() && !follows_a_value).then_some((word, after)),
        };
        (rest, follows_a_value) = (&rest[length..], is_a_value);
        is_in_an_object |= first == '{';
    }
}

/// Whether `is_wanted(name, text_after)` is true for any name that is outside quotes and not after `.` or `$`.
fn names_any(mut rest: &str, is_wanted: impl Fn(&str, &str) -> bool) -> bool {
    let mut follows_a_dot = false;
    while let Some(first) = rest.chars().next() {
        let (name, after) = rest.split_at(name_length(rest, is_name));
        if !name.is_empty() && !follows_a_dot && is_wanted(name, after) {
            return true;
        }
        let length =
            if matches!(first, '\'' | '"') { string_length(rest) } else { name.len().max(first.len_utf8()) };
        (rest, follows_a_dot) = (&rest[length..], matches!(first, '.' | '$'));
    }
    false
}

/// Whether `rest`, the text after `{{`, is just a quoted string containing a brace, as in `{{ '{{' }}`.
fn quotes_a_brace(rest: &str) -> bool {
    let rest = rest.trim_start();
    rest.starts_with(['\'', '"']) && {
        let (quoted, after) = rest.split_at(string_length(rest));
        quoted.contains(['{', '}']) && after.trim_start().starts_with("}}")
    }
}

/// Returns the text before the closing `}}`, skipping over quoted strings and object literals.
fn before_closing(rest: &str) -> Option<&str> {
    let (mut at, mut depth) = (0, 0_usize);
    loop {
        match rest.as_bytes().get(at)? {
            b'}' if depth == 0 => return rest[at..].starts_with("}}").then(|| &rest[..at]),
            b'{' if rest[at..].starts_with("{{") => return None,
            b'{' => depth += 1,
            b'}' => depth -= 1,
            b'\'' | b'"' => at += string_length(&rest[at..]) - 1,
            _ => {}
        }
        at += 1;
    }
}

/// Whether `key` can be written in a dotted path.
pub(super) fn is_key(key: &str) -> bool {
    !key.is_empty()
        && key.trim() == key
        && key.chars().all(|character| is_name(character) || character == ' ')
}

pub(super) fn is_name(character: char) -> bool {
    let is_combining_mark = matches!(character, '\u{300}'..='\u{36F}');
    character.is_alphanumeric() || character == '_' || character == '-' || is_combining_mark
}

fn name_length(text: &str, belongs: impl Fn(char) -> bool) -> usize {
    // Names are nearly always ASCII, which needs no decoding.
    let plain = text.bytes().take_while(|byte| byte.is_ascii() && belongs(char::from(*byte))).count();
    match text.as_bytes().get(plain) {
        Some(0x80..) => text.find(|character| !belongs(character)).unwrap_or(text.len()),
        _ => plain,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(text: &str) -> Vec<String> {
        let show = |reference: Reference<'_>| {
            let keys: Vec<_> = reference.keys().collect();
            format!(
                "{}{}/{}",
                if reference.is_well_formed { "" } else { "!" },
                reference.root,
                keys.join("/")
            )
        };
        references(text).map(show).collect()
    }

    #[test]
    fn reads_both_spellings() {
        assert_eq!(found("{{a.result.b[0]}} ${é-2.args.room name}"), ["a/result/b/0", "é-2/args/room name"]);
        assert_eq!(found("${{ s.result }}{{{context.k}}}"), ["s/result", "context/k"]);
        assert_eq!(found("{${secrets.KEY}}"), ["secrets/KEY"]);
    }

    #[test]
    fn leaves_other_braces_alone() {
        assert!(
            found("${HOME} {{.State.Status}} {{ user.name }} {a.result} {{a.results}} {{context}}")
                .is_empty()
        );
    }

    #[test]
    fn marks_what_only_starts_as_a_reference() {
        for text in [
            "${s.result.card.slice(-4)}",
            "{{s.result",
            "{{s.result.a[-1]}}",
            "{{s.result or 1}}",
            "{{context.}}",
        ] {
            assert!(found(text)[0].starts_with('!'), "{text}");
        }
    }
}
