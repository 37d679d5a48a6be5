use plangate::{Decision, Error, Plan, Refusal, RunStatus, Start, Submit, Tool};
use serde_json::json;

use crate::support::*;

#[test]
fn an_invalid_plan_is_recorded_as_refused_and_has_no_run() {
    let bench = Bench::new();
    let gate = bench.gate(json!({"deny_tools": ["append"]}));
    for plan in [appends(&["a"]), json!([{"tool": "no_such_tool"}])] {
        assert!(matches!(error_of(try_submit(&gate, &plan, Submit::default())), Error::Invalid(_)));
    }
    let store = gate.store().unwrap();
    assert!(store.list(&plangate::Filter::default()).unwrap().is_empty());
    assert_eq!(store.refusals(10).unwrap().len(), 2);
}

#[test]
fn a_pending_run_calls_nothing_and_is_taken_up_again() {
    let bench = Bench::new();
    let gate = bench.gate(json!({}));
    let mut run = submit(&gate, &appends(&["a"]));
    assert!(matches!(error_of(run.execute(Start::default())), Error::Refused(Refusal::NotApproved)));
    assert!(bench.called().is_empty());
    assert_eq!(approved(&gate, &appends(&["a"])).id(), run.id());
    assert_eq!(run.execute(Start::default()).unwrap().status, RunStatus::Completed);

    assert_eq!(submit(&gate, &appends(&["a"])).status(), RunStatus::Pending, "the approval was for one run");
}

#[test]
fn the_digest_follows_meaning_and_not_layout() {
    let bench = Bench::new();
    let digest = |gate: &plangate::Gate, plan, context: serde_json::Value| {
        let proposal = gate.propose(Plan::from_value(plan).unwrap(), context.as_object().unwrap().clone());
        proposal.unwrap().terms().digest.clone()
    };
    let (gate, plan) = (bench.gate(json!({})), json!([{"tool": "append", "parameters": {"a": 1, "b": 2}}]));
    let original = digest(&gate, plan.clone(), json!({}));
    assert_eq!(
        digest(&gate, json!({"steps": [{"args": {"b": 2, "a": 1}, "action": "append"}]}), json!({})),
        original
    );

    let schema =
        Tool::from_definition(json!({"name": "append", "inputSchema": {"required": ["a"]}})).unwrap();
    let others = [
        digest(&gate, json!([{"tool": "append", "parameters": {"a": 1, "b": 3}}]), json!({})),
        digest(&gate, plan.clone(), json!({"user": "ada"})),
        digest(&bench.gate(json!({"max_steps": 9})), plan.clone(), json!({})),
        digest(&bench.builder(json!({})).declare(schema).build().unwrap(), plan.clone(), json!({})),
        digest(&Bench::new().gate(json!({})), plan, json!({})),
    ];
    assert!(!others.contains(&original));
}

#[test]
fn a_changed_policy_asks_for_approval_again() {
    let bench = Bench::new();
    approved(&bench.gate(json!({})), &appends(&["a"]));
    let changed = bench.gate(json!({"max_steps": 9}));
    assert!(matches!(error_of(resume(&changed)), Error::Refused(Refusal::NotApproved)));
    assert!(matches!(error_of(resume(&bench.gate(json!({"deny_tools": ["append"]})))), Error::Invalid(_)));
    assert!(bench.called().is_empty());

    let mut run = changed.open("last").unwrap();
    assert_eq!(run.summary().reason.as_deref(), Some("the policy has changed"));
    run.approve("ada").unwrap();
    assert_eq!(resume(&changed).unwrap().status, RunStatus::Completed);
}

#[test]
fn a_rejection_reaches_a_handle_that_was_approved() {
    let bench = Bench::new();
    let gate = bench.gate(json!({}));
    let mut run = approved(&gate, &appends(&["a"]));
    gate.open(&run.id()[..6])
        .unwrap()
        .decide(Decision::Reject { by: "bob".into(), reason: "not today".into() })
        .unwrap();
    assert!(matches!(error_of(run.execute(Start::default())), Error::Refused(Refusal::WrongStatus { .. })));
    assert_eq!(run.summary().reason.as_deref(), Some("not today"));
}

#[test]
fn auto_approves_only_what_the_policy_says() {
    let status = |auto, plan| {
        let policy = json!({"approval": {"auto": auto}, "tools": {"lookup": {"effect": "read"}}});
        let bench = Bench::new();
        submit(&bench.gate(policy), &plan).status()
    };
    assert_eq!(status("clean", appends(&["a"])), RunStatus::Approved);
    assert_eq!(status("clean", json!([{"tool": "append", "rollback_possible": false}])), RunStatus::Pending);
    assert_eq!(status("reads", json!([{"tool": "lookup"}])), RunStatus::Approved);
    assert_eq!(status("reads", appends(&["a"])), RunStatus::Pending);
}

#[test]
fn a_submission_key_gives_the_same_run() {
    let bench = Bench::new();
    let gate = bench.gate(json!({}));
    let keyed =
        |name: &str| Submit { submitter: Some(name.into()), key: Some("k".into()), ..Submit::default() };
    let id = |name, plan| try_submit(&gate, &appends(&[plan]), keyed(name)).map(|run| run.id().to_owned());
    assert_eq!(id("one", "a").unwrap(), id("one", "a").unwrap());
    assert_ne!(id("one", "a").unwrap(), id("two", "a").unwrap());
    assert!(matches!(error_of(id("one", "b")), Error::KeyReused(_)));
}

#[test]
fn racing_for_one_approval_gives_one_run() {
    let bench = Bench::new();
    approved(&bench.gate(json!({})), &appends(&["a", "b"]));
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert!(matches!(resume(&bench.gate(json!({}))), Ok(_) | Err(Error::Busy(_)))));
        }
    });
    assert_eq!(bench.called(), ["a", "b"]);
}
