//! Detects SQL that a program builds by string concatenation or formatting.

use crate::Injection;
use crate::lexer::is_word_part;
use crate::tables::PATTERN_FUNCTIONS;
use crate::token::{Token, TokenKind, starts};

const COMPARISONS: &[&str] = &["=", "==", "<>", "!=", "<", "<=", ">", ">="];
/// Next to these operators, `'{a}'` is an array or a JSON path rather than a format field.
const ARRAY_OPERATORS: &[&str] = &["@>", "<@", "&&", "#>", "#>>", "#-", "|", "&", "||", "~", "DEFAULT"];
const VARIABLE_NAMES: &[&str] = &["value", "values", "val", "input", "name", "query", "param", "arg", "term"];

pub(crate) fn find(tokens: &[Token]) -> Option<Injection> {
    if let Some(injection) = quoted_whole(tokens) {
        return Some(injection);
    }
    // The token before each open parenthesis, used to detect calls of `PATTERN_FUNCTIONS`.
    let mut calls = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        let before = at.checked_sub(1).map(|at| &tokens[at]);
        match token.kind {
            TokenKind::Symbol if token.is("(") => calls.push(before),
            TokenKind::Symbol if token.is(")") => drop(calls.pop()),
            TokenKind::Symbol if token.is("{") && starts(&tokens[at + 1..], "' . join (") => {
                return Some(Injection::Formatting);
            }
            TokenKind::Field if is_bare_field(token, before) => return Some(Injection::Formatting),
            TokenKind::Literal | TokenKind::Name => {
                if is_concatenated(token) || is_between_empty_literals(&tokens[at..]) {
                    return Some(Injection::Concatenation);
                }
                let is_pattern =
                    || calls.last().copied().flatten().is_some_and(|it| it.names(PATTERN_FUNCTIONS));
                if is_formatted(before, token, &tokens[at + 1..])
                    && !is_pattern()
                    && !is_array_value(&tokens[..=at])
                {
                    return Some(Injection::Formatting);
                }
            }
            _ => {}
        }
    }
    None
}

/// The length of the format field at the start: `{}`, `{0}`, `{user.name}`, `${id}`, `#{id}`, `{{ id }}`.
pub(crate) fn field_length(text: &str) -> Option<usize> {
    let body = text.strip_prefix(['$', '#']).unwrap_or(text).strip_prefix('{')?;
    let (body, close) = body.strip_prefix('{').map_or((body, "}"), |body| (body, "}}"));
    let rest = body.trim_start_matches(' ');
    let is_name = rest.starts_with(is_word_part);
    let rest = rest.trim_start_matches(|c| is_word_part(c) || is_name && ".[]()!\"".contains(c));
    let rest = [":d", ":s", ":.2f"].iter().find_map(|style| rest.strip_prefix(style)).unwrap_or(rest);
    Some(text.len() - rest.trim_start_matches(' ').strip_prefix(close)?.len())
}

fn is_named(field: &str) -> bool {
    field.contains(char::is_alphabetic)
}

/// Whether unquoted braces are a format field, unlike the row pattern `a{2}` or DuckDB's empty `MAP {}`.
fn is_bare_field(field: &Token, before: Option<&Token>) -> bool {
    is_named(field.text)
        || before
            .is_some_and(|it| it.is_any(COMPARISONS) || it.is_any(&["(", ",", "FROM", "INTO", "BY", "LIMIT"]))
}

/// Detects text that is still a host-language expression: `"SELECT ..." + id`, or `f"SELECT ..."`.
fn quoted_whole(tokens: &[Token]) -> Option<Injection> {
    let is_sql = |token: &Token| token.quote != 0 && crate::looks_like_sql(token.text);
    match tokens {
        [sql, rest @ ..] if is_sql(sql) && starts(rest, "%|. format|(|_") => Some(Injection::Formatting),
        [sql, next, ..] if is_sql(sql) && next.is_any(&["+", ".", "&", "||"]) => {
            Some(Injection::Concatenation)
        }
        [prefix, sql, ..] if prefix.is("f") && is_sql(sql) && sql.text.contains('{') => {
            Some(Injection::Formatting)
        }
        _ => None,
    }
}

/// Matches `'' + name + ''`, but not `LIKE '%' + @name + '%'`.
fn is_between_empty_literals(tokens: &[Token]) -> bool {
    tokens[0].text.is_empty() && starts(tokens, "' + _ + '") && tokens[4].text.is_empty()
}

/// Whether a quoted token is really a host-language concatenation such as `+ name +`.
fn is_concatenated(token: &Token) -> bool {
    if let Some((operator, rest)) = joined_operand(token.text) {
        let is_entity = operator == "&" && !token.text.contains(' ');
        return !token.closed || rest.trim_end().ends_with(operator) && !is_entity;
    }
    let other_quote = if token.quote == b'"' { '\'' } else { '"' };
    let Some((before, after)) = token.text.split_once(other_quote) else { return false };
    joined_operand(after).is_some_and(|(operator, rest)| {
        let reopens = rest.split_once(other_quote).is_some_and(|(it, _)| it.trim_end().ends_with(operator));
        reopens || before.trim_matches('%').is_empty()
    })
}

/// Splits `+ name ...` into the operator and what follows the name.
fn joined_operand(text: &str) -> Option<(&'static str, &str)> {
    let text = text.trim_start();
    let operator = ["+", "||", "&", "."].into_iter().find(|operator| text.starts_with(operator))?;
    let operand = text[operator.len()..].trim_start();
    // Only PHP and Perl join with a dot, and their variables have a `$`.
    let name = operand.strip_prefix(['$', '@', '(']).or((operator != ".").then_some(operand))?;
    let rest = name.trim_start_matches(|c| is_word_part(c) || c == '.' && operator != ".").trim_start();
    let is_name = name.starts_with(|c: char| is_word_part(c) && !c.is_ascii_digit());
    (is_name && !rest.starts_with(|c| is_word_part(c) || c == '=')).then_some((operator, rest))
}

fn is_formatted(before: Option<&Token>, token: &Token, after: &[Token]) -> bool {
    let text = token.text;
    if !token.closed {
        return text.starts_with(".format(") || text.trim_start().starts_with("% ");
    }
    if !text.contains(['{', '%', '$']) {
        return false;
    }
    let follows = |words: &[&str]| before.is_some_and(|it| it.is_any(words));
    let is_value = follows(COMPARISONS) || follows(&["(", ",", "BETWEEN", "AND"]);
    let is_printf = text == "%s" || text == "%d" || text.starts_with("%(") && text.ends_with(")s");
    let is_variable = text.trim_matches('%').strip_prefix('$').is_some_and(|name| {
        name.starts_with(|c: char| c.is_ascii_lowercase()) && name.chars().all(is_word_part)
    });
    let is_tag = text.starts_with("<%=") && text.ends_with("%>");
    if is_value && (is_printf || is_tag)
        || text.contains("%%%s")
        || is_variable && (is_value || follows(&["LIKE"]))
    {
        return true;
    }
    let is_array = follows(ARRAY_OPERATORS)
        || starts(after, "@>|<@|&&")
        || starts(after, ":: json|jsonb")
        || starts(after, "::") && after.iter().take(6).any(|it| it.quote == b'[' && it.text.is_empty());
    (!is_array || text.starts_with(['$', '#'])) && is_made_of_fields(text)
}

/// Whether the tokens end in an array like `tags = '{sea}'`: a plural column, and one word not named after it.
fn is_array_value(tokens: &[Token]) -> bool {
    let [.., column, operator, literal] = tokens else { return false };
    let column = column.text.to_ascii_lowercase();
    let stem =
        column.strip_suffix('s').filter(|stem| stem.len() > 2 && !stem.ends_with(['s', 'u', 'i', 'a']));
    let word = literal.text.strip_prefix('{').and_then(|text| text.strip_suffix('}'));
    stem.zip(word).is_some_and(|(stem, word)| {
        let (noun, word) = (stem.rsplit('_').next().unwrap_or(stem), word.to_ascii_lowercase());
        operator.is_any(COMPARISONS)
            && word.chars().all(char::is_alphabetic)
            && !word.starts_with(noun.trim_end_matches(['i', 'e']))
            && !VARIABLE_NAMES.contains(&word.as_str())
    })
}

/// Whether the text is format fields and little else.
///
/// False for a sentence containing a field, which is a template being stored, and for the empty array `'{}'`.
fn is_made_of_fields(text: &str) -> bool {
    // In `'{row['id']}'`, the key's quote ends the literal.
    if let Some(name) = text.strip_prefix('{').and_then(|it| it.strip_suffix('[')) {
        return is_named(name) && name.chars().all(is_word_part);
    }
    let (mut rest, mut found) = (text, matches!(text, "{0}" | "%{0}%" | "%{}%"));
    let (mut has_letters, mut has_spaces) = (false, false);
    while let Some(next) = rest.chars().next() {
        let length = field_length(rest);
        match length {
            Some(length) => found |= is_named(&rest[..length]),
            None if "/\\\"[{".contains(next) => return false,
            None if next.is_whitespace() => has_spaces = true,
            None => has_letters |= next.is_alphabetic(),
        }
        rest = &rest[length.unwrap_or(next.len_utf8())..];
    }
    found && !(has_letters && has_spaces)
}
