//! Distinguishes SQL from English that starts with the same verb.

use crate::dialect::{MYSQL, POSTGRESQL};
use crate::lexer::{Lexer, is_blank};
use crate::token::{Token, TokenKind, holds, opens, starts};

/// How much of a text is looked at.
const MAX_TOKENS: usize = 200;

const OBJECT: &str = "?OR ?REPLACE ?TEMP|TEMPORARY|UNIQUE|MATERIALIZED|VIRTUAL|EXTERNAL \
    TABLE|VIEW|INDEX|SCHEMA|DATABASE|FUNCTION|PROCEDURE|TRIGGER|SEQUENCE|EXTENSION ?IF ?NOT ?EXISTS _ \
    $|(|,|AS|ON|CASCADE|RESTRICT|PURGE|LIKE|USING|BEFORE|AFTER|CLONE|ADD|DROP|ALTER|RENAME|MODIFY|SET|OWNER";

/// Each verb, with a pattern for the tokens that follow it in a SQL statement.
const OPENINGS: &[(&str, &str)] = &[
    ("ALTER", OBJECT),
    ("ALTER", "USER|ROLE|SYSTEM|SESSION ?_ SET|WITH|IDENTIFIED"),
    ("ATTACH", "?DATABASE ' AS"),
    ("BEGIN", "?TRANSACTION|TRAN|WORK|IMMEDIATE ;"),
    ("CALL", "_ ( ?'|0|@ )|,"),
    ("COMMIT", ";"),
    ("COPY", "( SELECT"),
    ("COPY", "?INTO _ FROM|TO STDIN|STDOUT|PROGRAM"),
    ("CREATE", OBJECT),
    ("DECLARE", "@"),
    ("DECLARE", "_ INT64|FLOAT64|STRING|ARRAY|DATE|TIMESTAMP|BOOL|CURSOR ;|DEFAULT|<|FOR"),
    ("DELETE", "FROM ?ONLY _ ?AS ?_ $|WHERE|USING|RETURNING|LIMIT|ORDER"),
    ("DELETE", "_ FROM _ ?AS ?_ JOIN|INNER|LEFT"),
    ("DO", "' $|LANGUAGE"),
    ("DROP", OBJECT),
    ("EXEC", "( '|@"),
    ("EXECUTE", "IMMEDIATE '"),
    ("EXPLAIN", "( ANALYZE|FORMAT|VERBOSE|COSTS|BUFFERS"),
    ("GRANT", "SELECT|INSERT|UPDATE|DELETE|ALL|USAGE|EXECUTE ?PRIVILEGES ON|,"),
    ("INSERT", "?OR ?IGNORE|REPLACE INTO|OVERWRITE ?TABLE _ (|VALUES|SELECT|SET|DEFAULT|WITH"),
    ("LOAD", "DATA ?LOCAL INFILE"),
    ("LOCK", "TABLE _ IN|;"),
    ("MERGE", "INTO _ ?AS ?_ USING"),
    ("PRAGMA", "_ $|(|="),
    ("REFRESH", "MATERIALIZED VIEW ?CONCURRENTLY _ $"),
    ("REPLACE", "INTO _ (|VALUES|SELECT|SET"),
    ("REVOKE", "SELECT|INSERT|UPDATE|DELETE|ALL|USAGE|EXECUTE ?PRIVILEGES ON|,"),
    ("ROLLBACK", ";"),
    ("SELECT", "?DISTINCT * $|FROM|,|EXCEPT|EXCLUDE|REPLACE|INTO"),
    ("SELECT", "0|'|@ $|,|AS|FROM|UNION|WHERE|::"),
    ("SELECT", "?DISTINCT _ ( )|*|'|0"),
    ("SET", "?SESSION TRANSACTION READ|ISOLATION"),
    ("SHOW", "TABLES|DATABASES|SCHEMAS $"),
    ("SHOW", "CREATE TABLE _ $"),
    ("SHOW", "COLUMNS|INDEXES FROM _ $"),
    ("START", "TRANSACTION ;|READ"),
    ("TRUNCATE", "TABLE _ $|,|CASCADE|RESTART"),
    ("TRUNCATE", "_ ;|CASCADE|RESTART"),
    ("UPDATE", "?ONLY _ ?AS ?_ SET _ ="),
    ("UPDATE", "_ ?AS ?_ ?INNER|LEFT JOIN _ ?AS ?_ ON"),
    ("USE", "_ ; SELECT|INSERT|UPDATE|DELETE|DROP|CREATE|ALTER|TRUNCATE|SHOW"),
    ("VACUUM", "?FULL _ ;"),
    ("WITH", "?RECURSIVE _ AS ?NOT ?MATERIALIZED ("),
    ("WITH", "?RECURSIVE _ ( _ ,|)"),
];

/// Looser patterns, which count as SQL only when the verb is in upper case.
const OPENINGS_IN_CAPITALS: &[(&str, &str)] = &[
    ("ALTER", "TABLE|DATABASE|USER|ROLE _ $|CHANGE|DISABLE|ENABLE|TRUNCATE|ATTACH|DETACH"),
    ("BEGIN", "SELECT|INSERT|UPDATE|DELETE|EXECUTE|TRANSACTION|READ"),
    ("COPY", "_ FROM|TO '"),
    ("CREATE", "USER|ROLE _|' $|@|WITH|IDENTIFIED|LOGIN|PASSWORD|SUPERUSER"),
    ("DELETE", "FROM|TOP"),
    ("DROP", "USER|ROLE ?IF ?EXISTS _|' $|@|CASCADE"),
    ("EXEC", "_ $|@|'"),
    ("GRANT", "_ TO _ $"),
    ("INSERT", "?_ INTO|VALUES"),
    ("SELECT", "?_|0|' ?END|_ *|(|;"),
    ("SET", "?SESSION|LOCAL|GLOBAL _ =|TO _|0|'|ON $"),
    ("SET", "ROLE _ $"),
    ("SHOW", "TABLES FROM|IN|LIKE"),
    ("TRUNCATE", "_ $"),
    ("UPDATE", "_ SET"),
    ("VACUUM", "FULL|ANALYZE|INTO|;"),
];

/// Words that are common in English and do not appear in queries.
#[rustfmt::skip]
const ENGLISH: &[&str] = &[
    "her", "his", "me", "my", "our", "please", "that", "the", "their", "them", "these", "this",
    "those", "which", "you", "your",
];

/// Whether `text` is SQL, valid or not, rather than a sentence or a piece of data.
pub fn looks_like_sql(text: &str) -> bool {
    let text = text.trim_start_matches(|c| is_blank(c) || c == '(');
    // A program's `"SELECT ..." + id`.
    let text = text.strip_prefix('"').filter(|rest| rest.contains("\" +")).unwrap_or(text);
    let first_word = &text[..text.bytes().take(10).take_while(u8::is_ascii_alphabetic).count()];
    let could_be = match text.as_bytes() {
        [b'-', b'-', ..] | [b'#', b' ', ..] => text.contains('\n'),
        [b'/', b'*', ..] => true,
        _ => OPENINGS.iter().any(|(verb, _)| verb.eq_ignore_ascii_case(first_word)),
    };
    could_be && {
        let lexer = Lexer::new(text, if text.starts_with('#') { MYSQL } else { POSTGRESQL });
        let tokens: Vec<_> =
            lexer.filter(|token| token.kind != TokenKind::Comment).take(MAX_TOKENS).collect();
        is_statement(without_explain(&tokens))
    }
}

fn without_explain<'t, 'a>(tokens: &'t [Token<'a>]) -> &'t [Token<'a>] {
    if !starts(tokens, "EXPLAIN _|SELECT|WITH") {
        return tokens;
    }
    let options = ["EXPLAIN", "ANALYZE", "VERBOSE", "QUERY", "PLAN", "FOR"];
    &tokens[tokens.iter().take_while(|token| token.is_any(&options)).count()..]
}

fn is_statement(tokens: &[Token]) -> bool {
    let Some(verb) = tokens.first() else { return false };
    if starts(tokens, "WITH _ AS ( SELECT") {
        return true;
    }
    // A quote that is left open may be an apostrophe.
    let is_code =
        |token: &Token| token.quote != 0 && token.closed || token.is_any(&["=", "*", ";", "<", ">", "::"]);

    let words = &tokens[..tokens.iter().position(is_code).unwrap_or(tokens.len())];
    if words.iter().enumerate().any(|(at, it)| it.is_any(ENGLISH) && !starts(&words[at + 1..], ". _")) {
        return false;
    }
    let is_shouted = verb.text.bytes().all(|byte| byte.is_ascii_uppercase());
    let is_marked = is_shouted
        || words.len() < tokens.len()
        || words.iter().any(|it| it.text.contains('_'))
        || holds(words, "WHERE") && holds(words, ". _");
    if !is_marked && reads_as_prose(words) {
        return false;
    }
    opens(tokens, OPENINGS)
        || verb.is("SELECT") && holds(tokens, "FROM _|(|@") && !runs_on(words, 4)
        || is_shouted && opens(tokens, OPENINGS_IN_CAPITALS)
}

fn reads_as_prose(words: &[Token]) -> bool {
    let is_query = starts(words, "SELECT|DELETE");
    let ends_sentence = words.last().is_some_and(|last| [".", "?", "!"].contains(&last.text));
    ends_sentence || is_query && runs_on(&words[1..], 2) && !holds(words, "GROUP|ORDER BY")
}

/// Whether `tokens` contain `length` consecutive words that are not keywords.
fn runs_on(tokens: &[Token], length: usize) -> bool {
    let is_plain = |token: &Token| token.kind == TokenKind::Word && token.is_name() && !token.is("SELECT");
    tokens.windows(length).any(|run| run.iter().all(is_plain))
}
