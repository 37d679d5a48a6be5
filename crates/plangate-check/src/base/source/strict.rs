//! Builds a `Value` from any parser, refusing repeated or reserved keys and deep nesting.

use std::cell::Cell;
use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::map::Entry;
use serde_json::{Map, Number, Value};

use crate::limits;

#[derive(Clone, Copy)]
pub(super) struct Strict<'a> {
    depth: usize,
    /// Whether a list here is a plan's steps. Their limit is enforced during parsing, to bound memory.
    holds_steps: bool,
    /// The largest float magnitude seen. The caller uses it to decide whether to check the text for lost digits.
    largest_float: &'a Cell<Option<f64>>,
}

/// Whether this could be an integer that was too large to keep exactly.
pub(super) fn is_huge(value: &Value) -> bool {
    value.is_f64() && value.as_f64().is_some_and(|number| number.abs() >= i64::MAX as f64)
}

impl<'a> Strict<'a> {
    pub fn new(is_plan: bool, largest_float: &'a Cell<Option<f64>>) -> Self {
        Self { depth: 0, holds_steps: is_plan, largest_float }
    }

    fn deeper<E: Error>(self) -> Result<Self, E> {
        if self.depth == limits::NESTING {
            return Err(E::custom(limits::TOO_DEEP));
        }
        Ok(Self { depth: self.depth + 1, holds_steps: false, ..self })
    }
}

impl<'de> DeserializeSeed<'de> for Strict<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Value, D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Strict<'_> {
    type Value = Value;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a JSON value, with integers that fit in 64 bits")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<Value, E> {
        self.largest_float.set(Some(value.abs().max(self.largest_float.get().unwrap_or_default())));
        Number::from_f64(value).map(Value::Number).ok_or_else(|| E::custom("a number is not finite"))
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_string<E>(self, value: String) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let (inner, mut items) = (self.deeper()?, Vec::new());
        while let Some(item) = access.next_element_seed(inner)? {
            if self.holds_steps && items.len() == limits::STEPS {
                return Err(Error::custom(limits::TOO_MANY_STEPS));
            }
            items.push(item);
        }
        Ok(Value::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let (inner, mut entries) = (self.deeper()?, Map::new());
        while let Some(key) = access.next_key::<String>()? {
            if key == limits::RESERVED_KEY {
                return Err(Error::custom(format_args!("the key `{key}` is reserved")));
            }
            let holds_steps = self.holds_steps && matches!(key.as_str(), "steps" | "plan" | "tool_calls");
            match entries.entry(key) {
                Entry::Vacant(entry) => entry.insert(access.next_value_seed(Self { holds_steps, ..inner })?),
                Entry::Occupied(entry) => {
                    return Err(Error::custom(format_args!("the key `{}` is repeated", entry.key())));
                }
            };
        }
        Ok(Value::Object(entries))
    }
}
