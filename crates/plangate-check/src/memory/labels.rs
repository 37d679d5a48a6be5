//! Taint labels: whether a value is sensitive or untrusted, based on where it comes from.

use std::sync::Arc;

use serde_json::Value;

use super::flow::Flow;
use super::values::holds_secret;
use super::{Memory, Past};
use crate::base::expression::InputRead as Part;
use crate::base::key::{self, Sensitivity};
use crate::base::reference::PathKeys;
use crate::base::secrets;
use crate::base::words::Name;
use crate::facts::PlanFacts;
use crate::facts::compute::Clause;
use crate::facts::resolve::Splice;
use crate::read::graph::Referent;
use crate::{Known, json};

#[derive(Clone, Debug, Default)]
pub(crate) struct Labels {
    pub sensitive: Option<Sensitive>,
    /// The step that fetched the untrusted text, if the value contains any.
    pub untrusted: Option<usize>,
    /// Whether the value includes part of a tool's result.
    pub from_result: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Sensitive {
    pub kind: Sensitivity,
    pub source: SensitiveSource,
}

/// Where sensitive data enters the plan.
#[derive(Clone, Debug)]
pub(crate) enum SensitiveSource {
    Result(usize),
    /// A step, and a pointer into its parameters.
    Parameter(usize, Arc<str>),
    /// A reference to a secret or the context, as it is written.
    Outside(Arc<str>),
}

/// The part of a reference's target that is read.
#[derive(Clone, Copy)]
pub(super) struct PartRead<'a> {
    target: Referent,
    pub keys: PathKeys<'a>,
    text: &'a str,
    pub value: Option<&'a Value>,
}

/// Where a loop's items come from.
#[derive(Clone, Debug, Default)]
pub(crate) struct ListOrigin {
    /// The result or context value that the items are taken from unchanged, as a target and a path. Each field of an
    /// item then keeps the labels that it has there.
    pub source: Option<(Referent, String)>,
    /// The labels of the list's other inputs, which apply to every item.
    pub shared: Labels,
}

/// Computes the labels of one step's references.
#[derive(Clone, Copy)]
pub(crate) struct Tracer<'a> {
    pub memory: &'a Memory,
    pub facts: PlanFacts<'a>,
    pub past: Past<'a>,
    pub step: usize,
}

impl<'a> Tracer<'a> {
    /// Returns the labels of the value of `splice`. An expression has the labels of everything that it reads.
    pub fn labels_of(self, splice: &Splice<'_>) -> Labels {
        match &splice.computed {
            None => self.of_read(PartRead::of(splice)),
            Some(computed) => {
                let mut labels = self.of_inputs(splice);
                // Harmless inputs can be joined or decoded into a sensitive value, so check the output too.
                let step = computed.1.iter().find_map(|input| {
                    if let Referent::Result(step) = input.target { Some(step) } else { None }
                });
                if let (None, Ok(value)) = (&labels.sensitive, &splice.value) {
                    let source = step.or(self.facts.graph.nodes[self.step].of_loop).unwrap_or(self.step);
                    labels.sensitive = self.memory.recognise(value, source, self.facts.run);
                    labels = labels.with(sensitivity_inside(PartRead::of(splice), false), || {
                        SensitiveSource::Outside(splice.text.into())
                    });
                }
                labels
            }
        }
    }

    pub fn origin_of(self, list: &Clause<'_>) -> ListOrigin {
        let is_followed =
            |splice: &&Splice<'_>| matches!(splice.target, Referent::Result(_) | Referent::Context);
        let is_whole = self.facts.plan.steps[list.step].for_each().is_some_and(Value::is_string);
        let found = list.splices.first().filter(|_| is_whole).and_then(|splice| match &splice.computed {
            None => Some((Some(splice).filter(is_followed)?, "", Labels::default())),
            Some(computed) => {
                let (expression, inputs) = &**computed;
                let source = expression.source.as_ref()?;
                let input = Some(&inputs[source.input]).filter(is_followed)?;
                Some((input, source.path.as_str(), self.of_parts(expression.reads.iter(), inputs)))
            }
        });
        let Some((input, below, shared)) = found else {
            let mut shared = Labels::default();
            list.splices.iter().for_each(|splice| shared.add(&self.of_inputs(splice)));
            return ListOrigin { source: None, shared };
        };
        ListOrigin { source: Some((input.target, format!("{}[0]{below}", input.keys.as_str()))), shared }
    }

    /// If `splice` refers to a result, directly or through a loop's item, returns the step and the path into it.
    pub fn result_field(self, splice: &Splice<'_>) -> Option<(usize, String)> {
        let (target, above) = match splice.target {
            Referent::Item => self.list()?.source.as_ref().map(|(target, path)| (*target, path.as_str()))?,
            target => (target, ""),
        };
        if let Referent::Result(step) = target {
            Some((step, format!("{above}{}", splice.keys.as_str())))
        } else {
            None
        }
    }

    fn list(self) -> Option<&'a ListOrigin> {
        self.memory.lists.get(&self.facts.graph.nodes[self.step].of_loop?)
    }

    /// Returns the labels of the inputs of `splice`, ignoring the value computed from them.
    fn of_inputs(self, splice: &Splice<'_>) -> Labels {
        let Some((expression, inputs)) = splice.computed.as_deref() else { return self.labels_of(splice) };
        let by_name = |path: &String| key::sensitivity(path.split('.').map(Name::of).reduce(key::nested)?);
        self.of_parts(expression.all_reads(), inputs)
            .with(expression.fields.iter().filter_map(by_name).min(), || {
                SensitiveSource::Outside(splice.text.into())
            })
    }

    fn of_parts<'p>(self, parts: impl Iterator<Item = &'p Part>, inputs: &[Splice<'_>]) -> Labels {
        let mut labels = Labels::default();
        for part in parts {
            let whole = PartRead::of(&inputs[part.input]);
            // Parameter labels are keyed by JSON pointer, and a path through a list is not one, so use the whole.
            if part.path.is_empty() && !part.is_counted || matches!(whole.target, Referent::Parameters(_)) {
                labels.add(&self.of_read(whole));
                continue;
            }
            let (path, value) = (
                format!("{}{}", whole.keys.as_str(), part.path),
                whole.value.map(|value| part.part_of(value)),
            );
            labels.add(&self.of_read(PartRead { keys: PathKeys::of(&path), value: value.as_ref(), ..whole }));
        }
        labels
    }

    fn of_read(self, read: PartRead<'_>) -> Labels {
        let field = field_keys(read).map(Name::of).reduce(key::nested);
        let by_name = field.and_then(key::sensitivity);
        let outside = || SensitiveSource::Outside(read.text.into());
        let unseen = Flow::default();
        let flow = |step: usize| self.memory.flows.get(step).unwrap_or(&unseen);
        let as_written =
            || Labels::default().with(by_name.or_else(|| sensitivity_inside(read, true)), outside);
        match read.target {
            Referent::Result(step) => {
                let mut labels = Labels { from_result: true, ..Labels::default() };
                self.issuers(step, read)
                    .for_each(|giver| labels.add(&flow(giver).result(giver, read, field)));
                labels = labels.with(by_name.or_else(|| sensitivity_inside(read, false)), || {
                    SensitiveSource::Result(step)
                });
                if let (None, Some(value)) = (&labels.sensitive, read.value) {
                    labels.sensitive = self.memory.recognise(value, step, self.facts.run);
                }
                labels
            }
            Referent::Parameters(step) => flow(step).parameter(&read.keys.pointer()),
            Referent::Secret => {
                let giver = self
                    .past
                    .session
                    .and_then(|session| session.issuers({ read.keys }.next()?).first().copied());
                let source = || giver.map_or_else(outside, SensitiveSource::Result);
                Labels::default().with(by_name.or(Some(Sensitivity::Credential)), source)
            }
            Referent::Context => as_written(),
            Referent::Item => {
                let origin = self.list();
                let mut labels = match origin.and_then(|origin| origin.source.as_ref()) {
                    Some((target, path)) => self.of_read(PartRead {
                        target: *target,
                        keys: PathKeys::of(&format!("{path}{}", read.keys.as_str())),
                        ..read
                    }),
                    None => {
                        let owner = self.facts.graph.nodes[self.step].of_loop.unwrap_or(self.step);
                        let mut labels = as_written();
                        labels.add_sensitive(
                            read.value.and_then(|value| self.memory.recognise(value, owner, self.facts.run)),
                        );
                        labels
                    }
                };
                origin.iter().for_each(|origin| labels.add(&origin.shared));
                labels
            }
            Referent::Status(_) | Referent::Computed | Referent::NoSuchStep => Labels::default(),
        }
    }

    /// The steps whose results a read of `step` may reach: `step` itself or, for a loop, its calls.
    fn issuers(self, step: usize, read: PartRead<'_>) -> impl Iterator<Item = usize> {
        let graph = self.facts.graph;
        let found = graph.loops.get(&step);
        let named = field_keys(read).next().and_then(|id| graph.index_from(step, id));
        let only =
            named.filter(|named| *named != step && found.is_some_and(|found| found.body.contains(named)));
        let calls = found.map_or(step..step + 1, |found| found.calls());
        calls.filter(move |call| only.is_none_or(|only| graph.nodes[*call].written == only))
    }
}

impl<'a> PartRead<'a> {
    fn of(splice: &'a Splice<'_>) -> Self {
        Self {
            target: splice.target,
            keys: splice.keys,
            text: splice.text,
            value: splice.value.as_ref().ok(),
        }
    }
}

impl Memory {
    /// Returns a label if `value`, from the result of `step`, contains a listed secret or a remembered sensitive value.
    pub(super) fn recognise(&self, value: &Value, step: usize, run: Option<&dyn Known>) -> Option<Sensitive> {
        let listed = Sensitive { kind: Sensitivity::Credential, source: SensitiveSource::Result(step) };
        run.is_some_and(|run| holds_secret(value, run)).then_some(listed).or_else(|| self.values.find(value))
    }
}

impl Labels {
    pub fn add(&mut self, other: &Self) {
        self.add_sensitive(other.sensitive.clone());
        self.untrusted = self.untrusted.or(other.untrusted);
        self.from_result |= other.from_result;
    }

    /// Adds a sensitive label of this `kind`, if it is `Some`.
    pub(super) fn with(
        mut self,
        kind: Option<Sensitivity>,
        source: impl FnOnce() -> SensitiveSource,
    ) -> Self {
        self.add_sensitive(kind.map(|kind| Sensitive { kind, source: source() }));
        self
    }

    fn add_sensitive(&mut self, other: Option<Sensitive>) {
        if other.as_ref().is_some_and(|other| self.sensitive.as_ref().is_none_or(|own| other.kind < own.kind))
        {
            self.sensitive = other;
        }
    }
}

/// The keys of a reference, without its indexes.
pub(super) fn field_keys(read: PartRead<'_>) -> impl Iterator<Item = &str> + Clone {
    read.keys.filter(|key| !key.bytes().all(|byte| byte.is_ascii_digit()))
}

/// Infers the sensitivity of a resolved value from its keys and the format of its strings.
fn sensitivity_inside(read: PartRead<'_>, numbers_count: bool) -> Option<Sensitivity> {
    let mut worst = None;
    json::scalars("", &crate::numbers::shown(read.value?), &mut |key, value| {
        let Some(text) = value.as_str().filter(|text| !secrets::is_placeholder(text)) else { return };
        let found = key::sensitivity(Name::of(key)).or_else(|| secrets::sensitivity(text, numbers_count));
        worst = worst.into_iter().chain(found).min();
    });
    worst
}
