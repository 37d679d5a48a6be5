//! Between JSON and Rego values. regorus's own reader stops at a depth of 32, and a plan may be deeper.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::sync::Arc;

use regorus::Value;
use serde::Serialize;
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value as Json;

use crate::Error;

/// Room for a plan at its own limit of 128, inside the input's wrapping.
const MAX_DEPTH: usize = 160;

/// The keys of the input that some policy reads. Most read only one of its two lists of steps.
#[derive(Default)]
pub(crate) struct InputKeys {
    named: HashSet<String>,
    all: bool,
}

impl InputKeys {
    /// `None` stands for the whole input, or for a key that is computed.
    pub(crate) fn add(&mut self, key: Option<&String>) {
        self.all |= key.is_none();
        self.named.extend(key.cloned());
    }

    fn lacks(&self, key: &Value) -> bool {
        !self.all && key.as_string().is_ok_and(|key| !self.named.contains(&**key))
    }
}

pub(crate) fn read_input(input: &impl Serialize, wanted: &InputKeys) -> Result<Value, Error> {
    let value = serde_json::to_string(input).and_then(|text| read(&text, Some(wanted)));
    value.map_err(|error| Error::new(format!("Rego cannot take this input: {error}")))
}

pub(crate) fn read(text: &str, wanted: Option<&InputKeys>) -> serde_json::Result<Value> {
    let mut json = serde_json::Deserializer::from_str(text);
    json.disable_recursion_limit();
    let value =
        Reader { keys: &mut HashSet::new(), wanted, depth: 0, is_key: false }.deserialize(&mut json)?;
    json.end().map(|()| value)
}

pub(crate) fn quote(text: &str) -> String {
    Json::from(text).to_string()
}

/// Sets become arrays, and keys that are not strings become their JSON text, as in OPA.
pub(crate) fn to_json(value: &Value) -> Json {
    match value {
        Value::Null | Value::Undefined => Json::Null,
        Value::Bool(value) => Json::Bool(*value),
        Value::String(text) => Json::from(&**text),
        Value::Number(number) => match (number.as_i64(), number.as_u64(), number.as_f64()) {
            (Some(integer), ..) => integer.into(),
            (_, Some(integer), _) => integer.into(),
            (.., Some(float)) => float.into(),
            _ => number.format_decimal().into(),
        },
        Value::Array(items) => items.iter().map(to_json).collect(),
        Value::Set(items) => items.iter().map(to_json).collect(),
        Value::Object(fields) => {
            let name = |key: &Value| {
                key.as_string().map_or_else(|_| to_json(key).to_string(), |key| key.to_string())
            };
            fields.iter_sorted().map(|(key, value)| (name(key), to_json(value))).collect()
        }
    }
}

struct Reader<'a> {
    /// Every step repeats the same keys, so they are shared.
    keys: &'a mut HashSet<Arc<str>>,
    wanted: Option<&'a InputKeys>,
    depth: usize,
    is_key: bool,
}

impl Reader<'_> {
    fn inner(&mut self, is_key: bool) -> Reader<'_> {
        Reader { keys: self.keys, wanted: None, depth: self.depth + 1, is_key }
    }
}

impl<'de> DeserializeSeed<'de> for Reader<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<Value, D::Error> {
        if self.depth > MAX_DEPTH {
            return Err(serde::de::Error::custom(format!("it is nested more than {MAX_DEPTH} deep")));
        }
        json.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Reader<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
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

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        if !self.is_key {
            return Ok(Value::String(text.into()));
        }
        let key = self.keys.get(text).cloned().unwrap_or_else(|| {
            let key = Arc::<str>::from(text);
            self.keys.insert(key.clone());
            key
        });
        Ok(Value::String(key))
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut json: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = json.next_element_seed(self.inner(false))? {
            items.push(item);
        }
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut json: A) -> Result<Value, A::Error> {
        let mut fields = BTreeMap::new();
        while let Some(key) = json.next_key_seed(self.inner(true))? {
            if self.wanted.is_some_and(|wanted| wanted.lacks(&key)) {
                json.next_value::<IgnoredAny>()?;
            } else {
                fields.insert(key, json.next_value_seed(self.inner(false))?);
            }
        }
        Ok(fields.into())
    }
}
