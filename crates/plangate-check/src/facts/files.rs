//! Traces where file contents flow in a call: exactly for built-in tools, and guessed from names for the others.

use plangate_shell::{FileSource, FileTrace, FileWrite, ResolvedPath, Transfer};

use super::field::{Field, Position};
use super::{CallFacts, UNKNOWN};
use crate::base::tables::{COPYING_WORDS, Class, DESTINATION_WORDS, WORKING_FOLDER_KEYS};
use crate::base::words::holds_phrase;
use crate::{BuiltIn, FileCall, ParameterRole, ShellCall};

impl CallFacts<'_> {
    /// Returns a trace for each command and each parameter that names a file. Empty traces are omitted.
    pub fn file_traces(&self) -> Vec<(Position, FileTrace)> {
        let mut traces = Vec::new();
        match self.form() {
            Some(BuiltIn::File(call)) => {
                let place = self.fields.all.iter().find(|field| self.fields.pointer(field.place) == "/path");
                let world = self.of.checker.world();
                let exact = trace_own(call, |path| world.resolve_file(path));
                // Paths in commands and other tools are parsed with `\` as a separator, so trace that spelling too.
                let loose = trace_own(call, |path| world.resolve(path));
                let loose = (loose != exact).then(|| FileTrace { replaced: Vec::new(), ..loose });
                traces
                    .extend(loose.into_iter().chain([exact]).filter_map(|trace| Some((place?.place, trace))));
            }
            Some(BuiltIn::Http(_)) if self.tool.is_own() => {}
            _ => {
                self.each_command(|place, command, world| {
                    traces.push((
                        place,
                        match command {
                            ShellCall::Line(line) => plangate_shell::trace_line(line, world),
                            ShellCall::Argv(words) => plangate_shell::trace_argv(&as_strs(words), world),
                        },
                    ));
                });
                // Only plangate's own shell is known to run on this machine and to report a failure.
                if self.form().is_none() {
                    traces.iter_mut().for_each(|(_, trace)| trace.replaced.clear());
                }
                self.trace_parameters(&mut traces);
            }
        }
        traces.retain(|(_, trace)| *trace != FileTrace::default());
        traces
    }

    /// Traces the file parameters of an external tool. It may append, or work on another machine, so it never counts as
    /// replacing a file.
    fn trace_parameters(&self, traces: &mut Vec<(Position, FileTrace)>) {
        let files = self.named_files();
        let source = |path: &ResolvedPath, is_recursive| FileSource::new(path.clone(), is_recursive);
        let (is_download, is_sending) =
            (self.tool.says(Class::Downloads), self.effect.sends_data && !self.is_read());
        let is_target = |field: &Field<'_>| {
            is_download || !is_sending && DESTINATION_WORDS.iter().any(|word| holds_phrase(field.key, word))
        };
        let (targets, sources): (Vec<_>, Vec<_>) = files.iter().partition(|(field, _)| is_target(field));
        let copies =
            !targets.is_empty() && COPYING_WORDS.iter().any(|word| holds_phrase(self.tool.name(), word));
        for (field, path) in &sources {
            let mut trace = FileTrace::default();
            if is_sending {
                trace.sent.push(source(path, true));
            } else if self.opens_files() || !self.is_read() && !copies {
                trace.printed.push(source(path, false));
            }
            if targets.is_empty() && !self.is_read() && !is_sending {
                trace.transfers.push(write(path.clone(), Vec::new()));
            }
            traces.push((field.place, trace));
        }
        // Route all sources into the first target, and that into the others, to avoid sources × targets transfers.
        let Some(((field, first), others)) = targets.split_first() else { return };
        let sources = sources.iter().map(|(_, path)| path);
        let mut transfers = if copies {
            sources.map(|from| Transfer::Copy { from: from.clone(), to: first.clone() }).collect()
        } else {
            vec![write(first.clone(), sources.map(|path| source(path, true)).collect())]
        };
        transfers.extend(others.iter().map(|(_, to)| Transfer::Copy { from: first.clone(), to: to.clone() }));
        traces.push((field.place, FileTrace { transfers, ..FileTrace::default() }));
    }

    /// The fields that name a file to send without looking like a path, as in `attachments: [notes.txt]`.
    pub fn attachments(&self) -> impl Iterator<Item = &Field<'_>> {
        let fields = if self.effect.sends_data && !self.is_read() { &self.fields.all[..] } else { &[] };
        fields.iter().filter(|field| {
            let is_a_source = field.name.ends_with(Class::MayBePath) && field.name.has(Class::Sender);
            let is_named = field.name.ends_with(Class::Attachment) || is_a_source || field.key == "upload";
            is_named && field.role == ParameterRole::Plain && field.value.is_string()
        })
    }

    /// The parameters that name local files, except settings such as a key file or the working directory.
    fn named_files(&self) -> Vec<(&Field<'_>, ResolvedPath)> {
        let is_setting = |field: &Field<'_>| {
            field.name.has_any(&[Class::KeyFile, Class::Credential])
                || WORKING_FOLDER_KEYS.contains(&field.key)
        };
        let paths =
            self.paths.iter().filter_map(|found| Some((self.field_at(found.place)?, found.path.clone())));
        let mut files: Vec<_> = paths
            .filter(|(field, _)| matches!(field.role, ParameterRole::Path | ParameterRole::Url))
            .collect();
        let world = self.of.checker.world();
        files.extend(self.attachments().map(|field| (field, world.resolve(&field.text()))));
        files.retain(|(field, _)| !is_setting(field));
        files
    }
}

fn trace_own(call: FileCall<'_>, resolve: impl Fn(&str) -> ResolvedPath) -> FileTrace {
    let path = resolve(call.path());
    let mut trace = FileTrace::default();
    match call {
        FileCall::Read { .. } => trace.printed.push(FileSource::new(path, false)),
        FileCall::List { .. } => {}
        FileCall::Write { .. } => {
            trace.transfers.push(write(path.clone(), Vec::new()));
            trace.replaced.push(path);
        }
        FileCall::Move { to, .. } => {
            let to = resolve(to);
            trace.transfers.push(Transfer::Copy { from: path.clone(), to: to.clone() });
            trace.replaced.extend([path, to]);
        }
        FileCall::Delete { .. } => trace.replaced.push(path),
    }
    trace
}

/// A write that may contain any of the call's inputs, and any credential or untrusted text that the call obtains.
fn write(to: ResolvedPath, from: Vec<FileSource>) -> Transfer {
    let (may_be_folder, text) = (!from.is_empty(), UNKNOWN.to_string());
    Transfer::Write(FileWrite { to, may_be_folder, from, text, is_credential: true, is_foreign: true })
}

pub(super) fn as_strs<'w>(words: &'w [std::borrow::Cow<'_, str>]) -> Vec<&'w str> {
    words.iter().map(AsRef::as_ref).collect()
}
