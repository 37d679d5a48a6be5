//! The values of expressions, conditions and loops' lists.

use serde_json::Value;

use super::resolve::{Gap, Quoted, Resolver, Splice, holds_unknown};
use crate::base::expression::{EvalError, Expression, Kind};
use crate::read::graph::Target;
use crate::{CallId, Known, json};

/// Stands for a secret while an expression is tried without it. Unicode leaves these code points to programs.
const FIRST_STAND_IN: u32 = 0x10_0000;

type Computed<'a> = Option<Box<(&'a Expression, Vec<Splice<'a>>)>>;

/// A `when` or a `for_each`, with what came of it.
pub(crate) struct Clause<'a> {
    /// The written step that has it.
    pub step: usize,
    pub key: &'static str,
    pub splices: Vec<Splice<'a>>,
    pub value: Result<Value, Gap>,
}

impl<'a> Resolver<'a> {
    pub(super) fn compute(
        self,
        id: CallId,
        source: &str,
        quoted: &mut Quoted,
    ) -> (Result<Value, Gap>, Computed<'a>) {
        let expression = match self.graph.expression(source) {
            Ok(expression) => expression,
            Err(error) => return (Err(Gap::Broken(error.message.clone())), None),
        };
        let inputs =
            expression.inputs.iter().map(|input| self.splice(id, &input.text, input.reference(), quoted));
        let inputs = Vec::from_iter(inputs);
        let value = quoted.require_room().and_then(|()| self.evaluate(expression, &inputs, quoted));
        (value.and_then(|value| quoted.admit(&value).map(|()| value)), Some(Box::new((expression, inputs))))
    }

    fn evaluate(self, expression: &Expression, inputs: &[Splice<'_>], quoted: &Quoted) -> Result<Value, Gap> {
        for input in inputs {
            match (input.target, &input.value) {
                (Target::Secret, _) => {
                    return Err(Gap::Broken("a secret cannot be a part of an expression".to_owned()));
                }
                (Target::NoSuchStep, Err(gap)) | (_, Err(gap @ (Gap::NotYet | Gap::Undecodable(_)))) => {
                    return Err(gap.clone());
                }
                (Target::Parameters(step), Ok(value)) if quoted.is_open(step, value, self.filler) => {
                    return Err(Gap::NotYet);
                }
                _ => {}
            }
        }
        let value = expression.evaluate(inputs.iter().map(|input| input.value.as_ref().ok()));
        let value = value.map_err(|error| match error {
            EvalError::Missing(input) => inputs[input].value.clone().err().unwrap_or(Gap::NotYet),
            EvalError::Invalid(reason) => Gap::Broken(reason),
        })?;
        match self.known.is_some_and(|known| alters_a_secret(known, expression, inputs, &value)) {
            true => Err(Gap::Broken("it would alter a secret, which could then not be masked".to_owned())),
            false => Ok(value),
        }
    }

    /// The conditions that a step must meet, up to the first that is false.
    pub fn conditions(self, step: usize, quoted: &mut Quoted) -> Vec<Clause<'a>> {
        let mut clauses: Vec<Clause<'a>> = Vec::new();
        for written in self.graph.governors(step) {
            let Some(text) = self.plan.steps[written].when() else { continue };
            if !clauses.last().is_some_and(Clause::is_false) {
                let splice = self.resolve_whole(CallId { step, undo: false }, text, quoted);
                clauses.push(Clause::of(written, "when", splice, Value::is_boolean, "true or false"));
            }
        }
        clauses
    }

    /// The list of the loop at `step`.
    pub fn for_each(self, step: usize, quoted: &mut Quoted) -> Option<Clause<'a>> {
        let (id, written) = (CallId { step, undo: false }, self.plan.steps[step].for_each()?);
        if let Some(text) = written.as_str() {
            return Some(Clause::of(
                step,
                "for_each",
                self.resolve_whole(id, text, quoted),
                Value::is_array,
                "a list",
            ));
        }
        let resolved = self.resolve(id, written, quoted);
        let splices = Vec::from_iter(resolved.templates.into_iter().flat_map(|template| template.splices));
        let gap = splices.iter().find_map(|splice| splice.value.as_ref().err()).cloned();
        let value = gap.map_or_else(|| Ok(resolved.spelled.unwrap_or(resolved.value.into_owned())), Err);
        Some(Clause { step, key: "for_each", splices, value })
    }
}

impl<'a> Clause<'a> {
    fn of(
        step: usize,
        key: &'static str,
        splice: Splice<'a>,
        fits: fn(&Value) -> bool,
        wanted: &str,
    ) -> Self {
        let wrong =
            |found: &str| Err(Gap::Broken(format!("`{key}` must give {wanted}, and this gives {found}")));
        let value = match (&splice.value, splice.computed.as_ref().map(|computed| computed.0.gives)) {
            (Ok(value), _) if matches!(splice.target, Target::Parameters(_)) && holds_unknown(value) => {
                Err(Gap::NotYet)
            }
            (Ok(value), _) if !fits(value) => wrong(json::kind(value)),
            (Err(Gap::NotYet), Some(Kind::Number)) => wrong("a number"),
            (Err(Gap::NotYet), Some(Kind::Text)) => wrong("a string"),
            (Err(Gap::NotYet), Some(Kind::List)) if key == "when" => wrong("a list"),
            (Err(Gap::NotYet), _) if matches!(splice.target, Target::Status(_)) => wrong("a string"),
            (value, _) => value.clone(),
        };
        Self { step, key, splices: vec![splice], value }
    }

    /// Whether it rules its step out: it is false, or needs the result of a step that did not complete.
    pub fn is_false(&self) -> bool {
        matches!(self.value, Ok(Value::Bool(false)) | Err(Gap::Absent))
    }

    /// Its references, through expressions too.
    pub fn references(&self) -> impl Iterator<Item = &Splice<'a>> {
        self.splices.iter().flat_map(|splice| std::iter::once(splice).chain(splice.inputs()))
    }
}

/// Whether the value rests on the characters of a listed secret that a result holds, and does not only carry it along.
fn alters_a_secret(known: &dyn Known, expression: &Expression, inputs: &[Splice<'_>], value: &Value) -> bool {
    let mut secrets: Vec<&str> = Vec::new();
    for input in inputs.iter().filter_map(|input| input.value.as_ref().ok()) {
        json::scalars("", input, &mut |_, scalar| {
            let text = scalar.as_str().unwrap_or_default();
            for found in known.secrets_in(text).into_iter().map(|range| &text[range]) {
                if !secrets.contains(&found) {
                    secrets.push(found);
                }
            }
        });
    }
    if secrets.is_empty() {
        return false;
    }
    let stand_ins = (FIRST_STAND_IN..).filter_map(char::from_u32).map(String::from);
    let pairs = Vec::from_iter(secrets.into_iter().zip(stand_ins));
    let conceal = |text: &str| {
        pairs.iter().fold(text.to_owned(), |text, (secret, stand_in)| text.replace(secret, stand_in))
    };
    let concealed = Vec::from_iter(
        inputs.iter().map(|input| input.value.as_ref().ok().map(|value| with_texts(value, &conceal))),
    );
    expression.evaluate(concealed.iter().map(Option::as_ref)) != Ok(with_texts(value, &conceal))
}

fn with_texts(value: &Value, change: &impl Fn(&str) -> String) -> Value {
    match value {
        Value::Array(items) => items.iter().map(|item| with_texts(item, change)).collect(),
        Value::Object(entries) => {
            entries.iter().map(|(key, item)| (key.clone(), with_texts(item, change))).collect()
        }
        Value::String(text) => change(text).into(),
        scalar => scalar.clone(),
    }
}
