//! Reports runs to other systems, as webhook notifications and OpenTelemetry spans.
//!
//! A message is committed together with the record that it reports, so a crash cannot lose it. A separate thread sends
//! it, so a slow receiver cannot delay a run.

mod courier;
mod notification;
mod otlp;
mod spans;

use std::fs::File;

use plangate_check::{Masker, Webhook};

pub use courier::{Unsent, finish_sending};
pub(crate) use spans::{is_traceparent, traceparent_for};

use self::spans::Collector;
use crate::digest::digest;
use crate::store::Note;
use crate::{Gate, History, Listing, Result};

/// An HTTP POST request: its URL, headers and body.
type Post = (String, Vec<(String, String)>, Vec<u8>);

/// A destination for messages: a webhook or a span collector.
#[derive(Clone)]
pub(crate) struct Receiver {
    /// The receiver's key in the outbox, which is the same in every process.
    id: String,
    kind: Kind,
}

#[derive(Clone)]
enum Kind {
    Webhook(Webhook),
    Collector(Collector),
}

impl Receiver {
    /// Returns the policy's webhooks, and the span collector if the environment configures one.
    pub fn all_of(gate: &Gate) -> Vec<Self> {
        let named = |name: serde_json::Value, kind| Self { id: digest(&name)[..16].to_owned(), kind };
        // Identify a webhook by its URL, so that changing its secret or format does not strand queued messages.
        let all = &gate.policy().notify;
        let webhooks = all.iter().enumerate().map(|(place, hook)| {
            let twins = all[..place].iter().filter(|earlier| earlier.url == hook.url).count();
            named(serde_json::json!([hook.url, twins]), Kind::Webhook(hook.clone()))
        });
        webhooks
            .chain(
                Collector::from_environment().map(|own| named(own.url.as_str().into(), Kind::Collector(own))),
            )
            .collect()
    }
}

impl Gate {
    /// Returns the notes that queue a message for each event in the run's entries after the first `stored`.
    pub(crate) fn messages_on(&self, run: &History, stored: usize, masker: &Masker) -> Vec<Note> {
        let mut notes = Vec::new();
        let title = || match self.store().and_then(|store| store.masked_title(run.id())) {
            Ok(Some(stored)) => stored,
            Ok(None) if stored == 0 => {
                Listing::of(run.state()).title.map(|title| masker.text(&title).into_owned())
            }
            _ => None,
        };
        // Skip hosted calls: the coding agent prompts its user itself, and the hook exits before it could send.
        for receiver in self.receivers().iter().filter(|_| !run.state().is_hosted()) {
            let bodies = match &receiver.kind {
                Kind::Webhook(webhook) => Vec::from_iter(notification::of(self, webhook, run, stored, title)),
                Kind::Collector(_) => spans::of(run, stored, title),
            };
            notes.extend(bodies.into_iter().map(|body| Note::Outgoing {
                receiver: receiver.id.clone(),
                at: run.state().updated_at,
                body,
            }));
        }
        notes
    }

    /// Starts sending the stored messages for this gate's receivers, in the background.
    ///
    /// Each commit calls this. A long-running server also calls it periodically, for messages left by other processes.
    #[doc(hidden)]
    pub fn send_messages(&self) -> Result<()> {
        for receiver in self.receivers() {
            courier::dispatch(self, receiver)?;
        }
        Ok(())
    }

    /// Takes the lock that lets only one process stay alive to send this gate's messages. Returns `None` if another
    /// process holds it. Closing the file releases the lock.
    #[doc(hidden)]
    pub fn claim_sending(&self) -> Result<Option<File>> {
        let ids = Vec::from_iter(self.receivers().iter().map(|receiver| &receiver.id));
        self.store()?.claim_outbox(&digest(&serde_json::json!(ids))[..16])
    }

    pub(crate) fn exports_spans(&self) -> bool {
        self.receivers().iter().any(|receiver| matches!(receiver.kind, Kind::Collector(_)))
            && self.store().is_ok()
    }
}
