//! One policy with its tools, driven locally or by two workers.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use plangate::driver::Driver;
use plangate::{
    Approver, Call, Decision, Gate, History, IntoOutcome, Options, Outcome, Plan, Policy, Proposal,
    Resolution, Result, Start, Submit,
};
use plangate_temporal::{Cluster, Worker};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::{Semaphore, oneshot};

use crate::server::{HISTORY_EVENTS, Server};

pub const SECRET: &str = "a-made-up-secret";

pub struct Site {
    pub driver: Box<dyn Driver + Sync>,
    /// The submitter's gate. On a cluster it has no secrets.
    pub gate: Gate,
    tools: Arc<Tools>,
    workers: Vec<(oneshot::Sender<()>, JoinHandle<Result<()>>)>,
    server: Option<Arc<Server>>,
    _folders: Vec<TempDir>,
}

struct Tools {
    calls: Mutex<Vec<Call>>,
    releases: Semaphore,
}

impl Site {
    pub fn local(policy: &Value) -> Self {
        let (tools, folder) = (Tools::new(), TempDir::new().unwrap());
        let gate = tools.builder(policy, &folder).secret("TOKEN", SECRET).store("runs.db").build().unwrap();
        let driver = Box::new(gate.clone());
        Self { driver, gate, tools, workers: Vec::new(), server: None, _folders: vec![folder] }
    }

    /// The submitter and each worker have a folder of their own, as if on three machines.
    pub fn cluster(policy: &Value) -> Self {
        static SITES: AtomicUsize = AtomicUsize::new(0);
        let mut policy = policy.clone();
        // Another policy has another task queue, so no test gets the calls of another.
        policy["deny_tools"] = json!([format!("tool{}", SITES.fetch_add(1, Ordering::Relaxed))]);
        let (tools, server) = (Tools::new(), Server::shared());
        let folders: Vec<_> = (0..3).map(|_| TempDir::new().unwrap()).collect();
        let start = |number: usize| {
            let gate = tools.builder(&policy, &folders[number]).secret("TOKEN", SECRET).build().unwrap();
            let name = Some(format!("worker{number}"));
            let worker = Worker { name, history_events: HISTORY_EVENTS, ..Worker::default() };
            let (address, (stop, stopped)) = (server.address.clone(), oneshot::channel());
            (stop, std::thread::spawn(move || worker.serve(&gate, &address, async { _ = stopped.await })))
        };
        let workers = vec![start(1), start(2)];
        let gate = tools.builder(&policy, &folders[0]).build().unwrap();
        let driver = Box::new(Cluster::connect(&server.address, &gate).unwrap());
        Self { driver, gate, tools, workers, server: Some(server), _folders: folders }
    }

    pub fn server(&self) -> &Server {
        self.server.as_ref().unwrap()
    }

    pub fn propose(&self, plan: &Value) -> Proposal {
        self.gate.propose(Plan::from_value(plan.clone()).unwrap(), Default::default()).unwrap()
    }

    pub fn submit(&self, plan: &Value, options: Options) -> Result<History> {
        self.driver.submit(self.propose(plan), Submit { again: true, options, ..Submit::default() })
    }

    pub fn run(&self, plan: &Value) -> History {
        self.run_with(plan, Options::default())
    }

    pub fn run_with(&self, plan: &Value, options: Options) -> History {
        self.decide(&self.submit(plan, options).unwrap(), approval())
    }

    /// Decides, and waits until the run stops.
    pub fn decide(&self, run: &History, decision: Decision) -> History {
        self.driver.decide(run.id(), decision).unwrap();
        self.resume(run)
    }

    pub fn resume(&self, run: &History) -> History {
        self.driver.drive(run.id(), Start::default()).unwrap()
    }

    pub fn calls(&self) -> Vec<Call> {
        self.tools.calls.lock().unwrap().clone()
    }

    /// The steps that were called, with `-` before an undo.
    pub fn called(&self) -> Vec<String> {
        let name = |call: &Call| format!("{}{}", if call.id.undo { "-" } else { "" }, call.step_id);
        self.calls().iter().map(name).collect()
    }

    /// Lets the calls with `hold` end.
    pub fn release(&self) {
        self.tools.releases.close();
    }

    /// The workflow's history.
    pub fn recorded(&self, run: &History) -> Vec<u8> {
        Cluster::connect(&self.server().address, &self.gate).unwrap().export(run.id()).unwrap()
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        self.release();
        let threads: Vec<_> = self.workers.drain(..).map(|(_, thread)| thread).collect();
        if !std::thread::panicking() {
            threads.into_iter().for_each(|thread| thread.join().unwrap().unwrap());
        }
    }
}

impl Tools {
    fn new() -> Arc<Self> {
        Arc::new(Self { calls: Mutex::default(), releases: Semaphore::new(0) })
    }

    fn builder(self: &Arc<Self>, policy: &Value, folder: &TempDir) -> plangate::Builder {
        let mut loaded = Policy::default();
        loaded.add_value(json!({"tools": {"lookup": {"effect": "read"}}}), folder.path()).unwrap();
        loaded.add_value(policy.clone(), folder.path()).unwrap();
        loaded.finish(&[]).unwrap();
        let builder = Gate::builder().cwd(folder.path()).policy(loaded);
        ["lookup", "append", "retract", "send_payment"].into_iter().fold(builder, |builder, name| {
            let tools = Arc::clone(self);
            builder.function(name, move |call| Arc::clone(&tools).answer(call))
        })
    }

    /// Every tool gives back its parameters, unless one of them asks for something else.
    async fn answer(self: Arc<Self>, call: Call) -> Outcome {
        self.calls.lock().unwrap().push(call.clone());
        let number = |name: &str| call.parameters[name].as_u64().unwrap_or(0);
        if call.parameters["hold"] == true {
            let _ = self.releases.acquire().await;
        }
        if u64::from(call.attempt) <= number("failures") {
            Err(format!("out of order{}", "!".repeat(number("bytes") as usize))).into_outcome()
        } else if u64::from(call.attempt) <= number("losses") {
            Outcome::Unknown { error: "no answer".into(), result: None, retry_after: None }
        } else if number("bytes") > 0 {
            Outcome::Done(json!({"first": "x", "rest": "x".repeat(number("bytes") as usize)}))
        } else if number("depth") > 0 {
            Outcome::Done((0..number("depth")).fold(json!(0), |inner, _| json!([inner])))
        } else {
            Outcome::Done(call.parameters)
        }
    }
}

pub fn approval() -> Decision {
    Decision::Approve { by: Approver::Name("approver".into()), digest: None }
}

pub fn resolution(step: &str, resolution: Resolution, result: Option<Value>) -> Decision {
    Decision::Resolve { by: Approver::Name("approver".into()), step: step.into(), resolution, result }
}

pub fn rollback(to: Option<&str>) -> Decision {
    Decision::Rollback { force: false, by: "approver".into(), to: to.map(Into::into), skip: Vec::new() }
}

/// A step that is safe to repeat.
pub fn lookup(id: &str, parameters: Value) -> Value {
    json!({"id": id, "tool": "lookup", "parameters": parameters})
}

/// A step that is not, with an undo.
pub fn append(id: &str, parameters: Value) -> Value {
    json!({"id": id, "tool": "append", "parameters": parameters, "undo": {"tool": "retract"}})
}

/// The run's status, then each step's.
pub fn standing(run: &History) -> String {
    let steps: Vec<_> = run.summary().steps.iter().map(|step| step.status.as_str()).collect();
    format!("{}: {}", run.status().as_str(), steps.join(" "))
}

pub fn step_error(run: &History, step: usize) -> String {
    run.summary().steps[step].error.clone().unwrap_or_default()
}

pub fn error_of<T>(result: Result<T>) -> String {
    result.err().expect("an error").to_string()
}
