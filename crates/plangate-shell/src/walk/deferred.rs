//! Functions and traps. Their variables are expanded when they run, not where they are defined.

use std::rc::Rc;

use super::{Input, Walker};
use crate::HazardKind;
use crate::syntax::Script;
use crate::tables::Venue;
use crate::value::Value;

/// The functions and traps defined by this shell and its parents.
#[derive(Default)]
pub(super) struct Deferred {
    functions: Vec<Function>,
    traps: Vec<Value>,
}

struct Function {
    name: String,
    body: Rc<Script>,
    was_called: bool,
    is_running: bool,
}

impl Deferred {
    pub fn count(&self) -> (usize, usize) {
        (self.functions.len(), self.traps.len())
    }
}

impl Walker<'_> {
    pub(super) fn define(&mut self, name: &str, body: &Script) {
        let function = Function {
            name: name.to_owned(),
            body: Rc::new(body.clone()),
            was_called: false,
            is_running: false,
        };
        self.deferred.functions.push(function);
    }

    /// Walks the function that `words` call, if they call one.
    pub(super) fn call_function(&mut self, words: &[Value], input: Input<'_>) -> Option<Value> {
        self.budget.spend(self.deferred.functions.len());
        let is_called = |function: &Function| !function.is_running && function.name == words[0].text;
        let place = self.deferred.functions.iter().rposition(is_called)?;
        let names = Vec::from_iter((1..10).map(|number| number.to_string()).chain(["@".to_owned()]));
        let outer = Vec::from_iter(
            names.iter().map(|name| self.variables.get(name).cloned().unwrap_or_else(Value::computed)),
        );
        let given = (1..10).map(|number| words.get(number).cloned().unwrap_or_default());
        names
            .iter()
            .zip(given.chain([Value::joined(&words[1..])]))
            .for_each(|(name, value)| self.bind(name, value));
        let output = self.run_function(place, input);
        names.iter().zip(outer).for_each(|(name, value)| self.bind(name, value));
        Some(output)
    }

    pub(super) fn set_trap(&mut self, code: Value) {
        // The trap may fire before a later assignment, so walk it now too, and keep only destructive hazards.
        let (hazards, losses) = (self.found.hazards.len(), self.found.losses.len());
        self.run_line("`trap`", &code, Venue::Here, None);
        let early = self.found.hazards.split_off(hazards);
        self.found.hazards.extend(early.into_iter().filter(|hazard| hazard.kind == HazardKind::Destructive));
        self.found.losses.truncate(losses);
        self.deferred.traps.push(code);
    }

    /// At a shell's exit, walks the traps and uncalled functions that it defined. The argument is
    /// `Deferred::count` from when the shell started.
    pub(super) fn run_deferred(&mut self, (functions, traps): (usize, usize)) {
        while self.deferred.traps.len() > traps
            && let Some(code) = self.deferred.traps.pop()
        {
            self.run_line("`trap`", &code, Venue::Here, None);
        }
        while let Some(last) = self.deferred.functions[functions..].last() {
            let place = self.deferred.functions.len() - 1;
            if last.was_called {
                self.deferred.functions.pop();
            } else {
                self.in_subprocess(Venue::Here, |walker| walker.run_function(place, None));
            }
        }
    }

    fn run_function(&mut self, place: usize, input: Input<'_>) -> Value {
        let function = &mut self.deferred.functions[place];
        (function.was_called, function.is_running) = (true, true);
        let body = Rc::clone(&function.body);
        let output = self.script(&body, input);
        self.deferred.functions[place].is_running = false;
        output
    }
}
