use plangate::{Error, Filter, Gate, Refusal, RunStatus, Start, Submit, Timestamp};
use serde_json::json;

use crate::support::*;

fn sql(gate: &Gate, statements: &str) {
    gate.store().unwrap().connection().unwrap().execute_batch(statements).unwrap();
}

#[test]
fn an_edited_or_removed_record_is_found() {
    let edits = [
        "UPDATE records SET entry = replace(entry, 'ada', 'eve')",
        "UPDATE records SET result = '{\"value\":1}' WHERE result NOT NULL",
        "UPDATE records SET result = NULL",
        "DELETE FROM records WHERE seq = 4",
        "DELETE FROM records WHERE seq > 4",
    ];
    for edit in edits {
        let bench = Bench::new();
        let gate = bench.gate(json!({}));
        execute(&gate, &appends(&["a", "b"]));
        gate.store().unwrap().verify(None).unwrap();
        sql(&gate, edit);
        assert!(matches!(error_of(gate.store().unwrap().verify(None)), Error::Damaged { .. }), "{edit}");
        assert!(matches!(error_of(gate.open("last")), Error::Damaged { .. }), "{edit}");
    }
}

#[test]
fn a_head_that_was_kept_shows_a_cut_tail() {
    let bench = Bench::new();
    let gate = bench.gate(json!({}));
    let store = gate.store().unwrap();
    let [first, second] = ["a", "b"].map(|id| {
        execute(&gate, &appends(&[id]));
        store.verify(None).unwrap()
    });
    store.verify(Some(&first.head)).unwrap();
    sql(
        &gate,
        &format!("DELETE FROM records WHERE id > {}; DELETE FROM runs WHERE number = 2", first.records),
    );
    assert_eq!(store.verify(None).unwrap(), first);
    assert!(matches!(error_of(store.verify(Some(&second.head))), Error::Damaged { .. }));
}

#[test]
fn pruning_drops_results_and_keeps_the_chain() {
    let bench = Bench::new();
    std::fs::write(bench.path("old.txt"), "marigold").unwrap();
    let gate = bench.gate(json!({}));
    submit(&gate, &appends(&["waiting"]));
    let path = json!({"path": "old.txt"});
    execute(
        &gate,
        &json!([{"tool": "fs.read", "parameters": path}, {"tool": "fs.delete", "parameters": path}]),
    );
    assert!(bench.stored_text().contains("marigold"));

    assert_eq!(
        [Timestamp::UNIX_EPOCH, Timestamp::MAX, Timestamp::MAX].map(|time| gate.prune(time).unwrap()),
        [0, 1, 0]
    );
    gate.store().unwrap().verify(None).unwrap();
    assert!(!bench.stored_text().contains("marigold"));
    assert!(matches!(error_of(roll_back(&gate, None)), Error::Refused(Refusal::Pruned)));
}

#[test]
fn a_damaged_newer_or_foreign_store_is_left_as_it_is() {
    type Spoil = fn(&Bench);
    let spoilers: [(Spoil, &str); 3] = [
        (|bench| std::fs::write(bench.path("runs.db"), [7; 5000]).unwrap(), "is damaged"),
        (|bench| sql(&bench.gate(json!({})), "PRAGMA user_version = 4"), "needs a newer plangate"),
        (|bench| sql(&bench.gate(json!({})), "PRAGMA application_id = 0"), "another program's"),
    ];
    for (spoil, words) in spoilers {
        let bench = Bench::new();
        spoil(&bench);
        let before = std::fs::read(bench.path("runs.db")).unwrap();
        let error =
            error_of(try_submit(&bench.gate(json!({})), &appends(&["a"]), Submit::default())).to_string();
        assert!(error.contains(words) && error.contains("runs.db"), "{error}");
        assert_eq!(std::fs::read(bench.path("runs.db")).unwrap(), before);
    }
}

#[test]
fn no_call_leaves_while_its_intent_cannot_be_stored() {
    let bench = Bench::new();
    let gate = bench.gate(json!({}));
    let mut run = approved(&gate, &appends(&["a"]));
    run.start(Start::default()).unwrap();
    sql(&gate, "ALTER TABLE records RENAME TO away");
    assert!(matches!(error_of(run.wait()), Error::Store { .. }));
    assert!(bench.called().is_empty());

    sql(&gate, "ALTER TABLE away RENAME TO records");
    assert_eq!(run.execute(Start::default()).unwrap().status, RunStatus::Completed);
}

#[test]
fn lists_come_in_pages() {
    let bench = Bench::new();
    let gate = bench.gate(json!({}));
    assert!(
        gate.store().unwrap().list(&Filter::default()).unwrap().is_empty() && !bench.path("runs.db").exists()
    );
    for name in ["one", "two", "one", "one"] {
        try_submit(
            &gate,
            &appends(&["a"]),
            Submit { submitter: Some(name.into()), again: true, ..Submit::default() },
        )
        .unwrap();
    }
    let page = |before| {
        let filter = Filter {
            status: Some(RunStatus::Pending),
            submitter: Some("one".into()),
            before,
            limit: Some(2),
            driver: None,
            ..Filter::default()
        };
        gate.store().unwrap().list(&filter).unwrap().iter().map(|run| run.number).collect::<Vec<_>>()
    };
    assert_eq!((page(None), page(Some(3))), (vec![4, 3], vec![1]));
}

#[test]
fn a_follower_gets_only_the_new_records() {
    let bench = Bench::new();
    let gate = bench.gate(json!({}));
    let mut follower = submit(&gate, &appends(&["a"]));
    execute(&gate, &appends(&["a"]));
    let kinds: Vec<_> = follower.follow(2).unwrap().iter().map(|line| json!(line)["kind"].clone()).collect();
    assert_eq!(kinds, ["started", "intent", "ended", "stopped"]);
}

#[test]
fn the_deepest_plan_and_result_can_be_read_back() {
    let bench = Bench::new();
    let gate = bench.gate(json!({}));
    let deep = (0..123).fold(json!(1), |inner, _| json!([inner]));
    execute(&gate, &json!([{"tool": "append", "parameters": {"deep": deep}}]));
    assert_eq!(gate.open("last").unwrap().summary().steps[0].result["deep"], deep);
}

#[cfg(unix)]
#[test]
fn the_store_is_for_its_owner_alone() {
    use std::os::unix::fs::PermissionsExt;
    let bench = Bench::new();
    submit(&bench.gate(json!({})), &appends(&["a"]));
    assert_eq!(std::fs::metadata(bench.path("runs.db")).unwrap().permissions().mode() & 0o777, 0o600);
}
