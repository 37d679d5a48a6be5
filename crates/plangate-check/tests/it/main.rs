//! The checker, used through its public API.

mod built_in;
mod cases;
mod conversations;
mod expressions;
mod invariance;
mod layout;
mod loops;
mod masks;
mod memory;
mod numbers;
mod order;
mod patterns;
mod policy;
mod properties;
mod reading;
mod reports;
mod rollback;
mod second_check;
mod secrets;
mod sessions;

use std::path::Path;

use plangate_check::{Checker, Document, InputError, Plan, Policy, Report, Source, World};

fn policy(yaml: &str) -> Result<Policy, InputError> {
    let mut policy = Policy::default();
    policy.add(&Source::new("policy.yaml", yaml), Path::new(""))?;
    policy.finish(&[])?;
    Ok(policy)
}

fn world() -> World {
    World::new("/srv/app", "/home/dev")
}

fn checker(yaml: &str) -> Checker {
    Checker::new(policy(yaml).unwrap(), None, world())
}

fn plan(yaml: &str) -> Plan {
    Document::read(Source::new("plan.yaml", yaml)).unwrap().plan
}

fn rules_in(report: &Report) -> Vec<&str> {
    report.findings().map(|finding| finding.rule.as_str()).collect()
}
