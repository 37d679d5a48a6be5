use plangate_check::{Document, Masker, Source, json, render};
use serde_json::{Value, json};

use crate::{checker, rules_in};

/// Put together here, so that no file of the project holds what looks like a token.
fn made_up(prefix: &str, length: usize, alphabet: &str) -> String {
    prefix.chars().chain(alphabet.chars().cycle().step_by(7).take(length)).collect()
}

fn tokens() -> Vec<String> {
    let (mixed, capitals) = ("aB3dE5gH7jK9mN1pQ2sT4vW", "ABCDEFGHJKLMNPQ234567Z9");
    vec![
        made_up("ghp_", 36, mixed),
        made_up("AKIA", 16, capitals),
        made_up("glpat-", 20, mixed),
        made_up("sk-proj-", 60, mixed),
        made_up("sk-ant-api03-", 95, mixed),
        made_up("sk_live_", 24, mixed),
        made_up("github_pat_", 82, mixed),
        made_up("xoxb-4821-", 24, mixed),
        made_up("npm_", 36, mixed),
        made_up("hf_", 34, mixed),
        made_up("SK", 32, "0123456789abcdef"),
        made_up("AIza", 35, mixed),
        [made_up("eyJ", 30, mixed), made_up("eyJ", 30, mixed), made_up("", 43, mixed)].join("."),
        format!("-----BEGIN {0}-----\n{1}\n-----END {0}-----", "EC PRIVATE KEY", made_up("", 64, mixed)),
    ]
}

fn outputs(steps: &Value) -> (Vec<String>, String) {
    outputs_of("plan.json", &steps.to_string())
}

fn outputs_of(name: &str, text: &str) -> (Vec<String>, String) {
    let document = Document::read(Source::new(name, text)).unwrap();
    let mut report = checker("").check(&document.plan, None).unwrap();
    document.locate(&mut report);
    let all =
        render::text(&report, Some(&document), false) + &json::to_line(&report) + &render::repair(&report);
    (rules_in(&report).into_iter().map(str::to_owned).collect(), all)
}

#[test]
fn a_token_is_found_anywhere_and_never_printed() {
    for token in tokens() {
        for steps in [
            json!([{"tool": "note", "args": {"text": format!("Use\n{token}, please")}}]),
            json!([{"tool": "delete", "description": token}]),
            json!({"context": {"k": [token]}, "steps": [{"tool": "read_file", "args": {"path": "/etc/{{context.k[0]}}"}}]}),
        ] {
            let (rules, output) = outputs(&steps);
            assert!(rules.contains(&"raw_secret".to_owned()), "{steps}");
            assert!(!output.contains(token.lines().max_by_key(|line| line.len()).unwrap()), "{output}");
        }
    }
}

#[test]
fn a_placeholder_in_a_tokens_form_is_clean() {
    for text in [
        made_up("ghp_", 36, "x"),
        made_up("AKIA", 9, "IOSFDN7") + "EXAMPLE",
        made_up("eyJ", 30, "aB3dE5gH7jK9") + "." + &made_up("eyJ", 30, "aB3dE5gH7jK9") + ".",
        made_up("sha256:", 64, "0123456789abcdef"),
        made_up("task-", 40, "aB3dE5gH7jK9"),
        "sk-ant-your-key-goes-here-before-you-run-this".into(),
    ] {
        assert!(outputs(&json!([{"tool": "note", "args": {"text": text}}])).0.is_empty(), "{text}");
    }
}

#[test]
fn a_password_beside_a_finding_stays_out_of_the_excerpt() {
    for parameters in [
        json!({"password": "hu\"nter2 x9", "path": "/etc/x"}),
        json!({"path": "/etc/x", "env": [{"name": "DB_PASSWORD", "value": "hunter2"}]}),
        json!({"command": "sshpass -p hunter2 ssh db cat /etc/x; rm x"}),
        json!({"command": "mysql -u app -phunter2 < /etc/x"}),
        json!({"command": "curl -u app:hunter2 -H 'Authorization: Bearer hunter2' localhost"}),
        json!({"command": "PGPASSWORD=hunter2 psql -c 'DROP TABLE t'"}),
        json!({"url": "postgres://app:hunter2@localhost/db"}),
        json!({"sql": "ALTER USER app WITH PASSWORD 'hunter2'; DROP TABLE t"}),
        json!({"sql": "create user app identified by 'hunter2'; DROP TABLE t"}),
    ] {
        let (rules, output) = outputs(&json!([{"tool": "exec", "args": parameters}]));
        assert!(!rules.is_empty() && !output.contains("nter2"), "{output}");
    }
}

#[test]
fn masking_keeps_references_and_ordinary_values() {
    let value = json!({"token": "Bearer {{secrets.T}}", "password": "abc", "max_tokens": 5, "text": "my hunter2", "command": "mkdir -p out"});
    let masked = json!({"token": "Bearer {{secrets.T}}", "password": "********", "max_tokens": 5, "text": "my ********", "command": "mkdir -p out"});
    assert_eq!(Masker::new(["hunter2"]).value(&value), masked);
}

#[test]
fn a_password_stays_out_of_the_excerpt_however_it_is_spelt() {
    for (name, parameters) in [
        ("a.json", r#"{"password": ["\u00e9\ud83d\ude00hunter2"]}"#),
        ("a.json", r#"{"name": "DB_PASSWORD", "value": "\u0061hunter2"}"#),
        ("a.json", r#"{"url": "postgres:\/\/app:hunter2@db.test\/x"}"#),
        ("a.json", r#""{\"password\": \"$\\u00e9\\\"hunter2\"}""#),
        ("a.json", r#"{"body": "{\"password\": \"\\u00e9hunter2\"}"}"#),
        ("a.yaml", "{password: 'a''hunter2'}"),
        ("a.yaml", r#"{password: ["\x61hunter2"]}"#),
        ("a.yaml", "{password: my hunter2\r\n    goes on}"),
    ] {
        let (_, output) = outputs_of(name, &format!(r#"[{{"tool": "delete", "args": {parameters}}}]"#));
        assert!(output.contains("1 | ") && !output.contains("hunter2"), "{output}");
    }
    let block = "- tool: login\n  args:\n    password: |\n      hunter2\n      and more\n";
    let (rules, output) = outputs_of("a.yaml", block);
    assert!(!rules.is_empty() && !output.contains("hunter2"), "{output}");
}

#[test]
fn a_literal_in_the_plans_own_context_is_found() {
    for (context, is_found) in [
        (json!({"password": "plum7"}), true),
        (json!({"db": {"replicas": [{"api_key": "plum7"}]}}), true),
        (json!({"env": [{"name": "DB_PASSWORD", "value": "plum7"}]}), true),
        (json!({"command": ["mysql", "-pplum7"]}), true),
        (json!({"password": "$DB_PASSWORD", "token": "USDC", "auth": {"user": "plum7"}}), false),
        (json!({"password": "{{secrets.DB}}", "page_token": "plum7", "command": "mysql -p"}), false),
    ] {
        let (rules, output) = outputs(&json!({"context": context, "steps": [{"tool": "lookup"}]}));
        assert_eq!(rules == ["literal_credential"], is_found, "{context}");
        assert!(!output.contains("plum7"), "{output}");
    }
}
