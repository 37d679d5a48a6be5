//! The toolbox's configuration. Secrets are already filled in, so none of these types is `Debug`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

/// Everything that a [`Toolbox`](crate::Toolbox) is made from. Relative paths start at `cwd`.
#[derive(Clone, Default)]
pub struct Config {
    /// The working directory of every tool.
    pub cwd: PathBuf,
    /// Where `fs.*` may act. If empty, that is `cwd`.
    pub allow_paths: Vec<PathBuf>,
    /// Files and folders that `fs.*` never read or change, nor what is in them. They need not exist.
    pub protected: Vec<PathBuf>,
    /// Whether commands share the [workspace lock](crate::WorkspaceLock) with the file tools.
    pub has_workspace: bool,
    /// Command tools, by name.
    pub commands: BTreeMap<String, CommandTool>,
    /// The names of the tools that the caller implements itself. No other tool may use them.
    pub functions: BTreeSet<String>,
    /// MCP servers, by name.
    pub servers: BTreeMap<String, ServerEntry>,
}

/// A program that reads its parameters as JSON on stdin and prints its result.
#[derive(Clone, Default)]
pub struct CommandTool {
    /// The program and its arguments. No shell reads them.
    pub argv: Vec<String>,
    /// Variables added to the small environment that every child gets.
    pub env: BTreeMap<String, String>,
}

/// An MCP server that may be started.
#[derive(Clone)]
pub struct ServerEntry {
    /// Returns the server's address, or an error. Called at each start, since a secret may have been set in between.
    pub resolve: Arc<dyn Fn() -> Result<ServerAddress, String> + Send + Sync>,
    /// How long it has to start and list its tools.
    pub start_timeout: Duration,
}

/// How to reach an MCP server.
#[derive(Clone)]
pub enum ServerAddress {
    /// A program that we start, and talk to on its stdin and stdout.
    Stdio {
        /// The program.
        command: String,
        /// Its arguments.
        args: Vec<String>,
        /// Variables added to the small environment that every child gets.
        env: BTreeMap<String, String>,
        /// Its working directory, if not the toolbox's.
        cwd: Option<PathBuf>,
    },
    /// A streamable HTTP endpoint.
    Http {
        /// The endpoint.
        url: String,
        /// Headers sent with every request.
        headers: BTreeMap<String, String>,
    },
}
