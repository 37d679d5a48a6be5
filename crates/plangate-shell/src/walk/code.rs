//! Text that is run: by a shell, another interpreter or a database.

use super::call::{Invocation, MatchedForm};
use super::inline::is_foreign_code;
use super::places::{is_standard_input, is_url};
use super::{Input, Walker};
use crate::HazardKind::{RemoteCode, Risky};
use crate::UNKNOWN;
use crate::options::Piece;
use crate::pattern::{fits, listed};
use crate::tables::words::SHELL_ESCAPES;
use crate::tables::{Names, Venue};
use crate::value::Value;

impl Walker<'_> {
    fn run_foreign(&mut self, label: &str) {
        self.hazard(RemoteCode, format!("{label} would run downloaded or decoded text"));
    }

    /// Walks `code` as the script of a new shell, and returns its output.
    pub(super) fn run_line(&mut self, label: &str, code: &Value, place: Venue, input: Input<'_>) -> Value {
        self.in_subprocess(place, |walker| walker.run_in_this_shell(label, code, input))
    }

    fn run_in_this_shell(&mut self, label: &str, code: &Value, input: Input<'_>) -> Value {
        self.found.code_arguments.extend(code.index);
        let first = self.found.commands.len();
        let mut output = self.nested(|walker| walker.line(&code.text, input));
        output.origin.credential |= code.origin.credential;
        let mut names = self.found.commands[first..].iter().map(|command| command.name());
        if code.origin.foreign {
            self.run_foreign(label);
        } else if code.origin.computed && names.any(|name| name.contains(UNKNOWN)) {
            self.hazard(Risky, format!("{label} would run computed text, which hides what runs"));
        }
        output
    }

    /// Walks the known `content` of a file that is being executed.
    pub(super) fn run_file(&mut self, label: &str, content: &Value, input: Input<'_>) {
        let first_line = content.text.lines().next().unwrap_or_default();
        if content.origin.foreign {
            self.run_foreign(label);
        } else if first_line.starts_with("#!") && !first_line.contains("sh") {
            self.follow_calls(first_line, &content.text);
        } else if !first_line.starts_with(UNKNOWN) {
            self.run_line(label, content, Venue::Here, input);
        }
    }

    pub(super) fn run_piece(&mut self, call: &mut Invocation<'_>, code: Piece<'_>, place: Venue) {
        call.code.push(code.at);
        call.output = self.run_line(&call.label(""), &code.to_value(), place, call.input);
    }

    pub(super) fn run_options(&mut self, call: &mut Invocation<'_>, options: Names, place: Venue) {
        for code in call.arguments.values(options).collect::<Vec<_>>() {
            self.run_piece(call, code, place);
        }
    }

    pub(super) fn run_settings(&mut self, call: &mut Invocation<'_>, options: Names, keys: Names) {
        for setting in call.arguments.values(options).collect::<Vec<_>>() {
            let Some((key, text)) = setting.text.split_once(['=', ' ']) else { continue };
            let is_git_alias = key.starts_with("alias.") && !text.starts_with('!');
            if !is_git_alias && keys.split(' ').any(|wanted| fits(wanted, '*', &key.to_ascii_lowercase())) {
                self.run_piece(call, Piece { text: text.trim_start_matches('!'), ..setting }, Venue::Here);
            }
        }
    }

    pub(super) fn run_rest(&mut self, call: &mut Invocation<'_>, options: Names) {
        let Some(start) = call.arguments.named(options).next().map(|option| option.at + 1) else { return };
        let words = &call.arguments.all[start..];
        if matches!(words, [only] if only.text == "-") {
            return self.run_input(call, Venue::Here);
        }
        call.code.extend(start..call.arguments.all.len());
        self.found.code_arguments.extend(words.iter().filter_map(|word| word.index));
        call.output = self.run_line(&call.label(""), &Value::joined(words), Venue::Here, call.input);
    }

    pub(super) fn run_input(&mut self, call: &mut Invocation<'_>, place: Venue) {
        if let Some(script) = call.input {
            call.output = self.run_line(&call.label(""), script, place, None);
        }
    }

    pub(super) fn shell(&mut self, call: &mut Invocation<'_>) {
        let operands = call.arguments.operands.clone();
        let settings = operands.iter().take_while(|operand| operand.text.starts_with('+')).count();
        match &operands[settings..] {
            [script, parameters @ ..] if call.arguments.has("-c --command") => {
                call.transparent = true;
                self.in_subprocess(Venue::Here, |walker| {
                    walker.bind_parameters(parameters);
                    walker.run_piece(call, *script, Venue::Here);
                });
            }
            [file, ..] if !call.arguments.has("-s") && !is_standard_input(file.text) => {
                self.run_script_file(call, file.whole);
            }
            _ => self.run_input(call, Venue::Here),
        }
    }

    fn bind_parameters(&mut self, parameters: &[Piece<'_>]) {
        for (number, parameter) in parameters.iter().enumerate().take(10) {
            self.bind(&number.to_string(), parameter.to_value());
        }
        self.bind("@", Value::joined(parameters.iter().skip(1).map(|parameter| parameter.whole)));
    }

    fn run_script_file(&mut self, call: &Invocation<'_>, file: &Value) {
        self.found.code_arguments.extend(file.index);
        if let Some(content) = self.content_of_script(file) {
            self.run_file(&call.label(""), &content, call.input);
        }
    }

    pub(super) fn source(&mut self, call: &mut Invocation<'_>) {
        match call.arguments.operands.first().copied() {
            Some(file) if is_standard_input(file.text) => self.run_input(call, Venue::Here),
            Some(file) => self.run_script_file(call, file.whole),
            None => {}
        }
    }

    /// `eval`, and PowerShell's `Invoke-Expression`, which also takes its text from a pipe.
    pub(super) fn evaluate(&mut self, call: &mut Invocation<'_>) {
        let words = call.arguments.all;
        let code = call.input.filter(|_| words.is_empty()).cloned().unwrap_or_else(|| Value::joined(words));
        self.found.code_arguments.extend(words.iter().filter_map(|word| word.index));
        if code.origin.setup && !code.origin.foreign && code.text.strip_prefix(UNKNOWN) == Some("") {
            return;
        }
        let (label, known) = (call.label(""), self.found.hazards.len());
        call.output = self.run_in_this_shell(&label, &code, call.input);
        if self.found.hazards.len() == known
            && !self.found.hazards.last().is_some_and(|last| last.kind == RemoteCode)
        {
            self.hazard(Risky, format!("{label} hides what it runs"));
        }
    }

    pub(super) fn interpret(
        &mut self,
        call: &mut Invocation<'_>,
        form: MatchedForm<'_>,
        code: Names,
        other: Names,
    ) {
        let position = |names| call.arguments.named(names).next().map_or(usize::MAX, |option| option.at);
        let pieces: Vec<_> = call.arguments.values(code).collect();
        let is_foreign = if position(other) < position(code) {
            let chosen = call.arguments.values(other).next();
            self.found.code_arguments.extend(chosen.and_then(|piece| piece.whole.index));
            chosen.is_some_and(|file| self.is_foreign_file(&file.to_value()))
        } else if !pieces.is_empty() {
            call.code.extend(pieces.iter().map(|piece| piece.at));
            self.found.code_arguments.extend(pieces.iter().filter_map(|piece| piece.whole.index));
            pieces.iter().for_each(|piece| self.follow_calls(&call.name, piece.text));
            pieces.iter().any(|piece| is_foreign_code(piece.whole, call.input))
        } else if let Some(file) =
            form.operands.first().filter(|file| !file.text.starts_with('-') && !is_standard_input(file.text))
        {
            self.found.code_arguments.extend(file.whole.index);
            let script = self.content_of_script(file.whole);
            script.iter().for_each(|script| self.follow_calls(&call.name, &script.text));
            self.is_foreign_file(file.whole)
        } else {
            self.follow_calls(&call.name, call.input.map_or("", |code| &code.text));
            call.input.is_some_and(|code| is_foreign_code(code, None))
        };
        if is_foreign {
            self.run_foreign(&call.label(""));
        }
    }

    pub(super) fn interpret_operand(&mut self, call: &Invocation<'_>, form: MatchedForm<'_>) {
        if let Some(code) = form.operands.first() {
            self.found.code_arguments.extend(code.whole.index);
            self.follow_calls(&call.name, code.text);
        }
    }

    /// Scans the raw arguments for code, because `options` belong to the script and the interpreter's row does
    /// not parse them.
    pub(super) fn interpret_rest(&mut self, call: &Invocation<'_>, options: Names) {
        let words = call.arguments.all;
        let is_one = |text: &str| listed(options, text, false);
        let after = words.windows(2).filter(|pair| is_one(&pair[0].text)).map(|pair| &*pair[1].text);
        let attached =
            words.iter().filter_map(|word| word.text.split_once('=')).filter(|(name, _)| is_one(name));
        for code in after.chain(attached.map(|(_, code)| code)).chain(call.input.map(|input| &*input.text)) {
            self.follow_calls(&call.name, code);
        }
    }

    fn is_foreign_file(&mut self, file: &Value) -> bool {
        is_url(&file.text) || self.content_of(file).is_some_and(|content| content.origin.foreign)
    }

    pub(super) fn query(&mut self, call: &mut Invocation<'_>, options: Names, operands: &[Piece<'_>]) {
        let pieces: Vec<_> = call.arguments.values(options).chain(operands.iter().copied()).collect();
        call.code.extend(pieces.iter().map(|piece| piece.at));
        let input = call.input.filter(|input| pieces.is_empty() && !input.text.starts_with(UNKNOWN));
        for script in pieces.iter().map(|piece| piece.to_value()).chain(input.cloned()) {
            self.found.code_arguments.extend(script.index);
            // A line that starts with `\`, or with `.` and a letter, is for the client itself.
            let is_for_client =
                |line: &&str| matches!(line.trim_start().as_bytes(), [b'\\', ..] | [b'.', b'a'..=b'z', ..]);
            let (for_client, sql): (Vec<_>, Vec<_>) = script.text.lines().partition(is_for_client);
            for line in for_client {
                if let Some(code) =
                    SHELL_ESCAPES.iter().find_map(|escape| line.trim_start().strip_prefix(escape))
                {
                    self.run_line(&call.label(""), &script.with_text(code), Venue::Here, None);
                }
            }
            let sql = sql.join("\n");
            self.found.sql.extend((!sql.trim().is_empty()).then_some(sql));
        }
    }
}
