//! Runs one command to its end, and collects what it prints.

use std::io::{self, PipeReader, Read};
use std::path::Path;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

use tokio::process::{Child, Command};
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::GRACE;
use super::os::{Drain, ProcessGroup};
use crate::MAX_RESULT_BYTES;

/// A command that has started. Dropping it leaves the command to finish unobserved.
pub(crate) struct Running {
    child: Child,
    group: ProcessGroup,
    drain: Drain,
    output: Output,
}

pub(crate) struct Finished {
    pub(crate) end: End,
    pub(crate) stdout: Vec<u8>,
    pub(crate) stderr: Vec<u8>,
}

pub(crate) enum End {
    Exited(ExitStatus),
    TimedOut,
    TooLarge,
    /// It has passed a limit, which the text names.
    Stopped(&'static str),
    Lost(io::Error),
}

impl Running {
    pub(crate) fn start(mut command: Command, lock: Option<&Path>, turn: Option<&Path>) -> io::Result<Self> {
        let (stdout, stdout_writer) = io::pipe()?;
        let (stderr, stderr_writer) = io::pipe()?;
        let pipes = [stdout, stderr].map(Arc::new);
        let drain = Drain::start(pipes.clone(), turn)?;
        let output = Output::read(pipes)?;
        command.stdout(stdout_writer).stderr(stderr_writer);
        let (group, child) = ProcessGroup::start_lasting(command, lock)?;
        Ok(Self { child, group, drain, output })
    }

    pub(crate) fn id(&self) -> Option<u32> {
        self.child.id()
    }

    /// Waits for the command and collects its output. Stops it after `limit`, or when `excess` resolves with the name
    /// of an exceeded resource limit.
    pub(crate) async fn finish(
        mut self,
        limit: Duration,
        excess: impl Future<Output = &'static str>,
    ) -> Finished {
        let mut end = tokio::select! {
            ended = timeout(limit, self.wait()) => ended.unwrap_or(End::TimedOut),
            what = excess => End::Stopped(what),
        };
        if !matches!(end, End::Exited(_)) {
            self.end_group().await;
        }
        // A process left in the background may keep the pipes open for good.
        let patience = if self.drain.has_writers() { GRACE } else { Duration::MAX };
        match timeout(patience, self.output.collect()).await {
            Ok(Ok(())) => self.drain.dismiss().await,
            Ok(Err(TooLarge)) => end = End::TooLarge,
            Err(_) => {}
        }
        let [stdout, stderr] = self.output.bytes;
        Finished { end, stdout, stderr }
    }

    async fn wait(&mut self) -> End {
        tokio::select! {
            status = self.child.wait() => status.map_or_else(End::Lost, End::Exited),
            Err(TooLarge) = self.output.collect() => End::TooLarge,
        }
    }

    async fn end_group(&mut self) {
        self.group.ask_to_end();
        let _ = timeout(GRACE, self.child.wait()).await;
        self.group.kill();
        let _ = timeout(GRACE, self.child.wait()).await;
    }
}

struct TooLarge;

/// Stdout and stderr, in that order.
struct Output {
    chunks: mpsc::Receiver<(usize, Vec<u8>)>,
    bytes: [Vec<u8>; 2],
}

impl Output {
    /// Reads on threads: the drain shares these pipes, and needs them to block.
    fn read(pipes: [Arc<PipeReader>; 2]) -> io::Result<Self> {
        let (sender, chunks) = mpsc::channel(8);
        for (stream, pipe) in pipes.into_iter().enumerate() {
            let sender = sender.clone();
            std::thread::Builder::new().spawn(move || forward(&pipe, stream, &sender))?;
        }
        Ok(Self { chunks, bytes: Default::default() })
    }

    /// Collects until both pipes are closed. It can be cancelled and called again.
    async fn collect(&mut self) -> Result<(), TooLarge> {
        while self.bytes.iter().map(Vec::len).sum::<usize>() <= MAX_RESULT_BYTES {
            let Some((stream, chunk)) = self.chunks.recv().await else { return Ok(()) };
            self.bytes[stream].extend(chunk);
        }
        Err(TooLarge)
    }
}

fn forward(mut pipe: &PipeReader, stream: usize, sender: &mpsc::Sender<(usize, Vec<u8>)>) {
    let mut buffer = vec![0; 64 << 10];
    loop {
        match pipe.read(&mut buffer) {
            Ok(count @ 1..) if sender.blocking_send((stream, buffer[..count].to_vec())).is_ok() => {}
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            _ => return,
        }
    }
}
