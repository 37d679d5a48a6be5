//! Tracks, field by field, the sensitive and untrusted data that a step passes to later steps.

use std::collections::BTreeMap;

use serde_json::Value;

use super::TracedCall;
use super::labels::{Labels, PartRead, SensitiveSource, field_keys};
use crate::ParameterRole;
use crate::base::effect::CredentialShare;
use crate::base::key::{self, Sensitivity};
use crate::base::secrets;
use crate::base::tables::Class;
use crate::base::words::Name;
use crate::facts::field::Field;

/// The summary of a step from which its result and parameters are labelled.
#[derive(Clone, Debug, Default)]
pub(crate) struct Flow {
    pub(super) credentials: CredentialShare,
    /// Set if the tool looks up a card or identity number.
    pub(super) looks_up: Option<Sensitivity>,
    returns_untrusted: bool,
    /// Whether the result comes from the web, where even ids are untrusted.
    is_web: bool,
    /// The policy's `sensitive_fields`.
    guarded: Vec<String>,
    /// The labels that the result inherits from the step's inputs.
    passed: Labels,
    /// The parameters that have labels, by pointer. Kept only if another step quotes them.
    parameters: BTreeMap<String, Labels>,
}

impl Flow {
    pub fn of(call: &TracedCall<'_>) -> Self {
        let is_quoted = call.of.graph.nodes[call.id.step].is_quoted && !call.id.undo;
        Self {
            credentials: call.credentials,
            looks_up: call.tool.guess.looks_up(),
            returns_untrusted: call.effect.returns_untrusted,
            is_web: !call.urls.is_empty() || call.tool.says(Class::Web),
            guarded: call.tool.setting(|policy| Some(policy.sensitive_fields.clone())).unwrap_or_default(),
            passed: passed_on(call),
            parameters: if is_quoted { labelled_parameters(call) } else { BTreeMap::new() },
        }
    }

    /// Adds the labels of files that the step has read.
    pub(super) fn take_in(&mut self, read: &Labels) {
        self.passed.add(read);
    }

    /// Whether the result is untrusted, either directly or through the step's inputs and files.
    pub(super) fn is_untrusted(&self) -> bool {
        self.returns_untrusted || self.passed.untrusted.is_some()
    }

    /// Whether the result is sensitive regardless of its content.
    pub(super) fn is_sensitive(&self) -> bool {
        self.credentials == CredentialShare::All || self.looks_up.is_some() || self.passed.sensitive.is_some()
    }

    /// Whether the policy's `sensitive_fields` name this key.
    pub(super) fn guards(&self, key: &str) -> bool {
        self.guarded
            .iter()
            .any(|path| path.rsplit('.').next().is_some_and(|own| own.eq_ignore_ascii_case(key)))
    }

    /// Stops treating the result as sensitive because of its tool. A failed call returned no secret, and its error
    /// message must stay readable.
    pub(super) fn clear_tool_sensitivity(&mut self) {
        (self.credentials, self.looks_up) = (CredentialShare::None, None);
    }

    /// Returns the labels of one `field` of the result, or of the whole result. `step` is this flow's own step.
    pub(super) fn result(&self, step: usize, read: PartRead<'_>, field: Option<Name>) -> Labels {
        let is_untrusted = self.returns_untrusted && !field.is_some_and(|field| self.assigns(field));
        let inherited = Labels {
            sensitive: self.passed.sensitive.clone().filter(|_| !field.is_some_and(key::is_harmless)),
            untrusted: is_untrusted.then_some(step).or(self.passed.untrusted),
            from_result: true,
        };
        inherited.with(self.own_sensitivity(read, field), || SensitiveSource::Result(step))
    }

    /// Returns the labels of the parameter at `pointer`, including those of its descendants and ancestors.
    pub(super) fn parameter(&self, pointer: &str) -> Labels {
        let above = pointer.match_indices('/').map(|(at, _)| &pointer[..at]).chain([pointer]);
        // `0` is the character after `/`.
        let below =
            self.parameters.range(format!("{pointer}/")..format!("{pointer}0")).map(|(_, found)| found);
        let mut labels = Labels::default();
        above.filter_map(|above| self.parameters.get(above)).chain(below).for_each(|found| labels.add(found));
        labels
    }

    /// Whether the system assigns this field, rather than the text's author: a ticket's `id`, an issue's `number`.
    fn assigns(&self, field: Name) -> bool {
        !self.is_web && (field.is_just(Class::Id) || field.is_just(Class::Number))
    }

    fn own_sensitivity(&self, read: PartRead<'_>, field: Option<Name>) -> Option<Sensitivity> {
        let is_the_answer = field.is_none_or(|field| field.is_just(Class::Payload));
        let is_credential = match self.credentials {
            CredentialShare::All => !field.is_some_and(key::is_harmless),
            CredentialShare::Named => {
                is_the_answer || field.is_some_and(|field| field.starts_with(Class::Session))
            }
            CredentialShare::None => false,
        };
        if is_credential {
            Some(Sensitivity::Credential)
        } else if self.guarded.iter().any(|path| reaches(read, path)) {
            Some(Sensitivity::Guarded)
        } else {
            self.looks_up.filter(|_| is_the_answer || field.is_some_and(|field| field.is_just(Class::Number)))
        }
    }
}

fn passed_on(call: &TracedCall<'_>) -> Labels {
    let mut passed = Labels::default();
    for index in 0..call.templates.len() {
        let mut labels = call.labels_of(index);
        labels.sensitive.take_if(|_| call.uses_up_secrets(index));
        passed.add(&labels);
    }
    passed
}

fn labelled_parameters(call: &TracedCall<'_>) -> BTreeMap<String, Labels> {
    let inherited: Vec<Labels> = (0..call.templates.len()).map(|index| call.labels_of(index)).collect();
    let labelled = |field: &Field<'_>| {
        let kind = sensitivity(field);
        if kind.is_none() && field.template.is_none() {
            return None;
        }
        let pointer = call.fields.pointer(field.place);
        let mut labels = Labels::default()
            .with(kind, || SensitiveSource::Parameter(call.id.step, pointer.as_str().into()));
        if let Some(index) = field.template {
            labels.add(&inherited[index]);
        }
        Some((pointer, labels))
    };
    call.fields.all.iter().filter_map(labelled).collect()
}

/// Infers a parameter's sensitivity from its role, name or value. A credential-like name counts only if the role
/// agrees.
fn sensitivity(field: &Field<'_>) -> Option<Sensitivity> {
    let by_name = match field.role {
        ParameterRole::Credential => Some(Sensitivity::Credential),
        _ => key::sensitivity(field.name).filter(|kind| *kind != Sensitivity::Credential),
    };
    by_name
        .filter(|_| !field.value.is_boolean())
        .or_else(|| secrets::sensitivity(field.value.as_str()?, true))
}

/// Whether the reference reads the field at the dotted `path`, or a value that contains it.
fn reaches(read: PartRead<'_>, path: &str) -> bool {
    let own_key = path.rsplit('.').next().unwrap_or(path);
    let mut steps = path.split('.');
    field_keys(read).all(|key| steps.next() == Some(key))
        || field_keys(read).any(|key| key.eq_ignore_ascii_case(own_key))
        || read.value.is_some_and(|value| holds_key(value, own_key))
}

fn holds_key(value: &Value, wanted: &str) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| holds_key(item, wanted)),
        Value::Object(entries) => {
            entries.iter().any(|(key, item)| key.eq_ignore_ascii_case(wanted) || holds_key(item, wanted))
        }
        _ => false,
    }
}
