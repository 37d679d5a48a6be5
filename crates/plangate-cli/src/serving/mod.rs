//! The commands that put plangate between agents and their tools.

pub(crate) mod mcp;
pub(crate) mod serve;
pub(crate) mod token;

use std::path::PathBuf;

use plangate::Gate;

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
}

impl GateOptions {
    /// Moves into the working directory, which many MCP clients cannot set, and loads the policy.
    fn enter(&self) -> anyhow::Result<Gate> {
        if let Some(folder) = &self.directory {
            let entered = std::env::set_current_dir(folder);
            entered.map_err(|error| anyhow::anyhow!("cannot work in {}: {error}", folder.display()))?;
        }
        let builder = Gate::builder().policy_files(&self.policies);
        Ok(match &self.store {
            Some(path) => builder.store(path).build()?,
            None => builder.default_store().build()?,
        })
    }
}
