//! Options that several commands share.

use std::path::PathBuf;

use plangate::files;
use plangate_check::{Checker, Context, InputError};

// Which policy to use.
#[derive(clap::Args, Clone, Default)]
pub(crate) struct PolicyOptions {
    /// A YAML policy, a Rego file or a folder of them; may be repeated [default: plangate.yaml, if it is there]
    #[arg(long = "policy", value_name = "PATH")]
    pub policies: Vec<PathBuf>,
    /// The tools' schemas: an MCP, OpenAI or Anthropic tool list
    #[arg(long, value_name = "FILE")]
    pub tools: Option<PathBuf>,
}

// The caller's context.
#[derive(clap::Args, Clone, Default)]
pub(crate) struct ContextOption {
    /// A JSON or YAML object of values for {{context.key}}, and max_transaction_amount
    #[arg(long, value_name = "FILE")]
    pub context: Option<PathBuf>,
}

impl PolicyOptions {
    /// Loads the policy, and merges the catalog from `--tools` over the policy's own.
    pub fn load(&self) -> anyhow::Result<files::Loaded> {
        let mut loaded = files::load_policy(&self.policies, &std::env::current_dir()?)?;
        if let Some(path) = &self.tools {
            loaded.catalog.get_or_insert_default().extend(files::read_catalog(path)?);
        }
        Ok(loaded)
    }
}

impl ContextOption {
    pub fn read(&self) -> Result<Option<Context>, InputError> {
        self.context.as_deref().map(files::read_context).transpose()
    }
}

/// A checker for the working directory.
pub(crate) fn checker(loaded: files::Loaded) -> anyhow::Result<Checker> {
    Ok(loaded.checker(&std::env::current_dir()?)?)
}

// The folder that is checkpointed for rollback.
#[derive(clap::Args, Clone, Default)]
pub(crate) struct WorkspaceOption {
    /// A folder to keep checkpoints of, so that what commands do in it can be rolled back [default: the policy's `workspace`]
    #[arg(long, value_name = "FOLDER")]
    pub workspace: Option<PathBuf>,
}
