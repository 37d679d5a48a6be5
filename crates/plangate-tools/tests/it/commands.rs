use std::fs;

use plangate_tools::{CommandTool, Config, Error, Outcome, ToolRequest, Toolbox, is_command_running};
use serde_json::json;

use crate::support::*;

fn script(text: &str) -> CommandTool {
    CommandTool {
        argv: ["sh", "-c", text].map(String::from).into(),
        env: [("OWN".into(), "yes".into())].into(),
    }
}

async fn with_tool(text: &str) -> Bench {
    Bench::with(|config| config.commands = [("tool".into(), script(text))].into()).await
}

#[tokio::test]
async fn shell_run_takes_text_or_words() {
    let bench = Bench::new().await;
    let result =
        done(bench.call("shell.run", json!({"command": "[[ -n $PWD ]] && pwd -P; echo e >&2"})).await);
    assert_eq!(
        result,
        json!({"stdout": format!("{}\n", bench.cwd.display()), "stderr": "e\n", "exit_code": 0})
    );
    let result = done(bench.call("shell.run", json!({"command": ["echo", "$HOME; *", 5]})).await);
    assert_eq!(result["stdout"], "$HOME; * 5\n");
}

#[tokio::test]
async fn reopening_stdout_loses_nothing() {
    let outcome =
        Bench::new().await.call("shell.run", json!({"command": "echo a; echo b > /dev/stdout"})).await;
    assert_eq!(done(outcome)["stdout"], "a\nb\n");
}

#[tokio::test]
async fn a_tool_reads_its_parameters_and_prints_its_result() {
    let parameters = json!({"text": "é".repeat(1 << 20), "amount": 9_007_199_254_740_993_u64});
    assert_eq!(done(with_tool("cat").await.call("tool", parameters.clone()).await), parameters);
    let bench = with_tool("echo $PLANGATE_IDEMPOTENCY_KEY $OWN").await;
    assert_eq!(done(bench.call("tool", parameters).await), "key-1 yes\n");
}

#[tokio::test]
async fn output_stays_text_unless_it_is_json_that_means_one_thing() {
    let bench = with_tool("cat output").await;
    for text in ["", "1 2", "key: value", r#"{"a": 1, "a": 2}"#, &"[".repeat(100_000)] {
        bench.write("output", text);
        assert_eq!(done(bench.call("tool", json!({})).await), text);
    }
    let rows = json!(vec![json!({"id": 1, "note": "x".repeat(40)}); 200_000]);
    bench.write("output", rows.to_string());
    assert!(done(bench.call("tool", json!({})).await) == rows);
}

#[tokio::test]
async fn a_relative_program_is_found_from_the_working_directory() {
    let bench = Bench::new().await;
    bench.link("own-sh", "/bin/sh");
    let result = done(bench.call("shell.run", json!({"command": ["./own-sh", "-c", "echo ok"]})).await);
    assert_eq!(result["stdout"], "ok\n");
}

#[tokio::test]
async fn the_environment_is_small() {
    assert!(std::env::var_os("CARGO_MANIFEST_DIR").is_some());
    let result = done(with_tool("env").await.call("tool", json!({})).await);
    let variables = result.as_str().unwrap();
    assert!(variables.contains("PATH=") && !variables.contains("CARGO_MANIFEST_DIR"), "{variables}");
}

#[tokio::test]
async fn an_exit_code_fails_with_the_output() {
    let outcome = with_tool("echo out; echo no funds >&2; exit 3").await.call("tool", json!({})).await;
    let failure = failed(outcome, "exited with code 3: no funds\nstdout: out");
    assert!(failure.left);
    assert_eq!(failure.result, Some(json!({"stdout": "out\n", "stderr": "no funds\n", "exit_code": 3})));
}

#[tokio::test]
async fn a_long_stderr_is_cut_between_lines() {
    let bench = with_tool("yes whole-secret | head -n 1000 >&2; echo last >&2; exit 1").await;
    let error = failed(bench.call("tool", json!({})).await, "code 1: ... whole-secret\n").error;
    assert!(error.ends_with("\nlast") && error.len() < 2200);
}

#[tokio::test]
async fn a_secret_is_masked_before_output_is_cut() {
    let bench = with_tool("cat output; cat output >&2; exit 1").await;
    bench.write("output", format!("{SECRET} ").repeat(1000));
    let error = failed(bench.call("tool", json!({})).await, "\nstdout: ... ***").error;
    assert!(!error.contains("battery"), "{error}");
}

#[tokio::test]
async fn a_stopped_command_gives_its_output_and_no_exit_code() {
    for (ending, timeout) in [("kill -KILL $$", SHORT * 60), ("sleep 600", SHORT * 2)] {
        let bench = with_tool(&format!("seq 2000; printf 'correct hor'; printf why >&2; {ending}")).await;
        let outcome = bench.call_within(timeout, "tool", json!({})).await;
        let Outcome::Unknown { error, result: Some(result), .. } = outcome else { panic!("{outcome:?}") };
        assert!(error.contains(": why\nstdout: ... ") && error.ends_with("\n2000"), "{error}");
        assert!(result["stdout"].as_str().unwrap().ends_with("\n2000\n"));
        assert_eq!((&result["stderr"], result.get("exit_code")), (&json!("why"), None));
    }
}

#[tokio::test]
async fn an_exit_code_that_reports_a_kill_is_unknown() {
    let bench = Bench::new().await;
    for (command, code) in [
        ("sh -c 'kill -KILL $$'; exit", 137),
        ("sh -c 'kill -TERM $$'; exit", 143),
        ("set -o pipefail; yes | head -n 1", 141),
        ("timeout 0.01 sleep 600", 124),
        ("exit 247", 247),
    ] {
        unknown(bench.call("shell.run", json!({"command": command})).await, &format!("code {code}"));
    }
    unknown(with_tool("sh -c 'kill -KILL $$'; exit").await.call("tool", json!({})).await, "code 137");
    for code in [1, 125, 127, 128, 156, 200, 255] {
        failed(bench.call("shell.run", json!({"command": format!("exit {code}")})).await, "exited with");
    }
}

#[tokio::test]
async fn a_long_command_behaves_as_a_short_one() {
    let bench = Bench::new().await;
    for text in [
        "echo $0 $# $? $LINENO \"$IFS\"; cat; read -r line; echo $?",
        "cat <<'END'\n  é \\ $HOME \u{1}\u{7f}\n\nEND\nexit 3",
        "set -e\ntrap 'echo bye' EXIT\nfalse\necho on",
        "echo first\nexec 2>/dev/null\n(",
    ] {
        let mut results = Vec::new();
        for padding in [0, 140_000, 1_000_000] {
            let command = format!("#{}\n{text}", "x".repeat(padding));
            results.push(bench.call("shell.run", json!({"command": command})).await);
        }
        assert!(results.iter().all(|result| *result == results[0]), "{results:?}");
    }
}

#[tokio::test]
async fn what_cannot_start_never_left() {
    let bench = Bench::new().await;
    for (tool, parameters, saying) in [
        ("shell.run", json!({"command": ["./missing"]}), "cannot start `./missing`"),
        ("shell.run", json!({"command": "echo \0"}), "cannot start"),
        ("shell.run", json!({"command": []}), "empty"),
        ("shell.run", json!(null), "`command`"),
        ("nothing", json!({}), "no tool `nothing`"),
    ] {
        assert!(!failed(bench.call(tool, parameters).await, saying).left);
    }
}

#[tokio::test]
async fn a_signal_or_endless_output_is_unknown() {
    unknown(with_tool("kill -KILL $$").await.call("tool", json!({})).await, "SIGKILL");
    let bench = with_tool("echo $$ > pids; exec yes").await;
    unknown(bench.call("tool", json!({})).await, "16 MiB");
    all_end(&bench.cwd.join("pids")).await;
}

#[tokio::test]
async fn a_timeout_ends_the_whole_group() {
    let bench = with_tool("trap '' TERM; sleep 600 & echo $$ $! > pids; wait").await;
    unknown(bench.call_within(SHORT * 2, "tool", json!({})).await, "timed out after 2s");
    all_end(&bench.cwd.join("pids")).await;
}

#[tokio::test]
async fn a_background_process_neither_holds_up_the_call_nor_is_cut_off() {
    let bench =
        with_tool("(until [ -e go ]; do sleep 0.05; done; seq 100000 && touch finished) & echo 1").await;
    assert_eq!(done(bench.call("tool", json!({})).await), 1);
    bench.write("go", "");
    eventually("it has finished", || bench.cwd.join("finished").exists()).await;
}

#[tokio::test]
async fn a_command_outlives_its_killed_parent_and_holds_the_lock() {
    if let Some(cwd) = child_folder() {
        let lock = cwd.join("lock");
        let text = "exec 3>&- 4>&- 5>&- 6>&- 7>&- 8>&- 9>&-; touch started
            (until [ -e end ]; do sleep 0.05; done) & until [ -e go ]; do sleep 0.05; done
            seq 100000 && seq 100000 >&2 && wc -c > input";
        let commands = [
            ("tool".into(), script(text)),
            ("other".into(), script("echo $$ > pids; until [ -e end ]; do sleep 0.05; done")),
        ];
        let toolbox = Toolbox::new(Config { cwd, commands: commands.into(), ..Config::default() }).unwrap();
        let (parameters, guard) = (json!("x".repeat(999_997)), loopback_only());
        let other = toolbox.call(request("other", &parameters, &guard));
        let tool = toolbox.call(ToolRequest { lock: Some(&lock), ..request("tool", &parameters, &guard) });
        panic!("the parent was not killed: {:?}", tokio::join!(other, tool));
    }
    let bench = Bench::new().await;
    let mut parent = as_child(&bench.cwd).spawn().unwrap();
    eventually("the command has started", || {
        ["started", "pids"].iter().all(|file| bench.cwd.join(file).exists())
    })
    .await;
    parent.kill().unwrap();
    parent.wait().unwrap();

    let lock = bench.cwd.join("lock");
    assert!(is_command_running(&lock).unwrap());
    bench.write("go", "");
    eventually("its background process is all that is left", || !is_command_running(&lock).unwrap()).await;
    assert_eq!(bench.read("input").trim(), "1000000");
    bench.write("end", "");
    all_end(&bench.cwd.join("pids")).await;
}

#[tokio::test]
async fn a_bad_configuration_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let commands = [("fs.read".into(), script("true"))].into();
    let taken = Toolbox::new(Config { cwd: folder.path().into(), commands, ..Config::default() });
    assert!(matches!(taken, Err(Error::NameTaken(name)) if name == "fs.read"));
    fs::remove_dir(&folder).unwrap();
    let missing = Toolbox::new(Config { cwd: folder.path().into(), ..Config::default() });
    assert!(matches!(missing, Err(Error::WorkingDirectory { .. })));
}

#[tokio::test]
async fn concurrent_tasks_share_a_toolbox() {
    let bench = std::sync::Arc::new(tokio::spawn(with_tool("cat")).await.unwrap());
    let calls = (0..32).map(|number| {
        let bench = bench.clone();
        tokio::spawn(async move { assert_eq!(done(bench.call("tool", json!(number)).await), number) })
    });
    futures_util::future::try_join_all(calls).await.unwrap();
}
