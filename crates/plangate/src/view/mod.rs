//! Views of a run for people and programs. Credentials are masked in all of them.

mod annotations;
mod credentials;
mod log;
mod payments;
mod progress;
mod review;
mod sheet;
mod skim;
mod skips;
mod summary;
mod values;

use plangate_machine::{Entry, Event, Machine, State, Time};
use serde_json::Value;

pub(crate) use annotations::fill_in_prices;
pub use annotations::{Annotations, BudgetLeft};
pub(crate) use credentials::{Credentials, shown_context, shown_plan, shown_prose, signed_plan};
pub use log::LogLine;
pub use payments::{Payee, PaymentTotal, Payments};
pub use progress::{Change, Progress};
pub use review::{Doubt, Review};
pub use sheet::{LoopSheet, Sheet, StepSheet};
pub use summary::{StandingStep, StepSummary, Summary};
pub(crate) use values::{filled, names_step, shown_whole_context, whole_context, written_parameters};

pub use crate::effects::{Diff, FileChange, StepNote, StepOutput};
use crate::{Plan, Refusal, RunStatus};

/// The version of the views' JSON format.
const VERSION: u32 = 1;

/// The size above which a result is omitted from a review or an event stream.
#[doc(hidden)]
pub const SMALL_RESULT_BYTES: usize = 1024;

/// Whether the value's approximate size is at most `bytes`. Returns as soon as the limit is exceeded.
pub(crate) fn fits(value: &Value, bytes: usize) -> bool {
    fn left_after(value: &Value, bytes: usize) -> Option<usize> {
        match value {
            Value::Array(items) => {
                items.iter().try_fold(bytes, |left, item| left_after(item, left.checked_sub(1)?))
            }
            Value::Object(entries) => entries
                .iter()
                .try_fold(bytes, |left, (key, item)| left_after(item, left.checked_sub(key.len() + 1)?)),
            scalar => bytes.checked_sub(scalar.as_str().map_or(8, str::len)),
        }
    }
    bytes == usize::MAX || left_after(value, bytes).is_some()
}

/// A run's journal, and the state that results from replaying it.
#[derive(Clone)]
pub struct History {
    pub(crate) machine: Machine,
    pub(crate) entries: Vec<Entry>,
}

impl History {
    /// Builds a history by replaying a run's journal entries.
    pub fn replay(entries: Vec<Entry>) -> Result<Self, Refusal> {
        Ok(Self { machine: Machine::replay(&entries)?, entries })
    }

    /// Appends newer journal entries, and updates the state.
    pub fn extend(&mut self, entries: Vec<Entry>) -> Result<(), Refusal> {
        self.machine.catch_up(&entries)?;
        self.entries.extend(entries);
        Ok(())
    }

    /// The run's id.
    pub fn id(&self) -> &str {
        &self.state().submission.run_id
    }

    /// The run's status.
    pub fn status(&self) -> RunStatus {
        self.state().status
    }

    /// The unmasked state. It holds any credentials that tools returned, but none of the policy's `secrets`.
    pub fn state(&self) -> &State {
        self.machine.state()
    }

    /// The run's plan, unmasked like the state.
    pub fn plan(&self) -> crate::Result<Plan> {
        crate::proposal::plan_of(&self.state().submission)
    }

    /// The journal, unmasked like the state.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub(crate) fn handle(&mut self, event: Event, now: Time) -> Result<(), Refusal> {
        let handled = self.machine.handle(event, now);
        self.collect();
        handled
    }

    pub(crate) fn collect(&mut self) {
        self.entries.append(&mut self.machine.take_entries());
    }
}
