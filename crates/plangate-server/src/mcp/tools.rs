//! Implements the five MCP tools. `tools.yaml` holds the descriptions that the model sees.

use std::sync::LazyLock;

use plangate::{Decision, RunStatus, Submit};
use plangate_check::{Document, Source, render};
use rmcp::model::{JsonObject, Tool};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::task::block_in_place;

use crate::Caller;
use crate::problem::{Problem, Result};
use crate::service::{RunOverview, Service};

#[derive(Deserialize)]
struct Manual {
    instructions: String,
    tools: Vec<Tool>,
}

static MANUAL: LazyLock<Manual> = LazyLock::new(|| {
    let parsed = Source::new("tools.yaml", include_str!("tools.yaml")).parse().expect("it is YAML");
    serde_json::from_value(parsed).expect("it lists tools")
});

/// A tool call and its arguments. Unknown arguments such as `context` are rejected, so none seems to have taken effect.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Call {
    ListTools {},
    CheckPlan {
        plan: Value,
    },
    SubmitPlan {
        plan: Value,
        idempotency_key: Option<String>,
        #[serde(default)]
        rehearse: bool,
    },
    GetRun {
        run_id: String,
        wait: Option<f64>,
    },
    CancelRun {
        run_id: String,
    },
}

pub(super) fn instructions() -> &'static str {
    &MANUAL.instructions
}

pub(super) fn definitions() -> Vec<Tool> {
    MANUAL.tools.clone()
}

pub(super) async fn call(
    service: &Service,
    caller: &Caller,
    name: &str,
    arguments: JsonObject,
    traceparent: Option<&str>,
) -> Result<Value> {
    let call = Call::deserialize(json!({name: arguments})).map_err(Problem::bad_request)?;
    match call {
        Call::ListTools {} => block_in_place(|| service.tools()),
        Call::CheckPlan { plan } => block_in_place(|| Ok(json!(service.check(&read(plan)?)?))),
        Call::SubmitPlan { plan, idempotency_key: key, rehearse } => block_in_place(|| {
            let (standing, report) = service.submit(
                caller,
                read(plan)?.plan,
                Submit { key, rehearse, traceparent: traceparent.map(str::to_owned), ..Submit::default() },
            )?;
            let mut answer = with_advice(&standing);
            answer["warnings"] = report.warnings.iter().map(render::sentences).collect();
            Ok(answer)
        }),
        Call::GetRun { run_id, wait } => {
            Ok(with_advice(&service.standing_after(caller, &run_id, wait.unwrap_or_default()).await?))
        }
        Call::CancelRun { run_id } => block_in_place(|| {
            let cancel = Decision::Cancel { by: caller.name.clone() };
            Ok(with_advice(&service.decide(caller, &run_id, cancel)?))
        }),
    }
}

/// Converts a problem into a tool error. An invalid plan gives the `check_plan` report, with repair hints in `error`.
pub(super) fn refusal(mut problem: Problem) -> Value {
    let mut answer = problem.report.take().map_or_else(|| json!({}), |report| json!(report));
    (answer["code"], answer["error"]) = (problem.code.into(), problem.error.into());
    answer
}

fn read(plan: Value) -> Result<Document> {
    if may_be_rounded(&plan) {
        let hint = "the plan has a number past 64 bits, which may have been rounded: write it as a string";
        return Err(Problem::bad_request(hint));
    }
    let text = if let Value::String(text) = plan { text } else { plan.to_string() };
    Ok(Document::read(Source::new("plan", text))?)
}

/// Whether `value` has a number that may have lost precision. The transport parses oversized integers as floats.
fn may_be_rounded(value: &Value) -> bool {
    match value {
        Value::Number(number) => {
            number.is_f64() && number.as_f64().is_some_and(|x| x.abs() >= i64::MAX as f64)
        }
        Value::Array(items) => items.iter().any(may_be_rounded),
        Value::Object(entries) => entries.values().any(may_be_rounded),
        _ => false,
    }
}

fn with_advice(standing: &RunOverview) -> Value {
    let next = match standing.summary.status {
        RunStatus::Pending => {
            "A person must approve this run. Tell the user its id, then call get_run with `wait`."
        }
        RunStatus::Approved | RunStatus::Running => "Call get_run with `wait`.",
        RunStatus::NeedsReview => {
            "A person must settle a step. Do not submit it again; call get_run with `wait`."
        }
        RunStatus::Rejected => "Read `reason`, and submit a new plan only if it can meet that.",
        RunStatus::Failed => {
            "Read the steps' errors. Completed steps have had their effect: plan only what is left."
        }
        RunStatus::PartlyRolledBack => {
            "A person undid some steps. Those under `standing` may still have their effect."
        }
        RunStatus::Completed | RunStatus::Cancelled | RunStatus::RolledBack => {
            return json!(standing);
        }
    };
    let mut answer = json!(standing);
    answer["next"] = next.into();
    answer
}
