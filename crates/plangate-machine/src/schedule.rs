//! Whose turn it is. A schedule is worked out from the state at each start, and is never stored.

use std::collections::BTreeSet;

use plangate_check::CallId;
use serde::{Deserialize, Serialize};

use crate::{Phase, State, Time};

/// What to do about a step whose turn has come.
pub(crate) enum Turn {
    Call(CallId),
    Skip(usize),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Schedule {
    /// For each step, how many steps it still waits for. None once it has let its followers go.
    waiting: Vec<Option<usize>>,
    followers: Vec<Vec<usize>>,
    /// Steps that wait for no other, and have not been looked at since they changed.
    ready: BTreeSet<usize>,
    delayed: BTreeSet<(Time, usize)>,
    has_failed: bool,
}

impl Schedule {
    pub fn of(state: &State) -> Self {
        let count = state.steps.len();
        let mut schedule =
            Self { waiting: vec![None; count], followers: vec![Vec::new(); count], ..Self::default() };
        if state.rollback.is_some() {
            let mut steps: Vec<_> =
                state.in_rollback().filter(|&step| state.terms.steps[step].undo.is_some()).collect();
            steps.sort_unstable_by_key(|&step| state.steps[step].call.changed_in);
            for (place, &step) in steps.iter().enumerate() {
                schedule.add(state, step, steps.get(place + 1..place + 2).unwrap_or_default());
            }
        } else {
            for (step, outline) in state.terms.outline.steps.iter().enumerate() {
                schedule.add(state, step, &outline.waits_for);
            }
        }
        schedule
    }

    fn add(&mut self, state: &State, step: usize, waits_for: &[usize]) {
        self.waiting[step] = Some(waits_for.len());
        for &other in waits_for {
            self.followers[other].push(step);
        }
        self.revisit(state, step);
    }

    /// Notes that the step's call has changed its phase.
    pub fn revisit(&mut self, state: &State, step: usize) {
        let goes_on =
            state.rollback.is_none() && (state.options.keep_going || state.terms.steps[step].continues);
        let phase = state.call(current_call(state, step)).phase;
        self.has_failed |= matches!(phase, Phase::Failed | Phase::Unknown) && !goes_on;
        if self.waiting[step] == Some(0) {
            self.ready.insert(step);
        }
    }

    pub fn is_halted(&self, state: &State) -> bool {
        self.has_failed || state.is_cancelled
    }

    /// Completed steps take their turn too: `waits_for` leaves out what follows through them.
    pub fn next(&mut self, state: &State, now: Time) -> Option<Turn> {
        if self.is_halted(state) {
            return None;
        }
        while self.delayed.first().is_some_and(|&(time, _)| time <= now) {
            self.ready.extend(self.delayed.pop_first().map(|(_, step)| step));
        }
        while let Some(step) = self.ready.pop_first() {
            let call = current_call(state, step);
            match state.call(call) {
                pending if pending.phase == Phase::Pending && pending.retry_at > now => {
                    self.delayed.insert((pending.retry_at, step));
                }
                pending if pending.phase == Phase::Pending => return Some(turn_of(state, call)),
                ended if matches!(ended.phase, Phase::Done | Phase::Failed | Phase::Skipped) => {
                    self.release(step)
                }
                _ => {}
            }
        }
        None
    }

    pub fn wake_at(&self, state: &State) -> Option<Time> {
        let is_idle = self.ready.is_empty() && !self.is_halted(state);
        self.delayed.first().filter(|_| is_idle).map(|&(time, _)| time)
    }

    fn release(&mut self, step: usize) {
        self.waiting[step] = None;
        for follower in std::mem::take(&mut self.followers[step]) {
            if let Some(waiting) = &mut self.waiting[follower] {
                *waiting -= 1;
                if *waiting == 0 {
                    self.ready.insert(follower);
                }
            }
        }
    }
}

fn current_call(state: &State, step: usize) -> CallId {
    CallId { step, undo: state.rollback.is_some() }
}

fn turn_of(state: &State, call: CallId) -> Turn {
    let mut needs = state.terms.outline.steps[call.step].needs.iter();
    if call.undo || needs.all(|&step| state.steps[step].call.phase == Phase::Done) {
        Turn::Call(call)
    } else {
        Turn::Skip(call.step)
    }
}
