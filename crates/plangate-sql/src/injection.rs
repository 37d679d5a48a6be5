//! Detects the traces of a SQL injection.

use crate::reading::Tokenized;
use crate::token::{Token, TokenKind, starts};
use crate::{Injection, building, condition};

pub(crate) fn find(reading: &Tokenized) -> Option<Injection> {
    building::find(&reading.tokens)
        .or_else(|| reading.statements().any(condition::has_tautology).then_some(Injection::Tautology))
        .or_else(|| commented_out(reading))
        .or_else(|| absorbs_quote(reading).then_some(Injection::Stacked))
}

/// Detects a value that closes its literal early and comments out the query's own closing quote.
fn commented_out(reading: &Tokenized) -> Option<Injection> {
    let tokens = &reading.tokens;
    let first_quoted = |quote| tokens.iter().position(|token| token.quote == quote).unwrap_or(usize::MAX);
    reading.comments.first()?;
    let quotes = [('\'', first_quoted(b'\'')), ('"', first_quoted(b'"'))];
    let is_stacked = |end: usize| tokens[..end].windows(2).any(|pair| pair[0].is(";") && !pair[1].is(";"));

    let leftover = reading.comments.iter().find(|(at, comment)| {
        quotes.iter().any(|&(quote, first)| first < *at && holds_leftover_quote(comment.text, quote))
    });
    let (at, _) = leftover.or_else(|| {
        // If the query had nothing left to comment out, the comment is empty and ends the text.
        let last = reading.comments.last().filter(|(at, _)| *at == tokens.len())?;
        let is_alone = reading.comments.iter().filter(|(at, _)| *at == tokens.len()).count() == 1;
        let is_empty = matches!(last.1.text.trim(), "" | "-" | "+");
        (is_alone && is_empty && (quotes[0].1 < last.0 || is_stacked(last.0))).then_some(last)
    })?;
    Some(if is_stacked(*at) { Injection::Stacked } else { Injection::CommentedOut })
}

/// Whether `comment` contains a literal's leftover closing quote, rather than an apostrophe or a quotation.
fn holds_leftover_quote(comment: &str, quote: char) -> bool {
    let Some((before, after)) = comment.split_once(quote) else { return false };
    let is_unpaired = after.matches(quote).count() % 2 == 0;
    let comes_first = !before.contains(char::is_alphanumeric);
    let next_word = after.trim_start_matches([' ', ')']).split(' ').next().unwrap_or_default();
    let condition_goes_on =
        ["AND", "OR"].iter().any(|it| next_word.eq_ignore_ascii_case(it)) && after.contains('=');
    if condition_goes_on || after.trim().is_empty() {
        return comes_first || is_unpaired && !before.trim().contains(' ');
    }
    comes_first && is_unpaired && !after.starts_with(char::is_alphanumeric)
}

/// Detects a stacked statement with no comment, which leaves the query's closing quote unmatched or pairs it up.
fn absorbs_quote(reading: &Tokenized) -> bool {
    let ends_in_literal = |statement: &&[Token]| {
        statement.iter().rfind(|token| !token.is(")")).is_some_and(|token| token.kind == TokenKind::Literal)
    };
    let Some(last) = reading.statements().skip_while(|it| !ends_in_literal(it)).skip(1).last() else {
        return false;
    };
    match last {
        [.., open] if !open.closed => open.kind == TokenKind::Literal,
        [.., left, equals, right] if equals.is("=") => left.kind == TokenKind::Literal && left.same(right),
        [_, empty] => starts(last, "SELECT '") && empty.text.is_empty(),
        _ => false,
    }
}
