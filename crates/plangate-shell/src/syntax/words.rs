//! Splits text into words and operators, and words into quotes and expansions.

use std::ops::Range;

use super::{Part, Reader, Script, Word, read, unescape};

const OPERATORS: [&str; 17] =
    ["<<<", "&>>", "&&", "||", "|&", "<<", ">>", "&>", ">&", "<&", ">|", "|", "&", ";", "<", ">", "\n"];

pub(super) enum Token {
    Word(Word),
    Operator(&'static str),
}

/// What is left to read.
type Rest = Range<usize>;

impl<'a> Reader<'a> {
    pub(super) fn slice(&self, range: Range<usize>) -> &'a str {
        self.source.get(range).unwrap_or_default()
    }

    /// The words of a range in which the grammar saw no operator.
    pub(super) fn words(&mut self, mut rest: Rest) -> Vec<Word> {
        let mut words = Vec::new();
        while let Some(token) = self.token(&mut rest) {
            match token {
                Token::Word(word) => words.push(word),
                Token::Operator(_) => self.flawed = true,
            }
        }
        words
    }

    /// The words of an expression, whose operators join no commands.
    pub(super) fn operands(&mut self, mut rest: Rest) -> Vec<Word> {
        let tokens = std::iter::from_fn(|| self.token(&mut rest));
        tokens.filter_map(|token| if let Token::Word(word) = token { Some(word) } else { None }).collect()
    }

    /// A text in which quotes are plain characters and expansions work, as in a here-document.
    pub(super) fn document(&mut self, mut rest: Rest) -> Word {
        let mut word = Word::new();
        self.quoted(&mut rest, &mut word, None);
        word
    }

    pub(super) fn token(&mut self, rest: &mut Rest) -> Option<Token> {
        while ["\\\n", " ", "\t", "\r"].iter().any(|blank| self.eat(rest, blank)) {}
        let text = self.slice(rest.clone());
        if text.is_empty() || !self.budget.spend(1) {
            return None;
        }
        if self.eat(rest, "(") || self.eat(rest, ")") {
            return Some(Token::Operator("()"));
        }
        if text.starts_with(is_operator) && !starts_process(text) {
            return OPERATORS.into_iter().find(|operator| self.eat(rest, operator)).map(Token::Operator);
        }
        Some(Token::Word(self.word(rest)))
    }

    fn eat(&self, rest: &mut Rest, prefix: &str) -> bool {
        let found = self.slice(rest.clone()).starts_with(prefix);
        rest.start += if found { prefix.len() } else { 0 };
        found
    }

    fn next(&mut self, rest: &mut Rest) -> Option<char> {
        let character = self.slice(rest.clone()).chars().next().filter(|_| self.budget.spend(1))?;
        rest.start += character.len_utf8();
        Some(character)
    }

    fn word(&mut self, rest: &mut Rest) -> Word {
        let mut word = Word::new();
        let start = rest.start;
        while let Some(character) = self.next(rest) {
            let after = self.slice(rest.clone());
            match character {
                '<' | '>' if after.starts_with('(') => {
                    word.push(Part::Process { script: self.substitution(rest), consumes: character == '>' });
                }
                // An array, or an extended glob.
                '(' if self.slice(start..rest.start - 1).ends_with(['=', '!', '@', '*', '+', '?']) => {
                    let inside = self.enclosed(rest, b'(', b')');
                    word.push(Part::Opaque(
                        self.nested(|reader| reader.operands(inside)).into_iter().flatten().collect(),
                    ));
                }
                _ if matches!(character, ' ' | '\t' | '\r' | '(' | ')') || is_operator(character) => {
                    rest.start -= 1;
                    break;
                }
                '\\' if is_windows_path(self.slice(start..rest.start - 1), after) => {
                    push(&mut word, '\\', true)
                }
                '\\' => match self.next(rest) {
                    Some('\n') => {}
                    escaped => push(&mut word, escaped.unwrap_or('\\'), true),
                },
                '\'' => self.single_quoted(rest, &mut word),
                '"' => self.double_quoted(rest, &mut word),
                '$' if self.eat(rest, "'") => self.ansi_quoted(rest, &mut word),
                '$' if after.starts_with('"') => {}
                '$' => self.dollar(rest, &mut word, false),
                '`' => self.backticks(rest, &mut word, false),
                _ => push(&mut word, character, false),
            }
        }
        word
    }

    fn single_quoted(&mut self, rest: &mut Rest, word: &mut Word) {
        match self.slice(rest.clone()).split_once('\'') {
            Some((text, _)) => {
                word.push(Part::Quoted(text.to_owned()));
                rest.start += text.len() + 1;
            }
            None => self.flawed = true,
        }
    }

    fn ansi_quoted(&mut self, rest: &mut Rest, word: &mut Word) {
        if let Some(text) = self.until(rest, b'\'') {
            word.push(Part::Quoted(unescape(text)));
        }
    }

    /// A quote that never closes is skipped, so that what follows it is still read as commands.
    fn double_quoted(&mut self, rest: &mut Rest, word: &mut Word) {
        let (start, mut parts) = (rest.start, vec![Part::Quoted(String::new())]);
        if self.quoted(rest, &mut parts, Some('"')) {
            word.append(&mut parts);
        } else {
            self.flawed = true;
            rest.start = start;
        }
    }

    /// Reads up to `closing`, and says whether it came.
    fn quoted(&mut self, rest: &mut Rest, word: &mut Word, closing: Option<char>) -> bool {
        while let Some(character) = self.next(rest) {
            match character {
                _ if Some(character) == closing => return true,
                '\\' => match self.slice(rest.clone()).chars().next() {
                    Some('\n') => rest.start += 1,
                    Some(escaped) if matches!(escaped, '$' | '`' | '\\') || Some(escaped) == closing => {
                        push(word, escaped, true);
                        rest.start += 1;
                    }
                    _ => push(word, '\\', true),
                },
                '$' => self.dollar(rest, word, true),
                '`' => self.backticks(rest, word, true),
                _ => push(word, character, true),
            }
        }
        false
    }

    fn dollar(&mut self, rest: &mut Rest, word: &mut Word, quoted: bool) {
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

    /// The inside of `((...))`, unless these are two parentheses that close apart.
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

    /// The commands in the parentheses that `rest` starts with.
    fn substitution(&mut self, rest: &mut Rest) -> Script {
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

    fn backticks(&mut self, rest: &mut Rest, word: &mut Word, quoted: bool) {
        let Some(text) = self.until(rest, b'`') else { return };
        let pieces = text.split(r"\\").map(|piece| piece.replace(r"\`", "`").replace(r"\$", "$"));
        let text = pieces.collect::<Vec<_>>().join(r"\");
        word.push(Part::Output { script: self.nested(|reader| read(&text, reader.budget)), quoted });
    }

    /// The text before the next `closing` that is not escaped.
    fn until(&mut self, rest: &mut Rest, closing: u8) -> Option<&'a str> {
        let text = self.slice(rest.clone());
        let length = unescaped(text).find(|&(_, byte)| byte == closing).map(|(at, _)| at);
        self.budget.spend(length.unwrap_or(text.len()));
        self.flawed |= length.is_none();
        rest.start += length? + 1;
        text.get(..length?)
    }

    /// The range before the `closing` that matches an `opening` just read; all the rest if none does.
    fn enclosed(&mut self, rest: &mut Rest, opening: u8, closing: u8) -> Rest {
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

fn push(word: &mut Word, character: char, quoted: bool) {
    match (word.last_mut(), quoted) {
        (Some(Part::Quoted(text)), true) | (Some(Part::Bare(text)), false) => text.push(character),
        (_, true) => word.push(Part::Quoted(character.into())),
        (_, false) => word.push(Part::Bare(character.into())),
    }
}

fn is_operator(character: char) -> bool {
    matches!(character, '|' | '&' | ';' | '<' | '>' | '\n')
}

fn starts_process(text: &str) -> bool {
    text.starts_with("<(") || text.starts_with(">(")
}

/// The length of the variable's name that `text` starts with. PowerShell's `env:NAME` is one.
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

/// Whether a backslash between these texts separates the names of a Windows path.
fn is_windows_path(before: &str, after: &str) -> bool {
    let starts_path = matches!(before.as_bytes(), [letter, b':'] | [letter, b':', b'\\', ..] if letter.is_ascii_alphabetic())
        || matches!(before, "." | ".." | "~" | "$HOME")
        || [r".\", r"..\", r"~\", r"$HOME\", "%", "$env:"].iter().any(|start| before.starts_with(start));
    starts_path && after.chars().next().is_none_or(|next| next.is_alphanumeric() || " *._".contains(next))
}
