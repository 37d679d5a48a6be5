//! Keeps an edited plan from making again a call that an unfinished run has made.
//!
//! Runs are compared call by call, so no change to the rest of the plan hides a repeat. A call whose values are all
//! known is caught when its plan is handed in. One that waits for a result is caught by its second check.

use std::collections::{HashMap, HashSet};

use plangate_check::{EffectKind, Severity, fill_results, mask_by_position, numbers};
use plangate_machine::{State, Terms};
use serde_json::{Value, json};

use crate::digest::hash;
use crate::{CallId, Error, Finding, Proposal, Result, Run, RunStatus, now};

/// How long an unfinished run's calls are held against other runs, in milliseconds.
pub const REPEAT_WINDOW: u64 = 24 * 60 * 60 * 1000;

/// Stands for a tool with its parameters, whichever plan or step calls it.
pub type CallKey = u64;

/// The calls of unfinished runs, each with the id of a run that made it.
#[derive(Default)]
pub(crate) struct Repeats(HashMap<CallKey, String>);

impl Proposal {
    /// The plan's calls that are not safe to repeat, as far as they are known before the run.
    pub fn call_keys(&self) -> impl Iterator<Item = CallKey> {
        unrepeatable(&self.terms).map(|step| planned_key(&self.terms, step))
    }

    /// Refuses the plan if it would repeat a call of `earlier`, an unfinished run.
    pub fn refuse_repeat_of(&self, earlier: &State) -> Result<()> {
        let made: HashSet<_> = made_calls(earlier, false).into_iter().collect();
        let repeated =
            unrepeatable(&self.terms).filter(|&step| made.contains(&planned_key(&self.terms, step)));
        let steps: Vec<_> = repeated.map(|step| self.terms.steps[step].id.clone()).collect();
        if steps.is_empty() {
            return Ok(());
        }
        Err(Error::Unfinished { run_id: earlier.submission.run_id.clone(), status: earlier.status, steps })
    }

    /// What the unfinished runs of other plans have called in the last day.
    ///
    /// For a run that is `resumed` after it stopped, completed runs since then count too: one may have done the rest of its job.
    pub(crate) fn repeats(&self, resumed: Option<&State>) -> Result<Repeats> {
        let mut repeats = Repeats::default();
        let Some(store) = self.gate.store().ok().filter(|_| unrepeatable(&self.terms).next().is_some())
        else {
            return Ok(repeats);
        };
        let has_outward_call = unrepeatable(&self.terms).any(|step| is_outward(&self.terms, step));
        let day_ago = now().saturating_sub(REPEAT_WINDOW);
        let mut runs = store.calls_since(day_ago, &self.plan_digest)?;
        if let Some(run) = resumed.filter(|_| has_outward_call) {
            runs.extend(store.calls_completed_after(&run.submission.run_id, day_ago, &self.plan_digest)?);
        }
        for (id, keys) in runs {
            let keys = match keys {
                Some(keys) => keys,
                None => match store.is_locked(&id) {
                    true if !has_outward_call => continue,
                    is_driven => made_calls(Run::load(&self.gate, id.clone())?.state(), is_driven),
                },
            };
            repeats.0.extend(keys.into_iter().map(|key| (key, id.clone())));
        }
        Ok(repeats)
    }
}

impl Repeats {
    /// A run that has made one of the proposal's calls.
    pub fn run_before(&self, proposal: &Proposal) -> Option<&String> {
        (!self.0.is_empty()).then(|| proposal.call_keys().find_map(|key| self.0.get(&key)))?
    }

    /// The warning for a call that another run has made.
    pub fn warning(&self, run: &State, call: CallId) -> Option<Finding> {
        if self.0.is_empty() || call.undo || !is_unrepeatable(&run.terms, call.step) {
            return None;
        }
        let earlier = self.0.get(&real_key(run, call.step))?;
        Some(Finding {
            rule: "repeated_call".to_owned(),
            severity: Severity::High,
            category: "safety".to_owned(),
            step_id: Some(run.terms.steps[call.step].id.clone()),
            message: "Another run has already made this call".to_owned(),
            detail: format!("Run {earlier} called the same tool with the same values"),
            help: "Count the step as failed and run the plan without it, or accept this warning to make the call again".to_owned(),
            path: format!("/steps/{}", call.step),
            ..Finding::default()
        })
    }
}

/// The calls of a run that are not safe to repeat, and whose effects may stand.
///
/// Runs often share a command, such as a build. So of one that is completed or `is_driven`, only what leaves the
/// system counts.
pub fn made_calls(run: &State, is_driven: bool) -> Vec<CallKey> {
    let counts_all = !is_driven && run.status != RunStatus::Completed;
    let counts = |&step: &usize| run.may_stand(step) && (counts_all || is_outward(&run.terms, step));
    let steps = unrepeatable(&run.terms).filter(counts);
    let mut keys: Vec<_> =
        steps.flat_map(|step| [planned_key(&run.terms, step), real_key(run, step)]).collect();
    keys.dedup();
    keys
}

fn unrepeatable(terms: &Terms) -> impl Iterator<Item = usize> {
    (0..terms.steps.len()).filter(|&step| is_unrepeatable(terms, step))
}

fn is_unrepeatable(terms: &Terms, step: usize) -> bool {
    let effect = terms.outline.steps[step].call.effect;
    !effect.safe_to_repeat && effect.kind != EffectKind::Read
}

fn is_outward(terms: &Terms, step: usize) -> bool {
    let effect = terms.outline.steps[step].call.effect;
    effect.moves_money || effect.sends_data
}

/// A call that uses results is the same as one that uses them alike, from the same calls.
fn planned_key(terms: &Terms, step: usize) -> CallKey {
    let (parameters, sources) =
        (&terms.previews[step].call.parameters, &terms.outline.steps[step].call.results);
    if sources.is_empty() {
        return key(terms, step, parameters);
    }
    let sources: Vec<_> = sources.iter().map(|&source| &terms.previews[source].call).collect();
    key(terms, step, &json!([parameters, sources]))
}

fn real_key(run: &State, step: usize) -> CallKey {
    let (terms, written) = (&run.terms, &run.terms.previews[step].call.parameters);
    let sources = &terms.outline.steps[step].call.results;
    let result_of = |id: &str| {
        let source = *sources.iter().find(|&&source| terms.steps[source].id == id)?;
        Some(&run.steps[source].result.as_ref()?.value)
    };
    match fill_results(written, &result_of) {
        // A fresh login's token makes it no other call.
        Ok(filled) if filled != *written => key(terms, step, &mask_by_position(&numbers::shown(&filled))),
        _ => planned_key(terms, step),
    }
}

fn key(terms: &Terms, step: usize, parameters: &Value) -> CallKey {
    let tool = terms.steps[step].listed_as.as_ref().unwrap_or(&terms.previews[step].call.tool);
    // Runs of several folders can share a store, and a command does another thing in each.
    let is_local = terms.steps[step].files.is_some() || tool == "shell.run";
    let place = if is_local { terms.cwd.as_os_str().as_encoded_bytes() } else { b"" };
    let digest =
        hash(&[tool.as_bytes(), b"\n", place, b"\n", spelt_alike(parameters).to_string().as_bytes()]);
    CallKey::from_be_bytes(*digest.first_chunk().expect("a digest is longer than a key"))
}

/// Sorts keys, and makes one value of `400`, `400.0` and `"400.00"`.
fn spelt_alike(value: &Value) -> Value {
    let is_decimal =
        |text: &str| text.contains('.') && text.bytes().filter(|byte| !byte.is_ascii_digit()).count() == 1;
    let trimmed = |text: &str| match is_decimal(text) {
        true => text.trim_end_matches('0').trim_end_matches('.').into(),
        false => text.into(),
    };
    match value {
        Value::Array(items) => items.iter().map(spelt_alike).collect(),
        Value::Object(entries) => {
            let mut sorted: serde_json::Map<_, _> =
                entries.iter().map(|(key, item)| (key.clone(), spelt_alike(item))).collect();
            sorted.sort_keys();
            sorted.into()
        }
        Value::Number(number) => trimmed(&number.to_string()),
        Value::String(text) => trimmed(text),
        other => other.clone(),
    }
}
