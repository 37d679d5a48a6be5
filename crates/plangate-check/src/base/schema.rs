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

    /// Combines two schemas so that a value must satisfy both. They stay separate documents, so `$ref`s resolve.
    pub(crate) fn and(self, other: Self) -> Self {
        Self(self.0, Some(Box::new(other)))
    }

    /// The schema as it was given.
    pub fn as_value(&self) -> &Value {
        &self.0.0
    }

    /// Returns the first validation error for `value`, in a message that does not echo the value.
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
        let lenient = |_| {
            let mut schema = self.as_value().clone();
            drop_odd_patterns(&mut schema);
            compile(&schema)
        };
        self.0.1.get_or_init(|| compile(self.as_value()).or_else(lenient)).as_ref().map_err(String::as_str)
    }
}

fn compile(schema: &Value) -> Result<Validator, String> {
    jsonschema::options()
        .offline()
        .should_validate_formats(false)
        .build(schema)
        .map_err(|error| error.to_string())
}

/// Removes patterns that do not compile (other regex dialects), so that the rest of the schema still applies.
fn drop_odd_patterns(schema: &mut Value) {
    let is_odd = |pattern: &str| compile(&serde_json::json!({ "pattern": pattern })).is_err();
    match schema {
        Value::Array(items) => items.iter_mut().for_each(drop_odd_patterns),
        Value::Object(keywords) => {
            keywords.retain(|key, value| key != "pattern" || !value.as_str().is_some_and(is_odd));
            if let Some(Value::Object(patterns)) = keywords.get_mut("patternProperties")
                && patterns.keys().any(|pattern| is_odd(pattern))
            {
                patterns.retain(|pattern, _| !is_odd(pattern));
                keywords.shift_remove("additionalProperties");
            }
            keywords.values_mut().for_each(drop_odd_patterns);
        }
        _ => {}
    }
}

/// Formats a validation error, naming the value by its path (or `root` at the top level) instead of quoting it.
pub(crate) fn describe(error: &ValidationError<'_>, root: &str) -> String {
    let keys: Vec<_> = crate::json::keys(error.instance_path().as_str()).collect();
    let place = if keys.is_empty() { root.to_owned() } else { format!("`{}`", keys.join(".")) };
    let reason = error.masked_with(&place).to_string();
    // Some errors, such as those of `const` and `required`, do not say where they are.
    if keys.is_empty() || reason.contains(&place) { reason } else { format!("in {place}, {reason}") }
}
