//! What is known of a value from where it comes from.

use std::sync::Arc;

use serde_json::Value;

use super::flow::Flow;
use super::values::holds_secret;
use super::{Memory, Past};
use crate::Known;
use crate::base::key::{self, Sensitivity};
use crate::base::secrets;
use crate::base::words::Name;
use crate::facts::resolve::Splice;
use crate::json;
use crate::read::graph::Target;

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

impl Memory {
    /// The labels of the value that `splice` brings.
    pub(super) fn labels_of(&self, splice: &Splice<'_>, run: Option<&dyn Known>, past: Past<'_>) -> Labels {
        let field = field_keys(splice).map(Name::of).reduce(key::nested);
        let by_name = field.and_then(key::sensitivity);
        let outside = || Source::Outside(splice.text.into());
        let unseen = Flow::default();
        let flow = |step: usize| self.flows.get(step).unwrap_or(&unseen);
        match splice.target {
            Target::Result(step) => {
                let kind = by_name.or_else(|| sensitivity_inside(splice, false));
                let mut labels = flow(step).result(step, splice, field).with(kind, || Source::Result(step));
                if let (None, Ok(value)) = (&labels.sensitive, &splice.value) {
                    labels.sensitive = self.recognise(value, step, run);
                }
                labels
            }
            Target::Parameters(step) => {
                flow(step).parameter(&splice.keys.fold(String::new(), |above, key| json::child(&above, key)))
            }
            Target::Secret => {
                let giver =
                    past.session.and_then(|session| session.givers({ splice.keys }.next()?).first().copied());
                let source = || giver.map_or_else(outside, Source::Result);
                Labels::default().with(by_name.or(Some(Sensitivity::Credential)), source)
            }
            Target::Context => {
                Labels::default().with(by_name.or_else(|| sensitivity_inside(splice, true)), outside)
            }
            Target::NoSuchStep => Labels::default(),
        }
    }

    /// The label that `value`, from the result of `step`, has for holding a secret or what an earlier result held.
    pub(super) fn recognise(&self, value: &Value, step: usize, run: Option<&dyn Known>) -> Option<Sensitive> {
        let listed = Sensitive { kind: Sensitivity::Credential, source: Source::Result(step) };
        run.is_some_and(|run| holds_secret(value, run)).then_some(listed).or_else(|| self.values.find(value))
    }
}

impl Labels {
    pub fn add(&mut self, other: &Self) {
        self.add_sensitive(other.sensitive.clone());
        self.untrusted = self.untrusted.or(other.untrusted);
        self.from_result |= other.from_result;
    }

    /// These labels, and sensitive data of this `kind` if there is any.
    pub(super) fn with(mut self, kind: Option<Sensitivity>, source: impl FnOnce() -> Source) -> Self {
        self.add_sensitive(kind.map(|kind| Sensitive { kind, source: source() }));
        self
    }

    fn add_sensitive(&mut self, other: Option<Sensitive>) {
        self.sensitive = self.sensitive.take().into_iter().chain(other).min_by_key(|label| label.kind);
    }
}

/// The keys of a reference, without its indexes.
pub(super) fn field_keys<'a>(splice: &Splice<'a>) -> impl Iterator<Item = &'a str> + Clone {
    splice.keys.filter(|key| !key.bytes().all(|byte| byte.is_ascii_digit()))
}

/// What a known value holds, by the keys inside it and the form of its strings.
fn sensitivity_inside(splice: &Splice<'_>, numbers_count: bool) -> Option<Sensitivity> {
    let mut worst = None;
    json::scalars("", &crate::numbers::shown(splice.value.as_ref().ok()?), &mut |key, value| {
        let Some(text) = value.as_str().filter(|text| !secrets::is_placeholder(text)) else { return };
        let found = key::sensitivity(Name::of(key)).or_else(|| secrets::sensitivity(text, numbers_count));
        worst = worst.into_iter().chain(found).min();
    });
    worst
}
