//! A build must replay the histories of earlier ones, or it would strand their runs.
//!
//! If `every_recorded_history_replays` fails, put the change behind the SDK's `patched`. After a change that is
//! safe, add a history: `RECORD_AS=NAME cargo test -p plangate-temporal fresh_history -- --ignored`.

use std::path::Path;

use plangate::Resolution;
use plangate_temporal::replay;
use serde_json::{Value, json};

use crate::site::*;

const HISTORIES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/histories");

#[test]
fn every_recorded_history_replays() {
    let paths: Vec<_> = std::fs::read_dir(HISTORIES).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!paths.is_empty());
    for path in paths {
        replay(&std::fs::read(&path).unwrap()).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    }
}

#[test]
fn a_history_of_other_steps_does_not_replay() {
    let history = std::fs::read_to_string(Path::new(HISTORIES).join("0.1.json")).unwrap();
    let other = history.replacen(r#""name":"call""#, r#""name":"other""#, 1);
    assert!(error_of(replay(other.as_bytes())).contains("does not replay"));
}

/// The run has a retry, parallel calls, a second check, a secret, a review and a rollback.
#[test]
#[ignore = "needs temporal"]
fn a_fresh_history_replays_and_holds_no_secret() {
    let site = Site::cluster(&json!({"secrets": ["TOKEN"]}));
    let mut side = append("side", json!({"line": "{{first.result.failures}}"}));
    side["depends_on"] = json!([]);
    let run = site.run(&json!([
        lookup("first", json!({"failures": 1, "token": "{{secrets.TOKEN}}"})),
        append("lost", json!({"losses": 1})),
        side,
    ]));
    let run = site.decide(&run, resolution("lost", Resolution::Done, Some(json!(1))));
    let run = site.decide(&run, rollback(None));
    assert_eq!(standing(&run), "rolled_back: completed rolled_back rolled_back");

    let history: Value = serde_json::from_slice(&site.recorded(&run)).unwrap();
    replay(history.to_string().as_bytes()).unwrap();
    let shown = site.server().command(&["workflow", "show", "-w", run.id(), "--detailed"]).stdout;
    let shown = String::from_utf8(shown).unwrap();
    assert!(shown.contains("{{secrets.TOKEN}}") && !shown.contains(SECRET));
    if let Ok(name) = std::env::var("RECORD_AS") {
        let events: Vec<_> = history["events"].as_array().unwrap().iter().map(Value::to_string).collect();
        let text = format!("{{\"events\":[\n{}\n]}}\n", events.join(",\n"));
        std::fs::write(Path::new(HISTORIES).join(name + ".json"), text).unwrap();
    }
}
