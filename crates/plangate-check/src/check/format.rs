//! The JSON Schemas of plangate's own formats.

use serde_json::Value;

/// A format of plangate's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// A plan, in its canonical form.
    Plan,
    /// A YAML policy.
    Policy,
    /// The report of a check.
    Report,
}

impl Format {
    /// The JSON Schema of the format.
    pub fn schema(self) -> Value {
        match self {
            Self::Plan => schemars::schema_for!(crate::Plan),
            Self::Policy => schemars::schema_for!(crate::policy::PolicyFile),
            Self::Report => schemars::schema_for!(crate::Report),
        }
        .to_value()
    }
}
