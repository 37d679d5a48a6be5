//! Prints patterns and unifications, which bind variables.

use regorus::unstable::{Expr, Ref, Span};

use super::terms::opaque;
use super::{Printed, Printer};
use crate::Error;
use crate::builtins::Builtin;

impl Printer<'_> {
    /// Prints a pattern and declares its variables. In a function's `parameters`, a repeated name means equal values.
    pub(super) fn pattern(&mut self, pattern: &Expr, parameters: bool) -> Printed {
        match pattern {
            Expr::Var { span, .. } if parameters && self.variables.is_declared(span.text()) => {
                let (first, again) = (self.variables.printed(span.text()), self.variables.fresh(""));
                self.conditions.push(format!("{first} == {again}"));
                Ok(again)
            }
            Expr::Var { span, .. } => self.declared(span),
            Expr::Array { items, .. } => {
                let items = items.iter().map(|item| self.pattern(item, parameters));
                Ok(format!("[{}]", items.collect::<Result<Vec<_>, _>>()?.join(", ")))
            }
            Expr::Object { fields, span, .. } => {
                let (object, position) = (self.variables.fresh(""), self.conditions.len());
                let field = |(_, key, value): &(Span, Ref<Expr>, Ref<Expr>)| {
                    Ok(format!("{}: {}", self.term(key)?, self.pattern(value, parameters)?))
                };
                let matched = fields.iter().map(field).collect::<Result<Vec<_>, _>>()?.join(", ");
                self.conditions.insert(position, format!("{{{matched}}} = {}", opaque(&object)));
                self.require_size(&object, fields.len(), span);
                Ok(object)
            }
            _ => self.term(pattern),
        }
    }

    pub(super) fn declare(&mut self, name: &Span) -> Result<(), Error> {
        if name.text() == "_" || self.variables.declare(name.text()) {
            return Ok(());
        }
        Err(Error::at(name, format!("variable `{}` is declared twice; `==` compares", name.text())))
    }

    pub(super) fn declared(&mut self, name: &Span) -> Printed {
        self.declare(name)?;
        self.bind(name.text());
        self.variable(name)
    }

    /// Prints the unification `left = right`.
    pub(super) fn unification(&mut self, left: &Expr, right: &Expr) -> Printed {
        let (pattern, source) = if self.is_bound(right) { (left, right) } else { (right, left) };
        if !self.is_bound(source) {
            return Ok(format!("{} = {}", self.unified(left)?, self.unified(right)?));
        }
        let mut value = self.value(source)?;
        if let Expr::Object { fields, span, .. } = pattern {
            let object = self.hoist(&value);
            self.require_size(&object, fields.len(), span);
            value = opaque(&object);
        }
        Ok(format!("{} = {value}", self.unified(pattern)?))
    }

    /// Requires `object` to have exactly `size` keys, because regorus would match a pattern that lists only some.
    fn require_size(&mut self, object: &str, size: usize, span: &Span) {
        let (count, items) = (self.site(Builtin::COUNT, span), self.site(Builtin::ITEMS, span));
        self.conditions.push(format!("{count}({items}({object})) == {size}"));
    }
}
