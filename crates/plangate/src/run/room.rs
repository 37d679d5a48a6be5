//! Pauses a run while the process has too few free file descriptors for another call.
//!
//! The wait happens before the call's intent is recorded, so its timeout has not started, and a cancel or a crash
//! leaves nothing in doubt.

use plangate_tools::Slot;

use crate::{Call, Proposal};

#[derive(Default)]
pub(super) struct Room {
    /// One slot for each call in flight, except calls to function tools.
    in_use: Vec<Slot>,
    /// The slot for the next call that the machine may return.
    reserved: Option<Slot>,
    pub is_waiting: bool,
}

impl Room {
    /// Tries to reserve a slot, and returns whether the machine may be asked for another call.
    pub fn reserve(&mut self, proposal: &Proposal) -> bool {
        self.reserved = self.reserved.take().or_else(Slot::take);
        let steps = &proposal.checked.plan().steps;
        let mut calls = steps.iter().flat_map(|step| std::iter::once(&step.call).chain(step.undo.as_deref()));
        self.is_waiting = self.reserved.is_none() && calls.any(|call| opens_files(proposal, &call.tool));
        !self.is_waiting
    }

    pub fn release_reserved(&mut self) {
        self.reserved = None;
    }

    pub fn enter(&mut self, proposal: &Proposal, call: &Call) {
        if opens_files(proposal, &call.tool) {
            self.in_use.extend(self.reserved.take());
        }
    }

    pub fn leave(&mut self, proposal: &Proposal, call: &Call) {
        if opens_files(proposal, &call.tool) {
            self.in_use.pop();
        }
    }
}

fn opens_files(proposal: &Proposal, tool: &str) -> bool {
    !proposal.gate.setup().delegates_all && proposal.live.toolbox.has(tool)
}
