//! The Temporal driver, on a real server with two workers for each policy.

mod limits;
mod replay;
mod scenarios;
mod server;
mod site;
mod trust;
