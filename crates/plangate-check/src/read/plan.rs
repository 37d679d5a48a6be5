//! The one model that every input form is read into.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Number, Value};

use crate::InputError;

/// Values that a plan reads as `{{context.key}}`.
pub type Context = Map<String, Value>;

/// A plan of tool calls. It serializes to the canonical form, which reads back as the same plan.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct Plan {
    /// What the plan is for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// Defaults for `{{context.key}}`. The caller's context is laid over them; they never set a limit.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub context: Context,
    /// The calls to make, in order.
    pub steps: Vec<Step>,
    /// Keys that plangate does not know, kept as they were.
    #[serde(flatten)]
    pub extra: Map<String, Value>,
    /// Whether it is one call of a session. Its parameters are then only text, apart from the session's placeholders.
    #[serde(skip)]
    pub is_call: bool,
    /// Whether it was recorded when plans had no expressions, so that text which looks like one is text.
    #[serde(skip)]
    pub predates_expressions: bool,
}

/// One call to a tool, and how to run it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
#[schemars(transform = allow_a_group)]
pub struct Step {
    /// The name that references and `depends_on` use. By default `step1`, `step2`, and so on.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub id: String,
    /// The tool and its parameters.
    #[serde(flatten)]
    pub call: PlannedCall,
    /// Its condition and its loop.
    #[serde(flatten)]
    pub control: Option<Box<Control>>,
    /// What the step does, for the reviewer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// What should come of it, in prose.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected_output: Option<String>,
    /// A JSON Schema that the result must meet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expect: Option<Box<Value>>,
    /// The only steps to wait for, besides those referred to. Without it, a step waits for all before it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub depends_on: Option<Vec<String>>,
    /// The step's place, if every step gives one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub order: Option<Number>,
    /// Whether the run goes on when this step fails.
    #[serde(default, skip_serializing_if = "OnFail::is_abort")]
    pub on_fail: OnFail,
    /// How often a failed attempt is tried again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_retries: Option<u32>,
    /// Seconds that one attempt may take.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<f64>,
    /// Switches nothing off: `false` on a dangerous step makes the plan invalid.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub safety_check: Option<bool>,
    /// `false` tells the reviewer that the step cannot be undone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollback_possible: Option<bool>,
    /// The call that reverses this step in a rollback. It may use the step's own result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undo: Option<Box<PlannedCall>>,
    /// Keys that plangate does not know, kept as they were.
    #[serde(flatten)]
    pub extra: Map<String, Value>,
}

/// Whether a step runs, and how often.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct Control {
    /// A Jinja expression, such as `found.result.rows | length > 0`. If it is false, the step is skipped. With
    /// `for_each` it is asked for each `item`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("type" = ["string", "boolean"]))]
    pub when: Option<String>,
    /// A list, or an expression that gives one. The `tool`, or the group of `steps`, runs once for each `item`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("type" = ["string", "array"]))]
    pub for_each: Option<Value>,
    /// The most items that `for_each` may have; 100 by default. A longer list fails the step before its first call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_items: Option<usize>,
    /// How many items of `for_each` may be under way at once; 1 by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parallel: Option<usize>,
    /// The loop whose group it is in. The canonical form lists a group's steps after their loop, so that whatever
    /// walks a plan's steps, such as a Rego policy, meets them too.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    pub in_loop: Option<String>,
}

/// A tool's name and what it is given.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename = "Call", deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
pub struct PlannedCall {
    /// The tool's name.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub tool: String,
    /// An object. Strings in it may hold `{{ID.result.field}}`, `{{context.key}}`, `{{secrets.NAME}}`, in a loop
    /// `{{item.field}}`, and Jinja expressions such as `{{ID.result.rows | length}}`.
    #[serde(default = "no_parameters", alias = "args")]
    #[schemars(with = "Map<String, Value>")]
    pub parameters: Value,
}

/// What a step's failure does to the run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnFail {
    /// No more steps start.
    #[default]
    Abort,
    /// Only the steps that need this one are skipped.
    Continue,
}

/// Names a step's call, or its undo.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct CallId {
    /// The step's index in the plan.
    pub step: usize,
    /// Whether the step's `undo` is meant.
    pub undo: bool,
}

impl Plan {
    /// Reads a plan in any of the forms that plangate knows.
    pub fn from_value(value: Value) -> Result<Self, InputError> {
        Ok(crate::read::plan(value)?.0)
    }

    /// The plan of one call of a session.
    pub fn of_call(call: PlannedCall) -> Self {
        Self {
            steps: vec![Step { id: "call".to_owned(), call, ..Step::default() }],
            is_call: true,
            ..Self::default()
        }
    }

    /// Reads back a plan made by [`Self::of_call`]. The agent's parameters are taken as is, without validation.
    pub fn of_recorded_call(plan: &Value) -> Result<Self, InputError> {
        let step = &plan["steps"][0];
        let tool = step["tool"].as_str().ok_or_else(|| InputError::new("the recorded call has no tool"))?;
        Ok(Self::of_call(PlannedCall { tool: tool.to_owned(), parameters: step["parameters"].clone() }))
    }

    /// Reads a plan recorded before conditions, loops and expressions existed. A step with such a key is kept, so that
    /// the run can be shown and rolled back, but `refuse_if_conditional` blocks its call.
    pub fn from_old_record(value: Value) -> Result<Self, InputError> {
        Ok(Self { predates_expressions: true, ..super::any_form(value)?.0 })
    }

    /// Fails if the call has a condition or loop key that a plan from `from_old_record` would ignore.
    pub fn refuse_if_conditional(&self, id: CallId) -> Result<(), InputError> {
        let Some(step) = self.steps.get(id.step).filter(|_| !id.undo) else { return Ok(()) };
        super::control::refuse(&self.extra).and_then(|()| super::control::refuse(&step.extra))
    }

    /// Returns a call's tool name without its namespace prefix, if the model supplied a namespace.
    pub(crate) fn short_name(&self, id: CallId) -> Option<&str> {
        let step = self.steps.get(id.step).filter(|step| !id.undo && !step.extra.is_empty())?;
        step.call.tool.strip_prefix(&super::calls::prefix(&step.extra)?)
    }

    /// The call that `id` names.
    pub fn call(&self, id: CallId) -> Option<&PlannedCall> {
        let step = self.steps.get(id.step)?;
        if id.undo { step.undo.as_deref() } else { Some(&step.call).filter(|_| !step.is_group()) }
    }
}

impl Step {
    /// Its condition.
    pub fn when(&self) -> Option<&str> {
        self.control.as_ref()?.when.as_deref()
    }

    /// What it loops over.
    pub fn for_each(&self) -> Option<&Value> {
        self.control.as_ref()?.for_each.as_ref()
    }

    /// Whether it is a loop over the steps that follow it, and has no call of its own.
    pub fn is_group(&self) -> bool {
        self.call.tool.is_empty() && self.for_each().is_some()
    }

    pub(crate) fn in_loop(&self) -> Option<&str> {
        self.control.as_ref()?.in_loop.as_deref()
    }

    /// The step's call and then its undo, given the step's index.
    pub(crate) fn calls(&self, step: usize) -> impl Iterator<Item = (CallId, &PlannedCall)> {
        let undo = self.undo.as_deref().map(|undo| (CallId { step, undo: true }, undo));
        (!self.is_group()).then_some((CallId { step, undo: false }, &self.call)).into_iter().chain(undo)
    }
}

impl Default for PlannedCall {
    fn default() -> Self {
        Self { tool: String::new(), parameters: no_parameters() }
    }
}

impl OnFail {
    fn is_abort(&self) -> bool {
        *self == Self::Abort
    }
}

impl CallId {
    /// The JSON pointer of `rest` (such as `/tool`) in this call, in the plan's canonical form.
    pub(crate) fn pointer(self, rest: &str) -> String {
        format!("/steps/{}{}{rest}", self.step, if self.undo { "/undo" } else { "" })
    }
}

fn allow_a_group(schema: &mut schemars::Schema) {
    let steps = serde_json::json!({
        "description": "With `for_each`, and in place of `tool`: the steps to run for each item, in order.",
        "type": "array",
        "items": {"$ref": "#/$defs/Step"},
    });
    schema
        .get_mut("properties")
        .and_then(Value::as_object_mut)
        .map(|keys| keys.insert("steps".to_owned(), steps));
    schema.remove("required");
    schema.insert(
        "anyOf".to_owned(),
        serde_json::json!([{"required": ["tool"]}, {"required": ["for_each", "steps"]}]),
    );
}

fn no_parameters() -> Value {
    Value::Object(Map::new())
}
