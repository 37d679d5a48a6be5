//! Splits text into words and operators, and reads the quotes in a word.

use std::ops::Range;

use super::{Part, Reader, Word, unescape};

const OPERATORS: [&str; 17] =
    ["<<<", "&>>", "&&", "||", "|&", "<<", ">>", "&>", ">&", "<&", ">|", "|", "&", ";", "<", ">", "\n"];

pub(super) enum Token {
    Word(Word),
    Operator(&'static str),
}

/// The byte range of the source that is still to be read.
pub(super) type Rest = Range<usize>;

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

    /// Returns the words of an expression, ignoring operators, which do not separate commands there.
    pub(super) fn operands(&mut self, mut rest: Rest) -> Vec<Word> {
        let tokens = std::iter::from_fn(|| self.token(&mut rest));
        tokens.filter_map(|token| if let Token::Word(word) = token { Some(word) } else { None }).collect()
    }

    /// Parses text in which expansions work but quotes are ordinary characters, as in a here-document.
    pub(super) fn document(&mut self, mut rest: Rest) -> Word {
        let mut word = Word::new();
        self.quoted(&mut rest, &mut word, None);
        word
    }

    pub(super) fn token(&mut self, rest: &mut Rest) -> Option<Token> {
        while [" ", "\\\n", "\t", "\r"].iter().any(|blank| self.eat(rest, blank)) {}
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

    pub(super) fn eat(&self, rest: &mut Rest, prefix: &str) -> bool {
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
                _ => {
                    push(&mut word, character, false);
                    self.plain_run(rest, &mut word);
                }
            }
        }
        word
    }

    /// Fast path: appends the next run of ordinary characters to the last part of `word` in one step.
    fn plain_run(&mut self, rest: &mut Rest, word: &mut Word) {
        let text = self.slice(rest.clone());
        let length = text
            .bytes()
            .take_while(|byte| matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'*'..=b':' | b'_'))
            .count();
        if let Some(Part::Bare(part) | Part::Quoted(part)) = word.last_mut()
            && self.budget.spend(length)
        {
            part.push_str(&text[..length]);
            rest.start += length;
        }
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

    /// Reads up to `closing`, and returns whether it was found.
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
                _ => {
                    push(word, character, true);
                    self.plain_run(rest, word);
                }
            }
        }
        false
    }
}

pub(super) fn push(word: &mut Word, character: char, quoted: bool) {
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

/// Whether a backslash between these texts separates the names of a Windows path.
fn is_windows_path(before: &str, after: &str) -> bool {
    let on_drive = matches!(before.as_bytes(), [_, b':'] | [_, b':', b'\\', ..]);
    let starts_path = on_drive && before.starts_with(char::is_alphabetic)
        || matches!(before, "." | ".." | "~" | "$HOME")
        || [r".\", r"..\", r"~\", r"$HOME\", "%", "$env:"].iter().any(|start| before.starts_with(start));
    starts_path && after.chars().next().is_none_or(|next| next.is_alphanumeric() || " *._".contains(next))
}
