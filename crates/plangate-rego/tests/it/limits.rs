use plangate_rego::Input;
use serde_json::json;

use crate::{compile, input, messages};

fn failure(rules: &str) -> String {
    let steps = json!([{"token": "hunter2"}, {"token": "swordfish"}]);
    compile(rules)
        .and_then(|policies| policies.evaluate(&Input::Json(&input(steps))))
        .unwrap_err()
        .to_string()
}

#[test]
fn a_long_loop_is_stopped() {
    let rules = "n := numbers.range(1, 10000)\ndeny contains 1 if { some a in n; some b in n; some c in n; a + b + c < 0 }";
    assert_eq!(failure(rules), "the Rego policies ran past the time limit of 5 s");
}

#[test]
fn a_huge_call_is_refused_before_it_runs() {
    let wide = r#"wide := sprintf("%60000s", ["x"])"#;
    for call in [
        "numbers.range(1, 1e10)",
        "numbers.range_step(1e12, 0, 2)",
        "bits.lsh(1, 1e10)",
        "walk([row | row := numbers.range(1, 2000); some _ in row], [[], 1])",
        r#"replace(wide, " ", wide)"#,
        r#"concat(wide, split(wide, ""))"#,
        r#"json.marshal([wide | some _ in numbers.range(1, 5000)])"#,
        r#"[numbers.range(1, 2e6), numbers.range(1, 2e6), numbers.range(1, 2e6)]"#,
    ] {
        let error = failure(&format!("deny contains 1 if not {call}\n{wide}"));
        assert!(
            error.starts_with("p.rego:2:") && error.contains("memory limit of 256 MiB"),
            "{call}: {error}"
        );
    }
}

#[test]
fn an_answer_that_repeats_a_value_is_refused_by_its_written_size() {
    let rules = "row := numbers.range(1, 2500)\ndeny contains [row | some _ in row]";
    assert!(failure(rules).contains("memory limit"));
}

#[test]
fn memory_that_was_given_back_does_not_count() {
    let rules = r#"
        wide := sprintf("%60000s", ["x"])
        deny contains "done" if every _ in numbers.range(1, 3000) { concat("", [wide, wide]) }"#;
    assert_eq!(messages(rules, json!([])), ["done"]);
}

#[test]
fn a_number_cannot_grow_without_end() {
    let squares: String = (0..40).map(|n| format!("n{} := n{n} * n{n};", n + 1)).collect();
    assert!(
        failure(&format!("deny contains n40 if {{ n0 := 10; {squares} true }}")).contains("size of a number")
    );
    assert!(failure("deny contains 1e999999999").contains("out of range"));
    assert!(
        messages("deny contains units.parse(input.steps[0])", json!(["1e999999999"]))[0].contains("failed")
    );
}

#[test]
fn a_conflict_is_an_error_that_shows_no_value() {
    for rules in [
        "deny := step.token if some step in input.steps",
        "deny := {1: step.token | some step in input.steps}",
        "deny contains f(1)\nf(_) := step.token if some step in input.steps",
        "allow := input.steps[0].token\nallow := input.steps[1].token",
    ] {
        let error = failure(rules);
        assert!(error.starts_with("p.rego:") && error.ends_with("has more than one value"), "{error}");
    }
}

#[test]
fn deep_nesting_is_an_error_and_not_a_crash() {
    let calls: String = (0..500).map(|n| format!("f{n}(x) := f{}(x)\n", n + 1)).collect();
    assert!(failure(&format!("deny contains f0(1)\n{calls}f500(x) := x")).contains("depth limit"));
    assert!(
        failure(&format!("deny contains {}1{}", "[\n".repeat(5000), "]\n".repeat(5000))).contains("too deep")
    );
    let deep = (0..200).fold(json!(1), |inner, _| json!([inner]));
    let policies = compile("deny contains input").unwrap();
    assert!(policies.evaluate(&Input::Json(&deep)).unwrap_err().message.contains("nested"));
}

#[test]
fn the_machines_time_zone_is_not_read() {
    assert!(failure(r#"deny contains time.clock([0, "Local"])"#).contains("name a zone"));
}

#[test]
fn json_that_opa_reads_and_we_cannot_is_an_error_and_no_pass() {
    for text in
        [r#"{"admin": true, "n": 1e999}"#, r#"["\ud800"]"#, r#"{"\u0024serde_json::private::RawValue": "1"}"#]
    {
        let said = failure(&format!("deny contains 1 if json.unmarshal(`{text}`).admin"));
        assert!(said.contains("json.unmarshal: the text"), "{said}");
    }
}
