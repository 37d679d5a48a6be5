//! Refuses unsafe variables, which nothing binds. regorus accepts some, and the rules that use them never fire.

use std::collections::{BTreeMap, HashSet};

use regorus::unstable::{Expr, Span};

use super::{Printed, Printer};
use crate::Error;

/// Tracks which variables of one rule are used and which are bound, by their printed names.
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

    /// Marks the variable `name` as bound. Does nothing under `not`, which cannot bind variables.
    pub(super) fn bind(&mut self, name: &str) {
        if !self.negating && name != "_" && self.global(name).is_none() {
            self.safety.bound.insert(self.variables.printed(name));
        }
    }

    /// Prints a term whose variables unification binds: a key, a call's output argument, or a side of `=`.
    pub(super) fn unified(&mut self, expr: &Expr) -> Printed {
        let term = self.term(expr)?;
        pattern_variables(expr).into_iter().for_each(|name| self.bind(name));
        Ok(term)
    }

    /// Whether every variable in the pattern `expr` is already bound.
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
