//! The stdio transport: one message on each line.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout, Command};
use tokio::sync::{mpsc, oneshot};
use tokio::task::AbortHandle;

use super::listener::Listener;
use super::message::{self, RpcMessage, RpcResult};
use super::trouble::{CLOSED, Trouble};
use crate::MAX_RESULT_BYTES;
use crate::process::ServerProcess;

/// A line to write, with its id if it is a request that waits for an answer.
type Outgoing = (Option<u64>, String);

pub(super) struct Pipes {
    pub(super) process: ServerProcess,
    outbox: mpsc::UnboundedSender<Outgoing>,
    writer: AbortHandle,
    pending: Arc<Pending>,
}

#[derive(Default)]
struct Pending(Mutex<Requests>);

#[derive(Default)]
struct Requests {
    waiting: HashMap<u64, Waiter>,
    /// The number of responses that arrived without an id, and the error of the last one.
    unclaimed: Option<(usize, Trouble)>,
    is_closed: bool,
}

struct Waiter {
    answer: oneshot::Sender<RpcResult>,
    is_call: bool,
}

impl Pipes {
    pub(super) fn start(command: Command, listener: Listener) -> io::Result<Self> {
        let (process, (stdout, stdin)) = ServerProcess::start(command)?;
        let ((outbox, queue), pending) = (mpsc::unbounded_channel(), Arc::default());
        let writer = tokio::spawn(write(stdin, queue, Arc::clone(&pending))).abort_handle();
        tokio::spawn(read(stdout, outbox.clone(), Arc::clone(&pending), listener));
        Ok(Self { process, outbox, writer, pending })
    }

    pub(super) async fn request(&self, id: u64, request: &Value) -> RpcResult {
        let (answer, answered) = oneshot::channel();
        let line = plangate_check::numbers::to_json(request) + "\n";
        {
            let mut requests = self.pending.lock();
            if requests.is_closed || self.outbox.send((Some(id), line)).is_err() {
                return Err(Trouble::Unsent(CLOSED.into()));
            }
            requests.waiting.insert(id, Waiter { answer, is_call: request["method"] == "tools/call" });
        }
        answered.await.unwrap_or_else(|_| Err(Trouble::Lost(CLOSED.into())))
    }

    /// Sends a message whose answer, if it gets one, does not matter.
    pub(super) fn send(&self, message: &Value) {
        let _ = self.outbox.send((None, format!("{message}\n")));
    }

    pub(super) fn is_closed(&self) -> bool {
        self.pending.lock().is_closed || self.outbox.is_closed() || self.process.has_ended()
    }

    /// Closes the server's stdin, which asks it to finish, and ends it.
    pub(super) async fn close(&self) {
        self.writer.abort();
        self.process.stop().await;
    }
}

impl Pending {
    fn lock(&self) -> MutexGuard<'_, Requests> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Delivers a response to its waiter. One without an id goes to whichever request is left once the others have
    /// theirs.
    fn answer(&self, id: Option<u64>, answer: RpcResult) {
        let requests = &mut *self.lock();
        match (id, answer) {
            (Some(id), answer) => _ = requests.waiting.remove(&id).map(|waiter| waiter.answer.send(answer)),
            // Some servers answer the handshake's notification with an error.
            (None, Err(Trouble::Error(_))) if !requests.waiting.values().any(|waiter| waiter.is_call) => {}
            (None, Err(trouble)) => {
                let earlier = requests.unclaimed.take().map_or(0, |(count, _)| count);
                requests.unclaimed = Some((earlier + 1, Trouble::Lost(trouble.to_string())));
            }
            (None, Ok(_)) => {}
        }
        if requests.unclaimed.is_some() {
            requests.waiting.retain(|_, waiter| !waiter.answer.is_closed());
        }
        if let Some((_, trouble)) = requests.unclaimed.take_if(|(count, _)| *count >= requests.waiting.len())
        {
            requests.waiting.drain().for_each(|(_, waiter)| _ = waiter.answer.send(Err(trouble.clone())));
        }
    }

    fn is_awaited(&self, id: u64) -> bool {
        self.lock().waiting.get(&id).is_some_and(|waiter| !waiter.answer.is_closed())
    }
}

/// Writes queued lines to stdin. It is a separate task, so that a call that times out cannot leave half a line.
async fn write(mut stdin: ChildStdin, mut queue: mpsc::UnboundedReceiver<Outgoing>, pending: Arc<Pending>) {
    while let Some((id, line)) = queue.recv().await {
        // A call that timed out in the queue must not take effect later.
        if id.is_none_or(|id| pending.is_awaited(id)) && stdin.write_all(line.as_bytes()).await.is_err() {
            queue.close();
            id.into_iter().for_each(|id| pending.answer(Some(id), Err(Trouble::Unsent(CLOSED.into()))));
        }
    }
}

async fn read(
    stdout: ChildStdout,
    outbox: mpsc::UnboundedSender<Outgoing>,
    pending: Arc<Pending>,
    listener: Listener,
) {
    let (mut stdout, mut is_skipping) = (BufReader::with_capacity(64 << 10, stdout), false);
    loop {
        let mut line = Vec::new();
        let mut limited = (&mut stdout).take(MAX_RESULT_BYTES as u64 + 1);
        let Ok(1..) = limited.read_until(b'\n', &mut line).await else { break };
        let is_cut = line.len() > MAX_RESULT_BYTES && !line.ends_with(b"\n");
        let messages = match (std::mem::replace(&mut is_skipping, is_cut), is_cut) {
            (true, _) => continue,
            (false, true) => message::read_start(&line).into_iter().collect(),
            (false, false) => message::read(&line),
        };
        for message in messages {
            match message {
                RpcMessage::Answer(id, answer) => pending.answer(id, answer),
                RpcMessage::Unasked(message) => {
                    // A proxy's client may take long to reply, and the server's answers must be read meanwhile.
                    if let Some((reply, outbox)) = listener.hear(message).map(|reply| (reply, outbox.clone()))
                    {
                        tokio::spawn(async move { outbox.send((None, format!("{}\n", reply.await))) });
                    }
                }
            }
        }
    }
    *pending.lock() = Requests { is_closed: true, ..Requests::default() };
}
