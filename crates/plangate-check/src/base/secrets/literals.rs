//! Finds credentials in a text by what precedes them: `PASSWORD=`, `--token `, `Bearer `, `mysql -p`.

use std::ops::Range;

use super::is_placeholder_or_reference;
use crate::base::key;
use crate::base::words::Name;

/// How far back a name or a program is looked for. The cap keeps the search linear.
const LONGEST_NAME: usize = 64;
const LONGEST_COMMAND: usize = 1024;
const BARE_VALUE_ENDS: &[u8] = b" \t\r\n\"'\\&;,(){}|<>`";

/// Options that take a password only for some programs: the programs, the option, and how the password follows.
const PROGRAM_OPTIONS: &[(&str, &str, Follows)] = &[
    ("mysql mysqldump mysqladmin mysqlimport mysqlshow mysqlcheck mysqlsh", "-p", Follows::Attached),
    ("mariadb mariadb-dump mariadb-admin 7z 7za 7zz rar unrar", "-p", Follows::Attached),
    ("sshpass", "-p", Follows::Directly),
    ("login mongo mongosh mongodump mongorestore cqlsh cypher-shell", "-p", Follows::AsNextWord),
    ("sqlcmd bcp zip unzip ipmitool mosquitto_pub mosquitto_sub", "-P", Follows::AsNextWord),
    ("redis-cli valkey-cli", "-a", Follows::AsNextWord),
    ("curl", "-u", Follows::AfterUser),
    ("curl", "-U", Follows::AfterUser),
    ("curl", "--user", Follows::AfterUser),
    ("curl", "--proxy-user", Follows::AfterUser),
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Follows {
    Attached,
    /// Attached or as the next word, but only if the option is the program's first.
    Directly,
    AsNextWord,
    /// After the colon in `name:password`.
    AfterUser,
}

/// A value that is introduced as a credential.
#[derive(Clone)]
pub(crate) struct Literal {
    pub range: Range<usize>,
    /// The name, option or scheme before it.
    pub name: Range<usize>,
    pub form: Introducer,
    /// The offset of its apparent opening quote.
    pub quote: Option<usize>,
}

/// How a credential is introduced.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Introducer {
    /// `PASSWORD=x`, `--password=x` or `-px`.
    Attached,
    /// `password = x`.
    Assigned,
    /// `password: x`.
    Labelled,
    /// `--password x`.
    NextWord,
    /// `Bearer x`.
    Scheme,
    /// `PASSWORD 'x'` in SQL.
    Clause,
}

impl Literal {
    /// Whether it is a real value, and not a placeholder, a variable or a function call.
    fn is_value(&self, text: &str) -> bool {
        let value = &text[self.range.clone()];
        let is_call = self.quote.is_none() && text[self.range.end..].starts_with('(');
        // `xxxx` is a placeholder, but a single `x` is a short password.
        !is_call && !value.starts_with(['$', '{']) && (value == "x" || !is_placeholder_or_reference(value))
    }
}

/// The literals in `text`, in order. Some may be code or paths that only look like one: see [`super::hiding`].
pub(crate) fn literals(text: &str) -> Vec<Literal> {
    let (bytes, mut found, mut at) = (text.as_bytes(), Vec::<Literal>::new(), 0);
    let may_start_one = |byte: &u8| matches!(byte, b':' | b'=' | b'-' | b'B' | b'b' | b'\'');
    while let Some(skipped) = bytes.get(at..).and_then(|rest| rest.iter().position(may_start_one)) {
        at += skipped;
        let starts_word = || at == 0 || !is_in_name(bytes[at - 1]);
        let literal = match bytes[at] {
            b':' | b'=' => after_name(text, at),
            b'-' if starts_word() => after_option(text, at),
            b'B' | b'b' if starts_word() => after_scheme(text, at),
            b'\'' => after_clause(text, at),
            _ => None,
        };
        let Some(literal) = literal else {
            at += 1;
            continue;
        };
        let (value, end) = (&text[literal.range.clone()], literal.range.end);
        let is_scheme = matches!(value, "Bearer" | "Basic");
        let is_authorization = text[literal.name.clone()].to_ascii_lowercase().ends_with("authorization");
        // In `Authorization: Token x`, the credential is the second word.
        let second = (literal.form == Introducer::Labelled && is_authorization && literal.quote.is_none())
            .then(|| {
                text[end..]
                    .starts_with(' ')
                    .then(|| value_at(text, literal.name.clone(), end + 1, literal.form))
            })
            .flatten()
            .flatten();
        // Rescan a quoted reference or variable, since a credential may follow it inside the same quotes.
        let is_read_again = literal.quote.is_some() && !literal.is_value(text);
        at = if is_read_again || is_scheme && second.is_none() { literal.range.start } else { end }
            .max(at + 1);
        at = second.as_ref().map_or(at, |second| second.range.end);
        found.extend(
            [Some(literal).filter(|_| !is_scheme), second]
                .into_iter()
                .flatten()
                .filter(|literal| literal.is_value(text)),
        );
    }
    found
}

fn after_name(text: &str, sign: usize) -> Option<Literal> {
    let bytes = text.as_bytes();
    let end = sign - bytes[..sign].iter().rev().take(8).take_while(|byte| b"\"'\\ ".contains(byte)).count();
    let start =
        end - bytes[..end].iter().rev().take(LONGEST_NAME).take_while(|byte| is_in_name(**byte)).count();
    if end - start < 2 || !key::is_credential(Name::of(&text[start..end])) {
        return None;
    }
    let signs = bytes[sign..].iter().take(3).take_while(|byte| b":=".contains(byte)).count();
    let spaces =
        bytes[sign + signs..].iter().take(LONGEST_NAME).take_while(|byte| b" \t".contains(byte)).count();
    let form = match bytes[sign] {
        // This is the user or the host of a URL.
        b':' if end == sign && bytes[..start].ends_with(b"//") => return None,
        b':' if signs == 1 => Introducer::Labelled,
        _ if spaces == 0 && bytes[sign - 1] != b' ' => Introducer::Attached,
        // `PASSWORD= cmd` empties the variable and runs `cmd`.
        _ if bytes[sign - 1] != b' ' && !text[sign + signs + spaces..].starts_with(['"', '\'']) => {
            return None;
        }
        _ => Introducer::Assigned,
    };
    let mut literal = value_at(text, start..end, sign + signs + spaces, form)?;
    if let Some(scheme) =
        ["Bearer ", "Basic "].iter().find(|scheme| text[literal.range.clone()].starts_with(**scheme))
    {
        literal.range.start += scheme.len();
    }
    Some(literal)
}

fn after_option(text: &str, start: usize) -> Option<Literal> {
    let rest = &text[start..];
    let option = &rest[..rest.bytes().take(LONGEST_NAME).take_while(|byte| is_in_name(*byte)).count()];
    let next_word = |end: usize| {
        let spaces = text[end..].bytes().take(LONGEST_NAME).take_while(|byte| *byte == b' ').count();
        let literal =
            value_at(text, start..end, end + spaces, Introducer::NextWord).filter(|_| spaces > 0)?;
        (literal.quote.is_some() || !text[literal.range.clone()].starts_with('-')).then_some(literal)
    };
    if option.starts_with("--") && key::is_credential(Name::of(option)) {
        let is_switch = ["--no-", "--ask-", "--use-", "--with", "--skip-", "--show-", "--prompt-"]
            .iter()
            .any(|verb| option.starts_with(verb));
        return next_word(start + option.len()).filter(|_| !is_switch);
    }
    PROGRAM_OPTIONS.iter().filter(|(_, name, _)| rest.starts_with(name)).find_map(
        |(programs, name, follows)| {
            let end = start + name.len();
            let attached = || value_at(text, start..end, end, Introducer::Attached);
            let looked_at = if *follows == Follows::Directly { 1 } else { usize::MAX };
            let is_listed = |program| programs.split_ascii_whitespace().any(|listed| listed == program);
            // `find` has options such as `-print` after any name, and `login` counts only as in `docker login`.
            if !programs_before(text, start).take(looked_at).any(is_listed)
                || programs_before(text, start).any(|program| program == "find")
                || programs_before(text, start).last() == Some("login")
            {
                return None;
            }
            match follows {
                Follows::Attached => attached(),
                Follows::Directly => attached().or_else(|| next_word(end)),
                Follows::AsNextWord => next_word(end),
                Follows::AfterUser => {
                    let mut literal = next_word(end).or_else(|| match text[end..].starts_with('=') {
                        true => value_at(text, start..end, end + 1, Introducer::Attached),
                        false => attached().filter(|_| name.len() == 2),
                    })?;
                    let colon = literal.range.start + text[literal.range.clone()].find(':')?;
                    literal.range.start = colon + 1;
                    value_at(text, start..end, colon + 1, literal.form)
                        .filter(|_| literal.quote.is_none())
                        .or(Some(literal))
                }
            }
        },
    )
}

fn after_scheme(text: &str, start: usize) -> Option<Literal> {
    let scheme =
        ["Bearer ", "bearer ", "Basic "].iter().find(|scheme| text[start..].starts_with(**scheme))?;
    value_at(text, start..start + scheme.len() - 1, start + scheme.len(), Introducer::Scheme)
}

fn after_clause(text: &str, quote: usize) -> Option<Literal> {
    let before = &text.as_bytes()[..quote];
    let ends_so =
        |words: &&str| before[quote.saturating_sub(words.len())..].eq_ignore_ascii_case(words.as_bytes());
    let words = [" password ", " identified by "].into_iter().find(ends_so)?;
    value_at(text, quote - words.len() + 1..quote - 1, quote, Introducer::Clause)
}

/// Parses the value at `at`. A quoted value ends at its closing quote or line break, and a bare one at a delimiter.
fn value_at(text: &str, name: Range<usize>, at: usize, form: Introducer) -> Option<Literal> {
    let bytes = text.as_bytes();
    let in_escaped_quotes = bytes[at..].starts_with(b"\\\"");
    let quote =
        Some(at + usize::from(in_escaped_quotes)).filter(|at| matches!(bytes.get(*at), Some(b'"' | b'\'')));
    let start = quote.map_or(at, |quote| quote + 1);
    if b":= \"'\\[\r\n,|>".contains(bytes.get(start)?) {
        return None;
    }
    let mut is_escaped = false;
    let length = bytes[start..].iter().position(|byte| {
        let ends = match quote {
            None => BARE_VALUE_ENDS.contains(byte),
            _ if b"\r\n".contains(byte) => true,
            Some(_) if in_escaped_quotes => *byte == b'\\',
            Some(quote) => *byte == bytes[quote] && !is_escaped,
        };
        is_escaped = *byte == b'\\' && !is_escaped;
        ends
    });
    let end = length.map_or(bytes.len(), |length| start + length);
    (end > start).then_some(Literal { range: start..end, name, form, quote })
}

/// Returns the words before `at` in the same command, nearest first, with any path up to `bin/` removed.
pub(super) fn programs_before(text: &str, at: usize) -> impl Iterator<Item = &str> {
    let before = &text[text.ceil_char_boundary(at.saturating_sub(LONGEST_COMMAND))..at];
    let bytes = before.as_bytes();
    let ends_command = |&at: &usize| match bytes[at] {
        b';' | b'|' => true,
        b'&' => matches!(bytes.get(at + 1), Some(b' ' | b'&')),
        b'\n' => !bytes[..at].ends_with(b"\\"),
        _ => false,
    };
    let command = &before[(0..bytes.len()).rfind(ends_command).unwrap_or(0)..];
    let words = command.rsplit(|mark: char| {
        mark.is_whitespace() || matches!(mark, '"' | '\'' | '`' | '(' | ';' | '|' | '&')
    });
    words.filter(|word| !word.is_empty()).map(|word| {
        let folder = word.as_bytes().windows(4).rposition(|bytes| bytes == b"bin/");
        folder.map_or(word, |at| &word[at + 4..])
    })
}

pub(super) fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_'
}
