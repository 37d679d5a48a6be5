//! `--temporal` and `plangate worker`. Without the cargo feature `temporal`, both fail and explain how to enable it.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use plangate::Gate;
use plangate::driver::Driver;

use crate::Exit;

const MISSING: &str = "this plangate was built without Temporal: in its source folder, run \
                       `cargo install --locked --path crates/plangate-cli --features temporal`";

#[derive(clap::Args)]
#[cfg_attr(not(feature = "temporal"), allow(dead_code))]
pub(crate) struct WorkerArgs {
    /// The cluster. The TEMPORAL_* variables and temporal.toml give the namespace, TLS and API key
    #[arg(long, value_name = "ADDRESS", value_parser = address)]
    temporal: String,
    /// A YAML policy, a Rego file or a folder of them; may be repeated [default: plangate.yaml, if it is there]
    #[arg(long = "policy", value_name = "PATH")]
    policies: Vec<PathBuf>,
    /// The most calls under way at once [default: 32]
    #[arg(long, value_name = "N")]
    slots: Option<NonZeroUsize>,
    /// What histories call this worker [default: PID@HOST]
    #[arg(long)]
    name: Option<String>,
    /// The cluster's `limit.historyCount.error`, if it has set one [default: 51200]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(2000..))]
    history_events: Option<u32>,
}

/// Parses `--temporal`. A build without Temporal rejects it here, before anything is read or started.
pub(super) fn address(text: &str) -> Result<String, &'static str> {
    if cfg!(feature = "temporal") { Ok(text.to_owned()) } else { Err(MISSING) }
}

#[cfg(feature = "temporal")]
pub(super) fn driver(address: &str, gate: &Gate) -> plangate::Result<Box<dyn Driver>> {
    Ok(Box::new(plangate_temporal::Cluster::connect(address, gate)?))
}

#[cfg(not(feature = "temporal"))]
pub(super) fn driver(_: &str, _: &Gate) -> plangate::Result<Box<dyn Driver>> {
    Err(plangate::Error::Driver(MISSING.into()))
}

impl WorkerArgs {
    #[cfg(feature = "temporal")]
    pub fn run(self) -> anyhow::Result<Exit> {
        use crate::output::note;

        let gate = Gate::builder().policy_files(&self.policies).build()?;
        let mut worker = plangate_temporal::Worker { name: self.name, ..Default::default() };
        worker.slots = self.slots.unwrap_or(worker.slots);
        worker.history_events = self.history_events.unwrap_or(worker.history_events);
        let served = worker.serve(&gate, &self.temporal, async {
            note(&format!("serving task queue {}", plangate_temporal::task_queue(gate.policy_digest())));
            told_to_stop().await;
            note("stopping once the calls under way have ended; Ctrl-C again leaves at once");
            tokio::spawn(async {
                told_to_stop().await;
                std::process::exit(super::signals::INTERRUPTED);
            });
        });
        gate.close();
        Ok(served.map(|()| Exit::Done)?)
    }

    #[cfg(not(feature = "temporal"))]
    pub fn run(self) -> anyhow::Result<Exit> {
        anyhow::bail!(MISSING)
    }
}

/// Waits for Ctrl-C or SIGTERM.
#[cfg(feature = "temporal")]
async fn told_to_stop() {
    #[cfg(unix)]
    if let Ok(mut terminate) = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate()) {
        return tokio::select! {
            _ = terminate.recv() => {}
            _ = tokio::signal::ctrl_c() => {}
        };
    }
    let _ = tokio::signal::ctrl_c().await;
}
