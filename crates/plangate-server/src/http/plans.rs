//! Checking and submitting plans. The body is the plan, in any form that `plangate check` reads.

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;
use plangate::{Report, Submit};
use plangate_check::{Document, Source};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::task::block_in_place;

use super::Shared;
use super::extract::{Params, TextBody};
use crate::Caller;
use crate::problem::{Problem, Result};

/// Up to this size, and without Rego, checking a plan inline is faster than handing work to another thread.
const QUICK_BYTES: usize = 8 << 10;

/// The query parameters of a submission. Run options are left out on purpose: an approval does not cover them, and
/// `rollback_on_error` would make calls that the reviewer did not expect.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct How {
    again: bool,
    rehearse: bool,
}

pub(super) async fn tools(State(app): Shared) -> Result<Json<Value>> {
    block_in_place(|| app.service.tools()).map(Json)
}

pub(super) async fn check(State(app): Shared, TextBody(plan): TextBody) -> Result<Json<Report>> {
    let is_quick = plan.len() <= QUICK_BYTES && !app.service.gate.policy().has_rego();
    let check = || app.service.check(&read(plan)?).map(Json);
    if is_quick { check() } else { block_in_place(check) }
}

pub(super) async fn submit(
    State(app): Shared,
    caller: Caller,
    Params(How { again, rehearse }): Params<How>,
    headers: HeaderMap,
    TextBody(plan): TextBody,
) -> Result<impl IntoResponse> {
    let key = headers.get("idempotency-key").map(|key| key.to_str().map(str::to_owned)).transpose();
    let key = key.map_err(|_| Problem::bad_request("`Idempotency-Key` must be ASCII"))?;
    let traceparent = headers.get("traceparent").and_then(|given| given.to_str().ok()).map(str::to_owned);
    let how = Submit { key, again, rehearse, traceparent, ..Submit::default() };
    let (standing, report) = block_in_place(|| app.service.submit(&caller, read(plan)?.plan, how))?;
    let location = [(header::LOCATION, format!("/api/runs/{}", standing.summary.run_id))];
    let mut answer = json!(standing);
    answer["report"] = json!(report);
    Ok((StatusCode::ACCEPTED, location, Json(answer)))
}

fn read(plan: String) -> Result<Document> {
    Ok(Document::read(Source::new("plan", plan))?)
}
