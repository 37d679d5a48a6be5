//! The side effects of a call.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A call's effects, as inferred from the policy, the catalog, the tool's name and the parameters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Effect {
    /// Whether it reads, writes or destroys.
    pub kind: EffectKind,
    /// It pays, charges or refunds.
    pub moves_money: bool,
    /// Its arguments are sent outside the system.
    pub sends_data: bool,
    /// It returns text that outsiders wrote.
    pub returns_untrusted: bool,
    /// It returns credentials.
    pub returns_credentials: bool,
    /// It is read-only or idempotent, on better evidence than its name.
    pub safe_to_repeat: bool,
    /// `kind` comes from the policy, a trusted catalog or plangate itself, and is not a guess.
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
    /// The result as a whole, and fields whose names suggest a credential.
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
