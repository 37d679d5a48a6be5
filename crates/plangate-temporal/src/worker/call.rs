//! Makes one attempt at one call. The worker verifies everything itself, and does not trust whoever scheduled it.

use plangate::driver::Executor;
use plangate::{Call, Gate};
use plangate_machine::{AttemptOutcome, Objection, Phase, State};
use temporalio_sdk::activities::ActivityContext;

use super::Activities;
use super::runs::KnownRun;
use crate::wire::{CANCELLED, CallOrder};

pub(super) async fn attempt(
    activities: &Activities,
    ctx: &ActivityContext,
    order: CallOrder,
) -> AttemptOutcome {
    let gate = activities.gate.clone();
    // Always refresh the journal: the run may have been cancelled while the call waited for a slot.
    let prepared = activities.runs.with(ctx, |_| false, move |run| prepare(&gate, run, order));
    match prepared.await {
        // The run was cancelled, or Temporal has given the attempt up and the machine may have moved on.
        Ok(Ok(_)) if ctx.is_cancelled() => AttemptOutcome::unsent("the attempt came too late"),
        Ok(Ok(call)) => call.judge(call.perform().await),
        Ok(Err(outcome)) => outcome,
        Err(error) => AttemptOutcome::unsent(error),
    }
}

fn prepare(gate: &Gate, run: &mut KnownRun, order: CallOrder) -> Result<Call, AttemptOutcome> {
    let executor = run.executor(gate).map_err(AttemptOutcome::unsent)?;
    if run.vouched_for != Some(run.state().asked_in) {
        require_approval(&executor, run.state())?;
        run.vouched_for = Some(run.state().asked_in);
    }
    require_turn(&executor, run.state(), order)?;
    executor.prepare(order.call, order.attempt, run.state())
}

/// Checks that the approved digest matches this worker's, and that the signatures verify against its own key file.
fn require_approval(executor: &Executor, run: &State) -> Result<(), AttemptOutcome> {
    match executor
        .proposal()
        .recheck_approval(run, plangate::driver::now())
        .map_err(AttemptOutcome::unsent)?
    {
        Some(Objection { reason, .. }) => {
            Err(AttemptOutcome::unsent(format!("the approval does not hold on this worker: {reason}")))
        }
        None if run.has_started => Ok(()),
        None => Err(AttemptOutcome::unsent("the run has not been started")),
    }
}

/// Checks that the journal has this attempt's intent, and repeats the second check on the call's real values.
fn require_turn(executor: &Executor, run: &State, order: CallOrder) -> Result<(), AttemptOutcome> {
    let Some(outline) = executor.proposal().terms().call(order.call).filter(|_| awaits(run, order)) else {
        return Err(AttemptOutcome::unsent("the run is not waiting for this call"));
    };
    if run.is_cancelled {
        return Err(AttemptOutcome::unsent(CANCELLED));
    }
    let violations =
        if outline.second_check { executor.check(order.call, run).violations } else { Vec::new() };
    violations
        .first()
        .map_or(Ok(()), |found| Err(AttemptOutcome::unsent(format!("{}: {}", found.rule, found.message))))
}

fn awaits(run: &State, CallOrder { call, attempt, .. }: CallOrder) -> bool {
    call.step < run.steps.len()
        && run.call(call).phase == Phase::Running
        && run.call(call).attempts == attempt
}
