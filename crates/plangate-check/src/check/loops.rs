//! Evaluates conditions, unrolls loops into steps, and checks all of a loop's calls together.

use std::ops::Range;
use std::sync::Mutex;

use foldhash::HashSet;
use serde_json::Value;

use super::analysis::{merged_context, unseen_credentials};
use crate::facts::resolve::{Filler, Quoted, Resolver, Unresolved};
use crate::facts::tool::ToolFacts;
use crate::facts::{CallFacts, PlanFacts};
use crate::memory::labels::Tracer;
use crate::read::graph::{Graph, Referent};
use crate::rules::{Findings, rego};
use crate::{
    CallId, Checked, Context, InputError, Inspection, Known, Memory, Outline, Past, Plan, Spending, Verdict,
    json, limits,
};

/// Caps a loop's violations. Otherwise each item past a limit would add one.
const MOST_VIOLATIONS: usize = 5;

/// A run in which a loop has just been given its list.
struct WithList<'a> {
    run: &'a dyn Known,
    step: usize,
    list: &'a [Value],
}

/// Unrolls each loop whose list is known before the run.
pub(super) fn unroll_known(
    plan: &mut Plan,
    graph: &mut Graph,
    given: Option<&Context>,
) -> Result<(), InputError> {
    if graph.loops.len() > limits::LOOPS {
        return Err(InputError::new("the plan has more loops than the limit of 100"));
    }
    let (mut steps, mut bytes, mut quoted) = (0, 0_usize, Quoted::default());
    for (step, own) in graph.loops.clone() {
        let context = merged_context(plan, given);
        let resolver =
            Resolver { plan, graph, context: context.as_deref(), known: None, filler: Filler::Mark };
        let list = match resolver.for_each(step, &mut quoted).map(|list| list.value) {
            Some(Ok(Value::Array(list))) if list.len() <= own.max_items => Some(list),
            _ => None,
        };
        let count = list.as_ref().map_or(own.max_items, Vec::len);
        let size = |written: usize| {
            plan.steps[written].calls(0).map(|(_, call)| json::to_line(call).len()).sum::<usize>()
        };
        steps += count * own.body.len();
        bytes = bytes.saturating_add(own.body.map(size).sum::<usize>().saturating_mul(count));
        if steps > limits::STEPS || bytes > limits::PLAN_BYTES {
            let error = InputError::new(
                "with all their items, the loops would pass the limit of 100,000 steps or 64 MiB",
            );
            return Err(error.help("lower `max_items`").under(&format!("/steps/{step}/for_each")));
        }
        if let Some(list) = list {
            graph.unroll(plan, step, count);
            graph.loops.entry(step).and_modify(|own| own.list = Some(list.into()));
        }
    }
    Ok(())
}

/// Checks the `when` conditions of the tracer's step. Returns whether they hold, or `None` if that is not known.
pub(super) fn condition(tracer: Tracer<'_>, quoted: &mut Quoted, found: &mut Findings) -> Option<bool> {
    let clauses = tracer.facts.resolver(Filler::Mark).conditions(tracer.step, quoted);
    for clause in clauses.iter().filter(|clause| !matches!(clause.value, Err(Unresolved::Absent))) {
        found.check_clause(tracer, clause);
    }
    match clauses.last() {
        Some(last) if last.is_false() => Some(false),
        _ => clauses.iter().all(|clause| clause.value.is_ok()).then_some(true),
    }
}

/// Whether the step uses the result of one of `others` without reading that step's status.
pub(super) fn needs_any(facts: PlanFacts<'_>, step: usize, others: &HashSet<usize>) -> bool {
    let (mut used, mut asked) = (Vec::new(), Vec::new());
    if !others.is_empty() {
        facts.graph.each_target(facts.plan, CallId { step, undo: false }, &mut |target, _| match target {
            Referent::Result(other) => used.push(other),
            Referent::Status(other) => asked.push(other),
            _ => {}
        });
    }
    used.iter().any(|other| others.contains(other) && !asked.contains(other))
}

impl Inspection {
    /// Unrolls loops to match `run`, the outline of a run of this plan.
    pub fn follow(&mut self, run: &Outline) -> Result<(), InputError> {
        for (step, count) in run.unrolled() {
            if self.analysis.graph.loops.get(&step).is_some_and(|own| own.items.is_none()) {
                self.unroll(step, count);
            }
        }
        let is_same = self.outline.unrolled() == run.unrolled();
        is_same
            .then_some(())
            .ok_or_else(|| InputError::new("the plan's loops no longer have the items of its run"))
    }

    /// Adds the steps for `count` items of the loop at `step`. Each inherits the analysis of the loop's body.
    fn unroll(&mut self, step: usize, count: usize) {
        let analysis = &mut self.analysis;
        analysis.graph.unroll(&mut self.plan, step, count);
        let (nodes, own) = (&analysis.graph.nodes, &analysis.graph.loops[&step]);
        let paths = Vec::from_iter(
            analysis.written_paths.iter().filter(|(writer, _)| own.body.contains(writer)).cloned(),
        );
        for item in own.calls() {
            let written = nodes[item].written;
            analysis.effects.push(analysis.effects[written]);
            analysis.written_paths.extend(
                paths.iter().filter(|(writer, _)| *writer == written).map(|(_, path)| (item, path.clone())),
            );
        }
        self.outline.unroll(step, count);
    }
}

impl Checked {
    /// The same plan with the steps for `count` items of the loop at `step`, which must have none yet.
    #[must_use]
    pub fn unrolled(&self, step: usize, count: usize) -> Self {
        let mut inspection = self.inspection.clone();
        inspection.unroll(step, count);
        Self { inspection, quoted: Mutex::default() }
    }

    /// Judges the loop at `step`. The verdict has the loop's list, unless a call that is known by then would be
    /// refused.
    ///
    /// Warnings are left to each call's own check, so that a person can accept one and not another.
    pub(super) fn judge_loop(&self, memory: &Memory, step: usize, run: &dyn Known) -> Verdict {
        let (facts, mut found, mut quoted) =
            (self.facts().in_run(run), Findings::default(), Quoted::default());
        let tracer = Tracer { memory, facts, past: Past::default(), step };
        let ahead = Tracer { facts: PlanFacts { is_ahead: true, ..facts }, ..tracer };
        // Evaluate `when` first: one that does not use the item may be guarding against a missing list.
        let is_wanted = condition(ahead, &mut quoted, &mut found) != Some(false);
        let list = is_wanted.then(|| facts.resolver(Filler::Mark).for_each(step, &mut quoted)).flatten();
        let Some(list) = list.filter(|list| !list.is_false()) else { return self.skipped(facts, found) };
        found.check_clause(tracer, &list);
        let (violations, _) = found.finish(facts, Vec::new(), Vec::new);
        let own = &facts.graph.loops[&step];
        let id = CallId { step, undo: false };
        let items = match &list.value {
            _ if !violations.is_empty() => return Verdict { violations, ..Verdict::default() },
            Ok(Value::Array(items)) if items.len() <= own.max_items => items,
            _ => return self.unchecked(id, "`for_each` gives no list of at most `max_items`"),
        };
        let unrolled = own.items.is_none().then(|| self.unrolled(step, items.len()));
        if own.items.as_ref().is_some_and(|steps| steps.len() != items.len() * own.body.len()) {
            return self.unchecked(id, "the list is not the one that was approved");
        }
        let mut memory = memory.ahead();
        memory.begin_loop(step, tracer.origin_of(&list));
        match unrolled.as_ref().unwrap_or(self).judge_items(memory, &WithList { run, step, list: items }) {
            Ok(violations) if violations.is_empty() => {
                Verdict { list: list.value.ok(), ..Verdict::default() }
            }
            Ok(violations) => Verdict { violations, ..Verdict::default() },
            Err(error) => self.unchecked(id, error),
        }
    }

    fn judge_items(&self, mut memory: Memory, run: &WithList<'_>) -> Result<Vec<crate::Finding>, InputError> {
        let facts = PlanFacts { is_ahead: true, ..self.facts().in_run(run) };
        let (own, past) = (&facts.graph.loops[&run.step], Past { session: None, spending: run.spending() });
        let (mut found, mut quoted, mut sensitive) = (Findings::default(), Quoted::default(), Vec::new());
        // A call that may never be made is no reason to refuse the others.
        let mut unsure = HashSet::default();
        let tools = Vec::from_iter(own.body.clone().map(|step| {
            ToolFacts::of(
                &self.checker,
                &self.plan.steps[step].call.tool,
                self.plan.short_name(CallId { step, undo: false }),
            )
        }));
        for (step, tool) in own.calls().zip(tools.iter().cycle()) {
            let (id, written) = (CallId { step, undo: false }, &self.plan.steps[step].call.parameters);
            quoted.renew_budget();
            let is_due = condition(Tracer { memory: &memory, facts, past, step }, &mut quoted, &mut found)
                == Some(true)
                && !needs_any(facts, step, &unsure);
            let resolved = is_due.then(|| facts.resolver(Filler::Mark).resolve(id, written, &mut quoted));
            let Some(resolved) = resolved.filter(|resolved| !resolved.needs_absent()) else {
                unsure.insert(step);
                continue;
            };
            let call = memory.trace(CallFacts::of(facts, id, tool, (written, &resolved))?, past);
            found.check_call(&call);
            sensitive.extend(call.sensitive_texts());
            let footprint = call.into_footprint();
            memory.begin(footprint);
            memory.end(id, true, None);
        }
        rego::check_loop(facts, &self.analysis.effects, own.calls(), &mut found)?;
        let (mut violations, _) = found.finish(facts, sensitive, || unseen_credentials(facts));
        violations.truncate(MOST_VIOLATIONS);
        for finding in &mut violations {
            let item = finding.step_id.as_ref().filter(|id| id.contains('['));
            item.iter().for_each(|id| finding.message += &format!(" (`{id}`)"));
        }
        Ok(violations)
    }

    /// Returns the verdict on a step whose conditions are not met: skipped, unless a condition is itself a violation.
    pub(super) fn skipped(&self, facts: PlanFacts<'_>, found: Findings) -> Verdict {
        let (violations, _) = found.finish(facts, Vec::new(), Vec::new);
        Verdict { is_skipped: violations.is_empty(), violations, ..Verdict::default() }
    }
}

impl Known for WithList<'_> {
    fn list(&self, step: usize) -> Option<&[Value]> {
        if step == self.step { Some(self.list) } else { self.run.list(step) }
    }

    fn result(&self, step: usize) -> Option<&Value> {
        self.run.result(step)
    }

    fn status(&self, step: usize) -> Option<&str> {
        self.run.status(step)
    }

    fn output(&self, step: usize) -> Option<&Value> {
        self.run.output(step)
    }

    fn undecodable(&self, step: usize, field: Option<&str>) -> Option<&str> {
        self.run.undecodable(step, field)
    }

    fn secret(&self, name: &str) -> Option<&str> {
        self.run.secret(name)
    }

    fn secrets_in(&self, text: &str) -> Vec<Range<usize>> {
        self.run.secrets_in(text)
    }

    fn spending(&self) -> Option<&dyn Spending> {
        self.run.spending()
    }
}
