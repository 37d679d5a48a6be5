//! The courier: a thread that sends one receiver's messages, oldest first, and retries until they are delivered.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use plangate_check::visible;
use tokio::runtime::Runtime;

use super::{Kind, Receiver, notification};
use crate::secrets::Secrets;
use crate::store::OutboxMessage;
use crate::time::now;
use crate::{Error, Gate, Result, Store};

const TIMEOUT: Duration = Duration::from_secs(10);
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);
/// The age in milliseconds after which a message is dropped the next time that sending it fails.
const OLDEST: u64 = 3 * 24 * 60 * 60 * 1000;
/// Spans are sent in batches of this size, after a wait of `SPAN_PAUSE`, so that a busy run makes few requests.
const SPANS_AT_ONCE: u32 = 512;
const SPAN_PAUSE: Duration = Duration::from_millis(50);

/// The state of each running courier thread, by store and receiver.
static COURIERS: Mutex<BTreeMap<Key, Standing>> = Mutex::new(BTreeMap::new());
static CHANGED: Condvar = Condvar::new();

type Key = (PathBuf, String);

struct Standing {
    has_news: bool,
    has_failed: bool,
    unsent: Unsent,
}

/// What another process needs in order to send the messages that this one could not.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unsent {
    /// The path of the store that holds the messages.
    pub store: PathBuf,
    /// The policy files that name the messages' receiver.
    pub policy_paths: Vec<PathBuf>,
}

struct Courier {
    store: Store,
    receiver: Receiver,
    secrets: Secrets,
}

/// Waits up to `patience` for this process's messages to be delivered, and returns the stores that still have some.
///
/// With `past_failures`, it keeps waiting through retries. Otherwise it stops waiting for a receiver after one failure.
pub fn finish_sending(patience: Duration, past_failures: bool) -> Vec<Unsent> {
    let is_busy =
        |all: &mut BTreeMap<Key, Standing>| all.values().any(|own| past_failures || !own.has_failed);
    let (all, _) =
        CHANGED.wait_timeout_while(couriers(), patience, is_busy).unwrap_or_else(PoisonError::into_inner);
    let mut unsent = Vec::from_iter(all.values().map(|own| own.unsent.clone()));
    unsent.dedup();
    unsent
}

pub(super) fn dispatch(gate: &Gate, receiver: &Receiver) -> Result<()> {
    let (store, mut all) = (gate.store()?, couriers());
    let key = (store.path().to_owned(), receiver.id.clone());
    if let Some(standing) = all.get_mut(&key) {
        standing.has_news = true;
    } else if !store.messages(&receiver.id, 0, 1)?.is_empty() {
        let courier = Courier { store: store.clone(), receiver: receiver.clone(), secrets: gate.secrets() };
        let unsent = Unsent { store: key.0.clone(), policy_paths: gate.setup().policy_paths.clone() };
        let own = key.clone();
        std::thread::Builder::new()
            .spawn(move || courier.work(&own))
            .map_err(Error::system("start a thread"))?;
        all.insert(key, Standing { has_news: false, has_failed: false, unsent });
    }
    Ok(())
}

fn couriers() -> MutexGuard<'static, BTreeMap<Key, Standing>> {
    COURIERS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Courier {
    fn work(self, key: &Key) {
        let (runtime, mut pause) =
            (tokio::runtime::Builder::new_current_thread().enable_all().build(), FIRST_PAUSE);
        loop {
            let failure = match &runtime {
                Ok(runtime) => self.send_all(runtime).unwrap_or_else(|error| Some(error.to_string())),
                Err(error) => Some(error.to_string()),
            };
            // A store that was deleted has nothing left to send.
            let failure = failure.filter(|_| self.store.path().exists());
            let mut all = couriers();
            let Some(standing) = all.get_mut(key) else { return };
            let had_news = std::mem::take(&mut standing.has_news);
            let is_first_failure = !std::mem::replace(&mut standing.has_failed, failure.is_some());
            if failure.is_none() && !had_news {
                all.remove(key);
                return CHANGED.notify_all();
            }
            if let Some(reason) = failure.as_ref().filter(|reason| is_first_failure && !reason.is_empty()) {
                let _ = writeln!(
                    std::io::stderr(),
                    "plangate: {} will be sent later: {}",
                    self.what(),
                    visible(reason)
                );
            }
            drop(all);
            CHANGED.notify_all();
            if failure.is_some() {
                std::thread::sleep(pause);
            }
            pause = if failure.is_some() { LONGEST_PAUSE.min(pause * 2) } else { FIRST_PAUSE };
        }
    }

    /// Sends the queued messages. If some remain, returns the reason, which is empty if another process is sending
    /// them.
    fn send_all(&self, runtime: &Runtime) -> Result<Option<String>> {
        let is_collector = matches!(self.receiver.kind, Kind::Collector(_));
        if is_collector {
            std::thread::sleep(SPAN_PAUSE);
        }
        let Some(_claim) = self.store.claim_outbox(&self.receiver.id)? else {
            return Ok(Some(String::new()));
        };
        let (mut after, mut failure) = (0, None);
        loop {
            let messages = self.store.messages(
                &self.receiver.id,
                after,
                if is_collector { SPANS_AT_ONCE } else { 1 },
            )?;
            let Some(last) = messages.last() else { return Ok(failure) };
            let status = self.request(&messages)?.and_then(|(url, headers, body)| {
                runtime.block_on(plangate_tools::post(&url, &headers, body, TIMEOUT))
            });
            after = last.id;
            match status {
                Ok(200..300) => self.store.drop_messages(&messages)?,
                Ok(400 | 413) if is_collector => self.store.drop_messages(&messages)?,
                _ if last.at + OLDEST < now() => self.store.drop_messages(&messages)?,
                // The receiver may be rejecting only this message, so go on to the next.
                Ok(status @ (400 | 413 | 422)) => {
                    failure = Some(format!("the receiver answered HTTP {status}"))
                }
                Ok(status) => return Ok(Some(format!("the receiver answered HTTP {status}"))),
                Err(reason) => return Ok(Some(reason)),
            }
        }
    }

    fn request(&self, messages: &[OutboxMessage]) -> Result<Result<super::Post, String>> {
        Ok(match &self.receiver.kind {
            Kind::Webhook(webhook) => {
                notification::request(webhook, &messages[0].body, self.store.page_url()?, &self.secrets)
            }
            Kind::Collector(collector) => Ok(collector.request(messages)),
        })
    }

    fn what(&self) -> &'static str {
        if matches!(self.receiver.kind, Kind::Webhook(_)) { "a notification" } else { "spans" }
    }
}
