//! The roles that a parameter can have.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a parameter holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ParameterRole {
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
