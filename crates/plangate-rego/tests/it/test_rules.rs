use plangate_rego::{TestOutcome, run_tests};

use crate::module;

const POLICY: &str = "package plangate.size\ndeny contains \"long\" if count(input.steps) > 1";

#[test]
fn each_test_has_its_own_outcome() {
    let tests = r#"package plangate.size_test
import data.plangate.size
test_long if size.deny == {"long"} with input as {"steps": [1, 2]}
test_long if count(size.deny) == 1 with input.steps as []
test_failed_built_in if to_number("many")
test_other_value := 1
todo_test_later if false
test_conflict if { {1: x | some x in [1, 2]} }
test_cases[name] if { some name in ["a", "b"] }
test_bad_case[name] := name == "a" if { some name in ["a", "b"] }
test_helper(x) := x
"#;
    let results = run_tests(&[module("size.rego", POLICY), module("size_test.rego", tests)]).unwrap();
    assert!(results.iter().all(|result| result.file == "size_test.rego"));
    let results: Vec<_> = results
        .iter()
        .map(|result| {
            (result.name.strip_prefix("data.plangate.size_test.").unwrap(), result.line, &result.outcome)
        })
        .collect();
    let conflict = "size_test.rego:8:20: conflict: a rule, a function or a key has more than one value";
    assert_eq!(
        results,
        [
            ("test_long", 3, &TestOutcome::Passed),
            ("test_long#01", 4, &TestOutcome::Failed),
            ("test_failed_built_in", 5, &TestOutcome::Failed),
            ("test_other_value", 6, &TestOutcome::Failed),
            ("todo_test_later", 7, &TestOutcome::Skipped),
            ("test_conflict", 8, &TestOutcome::Error(conflict.to_owned())),
            ("test_cases", 9, &TestOutcome::Passed),
            ("test_bad_case", 10, &TestOutcome::Failed),
        ]
    );
}

#[test]
fn files_without_tests_are_still_compiled() {
    assert_eq!(run_tests(&[module("size.rego", POLICY)]), Ok(vec![]));
    assert!(run_tests(&[module("bad.rego", "package x\na if nothing(1)")]).is_err());
}
