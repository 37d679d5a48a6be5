//! Compares our answers with those of the real OPA.
//!
//! A file in `cases/` holds many policies, each after a line `#: its name`. Each defines `deny`, whose
//! value must be the same in both on every input in `cases/inputs.json`.

use std::process::Command;

use plangate_rego::{Error, Input, Module, Policies};
use serde_json::{Value, json};

use crate::module;

const LIBRARY: [&str; 2] = [include_str!("cases/library.rego"), include_str!("cases/library_more.rego")];

struct Case {
    name: String,
    rules: String,
}

fn cases(file: &str) -> Vec<Case> {
    let cases = file.split("#: ").skip(1).map(|case| case.split_once('\n').unwrap());
    cases.map(|(name, rules)| Case { name: name.to_owned(), rules: rules.to_owned() }).collect()
}

fn inputs() -> Vec<Value> {
    serde_json::from_str(include_str!("cases/inputs.json")).unwrap()
}

fn modules<'a>(cases: impl IntoIterator<Item = (usize, &'a Case)>) -> Vec<Module> {
    let library = LIBRARY.iter().enumerate().map(|(n, text)| module(&format!("library{n}.rego"), text));
    let cases = cases
        .into_iter()
        .map(|(n, case)| module(&format!("c{n}.rego"), &format!("package cases.c{n}\n{}", case.rules)));
    library.chain(cases).collect()
}

/// For each case, a list of the value of `deny`, empty if that is undefined.
fn opa(modules: &[Module], count: usize, input: &Value, flags: &[&str]) -> Result<Value, String> {
    let folder = tempfile::tempdir().unwrap();
    for module in modules {
        std::fs::write(folder.path().join(&module.name), &module.text).unwrap();
    }
    std::fs::write(folder.path().join("input.txt"), input.to_string()).unwrap();
    let query = (0..count).map(|n| format!("[x | x := data.cases.c{n}.deny]")).collect::<Vec<_>>().join(",");
    let output = Command::new("opa")
        .args(["eval", "--data", ".", "--input", "input.txt", &format!("[{query}]")])
        .args(flags)
        .current_dir(&folder)
        .output()
        .expect("opa is on PATH");
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned());
    }
    Ok(serde_json::from_slice::<Value>(&output.stdout).unwrap()["result"][0]["expressions"][0]["value"]
        .take())
}

fn ours(n: usize, case: &Case, input: &Value) -> Result<Value, Error> {
    let probe = format!(r#"deny contains {{"value": [x | x := data.cases.c{n}.deny]}}"#);
    let mut modules = modules([(n, case)]);
    modules.push(module("probe.rego", &format!("package plangate\n{probe} if true")));
    Ok(Policies::compile(&modules)?.evaluate(&Input::Json(input))?[0].metadata["value"].clone())
}

fn assert_agreement(cases: &[Case], inputs: &[Value], flags: &[&str]) {
    let mut differences = Vec::new();
    for (number, input) in inputs.iter().enumerate() {
        let expected = opa(&modules(cases.iter().enumerate()), cases.len(), input, flags);
        let expected = expected.unwrap_or_else(|error| panic!("{error}"));
        for (n, case) in cases.iter().enumerate() {
            let ours = ours(n, case, input).unwrap_or_else(|error| json!(error.to_string()));
            if ours != expected[n] {
                differences
                    .push(format!("{}, input {number}\n   opa: {}\n  ours: {ours}", case.name, expected[n]));
            }
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
#[ignore = "needs opa"]
fn v1_policies_agree() {
    assert_agreement(&cases(include_str!("cases/v1.txt")), &inputs(), &[]);
}

#[test]
#[ignore = "needs opa"]
fn v0_policies_agree() {
    assert_agreement(&cases(include_str!("cases/v0.txt")), &inputs(), &["--v0-compatible"]);
}

/// `v(x)` hides the type of `x`, so that OPA meets the wrong type while it runs and not as it compiles.
#[test]
#[ignore = "needs opa"]
fn built_ins_agree() {
    let cases =
        include_str!("cases/expressions.txt").lines().filter(|line| !line.is_empty()).map(|line| Case {
            name: line.to_owned(),
            rules: format!("import future.keywords\nv(x) := x\ndeny := x if {{ x := {line} }}"),
        });
    assert_agreement(&cases.collect::<Vec<_>>(), &inputs()[..1], &["--v0-compatible"]);
}

#[test]
#[ignore = "needs opa"]
fn what_opa_refuses_we_refuse() {
    let input = &inputs()[0];
    let accepted = cases(include_str!("cases/refused.txt")).into_iter().filter(|case| {
        assert!(opa(&modules([(0, case)]), 1, input, &[]).is_err(), "OPA accepts {}", case.name);
        ours(0, case, input).is_ok()
    });
    assert_eq!(accepted.map(|case| case.name).collect::<Vec<_>>(), [""; 0]);
}
