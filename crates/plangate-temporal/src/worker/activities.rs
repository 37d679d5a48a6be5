//! The activities: every part of a run that needs a policy, a key file, a secret or a tool.

use std::sync::Arc;
use std::time::Duration;

use plangate::{CallId, Decision, Gate, Plan};
use plangate_check::Verdict;
use plangate_machine::{AttemptOutcome, Event, Output, State, Terms, Time};
use serde_json::Value;
use temporalio_macros::activities;
use temporalio_sdk::activities::{ActivityContext, ActivityError};

use super::runs::{KnownRun, Runs};
use crate::wire::{Admission, CallOrder, HandlerResult, Intake, Question, RequestError};
use crate::{ClusterError, limits};

const BEAT: Duration = Duration::from_secs(1);

/// One worker's policy, tools and secrets.
#[derive(Clone)]
pub struct Activities {
    pub(super) gate: Gate,
    pub(super) runs: Runs,
    pub(super) history_events: u32,
}

#[activities]
impl Activities {
    /// Checks a new run's plan.
    #[activity(name = "admit")]
    pub async fn admit(
        self: Arc<Self>,
        ctx: ActivityContext,
        intake: Intake,
    ) -> Result<HandlerResult<Admission>, ActivityError> {
        let workflow = ctx.info().workflow_id.clone().unwrap_or_default();
        let checking = tokio::task::spawn_blocking(move || self.admission(intake, &workflow));
        Ok(HandlerResult(with_heartbeat(&ctx, checking).await?))
    }

    /// Verifies a decision's signature, and converts the decision to a machine event.
    #[activity(name = "verify")]
    pub async fn verify(
        self: Arc<Self>,
        ctx: ActivityContext,
        question: Question<(Decision, Vec<usize>)>,
    ) -> Result<HandlerResult<Event>, ActivityError> {
        let Question { about: (decision, hidden), as_of, now } = question;
        self.answer(&ctx, as_of, move |gate, run| event_of(gate, run, decision, hidden, now)).await
    }

    /// Before a start, checks that the secrets are available. Returns a voiding event if the approvals are invalid.
    #[activity(name = "vet")]
    pub async fn vet(
        self: Arc<Self>,
        ctx: ActivityContext,
        question: Question<()>,
    ) -> Result<HandlerResult<Option<Event>>, ActivityError> {
        let Question { as_of, now, .. } = question;
        self.answer(&ctx, as_of, move |gate, run| {
            run.forget_executor();
            Ok(run.executor(gate)?.proposal().recheck_approval(run.state(), now)?.map(Event::from))
        })
        .await
    }

    /// The second check, whose verdict the machine needs before it records an intent.
    #[activity(name = "check")]
    pub async fn check(
        self: Arc<Self>,
        ctx: ActivityContext,
        question: Question<CallId>,
    ) -> Result<HandlerResult<Verdict>, ActivityError> {
        let Question { about: call, as_of, .. } = question;
        self.answer(&ctx, as_of, move |gate, run| {
            Ok(limits::fit_verdict(run.executor(gate)?.check(call, run.state())))
        })
        .await
    }

    /// One attempt at one call.
    #[activity(name = "call")]
    pub async fn call(
        self: Arc<Self>,
        ctx: ActivityContext,
        order: CallOrder,
    ) -> Result<AttemptOutcome, ActivityError> {
        let outcome = with_heartbeat(&ctx, super::call::attempt(&self, &ctx, order)).await;
        Ok(limits::fit_outcome(outcome, &order))
    }
}

impl Activities {
    fn admission(&self, intake: Intake, workflow: &str) -> Result<Admission, RequestError> {
        let Intake { policy_digest, submission } = intake;
        if policy_digest != self.gate.policy_digest() {
            return Err(RequestError::Other("the plan was handed in under another policy".to_owned()));
        }
        if submission.run_id != workflow {
            return Err(RequestError::Other("the workflow's id is not the run's".to_owned()));
        }
        let check = || -> plangate::Result<_> {
            let plan = Plan::from_value(Value::clone(&submission.plan))?;
            let terms = Arc::clone(self.gate.propose(plan, submission.context.clone())?.portable().terms());
            limits::admit(&submission, &terms)?;
            Ok(Admission { terms, history_events: self.history_events })
        };
        Ok(check()?)
    }

    /// Runs `work` on the run, and returns its errors as results. Failing to read the journal fails the
    /// activity, which Temporal retries.
    async fn answer<T: Send + 'static>(
        &self,
        ctx: &ActivityContext,
        as_of: (u64, Time),
        work: impl FnOnce(&Gate, &mut KnownRun) -> plangate::Result<T> + Send + 'static,
    ) -> Result<HandlerResult<T>, ActivityError> {
        let (gate, is_fresh) = (self.gate.clone(), move |run: &State| (run.seq, run.updated_at) == as_of);
        let answer = with_heartbeat(ctx, self.runs.with(ctx, is_fresh, move |run| work(&gate, run))).await?;
        Ok(HandlerResult(answer.map_err(RequestError::from)))
    }
}

fn event_of(
    gate: &Gate,
    run: &mut KnownRun,
    mut decision: Decision,
    hidden: Vec<usize>,
    now: Time,
) -> plangate::Result<Event> {
    let secrets = gate.secrets();
    match &mut decision {
        Decision::Resolve { result: Some(result), .. } => {
            if let Some(reason) = limits::result_fault(result, &hidden, limits::RESULT_BYTES) {
                return Err(ClusterError::Unfit(reason).into());
            }
            *result = secrets.reveal(&Output { value: result.take(), hidden, ..Output::default() })?;
        }
        Decision::Rollback { .. } => return decision.into_event(run.state(), gate, now),
        _ => {}
    }
    // Trust only the signers in this worker's own key file.
    let mut state = run.state().clone();
    state.terms = Arc::new(Terms { signers: gate.signers(), ..Terms::clone(&state.terms) });
    decision.into_event(&state, gate, now)
}

async fn with_heartbeat<T>(ctx: &ActivityContext, work: impl Future<Output = T>) -> T {
    let beat = async {
        loop {
            tokio::time::sleep(BEAT).await;
            // This can only fail when serialising the heartbeat's details, and there are none.
            let _ = ctx.record_heartbeat(()).await;
        }
    };
    tokio::select! {
        done = work => done,
        never = beat => never,
    }
}
