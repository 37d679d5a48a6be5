//! One set of scenarios, which must come out the same locally and on a cluster.

use plangate::{Decision, Error, Filter, History, Options, Plan, Resolution, Start, Submit};
use serde_json::{Value, json};

use crate::server::eventually;
use crate::site::*;

/// Each scenario gives its last run, whose steps are compared in full.
macro_rules! on_both_drivers {
    ($($scenario:ident),* $(,)?) => {
        mod on_both_drivers {$(
            #[test]
            #[ignore = "needs temporal"]
            fn $scenario() {
                super::compare(super::$scenario);
            }
        )*}
    };
}

on_both_drivers!(
    success,
    retries,
    parallel_branches,
    second_check,
    new_warning,
    review_and_resolve,
    failure_and_resume,
    cancel,
    cancel_outlasts_a_resolution,
    rollback_past_a_failing_undo,
    rollback_in_two_goes,
    rollback_on_error,
    rejection,
    run_typed_twice,
);

fn compare(scenario: fn(&Site) -> History) {
    let policy = json!({"max_transaction_amount": 100, "secrets": ["TOKEN"]});
    let [local, cluster] = [Site::local, Site::cluster].map(|site| scenario(&site(&policy)).summary());
    assert_eq!((local.status, local.steps, local.reason), (cluster.status, cluster.steps, cluster.reason));
}

fn after(steps: &[&str], mut step: Value) -> Value {
    step["depends_on"] = json!(steps);
    step
}

fn success(site: &Site) -> History {
    let run = site.run(&json!([
        lookup("a", json!({"count": 2, "token": "{{secrets.TOKEN}}"})),
        append("b", json!({"count": "{{a.result.count}}", "token": "{{a.result.token}}"})),
    ]));
    assert_eq!(standing(&run), "completed: completed completed");
    assert_eq!(site.calls()[1].parameters, json!({"count": 2, "token": SECRET}));
    assert!(!serde_json::to_string(run.entries()).unwrap().contains(SECRET));
    run
}

fn retries(site: &Site) -> History {
    let run = site.run(&json!([
        lookup("a", json!({"failures": 2})),
        lookup("b", json!({"losses": 1})),
        append("c", json!({"failures": 1})),
    ]));
    assert_eq!(standing(&run), "failed: completed completed failed");
    assert_eq!(site.called(), ["a", "a", "a", "b", "b", "c"]);
    assert_eq!(site.calls()[0].idempotency_key, site.calls()[2].idempotency_key);
    run
}

fn parallel_branches(site: &Site) -> History {
    let branch = |id| after(&["a"], append(id, json!({"hold": true, "line": id})));
    let plan =
        json!([lookup("a", json!({})), branch("b"), branch("c"), after(&["b", "c"], append("d", json!({})))]);
    std::thread::scope(|scope| {
        let running = scope.spawn(|| site.run(&plan));
        eventually(|| site.called().len() == 3);
        site.release();
        let run = running.join().unwrap();
        assert_eq!(standing(&run), "completed: completed completed completed completed");
        assert_eq!(site.called()[3..], ["d"]);
        run
    })
}

fn second_check(site: &Site) -> History {
    let parameters = json!({"recipient": "shop", "amount": "{{bill.result.due}}"});
    let pay =
        |id| json!({"id": id, "tool": "send_payment", "parameters": parameters, "depends_on": ["bill"]});
    let run = site.run(&json!([lookup("bill", json!({"due": 60})), pay("one"), pay("two")]));
    assert_eq!(site.called(), ["bill", "one"]);
    assert!(step_error(&run, 2).starts_with("excessive_transaction_amount"));
    run
}

fn new_warning(site: &Site) -> History {
    let plan = json!([append("a", json!({"losses": 1})), append("b", json!({"path": "{{a.result}}/motd"}))]);
    let run = site.decide(&site.run(&plan), resolution("a", Resolution::Done, Some(json!("/etc"))));
    assert_eq!(standing(&run), "needs_review: completed needs_review");
    assert_eq!(site.called(), ["a"]);
    let run = site.decide(&run, resolution("b", Resolution::Accept, None));
    assert_eq!(standing(&run), "completed: completed completed");
    run
}

fn review_and_resolve(site: &Site) -> History {
    let run = site.run(&json!([append("a", json!({"losses": 1})), append("b", json!({"losses": 2}))]));
    assert_eq!(standing(&run), "needs_review: needs_review pending");
    assert!(error_of(site.driver.decide(run.id(), rollback(None))).contains("must be resolved first"));
    let run = site.decide(&run, resolution("a", Resolution::Retry, None));
    assert_eq!(standing(&run), "needs_review: completed needs_review");
    let run = site.decide(&run, resolution("b", Resolution::Failed, None));
    assert_eq!(standing(&run), "failed: completed failed");
    assert_eq!(site.called(), ["a", "a", "b"]);
    run
}

fn failure_and_resume(site: &Site) -> History {
    let plan = json!([
        append("a", json!({"failures": 1})),
        after(&["a"], append("b", json!({}))),
        after(&[], append("c", json!({"line": 1}))),
    ]);
    let run = site.run_with(&plan, Options { keep_going: true, ..Options::default() });
    assert_eq!(standing(&run), "failed: failed skipped completed");
    let run = site.resume(&run);
    assert_eq!(standing(&run), "completed: completed completed completed");
    assert_eq!(site.called()[2..], ["a", "b"]);
    run
}

fn cancel(site: &Site) -> History {
    let plan = json!([append("a", json!({"hold": true})), append("b", json!({}))]);
    let run = site.submit(&plan, Options::default()).unwrap();
    let run = std::thread::scope(|scope| {
        let running = scope.spawn(|| site.decide(&run, approval()));
        eventually(|| site.called() == ["a"]);
        site.driver.decide(run.id(), Decision::Cancel { by: "approver".into() }).unwrap();
        site.release();
        running.join().unwrap()
    });
    assert_eq!(standing(&run), "cancelled: completed pending");
    let run = site.resume(&run);
    assert_eq!(site.called(), ["a", "b"]);
    run
}

fn cancel_outlasts_a_resolution(site: &Site) -> History {
    let plan = json!([append("a", json!({"hold": true, "losses": 1})), append("b", json!({}))]);
    let run = site.submit(&plan, Options::default()).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| site.decide(&run, approval()));
        eventually(|| site.called() == ["a"]);
        site.driver.decide(run.id(), Decision::Cancel { by: "approver".into() }).unwrap();
        site.release();
    });
    let run = site.driver.decide(run.id(), resolution("a", Resolution::Done, None)).unwrap();
    assert_eq!(
        (standing(&run), site.called()),
        ("cancelled: completed pending".to_owned(), vec!["a".to_owned()])
    );
    run
}

fn rollback_past_a_failing_undo(site: &Site) -> History {
    let mut stuck = append("b", json!({}));
    stuck["undo"]["parameters"] = json!({"failures": 9});
    let run = site.decide(&site.run(&json!([append("a", json!({})), stuck])), rollback(None));
    assert_eq!(standing(&run), "completed: completed completed");
    let run = site.decide(
        &run,
        Decision::Rollback { force: false, by: "approver".into(), to: None, skip: vec!["b".into()] },
    );
    assert_eq!(standing(&run), "partly_rolled_back: rolled_back completed");
    run
}

fn rollback_in_two_goes(site: &Site) -> History {
    let run = site.run(&json!(["a", "b", "c"].map(|id| append(id, json!({"line": id})))));
    let run = site.decide(&run, rollback(Some("a")));
    assert_eq!(standing(&run), "rolled_back: completed rolled_back rolled_back");
    let run = site.decide(&run, rollback(None));
    assert_eq!(site.called(), ["a", "b", "c", "-c", "-b", "-a"]);
    run
}

fn rollback_on_error(site: &Site) -> History {
    let plan = json!([append("a", json!({})), append("b", json!({"failures": 1}))]);
    let run = site.run_with(&plan, Options { rollback_on_error: true, ..Options::default() });
    assert_eq!(standing(&run), "rolled_back: rolled_back failed");
    assert_eq!(site.called(), ["a", "b", "-a"]);
    run
}

fn rejection(site: &Site) -> History {
    let run = site.submit(&json!([append("a", json!({}))]), Options::default()).unwrap();
    assert_eq!(error_of(site.driver.drive(run.id(), Start::default())), "the run is not approved");
    let run = site
        .driver
        .decide(run.id(), Decision::Reject { by: "approver".into(), reason: "no".into() })
        .unwrap();
    assert!(error_of(site.driver.decide(run.id(), approval())).contains("`rejected`"));
    let rejected = Filter { status: Some(run.status()), ..Filter::default() };
    eventually(|| site.driver.list(&rejected).unwrap().iter().any(|listed| listed.run_id == run.id()));
    assert!(site.called().is_empty());
    site.driver.history(&run.id()[..8]).unwrap()
}

fn run_typed_twice(site: &Site) -> History {
    let plan =
        json!([append("once", json!({"line": "{{context.line}}"})), append("b", json!({"failures": 1}))]);
    let submit = |line: u32| {
        let context = json!({"line": line}).as_object().unwrap().clone();
        site.driver.submit(site.gate.propose(Plan::from_value(plan.clone())?, context)?, Submit::default())
    };
    let run = submit(1).unwrap();
    assert_eq!(submit(1).unwrap().id(), run.id());
    let run = site.decide(&run, approval());
    for line in [1, 2] {
        assert!(matches!(submit(line), Err(Error::Unfinished { run_id, .. }) if run_id == run.id()));
    }
    let run = site.resume(&run);
    assert_ne!(submit(1).unwrap().id(), run.id());
    run
}
