//! What each endpoint does.

use serde_json::{Value, json};

use crate::support::*;

fn write(path: &str) -> Value {
    json!({"id": path, "tool": "fs.write", "parameters": {"path": path, "content": "new"}})
}

#[test]
fn a_check_reads_any_form_and_records_nothing() {
    let site = Site::new();
    let check = |plan: &str| site.send("POST /api/check", &[("Authorization", &bearer(&site.agent))], plan);
    let report = check("steps:\n- tool: note\n- tool: no_such_tool\n").json(200);
    assert_eq!((&report["valid"], &report["violations"][0]["location"]["line"]), (&json!(false), &json!(3)));
    assert_eq!(check("\u{FEFF}[{\"tool\": \"note\"}]").json(200)["valid"], true);
    assert_eq!(check(&Value::from(vec![note(1); 1000]).to_string()).json(200)["version"], 1);
    for broken in ["", "[{", r#"[{"tool": "note", "tool": "hold"}]"#, &"[".repeat(5000)] {
        check(broken).refused(400, "bad_request");
    }
    assert_eq!(site.get("/api/runs")["runs"], json!([]));
}

#[test]
fn only_the_tools_that_the_policy_allows_are_listed() {
    let site = Site::with("allow_tools: [note, fs.read]", |_| {});
    let tools = site.get("/api/tools");
    let names: Vec<_> = tools["tools"].as_array().unwrap().iter().map(|tool| &tool["name"]).collect();
    assert_eq!(names, ["note", "fs.read"]);
    assert_eq!(tools["tools"][1]["effect"]["kind"], "read");
}

#[test]
fn an_invalid_plan_is_refused_with_its_report() {
    let site = Site::with("deny_tools: [note]", |_| {});
    let problem = site.call(&site.agent, "POST /api/runs", &json!([note(1)])).json(422);
    assert_eq!(problem["report"]["violations"][0]["rule"], "unauthorized_tool");
    assert_eq!(site.get("/api/runs")["runs"], json!([]));
}

#[test]
fn a_plan_cannot_replace_the_operators_context() {
    let site = Site::with("{}", |settings| _ = settings.context.insert("n".to_owned(), json!(1)));
    let steps = json!([{"tool": "note", "parameters": {"n": "{{context.n}}"}}]);
    site.reaches(&site.approved(json!({"context": {"n": 2}, "steps": steps})), "completed");
    assert_eq!(site.notes(), json!([1]));
}

#[test]
fn an_approved_run_starts_and_its_events_tell_all() {
    let site = Site::new();
    let run = site.submit(json!([note(1)]));
    let events = site.call(&site.agent, &format!("GET /api/runs/{run}/events"), &Value::Null).events();
    assert_eq!(site.notes(), json!([]));
    site.decide(&run, "approve", site.digest(&run)).json(200);

    let events: Vec<_> = events.collect();
    let kinds: Vec<_> = events.iter().filter_map(|event| event["kind"].as_str()).collect();
    assert_eq!(kinds, ["submitted", "approved", "started", "intent", "ended", "stopped"]);
    assert_eq!((&events[0]["terms"], &events.last().unwrap()["status"]), (&Value::Null, &json!("completed")));
    assert_eq!(site.run(&run)["steps"][0]["result"], json!({"n": 1}));

    let headers = [("Authorization", &*bearer(&site.agent)), ("Last-Event-ID", "5")];
    let rest = site.send(&format!("GET /api/runs/{run}/events"), &headers, "").events();
    assert_eq!(rest.filter_map(|event| event.get("kind").cloned()).collect::<Vec<_>>(), ["stopped"]);
    site.decide(&run, "approve", site.digest(&run)).refused(409, "refused");
}

#[test]
fn a_rejection_carries_its_reason_to_whoever_waits() {
    let site = Site::new();
    let run = site.submit(json!([note(1)]));
    let wait = |seconds| {
        site.call(&site.agent, &format!("GET /api/runs/{run}?wait={seconds}"), &Value::Null).json(200)
    };
    for seconds in ["0.01", "-1", "NaN"] {
        assert_eq!(wait(seconds)["status"], "pending");
    }
    site.decide(&run, "reject", json!({"reason": " "})).refused(400, "bad_request");
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| wait("1e99"));
        site.decide(&run, "reject", json!({"reason": "Not today"})).json(200);
        assert_eq!(waiting.join().unwrap()["reason"], "Not today");
    });
}

#[test]
fn a_key_gives_one_run_however_many_ask_at_once() {
    let site = Site::with("approval: {auto: clean}", |_| {});
    let headers = [("Authorization", &*bearer(&site.agent)), ("Idempotency-Key", "k")];
    let submit = |number| site.send("POST /api/runs", &headers, &json!([note(number)]).to_string());
    let runs = std::thread::scope(|scope| {
        [(); 8].map(|()| scope.spawn(|| submit(1).json(202)["run_id"].take())).map(|run| run.join().unwrap())
    });
    assert!(runs.iter().all(|run| *run == runs[0]));
    site.reaches(runs[0].as_str().unwrap(), "completed");
    assert_eq!(submit(1).json(202)["status"], "completed");
    submit(2).refused(409, "key_reused");
    assert_eq!(site.notes(), json!([1]));
}

#[test]
fn a_cancel_lets_the_call_finish_and_starts_no_other() {
    let site = Site::new();
    let plan = json!([{"tool": "hold"}, note(1)]);
    let run = site.approved(plan.clone());
    site.holds_at(&run, 0);
    site.call(&site.agent, &format!("POST /api/runs/{run}/cancel"), &Value::Null).json(200);
    site.tools.release.add_permits(1);
    assert_eq!(site.reaches(&run, "cancelled")["steps"][0]["status"], "completed");
    assert_eq!(site.notes(), json!([]));

    site.call(&site.agent, "POST /api/runs", &plan).refused(409, "unfinished_run");
    let other = site.tokens.create("other", plangate_server::Role::Agent).unwrap();
    assert!(!site.call(&other, "POST /api/runs", &plan).text(409).contains(&run));
    site.call(&site.agent, "POST /api/runs?again=true", &plan).json(202);
}

#[test]
fn a_resolved_run_goes_on_with_the_given_result() {
    let site = Site::new();
    let run = site.approved(
        json!([{"id": "a", "tool": "lose"}, {"tool": "note", "parameters": {"n": "{{a.result}}"}}]),
    );
    site.reaches(&run, "needs_review");
    site.decide(&run, "resolve", json!({"step": "b", "resolution": "done"})).refused(409, "refused");
    site.decide(&run, "resolve", json!({"step": "a", "resolution": "maybe"})).refused(400, "bad_request");
    site.decide(&run, "resolve", json!({"step": "a", "resolution": "done", "result": 7})).json(200);
    site.reaches(&run, "completed");
    assert_eq!(site.notes(), json!([7]));
}

#[test]
fn a_rollback_goes_back_to_a_step_or_to_the_start() {
    let site = Site::new();
    let run = site.approved(json!([write("a"), write("b")]));
    let files = || ["a", "b"].map(|name| site.folder.path().join(name).exists());
    site.reaches(&run, "completed");
    site.decide(&run, "rollback", json!({"to": "a"})).json(200);
    site.reaches(&run, "rolled_back");
    assert_eq!(files(), [true, false]);
    site.decide(&run, "rollback", Value::Null).json(200);
    eventually(|| files() == [false, false]);
}

#[test]
fn a_review_marks_roles_and_what_only_the_run_will_know() {
    let site = Site::new();
    let later =
        json!({"tool": "fs.write", "parameters": {"path": "out", "content": "got {{step1.result.n}}"}});
    let marks = &site.get(&format!("/api/runs/{}/review", site.submit(json!([note(1), later]))))["marks"];
    let gap = json!({"text": "{{step1.result.n}}", "root": "step1", "keys": ["result", "n"]});
    let expected = json!([
        {"path": "/steps/1/parameters/path", "role": "path", "gaps": []},
        {"path": "/steps/1/parameters/content", "role": "plain", "gaps": [gap]},
    ]);
    assert_eq!(*marks, expected);
}

#[test]
fn lists_are_paged_and_filtered() {
    let site = Site::new();
    let runs = [1, 2, 3].map(|number| site.submit(json!([note(number)])));
    site.decide(&runs[1], "cancel", Value::Null).json(200);
    let page = |query: &str| {
        let page = site.get(&format!("/api/runs?{query}"));
        json!([
            page["runs"].as_array().unwrap().iter().map(|run| &run["number"]).collect::<Vec<_>>(),
            page["next"]
        ])
    };
    assert_eq!(page("status=pending,cancelled&limit=2"), json!([[3, 2], 2]));
    assert_eq!(page("limit=2&before=2"), json!([[1], null]));
    assert_eq!(page("status=pending"), json!([[3, 1], null]));
    for query in ["status=soon", "limit=many", "submitter=bot"] {
        site.call(&site.agent, &format!("GET /api/runs?{query}"), &Value::Null).refused(400, "bad_request");
    }
}

#[test]
fn metrics_count_runs_and_answers() {
    let site = Site::new();
    site.submit(json!([note(1)]));
    site.call(&site.agent, "GET /nothing", &Value::Null).refused(404, "not_found");
    site.call(&site.agent, "PUT /health", &Value::Null).refused(405, "bad_request");
    let metrics = site.call(&site.agent, "GET /metrics", &Value::Null).text(200);
    assert!(metrics.contains("plangate_runs{status=\"pending\"} 1\n"), "{metrics}");
    assert!(metrics.contains("plangate_http_request_duration_seconds_count{code=\"404\"} 1\n"), "{metrics}");
}
