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
    /// An error that OPA passes over: the call is undefined, and we say so.
    Unusable,
    /// It would take more memory than is left.
    TooLarge,
    /// OPA would have a result and we do not, so there can be no verdict.
    Unsupported(&'static str),
}

/// regorus's accessors fail only on a value of the wrong type.
impl From<anyhow::Error> for Fault {
    fn from(_: anyhow::Error) -> Self {
        Self::Unusable
    }
}

type Outcome<T = Value> = Result<T, Fault>;
/// It is always given as many arguments as its row in the table says.
type Function = fn(&[Value]) -> Outcome;

#[derive(Clone, Copy)]
enum Body {
    Own(Function),
    Regorus(BuiltinFcn),
    /// Hands its argument back, and counts this many bytes as collected.
    Keep(usize),
}

#[derive(Clone, Copy)]
pub(crate) struct Builtin {
    pub(crate) name: &'static str,
    pub(crate) arity: usize,
    body: Body,
}

impl Builtin {
    /// What `some x in` loops over: nothing, for a value that is no collection.
    pub(crate) const ITEMS: Self = Self { name: "some", arity: 1, body: Body::Own(collections::items) };
    pub(crate) const COUNT: Self = Self { name: "count", arity: 1, body: Body::Own(collections::count) };
    /// Hands back what `walk` is about to be given, if there is room for all its paths.
    pub(crate) const WALKED: Self = Self { name: "walk", arity: 1, body: Body::Keep(0) };
    pub(crate) const NEGATE: Self = Self { name: "minus", arity: 1, body: Body::Own(numbers::negate) };

    /// For a result that may hold literals with this many members in all.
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

/// The members of an array or a set.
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
