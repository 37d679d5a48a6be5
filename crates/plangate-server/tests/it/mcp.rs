//! The five tools, at `/mcp`.

use plangate_server::Role;
use serde_json::{Value, json};

use crate::support::*;

pub fn post(site: &Site, token: &str, message: &Value) -> Answer {
    let headers = [
        ("Authorization", &*bearer(token)),
        ("Content-Type", "application/json"),
        ("Accept", "application/json, text/event-stream"),
        ("MCP-Protocol-Version", "2025-11-25"),
    ];
    site.send("POST /mcp", &headers, &message.to_string())
}

fn call(site: &Site, token: &str, name: &str, arguments: Value) -> Value {
    let message = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}});
    post(site, token, &message).json(200)
}

/// The answer, which must be an error exactly if `fails`.
#[track_caller]
fn answer(site: &Site, name: &str, arguments: Value, fails: bool) -> Value {
    let mut result = call(site, &site.agent, name, arguments)["result"].take();
    assert_eq!(result["isError"], fails, "{result}");
    result["structuredContent"].take()
}

#[test]
fn there_is_no_way_to_decide_or_to_set_the_context() {
    let site = Site::new();
    let run = site.submit(json!([note(1)]));
    let listed =
        post(&site, &site.reviewer, &json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"})).json(200);
    let names: Vec<_> =
        listed["result"]["tools"].as_array().unwrap().iter().map(|tool| &tool["name"]).collect();
    assert_eq!(names, ["list_tools", "check_plan", "submit_plan", "get_run", "cancel_run"]);
    for name in ["approve", "resolve", "note"] {
        assert!(call(&site, &site.reviewer, name, json!({"run_id": run}))["error"].is_object());
    }
    for extra in ["context", "policy", "again"] {
        answer(&site, "submit_plan", json!({"plan": [note(2)], extra: {}}), true);
    }
}

#[test]
fn a_plan_is_an_object_a_list_or_text() {
    let site = Site::new();
    for plan in [json!({"steps": [note(1)]}), json!([note(1)]), json!("- tool: note")] {
        assert_eq!(answer(&site, "check_plan", json!({"plan": plan}), false)["valid"], true);
    }
    let refused = answer(&site, "submit_plan", json!({"plan": [{"tool": "nota"}]}), true);
    assert!(refused["error"].as_str().unwrap().contains("`note`"), "{refused}");
    assert_eq!(refused["violations"][0]["rule"], "unknown_tool");
    answer(&site, "check_plan", json!({"plan": [{"tool": "note", "parameters": {"n": 1e30}}]}), true);
    answer(&site, "check_plan", json!({}), true);
}

#[test]
fn a_run_is_its_submitters_alone_even_for_an_approvers_token() {
    let site = Site::new();
    let run = json!({"run_id": answer(&site, "submit_plan", json!({"plan": [note(1)]}), false)["run_id"]});
    for token in [&site.tokens.create("other", Role::Agent).unwrap(), &site.reviewer] {
        for name in ["get_run", "cancel_run"] {
            assert_eq!(
                call(&site, token, name, run.clone())["result"]["structuredContent"]["code"],
                "not_found"
            );
        }
    }
    assert_eq!(answer(&site, "get_run", run.clone(), false)["status"], "pending");
    assert_eq!(answer(&site, "cancel_run", run, false)["status"], "cancelled");
}
