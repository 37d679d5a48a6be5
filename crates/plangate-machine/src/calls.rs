//! Drives a run from start to stop: asks for checks, records intents and handles outcomes.

use std::collections::BTreeSet;

use plangate_check::{CallId, Payment, Verdict};

use crate::machine::Dispatch;
use crate::schedule::{NextMove, Schedule};
use crate::{
    AttemptOutcome, Command, Machine, Options, Output, Phase, Record, Refusal, Ruling, RunStatus, Then, Time,
    retry, version1,
};

pub(crate) const UNAPPROVED_ROLLBACK: &str = "no approval covers the rollback";
const INTERRUPTED: &str = "the process that made the call ended before it could record the outcome";

impl Machine {
    /// Returns the next command for the driver, if one is ready. Stops the run when no work is left.
    pub fn next(&mut self, now: Time) -> Option<Command> {
        self.now = now;
        loop {
            let drive = self.drive.as_mut()?;
            if drive.cleared.is_some() || drive.checking.is_some() {
                return drive.cleared.take();
            }
            if drive.running >= self.state.options.jobs.get() {
                return None;
            }
            match drive.schedule.next(&self.state, now) {
                Some(NextMove::Call(call))
                    if self
                        .state
                        .terms
                        .call(call)
                        .is_some_and(|call| call.second_check || drive.checks_every_call) =>
                {
                    drive.checking = Some(call);
                    return Some(Command::Check(call));
                }
                Some(NextMove::Call(call)) => self.intend(call, Vec::new()),
                Some(NextMove::Skip(step, ruled_out)) => {
                    self.record(Record::Skipped { step, ruled_out });
                    self.reschedule(step);
                }
                None if drive.running > 0 || drive.schedule.wake_at(&self.state).is_some() => return None,
                None => self.conclude(),
            }
        }
    }

    /// The time at which [`Self::next`] will have a retry ready, if only its delay blocks it.
    pub fn wake_at(&self) -> Option<Time> {
        let drive = self.drive.as_ref()?;
        let has_room = drive.running < self.state.options.jobs.get() && drive.checking.is_none();
        drive.schedule.wake_at(&self.state).filter(|_| has_room)
    }

    pub(crate) fn start(
        &mut self,
        driver: Option<String>,
        options: Option<Options>,
        by: Option<String>,
    ) -> Result<(), Refusal> {
        if self.state.is_over() {
            return Ok(());
        }
        self.require_startable("started")?;
        if !self.terms_cover_what_is_left() {
            return Err(Refusal::NotApproved);
        }
        if !self.state.is_approved(self.now) {
            match self.state.status {
                RunStatus::Pending => {}
                RunStatus::Approved => {
                    self.reopen("the approval expired before the run started".into(), None)?
                }
                _ if self.state.rollback.is_some() => self.reopen(UNAPPROVED_ROLLBACK.into(), None)?,
                _ => self.reopen("the run was cancelled before it started".into(), None)?,
            }
            return Err(Refusal::NotApproved);
        }
        self.end_lost_calls();
        let options = options.unwrap_or_else(|| self.state.options.clone());
        self.record(Record::Started { driver, options, by });
        self.drive = Some(Dispatch { schedule: self.schedule(), ..Dispatch::default() });
        Ok(())
    }

    /// Drives a run whose calls another process sent, so that their outcomes can be recorded. Returns false unless it
    /// is a running session call with an attempt in flight.
    pub fn take_over(&mut self) -> bool {
        let running = self.state.calls_in(Phase::Running).count();
        let may = running > 0 && self.state.status == RunStatus::Running && self.state.waits_for_agent();
        if may && !self.is_driving() {
            self.drive = Some(Dispatch { schedule: self.schedule(), running, ..Dispatch::default() });
        }
        may
    }

    /// False if the terms were approved for one rollback and the remaining work is outside that rollback.
    fn terms_cover_what_is_left(&self) -> bool {
        self.state.terms.undoes.as_ref().is_none_or(|covered| {
            let covered: BTreeSet<_> = covered.iter().collect();
            self.state.rollback.is_some() && self.state.to_undo().iter().all(|step| covered.contains(step))
        })
    }

    pub(crate) fn schedule(&self) -> Schedule {
        match self.state.rollback {
            None => Schedule::forward(&self.state),
            Some(_) if self.is_version_1 => Schedule::backward(&self.state, &version1::to_undo(&self.state)),
            Some(_) => Schedule::backward(&self.state, &self.state.to_undo()),
        }
    }

    /// Cleans up after a dead driver: ends its in-flight calls, and stops the run if it cannot continue.
    pub(crate) fn recover(&mut self) {
        if !self.is_driving() {
            self.end_lost_calls();
            let cannot_go_on = self.state.is_cancelled || self.state.first_in_review().is_some();
            if self.state.status == RunStatus::Running && cannot_go_on {
                self.stop();
            }
        }
    }

    pub(crate) fn end_lost_calls(&mut self) {
        for call in self.state.calls_in(Phase::Running).collect::<Vec<_>>() {
            let then = if self.state.terms.may_retry(call) { Then::Resume } else { Then::Review };
            self.record(Record::Ended {
                call,
                then,
                error: Some(INTERRUPTED.to_owned()),
                unknown: true,
                unsent: false,
                runs_until: None,
            });
        }
    }

    pub(crate) fn take_verdict(&mut self, call: CallId, mut verdict: Verdict) -> Result<(), Refusal> {
        let drive =
            self.drive.as_mut().filter(|drive| drive.checking == Some(call)).ok_or(Refusal::NotAsked)?;
        drive.checking = None;
        let is_halted = drive.schedule.is_halted(&self.state);
        let (mut ruling, step) = (Ruling::of(&verdict, &self.state.seen), call.step);
        let list = verdict.list.take().map(|value| Output {
            value,
            hidden: std::mem::take(&mut verdict.hidden),
            ..Output::default()
        });
        if std::mem::take(&mut verdict.is_skipped) && ruling != Ruling::Refuse && !call.undo {
            self.record(Record::Skipped { step, ruled_out: true });
            self.reschedule(step);
            return Ok(());
        }
        if !self.state.terms.outline.is_call(step) {
            let items = list.as_ref().and_then(|list| list.value.as_array()).map(Vec::len);
            match items.filter(|&items| ruling == Ruling::Pass && self.state.terms.can_unroll(step, items)) {
                Some(items) => return self.unroll(step, items, list, is_halted),
                None => ruling = Ruling::Refuse,
            }
        }
        let payments = if call.undo { Vec::new() } else { verdict.payments.clone() };
        self.record(Record::Checked { call, verdict, ruling });
        if ruling == Ruling::Pass && !is_halted {
            self.intend(call, payments);
        } else {
            self.reschedule(call.step);
        }
        Ok(())
    }

    /// Expands a loop into its items. A halted run defers this to its next start, which checks the loop's calls again.
    fn unroll(
        &mut self,
        step: usize,
        items: usize,
        list: Option<Output>,
        is_halted: bool,
    ) -> Result<(), Refusal> {
        if !is_halted {
            self.record_with(Record::Unrolled { step, items }, list);
        }
        let schedule = self.schedule();
        self.drive.as_mut().ok_or(Refusal::NotAsked)?.schedule = schedule;
        Ok(())
    }

    fn intend(&mut self, call: CallId, payments: Vec<Payment>) {
        let attempt = self.state.call(call).attempts.saturating_add(1);
        self.record(Record::Intent { call, attempt, payments });
        if let Some(drive) = &mut self.drive {
            drive.running += 1;
            drive.schedule.begin(&self.state, call.step);
            drive.cleared = Some(Command::Call { call, attempt });
        }
    }

    pub(crate) fn take_outcome(
        &mut self,
        call: CallId,
        attempt: u32,
        outcome: AttemptOutcome,
    ) -> Result<(), Refusal> {
        let current = (call.step < self.state.steps.len()).then(|| self.state.call(call));
        let is_awaited =
            current.is_some_and(|state| state.phase == Phase::Running && state.attempts == attempt);
        let drive = self.drive.as_mut().filter(|_| is_awaited).ok_or(Refusal::NotAsked)?;
        drive.running -= 1;
        drive.schedule.end(&self.state, call.step);
        let then = retry::after(&self.state, call, &outcome, self.now);
        let unsent = matches!(outcome, AttemptOutcome::Failed { left: false, .. });
        // `runs_until` is set only for review: a call that is safe to repeat may overlap its own retry.
        let is_lost =
            matches!(outcome, AttemptOutcome::Unknown { may_be_running: true, .. }) && then == Then::Review;
        let timeout = self.state.terms.steps[call.step].timeout_of(call.undo);
        let runs_until = (is_lost && !self.is_version_1).then(|| self.now.saturating_add(timeout));
        let (result, error, unknown) = match outcome {
            AttemptOutcome::Done(mut result) => {
                let remains = result.remains.take();
                (Some(result), remains, false)
            }
            AttemptOutcome::Failed { error, result, .. } => {
                (result.map(|output| *output), Some(error), false)
            }
            AttemptOutcome::Unknown { error, result, .. } => {
                (result.map(|output| *output), Some(error), true)
            }
        };
        self.record_with(Record::Ended { call, then, error, unknown, unsent, runs_until }, result);
        self.reschedule(call.step);
        Ok(())
    }

    fn reschedule(&mut self, step: usize) {
        if let Some(drive) = &mut self.drive {
            drive.schedule.revisit(&self.state, step);
        }
    }

    /// Stops the run, or starts a rollback if it failed and `rollback_on_error` is set.
    fn conclude(&mut self) {
        let turns = self.state.options.rollback_on_error && self.state.rollback.is_none();
        if turns && self.final_status() == RunStatus::Failed {
            self.record(Record::RollbackAsked { by: None, to: None, skip: Vec::new(), force: false });
            self.drive = Some(Dispatch { schedule: self.schedule(), ..Dispatch::default() });
        } else {
            self.stop();
        }
    }

    /// Records the run's status once no call is in flight, and stops driving it.
    pub(crate) fn stop(&mut self) {
        self.record(Record::Stopped { status: self.final_status() });
        self.drive = None;
    }

    pub(crate) fn final_status(&self) -> RunStatus {
        let state = &self.state;
        let any_in = |phase| state.calls_in(phase).next().is_some();
        // A paused call was never sent, so it needs no review if the run is cancelled or has not started.
        let is_wanted = state.has_started && !state.is_cancelled;
        match &state.rollback {
            _ if any_in(Phase::Unknown) || any_in(Phase::Paused) && is_wanted => RunStatus::NeedsReview,
            Some(_) if self.is_version_1 => version1::status_after_rollback(state),
            Some(rollback) => state.status_after(rollback),
            None => state.status_going_forward(),
        }
    }
}
