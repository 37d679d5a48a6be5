//! Keeps a history within Temporal's limits, past which Temporal would terminate the workflow with calls in flight.
//!
//! Calls stop first, then undos, then decisions, so a run that has to stop can still be rolled back.

use plangate_machine::AttemptOutcome;

use crate::limits::{self, HISTORY_EVENTS, MIB, RESULT_BYTES, RUN_RESULT_BYTES};
use crate::wire::RunRequest;

pub(super) const FULL: &str = "the run has used up the room in its Temporal history";

/// How many events must remain free after undos, and after decisions. Calls in flight can add about 200 more.
const AFTER_UNDOS: u32 = 500;
const AFTER_DECISIONS: u32 = 300;
/// Thresholds on `HistoryBudget::bytes`, within what results and event overhead leave of a history's 50 MiB.
const CALL_BYTES: usize = 6 * MIB;
const UNDO_BYTES: usize = 7 * MIB;
const DECISION_BYTES: usize = 8 * MIB;
/// Temporal allows 2,000 updates for each workflow.
const REQUESTS: u32 = 1_990;

pub struct HistoryBudget {
    pub most_events: u32,
    /// The history's length at the latest workflow task.
    pub events: u32,
    requests: u32,
    /// The bytes of tool results, plus those reserved for calls in flight.
    results: usize,
    /// The bytes of all other payloads.
    bytes: usize,
}

impl Default for HistoryBudget {
    fn default() -> Self {
        Self { most_events: HISTORY_EVENTS, events: 0, requests: 0, results: 0, bytes: 0 }
    }
}

impl HistoryBudget {
    /// Whether a call, or an undo, may still be checked and made.
    pub fn allows_call(&self, undo: bool) -> bool {
        if undo {
            self.events + AFTER_UNDOS < self.most_events && self.bytes < UNDO_BYTES
        } else {
            self.events < self.most_events / 2 && self.bytes < CALL_BYTES
        }
    }

    /// Whether one more result of the largest size would fit.
    pub fn has_room_for_result(&self) -> bool {
        self.results + RESULT_BYTES <= RUN_RESULT_BYTES
    }

    pub fn admits(&self, request: &RunRequest) -> Result<(), &'static str> {
        // The history stores a request three times: as received, as an activity's input, and as the resulting event.
        let fits = self.requests < REQUESTS
            && self.events + AFTER_DECISIONS < self.most_events
            && self.bytes + 3 * limits::size(request) < DECISION_BYTES;
        if fits { Ok(()) } else { Err(FULL) }
    }

    /// Charges a request to the budget, and returns its ticket number.
    pub fn spend_on_request(&mut self, request: &RunRequest) -> u32 {
        self.spend(request);
        self.requests += 1;
        self.requests
    }

    /// Reserves space for a call's result, and returns the number of bytes reserved.
    pub fn reserve(&mut self) -> usize {
        let room = RESULT_BYTES.min(RUN_RESULT_BYTES.saturating_sub(self.results));
        self.results += room;
        room
    }

    /// Releases a call's reserved `room`, and charges the outcome's actual size instead.
    pub fn settle(&mut self, room: usize, outcome: &AttemptOutcome) {
        self.results -= room;
        match outcome {
            AttemptOutcome::Done(output) => {
                self.results += limits::result_size(&output.value, &output.hidden)
            }
            failure => self.spend(failure),
        }
    }

    pub fn spend(&mut self, payload: &impl serde::Serialize) {
        self.bytes += limits::size(payload);
    }
}

#[cfg(test)]
mod tests {
    use plangate::CallId;
    use plangate_machine::Output;

    use super::*;
    use crate::wire::CallOrder;

    fn done(bytes: usize) -> AttemptOutcome {
        AttemptOutcome::Done(Output { value: "x".repeat(bytes - 2).into(), ..Output::default() })
    }

    #[test]
    fn the_calls_under_way_cannot_pass_the_limit_on_results_together() {
        let mut budget = HistoryBudget::default();
        let rooms: Vec<_> =
            std::iter::from_fn(|| budget.has_room_for_result().then(|| budget.reserve())).collect();
        assert_eq!(rooms, [MIB; 32]);
        rooms.into_iter().for_each(|room| budget.settle(room, &done(MIB - 10)));

        let order = CallOrder { call: CallId { step: 0, undo: false }, attempt: 1, room: budget.reserve() };
        assert_eq!(limits::fit_outcome(done(320), &order), done(320));
        let over = limits::fit_outcome(done(321), &order);
        assert!(matches!(over, AttemptOutcome::Unknown { error, .. } if error.contains("32 MiB")));
    }

    #[test]
    fn long_errors_stop_calls_before_they_stop_undos() {
        let (mut budget, error) = (HistoryBudget::default(), "x".repeat(MIB));
        for _ in 0..6 {
            assert!(budget.allows_call(false));
            budget.spend(&error);
        }
        assert!(!budget.allows_call(false) && budget.allows_call(true));
    }
}
