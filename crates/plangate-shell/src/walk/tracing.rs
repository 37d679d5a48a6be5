//! Follows the contents of files through a line: into other files, into its output, and out of the machine.
//!
//! Each file that is read gets a bit in the [`Origin`] of what comes out of it, so pipes, variables and
//! substitutions carry it along as they carry any other origin.

use super::Walker;
use super::call::Invocation;
use super::places::{attached_file, is_socket, is_stream, split_host};
use crate::options::{Opt, Piece};
use crate::pattern::listed;
use crate::syntax::{self, Body, RedirectKind, Script};
use crate::tables::tracing::*;
use crate::tables::words::CREDENTIAL_OPTIONS;
use crate::tables::{Behavior, Operands};
use crate::value::{Origin, Value};
use crate::{FileSource, FileTrace, FileWrite, ResolvedPath, Transfer, UNKNOWN};

/// The last bit of the mask, shared by the source at this index and all later ones.
const LAST_BIT: usize = 63;
/// Further `--exclude` options are ignored, so that a call's cost has a bound.
const MOST_EXCLUDED: usize = 32;

#[derive(Default)]
pub(super) struct Tracer {
    sources: Vec<FileSource>,
    printed: u64,
    sent: u64,
    transfers: Vec<Transfer>,
}

impl Tracer {
    fn sources_of(&self, bits: u64) -> Vec<FileSource> {
        let is_set = |(index, _): &(usize, _)| bits >> LAST_BIT.min(*index) & 1 == 1;
        self.sources.iter().enumerate().filter(is_set).map(|(_, source)| source.clone()).collect()
    }
}

impl Walker<'_> {
    pub fn trace_line(mut self, line: &str) -> FileTrace {
        self.tracer = Some(Tracer::default());
        let script = syntax::read(line, &mut self.budget);
        let output = self.script(&script, None);
        self.run_deferred(Default::default());
        let may_keep_contents = line.contains(">>") || line.contains("<>");
        let replaced = if may_keep_contents { Vec::new() } else { self.replaced_by(&script) };
        self.finish_trace(&output, replaced)
    }

    pub fn trace_argv(mut self, argv: &[&str]) -> FileTrace {
        self.tracer = Some(Tracer::default());
        let output = self.call(&argv.iter().copied().map(Value::new).collect::<Vec<_>>(), None);
        let removed = self.removed();
        self.finish_trace(&output, removed)
    }

    fn finish_trace(mut self, output: &Value, replaced: Vec<ResolvedPath>) -> FileTrace {
        let mut tracer = self.tracer.take().unwrap_or_default();
        // The walk was cut short, so assume that every file named may have been printed and sent.
        if self.budget.is_exceeded() {
            let named = self.found.paths.into_iter().filter(|found| !found.remote);
            tracer.sources.extend(named.map(|found| FileSource::new(found.path, true)));
            (tracer.printed, tracer.sent) = (u64::MAX, u64::MAX);
        }
        FileTrace {
            printed: tracer.sources_of(tracer.printed | output.origin.files),
            sent: tracer.sources_of(tracer.sent),
            transfers: tracer.transfers,
            replaced,
        }
    }

    /// Returns the files certainly overwritten or removed. Success proves that only for a single simple command.
    fn replaced_by(&mut self, script: &Script) -> Vec<ResolvedPath> {
        let [stage] = &script.stages[..] else { return Vec::new() };
        if !matches!(stage.body, Body::Simple(_)) || stage.in_background || self.found.commands.len() > 1 {
            return Vec::new();
        }
        let mut replaced = self.removed();
        for redirect in stage.redirects.iter().filter(|redirect| redirect.kind == RedirectKind::Write) {
            let file = self.expand_whole(&redirect.target, None);
            replaced.extend(self.local_file(&file));
        }
        replaced
    }

    fn removed(&mut self) -> Vec<ResolvedPath> {
        let [command] = &self.found.commands[..] else { return Vec::new() };
        let (options, files): (Vec<_>, Vec<_>) =
            command.arguments.iter().cloned().partition(|word| word.text.starts_with('-'));
        let is_plain =
            options.iter().all(|option| option.text.chars().all(|letter| "-rRfv".contains(letter)));
        if command.written != "rm" || command.lookup_overridden || !is_plain {
            return Vec::new();
        }
        files.iter().filter_map(|file| self.local_file(file)).collect()
    }

    /// Records a read of `file` and returns its bit. Returns 0 if it is not a local file, or tracing is off.
    pub(super) fn trace_read(&mut self, file: &Value, is_recursive: bool) -> u64 {
        let path = if self.tracer.is_some() { self.local_file(file) } else { None };
        let (Some(path), Some(tracer)) = (path, &mut self.tracer) else { return 0 };
        tracer.sources.push(FileSource::new(path, is_recursive));
        1 << LAST_BIT.min(tracer.sources.len() - 1)
    }

    /// Like [`Self::trace_read`] for a folder, without the names that are `excluded`.
    fn trace_folder(&mut self, folder: &Value, excluded: impl Iterator<Item = String>) -> u64 {
        let bit = self.trace_read(folder, true);
        if let Some(source) = self.tracer.as_mut().and_then(|it| it.sources.last_mut()).filter(|_| bit != 0) {
            source.excluded.extend(excluded);
        }
        bit
    }

    pub(super) fn trace_write(&mut self, file: &Value, content: &Value, may_be_folder: bool) {
        let to = if self.tracer.is_some() { self.local_file(file) } else { None };
        let Some(tracer) = &mut self.tracer else { return };
        let Origin { files, credential, foreign, .. } = content.origin;
        match to {
            Some(to) if self.budget.spend(tracer.sources.len()) => {
                tracer.transfers.push(Transfer::Write(FileWrite {
                    to,
                    may_be_folder,
                    from: tracer.sources_of(files),
                    text: content.text.clone(),
                    is_credential: credential,
                    is_foreign: foreign,
                }));
            }
            None if is_socket(&file.text) => tracer.sent |= files,
            None if is_stream(&file.text) && file.text != "/dev/null" => tracer.printed |= files,
            _ => {}
        }
    }

    /// Records the data flow of one command's file arguments. Call it after the command's forms have been applied.
    pub(super) fn trace_call(&mut self, call: &mut Invocation<'_>) {
        if self.tracer.is_none() || call.transparent {
            return;
        }
        let name = call.name.split(' ').next().unwrap_or_default().to_owned();
        let forms = call.arguments.program.forms.iter();
        let effects: Vec<Behavior> =
            forms.filter(|(pattern, _)| call.arguments.matches(pattern)).map(|(_, effect)| *effect).collect();
        if listed(MEASURES, &name, false) {
            call.output.origin.files = 0;
        } else if listed(KEEPS_CONTENTS, &name, false)
            || effects.iter().any(|it| matches!(it, Behavior::Tees))
        {
            // These pass on no contents, except `tee`, whose writes were already traced.
        } else if effects.iter().any(|effect| matches!(effect, Behavior::Copies | Behavior::Moves)) {
            self.trace_copy(call);
        } else if effects.iter().any(|effect| matches!(effect, Behavior::Sends)) {
            self.trace_send(call, &name);
        } else if listed(TAPE_ARCHIVERS, &name, false) {
            self.trace_tar(call);
        } else {
            self.trace_program(call, &name, &effects);
        }
    }

    fn trace_copy(&mut self, call: &Invocation<'_>) {
        let Some((target, sources)) = call.target_and_sources(&call.arguments.operands) else { return };
        let is_remote = |word: &Piece<'_>| word.text.contains("://") || split_host(word.text).is_some();
        for source in sources.iter().filter(|_| !call.is_dry_run()) {
            if is_remote(source) {
                let name = source.text.rsplit(['/', ':']).next().unwrap_or_default();
                self.trace_write(&Value::new(format!("{}/{name}", target.text)), &Value::foreign(), true);
                self.trace_write(&target.to_value(), &Value::foreign(), false);
            } else if is_remote(&target) || is_stream(target.text) {
                let files = self.trace_folder(source.whole, excluded(call, usize::MAX));
                self.note_sent_or_printed(files, is_remote(&target));
            } else if let Some((from, to)) =
                self.local_file(source.whole).zip(self.local_file(&target.to_value()))
            {
                // The target may be the new name or a folder to copy into. That depends on the disk, so record both.
                let inside = to.join(from.components().next_back().unwrap_or_default());
                let copies = [to, inside].map(|to| Transfer::Copy { from: from.clone(), to });
                self.tracer.iter_mut().for_each(|tracer| tracer.transfers.extend(copies.clone()));
            }
        }
    }

    fn trace_send(&mut self, call: &Invocation<'_>, name: &str) {
        let arguments = &call.arguments;
        let signs_in: Vec<usize> = arguments
            .options
            .iter()
            .filter(|option| signs_in(option))
            .filter_map(|it| Some(it.value?.at))
            .collect();
        let mut files = call.input.map_or(0, |input| input.origin.files);
        for (at, word) in arguments.all.iter().enumerate() {
            files |= if signs_in.binary_search(&at).is_ok() { 0 } else { carried_by(word).files };
        }
        for option in &arguments.options {
            let Some(value) = option.value.filter(|_| !listed("-H --header", option.name, false)) else {
                continue;
            };
            // `-F` names a config file for `ssh`. For `curl` it is a form field, which names a file only after
            // `@` or `<`.
            let is_plain_text = listed(arguments.program.values, option.name, false);
            let is_upload = listed(UPLOAD_OPTIONS, option.name, arguments.program.style.ignores_case());
            let file = uploaded_file(value.text)
                .or((is_upload && !is_plain_text && name != "ssh").then_some(value.text));
            files |= file.map_or(0, |file| self.trace_read(&value.whole.with_text(file), true));
        }
        let names_files = !matches!(arguments.program.operands, Operands::Text | Operands::Urls);
        for operand in arguments.operands.iter().filter(|operand| operand.whole.is_known()) {
            let file = uploaded_file(operand.text).or(names_files.then_some(operand.text));
            files |= file.map_or(0, |file| self.trace_read(&operand.whole.with_text(file), true));
        }
        self.note_sent_or_printed(files, true);
    }

    fn trace_tar(&mut self, call: &mut Invocation<'_>) {
        let arguments = &call.arguments;
        let mut members = arguments.operands.iter().copied();
        // In `tar czf a.tgz b` the first word holds the options, and the next is the value of its `f`.
        let letters =
            arguments.all.first().map(|word| word.text.as_str()).filter(|word| !word.starts_with('-'));
        let letters = letters.inspect(|_| _ = members.next()).unwrap_or_default();
        let archive =
            if letters.contains('f') { members.next() } else { arguments.values("-f --file").next() };
        let archive = archive.filter(|archive| archive.text != "-").map(Piece::to_value);
        let folder = arguments.values("-C --directory").next().map_or(".", |folder| folder.text);
        let mut data = Value::new(UNKNOWN);
        if letters.contains(['c', 'r', 'u']) || arguments.has("-c -r -u --create --append --update") {
            for member in members {
                let path = if member.text.starts_with(['/', '~']) {
                    member.text.to_owned()
                } else {
                    format!("{folder}/{}", member.text)
                };
                // In GNU tar, an exclusion applies only to the members after it.
                data.origin.files |= self.trace_folder(&Value::new(path), excluded(call, member.at));
            }
            match archive {
                Some(archive) => self.trace_write(&archive, &data, false),
                None => call.output.origin.add(data.origin),
            }
        } else if !letters.contains('t') && !arguments.has("-t --list") {
            data.origin = call.output.origin;
            data.origin.files |= archive.map_or(0, |archive| self.trace_read(&archive, false));
            if letters.contains('O') || arguments.has("-O --to-stdout") {
                call.output.origin.add(data.origin);
            } else {
                self.trace_write(&Value::new(folder), &data, true);
            }
        }
    }

    /// Fallback for other programs: assumes that they print what they read, and write it to any apparent output file.
    fn trace_program(&mut self, call: &mut Invocation<'_>, name: &str, effects: &[Behavior]) {
        let mut inputs = named_files(call);
        let arguments = &call.arguments;
        let runs_a_script =
            effects.iter().any(|it| matches!(it, Behavior::Shell | Behavior::Interprets { .. }));
        let is_archiver = listed(ARCHIVERS, name, false);
        let mut outputs: Vec<Value> = Vec::new();
        if !call.reads {
            let after_option = |word: &Piece<'_>| {
                let before = word.at.checked_sub(1).map_or("", |at| arguments.all[at].text.as_str());
                listed(OUTPUT_OPTIONS, before, false) || word.whole.text.starts_with("of=")
            };
            let named: Vec<usize> = arguments.values(OUTPUT_OPTIONS).map(|value| value.at).collect();
            let is_output =
                |word: &mut Piece<'_>| named.binary_search(&word.at).is_ok() || after_option(word);
            outputs.extend(inputs.extract_if(.., is_output).map(Piece::to_value));
            if is_archiver && !inputs.is_empty() {
                let archive = inputs.remove(0).to_value();
                // The archiver adds its own extension to an archive name that has none.
                let ending = if name.starts_with("7z") { "7z" } else { name };
                outputs.extend([archive.with_text(format!("{}.{ending}", archive.text)), archive]);
            } else if outputs.is_empty() && (runs_a_script || arguments.program.forms.is_empty()) {
                let is_only_the_script = runs_a_script && inputs.len() < 2;
                outputs.extend(inputs.last().filter(|_| !is_only_the_script).map(|last| last.to_value()));
            }
            for (_, ending) in COMPRESSORS.iter().filter(|(names, _)| listed(names, name, false)) {
                let beside =
                    |text: &str| text.strip_suffix(ending).map_or(format!("{text}{ending}"), str::to_owned);
                outputs.extend(inputs.iter().map(|input| input.whole.with_text(beside(input.text))));
            }
        }
        // `grep -r` and `zip` pass on a whole folder's contents, but `pytest .` does not.
        let is_recursive = call.reads || is_archiver;
        for word in arguments.all {
            call.output.origin.files |= carried_by(word).files;
        }
        for input in inputs {
            call.output.origin.files |= self.trace_read(&input.to_value(), is_recursive);
        }
        if effects.iter().any(|effect| matches!(effect, Behavior::Interprets { .. })) {
            let code = call.code.iter().filter_map(|at| arguments.all.get(*at));
            for file in code.flat_map(|code| opened_files(&code.text)) {
                call.output.origin.files |= self.trace_read(&Value::new(file), false);
            }
        }
        let data = call.output.with_text(UNKNOWN);
        outputs.iter().for_each(|output| self.trace_write(output, &data, false));
        if name == "unzip" && !arguments.has("-l -p") {
            let folder = arguments.values("-d").next().map_or(Value::new("."), Piece::to_value);
            self.trace_write(&folder, &data, true);
        }
    }

    fn note_sent_or_printed(&mut self, files: u64, is_sent: bool) {
        if let Some(tracer) = &mut self.tracer {
            *(if is_sent { &mut tracer.sent } else { &mut tracer.printed }) |= files;
        }
    }

    fn local_file(&mut self, file: &Value) -> Option<ResolvedPath> {
        let is_a_file =
            !matches!(&*file.text, "" | "-") && !is_stream(&file.text) && !file.text.contains("://");
        is_a_file.then(|| self.locate(file)).filter(|place| !place.remote).map(|place| place.path)
    }
}

/// The arguments that may name a file whose contents the program works on.
fn named_files<'a>(call: &Invocation<'a>) -> Vec<Piece<'a>> {
    let (arguments, program) = (&call.arguments, call.arguments.program);
    let is_dd = program.forms.iter().any(|(_, effect)| matches!(effect, Behavior::CopiesBlocks));
    let skipped = match program.operands {
        Operands::Text if !is_dd => usize::MAX,
        Operands::PathsAfterFirst(instead) => usize::from(!arguments.has(instead)),
        _ => 0,
    };
    let are_paths = matches!(program.operands, Operands::Paths | Operands::PathsAfterFirst(_));
    let operands = arguments.operands.iter().skip(skipped).filter(|word| {
        let before = word.at.checked_sub(1).map_or("", |at| arguments.all[at].text.as_str());
        (are_paths || word.whole.is_known()) && !listed(SETTINGS_OPTIONS, before, false)
    });
    let is_text = |name| listed(program.values, name, false) || listed(SETTINGS_OPTIONS, name, false);
    let values =
        arguments.options.iter().filter(|option| !is_text(option.name)).filter_map(|option| option.value);
    let mut files: Vec<Piece<'a>> =
        operands.copied().chain(values.filter(|value| value.whole.is_known())).collect();
    files.retain(|file| call.code.binary_search(&file.at).is_err());
    files.sort_by_key(|file| file.at);
    for file in files.iter_mut().filter(|_| !are_paths) {
        let after_name = file.text.split_once('=').map_or(file.text, |(_, value)| value);
        file.text = attached_file(file.text).unwrap_or(after_name);
    }
    files
}

/// Returns the `--exclude` patterns of `rsync` or `tar` that come before the argument at `end`.
fn excluded(call: &Invocation<'_>, end: usize) -> impl Iterator<Item = String> {
    let arguments = &call.arguments;
    let is_overruled = match &*call.name {
        "rsync" => arguments.has("--include --include-from -f --filter -F --files-from --exclude-from"),
        name if listed(TAPE_ARCHIVERS, name, false) => arguments.has("--anchored --no-wildcards"),
        _ => true,
    };
    // In `rsync`, `!` clears the exclusion list and `+ name` is an inclusion.
    let is_overruled =
        is_overruled || arguments.values("--exclude").any(|it| it.text.starts_with(['!', '+']));
    let names = arguments.values("--exclude").filter(move |name| !is_overruled && name.at < end);
    names.take(MOST_EXCLUDED).map(|name| name.text.to_owned())
}

/// The files that a program's text opens by name, as in `open('notes')` or `readFileSync("notes")`.
fn opened_files(code: &str) -> impl Iterator<Item = &str> {
    code.match_indices('(').filter_map(|(at, _)| {
        let (before, rest) = (&code[..at], &code[at + 1..]);
        OPENS_FILE.iter().find(|function| before.ends_with(**function))?;
        rest.strip_prefix(['\'', '"'])?.split(['\'', '"']).next()
    })
}

/// Returns the origin of a word's text or, for a `<(...)`, of the data that can be read from it.
fn carried_by(word: &Value) -> Origin {
    word.content.as_ref().map_or(word.origin, |content| content.origin)
}

/// The file in `@file`, `name=@file`, `name@file` or `name=<file`.
fn uploaded_file(text: &str) -> Option<&str> {
    let in_form = || {
        text.split_once("=<")
            .or(text.split_once('@').filter(|(name, _)| !name.contains(['=', ':', ' ', '/'])))
    };
    attached_file(text).or_else(|| in_form()?.1.split(';').next())
}

fn signs_in(option: &Opt<'_>) -> bool {
    let header =
        option.value.and_then(|value| value.text.split_once(':')).map(|(name, _)| name.to_lowercase());
    match header.filter(|_| listed("-H --header", option.name, false)) {
        Some(name) => CREDENTIAL_HEADERS.iter().any(|word| name.contains(word)),
        None => listed(CREDENTIAL_OPTIONS, option.name, false) || listed("-b --cookie", option.name, false),
    }
}
