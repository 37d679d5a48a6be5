//! Collects the rules' findings, and applies the level that the policy sets for each.

use std::cell::LazyCell;

use foldhash::HashMap;

use super::{ALL, Check, Rule};
use crate::base::json;
use crate::base::secrets::absent_from;
use crate::facts::compute::Clause;
use crate::facts::field::Position;
use crate::facts::{CallFacts, PlanFacts, UNKNOWN};
use crate::memory::TracedCall;
use crate::memory::labels::Tracer;
use crate::{CallId, Finding, Level, Masker, Policy};

#[derive(Default)]
pub(crate) struct Findings {
    found: Vec<Found>,
    /// The rule that is running.
    rule: Option<&'static Rule>,
}

struct Found {
    finding: Finding,
    level: Level,
    /// The call that the finding is about. Its tool's policy may override the level.
    call: Option<CallId>,
    is_always_a_violation: bool,
}

impl Findings {
    pub fn check_plan(&mut self, facts: PlanFacts<'_>) {
        for rule in ALL {
            if let Check::Plan(check) | Check::Both(check, _) | Check::Loops(check, _) = rule.check {
                self.rule = Some(rule);
                check(facts, self);
            }
        }
    }

    pub fn check_call(&mut self, call: &TracedCall<'_>) {
        for rule in ALL {
            self.rule = Some(rule);
            match rule.check {
                Check::Plan(_) | Check::Loops(..) => {}
                Check::Call(check) | Check::Both(_, check) => check(call, self),
                Check::Traced(check) | Check::Flow(check, _) => check(call, self),
            }
        }
    }

    pub fn check_clause(&mut self, tracer: Tracer<'_>, clause: &Clause<'_>) {
        for rule in ALL {
            if let Check::Flow(_, check) | Check::Loops(_, check) = rule.check {
                self.rule = Some(rule);
                check(tracer, clause, self);
            }
        }
    }

    /// Adds a finding about a `when` or a `for_each`.
    pub fn in_clause(&mut self, tracer: Tracer<'_>, clause: &Clause<'_>, message: String) -> &mut Finding {
        let step =
            if tracer.facts.graph.nodes[tracer.step].item.is_some() { tracer.step } else { clause.step };
        let finding = self.in_step(tracer.facts, step, "", message);
        finding.path = format!("/steps/{}/{}", clause.step, clause.key);
        finding
    }

    /// Adds a finding about the value at `place` in the parameters.
    pub fn at(&mut self, call: &CallFacts<'_>, place: Position, message: impl Into<String>) -> &mut Finding {
        self.in_call(call, &format!("/parameters{}", call.fields.pointer(place)), message)
    }

    pub fn at_tool(&mut self, call: &CallFacts<'_>, message: impl Into<String>) -> &mut Finding {
        self.in_call(call, "/tool", message)
    }

    pub fn in_call(
        &mut self,
        call: &CallFacts<'_>,
        pointer: &str,
        message: impl Into<String>,
    ) -> &mut Finding {
        self.in_step_call(call.of, call.id, pointer, message)
    }

    pub fn in_step(
        &mut self,
        facts: PlanFacts<'_>,
        step: usize,
        pointer: &str,
        message: String,
    ) -> &mut Finding {
        self.in_step_call(facts, CallId { step, undo: false }, pointer, message)
    }

    pub fn in_step_call(
        &mut self,
        facts: PlanFacts<'_>,
        id: CallId,
        pointer: &str,
        message: impl Into<String>,
    ) -> &mut Finding {
        let finding = self.of_rule(Some(id), id.pointer(pointer), message.into());
        finding.step_id = Some(facts.plan.steps[id.step].id.clone());
        finding
    }

    pub fn in_plan(&mut self, pointer: String, message: String) -> &mut Finding {
        self.of_rule(None, pointer, message)
    }

    /// Adds a finding that comes from outside the built-in rules.
    pub fn add(&mut self, finding: Finding, level: Level, call: Option<CallId>) -> &mut Finding {
        &mut self.found.push_mut(Found { finding, level, call, is_always_a_violation: false }).finding
    }

    pub fn make_last_a_violation(&mut self) {
        if let Some(last) = self.found.last_mut() {
            last.is_always_a_violation = true;
        }
    }

    /// Drops the findings of a category that came after the first `count`.
    pub fn drop_since(&mut self, count: usize, category: &str) {
        self.found.extract_if(count.., |found| found.finding.category == category).for_each(drop);
    }

    pub fn len(&self) -> usize {
        self.found.len()
    }

    /// Returns the violations and the warnings in step order, deduplicated and with secrets masked.
    ///
    /// `sensitive` lists the values to mask that the run put into the call. Values from the plan or its context are
    /// never searched for, except that the `unseen` ones are masked in findings from a policy's own rules.
    pub fn finish(
        mut self,
        facts: PlanFacts<'_>,
        mut sensitive: Vec<String>,
        unseen: impl FnOnce() -> Vec<String>,
    ) -> (Vec<Finding>, Vec<Finding>) {
        let (mut violations, mut warnings) = (Vec::new(), Vec::new());
        if self.found.is_empty() {
            return (violations, warnings);
        }
        self.found.sort_by_key(|found| found.call.map(|id| (facts.graph.rank(id.step), id.undo)));
        if !sensitive.is_empty() {
            sensitive = absent_from(sensitive, &json::to_line(&(facts.plan, facts.context)));
        }
        let (masker, mut seen) = (Masker::new(sensitive), HashMap::default());
        let for_policy = LazyCell::new(|| Masker::new(unseen()));
        for found in self.found {
            let is_a_warning = match found.level_under(facts) {
                Level::Off => continue,
                level => level == Level::Warning && !found.is_always_a_violation,
            };
            let (list, mut finding) =
                (if is_a_warning { &mut warnings } else { &mut violations }, found.finding);
            if !facts.graph.loops.is_empty() {
                point_into_plan(facts, &mut finding);
            }
            masker.finding(&mut finding);
            if !ALL.iter().any(|rule| rule.name == finding.rule) {
                for_policy.finding(&mut finding);
            }
            for text in [&mut finding.message, &mut finding.detail] {
                *text = text.replace(UNKNOWN, "…");
            }
            let gist = [&finding.rule, &finding.path, &finding.message, &finding.detail].map(String::clone);
            let first = *seen.entry((gist, is_a_warning)).or_insert(list.len());
            match list.get_mut(first) {
                None => list.push(finding),
                // A finding shared by several loop items is reported once, against the step as written.
                Some(Finding { step_id, .. }) if *step_id != finding.step_id => {
                    *step_id = finding.step_index().map(|step| facts.plan.steps[step].id.clone());
                }
                Some(_) => {}
            }
        }
        (violations, warnings)
    }

    fn of_rule(&mut self, call: Option<CallId>, path: String, message: String) -> &mut Finding {
        let rule = self.rule.expect("only a running rule reports");
        let (name, category) = (rule.name.to_owned(), rule.category.to_owned());
        let finding =
            Finding { rule: name, severity: rule.severity, category, message, path, ..Finding::default() };
        self.add(finding, rule.level, call)
    }
}

fn point_into_plan(facts: PlanFacts<'_>, finding: &mut Finding) {
    finding.path = facts.as_written(&finding.path).unwrap_or(std::mem::take(&mut finding.path));
    if let Some(written) =
        finding.metadata.get("source_path").and_then(|path| facts.as_written(path.as_str()?))
    {
        finding.with("source_path", written);
    }
}

impl Found {
    fn level_under(&self, facts: PlanFacts<'_>) -> Level {
        let (policy, rule): (&Policy, _) = (facts.policy(), &self.finding.rule);
        let call = self.call.and_then(|id| facts.plan.call(id)).filter(|_| !policy.tools.is_empty());
        let of_tool = call.and_then(|call| facts.checker.tool_policy(&call.tool)?.rules.get(rule).copied());
        of_tool.or(policy.rules.get(rule).copied()).unwrap_or(self.level)
    }
}
