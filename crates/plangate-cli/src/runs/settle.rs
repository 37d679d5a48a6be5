//! `plangate resolve` and `plangate cancel`

use anyhow::Context;
use plangate::{Decision, Resolution, RunStatus};
use plangate_check::numbers;

use super::approve::{Proof, with_signing_hint};
use super::options::{OneRun, user};
use crate::{Exit, output};

#[derive(clap::Args)]
pub(crate) struct ResolveArgs {
    #[command(flatten)]
    target: OneRun,
    /// The step that is in review or in doubt
    step: String,
    #[command(flatten)]
    word: Word,
    /// What the call gave, for the steps that use its result
    #[arg(long, value_name = "JSON", conflicts_with_all = ["retry", "failed", "accept"], allow_hyphen_values = true)]
    result: Option<String>,
    #[command(flatten)]
    proof: Proof,
    /// Record nothing, and print what is to be signed for --approval
    #[arg(long, conflicts_with_all = ["key", "approval"])]
    request: bool,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct Word {
    /// The call had its effect
    #[arg(long)]
    done: bool,
    /// It did not: make it again
    #[arg(long)]
    retry: bool,
    /// Count the step as failed
    #[arg(long)]
    failed: bool,
    /// Make the call in spite of the warning that paused it
    #[arg(long)]
    accept: bool,
}

#[derive(clap::Args)]
pub(crate) struct CancelArgs {
    #[command(flatten)]
    target: OneRun,
}

impl ResolveArgs {
    pub fn run(self) -> anyhow::Result<Exit> {
        let result =
            self.result.as_deref().map(numbers::parse).transpose().context("--result is not JSON")?;
        let ((_, run), options) = (self.target.open_waiting(RunStatus::NeedsReview)?, &self.target.options);
        // Only the run's own policy knows which secrets to mask in the result.
        let gate = if result.is_some() { options.gate_of(&run)? } else { options.store_gate()? };
        let decision = Decision::Resolve {
            by: self.proof.approver()?,
            step: self.step,
            resolution: self.word.resolution(),
            result,
        };
        if self.request {
            output::print(&decision.text_to_sign(run.state(), &gate.secrets())?.unwrap_or_default())?;
        } else {
            options
                .print_run(&options.driver(&gate)?.decide(run.id(), decision).map_err(with_signing_hint)?)?;
        }
        gate.close();
        Ok(Exit::Done)
    }
}

impl Word {
    fn resolution(&self) -> Resolution {
        match self {
            Self { done: true, .. } => Resolution::Done,
            Self { retry: true, .. } => Resolution::Retry,
            Self { accept: true, .. } => Resolution::Accept,
            Self { .. } => Resolution::Failed,
        }
    }
}

impl CancelArgs {
    pub fn run(self) -> anyhow::Result<Exit> {
        let (driver, run) = self.target.open()?;
        let run = driver.decide(run.id(), Decision::Cancel { by: user() })?;
        self.target.options.print_run(&run)?;
        if run.status() == RunStatus::Running {
            output::note("It will stop once the calls under way have ended.");
        }
        Ok(Exit::Done)
    }
}
