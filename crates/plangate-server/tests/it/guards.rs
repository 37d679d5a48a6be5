//! Every operation of the OpenAPI document, against every guard.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use plangate_server::Role;
use serde_json::{Value, json};

use crate::support::*;

/// Each operation's request line for this run, and whether it needs an approver.
fn operations(site: &Site, run: &str) -> Vec<(String, bool)> {
    let mut all = Vec::new();
    for (path, item) in site.get("/openapi.json")["paths"].as_object().unwrap() {
        for (method, operation) in item.as_object().unwrap().iter().filter(|(key, _)| *key != "parameters") {
            let line = format!("{} {}", method.to_uppercase(), path.replace("{id}", run));
            all.push((line, operation["x-role"] == "approver"));
        }
    }
    assert_eq!(all.len(), include_str!("../../src/http/openapi.yaml").matches("operationId").count());
    all
}

#[test]
fn the_document_has_every_route_and_no_other() {
    let site = Site::new();
    let source = include_str!("../../src/http/mod.rs");
    let routed = source.split(".route").skip(1).map(|rest| rest.split('"').nth(1).unwrap());
    let (document, mut routed) = (site.get("/openapi.json"), routed.collect::<Vec<_>>());
    let mut documented: Vec<_> = document["paths"].as_object().unwrap().keys().collect();
    routed.sort_unstable();
    documented.sort_unstable();
    assert_eq!(routed, documented);
}

#[test]
fn nothing_answers_without_a_valid_token() {
    let site = Site::new();
    let run = site.submit(json!([note(1)]));
    let revoked = site.tokens.create("gone", Role::Approver).unwrap();
    site.call(&revoked, "GET /health", &Value::Null).json(200);
    site.tokens.revoke("gone").unwrap();
    for (line, _) in operations(&site, &run) {
        assert_eq!(site.send(&line, &[], "").header("www-authenticate"), "Bearer", "{line}");
        for token in ["", "plangate_0", &revoked, &site.reviewer[1..]] {
            site.call(token, &line, &Value::Null).refused(401, "unauthorized");
        }
    }
    assert_eq!(site.run(&run)["status"], "pending");
}

#[test]
fn another_host_or_origin_is_refused_even_with_a_token() {
    let site = Site::new();
    let (run, token) = (site.submit(json!([note(1)])), bearer(&site.reviewer));
    let foreign = [
        ("Host", "other.example"),
        ("Host", "localhost.other.example"),
        ("Host", "other.example@localhost"),
        ("Origin", "https://other.example"),
        ("Origin", "http://127.0.0.1:1"),
        ("Origin", "null"),
    ];
    for (line, _) in operations(&site, &run).into_iter().chain([("GET /".to_owned(), false)]) {
        for header in foreign {
            site.send(&line, &[("Authorization", &token), header], "").refused(403, "forbidden");
        }
    }
    assert_eq!(site.run(&run)["status"], "pending");
}

#[test]
fn loopback_and_the_operators_names_are_the_servers_own() {
    let site = Site::with("{}", |settings| settings.hosts = vec!["gate.example".to_owned()]);
    let token = bearer(&site.reviewer);
    let ask = |host, origin| {
        site.send("GET /health", &[("Authorization", &token), ("Host", host), ("Origin", origin)], "").status
    };
    assert_eq!(ask("localhost:9000", "http://localhost:9000"), 200);
    assert_eq!(ask("[::1]:9000", "http://[::1]:9000"), 200);
    assert_eq!(ask("gate.example", "https://gate.example"), 200);
    assert_eq!(ask("localhost", "https://gate.example"), 200);
    assert_eq!(ask("gate.example", "https://gate.example:8443"), 403);
}

#[test]
fn an_agent_decides_nothing_and_sees_only_its_own_runs() {
    let site = Site::new();
    let run = site.submit(json!([note(1)]));
    let other = site.tokens.create("other", Role::Agent).unwrap();
    for (line, needs_approver) in operations(&site, &run) {
        if needs_approver {
            site.call(&site.agent, &line, &site.digest(&run)).refused(403, "forbidden");
            site.call(&other, &line, &site.digest(&run)).refused(403, "forbidden");
        } else if line.contains(&run) {
            site.call(&other, &line, &Value::Null).refused(404, "not_found");
        }
    }
    for name in ["last", &run[..8]] {
        site.call(&site.agent, &format!("GET /api/runs/{name}"), &Value::Null).refused(404, "not_found");
    }
    assert_eq!(site.call(&other, "GET /api/runs", &Value::Null).json(200)["runs"], json!([]));
    assert_eq!(
        site.call(&site.agent, "GET /api/runs", &Value::Null).json(200)["runs"][0]["status"],
        "pending"
    );
}

#[test]
fn an_approval_needs_the_digest_and_another_person() {
    let site = Site::new();
    let (run, other) = (site.submit(json!([note(1)])), site.submit(json!([note(2)])));
    site.decide(&run, "approve", json!({})).refused(400, "bad_request");
    site.decide(&run, "approve", site.digest(&other)).refused(409, "stale_digest");

    let own = site.call(&site.reviewer, "POST /api/runs", &json!([note(3)])).json(202);
    let own = own["run_id"].as_str().unwrap();
    site.decide(own, "approve", site.digest(own)).refused(403, "own_plan");
    assert_eq!(site.notes(), json!([]));
}

#[test]
fn a_token_is_no_signature() {
    let site = Site::with("approval: {signers: allowed_signers}", |_| {});
    std::fs::write(site.folder.path().join("allowed_signers"), "").unwrap();
    let run = site.submit(json!([note(1)]));
    site.decide(&run, "approve", site.digest(&run)).refused(403, "signature_needed");
}

#[test]
fn a_browsers_cookie_counts_only_with_its_key() {
    let site = Site::new();
    let answer = site.call(&site.reviewer, "POST /api/session", &Value::Null);
    let set = answer.header("set-cookie").to_owned();
    assert!(set.contains("; HttpOnly") && set.contains("; SameSite=Strict") && !set.contains(&site.reviewer));
    let (key, cookies) = (answer.json(200)["key"].take(), format!("é=1; {}", set.split(';').next().unwrap()));
    let both = [("Cookie", cookies.as_str()), ("Plangate-Session", key.as_str().unwrap())];

    assert_eq!(
        site.send("GET /api/session", &both, "").json(200),
        json!({"name": "ada", "role": "approver"})
    );
    site.send("GET /api/session", &both[..1], "").refused(401, "unauthorized");
    site.send("GET /api/session", &both[1..], "").refused(401, "unauthorized");
    assert!(site.send("DELETE /api/session", &both, "").header("set-cookie").contains("=; Max-Age=0"));
    site.tokens.revoke("ada").unwrap();
    site.send("GET /api/session", &both, "").refused(401, "unauthorized");
}

#[test]
fn revoking_a_token_ends_its_streams_and_its_waits() {
    let site = Site::new();
    let run = site.submit(json!([note(1)]));
    let mut events = site.call(&site.agent, &format!("GET /api/runs/{run}/events"), &Value::Null).events();
    assert_eq!(events.nth(1).unwrap()["status"], "pending");
    std::thread::scope(|scope| {
        let waiting =
            scope.spawn(|| site.call(&site.agent, &format!("GET /api/runs/{run}?wait=50"), &Value::Null));
        site.digest(&run);
        site.tokens.revoke("bot").unwrap();
        site.decide(&run, "approve", site.digest(&run)).json(200);
        waiting.join().unwrap().refused(401, "unauthorized");
    });
    assert_eq!(events.next(), None);
}

#[test]
fn the_store_holds_no_token_and_a_name_has_one_at_a_time() {
    let site = Site::new();
    for file in ["runs.db", "runs.db-wal"] {
        let bytes = std::fs::read(site.folder.path().join(".plangate").join(file)).unwrap();
        assert!(!String::from_utf8_lossy(&bytes).contains(&site.agent[20..]));
    }
    for name in ["bot", "", "mcp:agent", "a b", "\u{202E}ada"] {
        assert!(site.tokens.create(name, Role::Agent).is_err(), "{name}");
    }
    let run = site.submit(json!([note(1)]));
    site.tokens.revoke("bot").unwrap();
    assert!(site.tokens.revoke("bot").is_err());
    let renewed = site.tokens.create("bot", Role::Agent).unwrap();
    site.call(&renewed, &format!("GET /api/runs/{run}"), &Value::Null).json(200);
    site.call(&site.agent, "GET /health", &Value::Null).refused(401, "unauthorized");
}

#[test]
fn bodies_and_queues_are_bounded() {
    let site = Site::with("{}", |settings| {
        (settings.limits.body_bytes, settings.limits.waiting, settings.limits.requests) = (300, 2, 3);
    });
    let large = json!({"title": "x".repeat(300), "steps": []});
    for path in ["/api/check", "/api/runs"] {
        site.call(&site.agent, &format!("POST {path}"), &large).refused(413, "too_large");
    }
    assert_eq!(crate::mcp::post(&site, &site.agent, &large).status, 413);

    let runs = [1, 2].map(|number| site.submit(json!([note(number)])));
    let full = site.call(&site.agent, "POST /api/runs", &json!([note(3)]));
    assert_eq!(full.header("retry-after"), "1");
    full.refused(429, "too_many");
    site.decide(&runs[0], "cancel", Value::Null).json(200);
    site.submit(json!([note(3)]));

    let follow = || site.call(&site.agent, &format!("GET /api/runs/{}/events", runs[1]), &Value::Null);
    let streams = [follow(), follow(), follow()];
    follow().refused(429, "too_many");
    site.get("/health");
    drop(streams);
    eventually(|| site.call(&site.agent, "GET /health", &Value::Null).status == 200);
}

#[test]
fn a_silent_connection_is_closed() {
    let site = Site::with("{}", |settings| settings.limits.idle = Duration::from_millis(200));
    for said in ["", "GET / HTTP/1.1\r\nHo", "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"] {
        let mut connection = connect(&site);
        connection.write_all(said.as_bytes()).unwrap();
        connection.read_to_end(&mut Vec::new()).expect(said);
    }
}

#[test]
fn a_body_that_does_not_arrive_times_out() {
    let site = Site::with("{}", |settings| settings.limits.transfer = Duration::from_millis(200));
    for path in ["/api/runs", "/mcp"] {
        let mut connection = connect(&site);
        let token = &site.agent;
        let head = format!("Host: localhost\r\nAuthorization: Bearer {token}\r\nContent-Length: 100");
        write!(connection, "POST {path} HTTP/1.1\r\n{head}\r\n\r\n[").unwrap();
        let mut answer = String::new();
        connection.read_to_string(&mut answer).unwrap();
        assert!(answer.starts_with("HTTP/1.1 408") && answer.contains("too_slow"), "{answer}");
    }
}

#[test]
fn a_client_that_stops_reading_is_cut_off() {
    let site = Site::with("{}", |settings| settings.limits.transfer = Duration::from_millis(200));
    let mut connection = connect(&site);
    connection.set_write_timeout(Some(Duration::from_secs(60))).unwrap();
    let request = b"GET /main.js HTTP/1.1\r\nHost: localhost\r\n\r\n".repeat(100);
    let refused = std::iter::repeat_with(|| connection.write_all(&request)).find_map(Result::err).unwrap();
    assert!(matches!(refused.kind(), ErrorKind::ConnectionReset | ErrorKind::BrokenPipe), "{refused}");
}

fn connect(site: &Site) -> TcpStream {
    let connection = TcpStream::connect(&site.address).unwrap();
    connection.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    connection
}
