use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use plangate::Gate;
use plangate_server::{Role, Server, Settings, Stop, Tokens};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::Semaphore;

/// A server with the tools `note` (counts), `hold` (waits for `release`) and `lose` (an unknown outcome).
pub struct Site {
    pub folder: TempDir,
    pub gate: Gate,
    pub tokens: Tokens,
    pub reviewer: String,
    pub agent: String,
    pub tools: Arc<Tools>,
    pub address: String,
    settings: Settings,
    serving: Option<(Stop, JoinHandle<()>)>,
}

pub struct Tools {
    pub notes: Mutex<Vec<Value>>,
    pub release: Semaphore,
}

pub struct Answer {
    pub status: u16,
    pub head: String,
    body: BufReader<TcpStream>,
}

impl Site {
    pub fn new() -> Self {
        Self::with("{}", |_| {})
    }

    pub fn with(policy: &str, change: impl FnOnce(&mut Settings)) -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("plangate.yaml"), policy).unwrap();
        let tools = Arc::new(Tools { notes: Mutex::default(), release: Semaphore::new(0) });
        let gate = gate(folder.path(), &tools);
        let tokens = Tokens::open(gate.store().unwrap()).unwrap();
        let reviewer = tokens.create("ada", Role::Approver).unwrap();
        let agent = tokens.create("bot", Role::Agent).unwrap();
        let mut settings = Settings::default();
        settings.address.set_port(0);
        change(&mut settings);
        let mut site = Self {
            folder,
            gate,
            tokens,
            reviewer,
            agent,
            tools,
            address: String::new(),
            settings,
            serving: None,
        };
        site.start();
        site
    }

    /// The server gets a gate of its own, so that `self.gate` is like another process.
    pub fn start(&mut self) {
        let server = Server::bind(gate(self.folder.path(), &self.tools), self.settings.clone()).unwrap();
        self.address = server.url().replace("http://", "");
        self.serving = Some((server.stop(), std::thread::spawn(|| server.run().unwrap())));
    }

    pub fn ask_to_stop(&self) {
        self.serving.as_ref().unwrap().0.request();
    }

    pub fn join(&mut self) {
        self.serving.take().unwrap().1.join().unwrap();
    }

    /// HTTP/1.0, so that a body ends with its connection. `line` is like `GET /health`.
    pub fn send(&self, line: &str, headers: &[(&str, &str)], body: &str) -> Answer {
        let mut request = format!("{line} HTTP/1.0\r\nContent-Length: {}\r\n", body.len());
        let host = [("Host", self.address.as_str())]
            .into_iter()
            .filter(|_| headers.iter().all(|(name, _)| *name != "Host"));
        for (name, value) in host.chain(headers.iter().copied()) {
            request += &format!("{name}: {value}\r\n");
        }
        let mut connection = TcpStream::connect(&self.address).unwrap();
        connection.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        connection.write_all(format!("{request}\r\n{body}").as_bytes()).unwrap();
        let (mut body, mut head) = (BufReader::new(connection), String::new());
        while body.read_line(&mut head).unwrap() > 2 {}
        Answer { status: head[9..12].parse().unwrap(), head, body }
    }

    pub fn call(&self, token: &str, line: &str, body: &Value) -> Answer {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        self.send(line, &[("Authorization", &bearer(token))], &body)
    }

    pub fn get(&self, path: &str) -> Value {
        self.call(&self.reviewer, &format!("GET {path}"), &Value::Null).json(200)
    }

    pub fn decide(&self, run: &str, action: &str, body: Value) -> Answer {
        self.call(&self.reviewer, &format!("POST /api/runs/{run}/{action}"), &body)
    }

    pub fn submit(&self, plan: Value) -> String {
        self.call(&self.agent, "POST /api/runs", &plan).json(202)["run_id"].as_str().unwrap().to_owned()
    }

    pub fn digest(&self, run: &str) -> Value {
        json!({"digest": self.get(&format!("/api/runs/{run}/review"))["digest"]})
    }

    pub fn approved(&self, plan: Value) -> String {
        let run = self.submit(plan);
        self.decide(&run, "approve", self.digest(&run)).json(200);
        run
    }

    pub fn run(&self, run: &str) -> Value {
        self.get(&format!("/api/runs/{run}"))
    }

    pub fn reaches(&self, run: &str, status: &str) -> Value {
        eventually(|| self.run(run)["status"] == status);
        self.run(run)
    }

    pub fn holds_at(&self, run: &str, step: usize) {
        eventually(|| self.run(run)["steps"][step]["status"] == "running");
    }

    pub fn notes(&self) -> Value {
        self.tools.notes.lock().unwrap().clone().into()
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        self.tools.release.close();
        if self.serving.is_some() {
            self.ask_to_stop();
            self.join();
        }
    }
}

impl Answer {
    #[track_caller]
    pub fn text(mut self, status: u16) -> String {
        let mut text = String::new();
        self.body.read_to_string(&mut text).unwrap();
        assert_eq!(self.status, status, "{text}");
        text
    }

    #[track_caller]
    pub fn json(self, status: u16) -> Value {
        serde_json::from_str(&self.text(status)).unwrap()
    }

    #[track_caller]
    pub fn refused(self, status: u16, code: &str) {
        assert_eq!(self.json(status)["code"], code);
    }

    pub fn header(&self, name: &str) -> &str {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")).unwrap_or_default()
    }

    /// The data of a stream's events, as they come.
    pub fn events(self) -> impl Iterator<Item = Value> {
        self.body.lines().filter_map(|line| serde_json::from_str(line.unwrap().strip_prefix("data: ")?).ok())
    }
}

pub fn note(number: u32) -> Value {
    json!({"tool": "note", "parameters": {"n": number}})
}

pub fn bearer(token: &str) -> String {
    format!("Bearer {token}")
}

#[track_caller]
pub fn eventually(holds: impl Fn() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(60), "it never came to that");
        std::thread::sleep(Duration::from_millis(20));
    }
}

fn gate(folder: &Path, tools: &Arc<Tools>) -> Gate {
    let (noting, holding) = (Arc::clone(tools), Arc::clone(tools));
    Gate::builder()
        .cwd(folder)
        .policy_files([folder.join("plangate.yaml")])
        .default_store()
        .function("note", move |call| {
            noting.notes.lock().unwrap().push(call.parameters["n"].clone());
            async move { Ok::<_, String>(call.parameters.clone()) }
        })
        .function("hold", move |_| {
            let tools = Arc::clone(&holding);
            async move { tools.release.acquire().await.map(|permit| permit.forget()).map(|()| json!("let go")) }
        })
        .function("lose", lose)
        .build()
        .unwrap()
}

async fn lose(_: plangate::Call) -> Result<Value, String> {
    panic!("the answer is lost")
}
