//! Prints terms: literals, references, operators and comprehensions.

use regorus::Value;
use regorus::unstable::{ArithOp, BinOp, BoolOp, Expr, Query, Ref, Span};

use super::names::{data_path, key, rule_name};
use super::safety::pattern_variables;
use super::statements::conjunction;
use super::{Printed, Printer};
use crate::Error;
use crate::builtins::Builtin;
use crate::catalog::{Path, RefKey, leading_names, split_reference};
use crate::json::quote;

pub(super) fn is_constant(expr: &Expr) -> bool {
    match expr {
        Expr::String { .. } | Expr::RawString { .. } | Expr::Number { .. } => true,
        Expr::Bool { .. } | Expr::Null { .. } => true,
        Expr::Array { items, .. } | Expr::Set { items, .. } => items.iter().all(|item| is_constant(item)),
        Expr::Object { fields, .. } => {
            fields.iter().all(|(_, key, value)| is_constant(key) && is_constant(value))
        }
        _ => false,
    }
}

/// Wraps `term` so that regorus does not treat it as a pattern. regorus would run an assignment that has variables on
/// both sides after the statements that follow it.
pub(super) fn opaque(term: &str) -> String {
    format!("{{\"v\": {term}}}.v")
}

pub(super) fn comparison(op: &BoolOp, left: &str, right: &str) -> String {
    let op = match op {
        BoolOp::Lt => "<",
        BoolOp::Le => "<=",
        BoolOp::Eq => "==",
        BoolOp::Ge => ">=",
        BoolOp::Gt => ">",
        BoolOp::Ne => "!=",
    };
    format!("({left} {op} {right})")
}

impl Printer<'_> {
    pub(super) fn term(&mut self, expr: &Expr) -> Printed {
        Ok(match expr {
            Expr::String { value, .. } | Expr::RawString { value, .. } => match value {
                Value::String(text) => quote(text),
                other => other.to_string(),
            },
            Expr::Number { span, .. } | Expr::Bool { span, .. } | Expr::Null { span, .. } => {
                span.text().to_owned()
            }
            Expr::Var { .. } | Expr::RefDot { .. } | Expr::RefBrack { .. } => self.reference(expr, false)?,
            Expr::Array { items, .. } => format!("[{}]", self.members(items)?),
            Expr::Set { items, .. } if items.is_empty() => "set()".to_owned(),
            Expr::Set { items, .. } => format!("{{{}}}", self.members(items)?),
            Expr::Object { fields, .. } => format!("{{{}}}", self.fields(fields)?),
            Expr::ArrayCompr { term, query, .. } => format!("[{}]", self.comprehension(None, term, query)?),
            Expr::SetCompr { term, query, .. } => format!("{{{}}}", self.comprehension(None, term, query)?),
            Expr::ObjectCompr { key, value, query, .. } => {
                format!("{{{}}}", self.comprehension(Some(key), value, query)?)
            }
            Expr::Call { fcn, params, .. } => self.call(fcn, params, false)?,
            Expr::BoolExpr { op, lhs, rhs, .. } => comparison(op, &self.term(lhs)?, &self.term(rhs)?),
            Expr::UnaryExpr { span, expr, .. } => self.minus(span, expr)?,
            Expr::ArithExpr { span, op, lhs, rhs, .. } => {
                let name = match op {
                    ArithOp::Add => "plus",
                    ArithOp::Sub => "minus",
                    ArithOp::Mul => "mul",
                    ArithOp::Div => "div",
                    ArithOp::Mod => "rem",
                };
                self.operator(name, span, &[lhs, rhs])?
            }
            Expr::BinExpr { span, op, lhs, rhs, .. } => {
                self.operator(if *op == BinOp::Union { "or" } else { "and" }, span, &[lhs, rhs])?
            }
            Expr::Membership { span, key, value, collection, .. } => match key {
                Some(key) => self.operator("internal.member_3", span, &[key, value, collection])?,
                None => self.operator("internal.member_2", span, &[value, collection])?,
            },
            Expr::AssignExpr { span, .. } => return Err(Error::at(span, "an assignment is not a value")),
        })
    }

    /// Prints `expr` as a constant or a variable, hoisting it if needed, so the result is defined and cannot iterate.
    pub(super) fn operand(&mut self, expr: &Expr) -> Printed {
        let local = matches!(expr, Expr::Var { span, .. } if self.global(span.text()).is_none());
        if local || is_constant(expr) {
            self.term(expr)
        } else {
            self.value(expr).map(|value| self.hoist(&value))
        }
    }

    /// Prints the right-hand side of an assignment.
    pub(super) fn value(&mut self, expr: &Expr) -> Printed {
        let term = self.term(expr)?;
        Ok(if pattern_variables(expr).is_empty() { term } else { opaque(&term) })
    }

    /// Prints an argument of a call or an operator.
    pub(super) fn argument(&mut self, expr: &Expr) -> Printed {
        // Hoist a nested call of a user function, so that it uses less of the interpreter's depth limit.
        let calls_function = matches!(expr, Expr::Call { fcn, .. } if self.user_function(fcn).is_some());
        if self.negating || calls_function { self.operand(expr) } else { self.term(expr) }
    }

    /// Prints a term that is added to a collection, wrapped in a call that counts it against the memory limit.
    pub(super) fn collected(&mut self, expr: &Expr) -> Printed {
        let member = self.operand(expr)?;
        let keep = self.site(Builtin::keep(self.literal_members), expr.span());
        Ok(format!("{keep}({member})"))
    }

    fn members(&mut self, items: &[Ref<Expr>]) -> Printed {
        self.literal_members += items.len();
        Ok(items.iter().map(|item| self.term(item)).collect::<Result<Vec<_>, _>>()?.join(", "))
    }

    fn fields(&mut self, fields: &[(Span, Ref<Expr>, Ref<Expr>)]) -> Printed {
        self.literal_members += 2 * fields.len();
        let fields =
            fields.iter().map(|(_, key, value)| Ok(format!("{}: {}", self.term(key)?, self.term(value)?)));
        Ok(fields.collect::<Result<Vec<_>, _>>()?.join(", "))
    }

    fn comprehension(&mut self, key: Option<&Expr>, value: &Expr, query: &Query) -> Printed {
        let (result, body) = self.body(&query.stmts, |printer| match key {
            Some(key) => Ok(format!("{}: {}", printer.operand(key)?, printer.collected(value)?)),
            None => printer.collected(value),
        })?;
        Ok(format!("{result} | {}\n", conjunction(&body)))
    }

    /// Prints a unary minus. Refuses `-a + b`, which regorus parses as `-(a + b)`; only the source text shows which
    /// was written.
    fn minus(&mut self, span: &Span, operand: &Expr) -> Printed {
        let binary = matches!(
            operand,
            Expr::ArithExpr { .. } | Expr::BinExpr { .. } | Expr::BoolExpr { .. } | Expr::Membership { .. }
        );
        let between = span.source.contents().get(span.start as usize..operand.span().start as usize);
        if binary && !between.is_some_and(|text| text.contains('(')) {
            return Err(Error::at(span, "put this negation in parentheses, as in `(-x) + 1`"));
        }
        Ok(format!("{}({})", self.site(Builtin::NEGATE, span), self.argument(operand)?))
    }

    /// Resolves `name` to its full path, which starts with `data` or `input`. Returns `None` for a local variable.
    pub(super) fn global(&self, name: &str) -> Option<Path> {
        if self.variables.is_declared(name) {
            None
        } else if matches!(name, "data" | "input") {
            Some(vec![name.to_owned()])
        } else if self.catalog.has_rule(&self.file.package, name) {
            Some([&["data".to_owned()], &self.file.package[..], &[name.to_owned()]].concat())
        } else {
            self.file.imports.get(name).cloned()
        }
    }

    /// Resolves the leading names of `expr` to a full path. Returns `None` if the first is a local variable.
    pub(super) fn resolve(&self, expr: &Expr) -> Option<Path> {
        let names = leading_names(expr).0;
        let (first, rest) = names.split_first()?;
        Some([&self.global(first)?, rest].concat())
    }

    /// Prints a reference. With `hoist`, its computed keys and a computed root are evaluated in earlier statements.
    pub(super) fn reference(&mut self, expr: &Expr, hoist: bool) -> Printed {
        self.note_read(expr);
        let (root, keys) = split_reference(expr);
        let mut rest = &keys[..];
        let mut text = match (self.resolve(expr), root) {
            (Some(path), _) => {
                rest = &keys[keys.iter().take_while(|key| matches!(key, RefKey::Name(_))).count()..];
                self.note_reference(&path, rest);
                self.shortest_path(&path)
            }
            (None, Expr::Var { span, .. }) => self.variable(span)?,
            (None, _) if hoist => self.operand(root)?,
            (None, _) => self.term(root)?,
        };
        for step in rest {
            text += &match step {
                RefKey::Name(name) => key(name),
                // Leave an unbound key in place: regorus would iterate over a key that only a later statement binds.
                RefKey::Computed(index) if hoist && !self.is_bound(index) => {
                    format!("[{}]", self.value(index)?)
                }
                RefKey::Computed(index) if hoist => format!("[{}]", self.operand(index)?),
                RefKey::Computed(index) => format!("[{}]", self.unified(index)?),
            };
        }
        Ok(text)
    }

    pub(super) fn note_reference(&mut self, path: &[String], rest: &[RefKey]) {
        if path[0] == "data" {
            let rest = rest.iter().map(RefKey::name);
            self.references.push(path[1..].iter().cloned().map(Some).chain(rest).collect());
        }
    }

    /// Prints `path`, using the bare name for a rule in the same package, which regorus looks up faster.
    fn shortest_path(&self, path: &[String]) -> String {
        match path[1..].strip_prefix(&self.file.package[..]) {
            Some([name, keys @ ..])
                if path[0] == "data" && self.catalog.has_rule(&self.file.package, name) =>
            {
                keys.iter().fold(rule_name(name).to_owned(), |text, name| text + &key(name))
            }
            _ => self.full_path(path),
        }
    }

    pub(super) fn full_path(&self, path: &[String]) -> String {
        match path[0].as_str() {
            "data" => data_path(self.catalog, &path[1..]),
            root => path[1..].iter().fold(root.to_owned(), |text, name| text + &key(name)),
        }
    }

    /// Prints the target of a `with`: the part of `data` or `input` that it replaces.
    pub(super) fn document(&mut self, expr: &Expr) -> Printed {
        let (names, whole) = leading_names(expr);
        let path = self.resolve(expr).filter(|_| whole).ok_or_else(|| {
            Error::at(
                expr.span(),
                format!("`with` cannot replace `{}`: it is not defined here", names.join(".")),
            )
        })?;
        Ok(self.full_path(&path))
    }
}
