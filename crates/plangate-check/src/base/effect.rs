//! What a call does to the world.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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
pub(crate) enum CredentialShare {
    #[default]
    None,
    /// The whole, and the fields that are named like one.
    Named,
    /// Every field that is not plainly harmless.
    All,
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
