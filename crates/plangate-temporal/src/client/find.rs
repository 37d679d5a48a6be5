//! Looks up and lists runs. The server answers these requests without a worker.

use futures::{Stream, StreamExt};
use plangate::{Error, Filter, Listing, Result};
use temporalio_client::errors::WorkflowInteractionError;
use temporalio_client::{Client, UntypedWorkflow, WorkflowExecution, WorkflowExecutionDescription};

use super::served;
use crate::ClusterError;
use crate::wire::Card;
use crate::workflow::RUN_TYPE;

const ID_LENGTH: usize = 32;

/// Resolves `run`, which is a full id, a unique prefix or `last`, to a run id.
pub(super) async fn id_of(client: &Client, run: &str) -> Result<String> {
    let is_hex = !run.is_empty() && run.bytes().all(|byte| byte.is_ascii_hexdigit());
    let (condition, most) = match run {
        "last" => (String::new(), 1),
        _ if is_hex && run.len() == ID_LENGTH => return Ok(run.to_owned()),
        _ if is_hex => (format!(" AND WorkflowId STARTS_WITH '{run}'"), 2),
        _ => return Err(Error::NoSuchRun(run.to_owned())),
    };
    let (mut found, mut ids) = (runs(client, &condition).take(most), Vec::new());
    while let Some(execution) = served(found.next()).await? {
        ids.push(execution?.id().to_owned());
    }
    match &ids[..] {
        [] => Err(Error::NoSuchRun(run.to_owned())),
        [id] => Ok(id.clone()),
        _ => Err(Error::AmbiguousRun(run.to_owned())),
    }
}

pub(super) async fn list(client: &Client, filter: &Filter) -> Result<Vec<Listing>> {
    let (mut found, mut listed) = (runs(client, ""), Vec::new());
    while filter.limit.is_none_or(|limit| listed.len() < limit as usize)
        && let Some(execution) = served(found.next()).await?
    {
        let card = Card::of(&execution?.memo());
        listed.extend(card.map(|card| card.listing).filter(|run| is_wanted(run, filter)));
    }
    Ok(listed)
}

/// Describes a workflow's latest execution. Unlike listing, this is never out of date.
pub(super) async fn describe(client: &Client, id: &str) -> Result<Option<WorkflowExecutionDescription>> {
    match served(client.get_workflow_handle::<UntypedWorkflow>(id).describe(Default::default())).await? {
        Ok(described) => Ok(Some(described)),
        Err(WorkflowInteractionError::NotFound(_)) => Ok(None),
        Err(error) => Err(ClusterError::server(error).into()),
    }
}

/// Lists run workflows, with open ones first and the newest first among those.
fn runs(
    client: &Client,
    condition: &str,
) -> impl Stream<Item = Result<WorkflowExecution, ClusterError>> + Unpin {
    let found = client.list_workflows(format!("WorkflowType = '{RUN_TYPE}'{condition}"), Default::default());
    found.map(|execution| execution.map_err(ClusterError::server))
}

fn is_wanted(run: &Listing, filter: &Filter) -> bool {
    filter.status.is_none_or(|status| status == run.status)
        && filter.before.is_none_or(|number| run.number < number)
        && (filter.submitter.is_none() || filter.submitter == run.submitter)
        && (filter.driver.is_none() || filter.driver == run.driver)
}
