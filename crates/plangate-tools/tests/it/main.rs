//! The tools against real files, processes and loopback servers.
#![cfg(unix)]

mod commands;
mod encodings;
mod files;
mod http;
mod interference;
mod mcp_http;
mod mcp_reference;
mod mcp_stdio;
mod rollback;
mod support;
