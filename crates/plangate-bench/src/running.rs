//! Durable steps that do nothing, on a new store in the working directory.

use std::time::Instant;

use anyhow::{Result, ensure};
use plangate::{Context, Gate, Plan, Run, RunStatus, Start, Submit};
use rayon::prelude::*;
use serde_json::{Value, json};
use tokio::task::JoinSet;

/// From the start of approved runs to the end of the last.
pub fn durable(steps: usize, runs: usize) -> Result<f64> {
    let gate = gate()?;
    let mut runs = (0..runs).map(|number| approved(&gate, number, steps)).collect::<Result<Vec<_>>>()?;
    let (runtime, begun) = (tokio::runtime::Runtime::new()?, Instant::now());
    if let [only] = &mut runs[..] {
        ensure!(only.execute(Start::default())?.status == RunStatus::Completed);
        return Ok(begun.elapsed().as_secs_f64());
    }
    let mut under_way = JoinSet::new();
    for mut run in runs {
        run.start(Start::default())?;
        under_way.spawn_on(async move { run.drive().await.map(|()| run.status()) }, runtime.handle());
    }
    for status in runtime.block_on(under_way.join_all()) {
        ensure!(status? == RunStatus::Completed);
    }
    Ok(begun.elapsed().as_secs_f64())
}

/// A loop over a result's rows, from the plan to the end of its run.
pub fn looped(items: usize) -> Result<f64> {
    let each = json!({"for_each": "found.result", "max_items": items, "tool": "save", "parameters": {"n": "{{item.n}}"}});
    over_rows(items, [each].into_iter())
}

/// The same calls, each as a step of its own.
pub fn referring(steps: usize) -> Result<f64> {
    let step = |row| json!({"tool": "save", "parameters": {"n": format!("{{{{found.result[{row}].n}}}}")}});
    over_rows(steps, (0..steps).map(step))
}

fn over_rows(rows: usize, steps: impl Iterator<Item = Value>) -> Result<f64> {
    let found = json!({"id": "found", "tool": "list_rows", "parameters": {"count": rows}});
    let (gate, plan, begun) = (gate()?, [found].into_iter().chain(steps).collect(), Instant::now());
    let mut run = gate.submit(gate.propose(Plan::from_value(plan)?, Context::new())?, Submit::default())?;
    run.approve("bench")?;
    ensure!(run.execute(Start::default())?.status == RunStatus::Completed);
    Ok(begun.elapsed().as_secs_f64())
}

/// Makes a store of this many completed runs, and gives its name.
pub fn fill(runs: usize) -> Result<String> {
    let (gate, threads) = (gate()?, rayon::ThreadPoolBuilder::new().num_threads(32).build()?);
    let complete =
        |number| Ok::<_, anyhow::Error>(approved(&gate, number, 1)?.execute(Start::default()).map(drop)?);
    threads.install(|| (0..runs).into_par_iter().try_for_each(complete))?;
    Ok(store_name())
}

fn store_name() -> String {
    format!("runs-{}.db", std::process::id())
}

fn gate() -> Result<Gate> {
    Ok(Gate::builder()
        .store(store_name())
        .function("save", |_| async { Ok::<_, String>(Value::Null) })
        .function("list_rows", |call| async move {
            let rows = 0..call.parameters["count"].as_u64().unwrap_or_default();
            Ok::<_, String>(Value::from_iter(rows.map(|n| json!({"n": n}))))
        })
        .build()?)
}

fn approved(gate: &Gate, number: usize, steps: usize) -> Result<Run> {
    let plan = (0..steps).map(|step| json!({"tool": "save", "parameters": {"run": number, "step": step}}));
    let mut run =
        gate.submit(gate.propose(Plan::from_value(plan.collect())?, Context::new())?, Submit::default())?;
    run.approve("bench")?;
    Ok(run)
}
