//! What statements write and destroy.

use crate::commands::{commands, what_runs};
use crate::lexer::is_word_part;
use crate::reading::{Soundness, soundness};
use crate::tables::*;
use crate::token::{Token, TokenKind, holds, name_length, starts, top_level};
use crate::{Analysis, Injection, Uncertainty, condition, looks_like_sql, parser, session, verdict};

/// How far dynamic SQL is followed: see [`verdict::of_text`].
const MAX_DEPTH: usize = 2;
const DESTROYING_VERBS: [&str; 5] = ["DROP", "TRUNCATE", "GRANT", "DELETE", "UPDATE"];

pub(crate) struct Effects {
    found: Analysis,
    depth: usize,
}

impl Effects {
    pub fn of<'t>(statements: impl Iterator<Item = &'t [Token<'t>]>, depth: usize) -> Analysis {
        let mut effects = Self { found: Analysis::default(), depth };
        statements.for_each(|statement| effects.statement(statement));
        effects.found
    }

    fn write(&mut self, phrase: impl Into<String>) {
        self.found.write.get_or_insert_with(|| phrase.into());
    }

    fn destructive(&mut self, phrase: impl Into<String>) {
        self.found.destructive.get_or_insert_with(|| phrase.into());
    }

    fn doubt(&mut self, reason: &str) {
        let doubt = || Uncertainty { reason: reason.to_owned(), may_write: true, is_past_limit: false };
        self.found.doubt.get_or_insert_with(doubt);
    }

    fn past_limit(&mut self, reason: &str) {
        self.found.doubt =
            Some(Uncertainty { reason: reason.to_owned(), may_write: true, is_past_limit: true });
    }

    fn statement(&mut self, statement: &[Token]) {
        let Some(tokens) = what_runs(statement) else { return };
        for (command, is_nested) in commands(tokens) {
            self.command(
                command,
                if is_nested && tokens[0].is("WITH") { " inside a `WITH` clause" } else { "" },
            );
        }
        self.expressions(tokens);
        if let Some(last) = tokens.last().filter(|last| !last.closed)
            && self.inner(last.text).is_none_or(|hidden| hidden.write.is_some())
        {
            self.doubt("a quote is never closed, and what follows it may write");
        }
        let changes_rows = tokens[0].is_any(&["DELETE", "UPDATE"]);
        if changes_rows && self.found.destructive.is_none() && soundness(tokens) != Soundness::Sound {
            self.doubt("a quote or a parenthesis is never closed, so the rows that it changes are not known");
        }
    }

    /// Analyses one command: a verb and the tokens up to the next verb.
    fn command(&mut self, tokens: &[Token], place: &str) {
        let opening = tokens.iter().take_while(|token| token.is_any(&["(", "{"])).count();
        let [verb, rest @ ..] = &tokens[opening..] else { return };
        if verb.is_any(HARMLESS_VERBS) || verb.kind == TokenKind::Unknown {
            return;
        }
        if verb.is_any(&["CALL", "DO", "EXEC", "EXECUTE", "PREPARE"]) {
            self.indirect(verb, rest);
        } else if verb.is_any(session::VERBS) {
            session::change(verb, rest).into_iter().for_each(|phrase| self.write(phrase));
        } else if verb.is_any(WRITING_VERBS) {
            self.writing(&verb.text.to_ascii_uppercase(), rest, place);
        } else if !verb.names(READING_PROCEDURES) && !is_condition(tokens) {
            self.doubt("a statement is of no known kind");
        }
    }

    fn writing(&mut self, verb: &str, rest: &[Token], place: &str) {
        let only_reads = match verb {
            "COPY" => top_level(rest).any(|(at, _)| starts(&rest[at..], "TO STDOUT")),
            "ALTER" => starts(rest, "SESSION SET|UNSET"),
            _ => false,
        };
        if only_reads {
            return;
        }
        self.write(format!("`{verb}`{place}"));
        match verb {
            "DROP" | "TRUNCATE" | "GRANT" => self.destructive(format!("`{verb}`")),
            "ALTER" if holds(rest, "DROP _|IF|NOT|(|ALL|TABLE") => self.destructive("`ALTER ... DROP`"),
            "UPDATE" if starts(rest, "STATISTICS _") => {}
            "DELETE" | "UPDATE" => match top_level(rest).find(|(_, it)| it.is_any(&["WHERE", "SELECT"])) {
                Some((at, token)) if token.is("WHERE") => match condition::is_always_true(&rest[at + 1..]) {
                    Some(true) => self.destructive(format!("`{verb}` with a `WHERE` that is always true")),
                    Some(false) => {}
                    None => self.past_limit("a `WHERE` is nested too deeply to tell which rows it takes"),
                },
                _ => self.destructive(format!("`{verb}` with no `WHERE`")),
            },
            _ => {}
        }
    }

    /// Analyses a statement that calls a procedure or runs dynamic SQL.
    fn indirect(&mut self, verb: &Token, rest: &[Token]) {
        let name = name_length(rest);
        let callee = rest[..name].last();
        if verb.is("PREPARE") {
            if starts(rest, "TRANSACTION '") {
                self.write("`PREPARE TRANSACTION`, which ends the read-only transaction");
            } else if starts(&rest[name..], "FROM") {
                self.dynamic(&rest[name + 1..]);
            }
        } else if verb.is("DO") {
            self.write("`DO`, which runs code that may write");
            rest.iter().filter(|token| token.kind == TokenKind::Literal).for_each(|body| self.run(body));
        } else if callee.is_some_and(|it| it.names(&["IMMEDIATE", "sp_executesql"])) {
            self.dynamic(&rest[name..]);
        } else if starts(rest, "(|'") {
            self.dynamic(&rest[usize::from(rest[0].is("("))..]);
        } else if !callee.is_some_and(|it| it.names(READING_PROCEDURES)) {
            self.write(format!("`{}`, which runs code that may write", verb.text.to_ascii_uppercase()));
        }
    }

    fn dynamic(&mut self, argument: &[Token]) {
        let Some(sql) = argument.first().filter(|it| it.kind == TokenKind::Literal || it.quote == b'"')
        else {
            return self.doubt("it runs SQL that is only known when it runs");
        };
        self.run(sql);
        if argument.get(1).is_some_and(|next| next.is_any(&["+", "||"])) {
            self.found.injection.get_or_insert(Injection::Concatenation);
            self.doubt("it runs SQL that is only known when it runs");
        }
    }

    /// Analyses the SQL inside a literal, and merges its effects into `found`.
    fn run(&mut self, literal: &Token) {
        let sql =
            if literal.quote == b'\'' { literal.text.replace("''", "'") } else { literal.text.to_owned() };
        let Some(inner) = self.inner(&sql) else {
            let mut words = sql.split(|character| !is_word_part(character));
            let may_destroy =
                words.any(|word| DESTROYING_VERBS.iter().any(|verb| verb.eq_ignore_ascii_case(word)));
            let reason = "dynamic SQL is nested too deeply";
            return if may_destroy { self.past_limit(reason) } else { self.doubt(reason) };
        };
        let found = &mut self.found;
        found.injection = found.injection.or(inner.injection);
        found.write = found.write.take().or(inner.write);
        found.destructive = found.destructive.take().or(inner.destructive);
        found.doubt = Uncertainty::gravest([found.doubt.take(), inner.doubt]);
    }

    fn inner(&self, sql: &str) -> Option<Analysis> {
        (self.depth < MAX_DEPTH).then(|| verdict::of_text(sql, self.depth + 1))
    }

    /// Finds writes inside a query, such as `SELECT ... INTO` and functions with side effects.
    fn expressions(&mut self, tokens: &[Token]) {
        for (at, token) in tokens.iter().enumerate() {
            let rest = &tokens[at + 1..];
            if rest.first().is_some_and(|next| next.is("(")) {
                self.call(token, &rest[1..]);
            }
            if token.is("INTO") && !(at > 0 && tokens[at - 1].is_any(&[".", "AS"])) {
                if starts(rest, "OUTFILE|DUMPFILE") {
                    self.write("`SELECT ... INTO OUTFILE`, which writes a file");
                } else if !starts(rest, "@") && !tokens[0].is_any(&["FETCH", "PIVOT", "UNPIVOT"]) {
                    self.write("`SELECT ... INTO`, which creates a table");
                }
            } else if token.is(".") && starts(rest, "NEXTVAL")
                || token.is("NEXT") && starts(rest, "VALUE FOR")
            {
                self.write("a call that advances a sequence");
            } else if token.is("U") && starts(rest, "& _ (|UESCAPE") {
                self.doubt("the name of a function is written in escapes");
            }
        }
    }

    fn call(&mut self, function: &Token, arguments: &[Token]) {
        if let Some(name) = WRITING_FUNCTIONS.iter().find(|name| function.names(&[name])) {
            self.write(format!("a call of `{name}`, which has side effects"));
        }
        if function.names(EXTENSIONS_WRITERS) {
            self.write("a call of a function whose name says that it changes something");
        }
        if function.names(RUNNING_FUNCTIONS) {
            top_level(arguments)
                .filter(|(_, argument)| argument.kind == TokenKind::Literal && looks_like_sql(argument.text))
                .for_each(|(_, sql)| self.run(sql));
        }
    }
}

/// Whether `tokens` are a bare condition, which some tools accept, or an assignment inside a block.
fn is_condition(tokens: &[Token]) -> bool {
    starts(tokens, "_ :=")
        || tokens.len() > 2 && !starts(tokens, "_ (") && parser::expression(tokens).is_some()
}
