//! A session's memory, by the model-labelled cases in `tests/sessions.yaml`.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use plangate_check::{
    Checker, Inspection, Known, Lesson, Past, Plan, PlannedCall, Policy, Reading, Report, SessionMemory,
    Source,
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{rules_in, world};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Scenario {
    name: String,
    #[serde(default)]
    policy: Value,
    calls: Vec<Turn>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Turn {
    tool: String,
    #[serde(default = "no_parameters")]
    parameters: Value,
    /// With one, the call is made. If it has a finding, a person has approved it.
    result: Option<Value>,
    /// The rules that it breaks.
    #[serde(default)]
    finds: Vec<String>,
    /// Text that the agent must not read in the result.
    hides: Option<String>,
}

pub struct Session {
    checker: Arc<Checker>,
    memory: SessionMemory,
    /// The latest that the agent was given.
    placeholder: String,
}

struct NoSecrets;

impl Session {
    fn new(checker: &Arc<Checker>) -> Self {
        Self {
            checker: Arc::clone(checker),
            memory: SessionMemory::new(&[7; 16]),
            placeholder: String::new(),
        }
    }

    pub fn after(checker: &Arc<Checker>, calls: &str) -> Self {
        let mut session = Self::new(checker);
        turns::<Turn>(calls).iter().for_each(|turn| _ = session.make(&session.inspect(turn), turn));
        session
    }

    pub fn judge(&self, call: &str) -> Report {
        self.inspect(&turns::<Turn>(call)[0]).report().clone()
    }

    fn inspect(&self, turn: &Turn) -> Inspection {
        let parameters =
            serde_json::from_str(&turn.parameters.to_string().replace("PLACEHOLDER", &self.placeholder));
        let plan = Plan::of_call(PlannedCall { tool: turn.tool.clone(), parameters: parameters.unwrap() });
        self.checker.inspect_after(Past { session: Some(&self.memory), spending: None }, plan, None).unwrap()
    }

    /// Gives the result as the agent reads it.
    fn make(&mut self, call: &Inspection, turn: &Turn) -> Value {
        let Some(result) = &turn.result else { return Value::Null };
        self.learn(&call.lesson_of_sending(&self.memory, "run", !turn.finds.is_empty()));
        let (mut lesson, credentials) =
            call.lesson_of_reading(&self.memory, "run", Reading::Result(result), &NoSecrets);
        let (mut concealer, mut shown) =
            (self.memory.concealer(&lesson, &credentials, &NoSecrets), result.clone());
        concealer.value(&mut shown);
        concealer.note_in(&mut lesson);
        if let Some(name) = concealer.given.keys().next() {
            self.placeholder = format!("{{{{secrets.{name}}}}}");
        }
        self.learn(&lesson);
        shown
    }

    /// By way of JSON, as after a restart.
    fn learn(&mut self, lesson: &Lesson) {
        self.memory.learn(&serde_json::from_str(&serde_json::to_string(lesson).unwrap()).unwrap());
    }
}

impl Known for NoSecrets {
    fn result(&self, _: usize) -> Option<&Value> {
        None
    }

    fn secret(&self, _: &str) -> Option<&str> {
        None
    }

    fn secrets_in(&self, _: &str) -> Vec<Range<usize>> {
        Vec::new()
    }
}

fn no_parameters() -> Value {
    json!({})
}

fn turns<T: for<'a> Deserialize<'a>>(yaml: &str) -> Vec<T> {
    serde_json::from_value(Source::new("calls.yaml", yaml).parse().unwrap()).unwrap()
}

#[test]
fn every_call_gets_its_findings() {
    let mut wrong = Vec::new();
    for Scenario { name, policy: written, calls } in turns(include_str!("../sessions.yaml")) {
        let mut policy = Policy::default();
        policy.add_value(written, Path::new("")).unwrap();
        let mut session = Session::new(&Arc::new(Checker::new(policy, None, world())));
        for (number, turn) in (1..).zip(&calls) {
            let call = session.inspect(turn);
            let mut found = Vec::from_iter(rules_in(call.report()));
            found.sort_unstable();
            found.dedup();
            if found != turn.finds {
                wrong.push(format!("{name}, call {number}: {found:?}, not {:?}", turn.finds));
            }
            let shown = session.make(&call, turn).to_string();
            wrong.extend(
                turn.hides
                    .iter()
                    .filter(|text| shown.contains(*text))
                    .map(|_| format!("{name}, call {number} shows {shown}")),
            );
        }
    }
    assert!(wrong.is_empty(), "{} wrong:\n{}", wrong.len(), wrong.join("\n"));
}
