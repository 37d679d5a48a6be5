//! The entry point: checks a plan using the other modules, and checks each call again during the run.

pub(crate) mod analysis;
pub(crate) mod checked;
pub(crate) mod fill;
pub(crate) mod format;
pub(crate) mod inspection;
mod lessons;
mod load;
mod loops;
pub(crate) mod marks;
pub(crate) mod outline;
mod overlap;
pub(crate) mod preview;
pub(crate) mod prices;
pub(crate) mod profile;
mod rehearsal;

use std::borrow::Cow;
use std::sync::Arc;

use self::analysis::PlanAnalysis;
use crate::facts::tool::ToolFacts;
use crate::{Checker, Context, Document, InputError, Inspection, Past, Plan, Report};

impl Checker {
    /// Checks a plan. An error means that there is no verdict: Rego broke, or a limit was passed.
    pub fn check(&self, plan: &Plan, context: Option<&Context>) -> Result<Report, InputError> {
        Ok(PlanAnalysis::of(self, &mut self.with_defaults(Cow::Borrowed(plan)), context, Past::default())?.1)
    }

    /// Like [`Self::check`], but adds the source location to each finding and to any error.
    pub fn check_document(
        &self,
        document: &Document,
        context: Option<&Context>,
    ) -> Result<Report, InputError> {
        let mut report = self.check(&document.plan, context).map_err(|error| document.place(error))?;
        document.locate(&mut report);
        Ok(report)
    }

    /// Checks a plan, and keeps everything needed to display or run it.
    pub fn inspect(
        self: &Arc<Self>,
        plan: Plan,
        context: Option<&Context>,
    ) -> Result<Inspection, InputError> {
        self.inspect_after(Past::default(), plan, context)
    }

    /// Like [`Self::inspect`], but also takes the session's memory and earlier spending into account.
    pub fn inspect_after(
        self: &Arc<Self>,
        past: Past<'_>,
        plan: Plan,
        context: Option<&Context>,
    ) -> Result<Inspection, InputError> {
        let mut plan = self.with_defaults(Cow::Owned(plan));
        let (analysis, report) = PlanAnalysis::of(self, &mut plan, context, past)?;
        Ok(Inspection::new(Arc::clone(self), plan.into_owned(), context, analysis, report))
    }

    /// Whether a plan may call this tool. It runs the rules, so that a tool listing and a verdict cannot disagree.
    pub fn allows_tool(&self, tool: &str) -> bool {
        let plan = Plan::from_value(serde_json::json!([{"tool": tool}]));
        let report = plan.and_then(|plan| self.check(&plan, None));
        !report.is_ok_and(|report| report.violations.iter().any(|found| found.rule == "unauthorized_tool"))
    }

    /// Returns the effect common to all calls of this tool. A call's parameters may add to it.
    pub fn effect(&self, tool: &str) -> crate::Effect {
        ToolFacts::of(self, tool, None).effect
    }

    /// Fills in each step's missing `undo`, `expect` and `timeout` from its tool's policy.
    fn with_defaults<'a>(&self, mut plan: Cow<'a, Plan>) -> Cow<'a, Plan> {
        if !self.is_for_host()
            && self
                .policy()
                .tools
                .values()
                .any(|tool| tool.undo.is_some() || tool.expect.is_some() || tool.timeout.is_some())
        {
            for step in plan.to_mut().steps.iter_mut().filter(|step| !step.is_group()) {
                let Some(tool) = self.tool_policy(&step.call.tool).map(Cow::into_owned) else {
                    continue;
                };
                step.undo = step.undo.take().or(tool.undo.map(Box::new));
                step.expect = step.expect.take().or(tool.expect.map(Box::new));
                step.timeout = step.timeout.or(tool.timeout);
            }
        }
        plan
    }
}
