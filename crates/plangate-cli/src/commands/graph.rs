//! `plangate graph`

use std::path::PathBuf;
use std::sync::Arc;

use plangate::files;
use plangate_check::{Document, render};

use crate::options::{self, ContextOption, PolicyOptions};
use crate::{Exit, output};

#[derive(clap::Args)]
pub(crate) struct GraphArgs {
    /// The plan
    plan: PathBuf,
    #[command(flatten)]
    policy: PolicyOptions,
    #[command(flatten)]
    context: ContextOption,
}

impl GraphArgs {
    pub fn run(self) -> anyhow::Result<Exit> {
        let checker = Arc::new(options::checker(self.policy.load()?)?);
        let document = Document::read(files::read_source(&self.plan)?)?;
        output::print(&render::mermaid(&checker.inspect(document.plan, self.context.read()?.as_ref())?))?;
        Ok(Exit::Done)
    }
}
