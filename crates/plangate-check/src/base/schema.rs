//! A JSON Schema, compiled the first time that it is needed.

use std::sync::{Arc, OnceLock};

use jsonschema::{ValidationError, Validator};
use serde_json::Value;

/// A JSON Schema of any draft. A remote `$ref` is never fetched, and `format` is not asserted.
#[derive(Clone, Debug)]
pub struct Schema(Arc<(Value, OnceLock<Result<Validator, String>>)>, Option<Box<Schema>>);

impl Schema {
    /// Wraps a schema without compiling it.
    pub fn new(schema: Value) -> Self {
        Self(Arc::new((schema, OnceLock::new())), None)
    }

    /// A schema that a value meets if it meets both. Each stays a document of its own, so its `$ref`s hold.
    pub(crate) fn and(self, other: Self) -> Self {
        Self(self.0, Some(Box::new(other)))
    }

    /// The schema as it was given.
    pub fn as_value(&self) -> &Value {
        &self.0.0
    }

    /// The first way in which `value` breaks the schema, in words that do not echo the value.
    pub fn first_error(&self, value: &Value) -> Option<String> {
        let own = match self.validator() {
            Ok(validator) => validator
                .validate(&crate::numbers::approximated(value))
                .err()
                .map(|error| describe(&error, "the value")),
            Err(reason) => Some(format!("the schema cannot be used: {reason}")),
        };
        own.or_else(|| self.1.as_ref()?.first_error(value))
    }

    pub(crate) fn validator(&self) -> Result<&Validator, &str> {
        let compile =
            || jsonschema::options().offline().should_validate_formats(false).build(self.as_value());
        self.0.1.get_or_init(|| compile().map_err(|error| error.to_string())).as_ref().map_err(String::as_str)
    }
}

/// An error with the place of the value, or `root`, where the value itself would be quoted.
pub(crate) fn describe(error: &ValidationError<'_>, root: &str) -> String {
    let keys: Vec<_> = crate::json::keys(error.instance_path().as_str()).collect();
    let place = if keys.is_empty() { root.to_owned() } else { format!("`{}`", keys.join(".")) };
    let reason = error.masked_with(&place).to_string();
    // Some errors, such as those of `const` and `required`, do not say where they are.
    if keys.is_empty() || reason.contains(&place) { reason } else { format!("in {place}, {reason}") }
}
