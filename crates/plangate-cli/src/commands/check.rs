//! `plangate check`

use std::path::{Path, PathBuf};

use plangate::files;
use plangate_check::{Document, InputError, Report, Source, json, render};
use rayon::prelude::*;

use crate::options::{self, ContextOption, PolicyOptions};
use crate::{Exit, output};

/// Below this many plans, checking them in sequence is faster than starting threads.
const WORTH_THREADS: usize = 32;

#[derive(clap::Args)]
pub(crate) struct CheckArgs {
    /// JSON, YAML, a model's reply or its tool calls; a .jsonl file with a plan on each line; or - for standard input
    #[arg(required = true, value_name = "PLAN")]
    plans: Vec<PathBuf>,
    #[command(flatten)]
    policy: PolicyOptions,
    #[command(flatten)]
    context: ContextOption,
    /// The form of the report
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: ReportFormat,
    /// Write the report to a file
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Exit with 1 on warnings too
    #[arg(long)]
    deny_warnings: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
enum ReportFormat {
    /// For people, in the plan's own lines
    #[default]
    Text,
    /// One line for each plan
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// Annotations in GitHub Actions
    Github,
}

/// The source of one plan.
enum Input<'a> {
    File(&'a Path),
    Line { name: &'a str, number: usize, text: &'a str },
    Unreadable(InputError),
}

/// The outcome of checking one plan.
struct CheckedPlan {
    exit: Exit,
    text: String,
    /// The report, kept only for SARIF output or to print its read error.
    report: Option<Box<Report>>,
}

impl CheckArgs {
    pub fn run(self) -> anyhow::Result<Exit> {
        let loaded = self.policy.load()?;
        let default_policy = loaded.default_file.clone();
        let (checker, context) = (options::checker(loaded)?, self.context.read()?);
        let lists: Vec<_> = self
            .plans
            .iter()
            .map(|path| files::is_plan_list(path).then(|| files::read_source(path)))
            .collect();
        let inputs: Vec<Input<'_>> =
            self.plans.iter().zip(&lists).flat_map(|(path, list)| inputs(path, list.as_ref())).collect();

        let color = self.output.is_none() && output::has_color();
        let check = |input: &Input<'_>| {
            let checked = input.read().and_then(|document| {
                Ok((checker.check_document(&document, context.as_ref())?, Some(document)))
            });
            let (mut report, document) =
                checked.unwrap_or_else(|error| (Report::unreadable(&input.name(), &error), None));
            report.policy.clone_from(&default_policy);
            self.outcome(report, document.as_ref(), color)
        };
        let outcomes: Vec<CheckedPlan> = if inputs.len() < WORTH_THREADS {
            inputs.iter().map(check).collect()
        } else {
            inputs.par_iter().map(check).collect()
        };

        let exit = outcomes.iter().map(|outcome| outcome.exit).max().unwrap_or(Exit::Broken);
        let mut text: String = outcomes.iter().map(|outcome| outcome.text.as_str()).collect();
        let reports: Vec<Report> =
            outcomes.into_iter().filter_map(|outcome| Some(*outcome.report?)).collect();
        if self.format == ReportFormat::Sarif {
            text = json::to_line(&render::sarif(&reports)) + "\n";
        }
        output::deliver(&text, self.output.as_deref())?;
        reports.iter().filter_map(|report| report.error.as_deref()).for_each(output::error);
        Ok(exit)
    }

    fn outcome(&self, report: Report, document: Option<&Document>, color: bool) -> CheckedPlan {
        let is_unread = report.error.is_some();
        let passed = if self.deny_warnings { report.is_clean() } else { report.valid };
        let text = match self.format {
            ReportFormat::Text if is_unread && self.output.is_none() => String::new(),
            ReportFormat::Text => render::text(&report, document, color),
            ReportFormat::Json => json::to_line(&report) + "\n",
            ReportFormat::Github => render::github(&report),
            ReportFormat::Sarif => String::new(),
        };
        CheckedPlan {
            exit: if is_unread { Exit::Broken } else { Exit::passed_if(passed) },
            text,
            report: (is_unread || self.format == ReportFormat::Sarif).then(|| Box::new(report)),
        }
    }
}

fn inputs<'a>(path: &'a Path, list: Option<&'a Result<Source, InputError>>) -> Vec<Input<'a>> {
    match list {
        None => vec![Input::File(path)],
        Some(Err(error)) => vec![Input::Unreadable(error.clone())],
        Some(Ok(Source { name, text })) if text.trim().is_empty() => {
            vec![Input::Unreadable(InputError::new("no plan found").in_file(name))]
        }
        Some(Ok(Source { name, text })) => {
            let lines = text.lines().zip(1..).filter(|(text, _)| !text.trim().is_empty());
            lines.map(|(text, number)| Input::Line { name, number, text }).collect()
        }
    }
}

impl Input<'_> {
    fn read(&self) -> Result<Document, InputError> {
        match self {
            Self::File(path) => Document::read(files::read_source(path)?),
            Self::Line { name, number, text } => Document::read_line(Source::new(*name, *text), *number),
            Self::Unreadable(error) => Err(error.clone()),
        }
    }

    fn name(&self) -> String {
        match self {
            Self::File(path) => files::name_of(path).into_owned(),
            Self::Line { name, .. } => (*name).to_owned(),
            Self::Unreadable(error) => error.source.as_deref().unwrap_or_default().to_owned(),
        }
    }
}
