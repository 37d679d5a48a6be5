//! Jinja expressions over JSON values.
//!
//! MiniJinja parses and runs them, and its fuel bounds their time and memory. Left to itself it is lenient in ways
//! that are wrong for money: `"5" > 100` is true, a misspelt attribute selects nothing, and `0.1 + 0.2` is not `0.3`.
//! So an expression is first [rewritten](lower) to use the [strict operators](library).

mod library;
mod lower;
mod values;

use minijinja::{ErrorKind, Value as Jinja};
use serde_json::Value;

pub(super) use self::lower::string_length;
use super::limits;
use super::reference::{PathKeys, Reference};

/// An expression that is ready to run.
#[derive(Debug)]
pub(crate) struct Expression {
    program: minijinja::Expression<'static, 'static>,
    /// The references in it, each once.
    pub inputs: Vec<Input>,
    /// All that decides its value, apart from `source`.
    pub reads: Vec<InputRead>,
    /// The fields that it names in values of its own making, as after `fromjson`.
    pub fields: Vec<String>,
    /// The part of an input that it gives unchanged, though perhaps sorted or with some items left out.
    pub source: Option<InputRead>,
    pub gives: ValueKind,
    /// Whether it provides for a missing value, with `default` or `is defined`.
    pub has_fallback: bool,
}

/// A reference inside an expression.
#[derive(Debug)]
pub(crate) struct Input {
    /// As messages show it: the root, then the path.
    pub text: String,
    root_length: usize,
}

/// A part of an input.
#[derive(Clone, Debug)]
pub(crate) struct InputRead {
    pub input: usize,
    /// The keys below it, as in `.customer.email`. They pass through lists.
    pub path: String,
    /// Whether only its length is used.
    pub is_counted: bool,
}

/// What an expression is sure to give.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ValueKind {
    Number,
    Text,
    List,
    Unknown,
}

/// Why a text is no expression.
#[derive(Debug)]
pub(crate) struct SyntaxError {
    pub message: String,
    pub help: String,
}

/// Why an expression has no value.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum EvalError {
    /// It needs the input with this index, which has none.
    Missing(usize),
    Invalid(String),
}

impl Expression {
    pub fn parse(source: &str) -> Result<Self, SyntaxError> {
        if source.len() > limits::EXPRESSION_BYTES {
            return Err(SyntaxError::new("it is longer than the limit of 4 KiB", "Compute this in a step"));
        }
        lower::lower(source)
    }

    /// Its value, given one for each of its inputs that has any.
    pub fn evaluate<'a>(&self, inputs: impl Iterator<Item = Option<&'a Value>>) -> Result<Value, EvalError> {
        let inputs: Jinja = inputs.map(|input| input.map_or(Jinja::UNDEFINED, values::to_jinja)).collect();
        let value = self.program.eval(Jinja::from_pairs([(lower::INPUTS, inputs)]));
        value.and_then(|value| values::to_json(&value)).map_err(|error| {
            let detail = error.detail().map_or_else(|| error.kind().to_string(), str::to_owned);
            match (error.kind(), detail.parse()) {
                (ErrorKind::UndefinedError, Ok(input)) => EvalError::Missing(input),
                (ErrorKind::OutOfFuel, _) => EvalError::Invalid(values::TOO_MUCH.to_owned()),
                _ => EvalError::Invalid(detail),
            }
        })
    }

    /// All that its value depends on.
    pub fn all_reads(&self) -> impl Iterator<Item = &InputRead> {
        self.reads.iter().chain(&self.source)
    }
}

impl Input {
    pub fn reference(&self) -> Reference<'_> {
        let (root, path) = self.text.split_at(self.root_length);
        Reference::to(root, path)
    }
}

impl InputRead {
    /// What it reads of the value of its input.
    pub fn part_of(&self, input: &Value) -> Value {
        fn part(value: &Value, mut keys: PathKeys<'_>) -> Value {
            let all = keys;
            match (value, keys.next()) {
                (Value::Array(items), Some(_)) => items.iter().map(|item| part(item, all)).collect(),
                (_, Some(key)) => value.get(key).map(|inner| part(inner, keys)).unwrap_or_default(),
                (_, None) => value.clone(),
            }
        }
        match input {
            Value::Array(_) | Value::Object(_) if self.is_counted && self.path.is_empty() => Value::Null,
            _ => part(input, PathKeys::of(&self.path)),
        }
    }
}

impl SyntaxError {
    fn new(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { message: message.into(), help: help.into() }
    }
}
