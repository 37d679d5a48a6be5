use plangate_tools::ServerAddress;
use serde_json::json;

use crate::support::*;

async fn with_server(command: &str, args: &[&str]) -> Bench {
    Bench::with(|config| {
        let mut server = stdio_server(command, args);
        if let ServerAddress::Stdio { env, .. } = &mut server {
            env.insert("MEMORY_FILE_PATH".into(), config.cwd.join("memory.jsonl").display().to_string());
        }
        config.servers = [("reference".into(), entry(server))].into();
    })
    .await
}

#[tokio::test]
#[ignore = "needs mcp-server-filesystem"]
async fn filesystem() {
    let bench = with_server("mcp-server-filesystem", &["."]).await;
    let path = bench.cwd.join("note");
    done(bench.call("write_file", json!({"path": path, "content": "hello"})).await);
    assert_eq!(
        done(bench.call("reference.read_text_file", json!({"path": path})).await),
        json!({"content": "hello"})
    );
    failed(bench.call("read_text_file", json!({"path": bench.cwd.join("missing")})).await, "ENOENT");
    let read = bench.toolbox.listed().iter().find(|tool| tool.name == "read_text_file").unwrap();
    assert_eq!(read.definition["annotations"]["readOnlyHint"], true);
    bench.toolbox.close().await;
}

#[tokio::test]
#[ignore = "needs mcp-server-memory"]
async fn memory() {
    let bench = with_server("mcp-server-memory", &[]).await;
    let entities = json!([{"name": "plangate", "entityType": "tool", "observations": ["checks plans"]}]);
    done(bench.call("create_entities", json!({"entities": entities})).await);
    assert_eq!(done(bench.call("read_graph", json!({})).await)["entities"], entities);
    bench.toolbox.close().await;
}

#[tokio::test]
#[ignore = "needs mcp-server-git"]
async fn git() {
    let bench = with_server("mcp-server-git", &[]).await;
    done(bench.call("shell.run", json!({"command": "git init -q . && touch new-file"})).await);
    let status = done(bench.call("git_status", json!({"repo_path": bench.cwd})).await);
    assert!(status.to_string().contains("new-file"), "{status}");
    failed(
        bench.call("git_checkout", json!({"repo_path": bench.cwd, "branch_name": "missing"})).await,
        "missing",
    );
    bench.toolbox.close().await;
}

#[tokio::test]
#[ignore = "needs mcp-server-sqlite"]
async fn sqlite() {
    let bench = with_server("mcp-server-sqlite", &["--db-path", "shop.db"]).await;
    done(bench.call("create_table", json!({"query": "CREATE TABLE orders (total)"})).await);
    done(bench.call("write_query", json!({"query": "INSERT INTO orders VALUES (42)"})).await);
    assert_eq!(
        done(bench.call("read_query", json!({"query": "SELECT total FROM orders"})).await),
        "[{'total': 42}]"
    );
    bench.toolbox.close().await;
}
