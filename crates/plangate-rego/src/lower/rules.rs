//! Prints rules, moving any computation in a head to the end of the body.

use regorus::unstable::{Expr, LiteralStmt, Ref, Rule, RuleAssign, RuleBody, RuleHead};

use super::names::{Variables, key, rule_name};
use super::statements::conjunction;
use super::terms::is_constant;
use super::{Printed, Printer};
use crate::Error;
use crate::catalog::{RefKey, leading_names, split_reference};

/// Returns a unique name for the test at `index` among the catalog's definitions, so that it can be run on its own.
pub(crate) fn test_alias(index: usize) -> String {
    format!("test__{index}")
}

impl Printer<'_> {
    /// Prints one definition of a rule. If `alias` is given, it replaces the leading names of the head.
    pub(super) fn rule(&mut self, rule: &Rule, alias: Option<&str>) -> Printed {
        let mut text = self.mark(rule.span());
        match rule {
            Rule::Default { refr, args, value, .. } => {
                let comprehension = matches!(
                    value.as_ref(),
                    Expr::ArrayCompr { .. } | Expr::SetCompr { .. } | Expr::ObjectCompr { .. }
                );
                if !is_constant(value) && !comprehension {
                    return Err(Error::at(value.span(), "a default value must be a constant"));
                }
                let head =
                    self.head_reference(refr, alias)? + &parameter_list(&vec!["_".to_owned(); args.len()]);
                text += &format!("default {head} := {}", self.term(value)?);
            }
            Rule::Spec { head, bodies, .. } if bodies.is_empty() => text += &self.chain(head, &[], alias)?,
            Rule::Spec { head, bodies, .. } => {
                for chain in bodies.chunk_by(|_, next| next.is_else) {
                    text += &self.chain(head, chain, alias)?;
                }
                if alias.is_none() {
                    text.extend(empty_object(head));
                }
            }
        }
        Ok(text)
    }

    /// Prints one body and the `else` branches after it.
    fn chain(&mut self, head: &RuleHead, bodies: &[RuleBody], alias: Option<&str>) -> Printed {
        self.variables = Variables::default();
        self.variables.enter();
        let parameters = match head {
            RuleHead::Func { args, .. } => self.parameters(args)?,
            _ => String::new(),
        };
        let conditions = std::mem::take(&mut self.conditions);
        let first = bodies.first().map_or(&[][..], |body| &body.query.stmts);
        let mut text = self.branch(&conditions, first, |printer| printer.head(head, &parameters, alias))?;
        for body in bodies.iter().skip(1) {
            text += &self.branch(&conditions, &body.query.stmts, |printer| {
                Ok(format!("else := {}", printer.head_value(body.assign.as_ref())?))
            })?;
        }
        std::mem::take(&mut self.safety).check()?;
        Ok(text)
    }

    fn branch(
        &mut self,
        preconditions: &[String],
        statements: &[LiteralStmt],
        head: impl FnOnce(&mut Self) -> Printed,
    ) -> Printed {
        let (head, body) = self.body(statements, head)?;
        Ok(format!("{head} if {{ {}\n}}\n", conjunction(&[preconditions, &body].concat())))
    }

    fn parameters(&mut self, patterns: &[Ref<Expr>]) -> Printed {
        let patterns = patterns.iter().map(|pattern| self.pattern(pattern, true));
        Ok(parameter_list(&patterns.collect::<Result<Vec<_>, _>>()?))
    }

    fn head(&mut self, head: &RuleHead, parameters: &str, alias: Option<&str>) -> Printed {
        Ok(match head {
            RuleHead::Compr { refr, assign, .. } | RuleHead::Func { refr, assign, .. } => {
                let name = self.head_reference(refr, alias)?;
                format!("{name}{parameters} := {}", self.head_value(assign.as_ref())?)
            }
            RuleHead::Set { refr, key: Some(member), .. } => {
                format!("{} contains {}", self.head_reference(refr, alias)?, self.collected(member)?)
            }
            RuleHead::Set { refr, key: None, .. } => format!("{} := true", self.head_reference(refr, alias)?),
        })
    }

    fn head_reference(&mut self, reference: &Expr, alias: Option<&str>) -> Printed {
        let (root, keys) = split_reference(reference);
        let mut text = alias.unwrap_or(rule_name(root.span().text())).to_owned();
        for step in keys.iter().skip_while(|step| alias.is_some() && matches!(step, RefKey::Name(_))) {
            text += &match step {
                RefKey::Name(name) => key(name),
                RefKey::Computed(index) if is_constant(index) => format!("[{}]", self.term(index)?),
                RefKey::Computed(index) => {
                    let index = self.collected(index)?;
                    format!("[{}]", self.hoist(&index))
                }
            };
        }
        Ok(text)
    }

    fn head_value(&mut self, assign: Option<&RuleAssign>) -> Printed {
        assign.map_or(Ok("true".to_owned()), |assign| self.operand(&assign.value))
    }
}

fn parameter_list(parameters: &[String]) -> String {
    if parameters.is_empty() { String::new() } else { format!("({})", parameters.join(", ")) }
}

/// Returns a rule that never fires, but makes regorus default `a[x][y]` and `a[x] contains y` to an empty object.
fn empty_object(head: &RuleHead) -> Option<String> {
    let (RuleHead::Compr { refr, .. } | RuleHead::Set { refr, .. }) = head else { return None };
    let (names, false) = leading_names(refr) else { return None };
    let keys: String = names[1..].iter().map(|name| key(name)).collect();
    Some(format!("{}{keys}[0] := 0 if false\n", rule_name(&names[0])))
}
