//! Builds the input for Rego policies, and converts their answers to findings.

use std::collections::BTreeSet;
use std::ops::Range;

use plangate_rego::{AnswerKind, Input, Policies, PolicyAnswer, StepName};
use serde_json::Value;

use crate::base::text::capitalized;
use crate::facts::PlanFacts;
use crate::facts::compute::Clause;
use crate::facts::resolve::{Filler, Quoted, Resolver};
use crate::rules::Findings;
use crate::{CallId, Context, Effect, Finding, InputError, Known, Level, Severity, json};

/// The call that the second check is about.
pub(crate) struct Current<'a> {
    pub id: CallId,
    pub effect: Effect,
    /// Whether a step gets a second check of its own.
    pub has_own_check: &'a dyn Fn(usize) -> bool,
}

/// Where a step can appear in the input. `None` stands for any index.
const STEP_PATHS: [&[Option<&str>]; 3] =
    [&[Some("steps"), None], &[Some("plan"), Some("steps"), None], &[Some("current")]];

/// The calls in Rego's input, each with the index of its step. A loop appears as its items' calls or, until those are
/// known, as its body.
struct Calls {
    views: Vec<Value>,
    steps: Vec<usize>,
}

/// A run as Rego sees it: with its results and without its secrets.
struct WithoutSecrets<'a>(&'a dyn Known);

impl Known for WithoutSecrets<'_> {
    fn result(&self, step: usize) -> Option<&Value> {
        self.0.result(step)
    }

    fn status(&self, step: usize) -> Option<&str> {
        self.0.status(step)
    }

    fn output(&self, step: usize) -> Option<&Value> {
        self.0.output(step)
    }

    fn list(&self, step: usize) -> Option<&[Value]> {
        self.0.list(step)
    }

    fn secret(&self, _: &str) -> Option<&str> {
        None
    }

    fn secrets_in(&self, _: &str) -> Vec<Range<usize>> {
        Vec::new()
    }
}

pub(crate) fn check(
    facts: PlanFacts<'_>,
    effects: &[[Effect; 2]],
    current: Option<Current<'_>>,
    found: &mut Findings,
) -> Result<(), InputError> {
    let Some(policies) = &facts.policy().rego else { return Ok(()) };
    let calls = Calls::of(policies, facts, effects, current.as_ref());
    let answers = ask(policies, facts, &calls.views, current.as_ref().map(|current| current.view(&calls)))?;
    report(facts, &calls, answers, current.as_ref(), found);
    Ok(())
}

/// Like [`check`], but keeps only the answers about the steps in `items` or about the whole plan.
pub(crate) fn check_loop(
    facts: PlanFacts<'_>,
    effects: &[[Effect; 2]],
    items: Range<usize>,
    found: &mut Findings,
) -> Result<(), InputError> {
    let Some(policies) = &facts.policy().rego else { return Ok(()) };
    let calls = Calls::of(policies, facts, effects, None);
    let mut answers = ask(policies, facts, &calls.views, None)?;
    answers.retain(|answer| calls.step_of(facts, answer).is_none_or(|step| items.contains(&step)));
    report(facts, &calls, answers, None, found);
    Ok(())
}

/// Like [`check`], but keeps only the answers caused by the undo calls of the steps in `undone`.
///
/// Rego does not report which call caused an answer. So an answer is kept if it disappears without those calls, or if a
/// plan of those calls alone also produces it.
pub(crate) fn check_undos(
    facts: PlanFacts<'_>,
    effects: &[[Effect; 2]],
    undone: &BTreeSet<usize>,
    current: Option<Current<'_>>,
    found: &mut Findings,
) -> Result<(), InputError> {
    let Some(policies) = facts.policy().rego.as_ref().filter(|_| !undone.is_empty()) else { return Ok(()) };
    let mut calls = Calls::of(policies, facts, effects, current.as_ref());
    let current_view = current.as_ref().map(|current| current.view(&calls));
    let mut answers = ask(policies, facts, &calls.views, current_view.clone())?;
    if !answers.is_empty() {
        let of_undone = calls.views.iter_mut().zip(&calls.steps).filter(|(_, step)| undone.contains(step));
        let undos: Vec<Value> =
            of_undone.filter_map(|(view, _)| view.as_object_mut()?.shift_remove("undo")).collect();
        let gist = |answer: &PolicyAnswer| (answer.rule.clone(), answer.message.clone());
        let place = |answer: &PolicyAnswer| (gist(answer), calls.step_of(facts, answer));
        let without: BTreeSet<_> = ask(policies, facts, &calls.views, None)?.iter().map(place).collect();
        let alone: BTreeSet<_> = ask(policies, facts, &undos, current_view)?.iter().map(gist).collect();
        answers.retain(|answer| {
            let may_be_theirs = calls.step_of(facts, answer).is_none_or(|step| undone.contains(&step));
            !without.contains(&place(answer)) || may_be_theirs && alone.contains(&gist(answer))
        });
    }
    report(facts, &calls, answers, current.as_ref(), found);
    Ok(())
}

impl Calls {
    fn of(
        policies: &Policies,
        facts: PlanFacts<'_>,
        effects: &[[Effect; 2]],
        current: Option<&Current<'_>>,
    ) -> Self {
        let (run, graph, mut quoted) = (facts.run.map(WithoutSecrets), facts.graph, Quoted::default());
        let resolver = run.as_ref().map_or(facts, |run| facts.in_run(run)).resolver(Filler::Text);
        let effect = |id: CallId| match current {
            Some(current) if current.id == id => current.effect,
            _ => effects[id.step][usize::from(id.undo)],
        };
        let is_an_item = |step: usize| graph.nodes[step].item.is_some();
        let mut steps = Vec::from_iter((0..graph.written_steps()).flat_map(|step| graph.calls_of(step)));
        // Omit a loop item whose `when` is false, unless its call has been made or is the current one.
        steps.retain(|&step| {
            let is_made = || {
                facts.run.is_some_and(|run| run.status(step) == Some("completed"))
                    || current.is_some_and(|current| current.id.step == step)
            };
            !is_an_item(step)
                || is_made()
                || !resolver.conditions(step, &mut quoted).last().is_some_and(Clause::is_false)
        });
        let annotations = annotations_read(policies);
        let view = |&step: &usize| {
            let resolver = (run.is_some() || is_an_item(step)).then_some(resolver);
            step_view(facts, step, resolver, &mut quoted, &effect, &annotations)
        };
        Self { views: steps.iter().map(view).collect(), steps }
    }

    fn step_of(&self, facts: PlanFacts<'_>, answer: &PolicyAnswer) -> Option<usize> {
        match answer.step.as_ref()? {
            StepName::Id(id) => facts.graph.index_of_any(id),
            StepName::Index(index) => self.steps.get(*index).copied(),
        }
    }
}

fn ask(
    policies: &Policies,
    facts: PlanFacts<'_>,
    steps: &[Value],
    current: Option<Value>,
) -> Result<Vec<PolicyAnswer>, InputError> {
    let plan = facts.plan;
    let context = if facts.checker.is_plan_lint() { facts.context } else { facts.given };
    let title = plan.title.as_deref().map(Value::from);
    let mut plan_fields = fields(Some(&plan.extra));
    plan_fields.extend(title.iter().flat_map(|title| ["title", "goal"].map(|key| (key, Input::Json(title)))));
    plan_fields
        .extend([("context", Input::Object(fields(Some(&plan.context)))), ("steps", Input::Array(steps))]);
    let mut input = vec![
        ("plan", Input::Object(plan_fields)),
        ("context", Input::Object(fields(context))),
        ("steps", Input::Array(steps)),
    ];
    input.extend(current.as_ref().map(|current| ("current", Input::Json(current))));
    Ok(policies.evaluate(&Input::Object(input))?)
}

fn fields(object: Option<&Context>) -> Vec<(&str, Input<'_>)> {
    object.into_iter().flatten().map(|(key, value)| (key.as_str(), Input::Json(value))).collect()
}

fn report(
    facts: PlanFacts<'_>,
    calls: &Calls,
    answers: Vec<PolicyAnswer>,
    current: Option<&Current<'_>>,
    found: &mut Findings,
) {
    for answer in answers {
        let step = calls.step_of(facts, &answer);
        if current.is_none_or(|current| current.is_concerned(facts, step, answer.kind)) {
            let level = if answer.kind == AnswerKind::Violation { Level::Violation } else { Level::Warning };
            found.add(finding(facts, answer, step), level, step.map(|step| CallId { step, undo: false }));
        }
    }
}

impl Current<'_> {
    fn view(&self, calls: &Calls) -> Value {
        let own = calls
            .steps
            .iter()
            .position(|step| *step == self.id.step)
            .map_or(&Value::Null, |at| &calls.views[at]);
        if self.id.undo { &own["undo"] } else { own }.clone()
    }

    /// Whether an answer about `step` applies to the current call. One about another step does if that step has no
    /// second check, or has run and the answer is a violation. An answer about another step never blocks an undo.
    fn is_concerned(&self, facts: PlanFacts<'_>, step: Option<usize>, kind: AnswerKind) -> bool {
        let Some(step) = step.filter(|step| *step != self.id.step) else { return true };
        let has_run = facts.run.is_some_and(|run| run.result(step).is_some());
        let has_own_check = (self.has_own_check)(step);
        !self.id.undo && (!has_own_check || has_run && kind == AnswerKind::Violation)
    }
}

/// A call, with what the built-in rules found out about it.
struct Annotated<'a> {
    facts: PlanFacts<'a>,
    id: CallId,
    tool: &'a str,
    effect: Effect,
}

/// An extra field in Rego's view of a call: its name, and a function that computes it from the view so far.
type Annotation = (&'static str, fn(&Annotated<'_>, &Value) -> Value);

const ANNOTATIONS: [Annotation; 7] = [
    ("args", |_, view| view["parameters"].clone()),
    ("effect", |call, _| call.effect.kind.as_str().into()),
    ("moves_money", |call, _| call.effect.moves_money.into()),
    ("sends_data", |call, _| call.effect.sends_data.into()),
    ("returns_untrusted", |call, _| call.effect.returns_untrusted.into()),
    ("returns_credentials", |call, _| call.effect.returns_credentials.into()),
    ("tool_names", |call, _| {
        let mut names = call.facts.checker.names_of(call.tool);
        names.extend(call.facts.plan.short_name(call.id).filter(|name| !names.contains(name)));
        names.into()
    }),
];

/// Returns the annotations that some policy may read on a step or its undo. The others are never computed.
fn annotations_read(policies: &Policies) -> Vec<Annotation> {
    let is_read = |name| {
        STEP_PATHS.iter().any(|step| {
            let reads = |keys: &[Option<&str>]| policies.may_read(step.iter().chain(keys).copied());
            reads(&[Some(name)]) || reads(&[Some("undo"), Some(name)])
        })
    };
    ANNOTATIONS.into_iter().filter(|(name, _)| is_read(name)).collect()
}

fn step_view(
    facts: PlanFacts<'_>,
    index: usize,
    resolver: Option<Resolver<'_>>,
    quoted: &mut Quoted,
    effect: &dyn Fn(CallId) -> Effect,
    annotations: &[Annotation],
) -> Value {
    let step = &facts.plan.steps[index];
    let mut whole = serde_json::to_value(step).expect("a step has string keys");
    for (id, call) in step.calls(index) {
        let view = if id.undo { &mut whole["undo"] } else { &mut whole };
        if let Some(resolver) = resolver {
            view["parameters"] = resolver.resolve(id, &call.parameters, quoted).value.into_owned();
        }
        view["id"] = step.id.as_str().into();
        let call = Annotated { facts, id, tool: &call.tool, effect: effect(id) };
        for (name, value) in annotations {
            view[name] = value(&call, view);
        }
    }
    whole
}

fn finding(facts: PlanFacts<'_>, answer: PolicyAnswer, step: Option<usize>) -> Finding {
    let (rule, severity, help) = match answer.kind {
        AnswerKind::Violation => {
            (answer.rule, Severity::High, "Change the plan so that it meets this rule of the policy")
        }
        AnswerKind::Warning => (answer.rule, Severity::Medium, "Make sure that this is meant"),
        AnswerKind::Unchecked => (
            "unchecked_value".to_owned(),
            Severity::Medium,
            "Give a value of the type that the policy expects",
        ),
    };
    let described = |(key, value): (&String, &Value)| {
        format!("{}: {}", capitalized(&key.replace('_', " ")), json::as_text(value))
    };
    let unknown_id = if let Some(StepName::Id(id)) = answer.step { Some(id) } else { None };
    let mut finding = Finding {
        rule,
        severity: answer.severity.as_deref().and_then(Severity::named).unwrap_or(severity),
        category: answer.category.unwrap_or_else(|| "policy".to_owned()),
        step_id: step.map(|step| facts.plan.steps[step].id.clone()).or(unknown_id),
        message: answer.message,
        help: help.to_owned(),
        path: step.map(|step| format!("/steps/{step}")).unwrap_or_default(),
        metadata: answer.metadata,
        ..Finding::default()
    };
    crate::Masker::default().finding(&mut finding);
    finding.detail = finding.metadata.iter().map(described).collect::<Vec<_>>().join(", ");
    finding
}
