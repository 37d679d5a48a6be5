//! Listing and reading runs.

use std::cmp::Reverse;

use axum::Json;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use plangate::check::Mark;
use plangate::{Diff, Filter, Review, RunStatus};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::task::block_in_place;

use super::Shared;
use super::extract::{Params, Reviewer, RunId};
use crate::Caller;
use crate::problem::{Problem, Result};
use crate::service::Standing;

const USUAL_PAGE: u32 = 50;
const LONGEST_PAGE: u32 = 500;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Page {
    status: Option<String>,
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
    marks: Vec<Mark>,
    /// What an approval of `digest` would change, or why that cannot be shown.
    #[serde(skip_serializing_if = "Option::is_none")]
    diff: Option<Diff>,
    #[serde(skip_serializing_if = "Option::is_none")]
    diff_error: Option<String>,
    stalled: Option<String>,
    activity: Option<&'static str>,
    pruned: bool,
}

pub(super) async fn list(
    State(app): Shared,
    caller: Caller,
    Params(page): Params<Page>,
) -> Result<Json<Value>> {
    let limit = page.limit.unwrap_or(USUAL_PAGE).clamp(1, LONGEST_PAGE);
    let (mut runs, filter) =
        (Vec::new(), Filter { before: page.before, limit: Some(limit + 1), ..Filter::default() });
    for status in statuses(page.status.as_deref())? {
        runs.extend(block_in_place(|| app.service.list(&caller, Filter { status, ..filter.clone() }))?);
    }
    runs.sort_by_key(|run| Reverse(run.number));
    // A run that moved on between two of the queries is in both answers.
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
) -> Result<Json<Standing>> {
    app.service.standing_after(&caller, &id, wait.unwrap_or_default()).await.map(Json)
}

pub(super) async fn review(
    State(app): Shared,
    Reviewer(caller): Reviewer,
    RunId(id): RunId,
) -> Result<Response> {
    block_in_place(|| {
        let run = app.service.open(&caller, &id)?;
        let is_foreseen = run.state().terms.foresight.is_some() && run.state().trail.is_empty();
        let diff = is_foreseen.then(|| app.service.diff(&run)).transpose();
        Ok(Json(ForReviewer {
            diff_error: diff.as_ref().err().map(|problem| problem.error.clone()),
            diff: diff.ok().flatten(),
            review: run.review(),
            marks: app.service.marks(&run),
            stalled: app.service.drivers.stalled(&run),
            activity: run.activity(),
            pruned: run.state().is_pruned,
        })
        .into_response())
    })
}

pub(super) async fn diff(
    State(app): Shared,
    Reviewer(caller): Reviewer,
    RunId(id): RunId,
) -> Result<Json<Diff>> {
    block_in_place(|| app.service.diff(&app.service.open(&caller, &id)?)).map(Json)
}

fn statuses(names: Option<&str>) -> Result<std::collections::HashSet<Option<RunStatus>>> {
    let Some(names) = names else { return Ok([None].into()) };
    names.split(',').map(|name| name.parse().map(Some).map_err(Problem::bad_request)).collect()
}
