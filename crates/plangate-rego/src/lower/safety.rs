//! Refuses variables that nothing binds. regorus lets some through, and their rules then never fire.

use std::collections::{BTreeMap, HashSet};

use regorus::unstable::{Expr, Span};

use super::{Printed, Printer};
use crate::Error;

/// The variables of one rule, by their printed names.
#[derive(Default)]
pub(super) struct Safety {
    first_uses: BTreeMap<String, Span>,
    bound: HashSet<String>,
}

impl Safety {
    pub(super) fn check(self) -> Result<(), Error> {
        match self.first_uses.iter().find(|(name, _)| !self.bound.contains(*name)) {
            Some((_, span)) => Err(Error::at(span, unsafe_variable(span.text()))),
            None => Ok(()),
        }
    }
}

pub(crate) fn unsafe_variable(name: &str) -> String {
    format!("variable `{name}` is unsafe: nothing gives it a value")
}

impl Printer<'_> {
    pub(super) fn variable(&mut self, name: &Span) -> Printed {
        match name.text() {
            "_" if self.negating => Err(Error::at(
                name,
                "`_` is unsafe under `not`; negate a rule that holds the loop, or use `every`",
            )),
            "_" => Ok("_".to_owned()),
            text => {
                let printed = self.variables.printed(text);
                self.safety.first_uses.entry(printed.clone()).or_insert_with(|| name.clone());
                Ok(printed)
            }
        }
    }

    /// Notes that `name` gets a value here. Nothing does under `not`.
    pub(super) fn bind(&mut self, name: &str) {
        if !self.negating && name != "_" && self.global(name).is_none() {
            self.safety.bound.insert(self.variables.printed(name));
        }
    }

    /// A term in a place where unification binds its variables: a key, an output, or a side of `=`.
    pub(super) fn unified(&mut self, expr: &Expr) -> Printed {
        let term = self.term(expr)?;
        pattern_variables(expr).into_iter().for_each(|name| self.bind(name));
        Ok(term)
    }

    /// Whether unifying with `expr` would give none of its variables a value.
    pub(super) fn is_bound(&mut self, expr: &Expr) -> bool {
        pattern_variables(expr).into_iter().all(|name| {
            self.global(name).is_some() || self.safety.bound.contains(&self.variables.printed(name))
        })
    }
}

pub(super) fn pattern_variables(expr: &Expr) -> Vec<&str> {
    match expr {
        Expr::Var { span, .. } => vec![span.text()],
        Expr::Array { items, .. } => items.iter().flat_map(|item| pattern_variables(item)).collect(),
        Expr::Object { fields, .. } => fields.iter().flat_map(|field| pattern_variables(&field.2)).collect(),
        _ => Vec::new(),
    }
}
