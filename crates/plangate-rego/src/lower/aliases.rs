//! Works out what a rule reads of the input, through aliases such as `step` in `some step in input.steps`.

use regorus::unstable::Expr;

use super::{Printed, Printer};
use crate::catalog::{RefKey, split_reference};
use crate::input::InputPath;

impl Printer<'_> {
    /// Call this for every reference. Unless it feeds an alias, all that it points at counts as read.
    pub(super) fn note_read(&mut self, reference: &Expr) {
        if !std::mem::take(&mut self.aliasing)
            && let Some(path) = self.input_path(reference)
        {
            self.lowered.reads.add(&path, true);
        }
    }

    /// What `target` will be an alias of: `source`, or with `is_member` one of its members. Print `source` next.
    pub(super) fn begin_alias(&mut self, target: &Expr, source: &Expr, is_member: bool) -> Option<InputPath> {
        let Expr::Var { .. } = target else { return None };
        let mut path = self.input_path(source)?;
        path.extend(is_member.then_some(None));
        self.lowered.reads.add(&path, false);
        self.aliasing = true;
        Some(path)
    }

    /// Declares the variables of `target`, which [`Self::begin_alias`] may have found to be an alias.
    pub(super) fn end_alias(&mut self, target: &Expr, path: Option<InputPath>) -> Printed {
        let printed = self.pattern(target, false)?;
        self.variables.aliases.extend(path.map(|path| (printed.clone(), path)));
        Ok(printed)
    }

    fn input_path(&mut self, reference: &Expr) -> Option<InputPath> {
        let (Expr::Var { span, .. }, keys) = split_reference(reference) else { return None };
        let mut path = match self.global(span.text()) {
            Some(path) => path.strip_prefix(&["input".to_owned()])?.iter().cloned().map(Some).collect(),
            None if span.text() == "_" => return None,
            None => {
                let printed = self.variables.printed(span.text());
                self.variables.aliases.get(&printed)?.clone()
            }
        };
        path.extend(keys.iter().map(RefKey::name));
        Some(path)
    }
}
