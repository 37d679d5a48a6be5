//! A valid plan during its run: resolves each call, gives it a second check, and records it in memory.

use std::fmt::Display;
use std::ops::Deref;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::check::{analysis, loops};
use crate::facts::CallFacts;
use crate::facts::resolve::{Filler, Quoted, Resolved, Unresolved};
use crate::facts::tool::ToolFacts;
use crate::memory::TracedCall;
use crate::memory::labels::Tracer;
use crate::rules::{Findings, rego};
use crate::{
    CallId, Charge, Finding, InputError, Inspection, Known, Level, Memory, Past, Payment, PlannedCall,
    Severity, Stage,
};

/// A plan whose report is valid. It serves one run.
pub struct Checked {
    pub(super) inspection: Inspection,
    pub(super) quoted: Mutex<Quoted>,
}

/// The second check's answer on one call.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    /// With any of these, the call must not be made.
    pub violations: Vec<Finding>,
    /// A warning that the approver has not seen needs a person's approval.
    pub warnings: Vec<Finding>,
    /// The payments that the call adds to the run's totals.
    pub payments: Vec<Payment>,
    /// The call's budget charges, for the driver to reserve. They are not journalled.
    #[serde(skip)]
    pub charges: Vec<Charge>,
    /// Whether the step is to be skipped: its `when` is false, or it needs the result of one that did not complete.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_skipped: bool,
    /// For a loop that may begin, its items.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub list: Option<Value>,
    /// Where a driver has put placeholders for the secrets in `list`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hidden: Vec<usize>,
}

impl Deref for Checked {
    type Target = Inspection;

    fn deref(&self) -> &Inspection {
        &self.inspection
    }
}

impl Checked {
    /// The real parameters of a call. A reference with no value is an error, never an empty string.
    pub fn resolve(&self, id: CallId, known: &dyn Known) -> Result<Value, String> {
        let call = self.plan.call(id).ok_or("the plan has no such call")?;
        self.plan.refuse_if_conditional(id).map_err(|error| error.message)?;
        // The rules judged this parameter as text, but the tool would receive a number.
        if !self.plan.is_call && crate::numbers::holds_spelling(&call.parameters) {
            return Err("a parameter starts with U+FDD4, which plangate reserves".to_owned());
        }
        let resolved = self.resolved(id, call, known);
        let gap =
            resolved.templates.iter().flat_map(|template| &template.splices).find_map(|splice| match &splice
                .value
            {
                Ok(_) => None,
                Err(Unresolved::NotYet | Unresolved::Absent) => {
                    Some(format!("`{}` has no value in this run", splice.text))
                }
                Err(Unresolved::Broken(reason)) => Some(format!("`{}`: {reason}", splice.text)),
                Err(Unresolved::Undecodable(reason)) => {
                    Some(format!("`{}` cannot be decoded: {reason}", splice.text))
                }
            });
        gap.map_or(Ok(resolved.spelled.unwrap_or_else(|| resolved.value.into_owned())), Err)
    }

    /// Returns the initial memory for a run, before any call is made.
    pub fn memory(&self) -> Memory {
        self.analysis.memory.forecast()
    }

    /// The second check: the rules and Rego on the real values of one call, given what came before it.
    pub fn judge(&self, memory: &Memory, id: CallId, known: &dyn Known) -> Verdict {
        if self.analysis.graph.loops.contains_key(&id.step) {
            return self.judge_loop(memory, id.step, known);
        }
        let Some(written) = self.plan.call(id) else { return Verdict::default() };
        let (facts, mut found) = (self.facts().in_run(known), Findings::default());
        let tracer = Tracer { memory, facts, past: Past::default(), step: id.step };
        let is_due =
            if id.undo { Some(true) } else { loops::condition(tracer, &mut self.quoted(), &mut found) };
        if is_due != Some(true) {
            let verdict = self.skipped(facts, found);
            let is_unexplained = is_due.is_none() && verdict.is_skipped;
            return if is_unexplained {
                self.unchecked(id, "`when` gives neither true nor false")
            } else {
                verdict
            };
        }
        let (tool, resolved) = (
            ToolFacts::of(&self.checker, &written.tool, self.plan.short_name(id)),
            self.resolved(id, written, known),
        );
        if !id.undo && resolved.needs_absent() {
            return self.skipped(facts, found);
        }
        let call = CallFacts::of(facts, id, &tool, (&written.parameters, &resolved))
            .map(|call| memory.trace(call, Past { session: None, spending: known.spending() }));
        let charges = call.iter().flat_map(|call| &call.charges).map(|(charge, _)| charge.clone()).collect();
        let payments = call.as_ref().map(|call| call.payments()).unwrap_or_default();
        let sensitive = call.as_ref().map(TracedCall::sensitive_texts).unwrap_or_default();
        if let Err(error) = call.and_then(|call| self.apply_rules(&call, &mut found)) {
            found.add(self.check_failed(id, error), Level::Violation, None);
        }
        let (violations, warnings) = found.finish(facts, sensitive, || analysis::unseen_credentials(facts));
        Verdict { violations, warnings, payments, charges, ..Verdict::default() }
    }

    /// Returns a `check_failed` violation, which no policy setting can downgrade.
    pub(super) fn unchecked(&self, id: CallId, reason: impl Display) -> Verdict {
        Verdict { violations: vec![self.check_failed(id, reason)], ..Verdict::default() }
    }

    fn check_failed(&self, id: CallId, reason: impl Display) -> Finding {
        Finding {
            rule: "check_failed".to_owned(),
            severity: Severity::High,
            category: "policy".to_owned(),
            step_id: Some(self.plan.steps[id.step].id.clone()),
            message: format!("The call could not be checked: {reason}"),
            path: CallId { step: self.outline.written(id.step), ..id }.pointer(""),
            ..Finding::default()
        }
    }

    /// Records in `memory` that a call has reached `stage`. Stages must be observed in journal order.
    pub fn observe(&self, memory: &mut Memory, id: CallId, stage: Stage, known: &dyn Known) {
        match (stage, self.plan.call(id)) {
            _ if self.analysis.graph.loops.contains_key(&id.step) => {
                let facts = self.facts().in_run(known);
                if let Some(list) = facts.resolver(Filler::Mark).for_each(id.step, &mut self.quoted()) {
                    let origin =
                        Tracer { memory, facts, past: Past::default(), step: id.step }.origin_of(&list);
                    memory.begin_loop(id.step, origin);
                }
            }
            (Stage::Sent, Some(written)) => {
                let (tool, resolved) = (
                    ToolFacts::of(&self.checker, &written.tool, self.plan.short_name(id)),
                    self.resolved(id, written, known),
                );
                let call =
                    CallFacts::of(self.facts().in_run(known), id, &tool, (&written.parameters, &resolved));
                // If the facts cannot be computed, the second check refuses the call, so it was not really sent.
                if let Ok(footprint) = call.map(|call| memory.trace(call, Past::default()).into_footprint()) {
                    memory.begin(footprint);
                }
            }
            (Stage::Sent, None) => memory.restore(id.step),
            (Stage::Done | Stage::Failed, _) => memory.end(id, stage == Stage::Done, Some(known)),
        }
    }

    fn apply_rules(&self, call: &TracedCall<'_>, found: &mut Findings) -> Result<(), InputError> {
        let (id, effects) = (call.id, &self.analysis.effects);
        if self.rollback.is_some() && !id.undo {
            return Err(InputError::new("the plan was admitted only to be rolled back"));
        }
        // The run would retry this call as a read, and may have started without approval because it was one.
        if effects[id.step][usize::from(id.undo)].safe_to_repeat && !call.effect.safe_to_repeat {
            return Err(InputError::new(
                "it was approved as a read, and its real values ask for another method",
            )
            .help("write the method out in the plan"));
        }
        found.check_call(call);
        let has_own_check = |step: usize| self.outline.steps[step].call.second_check;
        let current = Some(rego::Current { id, effect: call.effect, has_own_check: &has_own_check });
        if id.undo {
            rego::check_undos(call.of, effects, &[id.step].into(), current, found)
        } else {
            rego::check(call.of, effects, current, found)
        }
    }

    fn resolved<'a>(&'a self, id: CallId, call: &'a PlannedCall, known: &'a dyn Known) -> Resolved<'a> {
        self.facts().in_run(known).resolver(Filler::Mark).resolve(id, &call.parameters, &mut self.quoted())
    }

    fn quoted(&self) -> MutexGuard<'_, Quoted> {
        let mut quoted = self.quoted.lock().unwrap_or_else(PoisonError::into_inner);
        quoted.renew_budget();
        quoted
    }
}
