//! plangate for agents and reviewers: the HTTP API, the review page and the MCP server.
//!
//! An agent proposes and a person decides. `service` says who may ask for what and starts approved runs;
//! `http` and `mcp` translate requests for it; every verdict comes from the [`plangate::Gate`].

mod http;
mod mcp;
mod problem;
mod process;
mod service;
mod tokens;

pub use http::{Server, Settings};
pub use mcp::serve_stdio;
pub use problem::Problem;
pub use process::Stop;
pub use service::Limits;
pub use tokens::{Caller, Role, Tokens};
