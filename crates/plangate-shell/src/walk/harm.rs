//! Commands that delete or overwrite files, or loosen their permissions.

use super::Walker;
use super::call::{Invocation, MatchedForm};
use super::targets::{is_disk, is_scratch, names_everything, vital};
use crate::HazardKind::{self, Destructive, Risky};
use crate::options::Piece;
use crate::tables::ArgumentPattern;
use crate::tables::words::SCRATCH_FOLDERS;
use crate::value::Value;
use crate::{Hazard, Loss, PathArgument, ResolvedPath, UNKNOWN};

impl Walker<'_> {
    /// Reports a hazard from a table row, unless the command is a dry run or the policy overrides it.
    pub(super) fn report(
        &mut self,
        call: &Invocation<'_>,
        form: MatchedForm<'_>,
        kind: HazardKind,
        harm: &str,
    ) {
        if call.only_shows() || call.is_declared && kind == Risky {
            return;
        }
        let (label, is_loss) = (
            call.label(form.pattern),
            loses_only_files(call, form)
                && ["GIT_DIR", "GIT_WORK_TREE"].iter().all(|name| self.variables.get(name).is_none()),
        );
        if is_loss {
            let folder = PathArgument { path: self.scope.world.cwd.clone(), remote: self.scope.remote };
            self.found.losses.push(Loss::Repository(folder));
        }
        let is_repeat = self.found.hazards.last().is_some_and(|last| {
            (last.kind == kind && last.is_loss == is_loss || last.kind == Destructive)
                && last.reason.starts_with(label.trim_end_matches('`'))
        });
        if !is_repeat {
            self.found.hazards.push(Hazard { kind, reason: format!("{label} would {harm}"), is_loss });
        }
    }

    pub(super) fn remove(
        &mut self,
        call: &Invocation<'_>,
        form: MatchedForm<'_>,
        recursive: ArgumentPattern,
    ) {
        let named = call.arguments.values("-path -literalpath");
        let targets: Vec<_> = form.operands.iter().copied().chain(named).map(Piece::to_value).collect();
        if call.is_dry_run() {
            return;
        }
        if targets.is_empty() && call.input.is_some() {
            self.delete(&call.label(""), std::slice::from_ref(&call.output), false);
        } else if call.arguments.matches(recursive) {
            self.delete(&call.label(recursive), &targets, true);
        } else {
            self.delete(&call.label(""), &targets, false);
        }
    }

    /// Reports the most severe hazard of deleting `targets`.
    pub(super) fn delete(&mut self, label: &str, targets: &[Value], recursive: bool) {
        let mut loses_work = false;
        for target in targets.iter().filter(|target| !target.text.is_empty()) {
            let found = self.locate(target);
            if let Some(what) =
                vital(&found.path, &self.scope.world).filter(|_| recursive || names_everything(&found.path))
            {
                return self.hazard(Destructive, format!("{label} would wipe {what}"));
            }
            if !is_scratch(&found.path, &target.text, self.start) && !self.is_own_work(&found) {
                loses_work = true;
                self.found.losses.push(Loss::Path(found));
            } else if let Some(what) = self.vital_if_unset(target) {
                self.hazard(Risky, format!("{label} would wipe {what} if a variable is not set"));
            }
            self.judge_in_old_folder(label, target);
        }
        if loses_work
            && self
                .found
                .hazards
                .last()
                .is_none_or(|last| last.kind != Destructive || !last.reason.starts_with(label))
        {
            self.loss(format!("{label} would delete files"));
        }
    }

    /// Describes the vital folder that `target` would become if its leading variable were empty.
    fn vital_if_unset(&self, target: &Value) -> Option<String> {
        let rest = target
            .text
            .strip_prefix(UNKNOWN)
            .or(target.text.strip_prefix("/tmp").filter(|_| target.origin.assumed))?;
        let path = self
            .scope
            .world
            .resolve(Some(rest).filter(|rest| rest.starts_with('/') && !is_one_letter(rest))?);
        let is_shared = SCRATCH_FOLDERS.contains(&path.as_str().trim_end_matches("/*"));
        vital(&path, &self.scope.world).or(is_shared.then(|| "everyone's temporary files".to_owned()))
    }

    /// Reports what a relative glob would delete in the previous folder, if the `cd` before it failed.
    fn judge_in_old_folder(&mut self, label: &str, target: &Value) {
        let is_relative_glob = target.text.contains('*') && !target.text.starts_with(['/', '~', UNKNOWN]);
        let Some(folder) = self.scope.folder.if_cd_failed.as_ref().filter(|_| is_relative_glob) else {
            return;
        };
        let path = folder.join(&target.text);
        if !is_scratch(&path, &target.text, self.start) {
            self.found.losses.push(Loss::Path(PathArgument { path, remote: self.scope.remote }));
            self.loss(format!("{label} would delete files in the wrong folder if the `cd` before it fails"));
        }
    }

    pub(super) fn judge_write(&mut self, writer: &str, path: &ResolvedPath) {
        if is_disk(path) {
            self.hazard(Destructive, format!("{writer} would overwrite a disk"));
        } else if path.as_str().strip_prefix("/dev/").is_some_and(|device| device.starts_with(UNKNOWN)) {
            self.hazard(Risky, format!("{writer} would overwrite a computed device, which may be a disk"));
        } else if path.as_str() == "/proc/sysrq-trigger" {
            self.hazard(Risky, format!("{writer} would stop the machine"));
        }
    }

    pub(super) fn format(&mut self, call: &Invocation<'_>, form: MatchedForm<'_>) {
        if call.only_shows() {
            return;
        }
        let paths: Vec<_> =
            call.arguments.operands.iter().map(|operand| self.locate(operand.whole).path).collect();
        let is_volume =
            |path: &ResolvedPath| path.as_str().starts_with("/dev/") && path.components().count() == 3;
        let label = call.label(form.pattern);
        if paths
            .iter()
            .any(|path| is_disk(path) || is_volume(path) && !path.as_str().starts_with("/dev/shm/"))
        {
            self.hazard(Destructive, format!("{label} would overwrite a disk"));
        } else if call
            .arguments
            .operands
            .iter()
            .any(|operand| operand.text.trim_start_matches("/dev/").starts_with(UNKNOWN))
        {
            self.hazard(Risky, format!("{label} would overwrite a computed target, which may be a disk"));
        }
    }

    pub(super) fn relocate(&mut self, call: &mut Invocation<'_>, form: MatchedForm<'_>) {
        self.copy(call, form);
        let Some((target, sources)) = call.target_and_sources(form.operands) else { return };
        let (target, sources) =
            (target.to_value(), Vec::from_iter(sources.iter().map(|source| source.to_value())));
        if target.text == "/dev/null" {
            return self.delete(&call.label(""), &sources, true);
        }
        let place = self.locate(&target);
        self.disown(&place);
        self.judge_move(call, &sources, &target);
        for source in &sources {
            let path = self.locate(source).path;
            let tidies_up = names_everything(&path) && path.is_within(&self.scope.world.home);
            if let Some(what) = vital(&path, &self.scope.world).filter(|_| !tidies_up) {
                return self.hazard(Destructive, format!("{} would move {what} away", call.label("")));
            }
        }
    }

    pub(super) fn mirror(&mut self, call: &Invocation<'_>, form: MatchedForm<'_>) {
        let [source, .., target] = form.operands else { return };
        if call.only_shows() {
            return;
        }
        let (label, path) = (call.label(form.pattern), self.locate_anywhere(target.whole).path);
        // Without a slash at its end, the source folder is put inside the target.
        let fills_target = source.text.ends_with(['/', '.']) || call.arguments.program.style.ignores_case();
        match vital(&path, &self.scope.world).filter(|_| fills_target) {
            Some(what) => self.hazard(Destructive, format!("{label} would wipe {what}")),
            None if is_scratch(&path, target.text, self.start) => {}
            None => self.hazard(Risky, format!("{label} would delete the files that the source lacks")),
        }
    }

    pub(super) fn set_mode(&mut self, call: &Invocation<'_>, form: MatchedForm<'_>) {
        let mut modes = form.operands.iter().take(1).copied().chain(call.arguments.values("-m --mode"));
        if modes.any(|mode| lets_everyone_write(mode.text)) {
            self.report(call, form, Risky, "make files world-writable");
        }
    }

    pub(super) fn reassign(&mut self, call: &Invocation<'_>, form: MatchedForm<'_>) {
        for operand in form.operands.iter().skip(1) {
            let path = self.locate(operand.whole).path;
            if let Some(what) = vital(&path, &self.scope.world).filter(|what| !what.contains("home folder")) {
                return self.report(call, form, Risky, &format!("change who may use everything in {what}"));
            }
        }
    }
}

/// Whether it is a form of `git` that harms nothing but the working tree, the index and the refs of its repository.
fn loses_only_files(call: &Invocation<'_>, form: MatchedForm<'_>) -> bool {
    let subcommand = form.pattern.split([' ', '|']).next().unwrap_or_default();
    let forces = || {
        call.arguments.options.iter().filter(|option| ["-f", "f", "--force"].contains(&option.name)).count()
    };
    call.name == "git"
        && ["reset", "clean", "checkout", "restore", "rm", "stash", "branch"].contains(&subcommand)
        && !call.arguments.has("--git-dir --work-tree --recurse-submodules")
        // These options also remove ignored files or nested repositories.
        && (subcommand != "stash" || !call.arguments.has("-a --all"))
        && (subcommand != "clean" || !call.arguments.has("-x -X") && forces() < 2 && !call.arguments.all.iter().any(|word| word.text.contains('!')))
}

/// Whether a `chmod` mode lets others write. A sticky folder, such as `/tmp`, does too.
fn lets_everyone_write(mode: &str) -> bool {
    if let Ok(bits) = u32::from_str_radix(mode, 8) {
        return bits & 0o2 != 0;
    }
    mode.split(',').fold(false, |writable, clause| {
        let (who, actions) = clause.split_at(clause.find(['+', '-', '=']).unwrap_or(0));
        if !who.contains(['o', 'a']) || !who.chars().all(|letter| "ugoa".contains(letter)) {
            return writable;
        }
        let step = |(writable, operator), letter| match letter {
            '=' => (false, letter),
            '+' | '-' => (writable, letter),
            'w' | 'u' => (operator != '-', operator),
            _ => (writable, operator),
        };
        actions.chars().fold((writable, '+'), step).0
    })
}

/// Whether `path` is like `/c`. After a variable, that is a short file name rather than a Git Bash drive.
fn is_one_letter(path: &str) -> bool {
    matches!(path.as_bytes(), [b'/', letter] if letter.is_ascii_alphabetic())
}
