//! Analyses one command: looks up its table row, and applies the behaviour of each matching form.

use super::grammar::prints_setup;
use super::{Input, Walker};
use crate::command::{is_installed, program_name};
use crate::options::{Arguments, Piece};
use crate::tables::{self, ArgumentPattern, Behavior, Grammar, Venue, words::DRY_RUN};
use crate::value::Value;
use crate::{Declared, HazardKind, ShellCommand, UNKNOWN};

/// The state of one command while its behaviours are applied.
pub(super) struct Invocation<'a> {
    /// The program's name, with the subcommands that led to this row.
    pub name: String,
    /// Its own arguments, without those of a command that it wraps.
    pub arguments: Arguments<'a>,
    pub input: Input<'a>,
    pub output: Value,
    pub reads: bool,
    pub transparent: bool,
    /// Whether the policy declares this command's effect.
    pub is_declared: bool,
    /// The positions of the arguments that are code, and so neither paths nor URLs.
    pub code: Vec<usize>,
}

/// A table form that matched the command.
#[derive(Clone, Copy)]
pub(super) struct MatchedForm<'a> {
    pub pattern: ArgumentPattern,
    /// The operands left after those that the pattern consumed.
    pub operands: &'a [Piece<'a>],
}

impl<'a> Invocation<'a> {
    /// Splits the `operands` of a copy or a move into its target and its sources. `-t` may name the target.
    pub fn target_and_sources<'b>(&self, operands: &'b [Piece<'b>]) -> Option<(Piece<'b>, &'b [Piece<'b>])>
    where
        'a: 'b,
    {
        let folder = self.arguments.values("-t --target-directory").next();
        folder.map(|folder| (folder, operands)).or(operands.split_last().map(|(last, rest)| (*last, rest)))
    }

    /// The command's name for messages, with the subcommands and options that matched `pattern`.
    pub fn label(&self, pattern: &str) -> String {
        let words = std::iter::once(self.name.as_str()).chain(self.arguments.words_for(pattern));
        format!("`{}`", words.collect::<Vec<_>>().join(" "))
    }

    /// Whether the command matches its row's own dry-run pattern.
    pub fn is_dry_run(&self) -> bool {
        self.arguments.program.dry_run.is_some_and(|pattern| self.arguments.matches(pattern))
    }

    /// Whether this is a dry run or a request for help, by the row's own pattern or a common option.
    pub fn only_shows(&self) -> bool {
        self.is_dry_run() || self.arguments.matches(DRY_RUN)
    }
}

impl Walker<'_> {
    /// Walks a program and its arguments, and returns its output.
    pub(super) fn call(&mut self, words: &[Value], input: Input<'_>) -> Value {
        let Some((program, rest)) = words.split_first() else { return Value::default() };
        if !self.budget.spend(words.iter().map(|word| word.text.len() + 4).sum()) {
            return Value::computed();
        }
        let position = self.found.commands.len();
        let lookup_overridden = self.scope.lookup_overridden;
        let written = program.text.clone();
        self.found.commands.push(ShellCommand {
            written,
            arguments: rest.to_vec(),
            transparent: false,
            reads: false,
            lookup_overridden,
        });
        self.found.code_arguments.extend(program.index);
        self.judge_program(program, input);

        let name = program_name(&program.text);
        let mut output = Value::computed();
        output.origin.add(input.map(|input| input.origin).unwrap_or_default());
        let (row, grammar) = tables::look_up(name);
        let (arguments, declared) =
            (Arguments::new(row, rest), self.background.declared(&self.found.commands[position]));
        let is_usual = is_installed(&program.text) && !lookup_overridden;
        output.origin.setup = is_usual && prints_setup(name, grammar, rest);
        let (name, hazards) = (name.chars().take(40).collect(), self.found.hazards.len());
        let mut call = Invocation {
            name,
            arguments,
            input,
            output,
            reads: false,
            transparent: false,
            is_declared: declared.is_some(),
            code: Vec::new(),
        };
        self.descend_to_subcommand(&mut call);
        self.apply_forms(&mut call);
        let is_unexplained =
            self.found.hazards.len() == hazards && self.found.commands.len() == position + 1 && !call.reads;
        match (declared, self.call_function(words, input), grammar) {
            (Some(Declared::Destroys), ..) if !call.only_shows() => self.hazard(
                HazardKind::Risky,
                format!("the policy says that this `{}` is destructive", call.name),
            ),
            (Some(declared), ..) => call.reads = declared == Declared::Reads,
            (_, Some(output), _) => call.output = output,
            (_, _, Some(Grammar::Git)) if call.name != "git" => {}
            (_, _, Some(grammar)) if is_unexplained && !call.only_shows() => {
                self.judge_by_grammar(&call, grammar)
            }
            _ => {}
        }

        let lists_credentials = call.output.origin.credential && self.found.commands.len() == position + 1;
        self.found.commands[position].transparent = call.transparent && is_usual && !lists_credentials;
        self.found.commands[position].reads = call.reads;
        self.found.only_reads &=
            (call.reads || call.transparent) && (is_usual || call.is_declared && !lookup_overridden);
        call.output
    }

    fn judge_program(&mut self, program: &Value, input: Input<'_>) {
        let name = program_name(&program.text);
        let is_computed =
            program.origin.computed && (name.contains(UNKNOWN) || name.len() == program.text.len());
        let is_glob = name.contains(['*', '?']) || name.len() > 2 && name.contains('[') && name.contains(']');
        if program.origin.foreign && name.starts_with(UNKNOWN) {
            self.hazard(
                HazardKind::RemoteCode,
                "downloaded or decoded text would be run as a command".to_owned(),
            );
        } else if is_computed || is_glob {
            self.hazard(
                HazardKind::Risky,
                "the program's name is computed, which hides what runs".to_owned(),
            );
        }
        if is_glob && let Some(command) = self.found.commands.last_mut() {
            command.written = UNKNOWN.into();
        }
        if let Some(content) = self.content_of_program(program) {
            self.run_file("the command", &content, input);
        }
    }

    fn descend_to_subcommand(&mut self, call: &mut Invocation<'_>) {
        while let Some((pattern, used, row)) =
            call.arguments.program.forms.iter().find_map(|&(pattern, effect)| match effect {
                Behavior::Continues(row) => Some((pattern, call.arguments.matching(pattern)?, row)),
                _ => None,
            })
        {
            let start = call.arguments.operands[..used].last().map_or(0, |last| last.at + 1);
            let (own, rest) = call.arguments.all.split_at(start);
            call.name = call.label(pattern).trim_matches('`').to_owned();
            call.arguments = Arguments::new(call.arguments.program, own);
            self.note_places(call);
            call.arguments = Arguments::new(row, rest);
        }
    }

    fn apply_forms(&mut self, call: &mut Invocation<'_>) {
        let wrapped = call.split_off_wrapped();
        let folder = self.scope.world.cwd.clone();
        let (mut works_elsewhere, noted) = (false, self.found.paths.len());
        let operands = call.arguments.operands.clone();
        self.inherit_origins(call);
        for &(pattern, effect) in call.arguments.program.forms {
            if let Some(used) = call.arguments.matching(pattern) {
                works_elsewhere |= matches!(effect, Behavior::WorksIn(_));
                self.apply(effect, call, MatchedForm { pattern, operands: &operands[used..] });
            }
        }
        self.note_places(call);
        if !call.reads {
            self.found.changed.extend(
                self.found.paths[noted..]
                    .iter()
                    .filter(|found| !found.remote)
                    .map(|found| found.path.clone()),
            );
        }
        self.trace_call(call);
        if let Some((inner, words)) = wrapped {
            self.run_wrapped(call, inner, words);
        }
        if works_elsewhere {
            self.scope.world.cwd = folder;
        }
    }

    fn apply(&mut self, effect: Behavior, call: &mut Invocation<'_>, form: MatchedForm<'_>) {
        match effect {
            Behavior::Reads => call.reads = true,
            Behavior::Transparent => call.transparent = true,
            Behavior::Sends => self.send(call),
            Behavior::Connects(address) => self.note_hosts_in_operands(form, 1, address),
            Behavior::ConnectsToAll(address) => self.note_hosts_in_operands(form, usize::MAX, address),
            Behavior::Downloads => {
                self.found.returns_untrusted = true;
                call.output.origin.foreign = true;
            }
            Behavior::Saves { file, folder, by_name } => self.save(call, file, folder, by_name),
            Behavior::Unpacks(folder) => self.unpack(call, folder),
            Behavior::Decodes => self.decode(call),
            Behavior::PrintsCredentials => call.output.origin.credential = true,
            Behavior::PrintsVariables => call.print_variables(form),
            Behavior::Prints(output) => self.print(call, output, form),

            Behavior::Risky(harm) => self.report(call, form, HazardKind::Risky, harm),
            Behavior::Destructive(harm) => self.report(call, form, HazardKind::Destructive, harm),
            Behavior::RemoteCode(harm) => self.report(call, form, HazardKind::RemoteCode, harm),
            Behavior::Removes { recursive } => self.remove(call, form, recursive),
            Behavior::Formats => self.format(call, form),
            Behavior::Tees => self.tee(call, form),
            Behavior::Copies => self.copy(call, form),
            Behavior::Moves => self.relocate(call, form),
            Behavior::Mirrors => self.mirror(call, form),
            Behavior::CopiesBlocks => self.copy_blocks(call, form),
            Behavior::SetsMode => self.set_mode(call, form),
            Behavior::Reassigns => self.reassign(call, form),
            Behavior::Mounts(options) => self.mount(call, options),
            Behavior::Finds => self.find(call),
            Behavior::MakesFolders => self.make_folders(call, form),
            Behavior::ChecksOut => self.check_out(call, form),
            Behavior::Patches => self.patch(call),
            Behavior::Schedules => self.schedule(call, form),
            Behavior::StopsAtFailure => self.scope.folder.stops_at_failure = true,

            Behavior::Continues(_) | Behavior::Runs(_) => {}
            Behavior::RunsOption(options, place) => self.run_options(call, options, place),
            Behavior::RunsSetting { options, keys } => self.run_settings(call, options, keys),
            Behavior::RunsRest(options) => self.run_rest(call, options),
            Behavior::RunsOperand => {
                form.operands.iter().take(1).for_each(|&line| self.run_piece(call, line, Venue::Here))
            }
            Behavior::Traps => {
                call.code.extend(form.operands.first().map(|code| code.at));
                form.operands.iter().take(1).for_each(|code| self.set_trap(code.to_value()));
            }
            Behavior::RunsInput => self.run_input(call, Venue::Here),
            Behavior::Shell => self.shell(call),
            Behavior::Interprets { code, other } => self.interpret(call, form, code, other),
            Behavior::InterpretsOperand => self.interpret_operand(call, form),
            Behavior::InterpretsRest(options) => self.interpret_rest(call, options),
            Behavior::Evaluates => self.evaluate(call),
            Behavior::Sources => self.source(call),
            Behavior::Queries(options) => self.query(call, options, &[]),
            Behavior::QueriesOperands(options) => self.query(call, options, form.operands),

            Behavior::ChangesFolder => self.change_folder(call, form),
            Behavior::WorksIn(options) => self.work_in(call, options),
            Behavior::Declares => form.operands.iter().for_each(|operand| self.declare(operand.whole)),
            Behavior::Assigns => self.assign_input(call, form),
        }
    }
}
