//! Substitutes values for references, as far as the values are known.

use std::borrow::Cow;
use std::ops::Range;

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use crate::base::expression::Expression;
use crate::base::reference::{PathKeys, Reference};
use crate::base::text;
use crate::facts::UNKNOWN;
use crate::read::graph::{Graph, Referent};
use crate::{CallId, Context, Plan, Spending, json, limits, numbers};

/// The state of a run so far: results, statuses and secrets.
pub trait Known {
    /// The result of the step with this index, once it has completed.
    fn result(&self, step: usize) -> Option<&Value>;
    /// `completed`, `failed` or `skipped`, once the step has ended.
    fn status(&self, _step: usize) -> Option<&str> {
        None
    }
    /// The partial output of a failed step: a command's output, or the results of a loop's other items.
    fn output(&self, _step: usize) -> Option<&Value> {
        None
    }
    /// The items of the loop at this step, once it has begun.
    fn list(&self, _step: usize) -> Option<&[Value]> {
        None
    }
    /// Returns the reason if U+FFFD marks undecodable bytes in this field of a step's result, or anywhere in the result
    /// if `field` is `None`.
    fn undecodable(&self, _step: usize, _field: Option<&str>) -> Option<&str> {
        None
    }
    /// The value of a secret.
    fn secret(&self, name: &str) -> Option<&str>;
    /// Returns the ranges of `text` that contain a secret listed in the policy, in any spelling.
    fn secrets_in(&self, text: &str) -> Vec<Range<usize>>;
    /// Whether a failed step may still have had its effect.
    fn is_in_doubt(&self, _step: usize) -> bool {
        true
    }
    /// The usage of budgets that outlast the run, if a store records it.
    fn spending(&self) -> Option<&dyn Spending> {
        None
    }
}

/// A call's parameters with values in place of their references.
pub(crate) struct Resolved<'a> {
    pub value: Cow<'a, Value>,
    /// The parameters as the tool receives them. Set only if a number in them keeps its [spelling](numbers).
    pub spelled: Option<Value>,
    /// The strings that held references, in the order of the parameters.
    pub templates: Vec<Template<'a>>,
}

/// A string with references in it.
pub(crate) struct Template<'a> {
    pub written: &'a str,
    pub splices: Vec<Splice<'a>>,
}

/// One reference or expression, and the value that it resolved to.
pub(crate) struct Splice<'a> {
    pub reference: Reference<'a>,
    /// The reference as it is written.
    pub text: &'a str,
    pub target: Referent,
    /// The path below the target.
    pub keys: PathKeys<'a>,
    pub value: Result<Value, Unresolved>,
    /// For a valid expression, its parsed form and its resolved input references.
    pub computed: Option<Box<(&'a Expression, Vec<Splice<'a>>)>>,
}

/// Why a reference has no value.
#[derive(Clone)]
pub(crate) enum Unresolved {
    /// The value is not known until later in the run.
    NotYet,
    /// It is the result of a step that failed or was skipped.
    Absent,
    /// The reference can never resolve, for this reason.
    Broken(String),
    /// It is output that could not be decoded, for this reason. Passing it on would corrupt it.
    Undecodable(String),
}

/// What to substitute for a missing value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Filler {
    /// [`UNKNOWN`], for the rules.
    Mark,
    /// The reference as it is written, for people and Rego.
    Text,
}

/// Caches the resolved parameters of steps that others quote (`step.parameters`), so each is resolved once.
#[derive(Debug, Default)]
pub(crate) struct Quoted {
    parameters: HashMap<usize, Value>,
    with_gaps: HashSet<usize>,
    /// Bytes that quotes and context values have added so far.
    copied: usize,
}

impl Quoted {
    /// Resets the expansion limit. A run resolves a call again for each attempt, so there the limit is per call.
    pub fn renew_budget(&mut self) {
        self.copied = 0;
    }

    /// Whether `part` of the parameters of `step` still has an unresolved value.
    pub(super) fn is_open(&self, step: usize, part: &Value, filler: Filler) -> bool {
        self.with_gaps.contains(&step)
            && (holds_unknown(part) || filler == Filler::Text && part.to_string().contains('{'))
    }

    pub(super) fn require_room(&self) -> Result<(), Unresolved> {
        let reason = || Unresolved::Broken("references expand past the limit of 64 MiB".to_owned());
        (self.copied <= limits::PLAN_BYTES).then_some(()).ok_or_else(reason)
    }

    /// Counts a value against the expansion limit before it is substituted, and checks its depth.
    pub(super) fn admit(&mut self, value: &Value) -> Result<(), Unresolved> {
        self.require_room()?;
        let (bytes, depth) = measure(value);
        self.copied += bytes;
        (depth <= limits::NESTING)
            .then_some(())
            .ok_or_else(|| Unresolved::Broken(limits::TOO_DEEP.to_owned()))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Resolver<'a> {
    pub plan: &'a Plan,
    pub graph: &'a Graph,
    pub context: Option<&'a Context>,
    pub known: Option<&'a dyn Known>,
    pub filler: Filler,
}

impl<'a> Resolver<'a> {
    pub fn resolve(self, id: CallId, parameters: &'a Value, quoted: &mut Quoted) -> Resolved<'a> {
        if !self.graph.nodes[id.step].has_references {
            return Resolved { value: Cow::Borrowed(parameters), spelled: None, templates: Vec::new() };
        }
        if self.graph.nodes[id.step].quotes {
            self.resolve_quoted(id, quoted);
        }
        let mut templates = Vec::new();
        let value = self.fill(id, parameters, quoted, &mut templates);
        let (value, spelled) = numbers::with_shown(value);
        Resolved { value: Cow::Owned(value), spelled, templates }
    }

    /// Resolves `written`, the text of a `when` or a `for_each`, for the call `id`.
    pub fn resolve_whole(self, id: CallId, written: &'a str, quoted: &mut Quoted) -> Splice<'a> {
        if self.graph.nodes[id.step].quotes {
            self.resolve_quoted(id, quoted);
        }
        self.splice(id, written, self.graph.whole_reference(id, written), quoted)
    }

    /// Resolves every step that the call quotes, and those that they quote, without recursion.
    fn resolve_quoted(self, id: CallId, quoted: &mut Quoted) {
        let quotes_of = |id, waiting: &mut Vec<usize>| {
            self.graph.each_target(self.plan, id, &mut |target, _| {
                if let Referent::Parameters(step) = target {
                    waiting.push(step);
                }
            });
        };
        let (mut waiting, mut opened) = (Vec::new(), HashSet::default());
        quotes_of(id, &mut waiting);
        while let Some(step) = waiting.pop() {
            let (id, parameters) = (CallId { step, undo: false }, &self.plan.steps[step].call.parameters);
            if quoted.parameters.contains_key(&step) {
                continue;
            }
            if opened.insert(step) {
                waiting.push(step);
                quotes_of(id, &mut waiting);
            } else {
                let mut templates = Vec::new();
                let value = self.fill(id, parameters, quoted, &mut templates);
                if templates.iter().flat_map(|template| &template.splices).any(|splice| splice.value.is_err())
                {
                    quoted.with_gaps.insert(step);
                }
                quoted.parameters.insert(step, value);
            }
        }
    }

    fn fill(
        self,
        id: CallId,
        value: &'a Value,
        quoted: &mut Quoted,
        templates: &mut Vec<Template<'a>>,
    ) -> Value {
        match value {
            Value::Array(items) => items.iter().map(|item| self.fill(id, item, quoted, templates)).collect(),
            Value::Object(entries) => entries
                .iter()
                .map(|(key, item)| (key.clone(), self.fill(id, item, quoted, templates)))
                .collect(),
            Value::String(written) => {
                let splices: Vec<_> = self
                    .graph
                    .references(id, written)
                    .map(|found| self.splice(id, &written[found.range.clone()], found, quoted))
                    .collect();
                if splices.is_empty() {
                    return value.clone();
                }
                let template = Template { written, splices };
                let filled = match (template.whole().map(|splice| &splice.value), self.filler) {
                    (Some(Ok(value)), _) => value.clone(),
                    (_, Filler::Mark) => template.render(|_| true).into(),
                    (_, Filler::Text) => {
                        template.render_with(|splice| splice.as_text().unwrap_or(splice.text.into())).into()
                    }
                };
                templates.push(template);
                filled
            }
            scalar => scalar.clone(),
        }
    }

    pub(super) fn splice(
        self,
        id: CallId,
        text: &'a str,
        reference: Reference<'a>,
        quoted: &mut Quoted,
    ) -> Splice<'a> {
        let (target, keys) = self.graph.target(id, &reference);
        let (value, computed) = match reference.expression {
            _ if !reference.is_well_formed => {
                (Err(Unresolved::Broken("it starts as a reference and does not end as one".to_owned())), None)
            }
            Some(source) => self.compute(id, source, quoted),
            None => (self.look_up(id, target, keys, quoted), None),
        };
        Splice { text, reference, target, keys, value, computed }
    }

    /// The items of the loop at `step`, if they are known by now.
    pub fn list(self, step: usize) -> Option<&'a [Value]> {
        self.known.and_then(|known| known.list(step)).or(self.graph.loops[&step].list.as_deref())
    }

    fn look_up(
        self,
        id: CallId,
        target: Referent,
        mut keys: PathKeys<'a>,
        quoted: &mut Quoted,
    ) -> Result<Value, Unresolved> {
        let found = match target {
            Referent::NoSuchStep | Referent::Computed => {
                return Err(Unresolved::Broken("no step has that id".to_owned()));
            }
            Referent::Status(_) if !keys.as_str().is_empty() => {
                return Err(Unresolved::Broken("a status has no fields".to_owned()));
            }
            Referent::Status(step) => {
                return self
                    .known
                    .and_then(|known| known.status(step))
                    .map(Value::from)
                    .ok_or(Unresolved::NotYet);
            }
            Referent::Item => {
                let node = &self.graph.nodes[id.step];
                let item = node.of_loop.zip(node.item).and_then(|(owner, item)| self.list(owner)?.get(item));
                select(item.ok_or(Unresolved::NotYet)?, keys, "the item")?
            }
            Referent::Secret => {
                let (Some(name), None) = (keys.next(), keys.next()) else {
                    return Err(Unresolved::Broken("a secret has a name and no fields".to_owned()));
                };
                return self
                    .known
                    .and_then(|known| known.secret(name))
                    .map(Value::from)
                    .ok_or(Unresolved::NotYet);
            }
            Referent::Result(step) => {
                let has_ended = || {
                    self.known
                        .and_then(|known| known.status(step))
                        .is_some_and(|status| status != "completed")
                };
                let result = self.known.and_then(|known| known.result(step));
                let found = match result {
                    Some(result) => select(result, keys, "the result")?,
                    // Only a step that reads the other step's status gets this far.
                    None if has_ended() => {
                        let output =
                            self.known.filter(|_| step != id.step).and_then(|known| known.output(step));
                        output.and_then(|output| select(output, keys, "").ok()).ok_or(Unresolved::Absent)?
                    }
                    None => return Err(Unresolved::NotYet),
                };
                return match self.known.and_then(|known| known.undecodable(step, keys.next())) {
                    Some(reason) if found.to_string().contains(char::REPLACEMENT_CHARACTER) => {
                        Err(Unresolved::Undecodable(reason.to_owned()))
                    }
                    _ => Ok(found.clone()),
                };
            }
            Referent::Context => {
                let (context, key) =
                    (self.context.ok_or(Unresolved::NotYet)?, keys.next().unwrap_or_default());
                let value = context.get(key).ok_or_else(|| missing("the context", key, context.keys()))?;
                select(value, keys, "the context")?
            }
            Referent::Parameters(step) => {
                let found =
                    select(quoted.parameters.get(&step).ok_or(Unresolved::NotYet)?, keys, "the step")?;
                if self.known.is_some() && quoted.with_gaps.contains(&step) && holds_unknown(found) {
                    return Err(Unresolved::NotYet);
                }
                if step == id.step && !id.undo && self.known.is_none() && holds_unknown(found) {
                    return Err(Unresolved::Broken(
                        "a call may quote only the literal parameters of its own".to_owned(),
                    ));
                }
                found
            }
        };
        quoted.require_room()?;
        let found = found.clone();
        quoted.admit(&found).map(|()| found)
    }
}

impl Resolved<'_> {
    /// Whether the parameters refer to the result of a step that failed or was skipped.
    pub fn needs_absent(&self) -> bool {
        self.templates
            .iter()
            .flat_map(|template| &template.splices)
            .any(|splice| matches!(splice.value, Err(Unresolved::Absent)))
    }
}

impl<'a> Template<'a> {
    /// Returns the reference if it makes up the entire string.
    pub fn whole(&self) -> Option<&Splice<'a>> {
        self.splices.first().filter(|splice| splice.text.len() == self.written.len())
    }

    /// Renders the text, substituting the known values that `include` accepts and [`UNKNOWN`] for the rest.
    pub fn render(&self, include: impl Fn(&Splice<'a>) -> bool) -> String {
        self.render_with(|splice| {
            splice.as_text().filter(|_| include(splice)).unwrap_or(Cow::Borrowed("\u{FFFC}"))
        })
    }

    pub fn render_with<'s>(&'s self, mut fill: impl FnMut(&'s Splice<'a>) -> Cow<'s, str>) -> String {
        let (mut text, mut copied) = (String::with_capacity(self.written.len()), 0);
        for splice in &self.splices {
            text.push_str(&self.written[copied..splice.reference.range.start]);
            text.push_str(&fill(splice));
            copied = splice.reference.range.end;
        }
        text + &self.written[copied..]
    }
}

impl<'a> Splice<'a> {
    /// The expression's input references. Empty for a plain reference.
    pub fn inputs(&self) -> &[Splice<'a>] {
        self.computed.as_ref().map_or(&[], |computed| &computed.1)
    }

    pub fn as_text(&self) -> Option<Cow<'_, str>> {
        self.value.as_ref().ok().map(json::as_text)
    }
}

pub(crate) fn holds_unknown(value: &Value) -> bool {
    let mut found = false;
    json::scalars("", value, &mut |_, scalar| {
        found |= scalar.as_str().is_some_and(|text| text.contains(UNKNOWN))
    });
    found
}

pub(crate) fn select<'v>(
    value: &'v Value,
    mut keys: PathKeys<'_>,
    owner: &str,
) -> Result<&'v Value, Unresolved> {
    keys.try_fold(value, |value, key| match value {
        Value::Object(entries) => entries.get(key).ok_or_else(|| missing(owner, key, entries.keys())),
        Value::Array(_) if key == "length" => {
            Err(Unresolved::Broken("a list has no `length`; write `| length`".to_owned()))
        }
        Value::Array(items) => key.parse().ok().and_then(|index: usize| items.get(index)).ok_or_else(|| {
            Unresolved::Broken(format!(
                "{owner} has no `{key}` in its list of {}",
                text::counted(items.len(), "item")
            ))
        }),
        Value::String(text) if text.strip_prefix(UNKNOWN) == Some("") => Err(Unresolved::NotYet),
        Value::String(_) if key.parse::<usize>().is_ok() => Err(Unresolved::Broken(format!(
            "{owner} has a string where `{key}` is looked for; write `[:1]` or `is startingwith('…')`"
        ))),
        other => {
            Err(Unresolved::Broken(format!("{owner} has {} where `{key}` is looked for", json::kind(other))))
        }
    })
}

fn missing<'k>(owner: &str, key: &str, keys: impl Iterator<Item = &'k String>) -> Unresolved {
    Unresolved::Broken(format!("{owner} has no `{key}`; it has {}", text::listed(keys)))
}

/// Returns the approximate size of `value` in bytes, and its nesting depth.
fn measure(value: &Value) -> (usize, usize) {
    let add =
        |(bytes, depth): (usize, usize), (more, below): (usize, usize)| (bytes + more, depth.max(below + 1));
    match value {
        Value::Array(items) => items.iter().map(measure).fold((size_of::<Value>(), 1), add),
        Value::Object(entries) => entries
            .values()
            .map(measure)
            .fold((size_of::<Value>() + entries.keys().map(String::len).sum::<usize>(), 1), add),
        scalar => (size_of::<Value>() + scalar.as_str().map_or(0, str::len), 0),
    }
}
