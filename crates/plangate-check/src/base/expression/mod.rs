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
    /// The distinct references in the expression.
    pub inputs: Vec<Input>,
    /// The parts of inputs that affect its value, apart from `source`.
    pub reads: Vec<InputRead>,
    /// Field names that it reads from computed values, such as the output of `fromjson`.
    pub fields: Vec<String>,
    /// The part of an input that it returns unchanged, though perhaps sorted or filtered.
    pub source: Option<InputRead>,
    pub gives: ValueKind,
    /// Whether it handles a missing value, with `default` or `is defined`.
    pub has_fallback: bool,
}

/// A reference inside an expression.
#[derive(Debug)]
pub(crate) struct Input {
    /// The root followed by the path, as shown in messages.
    pub text: String,
    root_length: usize,
}

/// A part of an input that the expression reads.
#[derive(Clone, Debug)]
pub(crate) struct InputRead {
    pub input: usize,
    /// The path within the input, such as `.customer.email`. On a list, it applies to each item.
    pub path: String,
    /// Whether only its length is used.
    pub is_counted: bool,
}

/// The statically known type of an expression's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ValueKind {
    Number,
    Text,
    List,
    Unknown,
}

/// Why an expression failed to parse.
#[derive(Debug)]
pub(crate) struct SyntaxError {
    pub message: String,
    pub help: String,
}

/// Why an expression failed to evaluate.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum EvalError {
    /// The required input at this index has no value.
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

    /// Evaluates the expression. `inputs` has one entry per input, `None` if its value is missing.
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

    /// Every part of an input that the value depends on.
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
    /// Extracts the part of `input` that is read.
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
