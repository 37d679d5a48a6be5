//! Listing and reading runs.

use std::cmp::Reverse;

use axum::Json;
use axum::extract::{Path, State};
use axum::response::{IntoResponse, Response};
use plangate::interface::Activity;
use plangate::view::{Annotations, Diff};
use plangate::{Filter, Review, RunStatus, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::task::block_in_place;

use super::Shared;
use super::extract::{Params, Reader, RunId};
use crate::Caller;
use crate::problem::{Problem, Result};
use crate::service::RunOverview;

const USUAL_PAGE: u32 = 50;
const LONGEST_PAGE: u32 = 500;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ListQuery {
    status: Option<String>,
    q: Option<String>,
    agent: Option<String>,
    approver: Option<String>,
    since: Option<Timestamp>,
    until: Option<Timestamp>,
    #[serde(default)]
    plans_only: bool,
    before: Option<u64>,
    limit: Option<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Wait {
    wait: Option<f64>,
}

#[derive(Serialize)]
struct ForReviewer {
    #[serde(flatten)]
    review: Review,
    #[serde(flatten)]
    annotations: Annotations,
    /// The file changes that approving `digest` would allow. `diff_error` says why they cannot be shown.
    #[serde(skip_serializing_if = "Option::is_none")]
    diff: Option<Diff>,
    #[serde(skip_serializing_if = "Option::is_none")]
    diff_error: Option<String>,
    stalled: Option<String>,
    activity: Option<Activity>,
    pruned: bool,
}

pub(super) async fn list(
    State(app): Shared,
    caller: Caller,
    Params(page): Params<ListQuery>,
) -> Result<Json<Value>> {
    let limit = page.limit.unwrap_or(USUAL_PAGE).clamp(1, LONGEST_PAGE);
    let ListQuery { status, q: text, agent: submitter, approver, since, until, plans_only, before, .. } =
        page;
    let filter = Filter {
        text,
        submitter,
        approver,
        since,
        until,
        plans_only,
        before,
        limit: Some(limit + 1),
        ..Filter::default()
    };
    let mut runs = Vec::new();
    for status in statuses(status.as_deref())? {
        runs.extend(block_in_place(|| app.service.list(&caller, Filter { status, ..filter.clone() }))?);
    }
    runs.sort_by_key(|run| Reverse(run.number));
    // A run whose status changed between two of the queries appears in both results.
    runs.dedup_by_key(|run| run.number);
    let has_more = runs.len() > limit as usize;
    runs.truncate(limit as usize);
    let next = runs.last().filter(|_| has_more).map(|run| run.number);
    Ok(Json(json!({"runs": runs, "next": next})))
}

pub(super) async fn read(
    State(app): Shared,
    caller: Caller,
    RunId(id): RunId,
    Params(Wait { wait }): Params<Wait>,
) -> Result<Json<RunOverview>> {
    app.service.standing_after(&caller, &id, wait.unwrap_or_default()).await.map(Json)
}

/// Returns a run's review. Only this endpoint accepts an id prefix: a decision must give the full id.
pub(super) async fn review(State(app): Shared, _: Reader, RunId(id): RunId) -> Result<Response> {
    block_in_place(|| {
        let run = app.service.gate.open(&id)?;
        let mut review = run.review();
        review.can_resume = app.service.can_resume(&run);
        let is_foreseen = run.state().terms.foresight.is_some() && run.state().trail.is_empty();
        let diff = is_foreseen.then(|| app.service.diff(&run)).transpose();
        Ok(Json(ForReviewer {
            diff_error: diff.as_ref().err().map(|problem| problem.error.clone()),
            diff: diff.ok().flatten(),
            annotations: app.service.gate.annotate(&run, &mut review)?,
            review,
            stalled: app.service.drivers.stalled(&run),
            activity: run.activity(),
            pruned: run.state().is_pruned,
        })
        .into_response())
    })
}

pub(super) async fn diff(State(app): Shared, Reader(caller): Reader, RunId(id): RunId) -> Result<Json<Diff>> {
    block_in_place(|| app.service.diff(&app.service.open(&caller, &id)?)).map(Json)
}

pub(super) async fn result(
    State(app): Shared,
    caller: Caller,
    Path((id, step)): Path<(String, String)>,
) -> Result<Json<Value>> {
    block_in_place(|| app.service.open(&caller, &id)?.result(&step).map(Json).map_err(Problem::not_found))
}

fn statuses(names: Option<&str>) -> Result<std::collections::HashSet<Option<RunStatus>>> {
    let Some(names) = names else { return Ok([None].into()) };
    names.split(',').map(|name| name.parse().map(Some).map_err(Problem::bad_request)).collect()
}
