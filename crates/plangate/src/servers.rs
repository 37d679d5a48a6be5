//! Fills in `${VAR}` and `{{secrets.NAME}}` in a policy's MCP server entries, and finds the credentials among them.

use std::collections::BTreeMap;
use std::path::Path;

use plangate_check::{Effect, Masker, McpServer, credentials_in};
use plangate_tools::ServerAddress;
use serde_json::json;

use crate::secrets::Secrets;
use crate::{Error, Policy, Result};

/// The shortest value that is hidden on suspicion alone. A shorter one is too likely to occur in other text by chance.
const SHORTEST_SUSPECT: usize = 8;
const SHORTEST_CREDENTIAL: usize = 4;

/// The name given to a server that appears only on the proxy's command line, not in the policy.
pub(crate) const WRAPPED: &str = "server";

/// A piece of a string in a server's entry.
enum Piece<'a> {
    /// Literal text from the policy. Only this may reference a secret; a variable's value may not.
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

/// Replaces the policy's servers with the one that `command` starts, reusing the policy's entry for that command if
/// there is one. Does nothing if `command` is empty.
pub(crate) fn wrap(policy: &mut Policy, command: &[String]) {
    let Some((program, args)) = command.split_first() else { return };
    let mut declared = std::mem::take(&mut policy.mcp_servers).into_iter();
    let own = declared.find(|(_, entry)| entry.command.as_ref() == Some(program) && entry.args == args);
    let (name, entry) = own.unwrap_or_else(|| {
        (
            WRAPPED.to_owned(),
            McpServer { command: Some(program.clone()), args: args.to_vec(), ..McpServer::default() },
        )
    });
    policy.mcp_servers.insert(name, McpServer { is_wrapped: true, ..entry });
}

/// Returns the command that [`wrap`] was given.
pub(crate) fn wrapped_command(policy: &Policy) -> Vec<String> {
    let wrapped = policy.mcp_servers.values().filter(|entry| entry.is_wrapped);
    wrapped.flat_map(|entry| entry.command.iter().chain(&entry.args)).cloned().collect()
}

pub(crate) fn resolve(entry: &McpServer, secrets: &Secrets) -> Result<ServerAddress> {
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
    // The MCP client has already expanded a wrapped server's command, and has set its environment on this process.
    let word = |text: &str| if entry.is_wrapped { Ok(text.to_owned()) } else { fill(text) };
    let inherited = std::env::vars_os().filter(|_| entry.is_wrapped);
    let inherited =
        inherited.filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    Ok(match &entry.url {
        Some(url) => ServerAddress::Http {
            url: fill(url)?,
            headers: entry.headers.iter().map(fill_entry).collect::<Result<BTreeMap<_, _>>>()?,
        },
        None => ServerAddress::Stdio {
            command: word(entry.command.as_deref().unwrap_or_default())?,
            args: entry.args.iter().map(|text| word(text)).collect::<Result<_>>()?,
            env: inherited
                .map(Ok)
                .chain(entry.env.iter().map(fill_entry))
                .collect::<Result<BTreeMap<_, _>>>()?,
            cwd: match &entry.cwd {
                Some(path) => {
                    Some(path.to_str().map_or_else(|| Ok(path.clone()), |text| fill(text).map(Into::into))?)
                }
                None => None,
            },
        },
    })
}

/// Returns the credentials that servers get through `${VAR}`, named `env:VAR` so that no plan can reference them.
pub(crate) fn credentials(policy: &Policy) -> impl Iterator<Item = (String, Option<String>)> {
    let used = policy.mcp_servers.values().flat_map(variables);
    used.filter(|variable| variable.is_credential && !policy.secrets.contains(&variable.name))
        .map(|Variable { name, value, .. }| (format!("env:{name}"), Some(value)))
}

/// Replaces each long variable value in a server's error with `${VAR}`, since a value may be a credential without
/// looking like one.
pub(crate) fn without_variables(entry: &McpServer, reason: String) -> String {
    let suspects = variables(entry).into_iter().filter(|variable| variable.value.len() >= SHORTEST_SUSPECT);
    suspects
        .fold(reason, |reason, Variable { name, value, .. }| reason.replace(&value, &format!("${{{name}}}")))
}

fn variables(entry: &McpServer) -> Vec<Variable> {
    let cwd = entry.cwd.as_ref().and_then(|path| path.to_str());
    let unlabelled = [entry.command.as_deref(), entry.url.as_deref(), cwd].into_iter().flatten();
    let flags = entry.args.iter().map(|word| if word.starts_with('-') { word.as_str() } else { "" });
    let args = std::iter::once("").chain(flags).zip(entry.args.iter().map(String::as_str));
    let env = entry.env.iter().map(|(name, text)| (name.as_str(), text.as_str()));
    let others = unlabelled.map(|text| ("", text)).chain(args).chain(env);
    let in_headers = entry.headers.iter().flat_map(|(name, text)| variables_in(name, text, true));
    others.flat_map(|(label, text)| variables_in(label, text, false)).chain(in_headers).collect()
}

/// Returns the variables in `text`, and whether each holds a credential. `label` is the key or flag that `text` is the
/// value of.
fn variables_in(label: &str, text: &str, is_header: bool) -> Vec<Variable> {
    let (mut found, mut before) = (Vec::new(), String::new());
    for piece in pieces(text) {
        match piece {
            Piece::Written(text) => before.push_str(text),
            Piece::Variable { name, value } => {
                let value = value.unwrap_or_default();
                let key = before.strip_suffix('=').unwrap_or(label).rsplit(['?', '&', ' ']).next();
                let names = json!({name: value, key.unwrap_or_default().trim_matches('-'): value});
                let is_suspect = !credentials_in(&names, &Effect::default()).is_empty()
                    || Masker::default().text(&value) != value
                    || before.ends_with("Bearer ")
                    || before.contains("://")
                        && before.ends_with(':')
                        && !before.contains('@')
                        && text.contains('@')
                    || (is_header || before.contains('?')) && looks_random(&value);
                before.push_str(&value);
                let is_credential = is_suspect && !is_setting(&value);
                found.push(Variable { name: name.to_owned(), value, is_credential });
            }
        }
    }
    found
}

fn looks_random(value: &str) -> bool {
    value.len() >= SHORTEST_SUSPECT
        && value.bytes().any(|byte| byte.is_ascii_digit())
        && value.bytes().any(|byte| byte.is_ascii_alphabetic())
}

/// Whether a value is very short, a boolean or an existing absolute path. Such a value is not a credential whatever its
/// name (`PWD`, `USE_TOKEN`), and hiding it would garble results.
fn is_setting(value: &str) -> bool {
    let path = Path::new(value);
    value.len() < SHORTEST_CREDENTIAL
        || value.to_lowercase().parse::<bool>().is_ok()
        || path.is_absolute() && path.exists()
}

/// Splits `text` at each `${VAR}`, `${env:VAR}` and `${VAR:-default}`. Anything else, such as `${1}`, stays literal.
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

/// Returns the text before the matching `}`, given that `text` starts just after a `{`.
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
