//! `find`, whose arguments are a small language of their own.

use super::Walker;
use super::call::Invocation;
use crate::UNKNOWN;
use crate::pattern::listed;
use crate::tables::Venue;
use crate::value::Value;

const RUNNERS: &str = "-exec -execdir -ok -okdir";
const WRITERS: &str = "-fprint -fprint0 -fprintf -fls";
/// Tests and options that leave nearly every file selected.
const BROAD_WITH_VALUE: &str = "-type -xtype -mindepth -maxdepth -printf -regextype";
const BROAD: &str =
    "-depth -d -xdev -mount -follow -noleaf -print -print0 -ls -prune -true -a -and -daystart ( )";

#[derive(Default)]
struct Expression<'a> {
    /// The patterns of `-name`.
    names: Vec<&'a str>,
    /// Whether some test excludes files.
    narrows: bool,
    /// Whether a file that matches none of `names` may be selected.
    widens: bool,
    deletes: bool,
    commands: Vec<&'a [Value]>,
    outputs: Vec<&'a Value>,
}

impl<'a> Expression<'a> {
    fn read(mut words: &'a [Value]) -> Self {
        let mut expression = Self::default();
        while let [word, rest @ ..] = words {
            let value = rest.first();
            let mut taken = 0;
            match word.text.as_str() {
                "-delete" => expression.deletes = true,
                "-name" | "-iname" => {
                    expression.names.extend(value.map(|name| name.text.as_str()).filter(|name| *name != "*"));
                    taken = 1;
                }
                "-o" | "-or" => {
                    let follows_name =
                        value.is_some_and(|next| matches!(next.text.as_str(), "-name" | "-iname"));
                    expression.widens |= !follows_name || expression.names.is_empty();
                }
                "!" | "-not" => expression.widens = true,
                text if listed(RUNNERS, text, false) => {
                    let length = rest.iter().position(|word| matches!(word.text.as_str(), ";" | "+"));
                    expression.commands.push(&rest[..length.unwrap_or(rest.len())]);
                    taken = length.map_or(rest.len(), |length| length + 1);
                }
                text if listed(WRITERS, text, false) => expression.outputs.extend(value),
                text if listed(BROAD_WITH_VALUE, text, false) => {
                    expression.narrows |= text.ends_with("type")
                        && value.is_some_and(|kind| !matches!(kind.text.as_str(), "f" | "d"));
                    taken = 1;
                }
                text => expression.narrows |= text.starts_with('-') && !listed(BROAD, text, false),
            }
            words = rest.get(taken..).unwrap_or_default();
        }
        expression
    }

    /// Returns path patterns that represent the files found below `root`.
    fn found_in(&self, root: &Value) -> Vec<Value> {
        let below = |rest: &str| root.with_text(format!("{}/{rest}", root.text));
        if self.names.is_empty() && !self.narrows {
            vec![below("*")]
        } else if self.names.is_empty() || self.widens || self.names.len() > 8 {
            vec![below(&format!("{UNKNOWN}/{UNKNOWN}"))]
        } else {
            self.names.iter().map(|name| below(&format!("{UNKNOWN}/{UNKNOWN}/{name}"))).collect()
        }
    }
}

impl Walker<'_> {
    pub(super) fn find(&mut self, call: &mut Invocation<'_>) {
        let all = call.arguments.all;
        let words =
            &all[all.iter().take_while(|word| listed("-H -L -P -E -x -s --", &word.text, false)).count()..];
        let (roots, tests) =
            words.split_at(words.iter().take_while(|word| !word.text.starts_with(['-', '(', '!'])).count());
        let roots = if roots.is_empty() { &[Value::new(".")] } else { roots };
        let expression = Expression::read(tests);
        let name_bytes: usize = expression.names.iter().map(|name| name.len() + 16).sum();
        if !self.budget.spend(roots.len().saturating_mul(name_bytes)) {
            return;
        }
        roots.iter().chain(expression.outputs.iter().copied()).for_each(|path| self.note_path(path));
        let found: Vec<_> = roots.iter().flat_map(|root| expression.found_in(root)).collect();
        call.reads = !expression.deletes && expression.outputs.is_empty();
        call.output.text = Value::joined(&found).text;
        if expression.deletes {
            self.delete("`find -delete`", &found, true);
        }
        for command in expression.commands {
            let words = self.fill(command, "{}", &found);
            let output = self.in_subprocess(Venue::Here, |walker| {
                walker.scope.repeats = true;
                walker.nested(|walker| walker.call(&words, None))
            });
            call.output = output.with_text(UNKNOWN);
            call.output.origin.computed = true;
        }
    }
}
