//! Tests of the crate through its public API.

mod answers;
mod limits;
mod loading;
mod opa;
mod test_rules;

use plangate_rego::{Error, Input, Module, Policies, PolicyAnswer};
use serde_json::{Value, json};

fn module(name: &str, text: &str) -> Module {
    Module { name: name.to_owned(), text: text.to_owned() }
}

/// `rules` start on line 2 of `p.rego`.
fn compile(rules: &str) -> Result<Policies, Error> {
    Policies::compile(&[module("p.rego", &format!("package planlint.custom\n{rules}"))])
}

fn input(steps: Value) -> Value {
    json!({"plan": {"steps": steps}, "context": {}, "steps": steps})
}

fn answers(rules: &str, steps: Value) -> Vec<PolicyAnswer> {
    compile(rules).unwrap().evaluate(&Input::Json(&input(steps))).unwrap()
}

fn messages(rules: &str, steps: Value) -> Vec<String> {
    answers(rules, steps).into_iter().map(|answer| answer.message).collect()
}
