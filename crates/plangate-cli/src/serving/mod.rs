//! The commands that put plangate between agents and their tools.

pub(crate) mod mcp;
pub(crate) mod proxy;
pub(crate) mod serve;
pub(crate) mod token;

use std::path::PathBuf;
use std::time::Duration;

use plangate::{Builder, Gate};

use crate::options::WorkspaceOption;

// A server's policy and store.
#[derive(clap::Args)]
struct GateOptions {
    /// A YAML policy, a Rego file or a folder of them; may be repeated [default: plangate.yaml, if it is there]
    #[arg(long = "policy", value_name = "PATH", global = true)]
    policies: Vec<PathBuf>,
    /// The journal [default: the policy's `store`, or .plangate/runs.db]
    #[arg(long, value_name = "FILE", global = true)]
    store: Option<PathBuf>,
    /// The working directory, which the other paths start from [default: the current one]
    #[arg(long, value_name = "FOLDER", global = true)]
    directory: Option<PathBuf>,
    #[command(flatten)]
    workspace: WorkspaceOption,
}

// How long a held call waits.
#[derive(clap::Args)]
struct WaitOption {
    /// How long a held call waits for a person, before its agent is told to send it again [default: 50]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    wait: Option<Duration>,
}

impl WaitOption {
    fn duration(&self) -> Duration {
        self.wait.unwrap_or(plangate_server::DEFAULT_WAIT)
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.ok_or("expected a number of seconds, 0 or more")
}

impl GateOptions {
    /// Changes to `--directory` and loads the policy. The flag exists because many MCP clients cannot set a directory.
    fn enter(&self) -> anyhow::Result<Gate> {
        self.enter_with(Gate::builder())
    }

    fn enter_with(&self, builder: Builder) -> anyhow::Result<Gate> {
        if let Some(folder) = &self.directory {
            let entered = std::env::set_current_dir(folder);
            entered.map_err(|error| anyhow::anyhow!("cannot work in {}: {error}", folder.display()))?;
        }
        let builder = builder.policy_files(&self.policies).workspace(self.workspace.workspace.as_ref());
        Ok(match &self.store {
            Some(path) => builder.store(path).build()?,
            None => builder.default_store().build()?,
        })
    }
}
