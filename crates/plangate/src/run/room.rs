//! Holds a run back while the process has no open files to spare for another call.
//!
//! The wait comes before the call's intent. So no timeout runs, and a cancel or a crash finds nothing begun.

use plangate_tools::Slot;

use crate::{Call, Proposal};

#[derive(Default)]
pub(super) struct Room {
    /// One for each call under way that is not a function's.
    in_use: Vec<Slot>,
    /// For the call that the machine may hand out next.
    reserved: Option<Slot>,
    pub is_waiting: bool,
}

impl Room {
    /// Whether the machine may be asked for another call.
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
