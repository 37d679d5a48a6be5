//! The loop around the machine: events in, commands out.

use std::sync::Arc;
use std::time::Duration;

use plangate::machine::{Command, Event, Machine, Outcome, State, Time};
use plangate::{CallId, Decision, Listing, Options, Refusal, RunStatus};
use serde::Serialize;
use temporalio_common::{ActivityDefinition, RetryPolicy};
use temporalio_sdk::{LocalActivityOptions, MemoValue, WorkflowCancellationToken, WorkflowContext};

use super::budget::FULL;
use super::waiting::{Waiting, Woken};
use super::{Ledger, OPEN_FOR, RunWorkflow};
use crate::error::root_cause;
use crate::journal::has_started_since;
use crate::limits::{self, MIB};
use crate::wire::{Answer, Card, Fault, Intake, MEMO, Order, Request};
use crate::worker::Desk;

const LONGEST_CHECK: Duration = Duration::from_secs(60);
const LABEL_CHARS: usize = 80;

pub(super) struct Conductor<'a> {
    ctx: &'a WorkflowContext<RunWorkflow>,
    ledger: Arc<Ledger>,
    waiting: Waiting<'a>,
    /// The status that the memo has.
    published: Option<RunStatus>,
    /// The bytes that local activities have added since the last forced end of a workflow task.
    unsent: usize,
}

impl<'a> Conductor<'a> {
    /// Has the worker check the plan. The run's terms are the worker's, whatever the submitter found.
    pub async fn admit(ctx: &'a WorkflowContext<RunWorkflow>, intake: Intake) -> Result<Self, Fault> {
        let waiting = Waiting::new(ctx);
        ctx.state_mut(|run| run.budget.spend_on_event(limits::size(&intake)));
        let (admission, unsent) = consult(ctx, Desk::admit, intake.clone()).await;
        let admission = admission?;
        let machine = Machine::submit(intake.submission, admission.terms, waiting.now)?;
        let ledger = ctx.state_mut(|run| {
            let ledger = run.ledgers.open(ctx.run_id(), machine);
            run.budget.limit_to(admission.history_events);
            run.ledger = Some(Ok(Arc::clone(&ledger)));
            ledger
        });
        Ok(Self { ctx, ledger, waiting, published: None, unsent })
    }

    /// Serves the run until nothing has happened to it for a long time, and gives its last status.
    pub async fn conduct(mut self) -> RunStatus {
        loop {
            self.carry_out_commands().await;
            self.publish();
            let (retry_at, closes_at) = (self.ledger.read().machine.wake_at(), self.closes_at());
            self.waiting.set_alarm(retry_at.filter(|_| self.may_start_call()).or(closes_at));
            match self.waiting.next().await {
                Woken::Ended(Order { call, attempt, room }, outcome) => {
                    self.ctx.state_mut(|run| run.budget.settle_call(room, &outcome));
                    self.tell(Event::Outcome { call, attempt, outcome });
                }
                Woken::Request => self.answer_request().await,
                Woken::Cancel => self.tell(Event::Cancel { by: "Temporal".to_owned() }),
                Woken::Alarm if closes_at.is_some() => return self.state(|run| run.status),
                Woken::Alarm => {}
            }
        }
    }

    async fn carry_out_commands(&mut self) {
        while self.may_start_call()
            && let Some(command) = self.ledger.write(|machine| machine.next(self.waiting.now))
        {
            match command {
                Command::Check(call) => self.check(call).await,
                Command::Call { call, attempt } => self.call(call, attempt),
            }
        }
    }

    /// Calls wait for each other where their results together might not fit.
    fn may_start_call(&self) -> bool {
        !self.waiting.has_calls() || self.ctx.state(|run| run.budget.has_room_for_result())
    }

    async fn check(&mut self, call: CallId) {
        let verdict = if self.ctx.state(|run| run.budget.allows_call(call.undo)) {
            let verdict = self.consult(Desk::check, call).await;
            verdict.unwrap_or_else(|fault| limits::unchecked(&plangate::Error::from(fault).to_string()))
        } else {
            limits::unchecked(FULL)
        };
        self.tell(Event::Verdict { call, verdict });
    }

    fn call(&mut self, call: CallId, attempt: u32) {
        if self.ctx.state(|run| run.budget.allows_call(call.undo)) {
            let label = self.state(|run| label(run, call));
            let room = self.ctx.state_mut(|run| run.budget.spend_on_call());
            self.waiting.call(Order { call, attempt, room }, label);
        } else {
            // No wait would help, and the machine does not retry a call that asks for one so long.
            let outcome =
                Outcome::Failed { error: FULL.to_owned(), left: false, retry_after: Some(Time::MAX) };
            self.tell(Event::Outcome { call, attempt, outcome });
        }
    }

    async fn answer_request(&mut self) {
        let Some((ticket, request)) = self.ctx.state_mut(|run| run.inbox.pop_front()) else { return };
        let answer = match request {
            Request::Decide { decision, hidden } => self.decide(decision, hidden).await,
            Request::Start { after, .. } if self.is_under_way_since(after) => Ok(()),
            Request::Start { driver, options, .. } => self.start(driver, options).await,
        };
        self.ctx.state_mut(|run| run.answers.insert(ticket, answer));
    }

    /// A decision that lets the run go on also starts it.
    async fn decide(&mut self, decision: Decision, hidden: Vec<usize>) -> Result<(), Fault> {
        let may_start = crate::wire::may_start(&decision);
        let event = self.consult(Desk::verify, (decision, hidden, self.waiting.now)).await?;
        self.handle(event)?;
        if !may_start || self.state(|run| run.status) != RunStatus::Approved {
            return Ok(());
        }
        match self.start(None, None).await {
            Err(Fault::Refused(Refusal::NotApproved)) | Ok(()) => Ok(()),
            Err(Fault::Other(reason)) => {
                Err(Fault::Other(format!("{reason}; the decision stands, and `resume` acts on it")))
            }
            fault => fault,
        }
    }

    async fn start(&mut self, driver: Option<String>, options: Option<Options>) -> Result<(), Fault> {
        if self.state(|run| !run.is_over() && run.status != RunStatus::Rejected)
            && let Some(objection) = self.consult(Desk::vet, self.waiting.now).await?
        {
            self.handle(objection)?;
        }
        Ok(self.handle(Event::Start { driver, options })?)
    }

    /// Two clients that ask at once get one start, so the second does not retry what the first saw fail.
    fn is_under_way_since(&self, after: u64) -> bool {
        let book = self.ledger.read();
        book.machine.is_driving() || has_started_since(&book.entries, after)
    }

    /// A run that waits for a review stays open, however long that takes.
    fn closes_at(&self) -> Option<Time> {
        let (status, updated_at) = self.state(|run| (run.status, run.updated_at));
        let is_at_rest = !matches!(status, RunStatus::Running | RunStatus::NeedsReview);
        is_at_rest.then(|| updated_at + OPEN_FOR.as_secs() * 1000)
    }

    /// Puts a new status where lists of runs, and Temporal's own pages, find it.
    fn publish(&mut self) {
        let status = self.state(|run| run.status);
        if self.published.replace(status) == Some(status) {
            return;
        }
        let mut card =
            self.state(|run| Card { listing: Listing::of(run), has_loose_ends: run.has_loose_ends() });
        card.listing.title = card.listing.title.map(limits::shorten);
        self.ctx.state_mut(|run| run.budget.spend_on_event(limits::size(&card)));
        // A card is plain data, which always converts.
        let _ = self.ctx.upsert_memo([(MEMO, Some(MemoValue::new(card)))]);
    }

    async fn consult<A, T>(&mut self, activity: A, input: A::Input) -> Result<T, Fault>
    where
        A: ActivityDefinition<Output = Answer<T>>,
        T: Serialize + serde::de::DeserializeOwned + 'static,
    {
        // All that one workflow task records must fit a message of 4 MiB, and a timer ends the task.
        if self.unsent > MIB {
            self.waiting.timer(1).await;
            self.unsent = 0;
        }
        let (answer, bytes) = consult(self.ctx, activity, input).await;
        self.unsent += bytes;
        answer
    }

    /// For events whose refusal nobody waits for: the answer to a command, or a cancel that comes too late.
    fn tell(&self, event: Event) {
        let _ = self.handle(event);
    }

    fn handle(&self, event: Event) -> Result<(), Refusal> {
        self.ledger.write(|machine| machine.handle(event, self.waiting.now))
    }

    fn state<T>(&self, read: impl FnOnce(&State) -> T) -> T {
        read(self.ledger.read().machine.state())
    }
}

/// Asks this worker, in a local activity. The history records the answer, whose size is given with it.
async fn consult<A, T>(
    ctx: &WorkflowContext<RunWorkflow>,
    activity: A,
    input: A::Input,
) -> (Result<T, Fault>, usize)
where
    A: ActivityDefinition<Output = Answer<T>>,
    T: Serialize + serde::de::DeserializeOwned + 'static,
{
    let options = LocalActivityOptions::builder()
        .start_to_close_timeout(LONGEST_CHECK)
        .retry_policy(RetryPolicy::builder().maximum_attempts(2).build())
        .cancellation_token(WorkflowCancellationToken::new())
        .build();
    let answer = match ctx.execute_local_activity(activity, input, options).await {
        Ok(answer) => answer.0,
        Err(error) => Err(Fault::Other(root_cause(&error))),
    };
    let bytes = limits::size(&answer);
    ctx.state_mut(|run| run.budget.spend_on_event(bytes));
    (answer, bytes)
}

/// How Temporal's own pages name a call.
fn label(run: &State, call: CallId) -> String {
    let id: String = run.terms.steps[call.step].id.chars().take(LABEL_CHARS).collect();
    if call.undo { format!("undo {id}") } else { id }
}
