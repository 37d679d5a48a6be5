//! Converts the input to Rego values, leaving out what no policy reads.

use std::borrow::Borrow;
use std::collections::BTreeMap;

use regorus::Value;
use regorus::value::Object;
use serde_json::Value as Json;

use crate::Error;

/// The nesting limit for the input. It fits a plan at the plan's limit of 128, plus the levels that wrap the plan.
const MAX_DEPTH: usize = 160;

/// The document that policies see as `input`. It borrows its parts, so one list can appear in two places.
pub enum Input<'a> {
    /// Any JSON value.
    Json(&'a Json),
    /// An array.
    Array(&'a [Json]),
    /// An object. If two fields have the same name, the later one wins.
    Object(Vec<(&'a str, Input<'a>)>),
}

/// The keys that lead to a part of the input. `None` stands for any key or index.
pub(crate) type InputPath = Vec<Option<String>>;

/// A tree of the parts of a value that some policy reads.
#[derive(Default)]
pub(crate) struct Reads {
    /// Whether the value is used as a whole, as when it is compared or passed to a function.
    is_whole: bool,
    by_name: BTreeMap<String, Reads>,
    by_any_key: Option<Box<Reads>>,
}

pub(crate) static EVERYTHING: Reads = Reads { is_whole: true, by_name: BTreeMap::new(), by_any_key: None };

impl Reads {
    pub(crate) fn add(&mut self, path: &[Option<String>], is_whole: bool) {
        let end = path.iter().fold(self, |reads, key| match key {
            Some(name) => reads.by_name.entry(name.clone()).or_default(),
            None => reads.by_any_key.get_or_insert_default(),
        });
        end.is_whole |= is_whole;
    }

    /// Returns the reads of the field `key`, or of an array's items if `key` is `None`. Returns `None` for an unread
    /// part. A field that is read both by name and by a computed key is kept whole.
    pub(crate) fn of(&self, key: Option<&str>) -> Option<&Self> {
        match (self.is_whole, key.and_then(|key| self.by_name.get(key)), self.by_any_key.as_deref()) {
            (true, ..) | (_, Some(_), Some(_)) => Some(&EVERYTHING),
            (_, by_name, by_any_key) => by_name.or(by_any_key),
        }
    }

    pub(crate) fn convert(&self, input: &Input<'_>, depth: usize) -> Result<Value, Error> {
        if depth > MAX_DEPTH {
            return Err(Error::new(format!(
                "Rego cannot take an input that is nested more than {MAX_DEPTH} deep"
            )));
        }
        Ok(match input {
            Input::Json(Json::Null) => Value::Null,
            Input::Json(Json::Bool(value)) => Value::Bool(*value),
            Input::Json(Json::String(text)) => text.as_str().into(),
            Input::Json(Json::Number(number)) => (number.as_u64().map(Value::from))
                .or_else(|| number.as_i64().map(Value::from))
                .or_else(|| number.as_f64().map(Value::from))
                .unwrap_or(Value::Undefined),
            Input::Json(Json::Array(items)) => self.convert(&Input::Array(items), depth)?,
            Input::Json(Json::Object(fields)) => {
                self.object(fields.iter().map(|(key, value)| (key.as_str(), Input::Json(value))), depth)?
            }
            Input::Object(fields) => self.object(fields.iter().map(|(key, value)| (*key, value)), depth)?,
            Input::Array(items) => {
                let Some(reads) = self.of(None) else { return Ok(Value::new_array()) };
                let items = items.iter().map(|item| reads.convert(&Input::Json(item), depth + 1));
                items.collect::<Result<Vec<_>, _>>()?.into()
            }
        })
    }

    fn object<'a>(
        &self,
        fields: impl Iterator<Item = (&'a str, impl Borrow<Input<'a>>)>,
        depth: usize,
    ) -> Result<Value, Error> {
        let fields = fields.filter_map(|(key, value)| {
            Some(self.of(Some(key))?.convert(value.borrow(), depth + 1).map(|value| (key.into(), value)))
        });
        Ok(fields.collect::<Result<Object, _>>()?.into())
    }
}
