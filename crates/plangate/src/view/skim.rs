//! Loads a run for display only, truncating large results to save memory.

use std::sync::Arc;

use plangate_check::{Effect, credentials_in};
use plangate_machine::{Entry, Record};
use serde_json::Value;

use super::{History, fits};
use crate::{Gate, Result};

/// How much of a result is kept. It is far more than is displayed, so that truncation cannot split a secret in the
/// displayed part, which the masker would then miss.
const KEPT_BYTES: usize = 64 << 10;

impl Gate {
    /// Like [`Self::open`], but keeps only the first 64 KiB of each call's result.
    #[doc(hidden)]
    pub fn skim(&self, run: &str) -> Result<History> {
        let store = self.store()?;
        let id = store.find(run)?;
        History::replay(store.load_with(&id, 0, &abridge)?.entries)
            .map_err(|refusal| store.damaged_run(&id, refusal))
    }
}

fn abridge(entry: &mut Entry, earlier: &[Entry]) {
    let is_outcome = matches!(entry.record, Record::Ended { .. });
    let Some(output) = entry.result.as_mut().filter(|output| is_outcome && !fits(&output.value, KEPT_BYTES))
    else {
        return;
    };
    // If a tool returns credentials, its whole result is masked wherever it appears, so nothing can be truncated.
    let gives_credentials = |entry: &Entry| match &entry.record {
        Record::Submitted { terms, .. } | Record::Reopened { terms: Some(terms), .. } => {
            let mut calls = terms.outline.steps.iter().flat_map(|step| step.undo.iter().chain([&step.call]));
            calls.any(|call| call.effect.returns_credentials)
        }
        _ => false,
    };
    if !earlier.iter().any(gives_credentials) {
        let output = Arc::make_mut(output);
        output.credentials.extend(credentials_in(&output.value, &Effect::default()));
        (output.value, output.relayed) = (start_of(&output.value, &mut { KEPT_BYTES }), None);
    }
}

/// Returns the start of `value` that fits in `room` bytes, and subtracts its size from `room`.
fn start_of(value: &Value, room: &mut usize) -> Value {
    *room = room.saturating_sub(size_of::<Value>());
    match value {
        Value::String(text) => {
            let kept = &text[..text.floor_char_boundary(*room)];
            *room -= kept.len();
            kept.into()
        }
        Value::Array(items) => {
            items.iter().map_while(|item| (*room > 0).then(|| start_of(item, room))).collect()
        }
        Value::Object(entries) => entries
            .iter()
            .map_while(|(key, item)| (*room > 0).then(|| (key.clone(), start_of(item, room))))
            .collect(),
        scalar => scalar.clone(),
    }
}
