//! Commands that run the command in their arguments.

use super::Walker;
use super::call::Invocation;
use super::expand::assigned_name;
use crate::UNKNOWN;
use crate::options::Arguments;
use crate::tables::{Behavior, Inner};
use crate::value::Value;

impl<'a> Invocation<'a> {
    /// If this is a wrapper, keeps only its own arguments and returns the wrapped command.
    pub(super) fn split_off_wrapped(&mut self) -> Option<(Inner, &'a [Value])> {
        let Arguments { program, all, dashes, .. } = self.arguments;
        for &(pattern, effect) in program.forms {
            let Behavior::Runs(inner) = effect else { continue };
            let Some(used) = self.arguments.leading(pattern) else { continue };
            let start = match dashes.filter(|_| inner.after_dashes) {
                Some(dashes) => dashes + 1,
                None => self.arguments.operands.get(used).map_or(all.len(), |operand| operand.at),
            };
            let own = Arguments::new(program, &all[..start]);
            if own.matches(pattern) {
                self.arguments = own;
                return Some((inner, &all[start..]));
            }
        }
        None
    }
}

impl Walker<'_> {
    pub(super) fn run_wrapped(&mut self, call: &mut Invocation<'_>, inner: Inner, words: &[Value]) {
        let words = if inner.from_input { &self.with_input(call, inner, words) } else { words };
        let input = call.input.filter(|_| !inner.from_input);
        if words.is_empty() || inner.or_shell && matches!(words, [only] if only.text == "-") {
            if inner.or_shell {
                self.run_input(call, inner.place);
            }
        } else if inner.as_line {
            self.found.code_arguments.extend(words.iter().filter_map(|word| word.index));
            call.output = self.run_line(&call.label(""), &Value::joined(words), inner.place, input);
        } else {
            let settings =
                words.iter().take_while(|word| assigned_name(&word.text).is_some() || word.text == "-");
            let (assignments, command) = words.split_at(settings.count());
            call.output = self.in_subprocess(inner.place, |walker| {
                walker.work_in(call, inner.folder);
                assignments.iter().for_each(|assignment| walker.declare(assignment));
                walker.nested(|walker| walker.call(command, input))
            });
        }
    }

    /// Builds the command that `xargs` or `parallel` would run from `words` and its input.
    fn with_input(&mut self, call: &Invocation<'_>, inner: Inner, words: &[Value]) -> Vec<Value> {
        let (words, listed) =
            words.split_at(words.iter().position(|word| word.text == ":::").unwrap_or(words.len()));
        let source = match call.input {
            _ if !listed.is_empty() => Value::joined(&listed[1..]),
            Some(input) if !call.arguments.has("-a --arg-file") => input.clone(),
            _ => Value::computed(),
        };
        let mut items: Vec<_> = source.text.split_whitespace().map(|item| source.with_text(item)).collect();
        if items.is_empty() {
            items.push(source.with_text(UNKNOWN));
        }
        for item in &mut items {
            item.origin.computed = true;
            // `parallel` quotes the items that it inserts into a line, so they are not run as code.
            item.origin.foreign &= !inner.as_line;
        }
        let named = call
            .arguments
            .values("-I -i -J --replace")
            .next()
            .map(|mark| mark.text)
            .filter(|mark| !mark.is_empty());
        let mark = named.unwrap_or("{}");
        if named.is_some() || words.iter().any(|word| word.text.contains(mark)) {
            self.fill(words, mark, &items)
        } else if words.is_empty() {
            Vec::new()
        } else {
            [words, &items].concat()
        }
    }

    /// Replaces `mark` in `words` with `items`. A word that is exactly `mark` becomes one word for each item.
    pub(super) fn fill(&mut self, words: &[Value], mark: &str, items: &[Value]) -> Vec<Value> {
        let all = Value::joined(items);
        let mut filled = Vec::new();
        for word in words {
            if !self.budget.spend(word.text.matches(mark).count() * (all.text.len() + 16 * items.len())) {
                break;
            }
            if word.text == mark {
                filled.extend_from_slice(items);
            } else if word.text.contains(mark) {
                let mut replaced = word.with_text(word.text.replace(mark, &all.text));
                replaced.origin.add(all.origin);
                filled.push(replaced);
            } else {
                filled.push(word.clone());
            }
        }
        filled
    }
}
