use plangate::StepStatus::{Completed, NeedsReview, Pending, RolledBack};
use plangate::{Approver, Decision, Error, Gate, Refusal, Resolution, RunStatus, Start, Submit};
use serde_json::{Value, json};

use crate::support::*;

fn resolve(gate: &Gate, step: &str, resolution: Resolution, result: Option<Value>) {
    let decision =
        Decision::Resolve { by: Approver::Name("ada".into()), step: step.into(), resolution, result };
    gate.open("last").unwrap().decide(decision).unwrap();
}

#[test]
fn a_call_in_doubt_waits_for_a_person() {
    let bench = Bench::new();
    let mut plan = appends(&["a", "b", "c"]);
    plan[2]["parameters"]["line"] = json!("{{b.result.receipt}}");
    crash_after(approved(&bench.gate(json!({})), &plan), 1);

    let gate = bench.gate(json!({}));
    for _ in 0..2 {
        assert_eq!(statuses(&resume(&gate).unwrap()), [Completed, NeedsReview, Pending]);
    }
    assert!(matches!(error_of(roll_back(&gate, None)), Error::Refused(Refusal::InReview(_))));
    assert!(bench.called().is_empty());

    resolve(&gate, "b", Resolution::Done, Some(json!({"receipt": 7})));
    assert_eq!(resume(&gate).unwrap().steps[2].result, json!({"line": 7}));
    assert_eq!(bench.called(), ["c"]);
}

#[test]
fn a_call_that_is_safe_to_repeat_is_repeated_with_its_key() {
    let bench = Bench::new();
    let gate = bench.gate(json!({"tools": {"append": {"idempotent": true}}}));
    let run = approved(&gate, &appends(&["a"]));
    let key = format!("{}-1", run.id());
    crash_after(run, 0);
    assert_eq!(resume(&gate).unwrap().steps[0].attempts, 2);
    roll_back(&gate, None).unwrap();
    let keys: Vec<_> = bench.calls().into_iter().map(|call| call.idempotency_key).collect();
    assert_eq!(keys, [key.clone(), key + "-undo"]);
}

#[test]
fn submitting_again_does_not_pay_twice() {
    let (bench, plan) = (Bench::new(), appends(&["a", "b"]));
    crash_after(approved(&bench.gate(json!({})), &plan), 1);
    let gate = bench.gate(json!({"max_steps": 9}));
    assert!(matches!(error_of(try_submit(&gate, &plan, Submit::default())), Error::Unfinished { .. }));
    try_submit(&gate, &plan, Submit { again: true, ..Submit::default() }).unwrap();
}

#[test]
fn a_rollback_goes_on_after_a_crash() {
    let bench = Bench::new();
    let gate = bench.gate(json!({}));
    execute(&gate, &appends(&["a", "b", "c"]));
    bench.called();
    let mut run = gate.open("last").unwrap();
    run.decide(Decision::Rollback { force: false, by: "ada".into(), to: None, skip: Vec::new() }).unwrap();
    crash_after(run, 1);
    assert_eq!(statuses(&resume(&gate).unwrap()), [Completed, NeedsReview, RolledBack]);

    resolve(&gate, "b", Resolution::Retry, None);
    assert_eq!(resume(&gate).unwrap().status, RunStatus::RolledBack);
    assert_eq!(bench.called(), ["-b", "-a"]);
}

#[test]
fn one_driver_has_a_run_and_anyone_can_cancel_it() {
    let bench = Bench::new();
    let mut run = approved(&bench.gate(json!({})), &appends(&["a", "b"]));
    run.start(Start::default()).unwrap();
    let call = run.next_calls().unwrap().remove(0);

    let other = bench.gate(json!({}));
    assert!(matches!(error_of(resume(&other)), Error::Busy(_)));
    other.open("last").unwrap().decide(Decision::Cancel { by: "bob".into() }).unwrap();
    run.complete(&call, Ok::<_, String>(json!(1))).unwrap();
    assert!(run.next_calls().unwrap().is_empty());
    assert_eq!((run.status(), statuses(&run.summary())), (RunStatus::Cancelled, vec![Completed, Pending]));

    assert_eq!(resume(&other).unwrap().status, RunStatus::Completed);
    assert_eq!(bench.called(), ["b"]);
}

#[test]
fn a_driver_finds_the_runs_that_it_left() {
    let bench = Bench::new();
    let gate = bench.gate(json!({}));
    crash_after(approved(&gate, &appends(&["a"])), 0);
    assert_eq!((gate.interrupted("server").unwrap().len(), gate.interrupted("other").unwrap().len()), (1, 0));
}

#[test]
fn another_context_hides_no_unfinished_run() {
    let bench = Bench::new();
    let gate = bench.gate(json!({}));
    let submit = |order: u32, again| {
        let plan = plangate::Plan::from_value(
            json!([{"tool": "append", "parameters": {"order": "{{context.order}}"}}]),
        )?;
        let proposal = gate.propose(plan, [("order".to_owned(), order.into())].into_iter().collect())?;
        let mut run = gate.submit(proposal, Submit { again, ..Submit::default() })?;
        run.approve("ada").map(|()| run)
    };
    crash_after(submit(1, false).unwrap(), 0);
    assert!(matches!(error_of(submit(2, false)), Error::Unfinished { .. }));
    submit(2, true).unwrap().execute(Start::default()).unwrap();
    assert!(matches!(error_of(submit(1, false)), Error::Unfinished { .. }));
}
