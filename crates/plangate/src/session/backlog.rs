//! Stores plain read calls in the background after they are answered, so that a read does not wait for a commit.
//!
//! A read that could make a later verdict stricter is never queued here, so a kill loses only a few harmless reads.

use std::sync::{Arc, Condvar, Mutex, Once, PoisonError};
use std::time::Duration;

use super::lock;
use crate::{Result, Run, Store};

/// The pause after each commit, so that the reads that arrive meanwhile share the next one.
const PAUSE: Duration = Duration::from_millis(20);
/// The queue length at which the store has fallen behind, and the agent's next call waits for a flush.
const MOST_WAITING: usize = 512;

pub(super) struct Backlog {
    shared: Arc<Shared>,
    thread: Once,
}

struct Shared {
    store: Store,
    queue: Mutex<Queue>,
    has_news: Condvar,
    /// Held during a flush, so that later writes wait until the queued reads are stored.
    writing: Mutex<()>,
}

#[derive(Default)]
struct Queue {
    runs: Vec<Run>,
    is_asleep: bool,
    is_closed: bool,
    has_failed: bool,
}

impl Backlog {
    pub fn new(store: Store) -> Self {
        let (queue, has_news, writing) = Default::default();
        Self { shared: Arc::new(Shared { store, queue, has_news, writing }), thread: Once::new() }
    }

    pub fn push(&self, run: Run) {
        self.thread.call_once(|| {
            let shared = Arc::clone(&self.shared);
            // If spawning fails, the queue is still flushed when it is full, before a write, and on drop.
            let _ = std::thread::Builder::new().spawn(move || shared.keep_storing());
        });
        let mut queue = lock(&self.shared.queue);
        queue.runs.push(run);
        if queue.is_asleep {
            self.shared.has_news.notify_one();
        }
    }

    /// Flushes the queue if it is full or the last flush failed. Fails if the store cannot accept the reads.
    pub fn require_room(&self) -> Result<()> {
        let queue = lock(&self.shared.queue);
        let is_behind = queue.has_failed || queue.runs.len() >= MOST_WAITING;
        drop(queue);
        if is_behind { self.flush() } else { Ok(()) }
    }

    pub fn flush(&self) -> Result<()> {
        self.shared.flush()
    }
}

impl Drop for Backlog {
    fn drop(&mut self) {
        let _ = self.flush();
        lock(&self.shared.queue).is_closed = true;
        self.shared.has_news.notify_one();
    }
}

impl Shared {
    fn keep_storing(&self) {
        loop {
            let mut queue = lock(&self.queue);
            queue.is_asleep = true;
            let is_idle = |queue: &mut Queue| !queue.is_closed && (queue.runs.is_empty() || queue.has_failed);
            let mut queue = self.has_news.wait_while(queue, is_idle).unwrap_or_else(PoisonError::into_inner);
            queue.is_asleep = false;
            if queue.is_closed {
                return;
            }
            drop(queue);
            // Ignore an error here: the next call retries the flush and reports it.
            let _ = self.flush();
            std::thread::sleep(PAUSE);
        }
    }

    /// Stores the queued reads. On failure, they stay queued for the next attempt.
    fn flush(&self) -> Result<()> {
        let _writing = lock(&self.writing);
        let mut runs = std::mem::take(&mut lock(&self.queue).runs);
        if runs.is_empty() {
            return Ok(());
        }
        let batches = runs.iter_mut().map(|run| run.whole(&self.store)).collect::<Result<Vec<_>>>();
        let stored = batches.and_then(|batches| self.store.append_all(batches));
        runs.last().into_iter().for_each(Run::send_messages);
        let mut queue = lock(&self.queue);
        queue.has_failed = stored.is_err();
        if queue.has_failed {
            queue.runs.splice(..0, runs);
        }
        drop(queue);
        stored
    }
}
