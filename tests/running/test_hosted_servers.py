"""MCP servers that others host: behind a proxy, and behind OAuth."""

import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from .shop import step

RESULTS = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "crm", "version": "1"},
    },
    "tools/list": {"tools": [{"name": "get_lead", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": [{"type": "text", "text": "Ada"}]},
}


class Crm(BaseHTTPRequestHandler):
    """Its own sign-in, at which everyone consents at once. As a proxy, it answers for any host and asks for none."""

    def answer(self, status, body=None, **headers):
        text = b"" if body is None else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content_Type": "application/json", "Content_Length": len(text), **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(text)

    def do_GET(self):
        site, (_, _, path, query, _) = self.server.url, urlsplit(self.path)
        if path == "/authorize":
            asked = dict(parse_qsl(query))
            self.answer(302, Location=f"{asked['redirect_uri']}?{urlencode({'code': 'c', 'state': asked['state']})}")
        elif path == "/.well-known/oauth-authorization-server":
            endpoints = {"authorization": "authorize", "token": "token", "registration": "register"}
            described = {f"{name}_endpoint": f"{site}/{path}" for name, path in endpoints.items()}
            self.answer(200, {"issuer": site, "response_types_supported": ["code"], **described})
        else:
            self.answer(405 if path == "/mcp" else 404)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        if self.path == "/register":
            self.answer(201, {**json.loads(body), "client_id": "bridge"})
        elif self.path == "/token":
            self.answer(200, {"access_token": "signed-in", "token_type": "Bearer"})
        elif self.path == "/mcp" and self.headers["authorization"] != "Bearer signed-in":
            self.answer(401, WWW_Authenticate="Bearer")
        elif "id" not in (message := json.loads(body)):
            self.answer(202)
        else:
            result = RESULTS.get(message["method"])
            said = {"result": result} if result else {"error": {"code": -32601, "message": "no such method"}}
            self.answer(200, {"jsonrpc": "2.0", "id": message["id"], **said})

    def log_message(self, *_):
        pass


@pytest.fixture
def crm():
    with ThreadingHTTPServer(("127.0.0.1", 0), Crm) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.02}).start()
        yield server.url
        server.shutdown()


def test_a_server_is_reached_through_the_proxy_that_the_environment_names(shop, crm):
    shop.environment.update(http_proxy=crm, HTTP_PROXY=crm)
    shop.policy(mcpServers={"crm": {"url": "http://crm.invalid/mcp"}})
    shop.plan(step("lead", "crm.get_lead"))
    assert shop.run()["steps"][0]["result"] == "Ada"


def test_a_server_that_asks_for_oauth_says_so_and_the_bridge_signs_in(shop, crm):
    shop.policy(mcpServers={"crm": {"url": f"{crm}/mcp"}})
    shop.plan(step("lead", "crm.get_lead"))
    refusal = shop.text("run", "plan.json", "--yes", exit=2)
    assert "OAuth" in refusal and "mcp-remote" in refusal

    browser = shop / "browser"
    browser.write_text('#!/bin/sh\nexec curl --silent --location --noproxy "*" "$1"\n')
    browser.chmod(0o755)
    env = {"BROWSER": str(browser), "MCP_REMOTE_CONFIG_DIR": str(shop / "tokens")}
    shop.policy(mcpServers={"crm": {"command": shutil.which("mcp-remote"), "args": [f"{crm}/mcp"], "env": env}})
    assert shop.run()["steps"][0]["result"] == "Ada"
