//! Built-in and command tools under the gate.

use std::fs;

use plangate::{Error, Options, RunStatus, Start, StepStatus};
use serde_json::json;

use crate::support::*;

#[test]
fn files_come_back_in_a_rollback_unless_they_have_changed() {
    let bench = Bench::new();
    fs::write(bench.path("a.txt"), "old").unwrap();
    let plan = json!([
        {"tool": "fs.write", "parameters": {"path": "a.txt", "content": "new"}},
        {"tool": "fs.move", "parameters": {"path": "a.txt", "to": "b.txt"}},
    ]);
    execute(&bench.gate(json!({})), &plan);
    fs::write(bench.path("b.txt"), "edited").unwrap();
    let stopped = roll_back(&bench.gate(json!({})), None).unwrap();
    assert_eq!((stopped.status, stopped.standing.len()), (RunStatus::Completed, 2));

    fs::write(bench.path("b.txt"), "new").unwrap();
    assert_eq!(resume(&bench.gate(json!({}))).unwrap().status, RunStatus::RolledBack);
    assert_eq!(fs::read_to_string(bench.path("a.txt")).unwrap(), "old");
}

#[test]
fn a_write_that_a_crash_hid_is_still_undone() {
    for resumes_first in [false, true] {
        let bench = Bench::new();
        fs::write(bench.path("a.txt"), "old").unwrap();
        let gate = bench.gate(json!({}));
        crash_after(
            approved(
                &gate,
                &json!([{"tool": "fs.write", "parameters": {"path": "a.txt", "content": "new"}}]),
            ),
            0,
        );
        fs::write(bench.path("a.txt"), "new").unwrap();
        if resumes_first {
            resume(&gate).unwrap();
        }
        assert_eq!(roll_back(&gate, None).unwrap().status, RunStatus::RolledBack);
        assert_eq!(fs::read_to_string(bench.path("a.txt")).unwrap(), "old");
    }
}

#[test]
fn no_plan_touches_the_store_or_the_policy() {
    let bench = Bench::new();
    for path in ["runs.db", "runs.db-locks/x", "plangate.yaml"] {
        let mut run = approved(
            &bench.gate(json!({})),
            &json!([{"tool": "fs.write", "parameters": {"path": path, "content": ""}}]),
        );
        let options = Some(Options { backoff: false, ..Options::default() });
        assert_eq!(
            run.execute(Start { options, ..Start::default() }).unwrap().status,
            RunStatus::Failed,
            "{path}"
        );
    }
}

#[cfg(unix)]
#[test]
fn only_an_expect_that_names_the_exit_code_allows_it() {
    let cases = [
        (json!({"properties": {"exit_code": {"enum": [0, 3]}}}), StepStatus::Completed),
        (json!({"properties": {"exit_code": {"const": 0}}}), StepStatus::Failed),
        (json!({"type": "object"}), StepStatus::Failed),
    ];
    for (expect, status) in cases {
        let bench = Bench::new();
        let plan = json!([{"tool": "shell.run", "parameters": {"command": "exit 3"}, "expect": expect}]);
        assert_eq!(statuses(&execute(&bench.gate(json!({})), &plan)), [status]);
    }
}

#[cfg(unix)]
#[test]
fn a_command_gets_its_secret_and_a_caller_without_tokio_can_call_it() {
    let bench = Bench::new();
    let tool = json!({"command": ["sh", "-c", "printf %s \"$WORD\""], "env": {"WORD": "is {{secrets.KEY}}"}});
    let builder = || bench.builder(json!({"secrets": ["KEY"], "tools": {"say": tool}}));
    let mut run =
        approved(&builder().secret("KEY", "tide-lantern").build().unwrap(), &json!([{"tool": "say"}]));
    assert!(matches!(
        error_of(resume(&builder().secret("KEY", "").build().unwrap())),
        Error::SecretNotSet(_)
    ));

    run.start(Start::default()).unwrap();
    let (sender, ended) = std::sync::mpsc::channel();
    run.next_calls().unwrap().remove(0).spawn(move |call, outcome| sender.send((call, outcome)).unwrap());
    let (call, outcome) = ended.recv().unwrap();
    run.complete(&call, outcome).unwrap();
    assert_eq!(run.summary().steps[0].result, "is {{secrets.KEY}}");
}
