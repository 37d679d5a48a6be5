//! The tokio loop around the pull API.

use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};

use super::Run;
use super::pull::POLL;
use crate::{Call, Outcome, Result, Start, Summary};

/// Whether a commit may block the thread (`Own`), or must yield to other tasks (`Shared`).
#[derive(Clone, Copy)]
enum Thread {
    Own,
    Shared,
}

impl Run {
    /// [Starts](Self::start) the run and [waits](Self::wait) until it stops.
    pub fn execute(&mut self, start: Start) -> Result<Summary> {
        self.start(start)?;
        self.wait()?;
        Ok(self.summary())
    }

    /// Makes a started run's calls until it stops, blocking the thread. Async code uses [`Self::drive`].
    pub fn wait(&mut self) -> Result<()> {
        self.gate.runtime()?.block_on(self.make_calls(Thread::Own))
    }

    /// Makes a started run's calls until it stops, on the caller's tokio runtime. Concurrent runs share transactions.
    pub async fn drive(&mut self) -> Result<()> {
        self.make_calls(Thread::Shared).await
    }

    async fn make_calls(&mut self, thread: Thread) -> Result<()> {
        let lock = self.drive.as_ref().and_then(|drive| drive.lock.clone());
        let mut under_way = FuturesUnordered::new();
        loop {
            let is_suspended = self.is_suspended() && self.cancelled_by().is_none();
            let due = match (if is_suspended { Ok(Vec::new()) } else { self.due_calls() }, thread) {
                (Ok(calls), Thread::Own) => self.commit().map(|()| calls),
                (Ok(calls), Thread::Shared) => self.commit_shared().await.map(|()| calls),
                (failed, _) => failed,
            };
            let Ok(calls) = due else {
                // Let the calls in flight finish. Their outcomes cannot be stored, but aborting them would do more
                // harm.
                while under_way.next().await.is_some() {}
                lock.iter().for_each(|lock| lock.hand_over());
                return due.map(drop);
            };
            if !self.is_running() {
                return Ok(());
            }
            if is_suspended && under_way.is_empty() {
                self.forget_unstored();
                lock.iter().for_each(|lock| lock.hand_over());
                return Ok(());
            }
            under_way.extend(calls.into_iter().map(perform));
            let mut ended = tokio::select! {
                biased;
                Some(ended) = under_way.next() => Some(ended),
                () = tokio::time::sleep(self.retry_in().unwrap_or(POLL)) => None,
            };
            while let Some((call, outcome)) = ended {
                self.complete(&call, outcome)?;
                ended = under_way.next().now_or_never().flatten();
            }
            tokio::task::coop::consume_budget().await;
        }
    }
}

async fn perform(call: Call) -> (Call, Outcome) {
    let outcome = call.perform().await;
    (call, outcome)
}
