//! A reading: the tokens of a text under one dialect's rules.

use crate::dialect::{DIALECTS, Quirks};
use crate::lexer::Lexer;
use crate::token::{Token, TokenKind};

/// How near a reading is to something that a database would accept, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Soundness {
    /// A quote or a comment is never closed.
    Unclosed,
    /// Parentheses or comment marks do not pair up, or a statement starts with an operator.
    Malformed,
    Sound,
}

pub(crate) struct Tokenized<'a> {
    pub quirks: Quirks,
    met: Quirks,
    /// Every token but the comments.
    pub tokens: Vec<Token<'a>>,
    /// Each comment, with the number of tokens before it.
    pub comments: Vec<(usize, Token<'a>)>,
}

impl<'a> Tokenized<'a> {
    /// Returns one reading for each distinct way that the dialects tokenize `text`. Most texts have only one.
    pub fn all(text: &'a str) -> Vec<Self> {
        let mut readings: Vec<Self> = Vec::with_capacity(1);
        for quirks in DIALECTS {
            if !readings.iter().any(|reading| reading.holds_for(quirks)) {
                readings.push(Self::new(text, quirks));
            }
        }
        readings
    }

    /// Whether a dialect with these `quirks` is certain to produce the same tokens.
    pub fn holds_for(&self, quirks: Quirks) -> bool {
        (self.quirks ^ quirks) & self.met == 0
    }

    fn new(text: &'a str, quirks: Quirks) -> Self {
        let mut lexer = Lexer::new(text, quirks);
        let (mut tokens, mut comments) = (Vec::with_capacity(text.len() / 6), Vec::new());
        for token in &mut lexer {
            match token.kind {
                TokenKind::Comment => comments.push((tokens.len(), token)),
                _ => tokens.push(token),
            }
        }
        tokens.split_mut(|token| token.is(";")).for_each(pair_parentheses);
        Self { quirks, met: lexer.met, tokens, comments }
    }

    /// The statements, without the `/` that ends a block in Oracle's scripts.
    pub fn statements(&self) -> impl Iterator<Item = &[Token<'a>]> {
        self.tokens
            .split(|token| token.is(";"))
            .map(|tokens| &tokens[usize::from(tokens.first().is_some_and(|first| first.is("/")))..])
            .filter(|tokens| !tokens.is_empty())
    }

    pub fn soundness(&self) -> Soundness {
        if self.comments.last().is_some_and(|(_, comment)| !comment.closed) {
            return Soundness::Unclosed;
        }
        self.statements().map(soundness).min().unwrap_or(Soundness::Sound)
    }
}

pub(crate) fn soundness(statement: &[Token]) -> Soundness {
    if statement.last().is_some_and(|token| !token.closed) {
        return Soundness::Unclosed;
    }
    let depth = statement.iter().try_fold(0_usize, |depth, token| {
        if token.is(")") { depth.checked_sub(1) } else { Some(depth + usize::from(token.is("("))) }
    });
    let starts_badly =
        statement.first().is_some_and(|it| it.kind == TokenKind::Symbol && !it.is_any(&["(", "{"]));
    let closes_no_comment = statement.windows(2).any(|pair| pair[0].is("*") && pair[1].is("/"));
    if depth != Some(0) || starts_badly || closes_no_comment {
        Soundness::Malformed
    } else {
        Soundness::Sound
    }
}

/// Sets `reach` on each `(`. An unclosed one reaches to the end of the statement.
fn pair_parentheses(statement: &mut [Token]) {
    let mut open = Vec::new();
    for at in 0..statement.len() {
        if statement[at].is("(") {
            statement[at].reach = statement.len() - at;
            open.push(at);
        } else if statement[at].is(")")
            && let Some(start) = open.pop()
        {
            statement[start].reach = at - start;
        }
    }
}
