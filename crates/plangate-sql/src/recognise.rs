//! Tells SQL from English that starts with the same verb.

use crate::dialect::{MYSQL, POSTGRESQL};
use crate::lexer::{Lexer, is_blank};
use crate::token::{Kind, Token, holds, opens, starts};

/// How much of a text is looked at.
const MAX_TOKENS: usize = 200;

const OBJECT: &str = "?OR ?REPLACE ?TEMP|TEMPORARY|UNIQUE|MATERIALIZED|VIRTUAL|EXTERNAL \
    TABLE|VIEW|INDEX|SCHEMA|DATABASE|FUNCTION|PROCEDURE|TRIGGER|SEQUENCE|EXTENSION ?IF ?NOT ?EXISTS _ \
    $|(|,|AS|ON|CASCADE|RESTRICT|PURGE|LIKE|USING|BEFORE|AFTER|CLONE|ADD|DROP|ALTER|RENAME|MODIFY|SET|OWNER";

/// How statements open.
const OPENINGS: &[(&str, &str)] = &[
    ("ALTER", OBJECT),
    ("ALTER", "USER|ROLE|SYSTEM|SESSION ?_ SET|WITH|IDENTIFIED"),
    ("ATTACH", "?DATABASE ' AS"),
    ("BEGIN", "?TRANSACTION|TRAN|WORK|IMMEDIATE ;"),
    ("CALL", "_ ( ?'|0|@|_ )|,"),
    ("COMMIT", ";"),
    ("COPY", "( SELECT"),
    ("COPY", "?INTO _ FROM|TO STDIN|STDOUT|PROGRAM"),
    ("CREATE", OBJECT),
    ("DECLARE", "@"),
    ("DELETE", "?_ FROM ?ONLY _ ?AS ?_ $|WHERE|USING|RETURNING|JOIN|INNER|LEFT|LIMIT|ORDER"),
    ("DO", "' $|LANGUAGE"),
    ("DROP", OBJECT),
    ("EXEC", "( '|@"),
    ("EXECUTE", "IMMEDIATE '"),
    ("EXPLAIN", "( ANALYZE|FORMAT|VERBOSE|COSTS|BUFFERS"),
    ("GRANT", "SELECT|INSERT|UPDATE|DELETE|ALL|USAGE|EXECUTE ?PRIVILEGES ON|,"),
    ("INSERT", "?OR ?IGNORE|REPLACE INTO|OVERWRITE ?TABLE _ (|VALUES|SELECT|SET|DEFAULT|WITH"),
    ("MERGE", "INTO _ ?AS ?_ USING"),
    ("PRAGMA", "_ $|(|="),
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
    ("WITH", "?RECURSIVE _ AS ?NOT ?MATERIALIZED ("),
    ("WITH", "?RECURSIVE _ ( _ ,|)"),
];

/// Words that a sentence needs and a query does not.
#[rustfmt::skip]
const ENGLISH: &[&str] = &[
    "an", "her", "his", "it", "me", "my", "our", "please", "that", "the", "their", "them", "these", "this",
    "those", "which", "you", "your",
];

/// Whether `text` is SQL, sound or broken, rather than a sentence or a piece of data.
pub fn looks_like_sql(text: &str) -> bool {
    let text = text.trim_start_matches(|c| is_blank(c) || c == '(');
    let first_word = &text[..text.bytes().take(10).take_while(u8::is_ascii_alphabetic).count()];
    let could_be = match text.as_bytes() {
        [b'-', b'-', ..] | [b'#', b' ', ..] => text.contains('\n'),
        [b'/', b'*', ..] => true,
        _ => OPENINGS.iter().any(|(verb, _)| verb.eq_ignore_ascii_case(first_word)),
    };
    could_be && {
        let lexer = Lexer::new(text, if text.starts_with('#') { MYSQL } else { POSTGRESQL });
        let tokens: Vec<_> = lexer.filter(|token| token.kind != Kind::Comment).take(MAX_TOKENS).collect();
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
    let is_code = |token: &Token| token.quote != 0 || token.is_any(&["=", "*", ";", "<", ">", "::"]);
    let words = &tokens[..tokens.iter().position(is_code).unwrap_or(tokens.len())];
    if words.iter().enumerate().any(|(at, it)| it.is_any(ENGLISH) && !starts(&words[at + 1..], ". _")) {
        return false;
    }
    let is_shouted = verb.text.bytes().all(|byte| byte.is_ascii_uppercase());
    let is_marked = is_shouted || words.len() < tokens.len() || words.iter().any(|it| it.text.contains('_'));
    if !is_marked && reads_as_prose(words) {
        return false;
    }
    opens(tokens, OPENINGS)
        || verb.is("SELECT") && holds(tokens, "FROM _|(|@") && !runs_on(words, 4)
        || is_shouted && is_shouted_statement(tokens)
}

/// Capitals make up for a loose or broken opening.
fn is_shouted_statement(tokens: &[Token]) -> bool {
    starts(tokens, "TRUNCATE _ $")
        || starts(tokens, "DELETE|INSERT FROM|INTO")
        || starts(tokens, "DROP|ALTER|CREATE TABLE|DATABASE|USER|ROLE")
        || starts(tokens, "UPDATE _ SET")
        || starts(tokens, "SELECT *")
        || starts(tokens, "SELECT _ (")
        || starts(tokens, "SELECT") && holds(tokens, ";")
        || starts(tokens, "COPY _ FROM|TO '")
        || starts(tokens, "EXEC _ $|@|'")
}

fn reads_as_prose(words: &[Token]) -> bool {
    let is_query = starts(words, "SELECT|DELETE");
    let ends_sentence = words.last().is_some_and(|last| [".", "?", "!"].contains(&last.text));
    ends_sentence || is_query && runs_on(&words[1..], 2) && !holds(words, "GROUP|ORDER BY")
}

/// Whether `length` words in a row are not keywords.
fn runs_on(tokens: &[Token], length: usize) -> bool {
    let is_plain = |token: &Token| token.kind == Kind::Word && token.is_name() && !token.is("SELECT");
    tokens.windows(length).any(|run| run.iter().all(is_plain))
}
