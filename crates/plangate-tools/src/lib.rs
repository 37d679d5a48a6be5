//! Sends one call to a real tool and reports its outcome: done, failed or unknown.
//!
//! A [`Toolbox`] holds the built-in tools (`fs.*`, `shell.run`, `http.request`), the declared commands and
//! the MCP servers. It knows nothing of plans, retries, secrets or the journal, and never repeats a call.
//! It needs a tokio runtime with I/O and time enabled.

mod command;
mod config;
mod directory;
mod error;
mod fs;
mod http;
mod mcp;
mod outcome;
mod process;
mod request;
mod sandbox;
mod slots;
mod text;
mod toolbox;

pub use config::{CommandTool, Config, ServerAddress, ServerEntry};
pub use directory::ListedTool;
pub use error::Error;
pub use fs::{MAX_SAVED_BYTES, Saved, TURN_VARIABLE, WorkspaceLock};
pub use http::post;
pub use mcp::{McpHost, Relay, Relayed};
pub use outcome::{Failure, MAX_RESULT_BYTES, Outcome, Undecodable};
pub use process::is_command_running;
pub use request::{Mask, ToolRequest, UrlGuard};
pub use sandbox::Sandbox;
pub use slots::{Slot, share_open_files};
pub use toolbox::Toolbox;
pub use url::Url;
