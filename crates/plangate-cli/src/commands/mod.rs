//! The subcommands of `plangate`, one file each.

mod check;
mod explain;
mod graph;
mod init;
mod schema;
pub(crate) mod test;

use clap::CommandFactory;

use crate::{Cli, Exit, hook, output, runs, serving};

// Only the chosen command's options are built. A doc comment on a group of options would then replace its help.
#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Check plans against the built-in rules and the policy; nothing is run
    Check(check::CheckArgs),
    /// Check a plan, get it approved and run it
    Run(runs::run::RunArgs),
    /// Approve a pending run, or sign a request; `resume` then starts it
    Approve(runs::approve::ApproveArgs),
    /// Refuse a pending run
    Reject(runs::approve::RejectArgs),
    /// Print what an approver on another machine is to sign
    Request(runs::approve::RequestArgs),
    /// Start an approved run, or go on with one that crashed, failed or was cancelled
    Resume(runs::resume::ResumeArgs),
    /// Stop a run once its calls under way have ended
    Cancel(runs::settle::CancelArgs),
    /// Settle a step that needs review; `resume` then acts on it
    Resolve(runs::settle::ResolveArgs),
    /// Undo the completed steps of a run or a session, the latest first
    Rollback(runs::resume::RollbackArgs),
    /// Show where a run stands, or list the latest runs
    Status(runs::status::StatusArgs),
    /// Print what a pending run will change in files, or what a run or a session has changed, as a patch
    Diff(runs::diff::DiffArgs),
    /// Show all that is recorded of a run or a session, or what was refused
    Log(runs::log::LogArgs),
    /// List the sessions of agents that call one tool at a time
    Sessions(runs::sessions::SessionsArgs),
    /// Show what is used of the policy's budgets
    Budgets(runs::sessions::BudgetsArgs),
    /// Judge the recorded plans and calls again under --policy, and list what would differ; nothing is run
    Replay(runs::sessions::ReplayArgs),
    /// Check the journal against its chain of hashes
    Verify(runs::upkeep::VerifyArgs),
    /// Drop the results and saved files of old finished runs
    Prune(runs::upkeep::PruneArgs),
    /// List the tools that a run can call, starting the MCP servers to ask them
    Tools(runs::tools::ToolsArgs),
    /// Serve the review page, the HTTP API and MCP, and run what is approved
    Serve(serving::serve::ServeArgs),
    /// Serve MCP on standard input and output: an agent submits plans, and never holds the tools
    Mcp(serving::mcp::McpArgs),
    /// Stand between an agent and its MCP servers, and judge each call with memory of the earlier ones
    Proxy(serving::proxy::ProxyArgs),
    /// Send the notifications and spans that have not arrived yet
    Notify(runs::notify::NotifyArgs),
    /// Make, list and revoke the tokens of `serve`
    Token(serving::token::TokenArgs),
    /// Make the calls of the runs on a Temporal cluster that have this policy
    Worker(runs::temporal::WorkerArgs),
    /// Print a plan's steps and flows as a Mermaid graph
    Graph(graph::GraphArgs),
    /// Guard a coding agent: install its hook, or be that hook and judge one call
    Hook(hook::HookArgs),
    /// Put back the files that a coding agent's latest call changed; again, the one before
    Undo(runs::undo::UndoArgs),
    /// Explain a rule, or list them all
    Explain(explain::ExplainArgs),
    /// Write a short, commented plangate.yaml, or add what its servers' tools do to the one that is there
    Init(init::InitArgs),
    /// Print the JSON Schema of a plan, a policy or a report
    Schema(schema::SchemaArgs),
    /// Run the test_* rules of Rego files
    Test(test::TestArgs),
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
            Self::Run(command) => command.run(),
            Self::Approve(command) => command.run(),
            Self::Reject(command) => command.run(),
            Self::Request(command) => command.run(),
            Self::Resume(command) => command.run(),
            Self::Cancel(command) => command.run(),
            Self::Resolve(command) => command.run(),
            Self::Rollback(command) => command.run(),
            Self::Status(command) => command.run(),
            Self::Diff(command) => command.run(),
            Self::Log(command) => command.run(),
            Self::Sessions(command) => command.run(),
            Self::Budgets(command) => command.run(),
            Self::Replay(command) => command.run(),
            Self::Proxy(command) => command.run(),
            Self::Verify(command) => command.run(),
            Self::Prune(command) => command.run(),
            Self::Tools(command) => command.run(),
            Self::Serve(command) => command.run(),
            Self::Mcp(command) => command.run(),
            Self::Notify(command) => command.run(),
            Self::Token(command) => command.run(),
            Self::Worker(command) => command.run(),
            Self::Explain(command) => command.run(),
            Self::Graph(command) => command.run(),
            Self::Hook(command) => command.run(),
            Self::Undo(command) => command.run(),
            Self::Init(command) => command.run(),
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
