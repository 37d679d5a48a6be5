//! The pull API for driving a run: the caller takes the calls that are due, makes them, and reports their outcomes.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use plangate_machine::{Command, Event};

use super::Run;
use super::room::Room;
use crate::call::Executor;
use crate::repeats::Repeats;
use crate::store::RunLock;
use crate::time::now;
use crate::{Call, CallId, Error, IntoOutcome, Options, Progress, Result};

/// The longest that a waiting driver goes without checking for a cancel request.
pub(super) const POLL: Duration = Duration::from_millis(100);

/// How a run is started or resumed.
#[derive(Default)]
pub struct Start {
    /// The name to record as the run's driver, by which a server finds its own runs after a restart.
    pub driver: Option<String>,
    /// The person who requested the start, to be recorded in the journal.
    pub by: Option<String>,
    /// Options that replace the run's previous ones.
    pub options: Option<Options>,
    /// Stops the run from another thread or a signal handler.
    pub canceller: Canceller,
    /// Called for each change to a step, after the change is committed.
    pub on_progress: Option<Box<dyn FnMut(Progress) + Send>>,
}

/// Asks a run to start no more calls. All clones share the same request.
#[derive(Clone, Debug, Default)]
pub struct Canceller {
    by: Arc<OnceLock<String>>,
    is_suspended: Arc<AtomicBool>,
}

/// The driver's state, which lives from a run's start until it stops.
pub(super) struct Driving {
    executor: Executor,
    repeats: Repeats,
    canceller: Canceller,
    room: Room,
    pub lock: Option<Arc<RunLock>>,
    pub on_progress: Option<Box<dyn FnMut(Progress) + Send>>,
    /// The calls whose saved files are not yet committed, with the sequence numbers of their intents.
    pub newly_saved: Vec<(CallId, u64)>,
}

impl Driving {
    pub fn new(executor: Executor, repeats: Repeats, lock: Option<Arc<RunLock>>, start: Start) -> Self {
        let Start { canceller, on_progress, .. } = start;
        Self {
            executor,
            repeats,
            canceller,
            room: Room::default(),
            lock,
            on_progress,
            newly_saved: Vec::new(),
        }
    }
}

impl Canceller {
    /// Requests a cancel on behalf of `by`.
    pub fn cancel(&self, by: &str) {
        self.by.get_or_init(|| by.to_owned());
    }

    /// Makes [`Run::wait`] and [`Run::drive`] return once the calls in flight have ended and been recorded.
    ///
    /// The run stays `running`, with no call in doubt, for [`Gate::interrupted`](crate::Gate::interrupted) to find.
    pub fn suspend(&self) {
        self.is_suspended.store(true, Ordering::Relaxed);
    }

    /// Who cancelled, if anyone has.
    pub fn cancelled_by(&self) -> Option<&str> {
        self.by.get().map(String::as_str)
    }
}

impl Run {
    /// Starts an approved run, resumes one that crashed, failed or was cancelled, or begins a requested rollback.
    ///
    /// Takes the run's lock and checks the plan again. If the policy or a schema differs from what was approved, the
    /// run goes back to `pending` and the error is [`NotApproved`](crate::Refusal::NotApproved). A run that is
    /// completed or rolled back is left unchanged.
    pub fn start(&mut self, start: Start) -> Result<()> {
        self.start_at(start, None)
    }

    /// Like [`Self::start`], for a driver that starts runs automatically.
    ///
    /// Returns [`Error::Conflict`] if the run has records that this handle has not read, so that it never resumes a run
    /// that has just failed under another driver. It never resumes a cancelled run either.
    #[doc(hidden)]
    pub fn start_unchanged(&mut self, start: Start) -> Result<()> {
        self.start_at(start, Some(self.state().seq))
    }

    fn start_at(&mut self, start: Start, seq: Option<u64>) -> Result<()> {
        if self.is_running() {
            return Err(Error::Busy(self.id().to_owned()));
        }
        let lock = self.store().map(|store| store.lock(self.id())).transpose()?.map(Arc::new);
        self.record_found_cancel(lock.as_deref())?;
        let (driver, options) = (start.driver.clone(), start.options.clone());
        let mut executor = None;
        let started = self.update(|run| {
            let state = run.state();
            if seq.is_some_and(|seq| seq != state.seq) {
                return Err(Error::Conflict(run.id().to_owned()));
            }
            if seq.is_some() && !state.is_due() {
                run.history.handle(Event::Recover, now())?;
                return Err(Error::Conflict(run.id().to_owned()));
            }
            if !state.is_closed() && !state.is_pruned {
                match run.vet(options.as_ref()) {
                    Ok(vetted) => executor = Some(vetted),
                    // A run that cannot start must still show the calls that a crash left in doubt.
                    Err(error) => {
                        return run
                            .history
                            .handle(Event::Recover, now())
                            .map_err(Error::from)
                            .and(Err(error));
                    }
                }
            }
            Ok(run.history.handle(
                Event::Start { driver: driver.clone(), options: options.clone(), by: start.by.clone() },
                now(),
            )?)
        });
        match executor.filter(|_| self.is_running()) {
            Some((executor, repeats)) => {
                // Another run has made one of these calls since the plan was submitted, so check each call for a
                // repeat.
                if repeats.run_before(executor.proposal()).is_some() {
                    self.history.machine.check_every_call();
                }
                self.clear_scratch();
                self.drive = Some(Driving::new(executor, repeats, lock, start));
            }
            None => lock.iter().for_each(|lock| lock.release(self.state())),
        }
        started
    }

    /// Checks the run again, and voids its approvals if they do not cover the new result.
    fn vet(&mut self, options: Option<&Options>) -> Result<(Executor, Repeats)> {
        if self.state().waits_for_agent() {
            return Err(Error::AgentsCall(self.id().to_owned()));
        }
        let (executor, state) = (self.executor()?, self.state());
        if state.rollback.is_none()
            && state.trail.is_empty()
            && let Some(report) = executor.proposal().overdraft(state.submission.submitter.as_deref())?
        {
            return Err(Error::Invalid(report));
        }
        self.require_key(executor.proposal(), options.unwrap_or(&self.state().options).rollback_on_error)?;
        self.review_terms(executor.shared_proposal())?;
        // A second rehearsal may have found different loop items, which need a new executor.
        let executor = if self.has_items_of(executor.proposal()) { executor } else { self.executor()? };

        let may_repeat = self.state().submission.again || self.state().rollback.is_some();
        let repeats = if may_repeat {
            Repeats::default()
        } else {
            Repeats::find(executor.proposal(), Some(self.state()))?
        };
        Ok((executor, repeats))
    }

    /// Whether this handle has started the run, and it has not yet stopped.
    pub fn is_running(&self) -> bool {
        self.history.machine.is_driving()
    }

    /// Commits the outcomes so far and the intents of the calls that are due in one transaction, and returns those
    /// calls.
    ///
    /// A crash leaves every returned call in doubt, so a caller that makes one call at a time should set
    /// [`Options::jobs`] to 1. After an error the run is no longer running, and can be started again.
    ///
    /// ```
    /// # use plangate::{Gate, Plan, RunStatus, Start, Submit};
    /// # use serde_json::json;
    /// let gate = Gate::builder().delegate_all().build()?;
    /// let plan = Plan::from_value(json!([{"tool": "greet", "parameters": {"name": "Ada"}}]))?;
    /// let mut run = gate.submit(gate.propose(plan, Default::default())?, Submit::default())?;
    /// run.approve("ada")?;
    /// run.start(Start::default())?;
    /// while run.is_running() {
    ///     for call in run.next_calls()? {
    ///         run.complete(&call, Ok::<_, String>(json!({"greeted": call.parameters["name"]})))?;
    ///     }
    ///     std::thread::sleep(run.retry_in().unwrap_or_default());
    /// }
    /// assert_eq!(run.status(), RunStatus::Completed);
    /// # Ok::<(), plangate::Error>(())
    /// ```
    pub fn next_calls(&mut self) -> Result<Vec<Call>> {
        let calls = self.due_calls()?;
        self.commit()?;
        Ok(calls)
    }

    /// Reports a call's outcome. The next [`Self::next_calls`] commits it.
    pub fn complete(&mut self, call: &Call, outcome: impl IntoOutcome) -> Result<()> {
        let event = Event::Outcome { call: call.id, attempt: call.attempt, outcome: call.judge(outcome) };
        // Ignore a read error here: a broken store also fails the next commit, before any call is sent.
        if let Some(Driving { executor, repeats, .. }) = &mut self.drive
            && repeats.refresh(executor.proposal(), self.history.id()).unwrap_or(false)
            && repeats.run_before(executor.proposal()).is_some()
        {
            self.history.machine.check_every_call();
        }
        self.history.handle(event, now())?;
        if let Some(drive) = &mut self.drive {
            drive.room.leave(drive.executor.proposal(), call);
        }
        Ok(())
    }

    /// How long to wait before calling [`Self::next_calls`]. `None` unless a retry is not yet due, or the process is
    /// short of file descriptors.
    pub fn retry_in(&self) -> Option<Duration> {
        if self.drive.as_ref().is_some_and(|drive| drive.room.is_waiting) {
            return Some(POLL);
        }
        self.history.machine.wake_at().map(|time| Duration::from_millis(time.saturating_sub(now())).min(POLL))
    }

    pub(super) fn is_suspended(&self) -> bool {
        self.drive.as_ref().is_some_and(|drive| drive.canceller.is_suspended.load(Ordering::Relaxed))
    }

    /// Who has asked the started run to stop, in this process or another.
    pub(super) fn cancelled_by(&self) -> Option<String> {
        let Driving { canceller, lock, .. } = self.drive.as_ref()?;
        canceller.cancelled_by().map(str::to_owned).or_else(|| lock.as_ref()?.cancelled_by())
    }

    /// Advances the machine and returns the calls that are due. They must not be sent until the new entries are
    /// committed.
    pub(super) fn due_calls(&mut self) -> Result<Vec<Call>> {
        let Some(drive) = &self.drive else { return Ok(Vec::new()) };
        let (mut executor, lock, canceller) =
            (drive.executor.clone(), drive.lock.clone(), drive.canceller.clone());
        if let Some(by) = self.cancelled_by() {
            self.history.handle(Event::Cancel { by }, now())?;
        }
        let (mut calls, mut charges) = (Vec::new(), None);
        while let Some(command) = self.next_command() {
            let answer = match command {
                Command::Check(call) => {
                    self.settle_budgets()?;
                    let mut verdict = executor.check(call, self.state());
                    charges = Some((call, std::mem::take(&mut verdict.charges)));
                    let drive = self.drive.as_ref().filter(|_| !verdict.is_skipped);
                    verdict
                        .warnings
                        .extend(drive.and_then(|drive| drive.repeats.warning(self.state(), call)));
                    Event::Verdict { call, verdict }
                }
                Command::Call { call, attempt } => match self.prepare(&executor, call, attempt) {
                    Ok(mut call) => {
                        let own =
                            charges.take().filter(|(checked, _)| *checked == call.id).map(|(_, own)| own);
                        if let Some(outcome) = self.reserve(&executor, call.id, own.unwrap_or_default())? {
                            self.history.handle(Event::Outcome { call: call.id, attempt, outcome }, now())?;
                            continue;
                        }
                        call.lock.clone_from(&lock);
                        call.cover = self.cover_for(&executor, &call, lock.clone(), canceller.clone());
                        self.drive.iter_mut().for_each(|drive| drive.room.enter(executor.proposal(), &call));
                        calls.push(call);
                        continue;
                    }
                    Err(outcome) => Event::Outcome { call, attempt, outcome },
                },
            };
            let has_list = matches!(&answer, Event::Verdict { verdict, .. } if verdict.list.is_some());
            self.history.handle(answer, now())?;
            if has_list {
                executor = executor.following(self.state());
                self.drive.iter_mut().for_each(|drive| drive.executor = executor.clone());
            }
        }
        self.history.collect();
        Ok(calls)
    }

    /// Returns the machine's next command, or `None` while file descriptors are short. A cancelled run does not wait
    /// for them, so that it can stop.
    fn next_command(&mut self) -> Option<Command> {
        let Driving { executor, room, .. } = self.drive.as_mut()?;
        // A session's call cannot wait for a slot, because no driver loop would try it again.
        let state = self.history.state();
        let may_go_on = state.waits_for_agent() || room.reserve(executor.proposal()) || state.is_cancelled;
        let command = may_go_on.then(|| self.history.machine.next(now())).flatten();
        if command.is_none() {
            room.release_reserved();
        }
        command
    }
}
