//! Follows text through output, files and variables.

use super::Walker;
use super::call::{Invocation, MatchedForm};
use super::expand::is_secret_name;
use super::places::{is_socket, is_stream, split_host};
use crate::options::Piece;
use crate::syntax::unescape;
use crate::tables::words::{CREDENTIAL_OPTIONS, PROGRAM_FOLDERS};
use crate::tables::{ArgumentPattern, KnownOutput, Names};
use crate::value::Value;
use crate::{PathArgument, UNKNOWN};

fn last_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

impl Invocation<'_> {
    pub(super) fn print_variables(&mut self, form: MatchedForm<'_>) {
        let is_secret = |name: &Piece<'_>| is_secret_name(name.text) || !name.whole.is_known();
        self.output.origin.credential |= form.operands.is_empty() || form.operands.iter().any(is_secret);
    }
}

impl Walker<'_> {
    /// Returns the contents of `file`, if the line itself determines them.
    pub(super) fn content_of(&mut self, file: &Value) -> Option<Value> {
        let content = if is_socket(&file.text) {
            Value::foreign()
        } else if let Some(content) = &file.content {
            Value::clone(content)
        } else if self.files.is_empty() && self.unpacked.is_empty() {
            return None;
        } else {
            let place = self.locate(file);
            self.budget.spend(self.unpacked.len() * place.path.as_str().len());
            let holds_it =
                |folder: &PathArgument| folder.remote == place.remote && place.path.is_within(&folder.path);
            self.files
                .get(&place)
                .cloned()
                .or_else(|| self.unpacked.iter().any(holds_it).then(Value::foreign))?
        };
        self.budget.spend(content.text.len()).then_some(content)
    }

    /// As [`Self::content_of`], for a file that is run, and that may have been written before this line.
    pub(super) fn content_of_script(&mut self, file: &Value) -> Option<Value> {
        let (place, background) = (self.locate(file), self.background);
        self.run.push(place.path.clone());
        self.content_of(file).or_else(|| {
            let text = background.script(Some(&place.path).filter(|_| !place.remote)?)?;
            let text = text.inspect_err(|why| self.doubt(why, true)).ok()?;
            // A script that runs itself is followed once.
            self.scripts.insert(place.path).then(|| {
                self.budget.extend(text.len());
                Value::new(text)
            })
        })
    }

    /// As [`Self::content_of_script`], for a program that may be found on the search path.
    pub(super) fn content_of_program(&mut self, program: &Value) -> Option<Value> {
        if program.text.contains(['/', '\\', '.']) {
            return self.content_of_script(program);
        }
        if self.files.is_empty() {
            return None;
        }
        PROGRAM_FOLDERS.iter().chain(&["~/bin", "~/.local/bin"]).find_map(|folder| {
            let place = self.locate(&Value::new(format!("{folder}/{}", program.text)));
            self.files.get(&place).filter(|content| self.budget.spend(content.text.len())).cloned()
        })
    }

    /// Notes that `writer` puts `content` in `file`.
    pub(super) fn write(&mut self, writer: &str, file: &Value, content: &Value) {
        self.trace_write(file, content, false);
        self.found.sends_data |= is_socket(&file.text);
        self.found.returns_credentials |= content.origin.credential && file.text != "/dev/null";
        if is_stream(&file.text) && !is_socket(&file.text) || !self.budget.spend(content.text.len()) {
            return;
        }
        self.found.only_reads = false;
        let place = self.locate(file);
        self.judge_write(writer, &place.path);
        // The write may append, so the file's earlier contents are kept.
        self.files.entry(place).or_default().append(content);
    }

    /// Taints a command's output with the origins of the files in its arguments.
    pub(super) fn inherit_origins(&mut self, call: &mut Invocation<'_>) {
        for argument in call.arguments.all {
            if let Some(content) = self.content_of(argument) {
                call.output.origin.add(content.origin);
            }
        }
    }

    pub(super) fn send(&mut self, call: &Invocation<'_>) {
        self.found.sends_data = true;
        let proper: Vec<_> = call.arguments.values(CREDENTIAL_OPTIONS).map(|value| value.at).collect();
        let mut arguments = call.arguments.all.iter().enumerate();
        self.found.returns_credentials |= call.output.origin.credential
            || arguments
                .any(|(at, argument)| argument.origin.credential && proper.binary_search(&at).is_err());
    }

    pub(super) fn save(
        &mut self,
        call: &Invocation<'_>,
        file: Names,
        folder: Names,
        by_name: Option<ArgumentPattern>,
    ) {
        let mut names: Vec<_> = call.arguments.values(file).map(|name| name.text).collect();
        let named_it = !names.is_empty();
        if names.is_empty() && by_name.is_some_and(|pattern| call.arguments.matches(pattern)) {
            let urls = call.arguments.operands.iter().filter_map(|url| url.text.split(['?', '#']).next());
            names.extend(urls.map(last_name).map(|name| if name.is_empty() { "index.html" } else { name }));
        }
        let folder = call.arguments.values(folder).next();
        for name in names.into_iter().filter(|name| !matches!(*name, "" | "-")) {
            let path = folder.map_or_else(|| name.to_owned(), |folder| format!("{}/{name}", folder.text));
            let file = Value::new(path);
            let place = self.locate(&file);
            // Without an explicit name, downloaders other than `curl` may pick a new name and keep the old file.
            if call.name == "curl" || named_it {
                self.note_overwritten(&place);
                self.note_own_file(place);
            }
            self.write(&call.label(""), &file, &call.output);
        }
    }

    /// Records where a downloaded archive is unpacked: in the folder that an option names, else in one named after it.
    pub(super) fn unpack(&mut self, call: &Invocation<'_>, folder: Names) {
        if !call.output.origin.foreign {
            return;
        }
        let named =
            call.arguments.values(folder).next().map(|folder| folder.text).filter(|folder| *folder != ".");
        for argument in call.arguments.all {
            let stem = argument.text.rsplit_once('.').map(|(stem, _)| stem.trim_end_matches(".tar"));
            let stem = stem.filter(|stem| !matches!(last_name(stem), "" | "." | ".."));
            if let Some(folder) = named.or(stem) {
                let place = self.locate(&Value::new(folder));
                self.unpacked.push(place);
            }
        }
    }

    pub(super) fn decode(&mut self, call: &mut Invocation<'_>) {
        call.output.origin.foreign = true;
        for file in call.arguments.values("-o -out --output") {
            self.write(&call.label(""), &file.to_value(), &call.output);
        }
    }

    pub(super) fn tee(&mut self, call: &mut Invocation<'_>, form: MatchedForm<'_>) {
        call.output = call.input.cloned().unwrap_or_else(Value::computed);
        for file in form.operands {
            if call.name == "tee" && !call.arguments.has("-a --append") {
                self.overwrite("`tee`", file.whole, &call.output);
            }
            self.write(&call.label(""), file.whole, &call.output);
        }
    }

    pub(super) fn copy(&mut self, call: &mut Invocation<'_>, form: MatchedForm<'_>) {
        let Some((target, sources)) = call.target_and_sources(form.operands).filter(|_| !call.is_dry_run())
        else {
            return;
        };
        let whole = &target.to_value();
        if matches!(sources, [source] if source.text == "/dev/null") && call.name == "cp" {
            self.overwrite("`cp`", whole, &Value::default());
        } else if !call.arguments.has("-n -i -b --no-clobber --interactive --backup")
            && split_host(target.text).is_none()
        {
            let place = self.locate(whole);
            self.note_overwritten(&place);
        }
        for source in sources {
            let mut content = self.content_of(source.whole).unwrap_or_else(|| Value::new(UNKNOWN));
            if source.text.contains("://") || split_host(source.text).is_some() {
                content.origin.foreign = true;
                call.output.origin.foreign = true;
                self.found.returns_untrusted = true;
            }
            self.write(&call.label(""), whole, &content);
            if content.origin.foreign || content.is_known() {
                let inside = Value::new(format!("{}/{}", target.text, last_name(source.text)));
                self.write(&call.label(""), &inside, &content);
            }
        }
        if target.text.contains("://") || split_host(target.text).is_some() {
            self.send(call);
        }
    }

    pub(super) fn copy_blocks(&mut self, call: &mut Invocation<'_>, form: MatchedForm<'_>) {
        let file = |key| {
            form.operands.iter().find_map(|word| Some(word.whole.with_text(word.text.strip_prefix(key)?)))
        };
        if let Some(source) = file("if=") {
            self.note_path(&source);
            call.output.origin.add(self.content_of(&source).unwrap_or_default().origin);
        }
        if let Some(target) = file("of=") {
            self.note_path(&target);
            self.write(&call.label(""), &target, &call.output);
        }
    }

    pub(super) fn assign_input(&mut self, call: &Invocation<'_>, form: MatchedForm<'_>) {
        let one_line = call.input.filter(|input| form.operands.len() == 1 && input.text.lines().count() == 1);
        let value = one_line.map_or_else(|| call.output.clone(), |line| line.with_text(line.text.trim()));
        for name in form.operands.iter().copied().chain(call.arguments.values("-v -a")) {
            self.bind(name.text, value.clone());
        }
    }

    pub(super) fn print(&mut self, call: &mut Invocation<'_>, output: KnownOutput, form: MatchedForm<'_>) {
        let operands = || form.operands.iter().map(|operand| operand.whole);
        call.output = match output {
            KnownOutput::Operands | KnownOutput::Formatted => {
                let mut printed = Value::joined(operands());
                if matches!(output, KnownOutput::Formatted) {
                    printed.text = formatted(form.operands);
                }
                if matches!(output, KnownOutput::Formatted) || call.arguments.has("-e") {
                    // Hex escapes hide text as well as base64 does, so treat the result as decoded.
                    printed.origin.foreign |= printed.text.matches(r"\x").count() > 3;
                    printed.text = unescape(&printed.text);
                }
                printed.text.push('\n');
                printed.origin.credential |= printed.origin.secret_variable;
                printed
            }
            KnownOutput::Contents => match form.operands {
                [] => call.input.cloned(),
                [file] if file.text == "-" => call.input.cloned(),
                [file] if file.text == "/dev/null" => Some(Value::default()),
                [file] => self.content_of(file.whole),
                _ => Some(call.output.clone()),
            }
            .unwrap_or_else(|| Value::new(UNKNOWN)),
            KnownOutput::Nothing => Value::default(),
            KnownOutput::Folder => Value::new(self.scope.world.cwd.as_str()),
            KnownOutput::ProgramPath => Value::new(format!("/usr/bin/{}", Value::joined(operands()).text)),
            KnownOutput::TemporaryPath => Value::new(format!("/tmp/tmp.{UNKNOWN}")),
        };
    }
}

/// Approximates the output of `printf`, treating every conversion as `%s`.
fn formatted(operands: &[Piece<'_>]) -> String {
    let mut values = operands.iter().map(|operand| operand.text);
    let mut pieces = values.next().unwrap_or_default().split('%');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        text.push_str(values.next().unwrap_or_default());
        text.push_str(
            piece.split_once(|letter: char| letter.is_ascii_alphabetic()).map_or(piece, |(_, rest)| rest),
        );
    }
    values.fold(text, |text, value| text + "\n" + value)
}
