use std::sync::{Arc, mpsc};

use plangate::StepStatus::{Completed, Failed, NeedsReview, RolledBack, Skipped};
use plangate::{Change, Gate, Options, RunStatus, Start, Submit};
use serde_json::{Value, json};

use crate::support::*;

fn with(options: Options) -> Start {
    Start { options: Some(Options { backoff: false, ..options }), ..Start::default() }
}

#[test]
fn a_failure_stops_the_run_and_can_roll_it_back() {
    let mut plan = appends(&["a", "b", "c", "d"]);
    plan[2]["parameters"]["fail"] = json!("no room");
    let bench = Bench::new();
    let options = Options { rollback_on_error: true, ..Options::default() };
    let summary = approved(&bench.gate(json!({})), &plan).execute(with(options)).unwrap();
    assert_eq!(bench.called(), ["a", "b", "c", "-b", "-a"]);
    assert_eq!(statuses(&summary), [RolledBack, RolledBack, Failed, Skipped]);
    assert_eq!(summary.steps[2].error.as_deref(), Some("no room"));
}

#[test]
fn the_caller_can_set_retries_and_watch_them() {
    let bench = Bench::new();
    let plan = json!([{"id": "a", "tool": "append", "parameters": {"fail": "no"}}]);
    let (sender, seen) = mpsc::channel();
    let start = Start {
        on_progress: Some(Box::new(move |progress| sender.send(progress.change).unwrap())),
        ..with(Options { retries: [("a".into(), 1)].into(), ..Options::default() })
    };
    approved(&bench.gate(json!({})), &plan).execute(start).unwrap();
    assert_eq!(
        seen.iter().collect::<Vec<_>>(),
        [Change::Started, Change::Retrying, Change::Started, Change::Failed]
    );
}

#[test]
fn a_timeout_a_panic_and_an_unexpected_result_are_unknown() {
    let deep = (0..200).fold(json!(1), |inner, _| json!([inner]));
    let gate = Gate::builder()
        .function("hang", |_| std::future::pending::<Result<Value, String>>())
        .function(
            "crash",
            |call| async move { Ok::<_, String>(call.parameters.as_array().unwrap()[0].clone()) },
        )
        .function("answer", |_| async { Ok::<_, String>(json!("error: no such table")) })
        .function("nest", move |_| std::future::ready(Ok::<_, String>(deep.clone())))
        .build()
        .unwrap();
    let steps = [
        json!({"tool": "hang", "timeout": 0.01}),
        json!({"tool": "crash"}),
        json!({"tool": "answer", "expect": {"type": "array"}}),
        json!({"tool": "nest"}),
    ];
    for step in steps {
        let summary = execute(&gate, &json!([step]));
        assert_eq!((statuses(&summary), summary.steps[0].attempts), (vec![NeedsReview], 1), "{step}");
    }
}

#[test]
fn branches_run_side_by_side() {
    let barrier = Arc::new(tokio::sync::Barrier::new(3));
    let meet = move |_| {
        let barrier = Arc::clone(&barrier);
        async move { Ok::<_, String>(json!(barrier.wait().await.is_leader())) }
    };
    let step = json!({"tool": "meet", "depends_on": [], "timeout": 60});
    let summary =
        execute(&Gate::builder().function("meet", meet).build().unwrap(), &json!([step, step, step]));
    assert_eq!(summary.status, RunStatus::Completed);
}

#[test]
fn a_seeded_run_rolls_back_to_a_step_without_a_store() {
    let gate = Gate::builder().delegate_all().build().unwrap();
    let completed = ["a", "b", "c"].map(|id| (id.to_owned(), json!(id))).into();
    let mut run =
        try_submit(&gate, &appends(&["a", "b", "c"]), Submit { completed, ..Submit::default() }).unwrap();
    run.approve("ada").unwrap();
    run.decide(plangate::Decision::Rollback {
        force: false,
        by: "ada".into(),
        to: Some("a".into()),
        skip: Vec::new(),
    })
    .unwrap();
    run.start(Start::default()).unwrap();
    while let Some(call) = run.next_calls().unwrap().pop() {
        assert!(call.is_delegated() && call.id.undo);
        run.complete(&call, Ok::<_, String>(Value::Null)).unwrap();
    }
    assert_eq!(statuses(&run.summary()), [Completed, RolledBack, RolledBack]);
}

#[tokio::test(flavor = "multi_thread")]
async fn many_runs_share_one_gate_and_one_chain() {
    let bench = Bench::new();
    let gate = bench.gate(json!({}));
    let mut runs = tokio::task::JoinSet::new();
    for number in 0..32 {
        let mut run = approved(&gate, &appends(&["a", "b", &format!("c{number}")]));
        run.start(Start::default()).unwrap();
        runs.spawn(async move { run.drive().await.map(|()| run.status()) });
    }
    assert!(runs.join_all().await.into_iter().all(|status| status.unwrap() == RunStatus::Completed));
    assert_eq!((bench.calls().len(), gate.store().unwrap().verify(None).unwrap().runs), (96, 32));
}
