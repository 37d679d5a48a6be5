//! The proxy on standard input and output.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use plangate::Gate;
use plangate::session::Joining;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::mpsc;
use tokio_util::task::TaskTracker;

use super::{Client, ClientMessage, Hub, Outgoing, Proxy};
use crate::Stop;
use crate::problem::{Problem, Result};
use crate::process::log;
use crate::service::SweepScope;

const LONGEST_MESSAGE: usize = 16 << 20;
/// How long calls in flight have to finish after the client disconnects.
const GRACE: Duration = Duration::from_secs(10);

/// The configuration of a stdio proxy.
#[derive(Clone, Debug)]
pub struct ProxySettings {
    /// The session to join. If `agent` is `None`, the name that the client reports is used.
    pub joining: Joining,
    /// How long a held call waits for a person.
    pub wait: Duration,
}

struct Connection {
    gate: Gate,
    settings: ProxySettings,
    hub: Arc<Hub>,
    client: Client,
    /// Created on the first request, which supplies the agent's name.
    proxy: Option<Arc<Proxy>>,
    tasks: TaskTracker,
}

/// Serves the gate's tools to one client over stdio, until it disconnects or a signal arrives.
pub fn proxy_stdio(gate: Gate, settings: ProxySettings) -> Result<()> {
    // This opens nothing. It only rejects an invalid name early, before a client is waiting for an answer.
    gate.join(settings.joining.clone())?;
    gate.send_messages()?;
    let (runtime, stop) =
        (tokio::runtime::Builder::new_current_thread().enable_all().build()?, Stop::default());
    stop.on_signals(&runtime)?;
    let ((outbox, outgoing), is_present) = (mpsc::unbounded_channel(), Arc::new(AtomicBool::new(true)));
    let (hub, present) = (Arc::new(Hub::default()), Arc::clone(&is_present));
    gate.toolbox()?.serve(Arc::clone(&hub) as _);
    let client =
        Client { name: String::new(), outbox, is_present: Arc::new(move || present.load(Ordering::Relaxed)) };
    let mut connection = Connection { gate, settings, hub, client, proxy: None, tasks: TaskTracker::new() };
    let ended = runtime.block_on(async {
        let (input, output) = streams()?;
        let writer = tokio::spawn(write(output, outgoing));
        let read = tokio::select! {
            read = connection.read(input) => read,
            () = stop.requested() => Ok(()),
        };
        is_present.store(false, Ordering::Relaxed);
        connection.finish(writer, &stop).await.and(read)
    });
    runtime.shutdown_background();
    ended
}

impl Connection {
    async fn read(&mut self, input: impl AsyncRead + Unpin) -> Result<()> {
        let (mut input, mut line, mut is_skipping) =
            (BufReader::with_capacity(64 << 10, input), Vec::new(), false);
        loop {
            line.clear();
            if (&mut input).take(LONGEST_MESSAGE as u64 + 1).read_until(b'\n', &mut line).await? == 0 {
                return Ok(());
            }
            let is_cut = line.len() > LONGEST_MESSAGE && !line.ends_with(b"\n");
            match (std::mem::replace(&mut is_skipping, is_cut), is_cut) {
                (true, _) => {}
                (false, true) => self.take(ClientMessage::too_large())?,
                (false, false) if line.trim_ascii().is_empty() => {}
                (false, false) => self.take(ClientMessage::read(&line))?,
            }
        }
    }

    fn take(&mut self, message: ClientMessage) -> Result<()> {
        match (message, self.proxy.clone()) {
            (ClientMessage::Garbled(line), _) => {
                _ = self.client.outbox.send(Outgoing { line, receipt: None })
            }
            (ClientMessage::Reply(reply), _) => self.hub.replied(reply),
            (ClientMessage::Notification(method, message), Some(proxy)) => {
                proxy
                    .hear(&method, message, "")
                    .into_iter()
                    .for_each(|passing| _ = self.tasks.spawn(passing));
            }
            (ClientMessage::Notification(..), None) => {}
            (ClientMessage::Request(request), Some(proxy)) => {
                _ = self.tasks.spawn(proxy.take(request, self.client.clone()))
            }
            // Clients send this first to learn whether they can skip the handshake.
            (ClientMessage::Request(request), None) if request.method == "server/discover" => {
                let line = request.answered(&super::error(super::METHOD_NOT_FOUND, "Method not found"));
                let _ = self.client.outbox.send(Outgoing { line, receipt: None });
            }
            (ClientMessage::Request(request), None) => {
                let proxy = self.join(&request.params, request.method == "initialize")?;
                self.tasks.spawn(proxy.take(request, self.client.clone()));
            }
        }
        Ok(())
    }

    fn join(&mut self, greeting: &Value, has_handshake: bool) -> Result<Arc<Proxy>> {
        let ProxySettings { mut joining, wait } = self.settings.clone();
        let own = greeting["clientInfo"]["name"]
            .as_str()
            .filter(|name| (1..=100).contains(&name.len()))
            .unwrap_or("agent");
        joining.agent = Some(format!("{}{}", SweepScope::STDIO, joining.agent.as_deref().unwrap_or(own)));
        let session = self.gate.join(joining)?;
        self.hub.set_own_client(self.client.clone(), session.clone(), &greeting["capabilities"]);
        if !has_handshake {
            self.hub.open();
        }
        let proxy = Proxy::new(session, Arc::clone(&self.hub), wait);
        // Open the store in parallel with starting the servers.
        let opening = proxy.session.clone();
        tokio::task::spawn_blocking(move || opening.open().inspect_err(|error| log(&error.to_string())));
        let warning = Arc::clone(&proxy);
        tokio::spawn(async move { warning.warn().await });
        Ok(Arc::clone(self.proxy.insert(proxy)))
    }

    /// Lets calls in flight finish and be answered, and then shuts down the servers.
    async fn finish(&self, writer: tokio::task::JoinHandle<()>, stop: &Stop) -> Result<()> {
        self.hub.close();
        self.tasks.close();
        let drained = async {
            self.tasks.wait().await;
            let _ = self.client.outbox.send(Outgoing { line: String::new(), receipt: None });
            let _ = writer.await;
        };
        tokio::select! {
            _ = tokio::time::timeout(GRACE, drained) => {}
            () = stop.requested() => {}
        }
        let Some(proxy) = &self.proxy else { return Ok(()) };
        let (flushed, missing) = (proxy.session.flush(), proxy.missing());
        self.gate.toolbox()?.close().await;
        match missing {
            Some(missing) if self.gate.policy().mcp_servers.len() == 1 => Err(Problem::internal(missing)),
            _ => Ok(flushed?),
        }
    }
}

impl Proxy {
    /// Logs the servers that are down or, if all are up, the names in the policy that match nothing.
    async fn warn(&self) {
        let _ = self.servers().await;
        match (self.missing(), self.gate.live_checker()) {
            (Some(missing), _) => log(&missing),
            (None, Ok(checker)) => {
                checker.stray_names().iter().for_each(|warning| log(&format!("warning: {warning}")))
            }
            (None, Err(error)) => log(&error.to_string()),
        }
    }
}

/// Writes outgoing messages until it receives an empty line or the output closes.
async fn write(mut output: impl AsyncWrite + Unpin, mut outgoing: mpsc::UnboundedReceiver<Outgoing>) {
    while let Some(Outgoing { mut line, receipt }) =
        outgoing.recv().await.filter(|message| !message.line.is_empty())
    {
        line.push('\n');
        if output.write_all(line.as_bytes()).await.is_err() || output.flush().await.is_err() {
            return;
        }
        receipt.into_iter().for_each(super::Receipt::delivered);
    }
}

type Streams = (Box<dyn AsyncRead + Unpin>, Box<dyn AsyncWrite + Unpin + Send>);

/// Opens stdin and stdout as non-blocking streams where possible. tokio's own versions go through another thread, which
/// would cost more than all the rest of the proxy's work on a call.
#[cfg(unix)]
fn streams() -> std::io::Result<Streams> {
    use std::os::fd::{AsFd, OwnedFd};
    use tokio::net::UnixStream;
    use tokio::net::unix::pipe::{Receiver, Sender};

    let (input, output) =
        (|| std::io::stdin().as_fd().try_clone_to_owned(), || std::io::stdout().as_fd().try_clone_to_owned());
    // Node gives a child process sockets instead of pipes.
    let socket = |fd: OwnedFd| {
        let socket = std::os::unix::net::UnixStream::from(fd);
        socket
            .local_addr()
            .and_then(|_| socket.set_nonblocking(true))
            .and_then(|()| UnixStream::from_std(socket))
    };
    let reader: Box<dyn AsyncRead + Unpin> = match Receiver::from_owned_fd(input()?) {
        Ok(pipe) => Box::new(pipe),
        Err(_) if let Ok(socket) = socket(input()?) => Box::new(socket),
        Err(_) => Box::new(tokio::io::stdin()),
    };
    let writer: Box<dyn AsyncWrite + Unpin + Send> = match Sender::from_owned_fd(output()?) {
        Ok(pipe) => Box::new(pipe),
        Err(_) if let Ok(socket) = socket(output()?) => Box::new(socket),
        Err(_) => Box::new(tokio::io::stdout()),
    };
    Ok((reader, writer))
}

#[cfg(not(unix))]
fn streams() -> std::io::Result<Streams> {
    Ok((Box::new(tokio::io::stdin()), Box::new(tokio::io::stdout())))
}
