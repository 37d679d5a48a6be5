//! Prints the statements of a body.

use std::mem::take;

use regorus::unstable::{AssignOp, BoolOp, Expr, Literal, LiteralStmt, WithModifier};

use super::{Printed, Printer};
use crate::Error;
use crate::builtins::Builtin;

pub(super) fn conjunction(statements: &[String]) -> String {
    if statements.is_empty() { "true".to_owned() } else { statements.join(";") }
}

impl Printer<'_> {
    /// Prints `statements` in a new scope, and then `result`, which can use their variables.
    pub(super) fn body(
        &mut self,
        statements: &[LiteralStmt],
        result: impl FnOnce(&mut Self) -> Printed,
    ) -> Result<(String, Vec<String>), Error> {
        let outer = (take(&mut self.hoisted), take(&mut self.negating), take(&mut self.literal_members));
        self.variables.enter();
        let mut body = Vec::new();
        for statement in statements {
            self.statement(statement, &mut body)?;
        }
        let result = result(self)?;
        self.variables.leave();
        body.append(&mut self.hoisted);
        (self.hoisted, self.negating, self.literal_members) = outer;
        Ok((result, body))
    }

    fn statement(&mut self, statement: &LiteralStmt, body: &mut Vec<String>) -> Result<(), Error> {
        let mark = self.mark(&statement.span);
        let with = statement.with_mods.iter().map(|with| self.with(with)).collect::<Printed>()?;
        body.extend(self.hoisted.drain(..).map(|hoisted| format!("{mark}{hoisted}")));
        self.negating = matches!(statement.literal, Literal::NotExpr { .. });
        let text = self.literal(&statement.literal, !with.is_empty())?;
        self.negating = false;
        body.extend(self.hoisted.drain(..).map(|hoisted| format!("{mark}{hoisted}{with}")));
        // On `some`, regorus would apply a `with` to the rest of the body, so only the hoisted collection gets it.
        let with = if matches!(statement.literal, Literal::SomeIn { .. }) { "" } else { &with };
        body.extend(text.map(|text| format!("{mark}{text}{with}")));
        body.append(&mut self.conditions);
        Ok(())
    }

    fn literal(&mut self, literal: &Literal, has_with: bool) -> Result<Option<String>, Error> {
        Ok(Some(match literal {
            Literal::SomeVars { vars, .. } => {
                vars.iter().try_for_each(|name| self.declare(name))?;
                return Ok(None);
            }
            Literal::SomeIn { key, value, collection, .. } => {
                let alias = self.begin_alias(value, collection, true);
                let items = if has_with { self.operand(collection)? } else { self.term(collection)? };
                let key = key.as_ref().map(|key| self.pattern(key, false)).transpose()?;
                let patterns =
                    Vec::from_iter(key.into_iter().chain([self.end_alias(value, alias)?])).join(", ");
                format!("some {patterns} in {}({items})", self.site(Builtin::ITEMS, collection.span()))
            }
            Literal::Every { key, value, domain, query, .. } => {
                let domain = self.operand(domain)?;
                self.variables.enter();
                let names = key.iter().chain([value]).map(|name| self.declared(name));
                let names = names.collect::<Result<Vec<_>, _>>()?.join(", ");
                let (_, body) = self.body(&query.stmts, |_| Ok(String::new()))?;
                self.variables.leave();
                format!("every {names} in {domain} {{ {}\n}}", conjunction(&body))
            }
            Literal::Expr { expr, .. } => self.test(expr)?,
            Literal::NotExpr { expr, .. } => format!("not {}", self.negated(expr)?),
        }))
    }

    fn test(&mut self, expr: &Expr) -> Printed {
        match expr {
            Expr::AssignExpr { op: AssignOp::ColEq, lhs, rhs, .. } => {
                let alias = self.begin_alias(lhs, rhs, false);
                let value = self.value(rhs)?;
                Ok(format!("{} := {value}", self.end_alias(lhs, alias)?))
            }
            Expr::AssignExpr { lhs, rhs, .. } => self.unification(lhs, rhs),
            // In a statement, false and undefined both fail, so regorus's own faster `in` is safe to use.
            Expr::Membership { key: None, value, collection, .. } => {
                Ok(format!("{} in {}", self.argument(value)?, self.argument(collection)?))
            }
            Expr::Call { fcn, params, .. } => self.call(fcn, params, true),
            _ => self.term(expr),
        }
    }

    /// Prints the expression after `not`. OPA negates only the outermost operation: its operands are evaluated first,
    /// and if one is undefined the statement fails. The sides of an equality are the exception.
    fn negated(&mut self, expr: &Expr) -> Printed {
        match expr {
            Expr::BoolExpr { op: BoolOp::Eq, lhs, rhs, .. }
            | Expr::AssignExpr { op: AssignOp::Eq, lhs, rhs, .. } => {
                Ok(format!("{} == {}", self.negated_side(lhs)?, self.negated_side(rhs)?))
            }
            Expr::AssignExpr { span, .. } => Err(Error::at(span, "`not` cannot assign a variable")),
            Expr::BoolExpr { op, lhs, rhs, .. } => {
                Ok(super::terms::comparison(op, &self.operand(lhs)?, &self.operand(rhs)?))
            }
            Expr::Call { .. } | Expr::Membership { .. } => self.test(expr),
            _ => self.negated_side(expr),
        }
    }

    fn negated_side(&mut self, expr: &Expr) -> Printed {
        match expr {
            Expr::Var { .. } | Expr::RefDot { .. } | Expr::RefBrack { .. } => self.reference(expr, true),
            _ => self.operand(expr),
        }
    }

    fn with(&mut self, with: &WithModifier) -> Printed {
        let (target, replacement) = match self.mockable(&with.refr) {
            Some(function) => (function, self.mockable(&with.r#as)),
            None => (self.document(&with.refr)?, None),
        };
        let replacement = replacement.map_or_else(|| self.operand(&with.r#as), Ok)?;
        Ok(format!(" with {target} as {replacement}"))
    }
}
