//! Prints calls, and refuses calls to functions that do not exist.

use regorus::unstable::{Expr, Ref, Span};

use super::{OWN_PACKAGE, Printed, Printer};
use crate::Error;
use crate::builtins::Builtin;
use crate::catalog::leading_names;

impl Printer<'_> {
    /// Prints a call. If the call is a whole `statement`, it may have an extra argument that receives the result.
    pub(super) fn call(&mut self, function: &Expr, arguments: &[Ref<Expr>], statement: bool) -> Printed {
        let name = leading_names(function).0.join(".");
        let (callee, arity) = match (self.user_function(function), name.as_str()) {
            (Some(found), _) => found,
            (None, _) if arguments.is_empty() && self.is_rule(function) => {
                return self.reference(function, false);
            }
            (None, "print") => return Ok("true".to_owned()),
            (None, "walk") if !arguments.is_empty() => return self.walk(&arguments[0], arguments.get(1)),
            (None, _) => self.builtin(&name, function.span())?,
        };
        let (inputs, output) = match arguments.split_at_checked(arity) {
            Some((inputs, [])) => (inputs, None),
            Some((inputs, [output])) if statement => (inputs, Some(output)),
            _ => {
                let plural = if arity == 1 { "" } else { "s" };
                let message = format!("`{name}` takes {arity} argument{plural}, not {}", arguments.len());
                return Err(Error::at(function.span(), message));
            }
        };
        let inputs = self.arguments(inputs)?;
        Ok(match output {
            Some(output) => format!("{} = {callee}({inputs})", self.unified(output)?),
            None => format!("{callee}({inputs})"),
        })
    }

    pub(super) fn operator(&mut self, name: &str, span: &Span, operands: &[&Ref<Expr>]) -> Printed {
        let (callee, _) = self.builtin(name, span)?;
        Ok(format!("{callee}({})", self.arguments(operands.iter().copied())?))
    }

    fn arguments<'e>(&mut self, arguments: impl IntoIterator<Item = &'e Ref<Expr>>) -> Printed {
        let arguments = arguments.into_iter().map(|argument| self.argument(argument));
        Ok(arguments.collect::<Result<Vec<_>, _>>()?.join(", "))
    }

    /// Prints `walk` inside a comprehension. regorus allows it only as a statement with an output argument, and runs
    /// that statement out of order.
    fn walk(&mut self, value: &Expr, output: Option<&Ref<Expr>>) -> Printed {
        let walked = self.site(Builtin::WALKED, value.span());
        let (value, pair) = (self.operand(value)?, self.variables.fresh(""));
        let pairs = format!("[{pair} | walk({walked}({value}), {pair})]");
        Ok(match output {
            Some(output) if self.negating => format!("{} in {pairs}", self.term(output)?),
            Some(output) => format!("{} = {pairs}[_]", self.unified(output)?),
            None => format!("{pairs}[_]"),
        })
    }

    fn is_rule(&self, name: &Expr) -> bool {
        self.resolve(name).is_some_and(|path| match &path[..] {
            [root, package @ .., rule] => root == "data" && self.catalog.has_rule(package, rule),
            _ => false,
        })
    }

    /// Returns the printed name and the arity of `name`, if it is a function that the policies define.
    pub(super) fn user_function(&mut self, name: &Expr) -> Option<(String, usize)> {
        let path = self.resolve(name).filter(|path| path[0] == "data")?;
        let arity = self.catalog.arity(&path[1..])?;
        self.note_reference(&path, &[]);
        Some((self.full_path(&path), arity))
    }

    fn builtin(&mut self, name: &str, span: &Span) -> Result<(String, usize), Error> {
        let builtin = Builtin::find(name).ok_or_else(|| {
            Error::at(
                span,
                format!("`{name}` is neither a function of these policies nor a built-in that plangate has"),
            )
        })?;
        let mocked = self.lowered.mocked.contains(builtin.name);
        Ok((if mocked { self.shared_name(builtin, span) } else { self.site(builtin, span) }, builtin.arity))
    }

    /// If one side of a `with` names a function or a built-in, returns its printed name.
    pub(super) fn mockable(&mut self, name: &Expr) -> Option<String> {
        if let Some((function, _)) = self.user_function(name) {
            return Some(function);
        }
        let (names, whole) = leading_names(name);
        let first = names.first().filter(|_| whole)?;
        if self.variables.is_declared(first) || self.global(first).is_some() {
            return None;
        }
        let builtin = Builtin::find(&names.join("."))?;
        self.lowered.mocked.insert(builtin.name);
        Some(self.shared_name(builtin, name.span()))
    }

    /// Names a Rego function that wraps `builtin`, so that `with` can replace it. Defines it on first use.
    fn shared_name(&mut self, builtin: Builtin, span: &Span) -> String {
        let name = format!("mockable_{}", builtin.name.replace('.', "_"));
        let parameters = ["a", "b", "c", "d"][..builtin.arity].join(", ");
        let head = format!("\n{name}({parameters})");
        if !self.lowered.own_rules.contains(&head) {
            let site = self.site(builtin, span);
            self.lowered.own_rules += &format!("{head} := result if result := {site}({parameters})\n");
        }
        format!("data.{OWN_PACKAGE}.{name}")
    }
}
