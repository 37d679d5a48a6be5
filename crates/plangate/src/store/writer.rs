//! Group commit: the thread that finds the connection free writes every queued batch in one transaction.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use rusqlite::{Connection, TransactionBehavior};
use tokio::sync::oneshot;

use super::chain::Tip;
use super::{Batch, Fault, Store, migrate};
use crate::{Error, Result};

#[derive(Default)]
pub(super) struct Writer {
    queue: Mutex<Queue>,
    /// Signalled after each commit.
    committed: Condvar,
}

#[derive(Default)]
struct Queue {
    waiting: Vec<(Batch, oneshot::Sender<Result<()>>)>,
    connection: Option<Open>,
    is_writing: bool,
    /// Whether a blocking task has been spawned to drain the queue for async callers.
    has_helper: bool,
}

struct Open {
    connection: Connection,
    /// Whether the connection is set to `fsync` each commit.
    syncs: bool,
}

impl Store {
    /// Commits the batch. Returns once it is synced to disk or, if it needs no sync, would survive a process crash.
    pub(crate) fn append(&self, batch: Batch) -> Result<()> {
        self.append_all([batch])
    }

    /// Writes the batches in one commit.
    pub(crate) fn append_all(&self, batches: impl IntoIterator<Item = Batch>) -> Result<()> {
        let (mut queue, mut answers) = (self.queue(), Vec::new());
        for batch in batches {
            let (answer, answered) = oneshot::channel();
            queue.waiting.push((batch, answer));
            answers.push(answered);
        }
        for mut answered in answers {
            loop {
                match answered.try_recv() {
                    Ok(stored) => break stored?,
                    Err(oneshot::error::TryRecvError::Empty) => queue = self.write_or_wait(queue),
                    Err(oneshot::error::TryRecvError::Closed) => return Err(self.lost()),
                }
            }
        }
        Ok(())
    }

    /// Like [`Self::append`], but async: the commit runs on a blocking task.
    pub(crate) async fn append_shared(&self, batch: Batch) -> Result<()> {
        let (answer, answered) = oneshot::channel();
        let needs_helper = {
            let mut queue = self.queue();
            queue.waiting.push((batch, answer));
            !std::mem::replace(&mut queue.has_helper, true)
        };
        if needs_helper {
            let store = self.clone();
            tokio::task::spawn_blocking(move || store.drain());
        }
        answered.await.unwrap_or_else(|_| Err(self.lost()))
    }

    fn drain(&self) {
        let mut queue = self.queue();
        while !queue.waiting.is_empty() {
            queue = self.write_or_wait(queue);
        }
        queue.has_helper = false;
    }

    fn write_or_wait<'a>(&'a self, mut queue: MutexGuard<'a, Queue>) -> MutexGuard<'a, Queue> {
        if queue.is_writing {
            return self.0.writer.committed.wait(queue).unwrap_or_else(PoisonError::into_inner);
        }
        queue.is_writing = true;
        let (waiting, mut connection) = (std::mem::take(&mut queue.waiting), queue.connection.take());
        drop(queue);

        let (batches, answers): (Vec<_>, Vec<_>) = waiting.into_iter().unzip();
        let written = self.write(&mut connection, &batches);

        let mut queue = self.queue();
        (queue.connection, queue.is_writing) = (connection, false);
        for (place, answer) in answers.into_iter().enumerate() {
            // Sending fails if the waiting run was dropped, which is harmless.
            let _ = answer.send(match &written {
                Ok(written) if written[place] => Ok(()),
                Ok(_) => Err(Error::Conflict(batches[place].run.clone())),
                Err(fault) => Err(self.explain(fault)),
            });
        }
        self.0.writer.committed.notify_all();
        queue
    }

    /// Commits the batches. Returns true for each that was written, and false for each that had a conflict.
    fn write(&self, connection: &mut Option<Open>, batches: &[Batch]) -> Result<Vec<bool>, Fault> {
        let is_first = connection.is_none();
        let connect = || self.connect().map(|connection| Open { connection, syncs: true });
        let mut open = connection.take().map_or_else(connect, Ok)?;
        let written = commit(&mut open, is_first, batches);
        match written {
            Ok(_) => *connection = Some(open),
            // Discard a connection after an error, since one that was opened read-only would stay read-only.
            Err(_) => self.disconnect(open.connection),
        }
        // Check after the commit, because an intent counts only if it is in the file that a resume would open.
        self.check_presence().and(written)
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.0.writer.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn lost(&self) -> Error {
        Error::store(self.path(), "its writer has stopped")
    }
}

fn commit(open: &mut Open, is_first: bool, batches: &[Batch]) -> Result<Vec<bool>, Fault> {
    // The write-ahead log is sequential, so syncing a commit also makes every earlier commit durable.
    let syncs = batches.iter().any(|batch| batch.needs_sync);
    if std::mem::replace(&mut open.syncs, syncs) != syncs {
        open.connection.execute_batch(if syncs {
            "PRAGMA synchronous = FULL"
        } else {
            "PRAGMA synchronous = NORMAL"
        })?;
    }
    let transaction = open.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    if is_first {
        migrate::upgrade(&transaction)?;
    }
    let mut tip = Tip::of(&transaction)?;
    let written =
        batches.iter().map(|batch| batch.write(&transaction, &mut tip)).collect::<Result<_, _>>()?;
    transaction.commit()?;
    Ok(written)
}
