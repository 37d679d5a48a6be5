//! Tokenizes text as one dialect would. It copies nothing and never fails.

use crate::UNKNOWN;
use crate::building::field_length;
use crate::dialect::*;
use crate::token::{Token, TokenKind};

const OPERATORS: &[&str] = &[
    "<=>", "->>", "#>>", "--", "<=", ">=", "<>", "!=", "==", "||", "&&", "::", ":=", "->", "=>", "#>", "#-",
    "@>", "<@",
];

pub(crate) struct Lexer<'a> {
    rest: &'a str,
    quirks: Quirks,
    /// The quirks that have affected tokenizing so far, whether or not this dialect has them.
    pub met: Quirks,
    /// The first and the latest token of the statement so far.
    statement: Option<(Token<'a>, Token<'a>)>,
    in_run_comment: bool,
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        self.skip_blanks();
        let token = self.token()?;
        if token.is(";") {
            self.statement = None;
        } else if token.kind != TokenKind::Comment {
            self.statement.get_or_insert((token, token)).1 = token;
        }
        Some(token)
    }
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str, quirks: Quirks) -> Self {
        Self { rest: text, quirks, met: 0, statement: None, in_run_comment: false }
    }

    fn has(&mut self, quirk: Quirks) -> bool {
        self.met |= quirk;
        self.quirks & quirk != 0
    }

    /// Skips whitespace, and the delimiters of an executable `/*! ... */` comment.
    fn skip_blanks(&mut self) {
        loop {
            self.rest = self.rest.trim_start_matches(is_blank);
            match self.rest.as_bytes() {
                [b'/', b'*', b'!', ..] | [b'/', b'*', b'M', b'!', ..] if self.has(RUNS_COMMENTS) => {
                    let code = self.rest.split_once('!').map_or("", |(_, code)| code);
                    self.rest = code.trim_start_matches(|c: char| c.is_ascii_digit());
                    self.in_run_comment = true;
                }
                [b'*', b'/', ..] if self.in_run_comment => {
                    self.rest = &self.rest[2..];
                    self.in_run_comment = false;
                }
                _ => return,
            }
        }
    }

    fn token(&mut self) -> Option<Token<'a>> {
        Some(match self.rest.as_bytes() {
            [] => return None,
            [b'\'' | b'"' | b'`', ..] => self.quoted(0),
            [b'e' | b'E' | b'n' | b'N', b'\'', ..] => self.quoted(1),
            [b'q' | b'Q', b'\'', open @ (b'[' | b'(' | b'{' | b'<' | b'!' | b'#' | b'|' | b'~'), ..] => {
                self.oracle_literal(*open)
            }
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => self.number(),
            [b'a'..=b'z' | b'A'..=b'Z' | b'_' | 0x80.., ..] => self.word(TokenKind::Word, 0),
            [b'-', b'-', after @ ..] if self.dashes_open_comment(after) => self.line_comment(2),
            [b'/', b'*', ..] => self.block_comment(),
            [b'/', b'/', ..] if self.has(SLASH_COMMENTS) => self.line_comment(2),
            [b'{', ..] | [b'$' | b'#', b'{', ..] => self.braces(),
            [b'#', ..] if self.has(HASH_COMMENTS) => self.line_comment(1),
            [b'#', b'#', next, ..] | [b'#', next, ..]
                if self.statement.is_some() && next.is_ascii_alphabetic() =>
            {
                self.word(TokenKind::Word, 2)
            }
            [b'[', ..] => self.bracket(),
            [b'$', ..] => self.dollar(),
            [b'?', ..] => self.take(TokenKind::Placeholder, 1 + self.run(1, |c| c.is_ascii_digit())),
            [b'@', b'@', ..] => self.word(TokenKind::Placeholder, 2),
            [b'@' | b':', next, ..] if next.is_ascii_alphanumeric() || *next == b'_' => {
                self.word(TokenKind::Placeholder, 1)
            }
            [b'%', ..] => self.percent(),
            _ => self.symbol(),
        })
    }

    /// The length of the run of characters that starts at `from` and passes `test`.
    fn run(&self, from: usize, test: impl Fn(char) -> bool) -> usize {
        let text = &self.rest[from..];
        text.find(|c| !test(c)).unwrap_or(text.len())
    }

    fn take(&mut self, kind: TokenKind, length: usize) -> Token<'a> {
        let (text, rest) = self.rest.split_at(length);
        self.rest = rest;
        Token::new(kind, text)
    }

    /// Consumes a delimited token whose text is `start..end`, followed by a closing delimiter of `close` bytes.
    fn enclosed(
        &mut self,
        kind: TokenKind,
        quote: u8,
        start: usize,
        end: Option<usize>,
        close: usize,
    ) -> Token<'a> {
        let text = &self.rest[start..end.unwrap_or(self.rest.len())];
        self.rest = end.map_or("", |end| &self.rest[end + close..]);
        Token { kind, text, quote, closed: end.is_some(), reach: 0 }
    }

    fn word(&mut self, kind: TokenKind, from: usize) -> Token<'a> {
        let token = self.take(kind, from + self.run(from, |c| is_word_part(c) || c == '$'));
        if !token.text.is_ascii() && token.holds_unknown() {
            Token { kind: TokenKind::Unknown, ..token }
        } else {
            token
        }
    }

    /// A number ends before a letter, as in `1DELETE`, which SQL Server runs.
    fn number(&mut self) -> Token<'a> {
        let digits = self.run(0, |c| c.is_ascii_digit() || c == '.');
        let length = match self.rest.as_bytes()[digits..] {
            [b'x' | b'X', ..] if digits == 1 => 2 + self.run(2, |c| c.is_ascii_hexdigit()),
            [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => {
                digits + 2 + self.run(digits + 2, |c| c.is_ascii_digit())
            }
            _ => digits,
        };
        if self.rest[length..].starts_with(UNKNOWN) {
            return self.word(TokenKind::Unknown, length);
        }
        self.take(TokenKind::Number, length)
    }

    fn symbol(&mut self) -> Token<'a> {
        if matches!(self.rest.as_bytes()[0], b'(' | b')' | b',' | b'.') {
            return self.take(TokenKind::Symbol, 1);
        }
        let operator = OPERATORS.iter().find(|operator| self.rest.starts_with(**operator));
        self.take(TokenKind::Symbol, operator.map_or(1, |operator| operator.len()))
    }

    fn percent(&mut self) -> Token<'a> {
        let name = if self.rest[1..].starts_with('(') { self.run(2, is_word_part) } else { 0 };
        let mark = if name > 0 && self.rest[2 + name..].starts_with(')') { name + 3 } else { 1 };
        if self.rest[mark..].starts_with('s') && self.run(mark, is_word_part) == 1 {
            return self.take(TokenKind::Placeholder, mark + 1);
        }
        self.symbol()
    }

    fn braces(&mut self) -> Token<'a> {
        match field_length(self.rest) {
            Some(length) => self.take(TokenKind::Field, length),
            None if self.rest.starts_with('#') && self.has(HASH_COMMENTS) => self.line_comment(1),
            None => self.symbol(),
        }
    }

    fn quoted(&mut self, prefix: usize) -> Token<'a> {
        let bytes = self.rest.as_bytes();
        let quote = bytes[prefix];
        let triple = quote != b'`' && bytes[prefix..].starts_with(&[quote; 3]) && self.has(TRIPLE_QUOTES);
        let mark = &[quote; 3][..if triple { 3 } else { 1 }];
        let start = prefix + mark.len();
        let mut at = start;
        let end = loop {
            match bytes.get(at..) {
                None | Some([]) => break None,
                Some([b'\\', b'\\', ..]) => at += 2,
                Some([b'\\', next, ..]) if *next == quote && self.escapes(bytes[0], quote) => at += 2,
                Some([first, ..]) if *first != quote => at += 1,
                Some([_, next, ..]) if *next == quote && !triple => at += 2,
                Some(rest) if rest.starts_with(mark) => break Some(at),
                Some(_) => at += 1,
            }
        };
        let kind = if quote == b'\'' || triple { TokenKind::Literal } else { TokenKind::Name };
        self.enclosed(kind, quote, start, end, mark.len())
    }

    fn escapes(&mut self, prefix: u8, quote: u8) -> bool {
        match quote {
            b'\'' => prefix.eq_ignore_ascii_case(&b'e') || self.has(BACKSLASH_ESCAPES),
            b'"' => self.has(BACKSLASH_IN_DOUBLE_QUOTES),
            _ => false,
        }
    }

    fn oracle_literal(&mut self, open: u8) -> Token<'a> {
        let close = match open {
            b'(' => b')',
            b'[' | b'{' | b'<' => open + 2,
            _ => open,
        };
        let end = self.rest.as_bytes()[3..].windows(2).position(|pair| pair == [close, b'\'']);
        self.enclosed(TokenKind::Literal, b'q', 3, end.map(|end| end + 3), 2)
    }

    /// Lexes `[`. Plain words in brackets are harmless as either a name or a subscript, so they need no quirk.
    fn bracket(&mut self) -> Token<'a> {
        let plain = 1 + self.run(1, |c| is_word_part(c) || c == ' ');
        let is_plain = self.rest[plain..].starts_with(']') && !self.rest[plain..].starts_with("]]");
        if !is_plain && !self.has(BRACKET_NAMES) {
            return self.symbol();
        }
        let mut end = self.rest.find(']');
        while let Some(at) = end.filter(|&at| self.rest[at..].starts_with("]]")) {
            end = self.rest[at + 2..].find(']').map(|next| at + 2 + next);
        }
        self.enclosed(TokenKind::Name, b'[', 1, end, 1)
    }

    fn dollar(&mut self) -> Token<'a> {
        let tag = 1 + self.run(1, is_word_part);
        let is_tag = self.rest[tag..].starts_with('$') && !self.rest.as_bytes()[1].is_ascii_digit();
        let could_be_alias = self.statement.is_some_and(|(first, last)| {
            first.is_any(&["SELECT", "WITH"]) && (last.is("AS") || last.kind == TokenKind::Number)
        });
        if !is_tag || could_be_alias && self.has(DOLLAR_NAMES) {
            return self.word(TokenKind::Placeholder, 1);
        }
        let (mark, body) = self.rest.split_at(tag + 1);
        self.enclosed(
            TokenKind::Literal,
            b'$',
            mark.len(),
            body.find(mark).map(|end| end + mark.len()),
            mark.len(),
        )
    }

    /// Whether `--` opens a comment. At the start of a statement it always does, since none starts with a minus.
    fn dashes_open_comment(&mut self, after: &[u8]) -> bool {
        self.statement.is_none()
            || after.first().is_none_or(|next| *next <= b' ')
            || !self.has(DASHES_NEED_SPACE)
    }

    fn line_comment(&mut self, start: usize) -> Token<'a> {
        let mut end = start + self.run(start, |c| c != '\n' && c != '\r');
        let lone_return = self.rest[end..].starts_with('\r') && !self.rest[end..].starts_with("\r\n");
        if lone_return && !self.has(RETURN_ENDS_LINE) {
            end += self.run(end, |c| c != '\n');
        }
        self.enclosed(TokenKind::Comment, 0, start, Some(end), 0)
    }

    fn block_comment(&mut self) -> Token<'a> {
        let bytes = self.rest.as_bytes();
        let (mut at, mut depth) = (2, 1_usize);
        while depth > 0 && at < bytes.len() {
            match bytes[at..] {
                [b'*', b'/', ..] => (at, depth) = (at + 2, depth - 1),
                [b'/', b'*', ..] if self.has(NESTED_COMMENTS) => (at, depth) = (at + 2, depth + 1),
                _ => at += 1,
            }
        }
        self.enclosed(TokenKind::Comment, 0, 2, (depth == 0).then(|| at - 2), 2)
    }
}

pub(crate) fn is_blank(c: char) -> bool {
    c <= ' ' || !c.is_ascii() && (c.is_whitespace() || matches!(c, '\u{FEFF}' | '\u{200B}'))
}

pub(crate) fn is_word_part(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || !c.is_ascii() && !is_blank(c)
}
