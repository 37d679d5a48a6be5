//! The process of an MCP server, which must never outlive us.

use std::io;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;

use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::watch;
use tokio::time::timeout;

use super::GRACE;
use super::os::ProcessGroup;
use crate::text::{TAIL_BYTES, with_tail};

/// A running server. Dropping it kills the server and all that it started.
pub(crate) struct ServerProcess {
    group: Arc<ProcessGroup>,
    status: watch::Receiver<Option<ExitStatus>>,
    stderr: watch::Receiver<Vec<u8>>,
}

impl ServerProcess {
    pub(crate) fn start(mut command: Command) -> io::Result<(Self, (ChildStdout, ChildStdin))> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (group, mut child) = ProcessGroup::start_tied(command)?;
        let (Some(stdin), Some(stdout), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        let group = Arc::new(group);
        let (status_sender, status) = watch::channel(None);
        let (tail_sender, tail) = watch::channel(Vec::new());
        tokio::spawn(supervise(child, Arc::clone(&group), status_sender));
        tokio::spawn(keep_tail(stderr, tail_sender));
        Ok((Self { group, status, stderr: tail }, (stdout, stdin)))
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.status.borrow().is_some()
    }

    /// Ends the server, whose stdin should be closed by now.
    pub(crate) async fn stop(&self) {
        self.wait_briefly().await;
        self.group.ask_to_end();
        self.wait_briefly().await;
        self.group.kill();
        self.wait_briefly().await;
    }

    /// `message`, followed by how the server ended, if it has, and the end of its stderr.
    pub(crate) async fn explain(&self, message: String) -> String {
        let mut stderr = self.stderr.clone();
        let closed = async { while stderr.changed().await.is_ok() {} };
        let _ = tokio::join!(self.wait_briefly(), timeout(GRACE, closed));
        let message = match *self.status.borrow() {
            Some(status) => format!("{message} ({status})"),
            None => message,
        };
        with_tail(message, &String::from_utf8_lossy(&self.stderr.borrow()))
    }

    async fn wait_briefly(&self) {
        let _ = timeout(GRACE, self.status.clone().wait_for(Option::is_some)).await;
    }
}

impl Drop for ServerProcess {
    fn drop(&mut self) {
        self.group.kill();
    }
}

/// When the server ends, so does its group: a child that kept its stdout open would hide its death.
async fn supervise(mut child: Child, group: Arc<ProcessGroup>, status: watch::Sender<Option<ExitStatus>>) {
    let ended = child.wait().await;
    group.kill();
    status.send_replace(ended.ok());
}

async fn keep_tail(mut stderr: ChildStderr, tail: watch::Sender<Vec<u8>>) {
    let mut buffer = vec![0; 8 << 10];
    while let Ok(count @ 1..) = stderr.read(&mut buffer).await {
        tail.send_modify(|tail| {
            tail.extend_from_slice(&buffer[..count]);
            // Keep more than an error shows, so that `with_tail` chooses where to truncate.
            tail.drain(..tail.len().saturating_sub(2 * TAIL_BYTES));
        });
    }
}
