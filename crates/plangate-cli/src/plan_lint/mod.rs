//! `plan-lint`: Plan-Lint's two command-line interfaces, implemented with plangate's rules.

mod released;

use std::ffi::OsString;
use std::fmt::Write;
use std::path::PathBuf;

use clap::Parser;
use plangate::files;
use plangate_check::{Document, Finding, Report, counted, render, visible};

pub use self::released::result;
use crate::commands::test;
use crate::options::{self, ContextOption, PolicyOptions};
use crate::{Exit, exit, output};

/// Checks an AI agent's plan. This is plangate, with the command lines of Plan-Lint.
#[derive(Parser)]
#[command(name = "plan-lint", bin_name = "plan-lint", version, after_help = Exit::HELP)]
#[command(
    args_conflicts_with_subcommands = true,
    subcommand_negates_reqs = true,
    arg_required_else_help = true
)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    released: released::Lint,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Check a plan
    Validate {
        /// The plan
        #[arg(long, value_name = "FILE")]
        plan: PathBuf,
        /// YAML policies, Rego files and folders of them
        #[arg(long, num_args = 1.., value_name = "PATH")]
        policies: Vec<PathBuf>,
        #[command(flatten)]
        context: ContextOption,
    },
    /// Run the test_* rules of Rego files
    Test {
        /// Rego files, and folders of them
        #[arg(long, required = true, num_args = 1.., value_name = "PATH")]
        policies: Vec<PathBuf>,
    },
}

/// Runs `plan-lint` with these arguments, the first being the program's name.
pub(crate) fn main(args: impl IntoIterator<Item = OsString>) -> Exit {
    exit::guard(args, |cli: Cli| match cli.command {
        None => cli.released.run(),
        Some(Command::Test { policies }) => test::TestArgs { paths: policies }.run(),
        Some(Command::Validate { plan, policies, context }) => {
            let checker = options::checker(PolicyOptions { policies, tools: None }.load()?)?.for_plan_lint();
            let report = checker
                .check_document(&Document::read(files::read_source(&plan)?)?, context.read()?.as_ref())?;
            output::print(&results(&report))?;
            report
                .warnings
                .iter()
                .for_each(|warning| output::note(&format!("Warning: {}", heading(warning))));
            Ok(Exit::passed_if(report.valid))
        }
    })
}

fn results(report: &Report) -> String {
    let mut text = "Validation Results:\n".to_owned();
    let _ = match report.violations.len() {
        _ if report.valid => writeln!(text, "✔ Plan validation passed"),
        0 => writeln!(text, "✘ Plan is {}", render::verdict(report)),
        count => writeln!(text, "✘ Plan validation failed with {}\nViolations:", counted(count, "violation")),
    };
    for violation in &report.violations {
        let _ = writeln!(text, "- {}", visible(&heading(violation)));
        if !violation.detail.is_empty() {
            let _ = writeln!(text, "{}", visible(&violation.detail));
        }
    }
    text
}

fn heading(finding: &Finding) -> String {
    let step = finding.step_id.as_ref().map(|id| format!(" (step: {id})")).unwrap_or_default();
    format!("[{}] {}: {}{step}", finding.severity.as_str().to_uppercase(), finding.rule, finding.message)
}
