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
//! | gate an agent that calls one tool at a time | [`Gate::session`] |
//! | show a run | [`History::summary`], [`History::review`], [`History::log`] |
//! | write another driver | [`Driver`], [`machine`], [`Executor`], [`Decision::into_event`] |

mod approval;
mod builder;
mod call;
mod digest;
mod driver;
mod effects;
mod error;
pub mod files;
mod gate;
pub mod hook;
mod live;
mod outbox;
mod proposal;
mod refusal;
mod repeats;
mod replay;
mod run;
mod secrets;
mod servers;
mod session;
mod setup;
mod store;
mod stream;
mod submit;
mod time;
mod view;

pub use plangate_check as check;
pub use plangate_check::{CallId, Catalog, Context, Finding, InputError, Plan, Policy, Report, Tool};
pub use plangate_machine as machine;
pub use plangate_machine::{
    Disposition, Foreseen, Options, Refusal, Resolution, RunStatus, Standing, StepStatus, UndoSource,
};
pub use plangate_tools::{Failure, Host, Listed, Outcome, Relay, Relayed, share_open_files};
pub use rusqlite;

pub use approval::{Approver, Decision, NAMESPACE, Request, SigningKey};
pub use builder::Builder;
pub use call::{Call, Executor, IntoOutcome};
pub use driver::Driver;
pub use effects::{Diff, FileChange, StepNote, StepOutput, without_rehearsed_values};
pub use error::Error;
pub use gate::{Gate, Homes, Tools};
pub use outbox::{Unsent, finish_sending};
pub use proposal::Proposal;
pub use repeats::{CallKey, made_calls, repeat_cutoff};
pub use replay::{Difference, Replay};
pub use run::{Canceller, Run, Start};
pub use secrets::Secrets;
pub use session::{
    Answer, Hold, Joining, Reply, RolledCall, Session, SessionCall, SessionLog, SessionRollback, Ticket, Turn,
};
pub use store::{Activity, BudgetUse, Filter, Listing, Refused, SessionListing, Store, Total, Verified};
pub use stream::{RecordStream, StoreEvent, StoreRecord};
pub use submit::Submit;
pub use time::{Timestamp, now};
pub use view::{
    Annotations, BudgetLeft, Change, Doubt, History, LogLine, LoopSheet, Payee, PaymentTotal, Payments,
    Progress, Review, SMALL_RESULT_BYTES, Sheet, StandingStep, StepSheet, StepSummary, Summary,
};

/// A result whose error is this crate's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust.md")]
struct Manual;
