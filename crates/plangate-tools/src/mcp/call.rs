//! One call to a tool of an MCP server.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::answer::{self, CallResult};
use super::connection::{Connection, Deadline};
use super::trouble::Trouble;
use super::{Freshness, McpClient, listing};
use crate::{Failure, ListedTool, Outcome, ToolRequest};

/// Where `_meta` carries the idempotency key.
const KEY_FIELD: &str = "plangate/idempotencyKey";

/// How servers answer a session that they do not know. MCP says 404.
const UNKNOWN_SESSION: [u16; 4] = [400, 401, 404, 410];

/// How many times a server may pause one call, and how long we wait before continuing it.
const MAX_ROUNDS: usize = 10;
const ROUND_PAUSE: Duration = Duration::from_millis(200);

struct Call<'a> {
    client: &'a McpClient,
    tool: &'a ListedTool,
    request: ToolRequest<'a>,
    deadline: Deadline,
}

impl McpClient {
    pub(crate) async fn call(&self, tool: &ListedTool, request: ToolRequest<'_>) -> Result<Outcome, Failure> {
        if !request.parameters.is_object() {
            return Err(Failure::unsent("the parameters must be an object"));
        }
        let call = Call { client: self, tool, request, deadline: Deadline::after(request.timeout) };
        let mut connection = call.connection().await?;
        if request.relay.is_some_and(|relay| relay.is_cancelled()) {
            return Err(Failure::unsent("the client cancelled the call before it was sent"));
        }
        let mut answer = call.send(&connection).await;
        // The refused call is sent again only if the session proves to be gone, and the tool is still the same.
        if let Err(trouble @ Trouble::Status { status, .. }) = &answer
            && UNKNOWN_SESSION.contains(status)
            && answer::was_turned_away(trouble)
            && connection.has_session()
        {
            let renewed = call.connection().await?;
            if !Arc::ptr_eq(&renewed, &connection) {
                connection = renewed;
                answer = call.send(&connection).await;
            }
        }
        match answer {
            Ok(outcome) => Ok(outcome),
            Err(trouble) => {
                let mut error = format!("the call to MCP server `{}` failed: {trouble}", self.name);
                if connection.is_closed() {
                    error = connection.explain(error).await;
                }
                Ok(answer::of_trouble(&trouble, error))
            }
        }
    }
}

impl Call<'_> {
    /// A connection on which the tool is as it was when the plan was checked.
    async fn connection(&self) -> Result<Arc<Connection>, Failure> {
        let Self { client, tool, request, deadline } = self;
        let ready = deadline.wait(async { Ok(client.ready(Freshness::AsFarAsKnown).await) }).await;
        let late = |_| Err(format!("it was not ready within {:?}", request.timeout));
        let unavailable = |reason| Failure::unsent(client.unavailable(reason).to_string());
        let (connection, tools) = ready.unwrap_or_else(late).map_err(unavailable)?;
        if tools.by_name.get(&tool.name).is_some_and(|now| listing::is_same(now, &tool.definition)) {
            return Ok(connection);
        }
        Err(Failure::unsent(format!(
            "`{}` has changed on MCP server `{}` since the plan was checked: resume the run to check and approve it again",
            tool.name, client.name
        )))
    }

    async fn send(&self, connection: &Connection) -> Result<Outcome, Trouble> {
        let Self { client, tool, request, deadline } = self;
        let mut state: Option<Value> = None;
        for _ in 0..MAX_ROUNDS {
            let mut meta = request.relay.map(|relay| relay.meta.clone()).unwrap_or_default();
            meta.insert(KEY_FIELD.to_owned(), request.idempotency_key.into());
            meta.extend(request.traceparent.map(|context| ("traceparent".to_owned(), context.into())));
            let mut parameters = json!({"name": tool.name, "arguments": request.parameters, "_meta": meta});
            if let Some(state) = &state {
                parameters["requestState"] = state.clone();
            }
            let text = match connection
                .call(("tools/call", parameters), &tool.definition["inputSchema"], *deadline, request.relay)
                .await
            {
                Some(Ok(text)) => text,
                // An earlier round reached the tool, so the outcome is unknown.
                Some(Err(trouble)) if state.is_some() => return Err(Trouble::Lost(trouble.to_string())),
                Some(Err(trouble)) => {
                    if let (Some(relay), Trouble::Error(error)) = (request.relay, &trouble) {
                        relay.keep(json!({"error": error}).to_string(), json!(error.data));
                    }
                    return Err(trouble);
                }
                None if !deadline.has_passed() => {
                    return Ok(Outcome::unknown(format!(
                        "the client cancelled the call to MCP server `{}`",
                        client.name
                    )));
                }
                None => {
                    let error = format!("MCP server `{}` timed out after {:?}", client.name, request.timeout);
                    return Ok(Outcome::unknown(error));
                }
            };
            let mut result: CallResult =
                serde_json::from_str(&text).map_err(|error| Trouble::unreadable(&error))?;
            match result.state_to_return() {
                Some(returned) => state = Some(returned.into()),
                None => {
                    let meta = result.meta.take();
                    let (outcome, besides) = result.outcome()?;
                    let besides = if meta.is_null() { besides } else { json!([besides, meta]) };
                    if let Some(relay) = request.relay {
                        relay.keep(format!(r#"{{"result":{text}}}"#), besides);
                    }
                    return Ok(outcome);
                }
            }
            tokio::time::sleep(ROUND_PAUSE).await;
        }
        Err(Trouble::Lost(format!("it paused the call {MAX_ROUNDS} times")))
    }
}
