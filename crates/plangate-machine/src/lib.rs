//! The approval and the run of a plan, as a state machine with no I/O, clock or runtime.
//!
//! A run is its journal: [`State`] is a fold over [`Entry`]s, so resuming is the ordinary path. A driver
//! feeds the [`Machine`] [`Event`]s and asks it for [`Command`]s, and has three duties:
//!
//! 1. Only one driver has a run at a time.
//! 2. What [`Machine::take_entries`] gives is stored before any [`Command::Call`] is carried out.
//! 3. Each command is carried out at most once, and answered with its event.
//!
//! The machine runs no rule and verifies no signature. It journals the verdicts that it is given and what
//! it made of them, so an old journal replays the same under new rules.

mod calls;
mod decisions;
mod event;
mod fold;
mod loops;
mod machine;
mod record;
mod refusal;
mod retry;
mod rollback;
mod schedule;
mod state;
mod status;
mod terms;
mod version1;

pub use event::{AttemptOutcome, Command, Event, Objection};
pub use fold::reasons;
pub use machine::Machine;
pub use record::{Approval, Decider, Entry, Output, Record, Resolution, Ruling, Signature, Then};
pub use refusal::Refusal;
pub use retry::DEFAULT_RETRIES;
pub use rollback::{Rollback, Standing};
pub use state::{CallState, Phase, State, StepState, Vote};
pub use status::{RunStatus, StepStatus};
pub use terms::{
    Disposition, FileAccess, Foreseen, Foresight, Membership, Options, StepTerms, Submission, Terms, Undo,
    UndoSource, Warning,
};

/// Milliseconds since 1970.
pub type Time = u64;
