//! Session control statements: finds those that end the transaction or lift its restrictions.

use crate::tables::{READ_ONLY_SETTINGS, READING_PRAGMAS, WRITING_PRAGMAS};
use crate::token::{Token, holds, name_length, starts};

pub(crate) const VERBS: &[&str] =
    &["ABORT", "BEGIN", "COMMIT", "DISCARD", "END", "PRAGMA", "RESET", "ROLLBACK", "SET", "START", "USE"];

/// Describes the statement's effect, if it is one that a read-only tool must not have.
pub(crate) fn change(verb: &Token, rest: &[Token]) -> Option<String> {
    const ENDS: &str = "ends the read-only transaction";
    const LIFTS: &str = "lifts the read-only mode";
    const SERVER: &str = "changes the server";
    let verb = verb.text.to_ascii_uppercase();
    let effect = match verb.as_str() {
        "COMMIT" | "ABORT" => ENDS,
        "ROLLBACK" if !starts(rest, "?WORK|TRANSACTION TO") => ENDS,
        "END" if starts(rest, "$|WORK|TRANSACTION|AND") => ENDS,
        "BEGIN" | "START" | "SET" if holds(rest, "READ WRITE") => LIFTS,
        "BEGIN" if starts(rest, "IMMEDIATE|EXCLUSIVE") => "takes the write lock",
        "START" if !starts(rest, "TRANSACTION") => SERVER,
        "SET" | "PRAGMA" if !values(rest, READ_ONLY_SETTINGS).all(is_on) => LIFTS,
        "SET" if starts(rest, "?SESSION|LOCAL ROLE|AUTHORIZATION|SESSION_AUTHORIZATION|SESSION") => {
            "changes the user"
        }
        "USE" if starts(rest, "ROLE _") => "changes the user",
        "SET"
            if rest.split(|token| token.is(",")).any(has_server_scope)
                || starts(rest, "PASSWORD|DEFAULT") =>
        {
            SERVER
        }
        "SET" if values(rest, &["autocommit"]).any(is_on) => ENDS,
        "RESET" if starts(rest, "MASTER|SLAVE|REPLICA|BINARY|PERSIST") => SERVER,
        "RESET" | "DISCARD"
            if starts(rest, "ALL|ROLE|SESSION") || rest.iter().any(|it| it.names(READ_ONLY_SETTINGS)) =>
        {
            LIFTS
        }
        "PRAGMA" if pragma_writes(rest) => "changes the database",
        _ => return None,
    };
    Some(format!("`{verb}`, which {effect}"))
}

fn has_server_scope(assignment: &[Token]) -> bool {
    assignment.first().is_some_and(|scope| scope.names(&["GLOBAL", "PERSIST", "PERSIST_ONLY"]))
}

/// Returns the values assigned to any of `settings`.
fn values<'a>(tokens: &[Token<'a>], settings: &[&str]) -> impl Iterator<Item = &'a str> {
    tokens.windows(3).filter(|setting| setting[0].names(settings)).map(|setting| setting[2].text)
}

fn is_on(value: &str) -> bool {
    ["on", "true", "yes", "1"].iter().any(|on| value.eq_ignore_ascii_case(on))
}

fn pragma_writes(tokens: &[Token]) -> bool {
    let (name, arguments) = tokens.split_at(name_length(tokens));
    let Some(name) = name.last() else { return true };
    let reads = name.names(READING_PRAGMAS) || name.names(READ_ONLY_SETTINGS);
    name.names(WRITING_PRAGMAS) || !arguments.is_empty() && !reads
}
