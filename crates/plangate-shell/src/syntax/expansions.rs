//! The expansions inside a word: variables, arithmetic and substitutions.

use super::words::{Rest, push};
use super::{Part, Reader, Script, Word, read};

impl<'a> Reader<'a> {
    pub(super) fn dollar(&mut self, rest: &mut Rest, word: &mut Word, quoted: bool) {
        while self.eat(rest, "\\\n") {}
        let text = self.slice(rest.clone());
        let name = &text[..name_length(text)];
        if let Some(inside) = self.arithmetic(rest) {
            word.push(Part::Opaque(self.nested(|reader| reader.document(inside))));
        } else if text.starts_with('(') {
            word.push(Part::Output { script: self.substitution(rest), quoted });
        } else if self.eat(rest, "{") {
            let inside = self.enclosed(rest, b'{', b'}');
            word.push(self.braced(inside, quoted));
        } else if name.is_empty() {
            push(word, '$', true);
        } else {
            rest.start += name.len();
            word.push(Part::Variable {
                name: name.trim_start_matches("env:").to_owned(),
                fallback: None,
                quoted,
            });
        }
    }

    /// Consumes `((...))` and returns the inner range. Returns `None` if the two parentheses close separately.
    fn arithmetic(&mut self, rest: &mut Rest) -> Option<Rest> {
        let mut ahead = rest.clone();
        let inside = self.eat(&mut ahead, "((").then(|| self.enclosed(&mut ahead, b'(', b')'))?;
        self.eat(&mut ahead, ")").then(|| *rest = ahead).map(|()| inside)
    }

    fn braced(&mut self, mut inside: Rest, quoted: bool) -> Part {
        let text = self.slice(inside.clone());
        let name = text[..name_length(text)].to_owned();
        inside.start += name.len();
        let has_fallback = [":-", ":=", "-", "="].iter().any(|operator| self.eat(&mut inside, operator));
        let modifier = self.slice(inside.clone());
        let parts = self.nested(|reader| match modifier.contains(['"', '\'', '(']) && !quoted {
            true => reader.operands(inside).into_iter().flatten().collect(),
            false => reader.document(inside),
        });
        let keeps_value =
            matches!(modifier, "" | "%/") || modifier.starts_with(":?") && !modifier.contains(['(', '`']);
        if has_fallback || keeps_value {
            Part::Variable { name, fallback: has_fallback.then_some(parts), quoted }
        } else {
            Part::Opaque(parts)
        }
    }

    /// Consumes and parses the parenthesised commands at the start of `rest`.
    pub(super) fn substitution(&mut self, rest: &mut Rest) -> Script {
        if let Some(node) =
            self.substitutions.get(&rest.start).copied().filter(|node| node.end_byte() <= rest.end)
        {
            rest.start = node.end_byte();
            return self.inner(node);
        }
        rest.start += 1;
        let inside = self.enclosed(rest, b'(', b')');
        self.nested(|reader| read(reader.slice(inside), reader.budget))
    }

    pub(super) fn backticks(&mut self, rest: &mut Rest, word: &mut Word, quoted: bool) {
        let Some(text) = self.until(rest, b'`') else { return };
        let pieces = text.split(r"\\").map(|piece| piece.replace(r"\`", "`").replace(r"\$", "$"));
        let text = pieces.collect::<Vec<_>>().join(r"\");
        word.push(Part::Output { script: self.nested(|reader| read(&text, reader.budget)), quoted });
    }

    /// Consumes up to and including the next unescaped `closing`, and returns the text before it.
    pub(super) fn until(&mut self, rest: &mut Rest, closing: u8) -> Option<&'a str> {
        let text = self.slice(rest.clone());
        let length = unescaped(text).find(|&(_, byte)| byte == closing).map(|(at, _)| at);
        self.budget.spend(length.unwrap_or(text.len()));
        self.flawed |= length.is_none();
        rest.start += length? + 1;
        text.get(..length?)
    }

    /// Called after an `opening`. Consumes its matching `closing` and returns the range between them, or all of
    /// `rest` if there is no match.
    pub(super) fn enclosed(&mut self, rest: &mut Rest, opening: u8, closing: u8) -> Rest {
        let (mut depth, mut quote) = (1, None);
        let length = unescaped(self.slice(rest.clone())).find_map(|(at, byte)| {
            match quote {
                Some(open) if open == byte => quote = None,
                Some(_) => {}
                None if matches!(byte, b'\'' | b'"') => quote = Some(byte),
                None => depth += i32::from(byte == opening) - i32::from(byte == closing),
            }
            (depth == 0).then_some(at)
        });
        self.flawed |= length.is_none();
        let inside = rest.start..length.map_or(rest.end, |length| rest.start + length);
        self.budget.spend(inside.len());
        rest.start = rest.end.min(inside.end + 1);
        inside
    }
}

/// The bytes that no backslash escapes, with their offsets.
fn unescaped(text: &str) -> impl Iterator<Item = (usize, u8)> {
    let mut escaped = false;
    text.bytes().enumerate().filter(move |&(_, byte)| {
        let counts = !escaped;
        escaped = counts && byte == b'\\';
        counts
    })
}

/// The length of the variable name that `text` starts with, including PowerShell's `env:NAME`.
fn name_length(text: &str) -> usize {
    let start = if text.starts_with("env:") { 4 } else { 0 };
    match text.bytes().next() {
        Some(b'0'..=b'9' | b'@' | b'*' | b'#' | b'?' | b'$' | b'!' | b'-') => 1,
        _ => {
            start
                + text[start..]
                    .bytes()
                    .take_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
                    .count()
        }
    }
}
