//! The second check.

use plangate::{Approver, Decision, Resolution, RunStatus, StepStatus, Submit};
use serde_json::json;

use crate::support::*;

fn payment(id: &str, amount: serde_json::Value) -> serde_json::Value {
    json!({"id": id, "tool": "send_payment", "parameters": {"recipient": "bob", "amount": amount}, "depends_on": ["bill"]})
}

#[test]
fn an_amount_out_of_a_step_meets_the_limit() {
    for (amount, called) in [(100, vec!["bill", "pay"]), (101, vec!["bill"])] {
        let bench = Bench::new();
        let plan = json!([{"id": "bill", "tool": "lookup", "parameters": {"due": amount}}, payment("pay", json!("{{bill.result.due}}"))]);
        execute(&bench.gate(json!({"max_transaction_amount": 100})), &plan);
        assert_eq!(bench.called(), called);
    }
}

#[test]
fn parallel_payments_are_added_up() {
    let bench = Bench::new();
    let bill = json!({"id": "bill", "tool": "lookup", "parameters": {"due": 60}});
    let plan = json!([bill, payment("one", json!(60)), payment("two", json!("{{bill.result.due}}"))]);
    let summary = execute(&bench.gate(json!({"max_transaction_amount": 100})), &plan);
    assert_eq!(bench.called(), ["bill", "one"]);
    assert!(summary.steps[2].error.as_ref().unwrap().starts_with("excessive_transaction_amount"));
}

#[test]
fn what_a_seeded_step_paid_counts_too() {
    let bench = Bench::new();
    let plan = json!([{"id": "bill", "tool": "lookup"}, payment("one", json!(60)), payment("two", json!("{{bill.result}}"))]);
    let completed = vec![("bill".into(), json!(60)), ("one".into(), json!(null))];
    let gate = bench.gate(json!({"max_transaction_amount": 100}));
    try_submit(&gate, &plan, Submit { completed, ..Submit::default() }).unwrap().approve("ada").unwrap();
    assert_eq!(resume(&gate).unwrap().status, RunStatus::Failed);
    assert!(bench.called().is_empty());
}

#[test]
fn a_new_warning_pauses_the_step_until_it_is_accepted() {
    let bench = Bench::new();
    let gate = bench.gate(json!({}));
    let plan = json!([
        {"id": "find", "tool": "lookup"},
        {"id": "use", "tool": "append", "parameters": {"path": "{{find.result.parts}}/motd"}},
    ]);
    let completed = vec![("find".into(), json!({"parts": "/etc"}))];
    try_submit(&gate, &plan, Submit { completed, ..Submit::default() }).unwrap().approve("ada").unwrap();
    assert_eq!(statuses(&resume(&gate).unwrap()), [StepStatus::Completed, StepStatus::NeedsReview]);
    assert!(bench.called().is_empty());

    let mut run = gate.open("last").unwrap();
    assert_eq!(run.review().doubts[0].warnings[0].rule, "sensitive_path");
    let by = Approver::Name("ada".into());
    run.decide(Decision::Resolve { by, step: "use".into(), resolution: Resolution::Accept, result: None })
        .unwrap();
    assert_eq!(resume(&gate).unwrap().status, RunStatus::Completed);
}

#[test]
fn a_missing_field_fails_the_step_before_its_call() {
    let bench = Bench::new();
    let plan = json!([{"id": "a", "tool": "lookup"}, {"id": "b", "tool": "append", "parameters": {"line": "{{a.result.gone}}"}}]);
    let summary = execute(&bench.gate(json!({})), &plan);
    assert_eq!((summary.steps[1].status, summary.steps[1].attempts), (StepStatus::Failed, 0));
}

#[test]
fn a_webhook_can_name_every_status() {
    for status in plangate::RunStatus::ALL {
        let occasion: plangate_check::Occasion = serde_json::from_value(json!(status)).unwrap();
        assert_eq!(json!(occasion), status.as_str());
    }
}
