//! What a parameter holds, judged from its name, its tool and the shape of its value.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::tables::Class::*;
use super::tool::ToolFacts;
use super::words::Name;
use super::{UNKNOWN, amount};

/// What a parameter holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// SQL text.
    Sql,
    /// A shell line, or a program and its arguments as a list.
    Shell,
    /// A file or folder.
    Path,
    /// A URL.
    Url,
    /// A sum of money.
    Amount,
    /// Who gets the money or the data.
    Recipient,
    /// A password, token or key.
    Credential,
    /// Nothing that the rules should interpret.
    Plain,
}

/// Data that must not leave, the most guarded first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Sensitivity {
    Credential,
    /// A field that the policy lists in `sensitive_fields`.
    Guarded,
    Identity,
    Card,
}

/// Whether a field with this name holds a password, token or key.
pub(crate) fn is_credential(key: Name) -> bool {
    let wraps_one = key.last.is(Value) && key.before_last.is_any(&[Credential, Token]);
    key.last.is(Credential) && !(key.words > 1 && key.first.is(NotSecretToken))
        || key.last.is(Token) && !key.before_last.is(NotSecretToken)
        || key.last.is(Key) && key.before_last.is(SecretKey)
        || wraps_one
}

/// What a field with this name holds, if that must not leave.
pub(crate) fn sensitivity(key: Name) -> Option<Sensitivity> {
    if is_credential(key) {
        Some(Sensitivity::Credential)
    } else if key.last.is(Card)
        || key.before_last.is(CardWord) && key.last.is(Number)
        || key.last.is(CardWord) && key.before_last.is(MayPay)
    {
        Some(Sensitivity::Card)
    } else if key.last.is(Identity) || key.before_last.is(IdentityWord) && key.last.is_any(&[Number, Id]) {
        Some(Sensitivity::Identity)
    } else {
        None
    }
}

/// The role that a JSON Schema's `format` gives.
pub(super) fn of_format(schema: &Value) -> Option<Role> {
    Some(match schema.get("format")?.as_str()? {
        "uri" | "url" | "iri" => Role::Url,
        "path" | "file-path" | "directory-path" => Role::Path,
        "password" => Role::Credential,
        "sql" => Role::Sql,
        "email" => Role::Recipient,
        _ => return None,
    })
}

/// The role of the scalar `value` under `key`, where nobody has declared one.
pub(super) fn guess(tool: &ToolFacts<'_>, key: Name, value: &Value) -> Role {
    if is_credential(key) {
        return Role::Credential;
    }
    if holds_amount(key, value) {
        return Role::Amount;
    }
    let by_text = value.as_str().map(str::trim).and_then(|text| {
        if holds_sql(tool, key, text) {
            Some(Role::Sql)
        } else if holds_command(tool, key, text.contains(' ')) {
            Some(Role::Shell)
        } else if holds_url(key, text) {
            Some(Role::Url)
        } else {
            holds_path(tool, key, text).then_some(Role::Path)
        }
    });
    by_text.unwrap_or(if is_recipient(key) { Role::Recipient } else { Role::Plain })
}

/// Whether a field with this name holds a command. `has_arguments` tells a line from a single word.
pub(super) fn holds_command(tool: &ToolFacts<'_>, key: Name, has_arguments: bool) -> bool {
    let words = tool.words();
    let executes = words.is(Executes) && !words.is(NotShell) && !tool.is_database;
    let names_one =
        key.last.is_any(&[Command, Commands]) || key.before_last.is(Command) && key.last.is(Script);
    if names_one {
        words.is(Shell) || executes || has_arguments && !words.is(NotShell) && !tool.is_database
    } else {
        let runs_scripts = executes && words.is_any(&[Command, Commands])
            || executes && tool.guess.name.last.is(Script) && key.last.is(Executes);
        key.words == 1 && key.last.is(Script) && (words.is(Shell) || runs_scripts)
    }
}

fn holds_amount(key: Name, value: &Value) -> bool {
    let is_named = (key.last.is(Amount) || key.first.is(Amount)) && !key.last.is(Descriptor);
    is_named
        || key.last.is(MayBeAmount)
            && (amount::read(value).is_some()
                || value.as_str().is_some_and(|text| text.starts_with(UNKNOWN) && !key.last.is(Value)))
}

fn holds_sql(tool: &ToolFacts<'_>, key: Name, text: &str) -> bool {
    // Formatting or explaining SQL does not run it.
    let only_looks_at_it =
        tool.guess.verb.is(Computes) && !tool.effect.declared && !tool.guess.name.first.is(Database);
    if only_looks_at_it || key.last.is(Descriptor) && !key.last.is_any(&[Content, Script]) {
        false
    } else if key.last.is(Sql) || key.any.is(Sql) && key.last.is_any(&[Query, Content, Script, Command]) {
        true
    } else if key.last.is(Query) || key.first.is(Query) && key.last.is(Content) {
        tool.is_database || !tool.words().is(NotSql) && plangate_sql::looks_like_sql(text)
    } else {
        let may_hold_it = tool.is_database || !key.last.is_any(&[Content, Value]) && !tool.words().is(NotSql);
        may_hold_it && plangate_sql::looks_like_sql(text) && !tool.words().is(Shell)
    }
}

fn holds_url(key: Name, text: &str) -> bool {
    let has_shape = || super::url::scheme(text).is_some() && !text.contains(char::is_whitespace);
    key.last.is(Url) || !key.last.is_any(&[Content, Query]) && has_shape()
}

fn holds_path(tool: &ToolFacts<'_>, key: Name, text: &str) -> bool {
    let words = tool.words();
    let is_a_route = key.words == 1
        && key.last.is(Path)
        && words.is_any(&[Http, MayBeHttp])
        && !words.is(Files)
        && !tool.guess.verb.is(Sends);
    if text.is_empty()
        || text.contains('\n')
        || key.any.is(NotPath) && !key.last.is(Files) && !key.any.is(Key)
        || is_a_route && !text.starts_with('~')
    {
        return false;
    }
    let has_shape = ["/", "~/", "./", "../", r"..\", r"\\", "$HOME/", "${HOME}/"]
        .iter()
        .any(|start| text.starts_with(start))
        && !text.contains(' ')
        && !text.starts_with("//")
        || matches!(text.as_bytes(), [drive, b':', b'\\' | b'/', ..] if drive.is_ascii_alphabetic());
    let is_prose = key.last.is_any(&[Content, Query, Value, Key]) && !key.last.is(Inbox);
    key.last.is(Path)
        || key.before_last.is(Path) && key.last.is(Harmless) && text.contains(['/', '.'])
        || words.is(Files) && key.last.is(MayBePath)
        || has_shape && !is_prose && (!words.is(Http) || key.last.is(MayBePath))
}

fn is_recipient(key: Name) -> bool {
    let is_its_detail =
        key.last.is_any(&[Recipient, Account, Id, Number, Harmless, Descriptor]) && !key.last.is(Readable);
    let is_a_kind = key.last.is(Descriptor) && !key.last.is(Id) && !key.first.is_any(&[Recipient, Account]);
    key.first.is(Recipient) && (key.words == 1 || is_its_detail && !is_a_kind) || key.last.is(Recipient)
}

/// Whether the field names an account, a channel or a host that the call acts on.
pub(crate) fn is_account(key: Name) -> bool {
    key.last.is(Account)
        || key.before_last.is(Account)
            && (key.last.is_any(&[Id, Number])
                || key.last.is(Descriptor) && key.before_last.is_any(&[Inbox, MoneyService]))
}
