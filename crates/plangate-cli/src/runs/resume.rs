//! `plangate resume` and `plangate rollback`

use std::path::PathBuf;

use plangate::{Decision, Driver, Error, History, Refusal, RunStatus};

use super::approve::read_signature;
use super::ask::{approval, ask, can_ask};
use super::drive::{conclude, drive};
use super::options::{OneRun, user};
use super::show;
use crate::{Exit, output};

#[derive(clap::Args)]
pub(crate) struct Resume {
    /// A signature of `plangate request RUN`; may be repeated
    #[arg(long = "approval", value_name = "FILE")]
    approvals: Vec<PathBuf>,
    #[command(flatten)]
    target: OneRun,
}

#[derive(clap::Args)]
pub(crate) struct Rollback {
    /// Keep this step and what completed before it
    #[arg(long, value_name = "STEP")]
    to: Option<String>,
    /// Leave this step standing, and go on with the others; may be repeated
    #[arg(long, value_name = "STEP")]
    skip: Vec<String>,
    /// Approve the undo calls without being asked, if the run's approval no longer covers them
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    target: OneRun,
}

impl Resume {
    pub fn run(self) -> anyhow::Result<Exit> {
        let signatures: Vec<_> =
            self.approvals.iter().map(|path| read_signature(path)).collect::<Result<_, _>>()?;
        decide_and_drive(&self.target, |driver, run| {
            // The same command line must also resume the run after a crash.
            let has_started = run.state().has_started;
            let mut wanted = signatures.into_iter().filter(|_| !has_started);
            wanted.try_fold(run, |run, by| driver.decide(run.id(), Decision::Approve { by, digest: None }))
        })
    }
}

impl Rollback {
    pub fn run(self) -> anyhow::Result<Exit> {
        decide_and_drive(&self.target, |driver, run| {
            let rollback = Decision::Rollback { by: user(), to: self.to, skip: self.skip };
            let run = driver.decide(run.id(), rollback).inspect_err(|error| {
                if matches!(error, Error::Invalid(_)) {
                    output::note("Nothing was undone: the policy refuses an undo call. `--skip STEP` goes on without it.");
                }
            })?;
            let answer = match run.state().terms.signers {
                None if run.status() == RunStatus::Pending && self.yes => Some(approval(&run)),
                None if run.status() == RunStatus::Pending && can_ask() => {
                    ask(&run, &show::warnings(&run.sheet().warnings))
                        .map_err(|error| Error::Driver(error.into()))?
                }
                _ => None,
            };
            match answer {
                None => Ok(run),
                Some(approval @ Decision::Approve { .. }) => driver.decide(run.id(), approval),
                Some(rejection) => driver.decide(run.id(), rejection).and(Err(Refusal::NotApproved.into())),
            }
        })
    }
}

fn decide_and_drive(
    target: &OneRun,
    decide: impl FnOnce(&dyn Driver, History) -> plangate::Result<History>,
) -> anyhow::Result<Exit> {
    let ((_, run), options) = (target.open()?, &target.options);
    let gate = options.gate_of(&run)?;
    let (driver, id): (&dyn Driver, _) = (&*options.driver(&gate)?, run.id().to_owned());
    let ended = match decide(driver, run) {
        Ok(run) => drive(driver, &run, None, options),
        refused => conclude(driver, &id, refused, options),
    };
    gate.close();
    ended
}
