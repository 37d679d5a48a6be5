//! A Temporal server on loopback, shared by all who need one at the same time.

use std::net::TcpListener;
use std::process::{Child, Command, Output, Stdio};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

/// Low, so that a test can reach it.
pub const HISTORY_EVENTS: u32 = 1_200;

pub struct Server {
    pub address: String,
    process: Child,
}

impl Server {
    pub fn shared() -> Arc<Self> {
        static RUNNING: Mutex<Weak<Server>> = Mutex::new(Weak::new());
        let mut running = RUNNING.lock().unwrap();
        let server = running.upgrade().unwrap_or_else(|| Arc::new(Self::start()));
        *running = Arc::downgrade(&server);
        server
    }

    fn start() -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let process = temporal()
            .args(["server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", &port.to_string()])
            .args(["--dynamic-config-value", "history.transferProcessorMaxPollRPS=10000"])
            .args(["--dynamic-config-value", &format!("limit.historyCount.error={HISTORY_EVENTS}")])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .expect("`temporal` is on PATH");
        let server = Self { address: format!("127.0.0.1:{port}"), process };
        eventually(|| server.command(&["workflow", "count"]).status.success());
        server
    }

    /// Runs the Temporal CLI against this server.
    pub fn command(&self, words: &[&str]) -> Output {
        temporal().args(words).args(["--address", &self.address]).output().unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// Waits for a condition, and fails where it would otherwise hang.
#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    for _ in 0..600 {
        if holds() {
            return;
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    panic!("it never came about");
}

fn temporal() -> Command {
    let mut command = Command::new("temporal");
    command.env("TEMPORAL_VERSION_CHECK_DISABLED", "1");
    command
}
