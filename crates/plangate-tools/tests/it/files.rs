use std::fs;
use std::os::unix::fs::PermissionsExt;

use plangate_tools::MAX_RESULT_BYTES;
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn files_are_written_read_listed_moved_and_deleted() {
    let bench = Bench::new().await;
    let written = bench.call("fs.write", json!({"path": "a/b/é.txt", "content": "hé"})).await;
    assert_eq!(done(written), json!({"path": "a/b/é.txt", "bytes": 3}));
    done(bench.call("fs.write", json!({"path": bench.cwd.join("a/data"), "content": {"n": [1]}})).await);
    assert_eq!(
        done(bench.call("fs.read", json!({"path": "a/b/../data"})).await),
        json!({"content": r#"{"n":[1]}"#})
    );

    let moved = json!({"path": "a", "to": "c/d"});
    assert_eq!(done(bench.call("fs.move", moved.clone()).await), moved);
    bench.link("c/d/link", "data");
    let entries = json!([
        {"name": "b", "kind": "directory", "size": 0},
        {"name": "data", "kind": "file", "size": 9},
        {"name": "link", "kind": "symlink", "size": 0},
    ]);
    assert_eq!(done(bench.call("fs.list", json!({"path": "c/d/"})).await), json!({"entries": entries}));

    assert_eq!(done(bench.call("fs.delete", json!({"path": "c"})).await), json!({"path": "c"}));
    assert_eq!(done(bench.call("fs.list", json!({"path": "."})).await), json!({"entries": []}));
}

#[tokio::test]
async fn a_write_keeps_the_mode_and_goes_through_a_link() {
    let bench = Bench::new().await;
    bench.write("script", "old");
    fs::set_permissions(bench.cwd.join("script"), fs::Permissions::from_mode(0o750)).unwrap();
    bench.link("link", bench.cwd.join("script"));
    done(bench.call("fs.write", json!({"path": "link", "content": "new"})).await);
    assert_eq!(bench.read("script"), "new");
    assert_eq!(fs::metadata(bench.cwd.join("script")).unwrap().permissions().mode() & 0o777, 0o750);

    done(bench.call("fs.delete", json!({"path": "link"})).await);
    assert!(bench.cwd.join("script").exists() && !bench.cwd.join("link").is_symlink());
}

#[tokio::test]
async fn a_name_means_what_it_means_to_the_system() {
    let bench = Bench::new().await;
    bench.write("t/a/b", "kept");
    for path in [r"t/a\b", r"..\up", r"\top", "C:/x", "~draft", "%USERPROFILE%", "a%2Fb", "x ", "file:/y"] {
        done(bench.call("fs.write", json!({"path": path, "content": path})).await);
        assert_eq!(bench.read(path), path);
        assert_eq!(done(bench.call("fs.read", json!({"path": path})).await)["content"], path);
        done(bench.call("fs.move", json!({"path": path, "to": r"n\ew"})).await);
        done(bench.call("fs.delete", json!({"path": r"n\ew"})).await);
    }
    assert_eq!(bench.read("t/a/b"), "kept");
}

#[tokio::test]
async fn a_path_with_two_readings_is_refused() {
    let bench = Bench::new().await;
    for path in ["x", "deep/x", "deep/er/y", "other/y", "~/unique", "$HOME/unique"] {
        bench.write(path, "kept");
    }
    bench.link("link", "deep/er");
    bench.link("beside", "other");
    for (tool, parameters, saying) in [
        ("fs.delete", json!({"path": "link/../x"}), "after a link"),
        ("fs.delete", json!({"path": "link/"}), "not a folder"),
        ("fs.delete", json!({"path": "x/"}), "not a folder"),
        ("fs.read", json!({"path": "~/unique"}), "write `./~/unique`"),
        ("fs.read", json!({"path": "$HOME/unique"}), "write `./$HOME/unique`"),
        ("fs.write", json!({"path": "new/", "content": ""}), "not a file"),
        ("fs.move", json!({"path": "x", "to": "new/"}), "whole new path"),
        ("fs.move", json!({"path": "deep/x", "to": "x/"}), "not a folder"),
    ] {
        failed(bench.call(tool, parameters).await, saying);
    }
    for path in ["beside/../x", "missing/../x", "./~/unique"] {
        assert_eq!(done(bench.call("fs.read", json!({"path": path})).await)["content"], "kept");
    }
    done(bench.call("fs.move", json!({"path": "deep/", "to": "new/"})).await);
}

#[tokio::test]
async fn no_path_leads_outside() {
    let bench = Bench::new().await;
    bench.write("../outside/file", "kept");
    bench.write("../work-too/file", "kept");
    bench.write("inside", "");
    bench.link("folder", "../outside");
    bench.link("file", bench.cwd.join("../outside/file"));
    bench.link("dangling", "../outside/new");
    let absolute = bench.cwd.join("../outside/file").display().to_string();
    let through_folders =
        ["../outside/file", "../work-too/file", &absolute, "folder/file", "folder/new/file"];
    for path in through_folders.into_iter().chain(["file", "dangling", "dangling/file"]) {
        for tool in ["fs.read", "fs.list", "fs.write"] {
            failed(bench.call(tool, json!({"path": path, "content": ""})).await, "outside the allowed");
        }
    }
    for path in through_folders {
        failed(bench.call("fs.delete", json!({"path": path})).await, "outside the allowed");
        failed(bench.call("fs.move", json!({"path": path, "to": "new"})).await, "outside the allowed");
        failed(bench.call("fs.move", json!({"path": "inside", "to": path})).await, "outside the allowed");
    }
    failed(bench.call("fs.delete", json!({"path": "."})).await, "the working directory");
    done(bench.call("fs.delete", json!({"path": "folder"})).await);
    assert_eq!(bench.read("../outside/file"), "kept");
    assert_eq!(fs::read_dir(bench.cwd.join("../outside")).unwrap().count(), 1);
}

#[tokio::test]
async fn allowed_paths_take_the_place_of_the_working_directory() {
    let allowed = ["out/new", "../shared", "notes.txt"];
    let bench = Bench::with(|config| config.allow_paths = allowed.map(Into::into).into()).await;
    for path in ["out/new/file", "../shared/file", "notes.txt"] {
        done(bench.call("fs.write", json!({"path": path, "content": path})).await);
        assert_eq!(bench.read(path), path);
    }
    done(bench.call("fs.move", json!({"path": "notes.txt", "to": "../shared/notes.txt"})).await);
    bench.write("private", "");
    bench.link("out/new/link", "../../private");
    for path in ["private", "out/other", "out/new/link"] {
        failed(bench.call("fs.read", json!({"path": path})).await, "outside the allowed");
    }
    done(bench.call("fs.delete", json!({"path": "out/new"})).await);
}

#[tokio::test]
async fn protected_paths_are_never_touched() {
    let protected = [".plangate", "current/policy.yaml", "future.yaml"];
    let bench = Bench::with(|config| config.protected = protected.map(Into::into).into()).await;
    for path in [".plangate/runs.db", "rules/v1/policy.yaml", "rules/v1/notes", "other"] {
        bench.write(path, "kept");
    }
    bench.link("current", "rules/v1");
    bench.link("alias", ".plangate");
    for path in [".plangate/runs.db-wal", "alias/runs.db", "rules/v1/policy.yaml", "future.yaml"] {
        for tool in ["fs.read", "fs.write", "fs.delete"] {
            failed(bench.call(tool, json!({"path": path, "content": ""})).await, "protected");
        }
    }
    for path in [".plangate", "rules", "rules/v1", "current"] {
        failed(bench.call("fs.delete", json!({"path": path})).await, "protected");
        failed(bench.call("fs.move", json!({"path": path, "to": "new"})).await, "protected");
        failed(bench.call("fs.move", json!({"path": "other", "to": path})).await, "protected");
    }
    done(bench.call("fs.delete", json!({"path": "current/notes"})).await);
    assert_eq!(bench.read("current/policy.yaml"), "kept");
}

#[tokio::test]
async fn what_cannot_be_done_fails_and_says_why() {
    let bench = Bench::new().await;
    bench.write("folder/file", "text");
    bench.write("binary", [0xff]);
    bench.link("loop", "loop");
    fs::hard_link(bench.cwd.join("binary"), bench.cwd.join("twin")).unwrap();
    fs::File::create(bench.cwd.join("large")).unwrap().set_len(MAX_RESULT_BYTES as u64 + 1).unwrap();
    done(bench.call("shell.run", json!({"command": "mkfifo pipe"})).await);
    for (tool, parameters, saying) in [
        ("fs.read", json!({"path": "missing"}), "cannot read `missing`: No such file"),
        ("fs.read", json!({"path": "binary"}), "not UTF-8"),
        ("fs.read", json!({"path": "large"}), "16 MiB"),
        ("fs.read", json!({"path": "pipe"}), "not a file"),
        ("fs.read", json!({"path": "loop"}), "too many links"),
        ("fs.read", json!({"path": "a/".repeat(100_000)}), "too long"),
        ("fs.read", json!({"path": "a\0b"}), "cannot read"),
        ("fs.read", json!({"path": 1}), "`path` must be text"),
        ("fs.list", json!({"path": "binary"}), "Not a directory"),
        ("fs.write", json!({"path": "new"}), "`content` is missing"),
        ("fs.write", json!({"path": "folder", "content": ""}), "not a file"),
        ("fs.write", json!({"path": "binary/below", "content": ""}), "Not a directory"),
        ("fs.write", json!({"path": format!("made/{}", "n".repeat(300)), "content": ""}), "too long"),
        ("fs.move", json!({"path": "missing", "to": "new"}), "does not exist"),
        ("fs.move", json!({"path": "binary", "to": "folder"}), "is a folder"),
        ("fs.move", json!({"path": "binary", "to": "twin"}), "the same file"),
        ("fs.move", json!({"path": "folder", "to": "folder/in"}), "inside it"),
        ("fs.delete", json!({"path": "missing"}), "does not exist"),
        ("fs.delete", json!({"path": ""}), "not empty"),
    ] {
        failed(bench.call(tool, parameters).await, saying);
    }
    assert_eq!(fs::read_dir(&bench.cwd).unwrap().count(), 6);
}
