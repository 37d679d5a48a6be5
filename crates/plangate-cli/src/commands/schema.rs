//! `plangate schema`

use plangate_check::Format;

use crate::{Exit, output};

#[derive(clap::Args)]
pub(crate) struct SchemaArgs {
    /// What to describe
    #[arg(value_enum, ignore_case = true)]
    of: Subject,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Subject {
    Plan,
    Policy,
    Report,
}

impl SchemaArgs {
    pub fn run(self) -> anyhow::Result<Exit> {
        let format = match self.of {
            Subject::Plan => Format::Plan,
            Subject::Policy => Format::Policy,
            Subject::Report => Format::Report,
        };
        output::print(&format!("{:#}\n", format.schema()))?;
        Ok(Exit::Done)
    }
}
