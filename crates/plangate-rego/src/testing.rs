//! Runs `test_*` rules, as `opa test` does.

use regorus::Value;

use crate::catalog::{Definition, File, RuleIndex, RuleKind};
use crate::lower::{data_path, test_alias};
use crate::program::Program;
use crate::{Error, Module};

/// The result of one test.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TestResult {
    /// The rule's path, as in `data.plangate.limits.test_small_plan`. A repeated name ends in `#01`, `#02`.
    pub name: String,
    /// The name of the module that defines the test.
    pub file: String,
    /// The line that the test starts on.
    pub line: usize,
    /// The verdict.
    pub outcome: TestOutcome,
}

/// The verdict on one test.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum TestOutcome {
    /// The rule is true.
    Passed,
    /// The rule is undefined, or has another value.
    Failed,
    /// The rule's name starts with `todo_test_`.
    Skipped,
    /// The rule could not be evaluated.
    Error(String),
}

/// Compiles the files and runs their tests in the order written. The files need not define `deny` or a similar rule.
pub fn run_tests(modules: &[Module]) -> Result<Vec<TestResult>, Error> {
    let catalog = RuleIndex::read(modules)?;
    let definitions =
        catalog.files.iter().flat_map(|file| file.definitions.iter().map(move |rule| (file, rule)));
    let tests: Vec<_> = definitions.enumerate().filter(|(_, (file, rule))| is_test(file, rule)).collect();
    let own_rules = tests.iter().map(|(index, (file, _))| {
        format!("{0} := [x | x := {1}.{0}]\n", test_alias(*index), data_path(&catalog, &file.package))
    });
    let program = Program::compile(&catalog, &own_rules.collect::<String>(), true)?;

    let results = tests.iter().enumerate().map(|(position, &(index, (file, test)))| {
        let repeats = tests[..position].iter().filter(|(_, (_, earlier))| earlier.path == test.path).count();
        let suffix = if repeats == 0 { String::new() } else { format!("#{repeats:02}") };
        let skipped = is_named(file, test, "todo_test_");
        let span = test.rule.span();
        TestResult {
            name: format!("data.{}{suffix}", test.path.join(".")),
            file: span.source.file().clone(),
            line: span.line as usize,
            outcome: if skipped { TestOutcome::Skipped } else { run(&program, index, test) },
        }
    });
    Ok(results.collect())
}

pub(crate) fn is_test(file: &File, rule: &Definition) -> bool {
    let named = is_named(file, rule, "test_") || is_named(file, rule, "todo_test_");
    named && !rule.is_default() && !matches!(rule.shape, RuleKind::Function { .. })
}

fn is_named(file: &File, rule: &Definition, prefix: &str) -> bool {
    rule.path[file.package.len()..].iter().any(|name| name.starts_with(prefix))
}

fn run(program: &Program, index: usize, test: &Definition) -> TestOutcome {
    match program.evaluate(&test_alias(index), Value::Undefined) {
        Ok((value, _)) if passes(&value[0], test.shape == RuleKind::Object) => TestOutcome::Passed,
        Ok(_) => TestOutcome::Failed,
        Err(error) => TestOutcome::Error(error.to_string()),
    }
}

fn passes(value: &Value, has_cases: bool) -> bool {
    match value {
        Value::Object(cases) if has_cases => {
            !cases.is_empty() && cases.values().all(|case| passes(case, true))
        }
        value => *value == Value::Bool(true),
    }
}
