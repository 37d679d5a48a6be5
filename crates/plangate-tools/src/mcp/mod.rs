//! An MCP server as a source of tools, started again whenever it is found dead or stuck.

mod answer;
mod connection;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rmcp::model::{CallToolRequestParams, JsonObject};
use serde_json::Value;
use tokio::sync::Mutex;

use crate::{Error, Failure, Listed, Outcome, Request, Server};
use connection::Connection;

/// Where `_meta` carries the idempotency key.
const KEY_FIELD: &str = "plangate/idempotencyKey";

/// The parts of a tool's definition that a plan was checked against.
const CHECKED_FIELDS: [&str; 2] = ["inputSchema", "annotations"];

/// Definitions by name.
pub(crate) type Tools = BTreeMap<String, Value>;

pub(crate) struct Client {
    name: String,
    server: Server,
    cwd: PathBuf,
    state: Mutex<State>,
}

enum State {
    Up(Arc<Connection>),
    Down,
    Closed,
}

impl Client {
    pub(crate) async fn connect(name: String, server: Server, cwd: &Path) -> Result<(Self, Tools), Error> {
        let connection = open(&name, &server, cwd).await?;
        let tools = connection.tools.clone();
        let state = Mutex::new(State::Up(Arc::new(connection)));
        Ok((Self { name, server, cwd: cwd.to_owned(), state }, tools))
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) async fn call(&self, tool: &Listed, request: Request<'_>) -> Result<Outcome, Failure> {
        let parameters = parameters(tool, request)?;
        let started = std::time::Instant::now();
        let connection = tokio::time::timeout(request.timeout, self.connection()).await.map_err(|_| {
            Failure::unsent(format!("MCP server `{}` was not ready within {:?}", self.name, request.timeout))
        })??;
        let current = connection.tools.get(&tool.name);
        if !current.is_some_and(|now| CHECKED_FIELDS.iter().all(|field| now[field] == tool.definition[field]))
        {
            let error =
                format!("MCP server `{}` was started again, and `{}` has changed", self.name, tool.name);
            return Err(Failure::unsent(error));
        }
        let remaining = request.timeout.saturating_sub(started.elapsed());
        Ok(match connection.call(parameters, remaining).await {
            Some(Ok(result)) => answer::of_result(result),
            Some(Err(error)) => answer::of_error(&self.name, error, &connection).await,
            None => {
                Outcome::unknown(format!("MCP server `{}` timed out after {:?}", self.name, request.timeout))
            }
        })
    }

    async fn connection(&self) -> Result<Arc<Connection>, Failure> {
        let mut state = self.state.lock().await;
        match &*state {
            State::Up(connection) if connection.is_usable().await => return Ok(Arc::clone(connection)),
            State::Closed => return Err(Failure::unsent(format!("MCP server `{}` was closed", self.name))),
            // The old process ends once the calls that still wait for it have.
            _ => *state = State::Down,
        }
        let opened = open(&self.name, &self.server, &self.cwd).await;
        let connection = Arc::new(opened.map_err(|error| Failure::unsent(error.to_string()))?);
        *state = State::Up(Arc::clone(&connection));
        Ok(connection)
    }

    pub(crate) async fn close(&self) {
        let state = std::mem::replace(&mut *self.state.lock().await, State::Closed);
        if let State::Up(connection) = state {
            connection.close().await;
        }
    }
}

async fn open(name: &str, server: &Server, cwd: &Path) -> Result<Connection, Error> {
    // Boxed, because every caller's future would otherwise have the size of the whole handshake.
    Box::pin(Connection::open(server, cwd))
        .await
        .map_err(|reason| Error::Server { name: name.to_owned(), reason })
}

fn parameters(tool: &Listed, request: Request<'_>) -> Result<CallToolRequestParams, Failure> {
    let arguments = request.parameters.as_object();
    let arguments = arguments.ok_or_else(|| Failure::unsent("the parameters must be an object"))?;
    let mut parameters = CallToolRequestParams::new(tool.name.clone()).with_arguments(arguments.clone());
    parameters.meta =
        Some(JsonObject::from_iter([(KEY_FIELD.into(), request.idempotency_key.into())]).into());
    Ok(parameters)
}
