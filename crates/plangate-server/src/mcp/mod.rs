//! The MCP server. It gives an agent five tools for working with plans, and no direct access to the real tools.

mod tools;

use std::sync::Arc;

use axum::http::request::Parts;
use plangate::{Context, Gate};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};

use crate::http::Pass;
use crate::problem::Result;
use crate::service::{Service, SweepScope};
use crate::{Caller, Limits, Role, Stop, process};

#[derive(Clone)]
pub(crate) struct Mcp {
    service: Arc<Service>,
    /// The agent connected over stdio. `None` over HTTP, where each request's token identifies the caller.
    agent: Option<Caller>,
}

/// Serves one agent over stdio until it disconnects, a signal arrives or the store is lost.
///
/// The agent's runs are submitted as `mcp:NAME`. A later server with the same name resumes them.
pub fn serve_stdio(gate: Gate, context: Context, name: &str) -> Result<()> {
    let (runtime, stop) = (process::runtime()?, Stop::default());
    let agent = Caller { name: format!("{}{name}", SweepScope::STDIO), role: Role::Agent };
    let charge = SweepScope::Agent(agent.name.clone());
    let service = Arc::new(Service::start(gate, context, Limits::default(), charge, &runtime)?);
    stop.on_signals(&runtime)?;
    let mcp = Mcp { service: Arc::clone(&service), agent: Some(agent) };
    let drained = runtime.block_on(async {
        let session = async {
            match mcp.serve(rmcp::transport::stdio()).await {
                Ok(session) => _ = session.waiting().await,
                Err(error) => process::log(&error.to_string()),
            }
        };
        let asked = async {
            tokio::select! {
                () = session => {}
                () = stop.requested() => {}
            }
        };
        service.drain_after(asked, &stop).await
    });
    service.gate.close();
    runtime.shutdown_background();
    drained
}

/// Builds the stateless MCP service for `/mcp`. It relies on the HTTP guard to check `Host`, `Origin` and tokens.
pub(crate) fn over_http(service: &Arc<Service>) -> StreamableHttpService<Mcp, NeverSessionManager> {
    let config = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(service.limits.body_bytes);
    let mcp = Mcp { service: Arc::clone(service), agent: None };
    StreamableHttpService::new(move || Ok(mcp.clone()), Arc::default(), config)
}

impl Mcp {
    /// Identifies the caller. An MCP client always gets the agent role, whatever the role of its token.
    fn caller(&self, context: &RequestContext<RoleServer>) -> Option<Caller> {
        self.agent.clone().or_else(|| {
            let pass = context.extensions.get::<Parts>()?.extensions.get::<Pass>()?;
            Some(Caller { name: pass.caller.name.clone(), role: Role::Agent })
        })
    }
}

impl ServerHandler for Mcp {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("plangate", env!("CARGO_PKG_VERSION")))
            .with_instructions(tools::instructions())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools::definitions()))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let caller = self.caller(&context).ok_or_else(|| ErrorData::invalid_request("no token", None))?;
        if !tools::definitions().iter().any(|tool| tool.name == call.name) {
            let hint =
                "no such tool: the tools that `list_tools` names are called in a plan, by `submit_plan`";
            return Err(ErrorData::invalid_params(hint, None));
        }
        let in_header = || context.extensions.get::<Parts>()?.headers.get("traceparent")?.to_str().ok();
        let traceparent = context.meta.get("traceparent").and_then(|given| given.as_str()).or_else(in_header);
        let answer =
            tools::call(&self.service, &caller, &call.name, call.arguments.unwrap_or_default(), traceparent);
        let result = match context.ct.run_until_cancelled(answer).await {
            Some(Ok(answer)) => CallToolResult::structured(answer),
            Some(Err(problem)) => CallToolResult::structured_error(tools::refusal(problem)),
            None => CallToolResult::error(vec![ContentBlock::text("the request was cancelled")]),
        };
        Ok(result.into())
    }
}
