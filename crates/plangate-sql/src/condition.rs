//! Finds conditions that are always true.
//!
//! `AND`, `OR` and `NOT` are evaluated here on tokens, so that a condition of any length or dialect can be
//! judged. Only a short comparison that may be constant goes to the parser.

use crate::tables::{CLAUSES, CONSTANT_WORDS};
use crate::token::{Token, TokenKind, name_length, starts, top_level};
use crate::{constant, parser};

/// The deepest nesting of `AND` and `OR` that is evaluated in a `WHERE`.
const WHERE_DEPTH: usize = 64;
/// The depth limit for an operand of `OR`. Each inner `OR` is checked separately, so it can be small.
const OPERAND_DEPTH: usize = 4;
const MAX_COMPARISON_TOKENS: usize = 48;
/// How many preceding terms each term is compared with when searching for its negation.
const NEIGHBOURS: usize = 4;
/// Pairs of operators of which exactly one holds.
const OPPOSITES: [(&str, &str); 4] = [("=", "<>"), ("=", "!="), ("<", ">="), (">", "<=")];

/// Whether the condition at the start of `tokens` matches every row. Returns `None` if it nests too deeply.
pub(crate) fn is_always_true(tokens: &[Token]) -> Option<bool> {
    let mut too_deep = false;
    truth(until(tokens, &[]), WHERE_DEPTH, &mut too_deep).or((!too_deep).then_some(false))
}

/// Whether an `OR` in the statement has a side that is always true.
pub(crate) fn has_tautology(statement: &[Token]) -> bool {
    let is_true = |operand| truth(operand, OPERAND_DEPTH, &mut false) == Some(true);
    statement.iter().enumerate().any(|(at, token)| {
        let rest = &statement[at + 1..];
        if token.is("OR") {
            return is_true(until(rest, &["AND", "OR"]));
        }
        if !token.is("WHERE") {
            return false;
        }
        // `'all' = 'all' OR region = 'all'` is how an optional filter looks once it is filled in.
        let first = until(rest, &["AND", "OR"]);
        starts(&rest[first.len()..], "OR")
            && top_level(first).all(|(_, it)| it.kind != TokenKind::Literal)
            && is_true(first)
    })
}

/// Returns the expression at the start of `tokens`, up to one of the operators in `joints` or the end of its clause.
fn until<'t, 'a>(tokens: &'t [Token<'a>], joints: &[&str]) -> &'t [Token<'a>] {
    let (mut end, mut in_between, mut open_cases) = (0, false, 0_usize);
    for (at, token) in top_level(tokens) {
        // Stopping at every `OR`, even inside a `CASE`, keeps checking all of them linear.
        let is_joint = token.is_any(joints) && (open_cases == 0 || joints.len() > 1);
        if token.is("CASE") {
            open_cases += 1;
        } else if token.is("END") && open_cases > 0 {
            open_cases -= 1;
        } else if token.is("AND") && in_between {
            in_between = false;
        } else if is_joint || token.is("WHERE") || open_cases == 0 && ends_clause(tokens, at) {
            break;
        }
        in_between |= token.is("BETWEEN");
        end = at + token.reach + 1;
    }
    &tokens[..end.min(tokens.len())]
}

fn ends_clause(tokens: &[Token], at: usize) -> bool {
    tokens[at].is_any(CLAUSES) && !(at > 0 && tokens[at - 1].is_any(&[".", "DISTINCT"]))
}

fn split<'t, 'a>(mut tokens: &'t [Token<'a>], joint: &str) -> Vec<&'t [Token<'a>]> {
    let mut parts = Vec::new();
    loop {
        let part = until(tokens, &[joint]);
        if !tokens.get(part.len()).is_some_and(|next| next.is(joint)) {
            parts.push(tokens);
            return parts;
        }
        parts.push(part);
        tokens = &tokens[part.len() + 1..];
    }
}

fn truth(tokens: &[Token], depth: usize, too_deep: &mut bool) -> Option<bool> {
    let Some(depth) = depth.checked_sub(1) else {
        *too_deep = true;
        return None;
    };
    let tokens = unwrapped(tokens);
    for (joint, decisive) in [("OR", true), ("AND", false)] {
        let parts = split(tokens, joint);
        if parts.len() > 1 {
            let truths: Vec<_> = parts.iter().map(|part| truth(part, depth, too_deep)).collect();
            let decided = truths.contains(&Some(decisive)) || has_opposites(&parts);
            return if decided { Some(decisive) } else { (!truths.contains(&None)).then_some(!decisive) };
        }
    }
    match tokens {
        [not, rest @ ..] if not.is_any(&["NOT", "!"]) => truth(rest, depth, too_deep).map(|it| !it),
        _ => comparison(tokens),
    }
}

fn unwrapped<'t, 'a>(mut tokens: &'t [Token<'a>]) -> &'t [Token<'a>] {
    while let [open, inner @ .., _] = tokens
        && open.reach == inner.len() + 1
        && !starts(inner, "SELECT")
    {
        tokens = inner;
    }
    tokens
}

fn has_opposites(terms: &[&[Token]]) -> bool {
    (1..terms.len()).any(|at| {
        let mut before = terms[at.saturating_sub(NEIGHBOURS)..at].iter();
        before.any(|other| are_opposite(unwrapped(other), unwrapped(terms[at])))
    })
}

/// Whether two comparisons negate each other: `x = 1` and `x <> 1`, or a pair that differs only by `NOT`.
fn are_opposite(one: &[Token], other: &[Token]) -> bool {
    let (short, long) = if one.len() < other.len() { (one, other) } else { (other, one) };
    let at = short.iter().zip(long).take_while(|(one, other)| one.same(other)).count();
    let differ_in_one_comparison =
        || short.iter().all(|token| !token.is_any(&["AND", "OR", "SELECT"]) && !is_open(token));
    let is_negated = match (&short[at..], &long[at..]) {
        ([one, rest @ ..], [other, other_rest @ ..]) if short.len() == long.len() => {
            let is_pair =
                |(first, second)| one.is(first) && other.is(second) || one.is(second) && other.is(first);
            OPPOSITES.into_iter().any(is_pair) && same(rest, other_rest)
        }
        (rest, [not, other_rest @ ..]) => not.is("NOT") && same(rest, unwrapped(other_rest)),
        _ => false,
    };
    is_negated && differ_in_one_comparison()
}

fn same(one: &[Token], other: &[Token]) -> bool {
    one.len() == other.len() && one.iter().zip(other).all(|(one, other)| one.same(other))
}

fn is_open(token: &Token) -> bool {
    matches!(token.kind, TokenKind::Placeholder | TokenKind::Field) || token.holds_unknown()
}

fn comparison(tokens: &[Token]) -> Option<bool> {
    if tokens.len() > MAX_COMPARISON_TOKENS || tokens.iter().any(is_open) {
        return None;
    }
    let (left, rest) = tokens.split_at(tokens.len() / 2);
    if let [operator, right @ ..] = rest
        && operator.is_any(&["=", "==", "<=", ">=", "<=>", "LIKE", "IS"])
        && same(left, right)
        && !left.iter().any(|token| token.names(&["rand*", "NULL"]))
    {
        return Some(true);
    }
    if let [like, pattern] = &tokens[name_length(tokens)..]
        && like.is_any(&["LIKE", "ILIKE"])
        && pattern.text == "%"
    {
        return Some(true);
    }
    let depends_on_row = |token: &Token| {
        matches!(token.kind, TokenKind::Word | TokenKind::Name) && !token.is_any(CONSTANT_WORDS)
    };
    if tokens.iter().any(depends_on_row) {
        return None;
    }
    constant::truth(&parser::expression(tokens)?)
}
