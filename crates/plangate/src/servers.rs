//! A policy's entry for an MCP server, with its `${VAR}` and `{{secrets.NAME}}` filled in.

use std::collections::BTreeMap;

use plangate_check::{Effect, Masker, McpServer, credentials_in};
use plangate_tools::Server;
use serde_json::json;

use crate::{Error, Policy, Result, Secrets};

/// A shorter value is too likely to stand in other text by chance to be hidden there on mere suspicion.
const SHORTEST_SUSPECT: usize = 8;

/// A part of a text in an entry.
enum Piece<'a> {
    /// The policy's own words, which alone may name a secret.
    Written(&'a str),
    Variable {
        name: &'a str,
        value: Option<String>,
    },
}

/// A variable that an entry uses.
struct Variable {
    name: String,
    value: String,
    is_credential: bool,
}

pub(crate) fn resolve(entry: &McpServer, secrets: &Secrets) -> Result<Server> {
    let fill = |text: &str| -> Result<String> {
        let filled = pieces(text).into_iter().map(|piece| match piece {
            Piece::Written(text) => secrets.fill(text),
            Piece::Variable { name, value } => {
                value.ok_or_else(|| Error::Tools(format!("the variable `{name}` is not set")))
            }
        });
        filled.collect()
    };
    let fill_entry = |(name, text): (&String, &String)| Ok((name.clone(), fill(text)?));
    Ok(match &entry.url {
        Some(url) => Server::Http {
            url: fill(url)?,
            headers: entry.headers.iter().map(fill_entry).collect::<Result<BTreeMap<_, _>>>()?,
        },
        None => Server::Stdio {
            command: fill(entry.command.as_deref().unwrap_or_default())?,
            args: entry.args.iter().map(|word| fill(word)).collect::<Result<_>>()?,
            env: entry.env.iter().map(fill_entry).collect::<Result<BTreeMap<_, _>>>()?,
            cwd: match &entry.cwd {
                Some(path) => {
                    Some(path.to_str().map_or_else(|| Ok(path.clone()), |text| fill(text).map(Into::into))?)
                }
                None => None,
            },
        },
    })
}

/// The credentials that servers get by `${VAR}`, under names that no plan can refer to.
pub(crate) fn credentials(policy: &Policy) -> impl Iterator<Item = (String, Option<String>)> {
    let used = policy.mcp_servers.values().flat_map(variables);
    used.filter(|variable| variable.is_credential && !policy.secrets.contains(&variable.name))
        .map(|Variable { name, value, .. }| (format!("env:{name}"), Some(value)))
}

/// Why a server is down, with `${VAR}` for each long value: one that does not look like a credential may be one.
pub(crate) fn without_variables(entry: &McpServer, reason: String) -> String {
    let suspects = variables(entry).into_iter().filter(|variable| variable.value.len() >= SHORTEST_SUSPECT);
    suspects
        .fold(reason, |reason, Variable { name, value, .. }| reason.replace(&value, &format!("${{{name}}}")))
}

fn variables(entry: &McpServer) -> Vec<Variable> {
    let mut found = Vec::new();
    let mut read = |label: &str, text: &str, is_sent: bool| {
        let mut before = String::new();
        for piece in pieces(text) {
            match piece {
                Piece::Written(text) => before.push_str(text),
                Piece::Variable { name, value } => {
                    let value = value.unwrap_or_default();
                    let is_password = before.split_once("://").is_some_and(|(_, user)| user.ends_with(':'))
                        && text.contains('@')
                        && !before.contains('@');
                    let introducer = before.strip_suffix('=').unwrap_or(label);
                    let key = introducer.rsplit(['?', '&', ' ']).next().unwrap_or_default().trim_matches('-');
                    let is_credential = is_password
                        || looks_like_credential(name, key, &value)
                        || (is_sent || before.contains('?')) && value.len() >= SHORTEST_SUSPECT;
                    before.push_str(&value);
                    found.push(Variable { name: name.to_owned(), value, is_credential });
                }
            }
        }
    };
    let cwd = entry.cwd.as_ref().and_then(|path| path.to_str());
    entry
        .command
        .as_deref()
        .into_iter()
        .chain(entry.url.as_deref())
        .chain(cwd)
        .for_each(|text| read("", text, false));
    let flags = entry.args.iter().map(|word| if word.starts_with('-') { word.as_str() } else { "" });
    std::iter::once("").chain(flags).zip(&entry.args).for_each(|(flag, word)| read(flag, word, false));
    entry.env.iter().for_each(|(name, text)| read(name, text, false));
    entry.headers.iter().for_each(|(name, text)| read(name, text, true));
    found
}

/// By the variable's name, by the key or flag that it is given to, or by its value.
fn looks_like_credential(name: &str, key: &str, value: &str) -> bool {
    !credentials_in(&json!({name: value, key: value}), &Effect::default()).is_empty()
        || Masker::default().text(value) != value
}

/// Reads `${VAR}`, `${env:VAR}` and `${VAR:-default}`. Any other text, such as a shell's `${1}`, stays as it is.
fn pieces(text: &str) -> Vec<Piece<'_>> {
    let (mut all, mut copied) = (Vec::new(), 0);
    for (start, _) in text.match_indices("${") {
        let Some(inside) = braced(&text[start + 2..]).filter(|_| start >= copied) else { continue };
        let (name, default) =
            inside.split_once(":-").map_or((inside, None), |(name, rest)| (name, Some(rest)));
        let name = name.strip_prefix("env:").unwrap_or(name);
        if !is_variable_name(name) {
            continue;
        }
        all.push(Piece::Written(&text[copied..start]));
        copied = start + inside.len() + "${}".len();
        let value = std::env::var(name).ok();
        match default.filter(|_| value.as_ref().is_none_or(String::is_empty)) {
            Some(default) => all.extend(pieces(default)),
            None => all.push(Piece::Variable { name, value }),
        }
    }
    all.push(Piece::Written(&text[copied..]));
    all
}

/// The text up to the brace that closes one that is already open.
fn braced(text: &str) -> Option<&str> {
    let mut depth = 1;
    let end = text.find(|letter| {
        depth += i32::from(letter == '{') - i32::from(letter == '}');
        depth == 0
    });
    Some(&text[..end?])
}

fn is_variable_name(name: &str) -> bool {
    name.starts_with(|letter: char| !letter.is_ascii_digit())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}
