//! Computes the keys that decide whether two runs make the same call.

use plangate_check::{Effect, EffectKind, MASK, numbers};
use plangate_machine::{State, Terms};
use serde_json::{Value, json};

use crate::digest::hash;
use crate::view::{filled, whole_context, written_parameters};
use crate::{CallId, Context, Proposal};

/// A hash of a tool and its parameters, independent of the plan or step that makes the call.
pub type CallKey = u64;

/// The calls of a proposal or of a run.
#[derive(Clone, Copy)]
pub(super) struct Calls<'a> {
    terms: &'a Terms,
    plan: &'a Value,
    context: &'a Context,
}

impl<'a> Calls<'a> {
    pub fn of_proposal(proposal: &'a Proposal) -> Self {
        Self { terms: &proposal.terms, plan: &proposal.plan, context: &proposal.context }
    }

    pub fn of_run(run: &'a State) -> Self {
        Self { terms: &run.terms, plan: &run.submission.plan, context: &run.submission.context }
    }

    /// The steps whose calls another run must not repeat.
    pub fn unrepeatable(self) -> impl Iterator<Item = usize> {
        (0..self.terms.steps.len()).filter(move |&step| self.is_unrepeatable(step))
    }

    /// Whether another run must not repeat the step. That includes a payment marked safe to repeat, since it may rely
    /// on its idempotency key, and each run has different keys.
    pub fn is_unrepeatable(self, step: usize) -> bool {
        let effect = self.effect(step);
        effect.kind != EffectKind::Read
            && self.terms.outline.stands_for_calls(step)
            && (!effect.safe_to_repeat || effect.moves_money)
    }

    /// Whether the step pays or sends data.
    pub fn is_outward(self, step: usize) -> bool {
        self.effect(step).moves_money || self.effect(step).sends_data
    }

    /// The call's key as known before the run. If the call uses results, the key includes the calls that produce them.
    pub fn planned_key(self, step: usize) -> CallKey {
        let sources = &self.terms.outline.steps[step].call.results;
        if sources.is_empty() {
            return self.key(step, &self.parameters(step));
        }
        let source =
            |&source: &usize| json!([self.terms.previews[source].call.tool, self.parameters(source)]);
        self.key(step, &json!([self.parameters(step), Value::from_iter(sources.iter().map(source))]))
    }

    /// The call's key with its references resolved from `run`'s results.
    pub fn real_key(self, step: usize, run: &State) -> CallKey {
        let (written, call) = (self.parameters(step), CallId { step, undo: false });
        let context =
            if written.to_string().contains("context") { whole_context(run) } else { Context::new() };
        match filled(run, call, &written, &context, |step| Some(&run.steps[step].result.as_ref()?.value)) {
            Some(filled) if filled != written => self.key(step, &numbers::shown(&filled)),
            _ => self.planned_key(step),
        }
    }

    /// Whether the plan says enough about the call to identify it. False for a skipped step, and for a loop's call
    /// until the loop's list is known.
    pub fn is_planned(self, step: usize) -> bool {
        let outline = &self.terms.outline;
        let owner = outline.steps[step].in_loop.map_or(step, |place| place.owner);
        !self.terms.steps[step].is_skipped
            && self.plan["steps"][owner].get("for_each").is_none_or(|_| {
                outline.is_call(step)
                    && self.terms.previews[step] != self.terms.previews[outline.written(step)]
            })
    }

    fn effect(self, step: usize) -> Effect {
        self.terms.outline.steps[step].call.effect
    }

    fn parameters(self, step: usize) -> Value {
        self.unmasked(
            &self.terms.previews[step].call.parameters,
            &written_parameters(self.plan, self.context, &self.terms.outline, step),
        )
    }

    /// Replaces each masked value in the preview `shown` with what the plan has `written`. Otherwise, payments with two
    /// different cards would get the same key.
    fn unmasked(self, shown: &Value, written: &Value) -> Value {
        match (shown, written) {
            (Value::Object(entries), Value::Object(_)) => {
                entries.iter().map(|(key, item)| (key.clone(), self.unmasked(item, &written[key]))).collect()
            }
            (Value::Array(items), Value::Array(_)) => {
                items.iter().enumerate().map(|(place, item)| self.unmasked(item, &written[place])).collect()
            }
            (Value::String(text), _) if !text.contains(MASK) => shown.clone(),
            _ if shown == written || !shown.to_string().contains(MASK) => shown.clone(),
            _ => {
                let defaults = self.plan["context"].as_object().into_iter().flatten();
                let context =
                    self.context.iter().chain(defaults.filter(|(name, _)| !self.context.contains_key(*name)));
                let text = written.to_string();
                let used = context.filter(|(name, _)| text.contains(&format!("context.{name}")));
                std::iter::once(written).chain(used.map(|(_, value)| value)).cloned().collect()
            }
        }
    }

    fn key(self, step: usize, parameters: &Value) -> CallKey {
        let terms = self.terms;
        let tool = terms.steps[step].listed_as.as_ref().unwrap_or(&terms.previews[step].call.tool);
        // Runs in different folders can share a store, and the same command or path means something different in each.
        let is_local = tool.starts_with("fs.") || tool == "shell.run";
        let place = if is_local { terms.cwd.as_os_str().as_encoded_bytes() } else { b"" };
        let digest =
            hash(&[tool.as_bytes(), b"\n", place, b"\n", spelt_alike(parameters).to_string().as_bytes()]);
        CallKey::from_be_bytes(*digest.first_chunk().expect("a digest is longer than a key"))
    }
}

/// Normalises a value for comparison: sorts object keys, and makes `400`, `400.0` and `"400.00"` equal. Under a key
/// such as `version`, `"1.10"` stays distinct from `"1.1"`.
pub(crate) fn spelt_alike(value: &Value) -> Value {
    normalised("", value)
}

fn normalised(key: &str, value: &Value) -> Value {
    let is_decimal =
        |text: &str| text.contains('.') && text.bytes().filter(|byte| !byte.is_ascii_digit()).count() == 1;
    let trimmed = |text: &str| match is_decimal(text) {
        true => text.trim_end_matches('0').trim_end_matches('.').into(),
        false => text.into(),
    };
    match value {
        Value::Array(items) => items.iter().map(|item| normalised(key, item)).collect(),
        Value::Object(entries) => {
            let mut sorted: serde_json::Map<_, _> =
                entries.iter().map(|(key, item)| (key.clone(), normalised(key, item))).collect();
            sorted.sort_keys();
            sorted.into()
        }
        Value::Number(number) => trimmed(&number.to_string()),
        Value::String(text) if is_decimal(text) && !plangate_check::is_text_key(key) => trimmed(text),
        other => other.clone(),
    }
}
