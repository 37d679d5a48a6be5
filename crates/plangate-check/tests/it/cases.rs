//! Each rule's own example, and the model-labelled cases in `tests/cases/RULE.yaml`.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use plangate_check::{Catalog, Checker, Context, Level, Plan, Policy, Report, Source, rules};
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

#[test]
fn every_rule_fires_on_its_example_and_passes_the_repair() {
    for rule in rules::ALL {
        let example = &rule.example;
        let catalog = (!example.tools.is_empty())
            .then(|| Catalog::read(&Source::new("tools.yaml", example.tools)).unwrap());
        let checker = Checker::new(policy(example.policy).unwrap(), catalog, world());

        let checker = Arc::new(checker);
        let session = (!example.earlier.is_empty()).then(|| Session::after(&checker, example.earlier));
        let check = |steps| match &session {
            Some(session) => session.judge(steps),
            None => checker.check(&plan(steps), None).unwrap(),
        };

        let failing = check(example.failing);
        let at_its_level =
            if rule.level == Level::Violation { &failing.violations } else { &failing.warnings };
        let finding = at_its_level.iter().find(|finding| finding.rule == rule.name);
        assert!(
            finding.is_some_and(|found| !found.help.is_empty()),
            "{}: {:?}",
            rule.name,
            rules_in(&failing)
        );

        let repaired = check(example.repaired);
        assert!(repaired.is_clean(), "{}: {:?}", rule.name, rules_in(&repaired));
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
