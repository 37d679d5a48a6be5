use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};

use axum::Router;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn};
use axum::response::IntoResponse;
use plangate_tools::ServerAddress;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, JsonObject, ListToolsResult,
    PaginatedRequestParams, ProtocolVersion, Tool,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::json;

use crate::support::*;

struct Echo(ProtocolVersion);

impl ServerHandler for Echo {
    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        vec![self.0.clone()].into()
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.get_tool("echo").into_iter().collect()))
    }

    /// In the latest protocol, the server refuses a call whose `city` is not repeated in a header.
    fn get_tool(&self, _: &str) -> Option<Tool> {
        let schema =
            json!({"type": "object", "properties": {"city": {"type": "string", "x-mcp-header": "City"}}});
        Some(Tool::new("echo", "Repeats", serde_json::from_value::<JsonObject>(schema).unwrap()))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let arguments = call.arguments.unwrap();
        if arguments.contains_key("hang") {
            std::future::pending::<()>().await;
        }
        Ok(CallToolResult::structured(arguments.into()).into())
    }
}

/// A server that wants a token, and answers with the returned status while that is not 0.
async fn start(version: ProtocolVersion) -> (String, Arc<AtomicU16>) {
    let sessions = Arc::new(LocalSessionManager::default());
    let service = StreamableHttpService::new(
        move || Ok(Echo(version.clone())),
        sessions,
        StreamableHttpServerConfig::default(),
    );
    let status = Arc::new(AtomicU16::new(0));
    let forced = Arc::clone(&status);
    let gate = from_fn(move |request: Request, next: Next| {
        let forced = StatusCode::from_u16(forced.load(Ordering::SeqCst)).ok();
        let has_token = request.headers().get("authorization").is_some_and(|value| value == "Bearer token");
        async move {
            match forced.or((!has_token).then_some(StatusCode::UNAUTHORIZED)) {
                Some(status) => (status, [("retry-after", "3")]).into_response(),
                None => next.run(request).await,
            }
        }
    });
    (serve(Router::new().fallback_service(service).layer(gate)).await, status)
}

fn remote(url: &str, token: &str) -> ServerAddress {
    let headers = [("Authorization".into(), format!("Bearer {token}"))].into();
    ServerAddress::Http { url: format!("{url}/mcp?key=hush"), headers }
}

#[tokio::test]
async fn servers_of_either_protocol_are_called_and_judged() {
    for version in [ProtocolVersion::V_2025_06_18, ProtocolVersion::V_2026_07_28] {
        let (url, status) = start(version).await;
        let bench =
            Bench::with(|config| config.servers = [("remote".into(), entry(remote(&url, "token")))].into())
                .await;
        assert_eq!(
            done(bench.call("remote.echo", json!({"city": "Zürich"})).await),
            json!({"city": "Zürich"})
        );
        unknown(bench.call_within(SHORT, "echo", json!({"hang": true})).await, "timed out");
        done(bench.call("echo", json!({})).await);

        status.store(429, Ordering::SeqCst);
        assert_eq!(failed(bench.call("echo", json!({})).await, "HTTP 429").retry_after, Some(SHORT * 3));
        status.store(502, Ordering::SeqCst);
        unknown(bench.call("echo", json!({})).await, "HTTP 502");
        status.store(0, Ordering::SeqCst);
        done(bench.call("echo", json!({})).await);
        bench.toolbox.close().await;
    }
}

#[tokio::test]
async fn a_server_that_is_not_available_is_named_without_its_url() {
    let ((url, _), (_socket, closed)) = (start(ProtocolVersion::LATEST).await, closed_port());
    let page = serve(Router::new().fallback(async || axum::response::Html("<p>Hello"))).await;
    for (url, saying) in
        [(url, "HTTP 401"), (closed, "cannot connect"), (page, "did not answer as an MCP server")]
    {
        let error = why_missing(&std::env::temp_dir(), "remote", remote(&url, "hush")).await;
        assert!(error.contains("`remote`") && error.contains(saying) && !error.contains("hush"), "{error}");
    }
}
