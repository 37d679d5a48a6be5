//! Checks, approves, runs and records an AI agent's plan of tool calls.

pub mod files;

pub use plangate_check as check;
