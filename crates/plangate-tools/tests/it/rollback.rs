use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
use std::path::{Path, PathBuf};

use plangate_tools::{Error, MAX_SAVED_BYTES, Saved};
use serde_json::{Value, json};

use crate::support::*;

const SAVED_DELETE: &[u8] = include_bytes!("../fixtures/saved-v1-delete");
const SAVED_MOVE: &[u8] = include_bytes!("../fixtures/saved-v1-move");

/// The mode and the bytes or link target of everything below `folder`.
fn snapshot(folder: &Path) -> BTreeMap<PathBuf, (u32, Vec<u8>)> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let metadata = path.symlink_metadata().unwrap();
        let mut bytes = Vec::new();
        if metadata.is_dir() {
            found.extend(snapshot(&path));
        } else if metadata.is_symlink() {
            bytes = path.read_link().unwrap().into_os_string().into_encoded_bytes();
        } else {
            bytes = fs::read(&path).unwrap();
        }
        found.insert(path, (metadata.permissions().mode(), bytes));
    }
    found
}

async fn furnished() -> Bench {
    let bench = Bench::new().await;
    bench.write("site/run.sh", "echo hi\n");
    bench.write("site/logo/data", "one\ntwo\n");
    bench.write("binary", [0, 0xff, b'\n']);
    bench.write("notes", "old\n");
    bench.write("copy", "old\n");
    bench.link("site/link", "/no/such/place");
    bench.link("shortcut", "notes");
    let modes = [("site", 0o755), ("site/logo", 0o710), ("site/logo/data", 0o444), ("site/run.sh", 0o755)];
    for (path, mode) in modes.into_iter().chain([("notes", 0o600), ("copy", 0o640)]) {
        fs::set_permissions(bench.cwd.join(path), fs::Permissions::from_mode(mode)).unwrap();
    }
    bench
}

fn save(bench: &Bench, tool: &str, parameters: &Value) -> Saved {
    Saved::from_bytes(&bench.toolbox.save(tool, parameters).unwrap().unwrap().to_bytes()).unwrap()
}

async fn save_and_call(bench: &Bench, tool: &str, parameters: Value) -> Saved {
    let saved = save(bench, tool, &parameters);
    done(bench.call(tool, parameters).await);
    saved
}

fn changes() -> [(&'static str, Value); 12] {
    [
        ("fs.write", json!({"path": "notes", "content": "new"})),
        ("fs.write", json!({"path": "shortcut", "content": "newer"})),
        ("fs.write", json!({"path": "binary", "content": ""})),
        ("fs.write", json!({"path": "site/a/b/new", "content": [1]})),
        ("fs.move", json!({"path": "site", "to": "old/sites/first"})),
        ("fs.move", json!({"path": "binary", "to": "notes"})),
        ("fs.move", json!({"path": "copy", "to": "notes"})),
        ("fs.move", json!({"path": "shortcut", "to": "moved"})),
        ("fs.delete", json!({"path": "site"})),
        ("fs.delete", json!({"path": "site/link"})),
        ("fs.delete", json!({"path": "shortcut"})),
        ("fs.delete", json!({"path": "binary"})),
    ]
}

#[tokio::test]
async fn each_change_is_undone_however_often_restore_runs() {
    let bench = furnished().await;
    let original = snapshot(&bench.cwd);
    for (tool, parameters) in changes() {
        done(bench.toolbox.restore(&save(&bench, tool, &parameters), None));
        assert_eq!(snapshot(&bench.cwd), original, "before {tool} {parameters}");
        let saved = save_and_call(&bench, tool, parameters.clone()).await;
        assert_ne!(snapshot(&bench.cwd), original);
        for _ in 0..2 {
            done(bench.toolbox.restore(&saved, None));
            assert_eq!(snapshot(&bench.cwd), original, "after {tool} {parameters}");
        }
    }
}

#[tokio::test]
async fn any_two_changes_are_undone_in_reverse() {
    let bench = furnished().await;
    let original = snapshot(&bench.cwd);
    for (first_tool, first) in changes() {
        let first_saved = save_and_call(&bench, first_tool, first.clone()).await;
        let between = snapshot(&bench.cwd);
        for (tool, second) in changes() {
            let Ok(saved) = bench.toolbox.save(tool, &second) else { continue };
            done(bench.call(tool, second.clone()).await);
            done(bench.toolbox.restore(&saved.unwrap(), None));
            assert_eq!(snapshot(&bench.cwd), between, "{first}, {second}");
        }
        done(bench.toolbox.restore(&first_saved, None));
        assert_eq!(snapshot(&bench.cwd), original, "{first}");
    }
}

#[tokio::test]
async fn a_restore_that_stopped_halfway_through_a_move_goes_on() {
    let bench = furnished().await;
    let original = snapshot(&bench.cwd);
    let saved = save_and_call(&bench, "fs.move", json!({"path": "binary", "to": "notes"})).await;
    fs::rename(bench.cwd.join("notes"), bench.cwd.join("binary")).unwrap();
    done(bench.toolbox.restore(&saved, None));
    assert_eq!(snapshot(&bench.cwd), original);
}

#[tokio::test]
async fn what_changed_since_is_left_alone() {
    for (tool, parameters, edited) in [
        ("fs.write", json!({"path": "notes", "content": "new"}), "notes"),
        ("fs.write", json!({"path": "new", "content": "new"}), "new"),
        ("fs.delete", json!({"path": "notes"}), "notes"),
        ("fs.delete", json!({"path": "site"}), "site/other"),
        ("fs.move", json!({"path": "notes", "to": "new"}), "notes"),
        ("fs.move", json!({"path": "site", "to": "new"}), "new/logo/other"),
    ] {
        let bench = furnished().await;
        let saved = save_and_call(&bench, tool, parameters).await;
        bench.write(edited, "by hand");
        let before = snapshot(&bench.cwd);
        failed(bench.toolbox.restore(&saved, None), "has changed since");
        assert_eq!(snapshot(&bench.cwd), before);
    }
}

#[tokio::test]
async fn a_created_folder_stays_if_it_has_gained_a_file() {
    let bench = Bench::new().await;
    let saved = save_and_call(&bench, "fs.write", json!({"path": "a/b/new", "content": ""})).await;
    bench.write("a/mine", "kept");
    done(bench.toolbox.restore(&saved, None));
    assert_eq!(
        Vec::from_iter(snapshot(&bench.cwd).into_keys()),
        [bench.cwd.join("a"), bench.cwd.join("a/mine")]
    );
}

#[tokio::test]
async fn a_restore_does_not_follow_a_new_link() {
    let bench = furnished().await;
    let saved = save_and_call(&bench, "fs.delete", json!({"path": "site/run.sh"})).await;
    fs::rename(bench.cwd.join("site"), bench.cwd.join("../elsewhere")).unwrap();
    bench.link("site", "../elsewhere");
    failed(bench.toolbox.restore(&saved, None), "become a link");
}

#[tokio::test]
async fn only_what_must_be_copied_has_a_size_limit() {
    let bench = Bench::new().await;
    fs::File::create(bench.cwd.join("large")).unwrap().set_len(MAX_SAVED_BYTES + 1).unwrap();
    let failure = bench.toolbox.save("fs.delete", &json!({"path": "large"})).unwrap_err();
    assert!(failure.error.contains("64 MiB") && !failure.left);
    assert!(save(&bench, "fs.move", &json!({"path": "large", "to": "new"})).to_bytes().len() < 1000);
    for tool in ["fs.read", "fs.list", "shell.run", "other"] {
        assert_eq!(bench.toolbox.save(tool, &json!({"path": "large"})), Ok(None));
    }
}

#[tokio::test]
async fn copies_without_owners_are_still_restored() {
    let bench = furnished().await;
    let original = snapshot(&bench.cwd);
    for (stored, tool, parameters) in [
        (SAVED_DELETE, "fs.delete", json!({"path": "site"})),
        (SAVED_MOVE, "fs.move", json!({"path": "site", "to": "old/site"})),
    ] {
        done(bench.call(tool, parameters).await);
        assert_eq!(Saved::from_bytes(stored).unwrap().to_bytes(), stored);
        done(bench.toolbox.restore(&Saved::from_bytes(stored).unwrap(), None));
        assert_eq!(snapshot(&bench.cwd), original);
    }
}

#[tokio::test]
async fn setuid_does_not_come_back_under_an_unknown_owner() {
    let bench = Bench::new().await;
    let stored = str::from_utf8(SAVED_DELETE).unwrap().replace(":493", &format!(":{}", 0o6755));
    done(bench.toolbox.restore(&Saved::from_bytes(stored.as_bytes()).unwrap(), None));
    assert_eq!(bench.cwd.join("site/run.sh").metadata().unwrap().mode() & 0o7777, 0o755);
}

#[tokio::test]
async fn owners_and_setuid_come_back_and_a_write_keeps_the_owner() {
    let bench = furnished().await;
    let paths = ["site", "site/link", "site/run.sh"].map(|path| bench.cwd.join(path));
    // Only root can give files away. For anyone else, this tests their own.
    if bench.cwd.metadata().unwrap().uid() == 0 {
        paths.iter().for_each(|path| lchown(path, Some(1234), Some(5678)).unwrap());
    }
    fs::set_permissions(&paths[0], fs::Permissions::from_mode(0o2770)).unwrap();
    fs::set_permissions(&paths[2], fs::Permissions::from_mode(0o4755)).unwrap();
    let access = || {
        let found = paths.each_ref().map(|path| path.symlink_metadata().unwrap());
        found.map(|found| (found.uid(), found.gid(), found.mode() & 0o7777))
    };
    let original = access();
    done(bench.toolbox.restore(&save_and_call(&bench, "fs.delete", json!({"path": "site"})).await, None));
    assert_eq!(access(), original);
    for content in ["new", "echo hi\n"] {
        let saved =
            save_and_call(&bench, "fs.write", json!({"path": "site/run.sh", "content": content})).await;
        assert_eq!(access()[2], (original[2].0, original[2].1, 0o755));
        done(bench.toolbox.restore(&saved, None));
        assert_eq!(access(), original);
    }
}

#[test]
fn a_damaged_or_newer_copy_is_refused() {
    for length in 0..SAVED_DELETE.len() {
        assert!(matches!(Saved::from_bytes(&SAVED_DELETE[..length]), Err(Error::SavedDamaged)));
    }
    let edited =
        |old, new| Saved::from_bytes(str::from_utf8(SAVED_DELETE).unwrap().replace(old, new).as_bytes());
    assert!(matches!(edited("echo hi", "echo ho"), Err(Error::SavedDamaged)));
    assert!(matches!(edited("run.sh", "../run.sh"), Err(Error::SavedDamaged)));
    assert!(matches!(edited(r#""version":1"#, r#""version":3"#), Err(Error::SavedVersion(3))));
}
