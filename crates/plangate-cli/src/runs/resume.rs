//! `plangate resume` and `plangate rollback`

use std::path::PathBuf;

use plangate::{Decision, Driver, History};

use super::approve::read_signature;
use super::drive::{conclude, drive};
use super::options::{OneRun, user};
use crate::Exit;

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
    #[command(flatten)]
    target: OneRun,
}

impl Resume {
    pub fn run(self) -> anyhow::Result<Exit> {
        let signatures: Vec<_> =
            self.approvals.iter().map(|path| read_signature(path)).collect::<Result<_, _>>()?;
        decide_and_drive(&self.target, |run| {
            // The same command line must also resume the run after a crash.
            let wanted = signatures.into_iter().filter(|_| !run.state().has_started);
            wanted.map(|by| Decision::Approve { by, digest: None }).collect()
        })
    }
}

impl Rollback {
    pub fn run(self) -> anyhow::Result<Exit> {
        decide_and_drive(&self.target, |_| vec![Decision::Rollback { by: user(), to: self.to }])
    }
}

fn decide_and_drive(
    target: &OneRun,
    decisions: impl FnOnce(&History) -> Vec<Decision>,
) -> anyhow::Result<Exit> {
    let ((_, run), options) = (target.open()?, &target.options);
    let gate = options.gate_of(&run)?;
    let driver: &dyn Driver = &*options.driver(&gate)?;
    let (id, decisions) = (run.id().to_owned(), decisions(&run));
    let ended = match decisions.into_iter().try_fold(run, |_, decision| driver.decide(&id, decision)) {
        Ok(run) => drive(driver, &run, None, options),
        refused => conclude(driver, &id, refused, options),
    };
    gate.close();
    ended
}
