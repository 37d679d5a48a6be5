//! Durable steps that do nothing, on a new store in the working directory.

use std::time::Instant;

use anyhow::{Result, ensure};
use plangate::{Context, Gate, Plan, RunStatus, Start, Submit};
use serde_json::{Value, json};
use tokio::task::JoinSet;

/// From the start of approved runs to the end of the last.
pub fn durable(steps: usize, runs: usize) -> Result<f64> {
    let store = format!("runs-{}.db", std::process::id());
    let gate =
        Gate::builder().store(store).function("save", |_| async { Ok::<_, String>(Value::Null) }).build()?;
    let approved = |run: usize| -> Result<_> {
        let plan = (0..steps).map(|step| json!({"tool": "save", "parameters": {"run": run, "step": step}}));
        let mut run =
            gate.submit(gate.propose(Plan::from_value(plan.collect())?, Context::new())?, Submit::default())?;
        run.approve("bench")?;
        Ok(run)
    };
    let mut runs = (0..runs).map(approved).collect::<Result<Vec<_>>>()?;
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
