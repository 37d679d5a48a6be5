//! Runs plans on a Temporal cluster: a run is a workflow around the same state machine as a local one.
//!
//! | Part | Job |
//! |---|---|
//! | [`Cluster`] | The [`Driver`](plangate::driver::Driver) that submits plans and decisions, and reads journals. |
//! | The workflow | Feeds the machine its events, and keeps the history within Temporal's limits. |
//! | [`Worker`] | Hosts the workflow, checks plans and signatures under its own policy, and makes the calls. |
//!
//! Clients are not trusted: a worker repeats every check that a client made.

mod client;
mod connection;
mod error;
mod journal;
mod limits;
mod wire;
mod worker;
mod workflow;

pub use client::Cluster;
pub use error::ClusterError;
pub use limits::HISTORY_EVENTS;
pub use worker::{Worker, replay};

/// The task queue of the policy with this digest.
pub fn task_queue(policy_digest: &str) -> String {
    format!("plangate-{policy_digest}")
}

/// Calls have a queue of their own, so that a worker with every slot taken still serves approvals and cancels.
fn call_queue(task_queue: &str) -> String {
    format!("{task_queue}-calls")
}
