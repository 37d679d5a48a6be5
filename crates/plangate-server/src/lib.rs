//! plangate for agents and reviewers: the HTTP API, the review page, the MCP server and the MCP proxy.
//!
//! An agent proposes and a person decides. `service` authorizes requests and starts approved runs. `http` and `mcp`
//! translate their protocols into calls to `service`. Every verdict comes from the [`plangate::Gate`].

mod http;
mod mcp;
mod problem;
mod process;
mod proxy;
mod service;
mod tokens;

pub use http::{Server, Settings};
pub use mcp::serve_stdio;
pub use problem::Problem;
pub use process::Stop;
pub use proxy::{DEFAULT_WAIT, ProxySettings, proxy_stdio};
pub use service::Limits;
pub use tokens::{Caller, Role, Tokens};
