//! The syntax of references: `{{ID.result.a[0]}}`, `${context.key}`, `{{secrets.NAME}}`.

use std::ops::Range;

/// Starts the name of a session's placeholder, as in `{{secrets.hidden-3f9a1c0d5e7b2a64}}`.
pub(crate) const PLACEHOLDER: &str = "hidden-";

/// A reference in a string.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Reference<'a> {
    /// Where it stands in the string, braces included.
    pub range: Range<usize>,
    /// A step's id, `context` or `secrets`.
    pub root: &'a str,
    /// What follows the root, such as `.result.a[0]`.
    path: &'a str,
    /// False for text that starts as a reference and does not end as one.
    pub is_well_formed: bool,
}

/// The keys and indexes of a path, both as text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Keys<'a>(&'a str);

impl<'a> Reference<'a> {
    pub fn keys(&self) -> Keys<'a> {
        Keys(self.path)
    }

    /// Whether it has the form of a placeholder that a session gives out.
    pub fn is_placeholder(&self) -> bool {
        self.is_well_formed
            && self.root == "secrets"
            && self.path.strip_prefix('.').is_some_and(is_placeholder_name)
    }
}

/// Whether a secret's name is that of a session's placeholder. No environment variable has one like it.
pub fn is_placeholder_name(name: &str) -> bool {
    name.strip_prefix(PLACEHOLDER)
        .is_some_and(|id| id.len() == 16 && id.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

impl Keys<'_> {
    /// The path as a JSON pointer.
    pub fn pointer(self) -> String {
        self.fold(String::new(), |above, key| super::json::child(&above, key))
    }
}

impl<'a> Iterator for Keys<'a> {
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
    let mut from = 0;
    std::iter::from_fn(move || {
        loop {
            let brace = from + memchr::memchr(b'{', &text.as_bytes()[from..])?;
            let found = if text[brace + 1..].starts_with('{') {
                reference_at(text, brace, "}}")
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

/// A policy's text with each `{{secrets.NAME}}` replaced by what `secret` gives for the name.
pub fn fill_secrets<'a, E>(text: &str, secret: impl Fn(&str) -> Result<&'a str, E>) -> Result<String, E> {
    let (mut filled, mut copied) = (String::new(), 0);
    for found in references(text).filter(|found| found.is_well_formed && found.root == "secrets") {
        filled.push_str(&text[copied..found.range.start]);
        filled.push_str(secret(found.path.trim_start_matches('.'))?);
        copied = found.range.end;
    }
    Ok(filled + &text[copied..])
}

/// The step's id and the keys into its result, if `text` is one reference to a result and nothing more.
pub fn result_reference(text: &str) -> Option<(&str, impl Iterator<Item = &str>)> {
    let found =
        references(text).next().filter(|found| found.is_well_formed && found.range.len() == text.len())?;
    let mut keys = found.keys();
    (keys.next()? == "result").then_some((found.root, keys))
}

/// The key and a JSON pointer below it, if `text` is one reference to the context and nothing more.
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
    let mut keys = Keys(after_root);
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
    Some(Reference { range: start..end, root, path, is_well_formed })
}

fn is_name(character: char) -> bool {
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
