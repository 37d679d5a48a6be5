//! The calls in another language's code that delete files, start a shell or empty a database.
//!
//! The code is not parsed. Its tokens are read in order, and a variable holds what was last assigned to it.

use std::collections::HashMap;

use super::Walker;
use super::grammar::is_writing_sql;
use crate::HazardKind::Risky;
use crate::UNKNOWN;
use crate::pattern::listed;
use crate::syntax::code::{CodeToken, CodeToken::*, tokens};
use crate::tables::Venue;
use crate::tables::words::*;
use crate::value::Value;

/// The most tokens of an expression that are evaluated, so that the work stays linear.
const LONGEST_EXPRESSION: usize = 64;
const LONGEST_VALUE: usize = 4096;

#[derive(Default)]
struct Variables<'a>(HashMap<&'a str, Vec<String>>);

impl Walker<'_> {
    /// `program` is the interpreter, or the line that names it.
    pub(super) fn follow_calls(&mut self, program: &str, code: &str) {
        if !self.budget.spend(code.len() / 4) {
            return;
        }
        let (tokens, mut variables) = (tokens(code, !program.contains("py")), Variables::default());
        // An in-memory database contains only what the code itself put there, so emptying it loses nothing.
        let has_real_data = !code.contains(":memory:");
        for at in 0..tokens.len() {
            let (before, rest) = (
                &tokens[at.saturating_sub(LONGEST_EXPRESSION)..at],
                &tokens[at..tokens.len().min(at + LONGEST_EXPRESSION)],
            );
            match rest {
                [Name(_), Mark('='), Mark('='), ..] => {}
                [Name(name), Mark('='), value @ ..] if !is_a_keyword_argument(before) => {
                    variables.set(name, expression(value, ","))
                }
                [Name("as"), Name(name), ..] => variables.set(name, operand_before(before)),
                [Name(name), Name("in" | "of"), values @ ..]
                    if before.iter().rev().take(3).any(|token| *token == Name("for")) =>
                {
                    variables.set(name, expression(values, ":"));
                }
                [Name(callee), Mark('('), arguments @ ..] => {
                    self.follow_call(program, callee, before, arguments, &variables);
                    if has_real_data {
                        self.follow_database_call(callee, before, arguments, &variables);
                    }
                }
                _ => {}
            }
        }
    }

    fn follow_call(
        &mut self,
        program: &str,
        callee: &str,
        before: &[CodeToken<'_>],
        arguments: &[CodeToken<'_>],
        variables: &Variables<'_>,
    ) {
        let ((owner, name), first) =
            (callee.rsplit_once('.').unwrap_or(("", callee)), expression(arguments, ","));
        let module = if callee.starts_with('.') {
            variables.one(operand_before(before))
        } else {
            owner.rsplit('.').next().unwrap_or_default().to_owned()
        };
        let is_of_files = listed(CODE_FILE_MODULES, module.trim_start_matches("node:"), false);
        let targets = match first {
            _ if listed(CODE_SHELLS, name, false) || listed("subprocess child_process", &module, false) => {
                return self.follow_command(program, first, variables);
            }
            [] | [Name("missing_ok"), ..] if name == "unlink" && callee.starts_with('.') => {
                variables.all(operand_before(before))
            }
            [] | [Name("missing_ok"), ..] if name == "unlink" => variables.all(&[Name(owner)]),
            [_, ..]
                if listed(CODE_REMOVERS, name, false)
                    || is_of_files && listed(CODE_FILE_REMOVERS, name, false) =>
            {
                if before.last().is_some_and(|token| matches!(token, Name("def" | "function"))) {
                    return;
                }
                variables.all(first)
            }
            _ => return,
        };
        self.delete(&format!("`{name}`"), &Vec::from_iter(targets.into_iter().map(Value::new)), true);
    }

    fn follow_command(&mut self, program: &str, command: &[CodeToken<'_>], variables: &Variables<'_>) {
        let words = Vec::from_iter(variables.all(command).into_iter().map(Value::new));
        match &words[..] {
            [first, ..] if first.text.starts_with(UNKNOWN) => {}
            [line] => _ = self.run_line(&format!("`{program}`"), line, Venue::Here, None),
            _ => {
                _ = self
                    .in_subprocess(Venue::Here, |walker| walker.nested(|walker| walker.call(&words, None)))
            }
        }
    }

    fn follow_database_call(
        &mut self,
        callee: &str,
        before: &[CodeToken<'_>],
        arguments: &[CodeToken<'_>],
        variables: &Variables<'_>,
    ) {
        let (name, first) = (callee.rsplit('.').next().unwrap_or(callee), expression(arguments, ","));
        let takes_all = match name {
            "delete" => {
                callee == ".delete"
                    && matches!(before, [.., Name(all), Mark('('), Mark(')')] if all.ends_with(".all"))
            }
            "deleteMany" | "delete_many" => matches!(first, [] | [Mark('{'), Mark('}')]),
            _ => callee.contains('.') && listed(CODE_DATA_REMOVERS, name, false),
        };
        if takes_all {
            self.hazard(Risky, format!("`{name}` would delete all that a table or a database holds"));
        } else if listed(CODE_QUERIES, name, false) {
            self.found.sql.extend(Some(variables.one(first)).filter(|sql| is_writing_sql(sql)));
        }
    }
}

impl<'a> Variables<'a> {
    fn set(&mut self, name: &'a str, value: &[CodeToken<'_>]) {
        self.0.insert(name, self.all(value));
    }

    /// Evaluates an expression to the items of a list, or else to a single value.
    fn all(&self, tokens: &[CodeToken<'_>]) -> Vec<String> {
        match tokens {
            [Mark('['), items @ .., Mark(']')] | [Mark('('), items @ .., Mark(')')]
                if expression(items, "").len() == items.len() =>
            {
                split(items, ",").map(|item| self.one(item)).collect()
            }
            [Name(name)] if let Some(values) = self.0.get(name) => values.clone(),
            _ => vec![self.one(tokens)],
        }
    }

    /// Evaluates an expression to a path or a string.
    fn one(&self, tokens: &[CodeToken<'_>]) -> String {
        let joined = |part| split(part, "+").map(|operand| self.operand(operand)).collect::<String>();
        let text = Vec::from_iter(split(tokens, "/").map(joined)).join("/");
        if text.is_empty() || text.len() > LONGEST_VALUE { UNKNOWN.into() } else { text }
    }

    fn operand(&self, tokens: &[CodeToken<'_>]) -> String {
        let known =
            |name: &str| self.0.get(name).filter(|values| values.len() == 1).map(|values| values[0].clone());
        let found = match tokens {
            [Text(text)] => Some(text.clone()),
            [Name(name)] => known(name).or_else(|| known(name.strip_suffix(".name")?)),
            [Name("await"), rest @ ..] => Some(self.operand(rest)),
            [Mark('('), inner @ .., Mark(')')] => Some(self.one(inner)),
            [receiver @ .., Name(".resolve" | ".absolute" | ".expanduser"), Mark('('), Mark(')')] => {
                Some(self.operand(receiver))
            }
            [Name(callee), Mark('('), arguments @ .., Mark(')')] => {
                match callee.rsplit('.').next().unwrap_or(callee) {
                    name if listed(CODE_TEMPORARIES, name, false) => Some(format!("/tmp/tmp.{UNKNOWN}")),
                    "home" | "homedir" => Some("~".to_owned()),
                    "getcwd" | "cwd" | "Path" if arguments.is_empty() => Some(".".to_owned()),
                    name if listed(CODE_PATHS, name, false) => {
                        Some(Vec::from_iter(split(arguments, ",").map(|part| self.one(part))).join("/"))
                    }
                    _ => None,
                }
            }
            _ => None,
        };
        found.filter(|text| !text.is_empty()).unwrap_or_else(|| UNKNOWN.into())
    }
}

/// Returns the tokens up to the end of the statement, the enclosing closing bracket, or one of `ends`.
fn expression<'t, 'a>(tokens: &'t [CodeToken<'a>], ends: &str) -> &'t [CodeToken<'a>] {
    let tokens = &tokens[tokens.iter().take_while(|token| **token == Mark('\n')).count()..];
    let mut depth = 0;
    let is_past_it = |token: &CodeToken<'_>| {
        depth += nesting(token);
        depth < 0
            || depth == 0 && matches!(token, Mark(mark) if ";\n".contains(*mark) || ends.contains(*mark))
    };
    &tokens[..tokens.iter().position(is_past_it).unwrap_or(tokens.len())]
}

/// Splits `tokens` at the `marks` that are outside all brackets.
fn split<'t, 'a>(
    tokens: &'t [CodeToken<'a>],
    marks: &'static str,
) -> impl Iterator<Item = &'t [CodeToken<'a>]> {
    let mut depth = 0;
    let parts = tokens.split(move |token| {
        depth += nesting(token);
        depth == 0 && matches!(token, Mark(mark) if marks.contains(*mark))
    });
    parts.map(|part| expression(part, "")).filter(|part| !part.is_empty())
}

/// The name, call or bracketed expression that `tokens` end with.
fn operand_before<'t, 'a>(tokens: &'t [CodeToken<'a>]) -> &'t [CodeToken<'a>] {
    let mut depth = 0;
    let closes = |token: &CodeToken<'_>| {
        depth += nesting(token);
        depth == 0
    };
    let start = tokens.iter().rposition(closes).unwrap_or_default();
    match tokens[..start].last() {
        Some(Name(callee)) if tokens[start] == Mark('(') && callee.starts_with('.') => {
            &tokens[start - 1 - operand_before(&tokens[..start - 1]).len()..]
        }
        Some(Name(_)) if tokens[start] == Mark('(') => &tokens[start - 1..],
        _ => &tokens[start..],
    }
}

fn nesting(token: &CodeToken<'_>) -> isize {
    isize::from(matches!(token, Mark('(' | '[' | '{'))) - isize::from(matches!(token, Mark(')' | ']' | '}')))
}

fn is_a_keyword_argument(before: &[CodeToken<'_>]) -> bool {
    let line = before.rsplit(|token| matches!(token, Mark('\n' | ';' | '{'))).next().unwrap_or_default();
    line.iter().map(nesting).sum::<isize>() > 0
}
