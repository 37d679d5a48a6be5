//! Checks an AI agent's plan of tool calls, gets it approved, runs it durably and keeps the record.
//!
//! ```
//! use plangate::{Gate, Plan, RunStatus, Start, Submit};
//! use serde_json::json;
//!
//! let gate = Gate::builder()
//!     .function("get_order", |_| async { Ok::<_, String>(json!({"total": 40})) })
//!     .function("note_total", |call| async move { Ok::<_, String>(call.parameters["total"].clone()) })
//!     .build()?;
//! let plan = Plan::from_value(json!([
//!     {"id": "order", "tool": "get_order"},
//!     {"tool": "note_total", "parameters": {"total": "{{order.result.total}}"}},
//! ]))?;
//!
//! let mut run = gate.submit(gate.propose(plan, Default::default())?, Submit::default())?;
//! run.approve("ada")?;
//! let summary = run.execute(Start::default())?;
//! assert_eq!((summary.status, &summary.steps[1].result), (RunStatus::Completed, &json!(40)));
//! # Ok::<(), plangate::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | check a plan | [`Gate::check`] |
//! | make runs durable, and find them again | [`Builder::store`], [`Gate::open`], [`Store::list`] |
//! | approve, reject, resolve, cancel or roll back | [`Run::decide`] |
//! | run or resume | [`Run::execute`], or [`Run::start`] and then [`Run::drive`] under tokio |
//! | make the calls yourself | [`Run::start`], [`Run::next_calls`], [`Run::complete`] |
//! | gate an agent that calls one tool at a time | [`Gate::session`], and the types in [`session`] |
//! | show a run | [`History::summary`], [`History::review`], [`History::log`] |
//! | keep and drive runs somewhere else, as on Temporal | [`driver`] |

mod approval;
mod builder;
mod call;
mod digest;
pub mod driver;
mod effects;
mod error;
pub mod files;
mod gate;
#[doc(hidden)]
pub mod hook;
#[doc(hidden)]
pub mod interface;
mod live;
mod outbox;
mod proposal;
mod refusal;
mod repeats;
mod replay;
mod run;
mod secrets;
mod servers;
pub mod session;
mod setup;
mod store;
mod stream;
mod submit;
mod time;
pub mod view;

pub use plangate_check::{
    Amount, CallId, Catalog, Context, Document, Finding, InputError, Plan, PlannedCall, Policy, Report,
    Severity, Source, Step, Tool,
};
pub use plangate_machine::{
    Disposition, Foreseen, Options, Refusal, Resolution, RunStatus, Standing, StepStatus, UndoSource,
};
pub use plangate_tools::{Failure, Outcome};

pub use approval::{ApprovalRequest, Approver, Decision, NAMESPACE, SigningKey};
pub use builder::Builder;
pub use call::{Call, IntoOutcome};
pub use error::Error;
pub use gate::Gate;
pub use outbox::finish_sending;
pub use proposal::Proposal;
pub use run::{Canceller, Run, Start};
pub use session::Session;
pub use store::{Filter, Listing, Store, Verified};
pub use submit::Submit;
pub use time::Timestamp;
pub use view::{Change, Doubt, History, LogLine, Progress, Review, Sheet, StepSheet, StepSummary, Summary};

/// A `Result` whose error type defaults to this crate's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust.md")]
struct Manual;
