//! `plangate run`

use std::num::NonZeroUsize;
use std::path::PathBuf;

use plangate::driver::Driver;
use plangate::{Decision, Error, Gate, History, Options, Proposal, Report, Submit, files};
use plangate_check::{Document, render};
use serde_json::json;

use super::ask::{approval, ask, can_ask};
use super::drive::{conclude, drive, refuse};
use super::options::{OutputFormat, RunOptions};
use super::show;
use crate::options::{ContextOption, WorkspaceOption};
use crate::{Exit, output};

#[derive(clap::Args)]
pub(crate) struct RunArgs {
    /// JSON, YAML, a model's reply or its tool calls; or - for standard input
    plan: PathBuf,
    #[command(flatten)]
    context: ContextOption,
    /// Approve the plan without being asked. A plan with a violation still does not run
    #[arg(long, short)]
    yes: bool,
    /// Show each call as far as it can be resolved; record nothing and call nothing
    #[arg(long)]
    dry_run: bool,
    /// Try the plan on a private view of the workspace first, show what it changes, and then apply exactly that
    #[arg(long, conflicts_with = "dry_run")]
    rehearse: bool,
    #[command(flatten)]
    workspace: WorkspaceOption,
    /// After a failure, skip only the steps that need the failed one
    #[arg(long)]
    keep_going: bool,
    /// After a failure, undo the steps that completed
    #[arg(long)]
    rollback_on_error: bool,
    /// Start a new run although it may repeat what an unfinished one did
    #[arg(long)]
    again: bool,
    /// The most calls under way at once
    #[arg(long, value_name = "N", default_value_t = Options::default().jobs, value_parser = jobs)]
    jobs: NonZeroUsize,
    #[command(flatten)]
    options: RunOptions,
}

impl RunArgs {
    pub fn run(self) -> anyhow::Result<Exit> {
        let mut document = Document::read(files::read_source(&self.plan)?)?;
        let gate = self.options.builder().workspace(self.workspace.workspace.as_ref()).build()?;
        gate.secrets().conceal_source(&mut document);
        let (plan, context) = (document.plan.clone(), self.context.read()?.unwrap_or_default());
        let ended = match if self.dry_run { gate.preview(plan, context) } else { gate.propose(plan, context) }
        {
            Ok(proposal) if self.dry_run => self.preview(&proposal, &document),
            Ok(proposal) => self.carry_out(&gate, proposal, &document),
            Err(Error::Invalid(report)) => refuse(*report, Some(&document), &self.options),
            Err(Error::Input(error)) => Err(document.place(error).into()),
            Err(error) => Err(error.into()),
        };
        gate.close();
        ended
    }

    fn how(&self) -> Options {
        let Self { jobs, keep_going, rollback_on_error, .. } = *self;
        Options { jobs, keep_going, rollback_on_error, ..Options::default() }
    }

    fn preview(&self, proposal: &Proposal, document: &Document) -> anyhow::Result<Exit> {
        let (sheet, diff) = (proposal.sheet(&self.how()), proposal.diff()?);
        let value = json!({"version": 1, "dry_run": true, "title": sheet.title, "steps": sheet.steps, "warnings": sheet.warnings, "changes": diff.changes});
        let text = || {
            format!(
                "{}\n{}Dry run: nothing was called or recorded.\n",
                show::steps(&sheet, &diff),
                self.findings(proposal.report(), document)
            )
        };
        self.options.print(&value, text)?;
        Ok(Exit::Done)
    }

    fn carry_out(&self, gate: &Gate, proposal: Proposal, document: &Document) -> anyhow::Result<Exit> {
        if self.options.is_on_cluster() {
            gate.require_portable()?;
        }
        let needs_signatures = proposal.terms().signers.is_some();
        let can_ask = !self.yes && can_ask();
        let may_start = (self.yes || can_ask) && !needs_signatures || proposal.terms().auto;
        if may_start && !self.options.is_on_cluster() {
            proposal.require_secrets()?;
        }
        let driver = self.options.driver(gate)?;
        let run = match driver.submit(
            proposal,
            Submit { again: self.again, rehearse: self.rehearse, options: self.how(), ..Submit::default() },
        ) {
            Err(Error::Unfinished { run_id, steps, .. }) => {
                return self.point_to(&driver.history(&run_id)?, &steps);
            }
            Err(Error::Invalid(report)) => return refuse(*report, Some(document), &self.options),
            submitted => submitted?,
        };
        let (is_approved, terms) = (run.state().is_approved(plangate::driver::now()), &run.state().terms);
        let findings = self.findings(&terms.report, document);
        if !is_approved && (needs_signatures || !self.yes && !can_ask) {
            if self.yes {
                output::note("--yes does not count: the policy asks for signatures");
            }
            self.options.print_run(&run)?;
            return Ok(Exit::Waiting);
        }
        if !is_approved && can_ask {
            return self.ask(driver.as_ref(), &run, &findings);
        }
        if self.options.format == OutputFormat::Text {
            let is_rehearsed = terms.foresight.as_ref().is_some_and(|foresight| foresight.is_rehearsal);
            let rehearsal = if is_rehearsed { self.options.sheet(&run) + "\n" } else { String::new() };
            show::print(&format!("{rehearsal}{findings}\n"))?;
        }
        self.approve_and_drive(driver.as_ref(), &run)
    }

    fn ask(&self, driver: &dyn Driver, run: &History, findings: &str) -> anyhow::Result<Exit> {
        match ask(run, &self.options, findings)? {
            Some(Decision::Approve { .. }) => self.approve_and_drive(driver, run),
            Some(rejection) => conclude(driver, run.id(), driver.decide(run.id(), rejection), &self.options),
            None => conclude(driver, run.id(), Ok(run.clone()), &self.options),
        }
    }

    fn approve_and_drive(&self, driver: &dyn Driver, run: &History) -> anyhow::Result<Exit> {
        if !run.state().is_approved(plangate::driver::now()) {
            driver.decide(run.id(), approval(run))?;
        }
        drive(driver, run, Some(self.how()), &self.options)
    }

    fn point_to(&self, earlier: &History, steps: &[String]) -> anyhow::Result<Exit> {
        self.options.print_run(earlier)?;
        let resume = self.options.resume_command(earlier.id());
        if !steps.is_empty() {
            let steps = steps.join(", ");
            output::error(&format!(
                "nothing was started: the unfinished run above has already made the calls of: {steps}"
            ));
            output::note("Take those steps out of the plan, or make their calls again with `--again`.");
            return Ok(Exit::Waiting);
        }
        output::error(
            "nothing was started: this plan's latest run is unfinished, and a new one could repeat its effects",
        );
        if earlier.state().rollback.is_some() && earlier.status().is_finished() {
            output::note(
                "Its rollback left steps standing. Once you have seen to them, start over with `--again`.",
            );
        } else {
            output::note(&format!("Go on with it by `{resume}`, or start over with `--again`."));
        }
        Ok(Exit::Waiting)
    }

    /// Renders the warnings against the plan's source lines, followed by the verdict.
    fn findings(&self, report: &Report, document: &Document) -> String {
        let mut report = report.clone();
        self.options.place(&mut report, document);
        render::text(&report, Some(document), true)
    }
}

fn jobs(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.parse().map_err(|_| "expected a whole number, 1 or more")
}
