//! File changes that someone else, or a crash, comes between.

use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::Arc;

use plangate_tools::{Outcome, Saved, ToolRequest};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::*;

async fn furnished() -> Bench {
    let bench = Bench::new().await;
    for path in ["a", "b", "folder/one", "folder/two"] {
        bench.write(path, path);
    }
    bench
}

fn save(bench: &Bench, tool: &str, parameters: &Value) -> Saved {
    bench.toolbox.save(tool, parameters).unwrap().unwrap()
}

async fn call_with(bench: &Bench, tool: &str, parameters: &Value, saved: &Saved) -> Outcome {
    let (saved, guard) = (Arc::new(saved.clone()), loopback_only());
    bench.toolbox.call(ToolRequest { saved: Some(&saved), ..request(tool, parameters, &guard) }).await
}

/// Released versions chose the same name, so this also stands for what they left.
fn scratch(bench: &Bench, key: &str, path: &str) -> PathBuf {
    let digest = Sha256::digest(format!("{key}\0{}", bench.cwd.join(path).display()));
    let name: String = digest[..8].iter().map(|byte| format!("{byte:02x}")).collect();
    bench.cwd.join(format!(".plangate-{name}.tmp"))
}

/// Each change, with a file whose edit it must notice.
fn changes() -> [(&'static str, Value, &'static str); 6] {
    [
        ("fs.write", json!({"path": "a", "content": "new"}), "a"),
        ("fs.write", json!({"path": "new/c", "content": "new"}), "new/c"),
        ("fs.move", json!({"path": "a", "to": "b"}), "b"),
        ("fs.move", json!({"path": "a", "to": "c"}), "c"),
        ("fs.move", json!({"path": "a", "to": "c"}), "a"),
        ("fs.delete", json!({"path": "folder"}), "folder/three"),
    ]
}

#[tokio::test]
async fn what_changed_after_it_was_saved_is_not_replaced() {
    for (tool, parameters, edited) in changes() {
        let bench = furnished().await;
        let saved = save(&bench, tool, &parameters);
        bench.write(edited, "by hand");
        assert!(!failed(call_with(&bench, tool, &parameters, &saved).await, "changed since").left);
        assert_eq!(bench.read(edited), "by hand");
    }
}

#[tokio::test]
async fn another_attempt_goes_on_from_before_or_after_and_from_nothing_else() {
    for (tool, parameters, edited) in changes() {
        let bench = furnished().await;
        let mut saved = save(&bench, tool, &parameters);
        for _ in 0..2 {
            saved = bench.toolbox.reuse(tool, &parameters, saved).unwrap();
            done(call_with(&bench, tool, &parameters, &saved).await);
        }
        bench.write(edited, "by hand");
        assert_eq!(bench.toolbox.reuse(tool, &parameters, saved), None);
    }
}

#[tokio::test]
async fn an_attempt_with_other_content_still_goes_back_to_the_first_copy() {
    let (first, second) = (json!({"path": "a", "content": "1"}), json!({"path": "a", "content": "2"}));
    for is_made in [false, true] {
        let bench = furnished().await;
        let saved = save(&bench, "fs.write", &first);
        done(call_with(&bench, "fs.write", &first, &saved).await);
        let saved = bench.toolbox.reuse("fs.write", &second, saved).unwrap();
        if is_made {
            done(call_with(&bench, "fs.write", &second, &saved).await);
        }
        done(bench.toolbox.restore(&Saved::from_bytes(&saved.to_bytes()).unwrap(), None));
        assert_eq!(bench.read("a"), "a");
    }
}

#[tokio::test]
async fn of_many_moves_to_one_place_at_once_only_one_is_made() {
    let bench = Bench::new().await;
    let moves = Vec::from_iter((0..16).map(|number| {
        bench.write(&format!("from/{number}/file"), number.to_string());
        let parameters = json!({"path": format!("from/{number}/file"), "to": "new/place"});
        (save(&bench, "fs.move", &parameters), parameters)
    }));
    let calls = moves.iter().map(|(saved, parameters)| call_with(&bench, "fs.move", parameters, saved));
    let outcomes = futures_util::future::join_all(calls).await;
    assert_eq!(outcomes.iter().filter(|outcome| matches!(outcome, Outcome::Done(_))).count(), 1);
}

#[tokio::test]
async fn a_change_waits_for_one_in_a_folder_above_and_is_not_made_after_its_timeout() {
    let bench = furnished().await;
    let lock = File::open(&bench.cwd).unwrap();
    lock.lock().unwrap();
    let write = json!({"path": "folder/one", "content": "late"});
    assert!(!matches!(bench.call_within(SHORT / 10, "fs.write", write).await, Outcome::Done(_)));
    lock.unlock().unwrap();
    done(bench.call("fs.write", json!({"path": "folder/two", "content": "new"})).await);
    assert_eq!(bench.read("folder/one"), "folder/one");
}

#[tokio::test]
async fn scratch_files_are_cleared_unless_they_hold_what_is_not_saved() {
    let (bench, delete) = (furnished().await, json!({"path": "folder"}));
    let (saved, aside) = (save(&bench, "fs.delete", &delete), scratch(&bench, KEY, "folder"));
    let draft = scratch(&bench, "restore", "folder");
    fs::create_dir(&draft).unwrap();
    fs::rename(bench.cwd.join("folder"), &aside).unwrap();
    fs::write(aside.join("one"), "by hand").unwrap();
    assert!(saved.clear_scratch(&bench.cwd, KEY).is_err());
    done(bench.toolbox.restore(&saved, None));
    failed(call_with(&bench, "fs.delete", &delete, &saved).await, "not saved");
    assert!(aside.join("one").exists() && !draft.exists());

    fs::remove_file(aside.join("one")).unwrap();
    saved.clear_scratch(&bench.cwd, KEY).unwrap();
    assert!(!aside.exists() && bench.read("folder/one") == "folder/one");
}
