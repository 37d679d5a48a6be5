//! The loop around the machine: events in, commands out.

use plangate::{CallId, Decision, Listing, Refusal, RunStatus};
use plangate_machine::{AttemptOutcome, Command, Event, Machine, State, Time};
use temporalio_sdk::{MemoValue, WorkflowContext};

use super::budget::FULL;
use super::waiting::{Waiting, Woken};
use super::{OPEN_FOR, RunWorkflow};
use crate::journal::has_started_since;
use crate::limits;
use crate::wire::{CallOrder, Card, Intake, MEMO, Question, RequestError, RunRequest, may_start};
use crate::worker::Activities;

const LABEL_CHARS: usize = 80;

pub(super) struct Conductor<'a> {
    ctx: &'a WorkflowContext<RunWorkflow>,
    machine: Machine,
    waiting: Waiting<'a>,
    /// The status last written to the memo.
    published: Option<RunStatus>,
    /// How many events the machine has handled under version 1 rules. `None` once it uses the current rules.
    old_events: Option<u32>,
}

impl<'a> Conductor<'a> {
    /// Asks a worker to check the plan. The run uses the worker's terms, not the submitter's.
    pub async fn admit(ctx: &'a WorkflowContext<RunWorkflow>, intake: Intake) -> Result<Self, RequestError> {
        let mut waiting = Waiting::new(ctx);
        ctx.state_mut(|run| run.budget.spend(&intake));
        let admission = waiting.consult(Activities::admit, intake.clone()).await?;
        ctx.state_mut(|run| run.budget.most_events = admission.history_events);
        let machine = Machine::submit(intake.submission, admission.terms, waiting.now)?;
        Ok(Self { ctx, machine, waiting, published: None, old_events: Some(0) })
    }

    /// Drives the run until it has been idle for `OPEN_FOR`, and returns its final status.
    pub async fn conduct(mut self) -> RunStatus {
        loop {
            self.carry_out_commands().await;
            self.publish();
            let (retry_at, closes_at) = (self.machine.wake_at(), self.closes_at());
            self.waiting.set_alarm(retry_at.filter(|_| self.may_start_call()).or(closes_at));
            match self.waiting.next().await {
                Woken::Ended(CallOrder { call, attempt, room }, outcome) => {
                    self.ctx.state_mut(|run| run.budget.settle(room, &outcome));
                    self.tell(Event::Outcome { call, attempt, outcome: *outcome });
                }
                Woken::Request => self.answer_request().await,
                Woken::Cancel => self.tell(Event::Cancel { by: "Temporal".to_owned() }),
                Woken::Alarm if closes_at.is_some() => return self.state().status,
                Woken::Alarm => {}
            }
        }
    }

    async fn carry_out_commands(&mut self) {
        while self.may_start_call()
            && let Some(command) = self.machine.next(self.waiting.now)
        {
            match command {
                Command::Check(call) => self.check(call).await,
                Command::Call { call, attempt } => self.call(call, attempt),
            }
        }
    }

    /// False while calls are in flight and another result might not fit in the history.
    fn may_start_call(&self) -> bool {
        !self.waiting.has_calls() || self.ctx.state(|run| run.budget.has_room_for_result())
    }

    async fn check(&mut self, call: CallId) {
        let verdict = if self.ctx.state(|run| run.budget.allows_call(call.undo)) {
            let question = self.question(call);
            let verdict = self.waiting.consult(Activities::check, question).await;
            verdict.unwrap_or_else(|fault| limits::unchecked(&plangate::Error::from(fault).to_string()))
        } else {
            limits::unchecked(FULL)
        };
        self.tell(Event::Verdict { call, verdict });
    }

    fn call(&mut self, call: CallId, attempt: u32) {
        if self.ctx.state(|run| run.budget.allows_call(call.undo)) {
            let room = self.ctx.state_mut(|run| run.budget.reserve());
            let label = label(self.machine.state(), call);
            self.waiting.call(CallOrder { call, attempt, room }, label, self.old_events.is_some());
        } else {
            // Retrying cannot help, and the machine does not retry a call whose `retry_after` is this long.
            let outcome = AttemptOutcome::Failed {
                error: FULL.to_owned(),
                left: false,
                retry_after: Some(Time::MAX),
                result: None,
            };
            self.tell(Event::Outcome { call, attempt, outcome });
        }
    }

    async fn answer_request(&mut self) {
        let Some((ticket, request)) = self.ctx.state_mut(|run| run.inbox.pop_front()) else { return };
        let answer = match request {
            RunRequest::Decide { decision, hidden } => self.decide(decision, hidden).await,
            RunRequest::Start { after, .. } if self.is_under_way_since(after) => Ok(()),
            RunRequest::Start { driver, options, by, .. } => {
                self.start(Event::Start { driver, options, by }).await
            }
        };
        self.ctx.state_mut(|run| run.answers.insert(ticket, answer));
    }

    async fn decide(&mut self, decision: Decision, hidden: Vec<usize>) -> Result<(), RequestError> {
        let may_start = may_start(&decision);
        let question = self.question((decision, hidden));
        let event = self.waiting.consult(Activities::verify, question).await?;
        self.handle(event)?;
        if !may_start || self.state().status != RunStatus::Approved {
            return Ok(());
        }
        match self.start(Event::Start { driver: None, options: None, by: None }).await {
            Err(RequestError::Refused(Refusal::NotApproved)) | Ok(()) => Ok(()),
            Err(RequestError::Other(reason)) => {
                Err(RequestError::Other(format!("{reason}; the decision stands, and `resume` acts on it")))
            }
            fault => fault,
        }
    }

    async fn start(&mut self, start: Event) -> Result<(), RequestError> {
        if !self.state().is_closed() {
            let question = self.question(());
            if let Some(objection) = self.waiting.consult(Activities::vet, question).await? {
                self.handle(objection)?;
            }
        }
        Ok(self.handle(start)?)
    }

    /// Merges concurrent start requests, so that the second client does not retry what the first saw fail.
    fn is_under_way_since(&self, after: u64) -> bool {
        self.machine.is_driving() || self.ctx.state(|run| has_started_since(&run.entries, after))
    }

    /// When the idle workflow closes. A run that is running or awaiting review stays open indefinitely.
    fn closes_at(&self) -> Option<Time> {
        let is_at_rest = !matches!(self.state().status, RunStatus::Running | RunStatus::NeedsReview);
        is_at_rest.then(|| self.state().updated_at + OPEN_FOR.as_secs() * 1000)
    }

    /// Builds a question about the run's current state, after publishing the journal for the worker to read.
    fn question<T>(&mut self, about: T) -> Question<T> {
        self.publish();
        Question { about, as_of: (self.state().seq, self.state().updated_at), now: self.waiting.now }
    }

    /// Exposes new records to queries, and writes a changed status to the memo. Must be called before every wait.
    fn publish(&mut self) {
        let mut entries = self.machine.take_entries();
        self.ctx.state_mut(|run| run.entries.append(&mut entries));
        let state = self.machine.state();
        if self.published.replace(state.status) == Some(state.status) {
            return;
        }
        let mut card = Card { listing: Listing::of(state), has_loose_ends: state.has_loose_ends() };
        card.listing.title = card.listing.title.map(limits::shorten);
        self.ctx.state_mut(|run| run.budget.spend(&card));
        // A `Card` is plain data, so serialising it cannot fail.
        let _ = self.ctx.upsert_memo([(MEMO, Some(MemoValue::new(card)))]);
    }

    /// Handles an event and ignores a refusal. Used where no client is waiting: command results and late cancels.
    fn tell(&mut self, event: Event) {
        let _ = self.handle(event);
    }

    fn handle(&mut self, event: Event) -> Result<(), Refusal> {
        // A history begun by version 1 replays under its rules, and switches to the current rules at its first
        // new event. The SDK caches its answer for each patch name, so every event uses a different name.
        if let Some(count) = self.old_events {
            self.old_events = (!self.ctx.patched(&format!("version-2-at-{count}"))).then_some(count + 1);
            self.machine.decide_as_version_1(self.old_events.is_some());
        }
        let handled = self.machine.handle(event, self.waiting.now);
        if self.state().is_cancelled && self.old_events.is_none() {
            self.waiting.withdraw_calls();
        }
        handled
    }

    fn state(&self) -> &State {
        self.machine.state()
    }
}

/// The call's label in Temporal's web UI.
fn label(run: &State, call: CallId) -> String {
    let id: String = run.terms.steps[call.step].id.chars().take(LABEL_CHARS).collect();
    if call.undo { format!("undo {id}") } else { id }
}
