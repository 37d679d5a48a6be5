use plangate::{Error, Gate, RunStatus};
use serde_json::{Value, json};

use crate::support::*;

const SECRET: &str = "tide-lantern-4471";

fn gate(bench: &Bench, secret: &str) -> Gate {
    let builder = bench.builder(json!({"secrets": ["KEY"]})).secret("KEY", secret);
    let login = |_| async { Ok::<_, String>(json!({"access_token": "harbour-9920-quill"})) };
    builder.function("login", login).build().unwrap()
}

fn all_output(gate: &Gate) -> String {
    let run = gate.open("last").unwrap();
    json!([run.review(), run.log(0), run.progress(0)]).to_string()
}

#[test]
fn a_secret_reaches_the_tools_and_nothing_else() {
    let bench = Bench::new();
    let plan = json!([
        {"id": "a", "tool": "lookup", "parameters": {"word": "{{secrets.KEY}}"}},
        {"id": "b", "tool": "lookup", "parameters": {"fail": "bad: {{a.result.word}}"}},
    ]);
    let summary = execute(&gate(&bench, SECRET), &plan);
    assert_eq!(summary.steps[1].error.as_deref(), Some("bad: {{secrets.KEY}}"));
    bench.calls();

    resume(&gate(&bench, SECRET)).unwrap();
    assert_eq!(bench.calls()[0].parameters["fail"], format!("bad: {SECRET}"));
    assert!(!bench.stored_text().contains(SECRET) && !all_output(&gate(&bench, SECRET)).contains(SECRET));
}

#[test]
fn a_tool_cannot_ask_for_a_secret_by_naming_it() {
    let bench = Bench::new();
    let forge = |_| async { Ok::<_, String>(Value::from("{{secrets.KEY}}")) };
    let gate = bench
        .builder(json!({"secrets": ["KEY"]}))
        .secret("KEY", SECRET)
        .function("forge", forge)
        .build()
        .unwrap();
    execute(
        &gate,
        &json!([{"id": "a", "tool": "forge"}, {"tool": "append", "parameters": {"line": "{{a.result}}"}}]),
    );
    assert_eq!(bench.calls()[0].parameters["line"], "{{secrets.KEY}}");
}

#[test]
fn a_missing_secret_changes_nothing() {
    let bench = Bench::new();
    let before = approved(
        &gate(&bench, SECRET),
        &json!([{"tool": "lookup", "parameters": {"word": "{{secrets.KEY}}"}}]),
    );
    let without = gate(&bench, "");
    assert!(matches!(error_of(resume(&without)), Error::SecretNotSet(_)));
    assert_eq!(without.open("last").unwrap().entries(), before.entries());
}

#[test]
fn a_login_is_not_paused_and_its_token_is_masked() {
    let bench = Bench::new();
    let gate = gate(&bench, SECRET);
    let plan = json!([{"id": "login", "tool": "login"}, {"tool": "lookup", "parameters": {"token": "{{login.result.access_token}}"}}]);
    assert_eq!(execute(&gate, &plan).status, RunStatus::Completed);
    assert_eq!(bench.calls()[0].parameters["token"], "harbour-9920-quill");
    assert!(!all_output(&gate).contains("harbour"));
}

#[test]
fn a_saved_file_holds_no_secret_and_comes_back_whole() {
    let bench = Bench::new();
    std::fs::write(bench.path("notes.txt"), format!("key {SECRET}\n")).unwrap();
    execute(
        &gate(&bench, SECRET),
        &json!([{"tool": "fs.write", "parameters": {"path": "notes.txt", "content": ""}}]),
    );
    assert!(!bench.stored_text().contains(SECRET));
    roll_back(&gate(&bench, SECRET), None).unwrap();
    assert_eq!(std::fs::read_to_string(bench.path("notes.txt")).unwrap(), format!("key {SECRET}\n"));
}

#[test]
fn a_review_shows_a_path_that_is_named_like_a_credential() {
    let bench = Bench::new();
    let gate = gate(&bench, "kiwi-7731-zebra");
    let plan = json!([{"id": "note", "tool": "append", "parameters": {"path": "password=notes"}}]);
    let review = try_submit(&gate, &plan, plangate::Submit::default()).unwrap().review();
    assert_eq!(review.plan["steps"][0]["parameters"]["path"], "password=notes");
}
