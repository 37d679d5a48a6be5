//! Telling others what became of runs: notifications and spans.
//!
//! A message is stored in the commit of the record that it tells of, so no crash loses it. A thread of its own sends
//! it, so no receiver can hold a run up.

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

/// A request: its URL, its headers and its body.
type Post = (String, Vec<(String, String)>, Vec<u8>);

/// Where messages go.
#[derive(Clone)]
pub(crate) struct Receiver {
    /// The same in every process that has this receiver.
    id: String,
    kind: Kind,
}

#[derive(Clone)]
enum Kind {
    Webhook(Webhook),
    Collector(Collector),
}

impl Receiver {
    /// The policy's webhooks, and the collector that the environment names.
    pub fn all_of(gate: &Gate) -> Vec<Self> {
        let named = |name: serde_json::Value, kind| Self { id: digest(&name)[..16].to_owned(), kind };
        // A new key or format must not strand the messages that wait.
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
    /// The messages that follow from the run's entries after the first `stored`.
    pub(crate) fn messages_on(&self, run: &History, stored: usize, masker: &Masker) -> Vec<Note> {
        let mut notes = Vec::new();
        let title = || match self.store().and_then(|store| store.masked_title(run.id())) {
            Ok(Some(stored)) => stored,
            Ok(None) if stored == 0 => {
                Listing::of(run.state()).title.map(|title| masker.text(&title).into_owned())
            }
            _ => None,
        };
        // A coding agent asks its user itself, and the hook does not live long enough to send anything.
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

    /// Has the messages in the store that are for this gate's receivers sent, in the background.
    ///
    /// Each commit does this. A process that serves for long also does it now and then, for those of others.
    #[doc(hidden)]
    pub fn send_messages(&self) -> Result<()> {
        for receiver in self.receivers() {
            courier::dispatch(self, receiver)?;
        }
        Ok(())
    }

    /// The right to be the one process that stays for this gate's messages, unless another has it. It ends with the file.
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
