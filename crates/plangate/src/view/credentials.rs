//! The credentials that a run has met, and the masks for each thing that is shown of it.

use std::sync::OnceLock;

use plangate_check::{Effect, Finding, MASK, Masker, absent_from, credentials_in, json, mask_by_position};
use plangate_machine::{Entry, Record, State, Submission, Terms, Then};
use serde_json::Value;

use super::History;
use crate::CallId;

/// The credentials that a run has met so far.
#[derive(Default)]
pub(crate) struct Credentials {
    /// Knows them all. It is for what tools say, in which any of them may be echoed.
    pub masker: Masker,
    returned: Vec<String>,
    /// Knows those that tools returned, unless the plan or its context supplied them.
    for_findings: OnceLock<Masker>,
    /// How many entries have been searched.
    read: usize,
}

impl Credentials {
    pub fn of(history: &History) -> Self {
        let mut credentials = Self::default();
        credentials.update(history);
        credentials
    }

    /// Catches up with the journal. Each entry is searched once, however often this is called.
    pub fn update(&mut self, history: &History) -> &Self {
        let (state, known) = (history.state(), self.returned.len());
        for entry in &history.entries[self.read..] {
            match &entry.record {
                Record::Submitted { submission, terms } => self.masker.learn(written(submission, terms)),
                Record::Reopened { terms: Some(terms), .. } => {
                    self.masker.learn(written(&state.submission, terms))
                }
                _ => self.returned.extend(returned(entry, state)),
            }
        }
        self.read = history.entries.len();
        if self.returned.len() > known {
            self.masker.learn(&self.returned[known..]);
            self.for_findings.take();
        }
        self
    }

    /// A finding as an approver sees it.
    pub fn finding(&self, state: &State, finding: &Finding) -> Finding {
        let mut finding = finding.clone();
        self.for_findings(state).finding(&mut finding);
        finding
    }

    /// What went wrong with a call. If it `is_ruling` of the second check, an approver may have to judge it.
    pub fn error(&self, state: &State, error: &str, is_ruling: bool) -> String {
        if is_ruling { self.for_findings(state).message(error) } else { self.masker.text(error).into_owned() }
    }

    fn for_findings(&self, state: &State) -> &Masker {
        self.for_findings.get_or_init(|| match &self.returned[..] {
            [] => Masker::default(),
            returned => {
                let supplied = json::to_line(&(&state.submission.plan, &state.submission.context));
                Masker::new(absent_from(returned.to_vec(), &supplied))
            }
        })
    }
}

/// The plan as an approver sees it.
pub(crate) fn shown_plan(submission: &Submission, terms: &Terms) -> Value {
    let mut plan = mask_by_position(&submission.plan);
    for pointer in terms.report.credential_pointers() {
        if let Some(credential) = plan.pointer_mut(pointer) {
            *credential = MASK.into();
        }
    }
    plan
}

/// The caller's context as an approver sees it.
pub(crate) fn shown_context(submission: &Submission) -> Value {
    mask_by_position(&submission.context.clone().into())
}

/// A title or a description as an approver sees it.
pub(crate) fn shown_prose(text: &Value) -> Option<String> {
    mask_by_position(text).as_str().map(str::to_owned)
}

/// The credentials that are written in a plan and its context.
fn written(submission: &Submission, terms: &Terms) -> Vec<String> {
    let mut found = credentials_in(&submission.plan, &Effect::default());
    found.extend(credentials_in(&submission.context.clone().into(), &Effect::default()));
    for (step, preview) in submission.plan["steps"].as_array().into_iter().flatten().zip(&terms.previews) {
        let undo = preview.undo.as_ref().map(|undo| (&step["undo"], undo));
        for (call, shown) in undo.into_iter().chain([(step, &preview.call)]) {
            masked_in_preview(&call["parameters"], &shown.parameters, submission, &mut found);
        }
    }
    found
}

/// The policy and the catalog name some credentials that no key does, and only the previews record that.
fn masked_in_preview(written: &Value, shown: &Value, submission: &Submission, found: &mut Vec<String>) {
    match written {
        Value::Array(items) => {
            let pairs = items.iter().zip(shown.as_array().into_iter().flatten());
            pairs.for_each(|(item, shown)| masked_in_preview(item, shown, submission, found));
        }
        Value::Object(entries) => {
            entries.iter().for_each(|(key, item)| masked_in_preview(item, &shown[key], submission, found));
        }
        _ if shown != MASK || written == MASK => {}
        Value::String(text) => match plangate_check::context_reference(text) {
            Some((key, pointer)) => {
                let values =
                    submission.context.get(key).into_iter().chain([&submission.plan["context"][key]]);
                found.extend(values.filter_map(|value| Some(value.pointer(&pointer)?.as_str()?.to_owned())));
            }
            None => found.extend((!text.contains("{{") && !text.contains("${")).then(|| text.clone())),
        },
        number => found.push(number.to_string()),
    }
}

fn returned(entry: &Entry, state: &State) -> Vec<String> {
    let (call, has_failed) = match &entry.record {
        Record::Seeded { step, .. } => (CallId { step: *step, undo: false }, false),
        Record::Ended { call, then, unknown, .. } => (*call, *then != Then::Done && !unknown),
        Record::Resolved { call, .. } => (*call, false),
        _ => return Vec::new(),
    };
    // A tool that hands out credentials has handed out none if it failed, and its complaint must stay readable.
    let effect = state.terms.call(call).filter(|_| !has_failed).map(|call| call.effect).unwrap_or_default();
    entry.result.as_ref().map(|output| credentials_in(&output.value, &effect)).unwrap_or_default()
}
