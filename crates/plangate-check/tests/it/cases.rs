//! Each rule's own example, and the model-labelled cases in `tests/cases/RULE.yaml`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use plangate_check::{Catalog, Checker, Context, Level, Plan, Policy, Report, Source, render, rules};
use serde::Deserialize;
use serde_json::Value;

use crate::sessions::Session;
use crate::{plan, policy, rules_in, world};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Cases {
    /// Plans that the rule must report.
    fires: Vec<Case>,
    /// Look-alikes that must be valid, and that the rule must leave alone.
    clean: Vec<Case>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub steps: Value,
    #[serde(default)]
    policy: Value,
    pub context: Option<Context>,
    tools: Option<Value>,
}

impl Case {
    pub fn checker(&self) -> Checker {
        let mut policy = Policy::default();
        policy.add_value(self.policy.clone(), Path::new("")).unwrap();
        let catalog = self.tools.clone().map(|tools| Catalog::from_value(tools).unwrap());
        Checker::new(policy, catalog, world())
    }

    fn report(&self) -> Report {
        self.checker().check(&Plan::from_value(self.steps.clone()).unwrap(), self.context.as_ref()).unwrap()
    }
}

/// Each rule that has cases, with those cases.
fn files() -> impl Iterator<Item = (&'static str, Cases)> {
    let files = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases").read_dir().unwrap();
    let paths: BTreeSet<_> = files.map(|file| file.unwrap().path()).collect();
    paths.into_iter().map(|path| {
        let rule = rules::find(path.file_stem().unwrap().to_str().unwrap()).unwrap().name;
        let source = Source::new(path.to_string_lossy(), std::fs::read_to_string(&path).unwrap());
        (rule, serde_json::from_value(source.parse().unwrap()).unwrap())
    })
}

pub fn all() -> Vec<Case> {
    files().flat_map(|(_, Cases { fires, clean })| fires.into_iter().chain(clean)).collect()
}

fn example_report(rule: &rules::Rule, steps: &str) -> Report {
    let example = &rule.example;
    let catalog = (!example.tools.is_empty())
        .then(|| Catalog::read(&Source::new("tools.yaml", example.tools)).unwrap());
    let checker = Arc::new(Checker::new(policy(example.policy).unwrap(), catalog, world()));
    match example.earlier {
        "" => checker.check(&plan(steps), None).unwrap(),
        earlier => Session::after(&checker, earlier).judge(steps),
    }
}

#[test]
fn every_rule_fires_on_its_example_and_passes_the_repair() {
    for rule in rules::ALL {
        let failing = example_report(rule, rule.example.failing);
        let at_its_level =
            if rule.level == Level::Violation { &failing.violations } else { &failing.warnings };
        let finding = at_its_level.iter().find(|finding| finding.rule == rule.name);
        assert!(
            finding.is_some_and(|found| !found.help.is_empty()),
            "{}: {:?}",
            rule.name,
            rules_in(&failing)
        );

        let repaired = example_report(rule, rule.example.repaired);
        assert!(repaired.is_clean(), "{}: {:?}", rule.name, rules_in(&repaired));
    }
}

/// What people and models read: each rule's example in full, and then its words on each case that it fires on.
#[test]
fn every_finding_reads_as_its_snapshot() {
    let mut cases: BTreeMap<_, _> = files().collect();
    for rule in rules::ALL {
        let mut page = render::text(&example_report(rule, rule.example.failing), None, false);
        for case in cases.remove(rule.name).into_iter().flat_map(|cases| cases.fires) {
            page += &format!("\n{}\n", case.steps);
            for finding in case.report().findings().filter(|finding| finding.rule == rule.name) {
                page += &format!("  {}: {}\n", finding.path, render::sentences(finding));
            }
        }
        insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true}, {
            insta::assert_snapshot!(rule.name, page);
        });
    }
}

#[test]
fn every_case_gets_its_verdict() {
    let mut wrong = Vec::new();
    for (rule, Cases { fires, clean }) in files() {
        for case in fires.iter().filter(|case| !rules_in(&case.report()).contains(&rule)) {
            wrong.push(format!("{rule} missed {}", case.steps));
        }
        for (case, report) in clean.iter().map(|case| (case, case.report())) {
            if !report.valid || rules_in(&report).contains(&rule) {
                wrong.push(format!("{rule}: false alarm {:?} on {}", rules_in(&report), case.steps));
            }
        }
    }
    assert!(wrong.is_empty(), "{} wrong:\n{}", wrong.len(), wrong.join("\n"));
}
