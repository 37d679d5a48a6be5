//! `plangate approve`, `reject` and `request`

use std::path::{Path, PathBuf};

use anyhow::Context;
use plangate::{Approver, Decision, Error, Refusal, RunStatus, SigningKey, files};
use serde_json::json;

use super::options::{OneRun, RunOptions, user};
use super::show;
use crate::{Exit, output};

#[derive(clap::Args)]
pub(crate) struct ApproveArgs {
    /// A run's id, a unique prefix of one, or `last`
    #[arg(required_unless_present = "request", conflicts_with_all = ["request", "output"])]
    run: Option<String>,
    #[command(flatten)]
    proof: Proof,
    /// Sign what `plangate request` printed on another machine; needs no store
    #[arg(long, value_name = "FILE", requires_all = ["key", "output"])]
    request: Option<PathBuf>,
    /// Where to write the signature of --request
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    options: RunOptions,
}

// How a decision is signed, where the policy asks for that.
#[derive(clap::Args)]
pub(super) struct Proof {
    /// Sign with this OpenSSH private key
    #[arg(long, value_name = "SSH_KEY")]
    key: Option<PathBuf>,
    /// Use a signature that was made elsewhere
    #[arg(long, value_name = "FILE", conflicts_with = "key")]
    approval: Option<PathBuf>,
}

#[derive(clap::Args)]
pub(crate) struct RejectArgs {
    /// Why; whoever submitted the plan is told
    #[arg(long, value_name = "TEXT")]
    reason: String,
    #[command(flatten)]
    target: OneRun,
}

#[derive(clap::Args)]
pub(crate) struct RequestArgs {
    #[command(flatten)]
    target: OneRun,
}

impl ApproveArgs {
    pub fn run(self) -> anyhow::Result<Exit> {
        if let (Some(request), Some(key), Some(output)) = (&self.request, &self.proof.key, &self.output) {
            return self.sign(request, key, output);
        }
        let (driver, run) = OneRun { run: self.run.unwrap_or_default(), options: self.options.clone() }
            .open_waiting(RunStatus::Pending)?;
        let decision =
            Decision::Approve { by: self.proof.approver()?, digest: Some(run.state().terms.digest.clone()) };
        self.options.print_run(&driver.decide(run.id(), decision).map_err(with_signing_hint)?)?;
        Ok(Exit::Done)
    }

    fn sign(&self, request: &Path, key: &Path, output: &Path) -> anyhow::Result<Exit> {
        let text = files::read_signing_text(request)?;
        let request = plangate::ApprovalRequest::parse(&text)
            .with_context(|| format!("cannot sign {}", request.display()))?;
        output::deliver(&SigningKey::read(key)?.sign(&text)?, Some(output))?;
        let value = json!({"version": 1, "run_id": request.run_id, "digest": request.digest});
        self.options.print(&value, || show::signed(&request, &output.to_string_lossy()))?;
        Ok(Exit::Done)
    }
}

impl Proof {
    pub fn approver(&self) -> anyhow::Result<Approver> {
        match (&self.key, &self.approval) {
            (Some(key), _) => Ok(Approver::Key(SigningKey::read(key)?)),
            (None, Some(signature)) => read_signature(signature),
            (None, None) => Ok(Approver::Name(user())),
        }
    }
}

impl RejectArgs {
    pub fn run(self) -> anyhow::Result<Exit> {
        let ((_, run), options) = (self.target.open_waiting(RunStatus::Pending)?, &self.target.options);
        // Prefer the run's own policy, which masks its secrets in the reason, but still reject if it cannot be loaded.
        let gate = options.gate_of(&run).or_else(|_| options.store_gate())?;
        let decision = Decision::Reject { by: user(), reason: self.reason };
        options.print_run(&options.driver(&gate)?.decide(run.id(), decision)?)?;
        Ok(Exit::Done)
    }
}

impl RequestArgs {
    pub fn run(self) -> anyhow::Result<Exit> {
        let (driver, mut run) = self.target.open_waiting(RunStatus::Pending)?;
        if plangate::ApprovalRequest::is_stale(run.state(), plangate::driver::now()) {
            run = driver.decide(run.id(), Decision::Renew)?;
        }
        output::print(&plangate::ApprovalRequest::to_approve(run.state()).text())?;
        Ok(Exit::Done)
    }
}

pub(super) fn read_signature(path: &Path) -> anyhow::Result<Approver> {
    Ok(Approver::Signature(files::read_signing_text(path)?))
}

pub(super) fn with_signing_hint(error: Error) -> anyhow::Error {
    match error {
        Error::Refused(Refusal::SignatureNeeded) => anyhow::anyhow!("{error}: give --key or --approval"),
        error => error.into(),
    }
}
