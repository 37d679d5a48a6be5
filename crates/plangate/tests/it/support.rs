use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use plangate::{Builder, Call, Gate, Plan, Policy, Run, Start, StepStatus, Submit, Summary};
use serde_json::{Value, json};
use tempfile::TempDir;

/// A scratch folder with a store, and tools that note their calls.
pub struct Bench {
    folder: TempDir,
    calls: Arc<Mutex<Vec<Call>>>,
}

impl Bench {
    pub fn new() -> Self {
        Self { folder: TempDir::new().unwrap(), calls: Arc::default() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Each tool gives back its parameters, or fails with the one named `fail`.
    pub fn builder(&self, policy: Value) -> Builder {
        let mut loaded = Policy::default();
        loaded.add_value(policy, self.folder.path()).unwrap();
        loaded.finish(&[]).unwrap();
        let builder = Gate::builder().cwd(self.folder.path()).policy(loaded).store("runs.db");
        ["lookup", "append", "retract", "send_payment"].into_iter().fold(builder, |builder, name| {
            let calls = Arc::clone(&self.calls);
            builder.function(name, move |call| {
                let parameters = call.parameters.clone();
                calls.lock().unwrap().push(call);
                async move {
                    parameters["fail"].as_str().map_or(Ok(parameters.clone()), |error| Err(error.to_owned()))
                }
            })
        })
    }

    pub fn gate(&self, policy: Value) -> Gate {
        self.builder(policy).build().unwrap()
    }

    /// The calls since this was last asked.
    pub fn calls(&self) -> Vec<Call> {
        std::mem::take(&mut self.calls.lock().unwrap())
    }

    /// The steps that were called since this was last asked, with `-` before an undo.
    pub fn called(&self) -> Vec<String> {
        self.calls()
            .iter()
            .map(|call| format!("{}{}", if call.id.undo { "-" } else { "" }, call.step_id))
            .collect()
    }

    pub fn stored_text(&self) -> String {
        let bytes = ["runs.db", "runs.db-wal"].map(|name| std::fs::read(self.path(name)).unwrap_or_default());
        String::from_utf8_lossy(&bytes.concat()).into_owned()
    }
}

/// Steps that are not safe to repeat, each with an undo.
pub fn appends(ids: &[&str]) -> Value {
    ids.iter()
        .map(
            |id| json!({"id": id, "tool": "append", "parameters": {"line": id}, "undo": {"tool": "retract"}}),
        )
        .collect()
}

pub fn try_submit(gate: &Gate, plan: &Value, how: Submit) -> plangate::Result<Run> {
    gate.submit(gate.propose(Plan::from_value(plan.clone())?, Default::default())?, how)
}

pub fn submit(gate: &Gate, plan: &Value) -> Run {
    try_submit(gate, plan, Submit::default()).unwrap()
}

pub fn approved(gate: &Gate, plan: &Value) -> Run {
    let mut run = submit(gate, plan);
    run.approve("ada").unwrap();
    run
}

pub fn execute(gate: &Gate, plan: &Value) -> Summary {
    approved(gate, plan).execute(Start::default()).unwrap()
}

pub fn resume(gate: &Gate) -> plangate::Result<Summary> {
    gate.open("last")?.execute(Start::default())
}

pub fn roll_back(gate: &Gate, to: Option<&str>) -> plangate::Result<Summary> {
    gate.open("last")?.decide(plangate::Decision::Rollback {
        force: false,
        by: "ada".into(),
        to: to.map(Into::into),
        skip: Vec::new(),
    })?;
    resume(gate)
}

/// Completes `count` calls, and dies with the next one under way.
pub fn crash_after(mut run: Run, count: usize) {
    run.start(Start { driver: Some("server".into()), ..Start::default() }).unwrap();
    for _ in 0..count {
        let call = run.next_calls().unwrap().remove(0);
        run.complete(&call, Ok::<_, String>(call.parameters.clone())).unwrap();
    }
    assert_eq!(run.next_calls().unwrap().len(), 1);
}

pub fn statuses(summary: &Summary) -> Vec<StepStatus> {
    summary.steps.iter().map(|step| step.status).collect()
}

pub fn error_of<T>(result: plangate::Result<T>) -> plangate::Error {
    result.err().expect("an error")
}
