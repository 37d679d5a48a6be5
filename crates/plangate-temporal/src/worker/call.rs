//! One attempt at one call. The worker takes nothing on the word of whoever scheduled it.

use std::sync::{Arc, PoisonError};
use std::time::Duration;

use plangate::machine::{Event, Outcome, Phase, State};
use plangate::{Call, Executor, History};
use temporalio_sdk::activities::ActivityContext;

use super::Desk;
use super::runs::KnownRun;
use crate::journal;
use crate::wire::Order;

const BEAT: Duration = Duration::from_secs(1);

pub(super) async fn attempt(desk: Arc<Desk>, ctx: &ActivityContext, order: Order) -> Outcome {
    let work = async {
        match prepare(desk, ctx, order).await {
            Ok(call) => call.judge(call.perform().await),
            Err(outcome) => outcome,
        }
    };
    let beat = async {
        loop {
            // It can only fail to convert its details, and there are none.
            let _ = ctx.record_heartbeat(()).await;
            tokio::time::sleep(BEAT).await;
        }
    };
    tokio::select! {
        outcome = work => outcome,
        never = beat => never,
    }
}

async fn prepare(desk: Arc<Desk>, ctx: &ActivityContext, order: Order) -> Result<Call, Outcome> {
    let (Some(id), Some(execution)) = (&ctx.info().workflow_id, &ctx.info().workflow_run_id) else {
        return Err(unsent("the call belongs to no run"));
    };
    let known = desk.runs.get(execution);
    let mut slot = Arc::clone(&known.history).lock_owned().await;
    let history = catch_up(slot.take(), ctx, id, order).await.map_err(unsent)?;
    if history.id() != id {
        return Err(unsent("the workflow's id is not the run's"));
    }
    let work = move || {
        let run = slot.insert(history).state();
        let executor = known.executor(&desk.gate, run).map_err(unsent)?;
        require_approval(executor, &known, run)?;
        require_turn(executor, run, order)?;
        executor.prepare(order.call, order.attempt, run)
    };
    let call = tokio::task::spawn_blocking(work).await.map_err(unsent)??;
    // Temporal has given the attempt up, so the machine may have moved on.
    if ctx.is_cancelled() { Err(unsent("the attempt came too late")) } else { Ok(call) }
}

async fn catch_up(
    known: Option<History>,
    ctx: &ActivityContext,
    id: &str,
    order: Order,
) -> plangate::Result<History> {
    let Some(mut history) = known else { return journal::read(&ctx.client(), id).await };
    if !awaits(history.state(), order) {
        journal::refresh(&ctx.client(), &mut history).await?;
    }
    Ok(history)
}

/// The digest must be the one that this worker finds, and the signatures must be good by its own file of keys.
fn require_approval(executor: &Executor, known: &KnownRun, run: &State) -> Result<(), Outcome> {
    let mut vouched_for = known.vouched_for.lock().unwrap_or_else(PoisonError::into_inner);
    if *vouched_for != Some(run.asked_in) {
        if !run.has_started {
            return Err(unsent("the run has not been started"));
        }
        if let Some(Event::Reopen { reason, .. }) =
            executor.proposal().objection(run, plangate::now()).map_err(unsent)?
        {
            return Err(unsent(format!("the approval does not hold on this worker: {reason}")));
        }
        *vouched_for = Some(run.asked_in);
    }
    Ok(())
}

/// The journal must hold this attempt's intent, and its real values must pass here too.
fn require_turn(executor: &Executor, run: &State, order: Order) -> Result<(), Outcome> {
    let Some(outline) = executor.proposal().terms().call(order.call).filter(|_| awaits(run, order)) else {
        return Err(unsent("the run is not waiting for this call"));
    };
    let violations =
        if outline.second_check { executor.check(order.call, run).violations } else { Vec::new() };
    violations.first().map_or(Ok(()), |found| Err(unsent(format!("{}: {}", found.rule, found.message))))
}

fn awaits(run: &State, Order { call, attempt, .. }: Order) -> bool {
    call.step < run.steps.len()
        && run.call(call).phase == Phase::Running
        && run.call(call).attempts == attempt
}

fn unsent(error: impl ToString) -> Outcome {
    Outcome::Failed { error: error.to_string(), left: false, retry_after: None }
}
