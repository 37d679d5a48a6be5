//! Reports the errors of built-ins, which OPA silently ignores.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use regorus::Value;

use crate::builtins::{Site, type_name};
use crate::memory::children;
use crate::{AnswerKind, PolicyAnswer, StepName};

/// The failed built-in calls of one evaluation, at most one for each call site and step.
pub(crate) struct Failures {
    input: Value,
    /// Maps the memory address of each part of a step to that step's index. Built at the first failure.
    steps: Option<HashMap<usize, usize>>,
    answers: BTreeMap<(String, u32, u32, Option<usize>), PolicyAnswer>,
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
            let step = step.map(StepName::Index);
            PolicyAnswer { step, ..PolicyAnswer::new(AnswerKind::Unchecked, "unchecked_value", message) }
        });
    }

    pub(crate) fn into_answers(self) -> Vec<PolicyAnswer> {
        self.answers.into_values().collect()
    }
}

fn index_steps(input: &Value) -> HashMap<usize, usize> {
    let mut steps = HashMap::new();
    for (index, step) in
        [&input["steps"], &input["plan"]["steps"]].into_iter().flat_map(|list| children(list).enumerate())
    {
        let mut parts = vec![step];
        while let Some(part) = parts.pop() {
            steps.extend(address(part).map(|address| (address, index)));
            parts.extend(children(part));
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
