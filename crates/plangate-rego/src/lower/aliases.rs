//! Finds the parts of the input that a rule reads, following aliases such as `step` in `some step in input.steps`.

use regorus::unstable::Expr;

use super::{Printed, Printer};
use crate::catalog::{RefKey, split_reference};
use crate::input::InputPath;

impl Printer<'_> {
    /// Records the whole value at `reference` as read, unless it is only assigned to an alias. Must be called for every
    /// reference, or the value may be left out of the input.
    pub(super) fn note_read(&mut self, reference: &Expr) {
        if !std::mem::take(&mut self.aliasing)
            && let Some(path) = self.input_path(reference)
        {
            self.lowered.reads.add(&path, true);
        }
    }

    /// If `target` is a variable and `source` is part of the input, returns the path that `target` will alias: that of
    /// `source` or, with `is_member`, of its members. The caller must print `source` next, to consume `aliasing`.
    pub(super) fn begin_alias(&mut self, target: &Expr, source: &Expr, is_member: bool) -> Option<InputPath> {
        let Expr::Var { .. } = target else { return None };
        let mut path = self.input_path(source)?;
        path.extend(is_member.then_some(None));
        self.lowered.reads.add(&path, false);
        self.aliasing = true;
        Some(path)
    }

    /// Prints `target` and declares its variables. If [`Self::begin_alias`] returned a `path`, records the alias.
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
