//! The activities: all that a run needs a policy, a key file, a secret or a tool for.

use std::sync::Arc;

use plangate::machine::{Event, Outcome, Output, State, Terms, Time};
use plangate::{CallId, Decision, Gate, Plan};
use plangate_check::Verdict;
use serde_json::Value;
use temporalio_macros::activities;
use temporalio_sdk::activities::{ActivityContext, ActivityError};

use super::runs::{KnownRun, Runs};
use crate::wire::{Admission, Answer, Fault, Intake, Order};
use crate::workflow::Ledgers;
use crate::{ClusterError, limits};

/// One worker's policy, tools and secrets.
pub struct Desk {
    pub(super) gate: Gate,
    pub(super) runs: Runs,
    ledgers: Ledgers,
    history_events: u32,
}

#[activities]
impl Desk {
    /// Checks a new run's plan.
    #[activity(name = "admit")]
    pub async fn admit(
        self: Arc<Self>,
        ctx: ActivityContext,
        intake: Intake,
    ) -> Result<Answer<Admission>, ActivityError> {
        let workflow = ctx.info().workflow_id.clone().unwrap_or_default();
        Ok(Answer(tokio::task::spawn_blocking(move || self.admission(intake, &workflow)).await?))
    }

    /// Makes an event of a decision, if its signature counts.
    #[activity(name = "verify")]
    pub async fn verify(
        self: Arc<Self>,
        ctx: ActivityContext,
        asked: (Decision, Vec<usize>, Time),
    ) -> Result<Answer<Event>, ActivityError> {
        let (decision, hidden, now) = asked;
        self.with_state(&ctx, move |desk, known, run| desk.event_of(decision, hidden, known, run, now)).await
    }

    /// Before a start: makes sure of the secrets, and gives the event that voids the approvals if they are void.
    #[activity(name = "vet")]
    pub async fn vet(
        self: Arc<Self>,
        ctx: ActivityContext,
        now: Time,
    ) -> Result<Answer<Option<Event>>, ActivityError> {
        self.with_state(&ctx, move |desk, known, run| {
            known.executor(&desk.gate, run)?.proposal().objection(run, now)
        })
        .await
    }

    /// The second check, whose verdict the machine needs before it records an intent.
    #[activity(name = "check")]
    pub async fn check(
        self: Arc<Self>,
        ctx: ActivityContext,
        call: CallId,
    ) -> Result<Answer<Verdict>, ActivityError> {
        self.with_state(&ctx, move |desk, known, run| {
            Ok(limits::fit_verdict(known.executor(&desk.gate, run)?.check(call, run)))
        })
        .await
    }

    /// One attempt at one call. It alone is no local activity: any worker may get it.
    #[activity(name = "call")]
    pub async fn call(self: Arc<Self>, ctx: ActivityContext, order: Order) -> Result<Outcome, ActivityError> {
        Ok(limits::fit_outcome(super::call::attempt(self, &ctx, order).await, &order))
    }
}

impl Desk {
    pub(super) fn new(gate: Gate, ledgers: Ledgers, history_events: u32) -> Self {
        Self { gate, runs: Runs::default(), ledgers, history_events }
    }

    fn admission(&self, intake: Intake, workflow: &str) -> Result<Admission, Fault> {
        let Intake { policy_digest, submission } = intake;
        if policy_digest != self.gate.policy_digest() {
            return Err(Fault::Other("the plan was handed in under another policy".to_owned()));
        }
        if submission.run_id != workflow {
            return Err(Fault::Other("the workflow's id is not the run's".to_owned()));
        }
        let check = || -> plangate::Result<_> {
            let plan = Plan::from_value(Value::clone(&submission.plan))?;
            let terms = Arc::clone(self.gate.propose(plan, submission.context.clone())?.portable().terms());
            limits::admit(&submission, &terms)?;
            Ok(Admission { terms, history_events: self.history_events })
        };
        Ok(check()?)
    }

    fn event_of(
        &self,
        mut decision: Decision,
        hidden: Vec<usize>,
        known: &KnownRun,
        run: &State,
        now: Time,
    ) -> plangate::Result<Event> {
        let secrets = self.gate.secrets();
        match &mut decision {
            Decision::Resolve { result: Some(result), .. } => {
                if let Some(reason) = limits::result_fault(result, &hidden, limits::RESULT_BYTES) {
                    return Err(ClusterError::Unfit(reason).into());
                }
                *result = secrets.reveal(&Output { value: result.take(), hidden })?;
            }
            // A rollback that could not start is not to leave the run turned around.
            Decision::Rollback { .. } => _ = known.executor(&self.gate, run)?,
            _ => {}
        }
        // The keys that count are those in this worker's own file.
        let mut run = run.clone();
        run.terms = Arc::new(Terms { signers: self.gate.signers(), ..Terms::clone(&run.terms) });
        decision.into_event(&run, &secrets, now)
    }

    /// Does a local activity's work off the runtime's threads, on the state that its workflow has.
    async fn with_state<T: Send + 'static>(
        self: Arc<Self>,
        ctx: &ActivityContext,
        work: impl FnOnce(&Self, &KnownRun, &State) -> plangate::Result<T> + Send + 'static,
    ) -> Result<Answer<T>, ActivityError> {
        let execution = ctx.info().workflow_run_id.clone().unwrap_or_default();
        let Some(ledger) = self.ledgers.get(&execution) else {
            return Err(std::io::Error::other("this worker no longer has the run in memory").into());
        };
        let known = self.runs.get(&execution);
        let work = move || work(&self, &known, ledger.read().machine.state());
        Ok(Answer(tokio::task::spawn_blocking(work).await?.map_err(Fault::from)))
    }
}
