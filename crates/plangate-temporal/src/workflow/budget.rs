//! Keeps a history from filling up, at which Temporal would end the workflow with calls under way.
//!
//! It counts the most that each thing can take. Calls stop first, then undos, then decisions, so a run that
//! has to stop can still be rolled back.

use plangate::machine::Outcome;

use crate::limits::{self, HISTORY_EVENTS, MIB, RESULT_BYTES, RUN_RESULT_BYTES};
use crate::wire::Request;

pub(super) const FULL: &str = "the run has used up the room in its Temporal history";

/// Each of these wakes the workflow, which takes three of its events.
const CALL_EVENTS: u32 = 6;
const TIMER_EVENTS: u32 = 5;
const REQUEST_EVENTS: u32 = 5;
/// Temporal takes 2,000 updates a workflow.
const REQUESTS: u32 = 1_990;

/// A share of the history's events, and of the bytes that its 50 MiB leave beside the results and the events.
struct Share {
    percent: u32,
    bytes: usize,
}

const CALLS: Share = Share { percent: 55, bytes: 6 * MIB };
const UNDOS: Share = Share { percent: 90, bytes: 8 * MIB };
const DECISIONS: Share = Share { percent: 95, bytes: 9 * MIB };

pub struct Budget {
    most_events: u32,
    events: u32,
    requests: u32,
    /// The bytes of the tools' results, and those set aside for the calls under way.
    results: usize,
    /// The bytes of all other payloads.
    bytes: usize,
}

impl Default for Budget {
    fn default() -> Self {
        Self { most_events: HISTORY_EVENTS, events: 0, requests: 0, results: 0, bytes: 0 }
    }
}

impl Budget {
    pub fn limit_to(&mut self, events: u32) {
        self.most_events = events;
    }

    /// Whether a call, or an undo, may still be checked and made.
    pub fn allows_call(&self, undo: bool) -> bool {
        self.is_within(if undo { &UNDOS } else { &CALLS }, 0)
    }

    /// Whether one more result of the largest size would fit.
    pub fn has_room_for_result(&self) -> bool {
        self.results + RESULT_BYTES <= RUN_RESULT_BYTES
    }

    pub fn admits(&self, request: &Request) -> Result<(), &'static str> {
        // The history holds it twice: as it came, and as the event that a worker made of it.
        let fits = self.requests < REQUESTS && self.is_within(&DECISIONS, 2 * limits::size(request));
        if fits { Ok(()) } else { Err(FULL) }
    }

    /// Gives the request's number.
    pub fn spend_on_request(&mut self, request: &Request) -> u32 {
        self.events += REQUEST_EVENTS;
        self.bytes += limits::size(request);
        self.requests += 1;
        self.requests
    }

    /// Gives the room that is set aside for the call's result.
    pub fn spend_on_call(&mut self) -> usize {
        let room = RESULT_BYTES.min(RUN_RESULT_BYTES.saturating_sub(self.results));
        self.events += CALL_EVENTS;
        self.results += room;
        room
    }

    /// Takes back what the call's outcome left of its `room`.
    pub fn settle_call(&mut self, room: usize, outcome: &Outcome) {
        self.results -= room;
        match outcome {
            Outcome::Done(output) => self.results += limits::result_size(&output.value, &output.hidden),
            failure => self.bytes += limits::size(failure),
        }
    }

    pub fn spend_on_timer(&mut self) {
        self.events += TIMER_EVENTS;
    }

    pub fn spend_on_event(&mut self, bytes: usize) {
        self.events += 1;
        self.bytes += bytes;
    }

    fn is_within(&self, share: &Share, more_bytes: usize) -> bool {
        self.events < self.most_events / 100 * share.percent && self.bytes + more_bytes < share.bytes
    }
}
