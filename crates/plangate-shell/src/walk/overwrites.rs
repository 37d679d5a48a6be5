//! Commands that lose a file by writing over it.

use super::Walker;
use super::call::{Invocation, MatchedForm};
use super::places::is_stream;
use super::targets::is_scratch;
use crate::HazardKind::Risky;
use crate::pattern::listed;
use crate::tables::words::{EMPTY_FILES, NOT_BRANCHES};
use crate::value::Value;
use crate::{Loss, Match, PathArgument, UNKNOWN, patched_files};

impl Walker<'_> {
    /// Notes that `writer` empties `file`, and then puts `content` there.
    pub(super) fn overwrite(&mut self, writer: &str, file: &Value, content: &Value) {
        if is_stream(&file.text) || file.text.is_empty() {
            return;
        }
        let (place, opened) = (self.locate(file), &self.opened[self.opened_before..]);
        self.budget.spend(opened.len());
        let is_being_read = opened.iter().any(|&index| self.found.paths[index] == place);
        let is_emptied = content.text.trim().is_empty()
            && !EMPTY_FILES.iter().any(|ending| file.text.ends_with(ending))
            && !["/proc/", "/sys/", "/dev/"].iter().any(|folder| file.text.starts_with(folder));
        if place.path.is_known() && is_being_read {
            self.lose(&place, file, format!("{writer} would empty a file before it is read"));
        } else if is_emptied {
            self.lose(&place, file, format!("{writer} would empty a file"));
        }
        self.note_overwritten(&place);
        self.note_own_file(place);
    }

    pub(super) fn note_overwritten(&mut self, place: &PathArgument) {
        self.found.overwritten.extend((!place.remote).then(|| place.path.clone()));
    }

    /// Reports a loop that moves several files to the same name, where each overwrites the previous one.
    pub(super) fn judge_move(&mut self, call: &Invocation<'_>, sources: &[Value], target: &Value) {
        let varies = |source: &Value| source.text.contains(['*', '?', UNKNOWN]);
        let is_one_file = !varies(target) && !target.origin.computed && has_extension(&target.text);
        let is_careful =
            call.arguments.has("-n -i -b -t --no-clobber --interactive --backup --target-directory");
        if self.scope.repeats && is_one_file && !is_careful {
            for source in sources.iter().filter(|source| source.origin.computed || varies(source)) {
                let place = self.locate(source);
                self.lose(
                    &place,
                    source,
                    format!(
                        "{} would move several files to one name, and keep only the last",
                        call.label("")
                    ),
                );
            }
        }
    }

    pub(super) fn check_out(&mut self, call: &Invocation<'_>, form: MatchedForm<'_>) {
        let [operand] = form.operands else { return };
        let (text, name) = (operand.text, operand.text.rsplit('/').next().unwrap_or_default());
        if text.contains('*')
            || name.is_empty()
            || name.starts_with('.')
            || has_extension(name)
            || listed(NOT_BRANCHES, text, false)
        {
            self.report(call, form, Risky, "discard uncommitted changes");
        }
    }

    pub(super) fn patch(&mut self, call: &Invocation<'_>) {
        for (file, is_deleted) in
            call.arguments.all.iter().chain(call.input).flat_map(|patch| patched_files(&patch.text))
        {
            self.note_path(&Value::new(file));
            self.delete(&call.label(""), &Vec::from_iter(is_deleted.then(|| Value::new(file))), false);
        }
    }

    /// Reports replacing the crontab, unless the line ran `crontab -l` first, as is usual when adding a job.
    pub(super) fn schedule(&mut self, call: &Invocation<'_>, form: MatchedForm<'_>) {
        self.budget.spend(self.found.commands.len());
        if self.found.commands.iter().all(|command| command.matches("crontab -l") != Match::Yes) {
            self.report(call, form, Risky, "replace every scheduled job");
        }
    }

    fn lose(&mut self, place: &PathArgument, written: &Value, reason: String) {
        if !is_scratch(&place.path, &written.text, self.start) && !self.is_own_work(place) {
            self.found.losses.push(Loss::Path(place.clone()));
            self.loss(reason);
        }
    }
}

/// Whether `name` has a file extension. True for `app.py`, but not for branches such as `v1.2` and `2.x`.
fn has_extension(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(stem, ending)| {
        let is_a_version = ending == "x"
            || stem.ends_with(|last: char| last.is_ascii_digit())
                && ending.ends_with(|last: char| last.is_ascii_digit());
        (1..=6).contains(&ending.len())
            && ending.starts_with(|first: char| first.is_ascii_alphabetic())
            && ending.bytes().all(|byte| byte.is_ascii_alphanumeric())
            && ending != "d"
            && !is_a_version
    })
}
