//! Decides which step runs next. The schedule is rebuilt from the state at each start, and is never journaled.

use std::collections::{BTreeMap, BTreeSet};

use plangate_check::CallId;
use serde::{Deserialize, Serialize};

use crate::{FileAccess, Phase, State, Time};

/// What to do with a step that is ready.
pub(crate) enum NextMove {
    Call(CallId),
    /// The step to skip, and whether a `when` (not a failure) is the reason.
    Skip(usize, bool),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Schedule {
    /// For each step, how many steps it still waits for. `None` once it has released its followers.
    waiting: Vec<Option<usize>>,
    followers: Vec<Vec<usize>>,
    /// Steps with no unmet dependency that `next` has not examined since they last changed.
    ready: BTreeSet<usize>,
    delayed: BTreeSet<(Time, usize)>,
    has_failed: bool,
    files: FileTurns,
}

/// A readers-writer lock for `fs.*` steps: reads run concurrently, and a change runs alone.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct FileTurns {
    reading: usize,
    is_changing: bool,
    held_reads: BTreeSet<usize>,
    held_changes: BTreeSet<usize>,
}

impl FileTurns {
    fn count(&mut self, state: &State, step: usize, is_running: bool) {
        match state.terms.steps[step].file_access() {
            Some(FileAccess::Read) if is_running => self.reading += 1,
            Some(FileAccess::Read) => self.reading -= 1,
            Some(FileAccess::Change) => self.is_changing = is_running,
            None => {}
        }
    }

    /// Queues the step and returns true if its file access conflicts with a running step.
    fn holds(&mut self, step: usize, access: Option<FileAccess>) -> bool {
        match access {
            Some(FileAccess::Read) if self.is_changing => self.held_reads.insert(step),
            Some(FileAccess::Change) if self.is_changing || self.reading > 0 => {
                self.held_changes.insert(step)
            }
            _ => return false,
        };
        true
    }

    /// Dequeues the first held step that can run now.
    fn release(&mut self) -> Option<usize> {
        let read = self.held_reads.first().filter(|_| !self.is_changing);
        let change = self.held_changes.first().filter(|_| !self.is_changing && self.reading == 0);
        let step = *read.into_iter().chain(change).min()?;
        self.held_reads.take(&step).or_else(|| self.held_changes.take(&step))
    }
}

impl Schedule {
    pub fn forward(state: &State) -> Self {
        let mut schedule = Self::empty(state);
        let turns =
            state.terms.steps.iter().enumerate().filter_map(|(step, terms)| Some((terms.turn()?, step)));
        let rehearsed: BTreeMap<_, _> = turns.collect();
        let steps = state.terms.outline.steps.iter().enumerate();
        for (step, outline) in steps.filter(|(step, _)| !state.terms.outline.is_pattern(*step)) {
            // Rehearsed steps run first and in order, because each one's changes assume the previous one's files.
            match rehearsed.range(..state.terms.steps[step].turn().unwrap_or(usize::MAX)).next_back() {
                Some((_, &before)) => {
                    schedule.add(state, step, &[&outline.waits_for[..], &[before]].concat())
                }
                None => schedule.add(state, step, &outline.waits_for),
            }
        }
        schedule
    }

    /// Undoes `steps`, one after the other.
    pub fn backward(state: &State, steps: &[usize]) -> Self {
        let mut schedule = Self::empty(state);
        for (place, &step) in steps.iter().enumerate() {
            schedule.add(state, step, &steps[place.saturating_sub(1)..place]);
        }
        schedule
    }

    fn empty(state: &State) -> Self {
        let (count, mut files) = (state.steps.len(), FileTurns::default());
        // Count the running calls, because resolving a step rebuilds the schedule while others are in flight.
        for call in state.calls_in(Phase::Running) {
            files.count(state, call.step, true);
        }
        Self { waiting: vec![None; count], followers: vec![Vec::new(); count], files, ..Self::default() }
    }

    /// Notes that the step's call has been sent.
    pub fn begin(&mut self, state: &State, step: usize) {
        self.files.count(state, step, true);
    }

    /// Notes that the step's call has ended.
    pub fn end(&mut self, state: &State, step: usize) {
        self.files.count(state, step, false);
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

    /// Returns the next call or skip. Completed steps pass through the queue too, because `waits_for` omits transitive
    /// dependencies.
    pub fn next(&mut self, state: &State, now: Time) -> Option<NextMove> {
        if self.is_halted(state) {
            return None;
        }
        while self.delayed.first().is_some_and(|&(time, _)| time <= now) {
            self.ready.extend(self.delayed.pop_first().map(|(_, step)| step));
        }
        while let Some(step) = self.files.release().or_else(|| self.ready.pop_first()) {
            let call = current_call(state, step);
            let due_at = state.call(call).retry_at.max(state.call(call).runs_until);
            match state.call(call) {
                pending if pending.phase == Phase::Pending && due_at > now => {
                    self.delayed.insert((due_at, step));
                }
                pending if pending.phase == Phase::Pending => {
                    let is_held = self.files.holds(step, state.terms.steps[step].file_access());
                    if !is_held {
                        return Some(turn_of(state, call));
                    }
                }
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

fn turn_of(state: &State, call: CallId) -> NextMove {
    let lack = if call.undo { None } else { state.unmet_dependency(call.step) };
    lack.map_or(NextMove::Call(call), |is_ruled_out| NextMove::Skip(call.step, is_ruled_out))
}
