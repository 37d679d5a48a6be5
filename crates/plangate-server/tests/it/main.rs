//! The server, over real connections on loopback and a real store.

mod api;
mod guards;
mod lifecycle;
mod mcp;
mod page;
mod support;
