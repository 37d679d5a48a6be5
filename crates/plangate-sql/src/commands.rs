//! Finds the commands that one statement runs: its own, and those in its `WITH` clause or block.

use crate::tables::{BEFORE_NAMES, HARMLESS_VERBS, INNER_STATEMENTS, WRITING_VERBS};
use crate::token::{Token, TokenKind, holds, opens, starts};

/// Splits a statement at each verb. Returns each command's tokens, and whether it is inside parentheses.
pub(crate) fn commands<'t, 'a>(tokens: &'t [Token<'a>]) -> Vec<(&'t [Token<'a>], bool)> {
    let mut commands = Vec::with_capacity(1);
    let (mut start, mut is_nested) = (0, false);
    let mut nesting = 0_usize;
    // A dialect that reads `#` or `--` as an operator never starts a new statement without a separator.
    let mut may_run_on = true;
    for at in 1..tokens.len() {
        let before = &tokens[at - 1];
        if before.kind == TokenKind::Symbol {
            match before.text {
                "(" => (nesting, may_run_on) = (nesting + 1, true),
                ")" => (nesting, may_run_on) = (nesting.saturating_sub(1), true),
                "#" | "--" => may_run_on = false,
                _ => {}
            }
        }
        if may_run_on && opens_inner_statement(tokens, at) {
            commands.push((&tokens[start..at], is_nested));
            (start, is_nested) = (at, nesting > 0);
        }
    }
    commands.push((&tokens[start..], is_nested));
    commands
}

/// Returns the part of a statement that is executed. For `EXPLAIN` without `ANALYZE`, that is `None`.
pub(crate) fn what_runs<'t, 'a>(statement: &'t [Token<'a>]) -> Option<&'t [Token<'a>]> {
    if !starts(statement, "EXPLAIN|DESCRIBE|DESC") {
        return Some(statement);
    }
    let verb = (1..statement.len()).find(|&at| {
        let token = &statement[at];
        (token.is_any(WRITING_VERBS) || token.is_any(HARMLESS_VERBS) || token.is("EXECUTE"))
            && !token.is_any(&["ANALYZE", "ANALYSE"])
    })?;
    let options = &statement[..verb];
    let runs = holds(options, "ANALYZE|ANALYSE") && !holds(options, "ANALYZE|ANALYSE FALSE|OFF");
    runs.then(|| &statement[verb..])
}

fn opens_inner_statement(tokens: &[Token], at: usize) -> bool {
    if tokens[at].kind != TokenKind::Word || !opens(&tokens[at..], INNER_STATEMENTS) {
        return false;
    }
    let before = &tokens[at - 1];
    match before.kind {
        TokenKind::Symbol => before.is_any(&["(", ")", "]", "/", "{", ":"]),
        _ if before.is("AS") => tokens[0].is_any(&["ALTER", "CREATE", "PREPARE"]),
        _ if before.is("FOR") => starts(tokens, "SET STATEMENT"),
        _ => !tokens[0].is("SHOW") && !before.is_any(BEFORE_NAMES),
    }
}
