//! The variables that a line has set so far.

use std::collections::HashMap;

use crate::value::Value;

/// Every assignment is kept, so that a subshell's assignments can be undone when it ends.
#[derive(Default)]
pub(super) struct Variables {
    /// For each name, its values, the latest last.
    values: HashMap<String, Vec<Value>>,
    /// The name of each assignment, in order.
    assigned: Vec<String>,
}

impl Variables {
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.values.get(name)?.last()
    }

    pub fn set(&mut self, name: &str, value: Value) {
        self.values.entry(name.to_owned()).or_default().push(value);
        self.assigned.push(name.to_owned());
    }

    /// How many assignments there have been.
    pub fn count(&self) -> usize {
        self.assigned.len()
    }

    /// Undoes all but the first `count` assignments.
    pub fn truncate(&mut self, count: usize) {
        for name in self.assigned.drain(count..) {
            self.values.get_mut(&name).and_then(Vec::pop);
        }
    }
}
