//! Lowers policies: prints them as new source text, in a subset of Rego v1 on which regorus and OPA agree.
//!
//! | As written | As printed | Because regorus would |
//! |---|---|---|
//! | built-ins, arithmetic | a function for each call | abort on an error, or silently ignore it |
//! | a value in a rule's head | a last statement of its body | lose every result if one is undefined |
//! | `not f(x.y)` | `v := x.y; not f(v)` | succeed when `x.y` is undefined |
//! | `some x in y` | `some x in items(y)` | abort when `y` is not a collection |
//! | `x := y` | `x := {"v": y}.v` | run later statements first |
//! | variables | numbered, each name once | confuse a variable with the one that it shadows |
//! | files and imports | one module for each package | share imports, and mix up a function's files |
//!
//! A numbered comment before each printed statement records its location in the original, for error messages.

mod aliases;
mod calls;
mod names;
mod patterns;
mod rules;
mod safety;
mod statements;
mod terms;

use std::collections::{BTreeMap, BTreeSet};

use regorus::unstable::Span;

use crate::Error;
use crate::builtins::{Builtin, Site};
use crate::catalog::{File, Path, RuleIndex};
use crate::input::Reads;
use crate::recursion::{DataRef, refuse_cycles};
use names::Variables;
use safety::Safety;

pub(crate) use names::{data_path, original_name};
pub(crate) use rules::test_alias;
pub(crate) use safety::unsafe_variable;

/// The package that holds the rules plangate generates.
pub(crate) const OWN_PACKAGE: &str = "plangate_internal";

/// The lowered source text, and the information gathered while printing it.
#[derive(Default)]
pub(crate) struct Lowered {
    /// The source text of each package.
    pub(crate) modules: Vec<String>,
    /// Rules for [`OWN_PACKAGE`].
    pub(crate) own_rules: String,
    /// Every built-in call site. The lowered text calls each by its [`site_name`].
    pub(crate) sites: Vec<Site>,
    /// Locations in the original files, indexed by the numbered comments in the lowered text.
    pub(crate) places: Vec<Span>,
    pub(crate) reads: Reads,
    /// The built-ins named in a `with`. All calls to such a built-in share one function, so that `with` can replace it.
    mocked: BTreeSet<&'static str>,
}

pub(crate) fn site_name(index: usize) -> String {
    format!("builtin__{index}")
}

/// Lowers every rule. If `tests` is set, each definition of a test is also printed under its [`test_alias`].
pub(crate) fn lower(catalog: &RuleIndex, tests: bool) -> Result<Lowered, Error> {
    let lowered = lower_knowing(catalog, tests, BTreeSet::new())?;
    if lowered.mocked.is_empty() { Ok(lowered) } else { lower_knowing(catalog, tests, lowered.mocked) }
}

fn lower_knowing(catalog: &RuleIndex, tests: bool, mocked: BTreeSet<&'static str>) -> Result<Lowered, Error> {
    let mut lowered = Lowered { mocked, ..Lowered::default() };
    let mut packages: BTreeMap<&Path, String> = BTreeMap::new();
    let mut uses = Vec::new();
    for file in &catalog.files {
        let text = packages.entry(&file.package).or_insert_with(|| names::package_line(&file.package));
        for definition in &file.definitions {
            let mut printer = Printer::new(catalog, file, &mut lowered);
            *text += &printer.rule(&definition.rule, None)?;
            if tests && crate::testing::is_test(file, definition) {
                *text += &printer.rule(&definition.rule, Some(&test_alias(uses.len())))?;
            }
            uses.push((definition, printer.references));
        }
    }
    refuse_cycles(&uses)?;
    lowered.modules = packages.into_values().collect();
    Ok(lowered)
}

/// Prints one definition of a rule.
struct Printer<'a> {
    catalog: &'a RuleIndex,
    file: &'a File,
    lowered: &'a mut Lowered,
    variables: Variables,
    safety: Safety,
    references: Vec<DataRef>,
    /// Statements that must run before the one being printed.
    hoisted: Vec<String>,
    /// Statements that must follow the one being printed, to finish matching its patterns.
    conditions: Vec<String>,
    /// Whether the statement being printed starts with `not`.
    negating: bool,
    /// How many members of array, set and object literals have been printed.
    literal_members: usize,
    /// Whether the next reference is only assigned to an alias, and so must not count as a read of the whole value.
    aliasing: bool,
}

type Printed = Result<String, Error>;

impl<'a> Printer<'a> {
    fn new(catalog: &'a RuleIndex, file: &'a File, lowered: &'a mut Lowered) -> Self {
        Self {
            catalog,
            file,
            lowered,
            variables: Variables::default(),
            safety: Safety::default(),
            references: Vec::new(),
            hoisted: Vec::new(),
            conditions: Vec::new(),
            negating: false,
            literal_members: 0,
            aliasing: false,
        }
    }

    /// Returns a numbered comment that maps the lines after it to `span`.
    fn mark(&mut self, span: &Span) -> String {
        self.lowered.places.push(span.clone());
        format!("\n#{}\n", self.lowered.places.len() - 1)
    }

    /// Registers a call of `builtin` at `span`, and returns the name of the function that runs it.
    fn site(&mut self, builtin: Builtin, span: &Span) -> String {
        self.lowered.sites.push(Site { builtin, span: span.clone() });
        site_name(self.lowered.sites.len() - 1)
    }

    /// Assigns `term` to a new variable before the current statement, and returns the variable's name.
    fn hoist(&mut self, term: &str) -> String {
        let variable = self.variables.fresh("");
        self.hoisted.push(format!("{variable} := {term}"));
        variable
    }
}

/// Returns the location in the original file of line `line` of a lowered module.
pub(crate) fn origin<'a>(module: &str, line: usize, places: &'a [Span]) -> Option<&'a Span> {
    let mark = module.lines().take(line).filter_map(|line| line.strip_prefix('#')).last()?;
    places.get(mark.parse::<usize>().ok()?)
}
