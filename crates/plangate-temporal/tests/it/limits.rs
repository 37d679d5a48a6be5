//! Each of Temporal's limits gives a clear end, and never a run that hangs or a call that repeats.

use plangate::{Options, Resolution, RunStatus};
use serde_json::{Value, json};

use crate::site::*;

const MIB: usize = 1 << 20;

#[test]
#[ignore = "needs temporal"]
fn what_a_cluster_cannot_run_is_refused_before_the_start() {
    let site =
        Site::cluster(&json!({"tools": {"retract": {"returns_credentials": true}}, "max_steps": 5000}));
    let many: Value = (0..2001).map(|step| lookup(&format!("s{step}"), json!({}))).collect();
    for (plan, reason) in [
        (many, "it has 2001 steps, and the limit is 2000"),
        (json!([lookup("a", json!({"text": " ".repeat(MIB)}))]), "over the limit of 1 MiB"),
        (json!([{"id": "a", "tool": "fs.list", "parameters": {"path": "."}}]), "workers share no disk"),
        (json!([append("a", json!({}))]), "step `a` calls `retract`, and the credentials"),
    ] {
        let error = error_of(site.submit(&plan, Options::default()));
        assert!(error.contains(reason), "{error}");
    }
}

#[test]
#[ignore = "needs temporal"]
fn a_result_that_the_history_cannot_hold_leaves_its_call_in_doubt() {
    let site = Site::cluster(&json!({}));
    let run = site.run(&json!([
        append("large", json!({"bytes": 3 * MIB})),
        append("deep", json!({"depth": 126})),
        append("loud", json!({"failures": 1, "bytes": 3 * MIB})),
    ]));
    assert_eq!(step_error(&run, 0), "the result is over the limit of 1 MiB on Temporal");
    let too_large = resolution("large", Resolution::Done, Some(json!("x".repeat(MIB))));
    assert!(error_of(site.driver.decide(run.id(), too_large)).contains("1 MiB"));
    let run = site.decide(&run, resolution("large", Resolution::Done, None));
    assert_eq!(step_error(&run, 1), "the result is nested more than 100 deep");
    let run = site.decide(&run, resolution("deep", Resolution::Done, None));
    assert_eq!(standing(&run), "failed: completed completed failed");
    assert!(step_error(&run, 2).starts_with("out of order!"));
    assert_eq!(site.called(), ["large", "deep", "loud"]);
}

#[test]
#[ignore = "needs temporal"]
fn a_call_may_use_more_results_than_one_payload_holds() {
    let site = Site::cluster(&json!({}));
    let part = |id| json!({"id": id, "tool": "lookup", "parameters": {"bytes": MIB - 100, "part": id}, "depends_on": []});
    let mut plan = ["a", "b", "c"].map(part).to_vec();
    plan.push(append("d", json!({"line": "{{a.result.first}}{{b.result.first}}{{c.result.first}}"})));
    assert_eq!(site.run(&plan.into()).status(), RunStatus::Completed);
    assert_eq!(site.calls()[3].parameters["line"], "xxx");
}

#[test]
#[ignore = "needs temporal"]
fn endless_retries_stop_while_the_history_has_room_for_a_rollback() {
    let site = Site::cluster(&json!({}));
    let plan = json!([append("a", json!({})), lookup("b", json!({"failures": 1_000_000}))]);
    let retries = [("b".to_owned(), 1_000_000)].into();
    let run = site.run_with(&plan, Options { retries, backoff: false, ..Options::default() });
    assert_eq!(standing(&run), "failed: completed failed");
    assert_eq!(step_error(&run, 1), "the run has used up the room in its Temporal history");

    let calls = site.called().len();
    assert_eq!(standing(&site.resume(&run)), "failed: completed failed");
    assert_eq!(standing(&site.decide(&run, rollback(None))), "rolled_back: rolled_back failed");
    assert_eq!(site.called()[calls..], ["-a"]);

    let refusal =
        std::iter::repeat_with(|| site.driver.decide(run.id(), rollback(None))).find_map(Result::err);
    assert!(refusal.unwrap().to_string().contains("used up the room"));
    assert_eq!(standing(&site.driver.history(run.id()).unwrap()), "rolled_back: rolled_back failed");
}
