//! Collects the credentials that appear in a run, and masks them in each view of it.

use std::sync::OnceLock;

use plangate_check::{
    Effect, Finding, MASK, Masker, absent_from, context_reference, credentials_in, json, mask_by_position,
};
use plangate_machine::{Entry, Output, Record, State, Submission, Terms, Then};
use serde_json::Value;

use super::{History, written_parameters};
use crate::CallId;

/// The credentials that have appeared in a run so far.
#[derive(Default)]
pub(crate) struct Credentials {
    /// Masks every known credential. Used for tool output, which may echo any of them.
    pub masker: Masker,
    returned: Vec<String>,
    /// Masks the credentials that tools returned, except those that also occur in the plan or its context.
    for_findings: OnceLock<Masker>,
    /// How many journal entries have been searched.
    read: usize,
}

impl Credentials {
    pub fn of(history: &History) -> Self {
        let mut credentials = Self::default();
        credentials.update(history);
        credentials
    }

    /// Collects the credentials in new journal entries. Each entry is searched only once.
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

    /// Masks a finding for an approver.
    pub fn finding(&self, state: &State, finding: &Finding) -> Finding {
        let mut finding = finding.clone();
        self.for_findings(state).finding(&mut finding);
        finding
    }

    /// Masks a call's error. A ruling of the second check (`is_ruling`) is masked like a finding, since an approver may
    /// have to judge it.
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

/// Returns the plan, masked for an approver.
pub(crate) fn shown_plan(submission: &Submission, terms: &Terms) -> Value {
    let mut plan = mask_by_position(&submission.plan);
    for pointer in terms.report.credential_pointers() {
        if let Some(credential) = plan.pointer_mut(pointer) {
            *credential = MASK.into();
        }
    }
    let masker = Masker::new(among_items(submission, terms));
    let steps = plan.get_mut("steps").and_then(Value::as_array_mut).into_iter().flatten();
    for list in steps.filter_map(|step| step.get_mut("for_each")).filter(|list| list.is_array()) {
        *list = masker.value(list);
    }
    plan
}

/// Returns the plan as it is signed. Each parameter that needs no filling in is masked exactly as in its preview.
///
/// The previews are stored, so a signature stays valid even if a later release detects credentials differently.
pub(crate) fn signed_plan(submission: &Submission, terms: &Terms) -> Value {
    let mut plan = shown_plan(submission, terms);
    each_previewed(submission, terms, &mut |pointer, written, shown| {
        let fills_in = |text: &str| {
            let is_computed = submission.has_expressions && text.contains("{{");
            is_computed
                || text.contains('{')
                    && ["context.", ".parameters", ".args"].iter().any(|part| text.contains(part))
        };
        if !written.as_str().is_some_and(fills_in)
            && let Some(signed) = plan.pointer_mut(pointer)
        {
            signed.clone_from(shown);
        }
    });
    plan
}

/// Returns the caller's context, masked for an approver.
pub(crate) fn shown_context(submission: &Submission) -> Value {
    mask_by_position(&submission.context.clone().into())
}

/// Returns a title or a description, masked for an approver.
pub(crate) fn shown_prose(text: &Value) -> Option<String> {
    mask_by_position(text).as_str().map(str::to_owned)
}

/// Returns the credentials that are written in a plan and its context.
fn written(submission: &Submission, terms: &Terms) -> Vec<String> {
    let mut found = credentials_in(&submission.plan, &Effect::default());
    found.extend(credentials_in(&submission.context.clone().into(), &Effect::default()));
    // Some credentials are marked by the policy or the catalog, not by their key. Only the previews record those.
    each_previewed(submission, terms, &mut |_, written, shown| match written {
        _ if shown != MASK || written == MASK => {}
        Value::String(text) => match context_reference(text) {
            Some((key, pointer)) => {
                let values =
                    submission.context.get(key).into_iter().chain([&submission.plan["context"][key]]);
                found.extend(values.filter_map(|value| Some(value.pointer(&pointer)?.as_str()?.to_owned())));
            }
            None => found.extend((!text.contains("{{") && !text.contains("${")).then(|| text.clone())),
        },
        number => found.push(number.to_string()),
    });
    found.extend(among_items(submission, terms));
    found
}

/// Returns the values in known loop lists that are credentials because they fill a credential parameter.
fn among_items(submission: &Submission, terms: &Terms) -> Vec<String> {
    let (outline, mut found) = (&terms.outline, Vec::new());
    for step in outline.unrolled().into_iter().flat_map(|(step, _)| outline.items(step).unwrap_or_default()) {
        let written = written_parameters(&submission.plan, &submission.context, outline, step);
        each_pair("", &written, &terms.previews[step].call.parameters, &mut |_, written, shown| {
            let text = json::as_text(written);
            if shown == MASK && written != MASK && !text.contains("{{") && !text.contains("${") {
                found.push(text.into_owned());
            }
        });
    }
    found
}

/// Visits each scalar in the plan's parameters, passing its pointer, its written value and its value in the preview.
fn each_previewed(submission: &Submission, terms: &Terms, visit: &mut impl FnMut(&str, &Value, &Value)) {
    let steps = submission.plan["steps"].as_array().into_iter().flatten();
    for (index, (step, preview)) in steps.zip(&terms.previews).enumerate() {
        let undo = preview.undo.as_ref().and_then(|undo| Some(("/undo", step.get("undo")?, undo)));
        for (part, call, shown) in undo.into_iter().chain([("", step, &preview.call)]) {
            let pointer = format!("/steps/{index}{part}/parameters");
            each_pair(&pointer, &call["parameters"], &shown.parameters, visit);
        }
    }
}

fn each_pair(pointer: &str, written: &Value, shown: &Value, visit: &mut impl FnMut(&str, &Value, &Value)) {
    let mut below = |key: &str, item: &Value, shown: Option<&Value>| {
        if let Some(shown) = shown {
            each_pair(&json::child(pointer, key), item, shown, visit);
        }
    };
    match written {
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(at, item)| below(&at.to_string(), item, shown.get(at)))
        }
        Value::Object(entries) => entries.iter().for_each(|(key, item)| below(key, item, shown.get(key))),
        Value::Null => {}
        scalar => visit(pointer, scalar, shown),
    }
}

fn returned(entry: &Entry, state: &State) -> Vec<String> {
    let (call, has_failed) = match &entry.record {
        Record::Seeded { step, .. } => (CallId { step: *step, undo: false }, false),
        Record::Ended { call, then, unknown, .. } => (*call, *then != Then::Done && !unknown),
        Record::Resolved { call, .. } => (*call, false),
        _ => return Vec::new(),
    };
    // A failed call issued no credentials, even if its tool normally does, and its error must stay readable.
    let effect = state.terms.call(call).filter(|_| !has_failed).map(|call| call.effect).unwrap_or_default();
    let held =
        |output: &Output| [credentials_in(&output.value, &effect), output.credentials.clone()].concat();
    entry.result.as_deref().map(held).unwrap_or_default()
}
