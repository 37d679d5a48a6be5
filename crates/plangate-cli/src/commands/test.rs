//! `plangate test`

use std::path::PathBuf;

use plangate::files;
use plangate_check::{InputError, TestOutcome, TestResult, counted, run_rego_tests, visible};

use crate::{Exit, output};

#[derive(clap::Args)]
pub(crate) struct TestArgs {
    /// Rego files, and folders of them
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
}

impl TestArgs {
    pub fn run(self) -> anyhow::Result<Exit> {
        let modules = files::read_rego(&self.paths)?;
        let results = run_rego_tests(&modules).map_err(InputError::from)?;
        let count = |outcome: TestOutcome| results.iter().filter(|result| result.outcome == outcome).count();
        let (passed, skipped) = (count(TestOutcome::Passed), count(TestOutcome::Skipped));
        let failed = results.len() - passed - skipped;
        let summary = if results.is_empty() {
            format!("No tests found; {} compiled.", counted(modules.len(), "file"))
        } else {
            format!("{passed} passed, {failed} failed, {skipped} skipped")
        };
        output::print(&(results.iter().map(line).collect::<String>() + &summary + "\n"))?;
        Ok(Exit::passed_if(failed == 0))
    }
}

fn line(TestResult { name, file, line, outcome }: &TestResult) -> String {
    let text = match outcome {
        TestOutcome::Passed => format!("PASS  {name}"),
        TestOutcome::Skipped => format!("SKIP  {name}"),
        TestOutcome::Failed => format!("FAIL  {name} ({file}:{line})"),
        TestOutcome::Error(reason) => format!("ERROR {name} ({file}:{line}): {reason}"),
    };
    format!("{}\n", visible(&text))
}
