//! Tokens, and the patterns that are matched against them.

use crate::UNKNOWN;
use crate::tables::KEYWORDS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TokenKind {
    Word,
    /// A quoted name. Some dialects read double quotes as a literal.
    Name,
    Literal,
    Number,
    /// `?`, `$1`, `:name`, `@name` or `%s`.
    Placeholder,
    /// A word or number that holds [`UNKNOWN`].
    Unknown,
    /// A format field outside quotes: `{table}`.
    Field,
    Symbol,
    Comment,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token<'a> {
    pub kind: TokenKind,
    /// The text, without quotes or comment marks.
    pub text: &'a str,
    /// The opening quote of a literal or name, else 0.
    pub quote: u8,
    /// False if the input ends before this token's closing delimiter.
    pub closed: bool,
    /// For `(`, the distance in tokens to its matching `)`. Otherwise 0.
    pub reach: usize,
}

impl<'a> Token<'a> {
    pub fn new(kind: TokenKind, text: &'a str) -> Self {
        Self { kind, text, quote: 0, closed: true, reach: 0 }
    }

    /// Whether this is the given keyword or symbol, unquoted.
    // Inlined, most comparisons end at a constant length. Long conditions take half the time.
    #[inline(always)]
    pub fn is(&self, word: &str) -> bool {
        matches!(self.kind, TokenKind::Word | TokenKind::Symbol) && self.text.eq_ignore_ascii_case(word)
    }

    #[inline(always)]
    pub fn is_any(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.is(word))
    }

    /// Whether this is one of `names`, bare, quoted or after `@@`. A final `*` stands for any ending.
    pub fn names(&self, names: &[&str]) -> bool {
        let text = self.text.strip_prefix("@@").unwrap_or(self.text);
        matches!(self.kind, TokenKind::Word | TokenKind::Name | TokenKind::Placeholder)
            && names.iter().any(|name| match name.strip_suffix('*') {
                Some(stem) => text.get(..stem.len()).is_some_and(|it| it.eq_ignore_ascii_case(stem)),
                None => text.eq_ignore_ascii_case(name),
            })
    }

    /// Whether this could name a table or a column.
    pub fn is_name(&self) -> bool {
        match self.kind {
            TokenKind::Word => !self.is_any(KEYWORDS),
            TokenKind::Name | TokenKind::Unknown | TokenKind::Field => true,
            _ => false,
        }
    }

    pub fn holds_unknown(&self) -> bool {
        self.text.contains(UNKNOWN)
    }

    /// Whether two tokens are equal, ignoring quoting and the letter case of words and names.
    pub fn same(&self, other: &Self) -> bool {
        match (self.kind, other.kind) {
            (TokenKind::Word | TokenKind::Name, TokenKind::Word | TokenKind::Name) => {
                self.text.eq_ignore_ascii_case(other.text)
            }
            _ => self.kind == other.kind && self.text == other.text,
        }
    }
}

/// Iterates over the tokens outside parentheses, with their positions. Stops at an unmatched `)`.
pub(crate) fn top_level<'t, 'a>(tokens: &'t [Token<'a>]) -> impl Iterator<Item = (usize, &'t Token<'a>)> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let at = next;
        let token = tokens.get(at).filter(|token| !token.is(")"))?;
        next += token.reach + 1;
        Some((at, token))
    })
}

/// Returns the number of tokens in the dotted name at the start of `tokens`.
pub(crate) fn name_length(tokens: &[Token]) -> usize {
    if !tokens.first().is_some_and(Token::is_name) {
        return 0;
    }
    let parts =
        tokens[1..].chunks_exact(2).take_while(|pair| pair[0].is(".") && pair[1].kind != TokenKind::Symbol);
    1 + 2 * parts.count()
}

/// Whether the start of `tokens` matches `pattern`.
///
/// A pattern is a space-separated list of parts. `A|B` is either one, `?A` may be absent, `_` is a dotted name,
/// `0` a number, `'` a literal, `@` a placeholder and `$` the end of the statement.
pub(crate) fn starts(mut tokens: &[Token], pattern: &str) -> bool {
    for part in pattern.split_ascii_whitespace() {
        let optional = part.strip_prefix('?');
        match optional.unwrap_or(part).split('|').find_map(|choice| matched(tokens, choice)) {
            Some(length) => tokens = &tokens[length..],
            None if optional.is_some() => {}
            None => return false,
        }
    }
    true
}

fn matched(tokens: &[Token], choice: &str) -> Option<usize> {
    let Some(first) = tokens.first() else { return (choice == "$").then_some(0) };
    match choice {
        "$" => first.is(";").then_some(0),
        "_" => Some(name_length(tokens)).filter(|&length| length > 0),
        "0" => (first.kind == TokenKind::Number).then_some(1),
        "'" => (first.kind == TokenKind::Literal).then_some(1),
        "@" => (first.kind == TokenKind::Placeholder).then_some(1),
        word => first.is(word).then_some(1),
    }
}

/// Whether `pattern` matches anywhere in `tokens`.
pub(crate) fn holds(tokens: &[Token], pattern: &str) -> bool {
    (0..tokens.len()).any(|at| starts(&tokens[at..], pattern))
}

/// Whether `tokens` start with a word in `table`, followed by a match for that row's pattern.
pub(crate) fn opens(tokens: &[Token], table: &[(&str, &str)]) -> bool {
    let Some((first, rest)) = tokens.split_first() else { return false };
    table.iter().any(|(word, pattern)| first.is(word) && starts(rest, pattern))
}
