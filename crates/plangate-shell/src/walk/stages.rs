//! Sequences, pipes, compound commands and redirections.

use super::expand::assigned_name;
use super::inline::{fetches_and_runs, identifiers};
use super::places::is_socket;
use super::{Input, Walker};
use crate::HazardKind::{RemoteCode, Risky};
use crate::pattern::listed;
use crate::syntax::{Body, Connector, Part, PipelineStage, RedirectKind, Script, Word, bare};
use crate::tables::{Venue, words::HARMFUL_WORDS};
use crate::value::Value;

impl Walker<'_> {
    /// Walks a script, and returns its output.
    pub(super) fn script(&mut self, script: &Script, input: Input<'_>) -> Value {
        self.script_after(false, script, input)
    }

    /// With `is_a_condition`, the rest runs only if the first command succeeds.
    fn script_after(&mut self, mut is_a_condition: bool, script: &Script, input: Input<'_>) -> Value {
        let known_hazards = self.found.hazards.len();
        if script.unparsed.as_deref().is_some_and(fetches_and_runs) {
            self.hazard(RemoteCode, "the command would run text that it downloads or decodes".to_owned());
        }
        let output = self.nested(|walker| {
            let mut output = Value::default();
            for pipeline in script.stages.chunk_by(|_, next| next.link == Connector::Pipe) {
                walker.follow_link(&pipeline[0]);
                let outer = std::mem::replace(&mut walker.opened_before, walker.opened.len());
                output.append(&walker.pipeline(pipeline, input));
                walker.opened_before = outer;
                if std::mem::take(&mut is_a_condition) {
                    walker.take_as_succeeded();
                }
            }
            output
        });
        if let Some(text) = &script.unparsed {
            let may_harm = self.found.hazards.len() > known_hazards
                || identifiers(text).any(|word| listed(HARMFUL_WORDS, word, true));
            self.doubt("it could not be parsed as a shell command", may_harm);
        }
        output
    }

    fn pipeline(&mut self, stages: &[PipelineStage], input: Input<'_>) -> Value {
        if let [stage] = stages
            && !stage.in_background
        {
            let outer = self.scope.conditional;
            self.scope.conditional |= stage.link != Connector::Sequence;
            let output = self.stage(stage, input);
            self.scope.conditional = outer;
            return output;
        }
        let mut output = None;
        for stage in stages {
            self.found.detaches |= stage.in_background;
            output = Some(
                self.in_subprocess(Venue::Here, |walker| walker.stage(stage, output.as_ref().or(input))),
            );
        }
        output.unwrap_or_default()
    }

    fn stage(&mut self, stage: &PipelineStage, input: Input<'_>) -> Value {
        if !self.budget.spend(16 + input.map_or(0, |input| input.text.len())) {
            return Value::computed();
        }
        let mut redirected = None;
        for redirect in &stage.redirects {
            let is_socket = redirect.target.first().and_then(Part::literal).is_some_and(is_socket);
            if redirect.kind == RedirectKind::Text {
                redirected = Some(self.expand_whole(&redirect.target, None));
            } else if redirect.kind == RedirectKind::Read || is_socket {
                let file = self.expand_whole(&redirect.target, None);
                self.note_path(&file);
                let content = self.content_of(&file).unwrap_or_else(|| Value::new(crate::UNKNOWN));
                redirected.insert(content).origin.files |= self.trace_read(&file, false);
            }
        }
        let mut output = self.body(&stage.body, redirected.as_ref().or(input));
        // `$(<file)` expands to the file's contents with no command at all.
        if matches!(&stage.body, Body::Simple(words) if words.is_empty()) {
            output.origin.files |= redirected.map_or(0, |content| content.origin.files);
        }
        let unknown = if stage.redirects.is_empty() { Value::default() } else { Value::computed() };
        for redirect in &stage.redirects {
            let written = match redirect.kind {
                RedirectKind::Write => std::mem::take(&mut output),
                RedirectKind::WriteOther => Value::default(),
                RedirectKind::Read | RedirectKind::Text => continue,
            };
            let file = self.expand_whole(&redirect.target, Some(&written));
            if redirect.truncates {
                let is_all = redirect.kind == RedirectKind::Write && is_plainly_known(&stage.body);
                self.overwrite("a redirection", &file, if is_all { &written } else { &unknown });
            }
            let opened = self.opened.len();
            self.note_path(&file);
            self.opened.truncate(opened);
            self.write("a redirection", &file, &written);
        }
        output
    }

    fn body(&mut self, body: &Body, input: Input<'_>) -> Value {
        match body {
            Body::Simple(words) => self.simple(words, input),
            Body::Expansions(words) => {
                self.expand_all(words, input);
                Value::default()
            }
            Body::Block(script) => self.script(script, input),
            Body::Branches(script) => {
                self.scope.conditional = true;
                self.script_after(true, script, input)
            }
            Body::Subshell(script) => self.in_subprocess(Venue::Here, |walker| walker.script(script, input)),
            Body::For { variable, values, body } => self.for_loop(variable, values, body, input),
            Body::Function { name, body } => {
                if forks_itself(name, body) {
                    self.hazard(
                        Risky,
                        "a function would start copies of itself until the machine stops".to_owned(),
                    );
                }
                self.define(name, body);
                Value::default()
            }
        }
    }

    pub(super) fn simple(&mut self, words: &[Word], input: Input<'_>) -> Value {
        if let Some(output) = self.powershell(words, input) {
            return output;
        }
        let names: Vec<_> =
            words.iter().map_while(|word| leading_text(word).and_then(assigned_name)).collect();
        let (assignments, command) = words.split_at(names.len());
        let arguments = self.expand_all(command, input);
        let assign = |walker: &mut Self| {
            for word in assignments {
                let assignment = walker.expand_whole(word, input);
                walker.declare(&assignment);
            }
        };
        if assignments.is_empty() || command.is_empty() {
            assign(self);
            return self.call(&arguments, input);
        }
        self.in_subprocess(Venue::Here, |walker| {
            assign(walker);
            walker.call(&arguments, input)
        })
    }

    fn for_loop(&mut self, variable: &str, words: &[Word], body: &Script, input: Input<'_>) -> Value {
        let mut values = self.expand_all(words, input);
        if values.is_empty() {
            values.push(Value::new(crate::UNKNOWN));
        }
        let is_many = values.len() > 1 || values[0].text.contains(['*', '?', crate::UNKNOWN]);
        let outer = self.scope.repeats;
        self.scope.repeats |= is_many;
        let mut output = Value::default();
        for value in values {
            if self.budget.is_exceeded() {
                break;
            }
            self.bind(variable, value);
            output.append(&self.script(body, input));
        }
        self.scope.repeats = outer;
        output
    }
}

/// Whether the command's output is modelled, so that empty output means it prints nothing rather than unknown.
fn is_plainly_known(body: &Body) -> bool {
    let prints_plainly = |name| [":", "true", "echo", "printf", "cat"].contains(&name);
    matches!(body, Body::Simple(words) if words.first().is_none_or(|word| bare(word).is_some_and(prints_plainly)))
}

fn leading_text(word: &Word) -> Option<&str> {
    match word.first() {
        Some(Part::Bare(text)) => Some(text),
        _ => None,
    }
}

/// Whether a function pipes into itself, as a fork bomb does.
fn forks_itself(name: &str, body: &Script) -> bool {
    body.stages.iter().any(|stage| match &stage.body {
        Body::Simple(words) => {
            stage.link == Connector::Pipe && words.first().and_then(|word| bare(word)) == Some(name)
        }
        Body::Block(inner) | Body::Subshell(inner) => forks_itself(name, inner),
        _ => false,
    })
}
