//! The single pass over a plan: each call is resolved, analysed and judged, and only a summary of it is kept.

use std::borrow::Cow;
use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::loops;
use crate::base::amount;
use crate::base::secrets::{absent_from, credentials_in, looks_generated};
use crate::facts::resolve::{Filler, Quoted, Resolver};
use crate::facts::tool::ToolFacts;
use crate::facts::{CallFacts, PlanFacts};
use crate::memory::labels::Tracer;
use crate::read::graph::Graph;
use crate::rules::Findings;
use crate::rules::rego;
use crate::{
    Amount, CallId, Checker, Context, Effect, EffectKind, InputError, Known, Memory, Past, Plan, Report,
    ResolvedPath, json, limits,
};

const LIMIT_KEY: &str = "max_transaction_amount";

/// The results of the plan check that a run needs again.
#[derive(Clone)]
pub(crate) struct PlanAnalysis {
    pub graph: Graph,
    /// The memory after the plan check has observed every step, with results unknown.
    pub memory: Memory,
    /// The calls whose verdict may depend on what is written to files during the run.
    pub depend_on_files: HashSet<CallId>,
    /// The local paths named by each step that is not a read. Filled only for a plan with branches.
    pub written_paths: Vec<(usize, ResolvedPath)>,
    /// For each step, the effect of its call and of its undo.
    pub effects: Vec<[Effect; 2]>,
    pub limit: Option<Amount>,
    /// The calls that a budget covers.
    pub budgeted: HashSet<CallId>,
    /// Whether `approval.ask` matches one of the calls.
    pub must_ask: bool,
    /// The steps whose `when` is known to be false.
    pub ruled_out: HashSet<usize>,
}

impl PlanAnalysis {
    /// Checks `plan`, after appending to it the item steps of the loops whose lists are known.
    pub fn of(
        checker: &Checker,
        plan: &mut Cow<'_, Plan>,
        given: Option<&Context>,
        past: Past<'_>,
    ) -> Result<(Self, Report), InputError> {
        if plan.steps.len() > limits::STEPS {
            return Err(InputError::new(limits::TOO_MANY_STEPS));
        }
        let mut graph = Graph::of(plan, checker.is_for_host());
        if !graph.loops.is_empty() {
            loops::unroll_known(plan.to_mut(), &mut graph, given)?;
        }
        let (context, limit) = (merged_context(plan, given), limit(checker, given)?);
        let facts = PlanFacts {
            checker,
            plan,
            graph: &graph,
            context: context.as_deref(),
            given,
            limit,
            run: None,
            is_ahead: false,
        };
        let mut pass = Pass::new(facts, past);
        pass.found.check_plan(facts);
        // Steps may quote the fixed parameters of later ones, so those are labelled first.
        for step in
            (0..plan.steps.len()).filter(|&step| graph.nodes[step].is_quoted && graph.nodes[step].is_fixed)
        {
            pass.visit(CallId { step, undo: false }, Visit::Label)?;
        }
        for &step in &graph.order {
            match graph.nodes[step].of_loop {
                None => _ = pass.take_step(step)?,
                Some(owner) if owner == step => pass.take_loop(step)?,
                Some(_) => {}
            }
        }
        let Pass {
            mut found,
            memory,
            depend_on_files,
            written_paths,
            effects,
            budgeted,
            must_ask,
            ruled_out,
            ..
        } = pass;
        rego::check(facts, &effects, None, &mut found)?;
        let (violations, warnings) = found.finish(facts, Vec::new(), || unseen_credentials(facts));
        Ok((
            Self {
                graph,
                memory,
                depend_on_files,
                written_paths,
                effects,
                limit,
                budgeted,
                must_ask,
                ruled_out,
            },
            Report::new(violations, warnings, checker.policy()),
        ))
    }
}

/// How fully a call is processed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Visit {
    /// Only compute its effect and labels.
    Label,
    /// Also judge it, though it will not be made.
    Judge,
    /// Also record it in memory as made.
    Make,
}

struct Pass<'a> {
    facts: PlanFacts<'a>,
    past: Past<'a>,
    budgeted: HashSet<CallId>,
    must_ask: bool,
    ruled_out: HashSet<usize>,
    tools: HashMap<(&'a str, Option<&'a str>), ToolFacts<'a>>,
    quoted: Quoted,
    memory: Memory,
    /// The steps that use files and that no later step has waited for yet.
    under_way: Vec<usize>,
    depend_on_files: HashSet<CallId>,
    written_paths: Vec<(usize, ResolvedPath)>,
    effects: Vec<[Effect; 2]>,
    found: Findings,
}

impl<'a> Pass<'a> {
    fn new(facts: PlanFacts<'a>, past: Past<'a>) -> Self {
        let steps = facts.plan.steps.len();
        Self {
            facts,
            past,
            budgeted: HashSet::default(),
            must_ask: false,
            ruled_out: HashSet::default(),
            tools: HashMap::default(),
            quoted: Quoted::default(),
            memory: Memory::default(),
            under_way: Vec::new(),
            depend_on_files: HashSet::default(),
            written_paths: Vec::new(),
            effects: vec![Default::default(); steps],
            found: Findings::default(),
        }
    }

    /// Processes one step, and returns whether it was judged. A loop item with a false `when` is not judged, since the
    /// `when` exists to filter it out.
    fn take_step(&mut self, step: usize) -> Result<bool, InputError> {
        self.end_steps_before(step);
        let tracer = Tracer { memory: &self.memory, facts: self.facts, past: self.past, step };
        let is_governed =
            self.facts.graph.governors(step).any(|written| self.facts.plan.steps[written].when().is_some());
        let is_ruled_out = is_governed
            && loops::condition(tracer, &mut self.quoted, &mut self.found) == Some(false)
            || loops::needs_any(self.facts, step, &self.ruled_out);
        let visit = match self.facts.graph.nodes[step].item {
            _ if !is_ruled_out => Visit::Make,
            Some(_) => Visit::Label,
            None => Visit::Judge,
        };
        self.ruled_out.extend(is_ruled_out.then_some(step));
        self.visit_calls(step, visit).map(|()| visit != Visit::Label)
    }

    fn take_loop(&mut self, step: usize) -> Result<(), InputError> {
        let (facts, own) = (self.facts, &self.facts.graph.loops[&step]);
        self.end_steps_before(step);
        let tracer = Tracer { memory: &self.memory, facts, past: self.past, step };
        if let Some(list) = facts.resolver(Filler::Mark).for_each(step, &mut self.quoted) {
            self.found.check_clause(tracer, &list);
            self.memory.begin_loop(step, tracer.origin_of(&list));
        }
        if facts.plan.steps[step].is_group() {
            self.effects[step][0] =
                Effect { kind: EffectKind::Read, declared: true, safe_to_repeat: true, ..Effect::default() };
        }
        let mut unjudged = BTreeSet::from_iter(own.body.clone());
        if own.items.is_some() {
            own.body.clone().try_for_each(|written| self.visit_calls(written, Visit::Label))?;
        }
        for call in own.calls() {
            if self.take_step(call)? {
                unjudged.remove(&facts.graph.nodes[call].written);
            }
        }
        unjudged.into_iter().try_for_each(|written| self.visit_calls(written, Visit::Judge))
    }

    fn visit_calls(&mut self, step: usize, visit: Visit) -> Result<(), InputError> {
        self.facts.plan.steps[step].calls(step).try_for_each(|(id, _)| self.visit(id, visit))
    }

    fn visit(&mut self, id: CallId, visit: Visit) -> Result<(), InputError> {
        let facts = self.facts;
        let Some(written) = facts.plan.call(id) else { return Ok(()) };
        let (name, short_name) = (written.tool.as_str(), facts.plan.short_name(id));
        let tool = self
            .tools
            .entry((name, short_name))
            .or_insert_with(|| ToolFacts::of(facts.checker, name, short_name));
        let resolved = facts.resolver(Filler::Mark).resolve(id, &written.parameters, &mut self.quoted);
        let call =
            self.memory.trace(CallFacts::of(facts, id, tool, (&written.parameters, &resolved))?, self.past);
        self.effects[id.step][usize::from(id.undo)] = call.effect;
        if visit == Visit::Label {
            let flow = call.into_footprint().flow;
            if !id.undo {
                self.memory.foresee(id.step, flow);
            }
            return Ok(());
        }
        let before = self.found.len();
        self.found.check_call(&call);
        if visit == Visit::Judge {
            // The call will not be made, so it counts toward no payment or budget total.
            self.found.drop_since(before, "financial");
        }
        self.must_ask |= call.must_ask();
        if call.budgets().next().is_some() {
            self.budgeted.insert(id);
        }
        // The workspace may be able to restore this now, but not after earlier steps have run, so check it again.
        let is_waived = facts.checker.keeper().is_some()
            && call.effect.kind == EffectKind::Destructive
            && !call.is_file_tool();
        if call.depends_on_files() || is_waived {
            self.depend_on_files.insert(id);
        }
        // An undo is made only in a rollback, after which no step runs.
        if !id.undo {
            if facts.graph.has_branches && call.effect.kind != EffectKind::Read {
                let local = call.paths.iter().filter(|found| !found.is_remote);
                self.written_paths.extend(local.map(|found| (id.step, found.path.clone())));
            }
            let footprint = call.into_footprint();
            if visit == Visit::Judge {
                self.memory.foresee(id.step, footprint.flow);
                return Ok(());
            }
            self.memory.begin(footprint);
            self.under_way.extend(self.memory.is_under_way(id).then_some(id.step));
        }
        Ok(())
    }

    /// Ends the in-flight steps that `step` waits for. A step stays in flight until then, so that steps which may
    /// overlap in the run overlap here.
    fn end_steps_before(&mut self, step: usize) {
        let (plan, graph) = (self.facts.plan, self.facts.graph);
        let node = &graph.nodes[step];
        let is_next = match node.of_loop.filter(|owner| *owner != step) {
            Some(owner) => graph.nodes[owner].in_sequence && graph.loops[&owner].parallel == 1,
            None => node.in_sequence,
        };
        let earlier = if is_next { self.under_way.drain(..) } else { self.under_way.drain(..0) };
        for step in earlier.chain(node.stated.iter().copied()) {
            // A step that may be skipped is not certain to have overwritten anything.
            let is_sure = graph.governors(step).all(|written| plan.steps[written].when().is_none());
            self.memory.end(CallId { step, undo: false }, is_sure, None);
        }
    }
}

impl<'a> PlanFacts<'a> {
    pub fn resolver(self, filler: Filler) -> Resolver<'a> {
        Resolver { plan: self.plan, graph: self.graph, context: self.context, known: self.run, filler }
    }

    pub fn in_run(self, run: &'a dyn Known) -> Self {
        Self { run: Some(run), ..self }
    }
}

/// Returns the plan's context overridden by the caller's, or `None` if neither has one.
pub(crate) fn merged_context<'a>(plan: &'a Plan, given: Option<&'a Context>) -> Option<Cow<'a, Context>> {
    match (given, plan.context.is_empty()) {
        (None, true) => None,
        (None, false) => Some(Cow::Borrowed(&plan.context)),
        (Some(given), true) => Some(Cow::Borrowed(given)),
        (Some(given), false) => {
            Some(Cow::Owned(plan.context.clone().into_iter().chain(given.clone()).collect()))
        }
    }
}

/// Returns the random-looking credentials in a plan and its context that appear nowhere in the previews.
///
/// A policy's own message may quote one, and masking it there cannot hide anything else from the approver.
pub(crate) fn unseen_credentials(facts: PlanFacts<'_>) -> Vec<String> {
    let calls = facts.plan.steps.iter().flat_map(|step| step.calls(0)).map(|(_, call)| &call.parameters);
    let context = facts.context.cloned().unwrap_or_default().into();
    let mut found: Vec<_> =
        calls.chain([&context]).flat_map(|value| credentials_in(value, &Effect::default())).collect();
    found.retain(|credential| looks_generated(credential));
    if !found.is_empty() {
        found = absent_from(found, &json::to_line(&super::preview::previews(facts, None)));
    }
    found
}

fn limit(checker: &Checker, given: Option<&Context>) -> Result<Option<Amount>, InputError> {
    let unreadable = || InputError::new(format!("`{LIMIT_KEY}` is not an amount")).in_file("the context");
    let of_caller = given.and_then(|context| context.get(LIMIT_KEY));
    let of_caller = of_caller
        .map(|value| amount::read(value).filter(|limit| *limit >= Amount::ZERO).ok_or_else(unreadable))
        .transpose()?;
    Ok(of_caller.into_iter().chain(checker.policy().max_transaction_amount.map(Amount::from)).min())
}
