//! Where values come from: secrets and outsiders' text, followed field by field from step to step.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::CallFacts;
use super::effect::Credentials;
use super::role::{self, Role, Sensitivity};
use super::tables::Class;
use super::words::Name;
use crate::graph::Target;
use crate::resolve::Splice;
use crate::{json, secrets};

/// What is known of a value from where it comes from.
#[derive(Clone, Debug, Default)]
pub(crate) struct Labels {
    pub sensitive: Option<Sensitive>,
    /// The step that fetched text which outsiders wrote.
    pub untrusted: Option<usize>,
    /// Whether a tool's result is in it.
    pub from_result: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Sensitive {
    pub kind: Sensitivity,
    pub source: Source,
}

/// Where sensitive data enters the plan.
#[derive(Clone, Debug)]
pub(crate) enum Source {
    Result(usize),
    /// A step, and a pointer into its parameters.
    Parameter(usize, Arc<str>),
    /// A reference to a secret or the context, as it is written.
    Outside(Arc<str>),
}

/// All that later steps need to know of a step.
#[derive(Debug, Default)]
pub(crate) struct Flow {
    credentials: Credentials,
    returns_untrusted: bool,
    /// Whether even the ids in its result are an outsider's choice.
    is_web: bool,
    guarded: Vec<String>,
    /// What its inputs pass on to its result.
    passed: Labels,
    /// The parameters that have labels, by pointer. Kept only if another step quotes them.
    parameters: BTreeMap<String, Labels>,
}

impl Labels {
    pub fn add(&mut self, other: &Self) {
        self.add_sensitive(other.sensitive.clone());
        self.untrusted = self.untrusted.or(other.untrusted);
        self.from_result |= other.from_result;
    }

    fn add_sensitive(&mut self, other: Option<Sensitive>) {
        self.sensitive = self.sensitive.take().into_iter().chain(other).min_by_key(|label| label.kind);
    }

    /// The labels of the value that `splice` brings.
    pub fn of(splice: &Splice<'_>, flows: &[Flow]) -> Self {
        let last_name = splice.keys.filter(|key| !is_index(key)).last().map(Name::of);
        let mut labels = match splice.target {
            Target::Result(step) => flows[step].result(step, splice, last_name),
            Target::Parameters(step) => {
                flows[step].parameter(&splice.keys.fold(String::new(), |above, key| json::child(&above, key)))
            }
            _ => Self::default(),
        };
        let kind = match splice.target {
            Target::Secret => Some(last_name.and_then(role::sensitivity).unwrap_or(Sensitivity::Credential)),
            Target::Result(_) => {
                last_name.and_then(role::sensitivity).or_else(|| sensitivity_inside(splice, false))
            }
            Target::Context => {
                last_name.and_then(role::sensitivity).or_else(|| sensitivity_inside(splice, true))
            }
            _ => None,
        };
        labels.add_sensitive(kind.map(|kind| {
            let source = if let Target::Result(step) = splice.target {
                Source::Result(step)
            } else {
                Source::Outside(splice.text.into())
            };
            Sensitive { kind, source }
        }));
        labels
    }
}

impl Flow {
    pub fn of(call: &CallFacts<'_>, is_quoted: bool) -> Self {
        let mut passed = Labels::default();
        for (index, slot) in call.fields.slots.iter().enumerate() {
            let mut labels = call.labels_of(index);
            // Used where it belongs, a secret does not come back in the result.
            if slot.role == Role::Credential
                || role::sensitivity(slot.name).is_some()
                || call.uses_secrets_properly(index)
            {
                labels.sensitive = None;
            }
            passed.add(&labels);
        }
        Self {
            credentials: call.credentials,
            returns_untrusted: call.effect.returns_untrusted,
            is_web: !call.urls.is_empty() || call.tool.words().is(Class::Web),
            guarded: call.tool.setting(|policy| Some(policy.sensitive_fields.clone())).unwrap_or_default(),
            passed,
            parameters: if is_quoted { labelled_parameters(call) } else { BTreeMap::new() },
        }
    }

    fn result(&self, step: usize, splice: &Splice<'_>, last_name: Option<Name>) -> Labels {
        let is_harmless = last_name.is_some_and(|name| {
            name.last.is(Class::Harmless) && !name.any.is_any(&[Class::Credential, Class::SecretKey])
                || name.first.is(Class::Harmless) && name.last.is(Class::Readable)
        });
        let is_assigned = !self.is_web
            && last_name.is_some_and(|name| name.words == 1 && name.last.is_any(&[Class::Id, Class::Number]));
        let own = match self.credentials {
            Credentials::All if !is_harmless => Some(Sensitivity::Credential),
            Credentials::Named
                if last_name.is_none_or(|name| {
                    name.first.is(Class::SecretKey) && !name.first.is(Class::Person)
                        || name.last.is_any(&[Class::Value, Class::Content])
                }) =>
            {
                Some(Sensitivity::Credential)
            }
            _ => self.guards(splice).then_some(Sensitivity::Guarded),
        };
        let mut labels = Labels {
            sensitive: self.passed.sensitive.clone().filter(|_| !is_harmless),
            untrusted: (self.returns_untrusted && !is_assigned).then_some(step).or(self.passed.untrusted),
            from_result: true,
        };
        labels.add_sensitive(own.map(|kind| Sensitive { kind, source: Source::Result(step) }));
        labels
    }

    /// Whether the reference names one of the policy's `sensitive_fields`, or something that holds one.
    fn guards(&self, splice: &Splice<'_>) -> bool {
        self.guarded.iter().any(|field| {
            let own_key = field.rsplit('.').next().unwrap_or(field);
            let names = splice.keys.filter(|key| !is_index(key));
            let is_above = names
                .clone()
                .zip(field.split('.').chain(std::iter::repeat("")))
                .all(|(key, wanted)| key == wanted);
            is_above
                || names.clone().any(|key| key.eq_ignore_ascii_case(own_key))
                || splice.value.as_ref().is_ok_and(|value| holds_key(value, own_key))
        })
    }

    fn parameter(&self, pointer: &str) -> Labels {
        let mut labels = Labels::default();
        let below = self.parameters.range(format!("{pointer}/")..format!("{pointer}0"));
        let above = pointer.match_indices('/').map(|(at, _)| &pointer[..at]).chain([pointer]);
        for found in above.filter_map(|above| self.parameters.get(above)).chain(below.map(|(_, found)| found))
        {
            labels.add(found);
        }
        labels
    }
}

fn labelled_parameters(call: &CallFacts<'_>) -> BTreeMap<String, Labels> {
    let mut labelled = BTreeMap::new();
    let inherited: Vec<Labels> = (0..call.fields.slots.len()).map(|index| call.labels_of(index)).collect();
    for field in &call.fields.all {
        let by_name = match field.role {
            Role::Credential => Some(Sensitivity::Credential),
            _ => role::sensitivity(field.name).filter(|kind| *kind != Sensitivity::Credential),
        };
        let own = by_name
            .filter(|_| !field.value.is_boolean())
            .or_else(|| secrets::sensitivity(field.value.as_str()?, true));
        if own.is_some() || field.template.is_some() {
            let pointer = call.fields.pointer(field.place);
            let source = Source::Parameter(call.id.step, pointer.as_str().into());
            let mut labels =
                Labels { sensitive: own.map(|kind| Sensitive { kind, source }), ..Labels::default() };
            labels.add(field.template.map_or(&Labels::default(), |index| &inherited[index]));
            labelled.insert(pointer, labels);
        }
    }
    labelled
}

/// What a known value holds, by the keys inside it and the form of its strings.
fn sensitivity_inside(splice: &Splice<'_>, numbers_count: bool) -> Option<Sensitivity> {
    let mut worst = None;
    json::scalars("", splice.value.as_ref().ok()?, &mut |key, value| {
        let Some(text) = value.as_str().filter(|text| !secrets::is_placeholder(text)) else { return };
        let found = role::sensitivity(Name::of(key)).or_else(|| secrets::sensitivity(text, numbers_count));
        worst = worst.into_iter().chain(found).min();
    });
    worst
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

fn is_index(key: &str) -> bool {
    key.bytes().all(|byte| byte.is_ascii_digit())
}
