//! Reports the errors of built-ins, which OPA passes over in silence.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use regorus::Value;

use crate::builtins::{Site, type_name};
use crate::memory::children;
use crate::{Answer, AnswerKind, StepName};

/// The failures of one evaluation: one for each call in the policies and each step.
pub(crate) struct Failures {
    input: Value,
    /// The step that each part of the input belongs to, by address; filled at the first failure.
    steps: Option<HashMap<usize, usize>>,
    answers: BTreeMap<(String, u32, u32, Option<usize>), Answer>,
}

impl Failures {
    pub(crate) fn new(input: Value) -> Self {
        Self { input, steps: None, answers: BTreeMap::new() }
    }

    pub(crate) fn add(&mut self, site: &Site, arguments: &[Value]) {
        let steps = self.steps.get_or_insert_with(|| index_steps(&self.input));
        let step = arguments.iter().find_map(|argument| steps.get(&address(argument)?).copied());
        let (file, line) = (site.span.source.file(), site.span.line);
        self.answers.entry((file.clone(), line, site.span.col, step)).or_insert_with(|| {
            let given: Vec<_> = arguments.iter().map(type_name).collect();
            let (name, given) = (site.builtin.name, given.join(", "));
            let message =
                format!("{name}({given}) failed at {file}:{line}, so that rule passed over a value");
            let step = step.map(|index| match &step_lists(&self.input).map(|steps| &steps[index]["id"]) {
                [Value::String(id), _] | [_, Value::String(id)] => StepName::Id(id.to_string()),
                _ => StepName::Index(index),
            });
            Answer { step, ..Answer::new(AnswerKind::Unchecked, "unchecked_value", message) }
        });
    }

    pub(crate) fn into_answers(self) -> Vec<Answer> {
        self.answers.into_values().collect()
    }
}

fn step_lists(input: &Value) -> [&Value; 2] {
    [&input["steps"], &input["plan"]["steps"]]
}

fn index_steps(input: &Value) -> HashMap<usize, usize> {
    let mut steps = HashMap::new();
    for (index, step) in step_lists(input).into_iter().flat_map(|list| children(list).enumerate()) {
        let mut parts = vec![step];
        while let Some(part) = parts.pop() {
            steps.extend(address(part).map(|address| (address, index)));
            match part {
                // Keys are shared between steps.
                Value::Object(fields) => parts.extend(fields.values()),
                other => parts.extend(children(other)),
            }
        }
    }
    steps
}

fn address(value: &Value) -> Option<usize> {
    match value {
        Value::String(shared) => Some(Arc::as_ptr(shared).addr()),
        Value::Array(shared) => Some(Arc::as_ptr(shared).addr()),
        Value::Object(shared) => Some(Arc::as_ptr(shared).addr()),
        _ => None,
    }
}
