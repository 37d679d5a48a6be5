//! Measures how many plans a second one worker finishes, and how many two do.
//!
//! Start a server, then `cargo run -p plangate-temporal --example scaling -- ADDRESS [SLOTS [MILLIS]]`.
//! A plan has three calls in a row, each of which takes MILLIS (200), and a worker has SLOTS (1).

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use plangate::driver::Driver;
use plangate::{Approver, Decision, Gate, Plan, Policy, Result, RunStatus, Start, Submit};
use plangate_temporal::{Cluster, Worker};
use serde_json::json;
use tokio::sync::watch;

const PLANS_A_SLOT: usize = 24;
/// Enough runs under way to keep every slot busy.
const CLIENTS_A_SLOT: usize = 4;

fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let address = arguments.next().ok_or("usage: scaling ADDRESS [SLOTS [MILLIS]]")?;
    let slots = arguments.next().as_deref().unwrap_or("1").parse()?;
    let pause = Duration::from_millis(arguments.next().as_deref().unwrap_or("200").parse()?);
    let worker = Worker { slots, ..Worker::default() };
    let (one, two) = (measure(&address, &worker, 1, pause)?, measure(&address, &worker, 2, pause)?);
    println!("one worker {one:.2} plans/s, two workers {two:.2} plans/s: {:.2} times", two / one);
    Ok(())
}

/// Plans a second, from the first submission until the last run is seen to complete.
fn measure(address: &str, worker: &Worker, workers: usize, pause: Duration) -> Result<f64> {
    let (gate, slots) = (gate(pause)?, workers * worker.slots.get());
    let (cluster, taken) = (Cluster::connect(address, &gate)?, AtomicUsize::new(0));
    let client = || loop {
        let number = taken.fetch_add(1, Ordering::Relaxed);
        if number >= slots * PLANS_A_SLOT {
            return Ok(());
        }
        run(&cluster, &gate, &format!("{workers}-{number}"))?;
    };
    std::thread::scope(|scope| {
        // The workers stop when the sender is dropped.
        let (_serving, stop) = watch::channel(());
        for _ in 0..workers {
            let (gate, mut stop) = (&gate, stop.clone());
            scope.spawn(move || worker.serve(gate, address, async { _ = stop.changed().await }));
        }
        run(&cluster, &gate, "warm-up")?;
        let start = Instant::now();
        let clients: Vec<_> = (0..slots * CLIENTS_A_SLOT).map(|_| scope.spawn(client)).collect();
        clients.into_iter().try_for_each(|client| -> Result<()> { client.join().expect("no run fails") })?;
        Ok((slots * PLANS_A_SLOT) as f64 / start.elapsed().as_secs_f64())
    })
}

fn gate(pause: Duration) -> Result<Gate> {
    let work = move |_| async move {
        tokio::time::sleep(pause).await;
        Ok::<_, String>(json!({"count": 1}))
    };
    Gate::builder().policy(Policy::default()).function("work", work).build()
}

fn run(cluster: &Cluster, gate: &Gate, name: &str) -> Result<()> {
    let plan = Plan::from_value(json!([
        {"id": "a", "tool": "work", "parameters": {"name": name, "by": std::process::id()}},
        {"id": "b", "tool": "work", "parameters": {"count": "{{a.result.count}}"}},
        {"id": "c", "tool": "work", "parameters": {"total": "{{b.result.count}}"}},
    ]))?;
    let run = cluster.submit(gate.propose(plan, Default::default())?, Submit::default())?;
    cluster.decide(run.id(), Decision::Approve { by: Approver::Name("approver".into()), digest: None })?;
    assert_eq!(cluster.drive(run.id(), Start::default())?.status(), RunStatus::Completed);
    Ok(())
}
