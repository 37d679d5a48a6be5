//! Wraps the SQL parser with limits on stack depth and time.

use std::any::TypeId;
use std::cell::Cell;

use sqlparser::ast::Expr;
use sqlparser::dialect::{Dialect, GenericDialect};
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token as ParserToken;

use crate::lexer::is_word_part;
use crate::token::{Token, TokenKind};

/// Limits stack use: a chain of operators becomes a tree as deep as it is long, and dropping it recurses.
const MAX_TOKENS: usize = 2_000;
const MAX_DEPTH: usize = 16;
/// The parser backtracks, which on some texts takes exponential time.
const STEPS_PER_TOKEN: usize = 8;

pub(crate) fn is_statement(tokens: &[Token]) -> bool {
    parse(tokens, |parser| parser.parse_statement()).is_some()
}

pub(crate) fn expression(tokens: &[Token]) -> Option<Expr> {
    parse(tokens, |parser| parser.parse_expr())
}

/// Parses `tokens` with `rule`. Returns `None` unless it consumes every token.
fn parse<T>(tokens: &[Token], rule: impl FnOnce(&mut Parser) -> Result<T, ParserError>) -> Option<T> {
    if tokens.len() > MAX_TOKENS {
        return None;
    }
    let dialect = Metered { steps_left: Cell::new(tokens.len() * STEPS_PER_TOKEN) };
    let parser = Parser::new(&dialect).with_recursion_limit(MAX_DEPTH);
    let mut parser = parser.try_with_sql(&standard_spelling(tokens)).ok()?;
    rule(&mut parser).ok().filter(|_| parser.peek_token_ref().token == ParserToken::EOF)
}

fn standard_spelling(tokens: &[Token]) -> String {
    let mut sql = String::new();
    for token in tokens {
        match token.kind {
            TokenKind::Literal => sql.extend(["'", &token.text.replace('\'', "''"), "'"]),
            TokenKind::Name => sql.extend(["\"", &token.text.replace('"', "\"\""), "\""]),
            TokenKind::Placeholder | TokenKind::Unknown | TokenKind::Field => sql.push_str("\"?\""),
            TokenKind::Word if token.text.starts_with('#') => sql.push_str("\"#\""),
            TokenKind::Symbol if token.is("--") => sql.push_str("- -"),
            _ => sql.push_str(token.text),
        }
        sql.push(' ');
    }
    sql
}

/// A lenient dialect that gives up after a number of expressions.
#[derive(Debug)]
struct Metered {
    steps_left: Cell<usize>,
}

impl Dialect for Metered {
    fn dialect(&self) -> TypeId {
        TypeId::of::<GenericDialect>()
    }

    fn parse_prefix(&self, _: &mut Parser) -> Option<Result<Expr, ParserError>> {
        let steps_left = self.steps_left.replace(self.steps_left.get().saturating_sub(1));
        (steps_left == 0).then_some(Err(ParserError::RecursionLimitExceeded))
    }

    fn is_identifier_start(&self, c: char) -> bool {
        is_word_part(c) && !c.is_ascii_digit()
    }

    fn is_identifier_part(&self, c: char) -> bool {
        is_word_part(c) || c == '$'
    }

    fn supports_filter_during_aggregation(&self) -> bool {
        true
    }

    fn supports_group_by_expr(&self) -> bool {
        true
    }

    fn supports_limit_comma(&self) -> bool {
        true
    }

    fn supports_select_wildcard_except(&self) -> bool {
        true
    }
}
