//! Walks a script as a shell would run it, and notes what each command does.

mod call;
mod calls_in_code;
mod code;
mod deferred;
mod expand;
mod find;
mod grammar;
mod harm;
mod hosts;
mod inline;
mod order;
mod overwrites;
mod places;
mod powershell;
mod stages;
mod streams;
mod targets;
mod tracing;
mod variables;
mod wrappers;

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use self::variables::Variables;
use crate::budget::Fuel;
use crate::shape::Shape;
use crate::tables::Venue;
use crate::value::Value;
use crate::{
    Analysis, Background, Hazard, HazardKind, PathArgument, ResolvedPath, UNKNOWN, Uncertainty, World, syntax,
};

/// The home folder on another machine, whose real name is not known.
const REMOTE_HOME: &str = "/home/remote";

pub(crate) struct Walker<'a> {
    /// The working directory and home folder at the start of the line.
    start: &'a World,
    scope: Scope,
    variables: Variables,
    /// What the line has written to files so far.
    files: HashMap<PathArgument, Value>,
    /// The folders into which the line has unpacked downloads.
    unpacked: Vec<PathArgument>,
    /// Indexes into `found.paths` of the files that commands open directly, excluding command substitutions.
    opened: Vec<usize>,
    /// The length of `opened` when the current pipeline began.
    opened_before: usize,
    /// The script files that the line runs.
    run: Vec<ResolvedPath>,
    /// The scripts written before this line that have already been walked.
    scripts: HashSet<ResolvedPath>,
    order: order::Precedents,
    deferred: deferred::Deferred,
    background: &'a dyn Background,
    budget: Fuel,
    shape: Option<Shape>,
    tracer: Option<tracing::Tracer>,
    found: Analysis,
}

/// What a subshell inherits and cannot change for its parent.
#[derive(Clone)]
struct Scope {
    world: World,
    remote: bool,
    /// The commands here may be skipped.
    conditional: bool,
    /// A variable was set that changes what a program's name means.
    lookup_overridden: bool,
    /// The commands here run repeatedly, as in a loop or `find -exec`.
    repeats: bool,
    /// An assignment has shown that this is PowerShell.
    is_powershell: bool,
    folder: order::Folder,
}

/// What a command reads on its standard input, if anything is connected to it.
type Input<'a> = Option<&'a Value>;

impl<'a> Walker<'a> {
    pub fn new(world: &'a World, length: usize) -> Self {
        Self {
            start: world,
            scope: Scope {
                world: world.clone(),
                remote: false,
                conditional: false,
                lookup_overridden: false,
                repeats: false,
                is_powershell: false,
                folder: Default::default(),
            },
            variables: Variables::default(),
            files: HashMap::new(),
            unpacked: Vec::new(),
            opened: Vec::new(),
            opened_before: 0,
            run: Vec::new(),
            scripts: HashSet::new(),
            order: Default::default(),
            deferred: Default::default(),
            background: &(),
            budget: Fuel::for_length(length),
            shape: None,
            tracer: None,
            found: Analysis { only_reads: true, ..Analysis::default() },
        }
    }

    pub fn knowing(self, background: &'a dyn Background) -> Self {
        Self { background, ..self }
    }

    pub fn analyse_line(mut self, line: &str) -> Analysis {
        let output = self.line(line, None);
        self.run_deferred(Default::default());
        self.finish(&output)
    }

    pub fn analyse_argv(mut self, argv: &[&str]) -> Analysis {
        let numbered =
            argv.iter().enumerate().map(|(index, &text)| Value { index: Some(index), ..Value::new(text) });
        let output = self.call(&numbered.collect::<Vec<_>>(), None);
        self.finish(&output)
    }

    /// The shape of `line`, if all of it could be followed.
    pub fn shape_of(mut self, line: &str) -> Option<Shape> {
        self.shape = Some(Shape::default());
        self.line(line, None);
        self.run_deferred(Default::default());
        self.shape.filter(|_| !self.budget.is_exceeded())
    }

    fn finish(self, output: &Value) -> Analysis {
        let mut found = self.found;
        if self.budget.is_exceeded() {
            let reason = "it is too long, or nests or expands too far, to follow".to_owned();
            found.doubt = Some(Uncertainty { reason, may_harm: true, is_past_limit: true });
        }
        let known = self
            .files
            .into_iter()
            .filter(|(place, content)| !place.remote && !content.text.starts_with(UNKNOWN));
        found.written = known.map(|(place, content)| (place.path, content.text)).collect();
        let run: HashSet<_> = self.run.into_iter().collect();
        found.changed.retain(|path| !run.contains(path));
        found.returns_credentials |= output.origin.credential;
        found.only_reads &= found.doubt.is_none() && found.hazards.is_empty() && !found.commands.is_empty();
        found.code_arguments.sort_unstable();
        found.code_arguments.dedup();
        keep_first(&mut found.hazards);
        keep_first(&mut found.paths);
        keep_first(&mut found.urls);
        keep_first(&mut found.hosts);
        keep_first(&mut found.sql);
        found
    }

    /// Parses and walks `text`, and returns its output.
    fn line(&mut self, text: &str, input: Input<'_>) -> Value {
        let script = syntax::read(text, &mut self.budget);
        if let Some(shape) = &mut self.shape {
            shape.add_script(&script);
        }
        self.script(&script, input)
    }

    /// Calls `walk` one nesting level deeper. Past the limit, returns an unknown value instead.
    fn nested(&mut self, walk: impl FnOnce(&mut Self) -> Value) -> Value {
        if !self.budget.descend() {
            return Value::computed();
        }
        let output = walk(self);
        self.budget.ascend();
        output
    }

    /// Calls `walk` as a subprocess, so that its changes to the working directory and variables are discarded.
    fn in_subprocess<T>(&mut self, place: Venue, walk: impl FnOnce(&mut Self) -> T) -> T {
        let (outer, assigned) = (self.scope.clone(), self.variables.count());
        self.scope.conditional = false;
        if place != Venue::Here {
            let folder = if place == Venue::Host { REMOTE_HOME.to_owned() } else { UNKNOWN.to_string() };
            self.scope.world = World::new(&folder, REMOTE_HOME);
            (self.scope.remote, self.scope.folder) = (true, Default::default());
        }
        let deferred = self.deferred.count();
        let result = walk(self);
        self.run_deferred(deferred);
        self.scope = outer;
        self.variables.truncate(assigned);
        result
    }

    fn hazard(&mut self, kind: HazardKind, reason: String) {
        self.found.hazards.push(Hazard { kind, reason, is_loss: false });
    }

    fn loss(&mut self, reason: String) {
        self.found.hazards.push(Hazard { kind: HazardKind::Risky, reason, is_loss: true });
    }

    /// Records an uncertainty. The first one is kept, unless a later one may harm and the first does not.
    fn doubt(&mut self, reason: &str, may_harm: bool) {
        if self.found.doubt.as_ref().is_none_or(|doubt| may_harm && !doubt.may_harm) {
            self.found.doubt =
                Some(Uncertainty { reason: reason.to_owned(), may_harm, is_past_limit: false });
        }
    }
}

fn keep_first<T: Clone + Eq + Hash>(items: &mut Vec<T>) {
    if items.len() > 1 {
        let mut seen = HashSet::new();
        items.retain(|item| seen.insert(item.clone()));
    }
}
