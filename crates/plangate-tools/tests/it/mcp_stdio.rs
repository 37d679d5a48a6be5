use plangate_tools::{CommandTool, ServerAddress};
use serde_json::{Value, json};

use crate::support::*;

fn scripted(args: &[&str]) -> ServerAddress {
    stdio_server(
        "python3",
        &[&[concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/server.py")], args].concat(),
    )
}

async fn with_server(mode: &str) -> Bench {
    Bench::with(|config| config.servers = [("test".into(), entry(scripted(&[mode])))].into()).await
}

#[tokio::test]
#[ignore = "needs python3"]
async fn servers_of_either_protocol_are_listed_and_called() {
    for mode in ["initialize", "current"] {
        let bench = with_server(mode).await;
        let listed = bench.toolbox.listed();
        assert_eq!(listed.len(), 10);
        assert_eq!(listed[0].definition, json!({"name": "answer", "inputSchema": {"type": "object"}}));
        let result = done(bench.call("test.echo", json!({"a": [1]})).await);
        assert_eq!(result, json!({"arguments": {"a": [1]}, "key": "key-1"}));
        let variables = done(bench.call("environment", json!({})).await);
        assert_eq!((&variables["OWN"], &variables["CARGO_MANIFEST_DIR"]), (&json!("yes"), &Value::Null));
    }
}

#[tokio::test]
#[ignore = "needs python3"]
async fn a_bare_name_works_only_where_it_is_unique() {
    let bench = Bench::with(|config| {
        let first = scripted(&["initialize", "only", "fs.read", "deploy", "b.echo"]);
        config.servers = [("a".into(), entry(first)), ("b".into(), entry(scripted(&["initialize"])))].into();
        config.commands = [("deploy".into(), CommandTool::default())].into();
    })
    .await;
    let names = |name| bench.toolbox.listed().iter().find(|tool| tool.name == name).unwrap().names();
    assert_eq!(names("only"), ["a.only", "only"]);
    for name in ["echo", "fs.read", "deploy", "b.echo"] {
        assert_eq!(names(name), [format!("a.{name}")]);
    }
    assert!(bench.toolbox.has("only") && bench.toolbox.has("b.echo") && !bench.toolbox.has("echo"));
}

#[tokio::test]
#[ignore = "needs python3"]
async fn answers_become_outcomes() {
    let bench = with_server("initialize").await;
    let text = |text| json!({"type": "text", "text": text});
    let image = json!({"type": "image", "data": "AA==", "mimeType": "image/png"});
    for (answer, result) in [
        (json!({"content": [text("1")], "structuredContent": {"n": 2}}), json!({"n": 2})),
        (json!({"content": [text("[1]")]}), json!([1])),
        (json!({"content": [text("a"), image, text("b")]}), json!([text("a"), image, text("b")])),
        (json!({"content": [text("a"), text("b")]}), json!("a\nb")),
        (json!({"content": [image]}), json!([image])),
        (json!({"content": []}), Value::Null),
    ] {
        assert_eq!(done(bench.call("answer", answer).await), result);
    }
    assert!(
        failed(
            bench.call("answer", json!({"content": [text("no funds")], "isError": true})).await,
            "no funds"
        )
        .left
    );
    failed(bench.call("error", json!({"code": -32602, "message": "no amount"})).await, "no amount");
    unknown(bench.call("error", json!({"code": -32603, "message": "oops"})).await, "oops");
    unknown(bench.call("answer", json!({"content": 5})).await, "MCP server `test`");
    unknown(bench.call("huge", json!({})).await, "16 MiB");
    assert!(!failed(bench.call("echo", json!([])).await, "must be an object").left);
    done(bench.call("noisy", json!({})).await);
}

#[tokio::test]
#[ignore = "needs python3"]
async fn a_server_that_died_is_started_again() {
    let bench = with_server("initialize").await;
    unknown(bench.call("die", json!({})).await, "(exit status: 1): out of cheese");
    all_end(&bench.cwd.join("pids")).await;
    let (first, second) = tokio::join!(bench.call("pid", json!({})), bench.call("pid", json!({})));
    assert_eq!(done(first), done(second));

    unknown(bench.call("die", json!({})).await, "closed");
    bench.write("schema", r#"{"type": "object", "required": ["more"]}"#);
    assert!(!failed(bench.call("echo", json!({})).await, "`echo` has changed").left);
}

#[tokio::test]
#[ignore = "needs python3"]
async fn after_a_timeout_only_a_stuck_server_is_replaced() {
    for mode in ["initialize", "current"] {
        let bench = with_server(mode).await;
        let first = done(bench.call("pid", json!({})).await);
        unknown(bench.call_within(SHORT, "ignore", json!({})).await, "timed out after 1s");
        assert_eq!(done(bench.call("pid", json!({})).await), first);

        unknown(bench.call_within(SHORT, "hang", json!({})).await, "timed out after 1s");
        bench.write("old-pids", bench.read("pids"));
        assert_ne!(done(bench.call("pid", json!({})).await), first);
        all_end(&bench.cwd.join("old-pids")).await;
    }
}

#[tokio::test]
#[ignore = "needs python3"]
async fn a_server_that_does_not_start_is_named_and_ended() {
    let folder = tempfile::tempdir().unwrap();
    let error = why_missing(folder.path(), "shop", scripted(&["crash"])).await;
    assert!(error.starts_with("MCP server `shop`"), "{error}");
    assert!(error.contains("(exit status: 1): no API key was given"), "{error}");
    all_end(&folder.path().join("pids")).await;
}

#[tokio::test]
#[ignore = "needs python3"]
async fn a_server_that_only_prints_rubbish_is_given_up() {
    let folder = tempfile::tempdir().unwrap();
    let pids = folder.path().join("pids");
    let skip_the_wait = async {
        eventually("it has started", || pids.metadata().is_ok_and(|file| file.len() > 0)).await;
        tokio::time::pause();
    };
    let (error, ()) = tokio::join!(why_missing(folder.path(), "shop", scripted(&["rubbish"])), skip_the_wait);
    tokio::time::resume();
    assert!(error.contains("did not answer within 30s"), "{error}");
    all_end(&pids).await;
}

#[tokio::test]
async fn a_missing_server_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let error = why_missing(folder.path(), "shop", stdio_server("./missing", &[])).await;
    assert!(error.starts_with("MCP server `shop` is not available: cannot start `./missing`"), "{error}");
}

#[tokio::test]
#[ignore = "needs python3"]
async fn closing_lets_a_server_finish_and_leaves_no_process() {
    let bench = with_server("initialize").await;
    bench.toolbox.close().await;
    assert!(bench.cwd.join("farewell").exists());
    all_end(&bench.cwd.join("pids")).await;
    assert!(!failed(bench.call("echo", json!({})).await, "was closed").left);

    let bench = with_server("initialize").await;
    let (outcome, ()) = tokio::join!(bench.call("hang", json!({})), bench.toolbox.close());
    unknown(outcome, "MCP server `test`");
    all_end(&bench.cwd.join("pids")).await;
}

#[tokio::test]
#[ignore = "needs python3"]
async fn dropping_leaves_no_process() {
    let bench = with_server("initialize").await;
    drop(bench.toolbox);
    all_end(&bench.cwd.join("pids")).await;
}

#[tokio::test]
#[ignore = "needs python3"]
async fn our_death_leaves_no_process() {
    if let Some(cwd) = child_folder() {
        panic!("the parent was not killed: {}", why_missing(&cwd, "shop", scripted(&["rubbish"])).await);
    }
    let folder = tempfile::tempdir().unwrap();
    let pids = folder.path().join("pids");
    let mut parent = as_child(folder.path()).spawn().unwrap();
    eventually("the server has started", || pids.metadata().is_ok_and(|file| file.len() > 0)).await;
    parent.kill().unwrap();
    parent.wait().unwrap();
    all_end(&pids).await;
}
