"""An MCP server that does as the files in its folder say: on stdio when it is run, and on HTTP when it is imported.

`tools` holds its pages of tools by cursor, and `answer` the bytes that answer the tool `say`, with `ID` for the
request's id. The tool `change` gives every tool a new schema. Each call leaves a line in `calls`.
"""

import json
import queue
import sys
import threading
import uuid
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

OFFER = {"capabilities": {"tools": {"listChanged": True}}}
CHANGED = b'{"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}'


def result(value):
    """The bytes of an answer."""
    return b'{"jsonrpc": "2.0", "id": ID, "result": %b}' % json.dumps(value).encode()


def error(code, message):
    return b'{"jsonrpc": "2.0", "id": ID, "error": %b}' % json.dumps({"code": code, "message": message}).encode()


def text(said):
    return {"type": "text", "text": said}


def calls(folder):
    return (folder / "calls").read_text().split() if (folder / "calls").exists() else []


def page(folder, cursor):
    if (folder / "tools").exists():
        return json.loads((folder / "tools").read_text()).get(cursor)
    if (folder / "changed").exists():
        schema, names = {"type": "object", "maxProperties": 9}, ["act", "say", "change", "new"]
    else:
        schema, names = {"type": "object"}, ["act", "say", "change"]
    return {"tools": [{"name": name, "inputSchema": schema} for name in names]}


def answers(folder, request):
    """The messages that a request leads to."""
    method, params = request["method"], request.get("params", {})
    if method == "initialize":
        found = [result({"protocolVersion": "2025-06-18", "serverInfo": {"name": "test", "version": "1"}, **OFFER})]
    elif method == "server/discover":
        found = [result({"supportedVersions": ["2026-07-28"], **OFFER})]
    elif "requestState" in params:
        found = [result({"content": [text(params["requestState"])]})]
    elif method == "tools/list":
        listed = page(folder, params.get("cursor", "first"))
        found = [result(listed) if listed else error(-32602, "no such cursor")]
    elif method == "tools/call":
        with (folder / "calls").open("a") as ledger:
            print(params["name"], file=ledger)
        found = [(folder / "answer").read_bytes() if params["name"] == "say" else result({"content": [text("done")]})]
        if params["name"] == "change":
            (folder / "changed").touch()
            found.insert(0, CHANGED)
    else:
        found = [result({})]
    return [message.replace(b"ID", str(request["id"]).encode()) for message in found]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request, server = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.server
        server.seen.append(self.headers)
        if self.path in server.redirects:
            return self.reply(server.redirects[self.path][0], Location=server.redirects[self.path][1])
        if server.is_stateless:
            if self.headers["Mcp-Method"] != request["method"]:
                return self.reply(400)
            if request["method"] == "subscriptions/listen":
                return self.send_notices()
        elif request["method"] != "initialize" and self.headers["Mcp-Session-Id"] != server.session:
            return self.reply(server.unknown_session, error(-32000, "No valid session").replace(b"ID", b"null"))
        if "id" not in request:
            return self.reply(202)
        messages = answers(server.folder, request)
        status = server.call_status if request["method"] == "tools/call" else 200
        if server.pauses and request["method"] == "tools/call":
            server.unsent = messages[-1]
            return self.reply(200, b"id: 1\nretry: 10\ndata:\n\n", "text/event-stream")
        if server.streams and status == 200:
            return self.reply(200, b"".join(b"data: %b\r\n\r\n" % line for line in messages), "text/event-stream")
        return self.reply(status, messages[-1])

    def do_GET(self):
        if self.headers["Last-Event-ID"] == "1":
            return self.reply(self.server.call_status, b"data: %b\n\n" % self.server.unsent, "text/event-stream")
        return self.reply(405) if self.server.is_stateless else self.send_notices()

    def send_notices(self):
        self.reply(200, kind="text/event-stream")
        with suppress(OSError):
            while message := self.server.notices.get():
                self.wfile.write(b"data: %b\n\n" % message)

    def reply(self, status, body=b"", kind="application/json", **headers):
        self.send_response(status)
        for name, value in {"Content-Type": kind, "Mcp-Session-Id": self.server.session, **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class HttpServer(ThreadingHTTPServer):
    def __init__(self, folder, streams=False):
        super().__init__(("127.0.0.1", 0), Handler)
        self.folder, self.streams, self.url = folder, streams, f"http://127.0.0.1:{self.server_port}/mcp"
        self.call_status, self.unknown_session, self.redirects, self.seen = 200, 404, {}, []
        self.is_stateless = self.pauses = False
        self.notices = queue.Queue()
        self.forget_session()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def forget_session(self):
        self.session = uuid.uuid4().hex

    def __exit__(self, *_):
        self.notices.put(None)
        self.shutdown()
        self.server_close()


STDIO = {"command": sys.executable, "args": ["-S", __file__]}

if __name__ == "__main__":
    for line in sys.stdin:
        request = json.loads(line)
        if "id" in request and "method" in request:
            sys.stdout.buffer.writelines(message + b"\n" for message in answers(Path(), request))
            sys.stdout.buffer.flush()
