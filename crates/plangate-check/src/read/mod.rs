//! Parses every supported input format into a `Plan`. Later stages do not know the format.

mod answers;
mod calls;
mod control;
mod document;
mod fence;
mod flow;
pub(crate) mod graph;
pub(crate) mod plan;
pub(crate) mod scope;
mod step;
mod stray;
mod unfinished;

use serde_json::{Map, Value};

pub use document::Document;

use crate::{InputError, Plan, Step, json, limits};

type Object = Map<String, Value>;

/// The locations of a plan and its steps in the input, as JSON pointers.
#[derive(Clone, Debug, Default)]
pub(crate) struct Origins {
    plan: String,
    steps: StepOrigins,
}

#[derive(Clone, Debug)]
enum StepOrigins {
    /// The steps are the items of the list at this pointer, in order.
    List(String),
    Each(Vec<String>),
}

impl Default for StepOrigins {
    fn default() -> Self {
        Self::Each(Vec::new())
    }
}

impl Origins {
    fn step(&self, index: usize) -> String {
        match &self.steps {
            StepOrigins::List(list) => format!("{}{list}/{index}", self.plan),
            StepOrigins::Each(pointers) => {
                format!("{}{}", self.plan, pointers.get(index).map_or("", |own| own))
            }
        }
    }
}

pub(crate) fn plan(value: Value) -> Result<(Plan, Origins), InputError> {
    let (mut plan, mut origins) = any_form(value)?;
    flow::adopt(&mut plan, &mut origins)?;
    control::refuse(&plan.extra).map_err(|error| error.under(&origins.plan))?;
    for (index, step) in plan.steps.iter().enumerate() {
        control::refuse(&step.extra).map_err(|error| error.under(&origins.step(index)))?;
    }
    Ok((plan, origins))
}

fn any_form(value: Value) -> Result<(Plan, Origins), InputError> {
    let (mut plan, mut origins) = match value {
        Value::Object(object) if object.contains_key("steps") => with_steps(object)?,
        Value::Object(object) if object.contains_key("plan") => wrapped(object)?,
        Value::Array(items) if !items.iter().any(calls::is_foreign) => {
            let steps = steps(items, false)?;
            (
                Plan { steps, ..Plan::default() },
                Origins { plan: String::new(), steps: StepOrigins::List(String::new()) },
            )
        }
        other => {
            let (steps, pointers) = calls::read(other)?;
            (
                Plan { steps, ..Plan::default() },
                Origins { plan: String::new(), steps: StepOrigins::Each(pointers) },
            )
        }
    };
    for (index, step) in plan.steps.iter_mut().enumerate().filter(|(_, step)| step.id.is_empty()) {
        step.id = format!("step{}", index + 1);
    }
    sort_by_order(&mut plan.steps, &mut origins)?;
    Ok((plan, origins))
}

fn with_steps(object: Object) -> Result<(Plan, Origins), InputError> {
    let was_saved_by_task_planner = object.contains_key("task_id") && object.contains_key("checksum");
    let mut plan = Plan::default();
    for (key, value) in object {
        match (key.as_str(), value) {
            ("steps", Value::Array(items)) => {
                plan.steps = steps(items, was_saved_by_task_planner).map_err(|error| error.at("steps"))?;
            }
            ("steps", other) => return Err(wrong_type(&key, "a list", &other)),
            ("title" | "goal" | "context", Value::Null) => {}
            ("title", Value::String(title)) => {
                plan.extra.extend(plan.title.replace(title).map(|goal| ("goal".to_owned(), goal.into())));
            }
            ("goal", Value::String(goal)) if plan.title.is_none() => plan.title = Some(goal),
            ("title", other) => return Err(wrong_type(&key, "a string", &other)),
            ("context", Value::Object(context)) => plan.context = context,
            ("context", other) => return Err(wrong_type(&key, "an object", &other)),
            ("status" | "approved_by" | "approved_at" | "completed_at", _) if was_saved_by_task_planner => {}
            (_, value) if calls::holds_calls(&key, &value) || key == "plan" && holds_steps(&value) => {
                return Err(two_plans("steps", &key));
            }
            (_, value) => drop(plan.extra.insert(key, value)),
        }
    }
    if plan.extra.get("goal").is_some_and(Value::is_string) {
        return Err(two_spellings("title", "goal"));
    }
    Ok((plan, Origins { plan: String::new(), steps: StepOrigins::List("/steps".to_owned()) }))
}

/// Parses `{"plan": ...}`. Sibling keys, such as `context`, belong to the plan too.
fn wrapped(mut object: Object) -> Result<(Plan, Origins), InputError> {
    let inner = object.shift_remove("plan").unwrap_or_default();
    if let Some((key, _)) = object.iter().find(|(key, value)| calls::holds_calls(key, value)) {
        return Err(two_plans("plan", key));
    }
    let (mut plan, mut origins) = any_form(inner).map_err(|error| error.at("plan"))?;
    object.insert("steps".to_owned(), Value::Array(Vec::new()));
    let (outer, _) = with_steps(object)?;
    control::refuse(&outer.extra)?;
    plan.title = plan.title.or(outer.title);
    plan.context = outer.context.into_iter().chain(plan.context).collect();
    plan.extra = outer.extra.into_iter().chain(plan.extra).collect();
    origins.plan.insert_str(0, "/plan");
    Ok((plan, origins))
}

/// Whether a value that is not being read as the plan nevertheless contains steps.
fn holds_steps(value: &Value) -> bool {
    let items = value.get("steps").unwrap_or(value).as_array();
    items.into_iter().flatten().filter_map(Value::as_object).any(calls::is_step)
}

fn steps(items: Vec<Value>, was_saved_by_task_planner: bool) -> Result<Vec<Step>, InputError> {
    if items.len() > limits::STEPS {
        return Err(InputError::new(limits::TOO_MANY_STEPS));
    }
    let mut steps = Vec::with_capacity(items.len());
    for (index, item) in items.into_iter().enumerate() {
        steps.push(step::read(item, was_saved_by_task_planner).map_err(|error| error.at(index))?);
    }
    Ok(steps)
}

fn sort_by_order(steps: &mut Vec<Step>, origins: &mut Origins) -> Result<(), InputError> {
    if steps.iter().all(|step| step.order.is_none()) {
        return Ok(());
    }
    let mut orders = Vec::with_capacity(steps.len());
    for (index, step) in steps.iter().enumerate() {
        let Some(order) = step.order.as_ref().and_then(serde_json::Number::as_f64) else {
            let error = InputError::new("this step has no `order`, but others have");
            return Err(error.help("give `order` to every step or to none").under(&origins.step(index)));
        };
        orders.push((order, index));
    }
    orders.sort_by(|left, right| left.0.total_cmp(&right.0));
    if let Some(pair) = orders.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        let error = InputError::new(format!("two steps have `order` {}", pair[0].0));
        return Err(error.at("order").under(&origins.step(pair[1].1)));
    }
    if !orders.is_sorted_by_key(|(_, index)| index) {
        *steps = orders.iter().map(|&(_, index)| std::mem::take(&mut steps[index])).collect();
        let pointers = orders.iter().map(|&(_, index)| origins.step(index).split_off(origins.plan.len()));
        origins.steps = StepOrigins::Each(pointers.collect());
    }
    Ok(())
}

fn wrong_type(key: &str, wanted: &str, found: &Value) -> InputError {
    InputError::new(format!("`{key}` must be {wanted}, not {}", json::kind(found))).at(key)
}

fn two_spellings(first: &str, second: &str) -> InputError {
    InputError::new(format!("`{first}` and `{second}` are two spellings of one field"))
        .help("keep one")
        .at(second)
}

fn two_plans(first: &str, second: &str) -> InputError {
    InputError::new(format!("both `{first}` and `{second}` hold calls")).help("keep one").at(second)
}
