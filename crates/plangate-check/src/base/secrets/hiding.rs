//! Decides which credentials in a text may be hidden from an approver.
//!
//! A plan's author can disguise anything as a credential. So only inert text is masked: anything that might be a
//! program, code, a host or a path is shown.

use std::collections::HashSet;
use std::ops::Range;

use super::literals::{Introducer, Literal, is_in_name, literals, programs_before};
use super::{Kind, SecretToken, introduces_credential, tokens};
use crate::base::tables::Class;
use crate::base::words::Name;

/// Shell operators. Text that contains one is not a single shell word.
const OPERATORS: [char; 7] = [';', '|', '&', '<', '>', '(', ')'];
/// A shorter run of letters and digits may be a name.
const SHORTEST_RANDOM: usize = 16;

/// The language of a text, as inferred from where it appears.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Language {
    /// Prose or data, which may still be a script that is written to a file.
    #[default]
    Unknown,
    Shell,
    /// SQL or a programming language.
    Code,
}

impl Language {
    /// Infers the language from a parameter's name.
    pub fn of(name: Name) -> Self {
        if name.ends_with_any(&[Class::Command, Class::Commands]) {
            Self::Shell
        } else if name.ends_with_any(&[Class::Script, Class::Sql, Class::Query])
            && !name.ends_with(Class::Content)
        {
            Self::Code
        } else {
            Self::Unknown
        }
    }
}

/// Returns the ranges of `text` that are safe to mask because they can only be credentials.
pub(super) fn hidden(text: &str, syntax: Language) -> Vec<Range<usize>> {
    let syntax = match text.strip_prefix("#!").and_then(|script| script.lines().next()) {
        Some(interpreter) if interpreter.contains("sh") => Language::Shell,
        Some(_) => Language::Code,
        None => syntax,
    };
    let (mut ranges, found) = (hidden_tokens(text, syntax), inert_literals(text, syntax));
    let variable = |literal: &Literal| {
        matches!(literal.form, Introducer::Attached | Introducer::Assigned)
            .then(|| &text[literal.name.clone()])
    };
    let used = used_otherwise(text, &found.iter().filter_map(variable).collect(), syntax);
    let unused = found.iter().filter(|literal| variable(literal).is_none_or(|name| !used.contains(name)));
    ranges.extend(unused.map(|literal| literal.range.clone()));
    ranges
}

/// Returns the ranges to mask of the tokens, private keys and URL passwords in `text`.
pub(super) fn hidden_tokens(text: &str, syntax: Language) -> Vec<Range<usize>> {
    let (mut ranges, mut quotes) = (Vec::new(), Quotes::default());
    for token in tokens(text) {
        quotes.advance(text, token.range.start);
        hide_token(text, &token, syntax, &quotes, &mut ranges);
    }
    ranges
}

/// Returns the credential literals in `text` that cannot be code, a host or a path.
pub(crate) fn inert_literals(text: &str, syntax: Language) -> Vec<Literal> {
    let (mut found, mut quotes) = (literals(text), Quotes::default());
    found.retain(|literal| {
        quotes.advance(text, literal.quote.unwrap_or(literal.range.start));
        is_inert(text, literal, syntax, &quotes) && is_introduced(text, literal, syntax, &quotes)
    });
    found
}

/// Whether `text` is one word that neither runs anything nor names a file or a host.
pub(crate) fn is_plain_word(text: &str) -> bool {
    is_one_word(text) && !interpolates(text) && !is_a_path(text) && !is_a_host(text)
}

/// Which quotes are open at some point of a text.
#[derive(Default)]
struct Quotes {
    read: usize,
    outer: Option<u8>,
    /// Whether a quote of the other kind is open inside the outer one.
    is_inner_open: bool,
    /// Whether earlier syntax is quoted differently across languages, so `outer` and `is_inner_open` may be wrong.
    is_unsure: bool,
    has_heredoc: bool,
}

impl Quotes {
    fn advance(&mut self, text: &str, to: usize) {
        let bytes = text.as_bytes();
        while self.read < to {
            let rest = &bytes[self.read..];
            match (rest, self.outer) {
                ([b'\\', b'\'', ..], Some(b'\'')) | ([b'\n', ..], Some(_)) => self.is_unsure = true,
                ([b'$', b'(', ..] | [b'`', ..], Some(b'"')) => self.is_unsure = true,
                ([b'/', b'*' | b'\'' | b'"', ..] | [b'$', b'\'' | b'$', ..], None) => self.is_unsure = true,
                ([b'\'', b'\'', b'\'', ..] | [b'"', b'"', b'"', ..], None) => self.is_unsure = true,
                ([b'\\', b'"', ..], Some(b'"')) => {
                    self.is_inner_open ^= true;
                    self.read += usize::from(self.read + 1 < to);
                }
                ([b'<', b'<', ..], None) => self.has_heredoc = true,
                ([b'\\', ..], None | Some(b'"')) => self.read += 1,
                ([quote @ (b'"' | b'\''), ..], None) => self.outer = Some(*quote),
                ([quote, ..], Some(outer)) if *quote == outer => {
                    (self.outer, self.is_inner_open) = (None, false)
                }
                ([b'"' | b'\'', ..], Some(_)) => self.is_inner_open ^= true,
                _ => {}
            }
            self.read += 1;
        }
    }

    /// Whether the quote that comes next opens a string, and `content` stays inside it.
    fn opens(&self, quote: u8, content: &str) -> bool {
        let leaves_outer =
            self.outer.is_some_and(|outer| outer == quote || content.as_bytes().contains(&outer));
        !self.is_unsure && !self.is_inner_open && !leaves_outer && !content.contains("\\'")
    }
}

/// Whether the value itself is only data.
fn is_inert(text: &str, literal: &Literal, syntax: Language, quotes: &Quotes) -> bool {
    let (value, after) = (&text[literal.range.clone()], &text[literal.range.end..]);
    let name = &text[literal.name.clone()];
    let is_constant = !name.bytes().any(|byte| byte.is_ascii_lowercase());
    let quote = literal.quote.map(|at| text.as_bytes()[at]);
    let expands = syntax == Language::Shell
        && quotes.outer.or(quote) != Some(b'\'')
        && value.split('$').skip(1).any(|rest| rest.starts_with(|next: char| next.is_ascii_uppercase()));
    let may_be_host =
        literal.form == Introducer::NextWord || value.contains('@') && !is_constant && quote.is_none();
    let is_a_setting = literal.form == Introducer::NextWord && value.starts_with("id=");
    if is_a_setting || interpolates(value) || expands || is_a_path(value) || may_be_host && is_a_host(value) {
        return false;
    }
    let Some(quote) = quote else {
        let is_a_name = value.bytes().all(|byte| byte.is_ascii_alphabetic() || b"._".contains(&byte));
        let is_in_code =
            syntax == Language::Code && quotes.outer.is_none() && !is_constant && !name.starts_with('-');
        let starts_string = after.starts_with(['"', '\'']) && quotes.outer.is_none() && value.len() <= 2;
        let goes_on = !after
            .trim_start_matches([' ', '\t', '\r'])
            .starts_with(['\n', ';', '#', '"', '\'', '\\', ',', ')'])
            && !after.trim_start().is_empty();
        let is_expression =
            literal.form == Introducer::Assigned && (goes_on || is_a_name && value.contains('.'));
        return !(is_in_code && is_a_name || is_expression || starts_string || value.contains('['));
    };
    let is_closed = after.trim_start_matches('\\').as_bytes().first() == Some(&quote);
    let reads_as_commands = value.contains(OPERATORS) && value.contains(' ') || value.starts_with(OPERATORS);
    let is_one_string =
        || quotes.opens(quote, value) && !reads_as_commands && !is_parsed_again(text, literal, quotes);
    is_closed && (is_one_word(value) || is_one_string())
}

/// Whether the name before the value really introduces a credential, and is not an argument: `rm token: backups`.
fn is_introduced(text: &str, literal: &Literal, syntax: Language, quotes: &Quotes) -> bool {
    let before = &text[..literal.name.start];
    let previous = before.trim_end_matches([' ', '\t']).chars().next_back().unwrap_or('\n');
    let is_in_structure = syntax == Language::Code || quotes.outer.is_some();
    let starts_entry = "\n\"'".contains(previous) || is_in_structure && "{(,".contains(previous);
    match (literal.form, syntax) {
        (_, Language::Shell | Language::Unknown)
            if !quotes.has_heredoc && takes_files(text, literal.name.start) =>
        {
            false
        }
        (Introducer::Attached, _) => !before.ends_with('/') && !before.ends_with("alias "),
        (Introducer::NextWord, _) => {
            !takes_files(text, literal.name.start) && !may_be_a_value(text, literal.name.start)
        }
        (_, Language::Unknown) | (Introducer::Assigned | Introducer::Clause, Language::Code) => true,
        (Introducer::Clause, _) => quotes.outer.is_some() || quotes.has_heredoc,
        (Introducer::Assigned, _) => starts_entry || quotes.outer.is_some() && literal.quote.is_some(),
        (Introducer::Labelled, _) => starts_entry || before.ends_with("-H ") || before.ends_with("--header="),
        (Introducer::Scheme, _) => starts_entry || quotes.outer.is_some() && ":=".contains(previous),
    }
}

/// Whether the command around `at` takes only files, so an apparent credential is a file name: `rm password=x`.
fn takes_files(text: &str, at: usize) -> bool {
    let program = programs_before(text, at).filter(|word| *word != "sudo").last();
    matches!(
        program,
        Some("rm" | "rmdir" | "unlink" | "shred" | "truncate" | "mv" | "cp" | "ln" | "mkdir" | "touch")
            | Some("cat" | "tee" | "chmod" | "chown")
    )
}

/// Whether the option at `at` may be the previous option's value, making the next word a program or a host:
/// `env -u --token reboot`.
fn may_be_a_value(text: &str, at: usize) -> bool {
    let mut words = programs_before(text, at);
    let takes_a_command = |word| {
        matches!(
            word,
            "env" | "sudo" | "exec" | "xargs" | "time" | "flock" | "strace" | "ssh" | "scp" | "rsync"
        )
    };
    words.next().is_some_and(|word| word.starts_with('-') && !word.contains('='))
        && words.any(takes_a_command)
}

/// Whether another shell gets the value without its quotes, as in `ssh host PASSWORD='a reboot'`.
fn is_parsed_again(text: &str, literal: &Literal, quotes: &Quotes) -> bool {
    let parses = |word| matches!(word, "eval" | "ssh" | "watch" | "trap" | "parallel" | "-c" | "-lc" | "-S");
    quotes.outer.is_none() && programs_before(text, literal.name.start).any(parses)
}

/// Returns the variables in `names` that `text` uses for anything but authentication: `TOKEN=rm; $TOKEN x`.
pub(crate) fn used_otherwise<'a>(text: &'a str, names: &HashSet<&str>, syntax: Language) -> HashSet<&'a str> {
    let words = text.split(|mark: char| !mark.is_ascii_alphanumeric() && mark != '_');
    let is_other_use = |word: &&str| {
        let start = word.as_ptr().addr() - text.as_ptr().addr();
        let before = &text[text.ceil_char_boundary(start.saturating_sub(256))..start];
        let after = &text[start + word.len()..text.floor_char_boundary(start + word.len() + 256)];
        let is_expanded = before.ends_with('$') || before.ends_with("${");
        let is_in_code = after.starts_with('(') || before.ends_with(['(', '[']) || syntax == Language::Code;
        let is_a_name =
            after.trim_start_matches([' ', '"', '\'']).starts_with(['=', ':']) || before.ends_with('-');
        if !is_expanded && (!is_in_code || is_a_name) {
            return false;
        }
        let lead = before.trim_end_matches(['$', '{']);
        let (line, rest) =
            (lead.rsplit(['\n', ';']).next().unwrap_or(lead), after.lines().next().unwrap_or(after));
        let is_only_printed = line.trim_end_matches(['"', ' ']).ends_with("echo")
            && !line.contains(['(', '`'])
            && (!rest.contains(['|', '>']) || rest.contains("stdin") || rest.contains(">&2"));
        let is_in_url = lead.ends_with(':') && after.trim_start_matches('}').starts_with('@');
        let signs_in = !is_expanded && ["login(", "auth", "connect("].iter().any(|word| line.contains(word));
        !(introduces_credential(lead.trim_end_matches(['+', ' ']))
            || introduces_credential(lead)
            || is_only_printed
            || is_in_url
            || signs_in)
    };
    if names.is_empty() {
        HashSet::new()
    } else {
        words.filter(|word| names.contains(word)).filter(is_other_use).collect()
    }
}

fn hide_token(
    text: &str,
    token: &SecretToken,
    syntax: Language,
    quotes: &Quotes,
    ranges: &mut Vec<Range<usize>>,
) {
    let (before, value, after) =
        (&text[..token.range.start], &text[token.range.clone()], &text[token.range.end..]);
    match token.kind {
        Kind::UrlPassword => {
            // URL parsers end the host at these characters, so the "user" is the host and the "password" its port.
            let is_a_port =
                value.trim_start_matches(|mark: char| mark.is_ascii_digit()).starts_with(['#', '?', '\\']);
            let is_quoted = quotes.outer.is_some() && !quotes.is_unsure && !value.contains(';');
            let is_alone = syntax == Language::Unknown && !text.contains(char::is_whitespace);
            if !is_a_port && !interpolates(value) && (is_one_word(value) || is_quoted || is_alone) {
                ranges.push(token.range.clone());
            }
        }
        Kind::PrivateKey => hide_key_material(text, token.range.clone(), ranges),
        Kind::Issued => {
            let is_host = before.ends_with("://") && !after.starts_with(['@', ':']) && !value.contains('/')
                || after
                    .strip_prefix('.')
                    .is_some_and(|rest| rest.starts_with(|next: char| next.is_ascii_lowercase()));
            let previous = before.trim_end_matches([' ', '.', '/']).chars().next_back();
            let is_program = syntax == Language::Shell && previous.is_none_or(|mark| ";|&(`".contains(mark));
            // Some alphabets have dots and slashes, so a token may run on into a host or a path.
            let runs_on = value
                .split('.')
                .skip(1)
                .any(|part| part.split('/').next().is_some_and(|name| name.len() < 12));
            if runs_on {
                let parts = pieces(text, token.range.clone(), |byte| b"./".contains(&byte));
                ranges.extend(parts.filter(|part| part.len() >= SHORTEST_RANDOM));
            } else if !is_host && !is_program {
                ranges.push(token.range.clone());
            }
        }
    }
}

/// Masks a private key's whole body, or only its Base64 lines if the body contains anything else.
fn hide_key_material(text: &str, body: Range<usize>, ranges: &mut Vec<Range<usize>>) {
    let bytes = text.as_bytes();
    let mut words: Vec<_> =
        pieces(text, body.clone(), |byte| byte.is_ascii_whitespace() || b"\\;|&\"'".contains(&byte))
            .collect();
    for word in
        words.iter_mut().filter(|word| bytes[word.start - 1] == b'\\' && b"nr".contains(&bytes[word.start]))
    {
        word.start += 1;
    }
    words.retain(|word| !word.is_empty());
    let is_material = |(place, word): &(usize, &Range<usize>)| {
        let word = &text[Range::clone(word)];
        let capitals = word.bytes().filter(|byte| byte.is_ascii_uppercase() || *byte == b'=').count();
        let is_varied = capitals * 8 >= word.len();
        let is_base64 = word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte));
        is_base64
            && if word.len() >= 24 {
                is_varied || !word.contains('/')
            } else {
                is_varied && place + 1 == words.len()
            }
    };
    let material: Vec<_> =
        words.iter().enumerate().filter(is_material).map(|(_, word)| word.clone()).collect();
    let is_all_material =
        material.len() == words.len() && !text[body.clone()].contains([';', '|', '&', '"', '\'']);
    ranges.extend(if is_all_material { vec![body] } else { material });
}

/// The parts of `range` between separators, which are ASCII.
fn pieces(
    text: &str,
    range: Range<usize>,
    is_separator: fn(u8) -> bool,
) -> impl Iterator<Item = Range<usize>> {
    let parts = text.as_bytes()[range].split(move |byte| is_separator(*byte)).filter(|part| !part.is_empty());
    parts.map(|part| {
        let start = part.as_ptr().addr() - text.as_ptr().addr();
        start..start + part.len()
    })
}

fn is_one_word(text: &str) -> bool {
    !text.contains(|mark: char| mark.is_whitespace() || OPERATORS.contains(&mark) || "\"'\\".contains(mark))
}

/// Whether `text` contains interpolation syntax: code that some language would run, or a plan reference.
fn interpolates(text: &str) -> bool {
    ["$(", "${", "#{", "@{", "{{", "<(", "`"].iter().any(|opening| text.contains(opening))
        || text.contains('{') && text.contains('(')
}

pub(super) fn is_a_path(text: &str) -> bool {
    let is_base64 = text.len() >= 2 * SHORTEST_RANDOM
        && text.bytes().filter(u8::is_ascii_uppercase).count() * 8 >= text.len()
        && !text.contains('.');
    let is_rooted = ["/", "~/", "./", "../", "@/", "@~", "@."].iter().any(|start| text.starts_with(start));
    let is_relative =
        text.contains('/') && text.bytes().all(|byte| byte.is_ascii_lowercase() || b"/._-".contains(&byte));
    is_rooted && !is_base64
        || is_relative
        || ["://", "=/", "=~", "/../"].iter().any(|part| text.contains(part))
}

/// Whether `text` looks like a host: `db.example.com`, `10.0.0.1:22`, `me@host.net:/x`. `run.sh` matches too.
fn is_a_host(text: &str) -> bool {
    let host = text.rsplit('@').next().and_then(|rest| rest.split([':', '/']).next()).unwrap_or(text);
    let Some((name, ending)) = host.rsplit_once('.') else { return false };
    let is_domain = (2..=12).contains(&ending.len()) && ending.bytes().all(|byte| byte.is_ascii_alphabetic());
    is_domain && name.bytes().all(|byte| is_in_name(byte) || byte == b'.')
        || host.parse::<std::net::Ipv4Addr>().is_ok()
}
