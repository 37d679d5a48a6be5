//! Facts that apply to a whole plan.

use serde_json::Value;

use crate::base::reference::PathKeys;
use crate::base::text;
use crate::read::graph::Graph;
use crate::{Amount, Checker, Context, Known, Plan, Policy, Step};

/// How many steps on either side are searched for a misspelt id, so that the search stays linear.
const NEARBY: usize = 50;

#[derive(Clone, Copy)]
pub(crate) struct PlanFacts<'a> {
    pub checker: &'a Checker,
    pub plan: &'a Plan,
    pub graph: &'a Graph,
    /// The plan's context overridden by the caller's. `None` if neither has one.
    pub context: Option<&'a Context>,
    /// The caller's context alone, which the plan's author cannot influence.
    pub given: Option<&'a Context>,
    /// The lower of the policy's and the caller's `max_transaction_amount`.
    pub limit: Option<Amount>,
    /// The state of the run. Set only in the second check.
    pub run: Option<&'a dyn Known>,
    /// Whether calls are checked before they are due in the run, as when a loop's calls are checked together.
    pub is_ahead: bool,
}

impl<'a> PlanFacts<'a> {
    pub fn policy(self) -> &'a Policy {
        self.checker.policy()
    }

    /// The steps as written in the plan, without those generated for loop items.
    pub fn written_steps(self) -> impl Iterator<Item = (usize, &'a Step)> {
        self.plan.steps[..self.graph.written_steps()].iter().enumerate()
    }

    /// Whether a value may be missing only because the run has not produced it yet.
    pub fn has_gaps(self) -> bool {
        self.run.is_none() || self.is_ahead
    }

    /// Maps a JSON pointer into a loop item's step to the same place in the step as written.
    pub fn as_written(self, pointer: &str) -> Option<String> {
        let rest = pointer.strip_prefix("/steps/")?;
        let (step, below) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let node = self.graph.nodes.get(step.parse::<usize>().ok()?).filter(|node| node.item.is_some())?;
        Some(format!("/steps/{}{below}", node.written))
    }

    /// Suggests the step id that was probably meant by `wrong`, which appears in the step at `from`.
    pub fn step_like(self, wrong: &str, from: usize) -> Option<&'a str> {
        let (steps, from) = (&self.plan.steps[..self.graph.written_steps()], self.graph.nodes[from].written);
        let nearby = (from.saturating_sub(NEARBY)..steps.len().min(from + NEARBY))
            .filter(|&step| step != from)
            .map(|step| &steps[step]);
        let by_tool = nearby.clone().find(|step| step.call.tool == wrong).map(|step| step.id.as_str());
        by_tool.or_else(|| text::nearest(wrong, nearby.map(|step| step.id.as_str())))
    }

    /// Returns the schema of the result field at `keys`, from the tool's `outputSchema`. `Err` has the key that the
    /// schema forbids.
    pub fn result_schema<'k>(
        self,
        step: usize,
        mut keys: PathKeys<'k>,
    ) -> Result<Option<&'a Value>, &'k str> {
        let root = self.checker.tool(&self.plan.steps[step].call.tool).and_then(|tool| tool.output.as_ref());
        // A loop's result is a list of its tool's results, so skip the index.
        let root = root.filter(|_| {
            !self.graph.loops.contains_key(&step)
                || keys.next().is_some_and(|key| key.parse::<usize>().is_ok())
        });
        // `_content` has the blocks returned alongside an MCP tool's structured result. The schema omits them.
        let root = root.filter(|_| { keys }.next() != Some("_content"));
        let followed = |schema: &'a Value| match schema["$ref"].as_str() {
            Some(reference) => root?.pointer(reference.strip_prefix('#')?),
            None => Some(schema),
        };
        keys.try_fold(root.and_then(followed), |schema, key| {
            let Some(schema) = schema else { return Ok(None) };
            let item = key.parse::<usize>().ok().and(schema.get("items"));
            let is_closed = schema["additionalProperties"] == false
                && schema.get("patternProperties").is_none()
                || matches!(schema["type"].as_str(), Some("string" | "number" | "integer" | "boolean"));
            match schema["properties"].get(key).or(item) {
                None if is_closed => Err(key),
                inner => Ok(inner.and_then(followed)),
            }
        })
    }
}
