//! What a call does to the world, and what its tool's name suggests about that.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::tables::Class::*;
use super::words::{Classes, Name, holds_phrase, words};

/// What a call does, as far as the policy, the catalog, the tool's name and the parameters tell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Effect {
    /// Whether it reads, writes or destroys.
    pub kind: EffectKind,
    /// It pays, charges or refunds.
    pub moves_money: bool,
    /// What it is given leaves the system.
    pub sends_data: bool,
    /// It returns text that outsiders wrote.
    pub returns_untrusted: bool,
    /// It returns credentials.
    pub returns_credentials: bool,
    /// It is a read or idempotent, on better grounds than its name.
    pub safe_to_repeat: bool,
    /// The policy, a trusted catalog or plangate itself gives its `kind`, which is otherwise a guess.
    pub declared: bool,
}

/// How much a call changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EffectKind {
    /// Nothing.
    Read,
    /// It adds or alters something.
    #[default]
    Write,
    /// It deletes or discards something.
    Destructive,
}

/// How much of a tool's result is a credential.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Credentials {
    #[default]
    None,
    /// The whole, and the fields that are named like one.
    Named,
    /// Every field that is not plainly harmless.
    All,
}

/// What a name suggests, where nothing better is known.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Guess {
    pub name: Name,
    /// The word that says what the tool does.
    pub verb: Classes,
    pub kind: EffectKind,
    pub moves_money: bool,
    /// It moves money if it is given an amount.
    pub may_move_money: bool,
    pub sends_data: bool,
    pub returns_untrusted: bool,
    pub credentials: Credentials,
}

impl EffectKind {
    /// The name in lower case.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Destructive => "destructive",
        }
    }
}

impl Guess {
    pub fn of(tool: &str) -> Self {
        let (name, action) = (Name::of(tool), action(tool));
        let verb = verb(action).or_else(|| verb(tool)).unwrap_or_default();
        let own = if action.len() == tool.len() { name } else { Name::of(action) };
        let kind = kind(tool, name, own, verb);
        let is_read = kind == EffectKind::Read;

        let about_money = kind == EffectKind::Write && !verb.is(Edits) && !own.any.is(NotMoney);
        let is_login = own.any.is(Login) && own.last.is_any(&[Login, Person])
            || own.last.is(Particle)
                && own.words == 2
                && (holds_phrase(action, "log in") || holds_phrase(action, "sign in"));
        let is_web = name.any.is(Web) && !verb.is(Computes);
        let is_address = own.last.is(Descriptor) || own.before_last.is(Person) && own.last.is(Account);
        let is_outlet = verb.is(Outlet)
            || own.any.is(Outlet) && !verb.is(Edits)
            || name.first.is(Outlet) && !verb.is(Edits);
        Self {
            name,
            verb,
            kind,
            moves_money: about_money
                && (own.any.is_any(&[Pays, Money])
                    || name.any.is_any(&[Money, MoneyService]) && verb.is(MayPay)),
            may_move_money: about_money && name.any.is_any(&[MayPay, Money, MoneyService]),
            sends_data: is_web && !name.any.is(Vault)
                || kind == EffectKind::Write
                    && !is_login
                    && (own.any.is(Sends) || is_outlet || name.any.is(Http)),
            returns_untrusted: is_web || is_read && !verb.is(Computes) && name.any.is(Inbox) && !is_address,
            credentials: credentials(tool, name, own, verb, is_login),
        }
    }
}

/// The part of a name after its server or namespace.
fn action(tool: &str) -> &str {
    let after_namespace = tool.rsplit(['.', '/', ':']).next().unwrap_or(tool);
    after_namespace.rsplit("__").next().unwrap_or(after_namespace)
}

fn verb(name: &str) -> Option<Classes> {
    let classes = words(name).map(Classes::of);
    let plain = classes.clone().find(|word| word.is_any(&[Reads, Computes, Writes, Destroys, Sends, Pays]));
    plain
        .or_else(|| classes.clone().last().filter(|word| word.is(Readable)))
        .or_else(|| classes.clone().find(|word| word.is(MayRead)))
        .or_else(|| classes.clone().find(|word| word.is_any(&[Outlet, Money, MayPay])))
}

fn kind(tool: &str, name: Name, own: Name, verb: Classes) -> EffectKind {
    let does_more = own.any.is(Conjunction) && own.any.is_any(&[Writes, Destroys, Sends, Pays]);
    let formats_a_disk = name.any.is(Disk) && formats_a_disk(tool);
    let reads = verb.is_any(&[Reads, Computes, MayRead, Readable])
        && !(verb.is(Computes) && own.last.is(Particle))
        || verb.is(Logger) && name.any.is(Vcs);
    if name.any.is(ReadOnly) || reads && !does_more && !formats_a_disk {
        EffectKind::Read
    } else if formats_a_disk || own.any.is(Destroys) && !drops_harmlessly(tool) {
        EffectKind::Destructive
    } else {
        EffectKind::Write
    }
}

pub(crate) fn formats_a_disk(tool: &str) -> bool {
    let name = Name::of(tool);
    holds_phrase(tool, "format") && (name.last.is(Disk) || name.first.is(Disk) && name.last.is(Computes))
}

pub(crate) fn drops_harmlessly(tool: &str) -> bool {
    ["drop off", "drop down", "drop shadow", "drag drop", "drag and drop"]
        .iter()
        .any(|phrase| holds_phrase(tool, phrase))
}

fn credentials(tool: &str, name: Name, own: Name, verb: Classes, is_login: bool) -> Credentials {
    let names_one = super::role::is_credential(own) && !own.last.is(Login);
    let opens_a_vault = name.any.is(Vault) && verb.is(Reads) && !own.last.is_any(&[Harmless, Readable]);
    let hands_out = || {
        let asks = [
            "list", "count", "check", "search", "describe", "validate", "verify", "save", "store", "put",
            "reset",
        ];
        !verb.is_any(&[Edits, Destroys, Sends]) && !asks.iter().any(|word| holds_phrase(tool, word))
    };
    if (names_one || opens_a_vault) && hands_out() {
        Credentials::All
    } else if is_login || name.any.is(Login) && holds_phrase(tool, "assume role") {
        Credentials::Named
    } else {
        Credentials::None
    }
}
