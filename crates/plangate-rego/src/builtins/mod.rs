//! The built-in functions. None reads the environment, the disk or the network.

mod borrowed;
mod collections;
mod encoding;
mod glob;
mod net;
mod numbers;
mod re2;
mod regex;
mod size;
mod sprintf;
mod table;
mod text;
mod time;
mod watch;

use regorus::Value;
use regorus::unstable::{BUILTINS, BuiltinFcn};

pub(crate) use watch::{Site, watch};

/// Why a built-in has no result.
enum Fault {
    /// An error that OPA ignores. The call is undefined, and is reported as an unchecked value.
    Unusable,
    /// The call would exceed the memory limit.
    TooLarge,
    /// OPA would return a result that plangate cannot compute, so the evaluation fails with this reason.
    Unsupported(&'static str),
}

/// regorus's accessors fail only on a value of the wrong type.
impl From<anyhow::Error> for Fault {
    fn from(_: anyhow::Error) -> Self {
        Self::Unusable
    }
}

type Outcome<T = Value> = Result<T, Fault>;
/// The implementation of a built-in. It always receives exactly the number of arguments listed in its table row.
type Function = fn(&[Value]) -> Outcome;

#[derive(Clone, Copy)]
enum Body {
    Own(Function),
    Regorus(BuiltinFcn),
    /// Returns its argument unchanged, and counts this many bytes against the memory limit.
    Keep(usize),
}

#[derive(Clone, Copy)]
pub(crate) struct Builtin {
    pub(crate) name: &'static str,
    pub(crate) arity: usize,
    body: Body,
}

impl Builtin {
    /// Wraps the collection in `some x in`. Returns undefined for any other value, so the loop is skipped.
    pub(crate) const ITEMS: Self = Self { name: "some", arity: 1, body: Body::Own(collections::items) };
    pub(crate) const COUNT: Self = Self { name: "count", arity: 1, body: Body::Own(collections::count) };
    /// Wraps the argument of `walk`. Returns it unchanged if all its paths fit within the memory limit.
    pub(crate) const WALKED: Self = Self { name: "walk", arity: 1, body: Body::Keep(0) };
    pub(crate) const NEGATE: Self = Self { name: "minus", arity: 1, body: Body::Own(numbers::negate) };

    /// Returns a built-in that counts the memory of one collected value, whose literals have up to `members` members.
    pub(crate) fn keep(members: usize) -> Self {
        Self { name: "a collection", arity: 1, body: Body::Keep((members + 1) * crate::memory::SLOT) }
    }

    pub(crate) fn find(name: &str) -> Option<Self> {
        if let Some(&(name, arity, function)) = table::OWN.iter().find(|row| row.0 == name) {
            return Some(Self { name, arity, body: Body::Own(function) });
        }
        let name = table::FROM_REGORUS.iter().find(|known| **known == name)?;
        BUILTINS.get(name).map(|&function| Self {
            name,
            arity: function.1.into(),
            body: Body::Regorus(function),
        })
    }
}

fn string(value: &Value) -> Outcome<&str> {
    if let Value::String(text) = value { Ok(text) } else { Err(Fault::Unusable) }
}

/// Iterates over the members of an array or a set.
fn members(value: &Value) -> Outcome<Box<dyn Iterator<Item = &Value> + '_>> {
    match value {
        Value::Array(_) | Value::Set(_) => Ok(crate::memory::children(value)),
        _ => Err(Fault::Unusable),
    }
}

pub(crate) fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Null | Value::Undefined => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Set(_) => "set",
        Value::Object(_) => "object",
    }
}
