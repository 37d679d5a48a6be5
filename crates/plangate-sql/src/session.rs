//! Statements that steer a session: which of them end its transaction or lift its limits.

use crate::tables::{READ_ONLY_SETTINGS, READING_PRAGMAS, WRITING_PRAGMAS};
use crate::token::{Token, holds, name_length, starts};

pub(crate) const VERBS: &[&str] =
    &["ABORT", "BEGIN", "COMMIT", "DISCARD", "END", "PRAGMA", "RESET", "ROLLBACK", "SET", "START"];

/// What the statement does that a read-only tool must not.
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
        "SET" | "PRAGMA" if lifts_read_only(rest) => LIFTS,
        "SET" if starts(rest, "?SESSION|LOCAL ROLE|AUTHORIZATION|SESSION_AUTHORIZATION|SESSION") => {
            "changes the user"
        }
        "SET" if rest.iter().any(is_server_scope) || starts(rest, "PASSWORD|DEFAULT") => SERVER,
        "SET" if rest.iter().any(|token| token.names(&["autocommit", "@@autocommit"])) => ENDS,
        "RESET" if starts(rest, "MASTER|SLAVE|REPLICA|BINARY|PERSIST") => SERVER,
        "RESET" | "DISCARD" if starts(rest, "ALL|ROLE|SESSION") || rest.iter().any(is_read_only_setting) => {
            LIFTS
        }
        "PRAGMA" if pragma_writes(rest) => "changes the database",
        _ => return None,
    };
    Some(format!("`{verb}`, which {effect}"))
}

fn is_server_scope(token: &Token) -> bool {
    token.names(&["GLOBAL", "@@GLOBAL", "PERSIST*", "@@PERSIST*"])
}

fn is_read_only_setting(token: &Token) -> bool {
    Token { text: token.text.trim_start_matches("@@"), ..*token }.names(READ_ONLY_SETTINGS)
}

fn lifts_read_only(tokens: &[Token]) -> bool {
    let is_on =
        |value: &Token| ["on", "true", "yes", "1"].iter().any(|on| value.text.eq_ignore_ascii_case(on));
    tokens.windows(3).any(|setting| is_read_only_setting(&setting[0]) && !is_on(&setting[2]))
}

fn pragma_writes(tokens: &[Token]) -> bool {
    let (name, arguments) = tokens.split_at(name_length(tokens));
    let Some(name) = name.last() else { return true };
    let reads = name.names(READING_PRAGMAS) || is_read_only_setting(name);
    name.names(WRITING_PRAGMAS) || !arguments.is_empty() && !reads
}
