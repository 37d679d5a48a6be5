//! The subcommands of `plangate`, one file each.

pub(crate) mod check;
mod explain;
mod graph;
mod hook;
mod init;
mod schema;
pub(crate) mod test;

use clap::CommandFactory;

use crate::{Cli, Exit, output};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Check plans against the built-in rules and the policy; nothing is run
    Check(check::Check),
    /// Print a plan's steps and flows as a Mermaid graph
    Graph(graph::Graph),
    /// Check one call of a coding agent, as its pre-tool hook
    Hook(hook::Hook),
    /// Explain a rule, or list them all
    Explain(explain::Explain),
    /// Write a short, commented plangate.yaml
    Init,
    /// Print the JSON Schema of a plan, a policy or a report
    Schema(schema::Schema),
    /// Run the test_* rules of Rego files
    Test(test::Test),
    /// Print a completion script for a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

impl Command {
    pub fn run(self) -> anyhow::Result<Exit> {
        match self {
            Self::Check(command) => command.run(),
            Self::Explain(command) => command.run(),
            Self::Graph(command) => command.run(),
            Self::Hook(command) => command.run(),
            Self::Init => init::run(),
            Self::Schema(command) => command.run(),
            Self::Test(command) => command.run(),
            Self::Completions { shell } => completions(shell),
        }
    }
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "plangate", &mut script);
    output::print(&String::from_utf8(script)?)?;
    Ok(Exit::Done)
}
