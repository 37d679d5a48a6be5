use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use plangate_tools::{Config, Failure, Outcome, ServerAddress, ServerEntry, ToolRequest, Toolbox, UrlGuard};
use serde_json::Value;
use tempfile::TempDir;

/// For calls that are meant to time out.
pub const SHORT: Duration = Duration::from_secs(1);

/// The idempotency key of every call.
pub const KEY: &str = "key-1";

/// The one secret that calls know of.
pub const SECRET: &str = "correct horse battery";

const LONG: Duration = Duration::from_secs(60);
const CHILD_FOLDER: &str = "PLANGATE_TEST_FOLDER";

/// A toolbox whose working directory is `work` in a temporary folder.
pub struct Bench {
    pub toolbox: Toolbox,
    pub cwd: PathBuf,
    _folder: TempDir,
}

impl Bench {
    pub async fn new() -> Self {
        Self::with(|_| {}).await
    }

    pub async fn with(configure: impl FnOnce(&mut Config)) -> Self {
        let folder = TempDir::new().unwrap();
        let cwd = folder.path().canonicalize().unwrap().join("work");
        fs::create_dir(&cwd).unwrap();
        let mut config = Config { cwd: cwd.clone(), ..Config::default() };
        configure(&mut config);
        Self { toolbox: connect(config).await, cwd, _folder: folder }
    }

    pub async fn call(&self, tool: &str, parameters: Value) -> Outcome {
        self.call_within(LONG, tool, parameters).await
    }

    pub async fn call_within(&self, timeout: Duration, tool: &str, parameters: Value) -> Outcome {
        self.toolbox.call(ToolRequest { timeout, ..request(tool, &parameters, &loopback_only()) }).await
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.cwd.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.cwd.join(path)).unwrap()
    }

    pub fn link(&self, path: &str, target: impl AsRef<Path>) {
        std::os::unix::fs::symlink(target, self.cwd.join(path)).unwrap();
    }
}

/// A toolbox whose servers have all been tried.
pub async fn connect(config: Config) -> Toolbox {
    let toolbox = Toolbox::new(config).unwrap();
    toolbox.refresh(None, Instant::now()).await;
    toolbox.relisted().unwrap_or(toolbox)
}

/// Why this server is down.
pub async fn why_missing(cwd: &Path, name: &str, server: ServerAddress) -> String {
    let servers = [(name.into(), entry(server))].into();
    let toolbox = connect(Config { cwd: cwd.into(), servers, ..Config::default() }).await;
    toolbox.missing().next().expect("the server is down").1.to_string()
}

pub fn entry(server: ServerAddress) -> ServerEntry {
    ServerEntry { resolve: Arc::new(move || Ok(server.clone())), start_timeout: Duration::from_secs(30) }
}

pub fn request<'a>(tool: &'a str, parameters: &'a Value, url_guard: &'a UrlGuard) -> ToolRequest<'a> {
    let mask = &|text: &str| text.replace(SECRET, "***");
    ToolRequest {
        tool,
        relay: None,
        turn: None,
        sandbox: None,
        parameters,
        idempotency_key: KEY,
        traceparent: None,
        timeout: LONG,
        lock: None,
        saved: None,
        mask,
        url_guard,
    }
}

pub fn loopback_only() -> UrlGuard {
    Arc::new(|_, address| {
        if address.is_none_or(|address| address.is_loopback()) { Ok(()) } else { Err("not loopback".into()) }
    })
}

pub fn stdio_server(command: &str, args: &[&str]) -> ServerAddress {
    let args = args.iter().map(ToString::to_string).collect();
    ServerAddress::Stdio {
        command: command.into(),
        args,
        env: [("OWN".into(), "yes".into())].into(),
        cwd: None,
    }
}

/// Serves `router` on a free loopback port, and gives its URL.
pub async fn serve(router: axum::Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, router).await });
    url
}

/// A port that is ours for as long as the socket lives, and refuses connections.
pub fn closed_port() -> (tokio::net::TcpSocket, String) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    (socket, url)
}

#[track_caller]
pub fn done(outcome: Outcome) -> Value {
    let Outcome::Done(value) = outcome else { panic!("not done: {outcome:?}") };
    value
}

#[track_caller]
pub fn failed(outcome: Outcome, saying: &str) -> Failure {
    match outcome {
        Outcome::Failed(failure) if failure.error.contains(saying) => failure,
        outcome => panic!("not a failure that says {saying:?}: {outcome:?}"),
    }
}

#[track_caller]
pub fn unknown(outcome: Outcome, saying: &str) -> String {
    match outcome {
        Outcome::Unknown { error, .. } if error.contains(saying) => error,
        outcome => panic!("not an unknown outcome that says {saying:?}: {outcome:?}"),
    }
}

/// The result of a call that is done, and the fields of it that have lost bytes.
#[track_caller]
pub fn lossy(outcome: Outcome) -> (Value, Vec<String>) {
    let Outcome::Lossy { outcome, undecodable } = outcome else { panic!("nothing was lost: {outcome:?}") };
    (done(*outcome), undecodable.into_keys().collect())
}

pub async fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let waiting = async {
        while !holds() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(LONG, waiting).await.unwrap_or_else(|_| panic!("gave up waiting until {what}"));
}

/// Waits until the processes whose ids are in `file` have ended.
pub async fn all_end(file: &Path) {
    let ids = fs::read_to_string(file).unwrap();
    assert!(!ids.trim().is_empty());
    for id in ids.split_whitespace() {
        eventually(&format!("process {id} has ended"), || {
            let state = Command::new("ps").args(["-o", "stat=", "-p", id]).output().unwrap().stdout;
            matches!(state.trim_ascii(), [] | [b'Z', ..])
        })
        .await;
    }
}

/// The calling test once more, as a process of its own in which [`child_folder`] is `folder`.
pub fn as_child(folder: &Path) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", "--include-ignored", std::thread::current().name().unwrap()]);
    command.env(CHILD_FOLDER, folder).stdout(Stdio::null());
    command
}

pub fn child_folder() -> Option<PathBuf> {
    std::env::var_os(CHILD_FOLDER).map(PathBuf::from)
}
