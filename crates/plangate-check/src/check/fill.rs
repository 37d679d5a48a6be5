//! Fills a run's values into a call's preview. It needs no policy, so it works on any recorded run.

use serde_json::Value;

use crate::base::expression::{EvalError, Expression};
use crate::base::json;
use crate::base::reference::{Reference, references_and_expressions};
use crate::facts::resolve::{Unresolved, select};
use crate::{Context, MASK};

/// The run's values that are available to one of its calls.
#[derive(Clone, Copy)]
pub struct Values<'a> {
    /// Returns the result of the step with this id, as seen from this call.
    pub result_of: &'a dyn Fn(&str) -> Option<&'a Value>,
    /// The loop item, if the call is in a loop.
    pub item: Option<&'a Value>,
    /// The context, for expressions that combine it with a result.
    pub context: Option<&'a Context>,
}

impl<'a> Values<'a> {
    /// Returns `parameters` with these values substituted for their references.
    ///
    /// Other references stay as they are written. The error names a field that a value lacks.
    pub fn fill(self, parameters: &Value) -> Result<Value, String> {
        match parameters {
            Value::Array(items) => items.iter().map(|item| self.fill(item)).collect(),
            Value::Object(entries) => {
                entries.iter().map(|(key, item)| Ok((key.clone(), self.fill(item)?))).collect()
            }
            Value::String(written) => self.fill_text(written),
            scalar => Ok(scalar.clone()),
        }
    }

    /// Evaluates a `when`. Returns `None` if these values do not decide it.
    pub fn condition(self, when: &str) -> Option<bool> {
        let found = Reference::whole(when, |name| name == "item" && self.item.is_some());
        match found.expression {
            _ if !found.is_well_formed => None,
            Some(source) => self.compute(source).ok()?.as_bool(),
            None => self.look_up(&found).ok()?.as_bool(),
        }
    }

    fn fill_text(self, written: &str) -> Result<Value, String> {
        let (mut text, mut copied) = (String::new(), 0);
        let found = references_and_expressions(written, |name| name == "item" && self.item.is_some());
        for found in found.filter(|found| found.is_well_formed) {
            let value = match found.expression {
                Some(source) => self.compute(source),
                // The preview already has the context's values, so anything that looks like such a reference is text.
                None if found.root == "context" => continue,
                None => self.look_up(&found).cloned(),
            };
            let value = match value {
                Ok(value) => value,
                Err(Unresolved::Broken(reason)) => {
                    return Err(format!("`{}`, and {reason}", &written[found.range]));
                }
                Err(_) => continue,
            };
            if found.range.len() == written.len() {
                return Ok(value);
            }
            text.extend([&written[copied..found.range.start], &json::as_text(&value)]);
            copied = found.range.end;
        }
        Ok((text + &written[copied..]).into())
    }

    fn look_up(self, found: &Reference<'_>) -> Result<&'a Value, Unresolved> {
        let mut keys = found.keys();
        match (found.root, self.item, keys.next()) {
            ("item", Some(item), _) => select(item, found.keys(), "the item"),
            (id, _, Some("result")) => {
                select((self.result_of)(id).ok_or(Unresolved::NotYet)?, keys, "the result")
            }
            ("context", _, Some(key)) => {
                let value = self.context.ok_or(Unresolved::NotYet)?.get(key);
                select(
                    value.ok_or_else(|| Unresolved::Broken(format!("the context has no `{key}`")))?,
                    keys,
                    "the context",
                )
            }
            _ => Err(Unresolved::NotYet),
        }
    }

    fn compute(self, source: &str) -> Result<Value, Unresolved> {
        let expression = Expression::parse(source).map_err(|_| Unresolved::NotYet)?;
        let inputs = Vec::from_iter(expression.inputs.iter().map(|input| self.look_up(&input.reference())));
        // Evaluating a masked input would give a different result from the real value.
        let reads_a_mask = expression.all_reads().any(|read| {
            inputs[read.input].as_ref().is_ok_and(|input| read.part_of(input).to_string().contains(MASK))
        });
        let is_constant = expression.inputs.iter().all(|input| input.reference().root == "context");
        if is_constant || reads_a_mask || inputs.iter().any(|input| matches!(input, Err(Unresolved::NotYet)))
        {
            return Err(Unresolved::NotYet);
        }
        expression.evaluate(inputs.iter().map(|input| input.as_ref().ok().copied())).map_err(|error| {
            match error {
                EvalError::Missing(input) => inputs[input].clone().err().unwrap_or(Unresolved::NotYet),
                EvalError::Invalid(reason) => Unresolved::Broken(reason),
            }
        })
    }
}

/// Returns the fields, such as `payment.id`, that `parameters` read from the result of the step matching `is_its_id`.
pub fn fields_used(parameters: &Value, is_its_id: impl Fn(&str) -> bool) -> Vec<String> {
    let mut fields = Vec::new();
    let mut note = |found: Reference<'_>| {
        let path = found.keys().as_str().strip_prefix(".result").filter(|_| is_its_id(found.root));
        fields
            .extend(path.filter(|path| !path.is_empty()).map(|path| path.trim_start_matches('.').to_owned()));
    };
    json::scalars("", parameters, &mut |_, scalar| {
        for found in references_and_expressions(scalar.as_str().unwrap_or_default(), |_| false) {
            match found.expression.and_then(|source| Expression::parse(source).ok()) {
                Some(expression) => expression.inputs.iter().for_each(|input| note(input.reference())),
                None => note(found),
            }
        }
    });
    fields
}
