//! Evaluates expressions, `when` conditions and `for_each` lists.

use std::collections::BTreeSet;

use aho_corasick::{AhoCorasick, MatchKind};
use serde_json::Value;

use super::resolve::{Quoted, Resolver, Splice, Unresolved, holds_unknown};
use crate::base::expression::{EvalError, Expression, ValueKind};
use crate::base::key::{self, Sensitivity};
use crate::base::reference::PathKeys;
use crate::base::words::Name;
use crate::read::graph::Referent;
use crate::{CallId, Known, json};

/// The first of the private-use code points that replace secrets when an expression is re-evaluated without them.
const FIRST_STAND_IN: u32 = 0x10_0000;
/// A shorter value under a key such as `token` is as likely a currency or a word.
const SHORTEST_CREDENTIAL: usize = 8;

type Computed<'a> = Option<Box<(&'a Expression, Vec<Splice<'a>>)>>;

/// A `when` or a `for_each`, with its evaluated value.
pub(crate) struct Clause<'a> {
    /// The index of the step that declares it in the plan as written.
    pub step: usize,
    pub key: &'static str,
    pub splices: Vec<Splice<'a>>,
    pub value: Result<Value, Unresolved>,
}

impl<'a> Resolver<'a> {
    pub(super) fn compute(
        self,
        id: CallId,
        source: &str,
        quoted: &mut Quoted,
    ) -> (Result<Value, Unresolved>, Computed<'a>) {
        let expression = match self.graph.expression(source) {
            Ok(expression) => expression,
            Err(error) => return (Err(Unresolved::Broken(error.message.clone())), None),
        };
        let inputs =
            expression.inputs.iter().map(|input| self.splice(id, &input.text, input.reference(), quoted));
        let inputs = Vec::from_iter(inputs);
        let value = quoted.require_room().and_then(|()| self.evaluate(expression, &inputs, quoted));
        (value.and_then(|value| quoted.admit(&value).map(|()| value)), Some(Box::new((expression, inputs))))
    }

    fn evaluate(
        self,
        expression: &Expression,
        inputs: &[Splice<'_>],
        quoted: &Quoted,
    ) -> Result<Value, Unresolved> {
        for input in inputs {
            match (input.target, &input.value) {
                (Referent::Secret, _) => {
                    return Err(Unresolved::Broken("a secret cannot be a part of an expression".to_owned()));
                }
                (Referent::NoSuchStep, Err(gap))
                | (_, Err(gap @ (Unresolved::NotYet | Unresolved::Undecodable(_)))) => {
                    return Err(gap.clone());
                }
                (Referent::Parameters(step), Ok(value)) if quoted.is_open(step, value, self.filler) => {
                    return Err(Unresolved::NotYet);
                }
                _ => {}
            }
        }
        let value = expression.evaluate(inputs.iter().map(|input| input.value.as_ref().ok()));
        let value = value.map_err(|error| match error {
            EvalError::Missing(input) => inputs[input].value.clone().err().unwrap_or(Unresolved::NotYet),
            EvalError::Invalid(reason) => Unresolved::Broken(reason),
        })?;
        match self.known.is_some_and(|known| alters_a_secret(known, expression, inputs, &value)) {
            true => {
                Err(Unresolved::Broken("it would alter a secret, which could then not be masked".to_owned()))
            }
            false => Ok(value),
        }
    }

    /// Evaluates the `when` conditions that apply to `step`, stopping at the first false one.
    pub fn conditions(self, step: usize, quoted: &mut Quoted) -> Vec<Clause<'a>> {
        let mut clauses: Vec<Clause<'a>> = Vec::new();
        for written in self.graph.governors(step) {
            let Some(text) = self.plan.steps[written].when() else { continue };
            if !clauses.last().is_some_and(Clause::is_false)
                && !self.loop_condition_has_passed(step, written, text)
            {
                let splice = self.resolve_whole(CallId { step, undo: false }, text, quoted);
                clauses.push(Clause::of(written, "when", splice, Value::is_boolean, "true or false"));
            }
        }
        clauses
    }

    /// Whether a loop item's `step` can skip its loop's `when`: the condition is the same for every item, and the loop
    /// has begun, so it was true.
    fn loop_condition_has_passed(self, step: usize, written: usize, when: &'a str) -> bool {
        let (node, id) = (&self.graph.nodes[step], CallId { step, undo: false });
        let has_begun = self.known.is_some_and(|known| known.list(written).is_some());
        node.item.is_some() && node.of_loop == Some(written) && has_begun && {
            let mut varies = false;
            self.graph.targets_of(id, &self.graph.whole_reference(id, when), &mut |target, _| {
                varies |= match target {
                    Referent::Result(other) | Referent::Status(other) | Referent::Parameters(other) => {
                        self.graph.nodes[other].of_loop == node.of_loop
                    }
                    other => other == Referent::Item,
                }
            });
            !varies
        }
    }

    /// Evaluates the `for_each` list of the loop at `step`.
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
        let wrong = |found: &str| {
            Err(Unresolved::Broken(format!("`{key}` must give {wanted}, and this gives {found}")))
        };
        let value = match (&splice.value, splice.computed.as_ref().map(|computed| computed.0.gives)) {
            (Ok(value), _) if matches!(splice.target, Referent::Parameters(_)) && holds_unknown(value) => {
                Err(Unresolved::NotYet)
            }
            (Ok(value), _) if !fits(value) => wrong(json::kind(value)),
            (Err(Unresolved::NotYet), Some(ValueKind::Number)) => wrong("a number"),
            (Err(Unresolved::NotYet), Some(ValueKind::Text)) => wrong("a string"),
            (Err(Unresolved::NotYet), Some(ValueKind::List)) if key == "when" => wrong("a list"),
            (Err(Unresolved::NotYet), _) if matches!(splice.target, Referent::Status(_)) => wrong("a string"),
            (value, _) => value.clone(),
        };
        Self { step, key, splices: vec![splice], value }
    }

    /// Whether the clause skips its step: it is false, or needs the result of a step that did not complete.
    pub fn is_false(&self) -> bool {
        matches!(self.value, Ok(Value::Bool(false)) | Err(Unresolved::Absent))
    }

    /// The clause's references, including those inside expressions.
    pub fn references(&self) -> impl Iterator<Item = &Splice<'a>> {
        self.splices.iter().flat_map(|splice| std::iter::once(splice).chain(splice.inputs()))
    }
}

/// Whether `value` depends on the characters of a secret in the inputs, rather than just copying the secret intact.
fn alters_a_secret(known: &dyn Known, expression: &Expression, inputs: &[Splice<'_>], value: &Value) -> bool {
    let secrets = secrets_read(known, expression, inputs);
    if secrets.is_empty() {
        return false;
    }
    let Ok(finder) = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&secrets) else {
        return true;
    };
    let stand_ins = (FIRST_STAND_IN..=char::MAX.into()).filter_map(char::from_u32).cycle().map(String::from);
    let stand_ins = Vec::from_iter(stand_ins.take(secrets.len()));
    let conceal = |value: &Value| with_texts(value, &mut |text| finder.replace_all(text, &stand_ins));
    let concealed = Vec::from_iter(inputs.iter().map(|input| input.value.as_ref().ok().map(conceal)));
    expression.evaluate(concealed.iter().map(Option::as_ref)) != Ok(conceal(value))
}

/// Returns the secrets that an expression reads: those the policy lists, and values under a credential-like key.
fn secrets_read(known: &dyn Known, expression: &Expression, inputs: &[Splice<'_>]) -> BTreeSet<String> {
    let mut secrets = BTreeSet::new();
    for read in expression.all_reads() {
        let Splice { value: Ok(input), keys, .. } = &inputs[read.input] else { continue };
        let (part, name) = (read.part_of(input), keys.chain(PathKeys::of(&read.path)).last());
        with_texts(&part, &mut |text| {
            secrets.extend(known.secrets_in(text).into_iter().map(|range| text[range].to_owned()));
            String::new()
        });
        json::scalars(name.unwrap_or_default(), &part, &mut |key, scalar| {
            let text = scalar.as_str().map(str::trim).filter(|text| text.len() >= SHORTEST_CREDENTIAL);
            let is_credential = |_: &&str| key::sensitivity(Name::of(key)) == Some(Sensitivity::Credential);
            secrets.extend(text.filter(is_credential).map(str::to_owned));
        });
    }
    secrets
}

/// Returns `value` with `change` applied to every string and key.
fn with_texts(value: &Value, change: &mut impl FnMut(&str) -> String) -> Value {
    match value {
        Value::Array(items) => items.iter().map(|item| with_texts(item, change)).collect(),
        Value::Object(entries) => {
            entries.iter().map(|(key, item)| (change(key), with_texts(item, change))).collect()
        }
        Value::String(text) => change(text).into(),
        scalar => scalar.clone(),
    }
}
