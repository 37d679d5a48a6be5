//! `plangate resume` and `plangate rollback`

use std::path::PathBuf;

use plangate::driver::Driver;
use plangate::interface::Homes;
use plangate::{Decision, Error, History, Refusal, RunStatus, Start};

use super::approve::read_signature;
use super::ask::{approval, ask, can_ask};
use super::drive::{conclude, drive, stop_at_changes};
use super::options::{OneRun, RunOptions, user};
use super::show;
use crate::{Exit, output};

#[derive(clap::Args)]
pub(crate) struct ResumeArgs {
    /// A signature of `plangate request RUN`; may be repeated
    #[arg(long = "approval", value_name = "FILE")]
    approvals: Vec<PathBuf>,
    #[command(flatten)]
    target: OneRun,
}

#[derive(clap::Args)]
pub(crate) struct RollbackArgs {
    /// A run's id, a unique prefix of one, or `last`
    #[arg(required_unless_present = "session", conflicts_with = "session")]
    run: Option<String>,
    /// Undo the calls of this session, or of the `last` one, and cancel those that wait
    #[arg(long, value_name = "NAME", conflicts_with = "to")]
    session: Option<String>,
    /// Keep this step and what completed before it
    #[arg(long, value_name = "STEP")]
    to: Option<String>,
    /// Leave this step, or this run of a session, standing, and go on with the others; may be repeated
    #[arg(long, value_name = "STEP")]
    skip: Vec<String>,
    /// Put back files that have changed since, too. What they hold now is kept beside the store
    #[arg(long)]
    force: bool,
    /// Approve the undo calls without being asked, if the run's approval no longer covers them
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    options: RunOptions,
}

impl ResumeArgs {
    pub fn run(self) -> anyhow::Result<Exit> {
        let signatures: Vec<_> =
            self.approvals.iter().map(|path| read_signature(path)).collect::<Result<_, _>>()?;
        decide_and_drive(&self.target, |driver, run| {
            // Ignore the signatures once the run has started, so that the same command line can resume it after a
            // crash.
            let has_started = run.state().has_started;
            let mut wanted = signatures.into_iter().filter(|_| !has_started);
            wanted.try_fold(run, |run, by| driver.decide(run.id(), Decision::Approve { by, digest: None }))
        })
    }
}

impl RollbackArgs {
    pub fn run(self) -> anyhow::Result<Exit> {
        let Some(run) = self.run.clone() else { return self.roll_back_session() };
        decide_and_drive(&OneRun { run, options: self.options.clone() }, |driver, run| {
            self.turn_back(driver, &run, &self.skip)
        })
    }

    /// Requests a rollback. If it needs an unsigned approval, takes that from `--yes` or a prompt.
    fn turn_back(&self, driver: &dyn Driver, run: &History, skip: &[String]) -> plangate::Result<History> {
        let rollback =
            Decision::Rollback { by: user(), to: self.to.clone(), skip: skip.to_vec(), force: self.force };
        let run = driver.decide(run.id(), rollback).inspect_err(|error| {
            if matches!(error, Error::Invalid(_)) {
                let what = if self.session.is_some() { show::short_id(run.id()) } else { "STEP" };
                output::note(&format!(
                    "Nothing was undone: the policy refuses an undo call. `--skip {what}` goes on without it."
                ));
            }
        })?;
        let answer = match run.state().terms.signers {
            None if run.status() == RunStatus::Pending && self.yes => Some(approval(&run)),
            None if run.status() == RunStatus::Pending && can_ask() => {
                ask(&run, &self.options, &show::warnings(&run.sheet().warnings))
                    .map_err(|error| Error::Driver(error.into()))?
            }
            _ => None,
        };
        match answer {
            None => Ok(run),
            Some(approval @ Decision::Approve { .. }) => driver.decide(run.id(), approval),
            Some(rejection) => driver.decide(run.id(), rejection).and(Err(Refusal::NotApproved.into())),
        }
    }

    fn roll_back_session(&self) -> anyhow::Result<Exit> {
        let locator = self.options.file_gate()?;
        let session = locator.store()?.find_session(self.session.as_deref().unwrap_or_default())?;
        let mut homes = Homes::new(&locator);
        let rolled = locator.roll_back_session(&session, &user(), &self.skip, self.force, |run| {
            let gate = homes.of(run)?;
            gate.drive(self.turn_back(gate, run, &[])?.id(), Start::default()).map(drop)
        });
        let rolled = match rolled {
            Err(error @ Error::Changed(_)) => return Ok(stop_at_changes(&error)),
            rolled => rolled?,
        };
        self.options.print(&rolled, || show::session_rollback(&rolled, &self.options.flags()))?;
        Ok(match rolled.stopped_at {
            Some(_) if rolled.is_waiting => Exit::Waiting,
            _ => Exit::passed_if(rolled.standing.is_empty()),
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
