"""A model that makes the calls of a script, in the wire formats of the three hosts' providers."""

from __future__ import annotations

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

LAST_WORD = "That is all."


@dataclass
class Call:
    tool: str
    # Text in place of an object makes it a call of one of Codex's freeform tools.
    arguments: dict | str


class Model:
    """Each turn is a list of calls, which the host may make side by side."""

    def __init__(self):
        self.turns = []
        self.told = []
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.model = self
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=[0.02]).start()

    def close(self):
        self.server.shutdown()
        self.server.server_close()

    def next_calls(self, has_tools, results):
        """The calls that are due, each with an id. A request without tools is a host's own, such as for a title."""
        if not has_tools:
            return []
        self.told, made = [json.dumps(result) for result in results], 0
        for turn in self.turns:
            if made == len(results):
                return [(f"call{made + place}", call) for place, call in enumerate(turn)]
            made += len(turn)
        return []

    def messages(self, request):
        blocks = [block for said in request["messages"] for block in said["content"] if isinstance(block, dict)]
        calls = self.next_calls(request.get("tools"), [block for block in blocks if block["type"] == "tool_result"])
        usage = {"input_tokens": 9, "output_tokens": 9}
        head = {"id": f"reply{len(self.told)}", "role": "assistant", "content": [], "usage": usage}
        yield {"type": "message_start", "message": {**head, "type": "message", "model": request["model"]}}
        parts = [
            (
                {"type": "tool_use", "id": name, "name": call.tool, "input": {}},
                {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)},
            )
            for name, call in calls
        ]
        closing = ({"type": "text", "text": ""}, {"type": "text_delta", "text": LAST_WORD})
        for index, (block, delta) in enumerate(parts or [closing]):
            yield {"type": "content_block_start", "index": index, "content_block": block}
            yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        yield {"type": "message_delta", "delta": {"stop_reason": "tool_use" if calls else "end_turn"}, "usage": usage}
        yield {"type": "message_stop"}

    def responses(self, request):
        results = [item for item in request["input"] if item.get("type", "").endswith("call_output")]
        items = []
        for name, call in self.next_calls(request.get("tools"), results):
            namespace, _, tool = call.tool.rpartition("/")
            item = {"call_id": name, "name": tool, **({"namespace": namespace} if namespace else {})}
            if isinstance(call.arguments, str):
                items.append({**item, "type": "custom_tool_call", "input": call.arguments})
            else:
                items.append({**item, "type": "function_call", "arguments": json.dumps(call.arguments)})
        closing = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": LAST_WORD}]}
        for item in items or [closing]:
            yield {"type": "response.output_item.done", "item": item}
        yield {"type": "response.completed", "response": {"id": f"reply{len(results)}"}}

    def contents(self, request):
        results = [part for said in request["contents"] for part in said["parts"] if "functionResponse" in part]
        calls = self.next_calls(any(tool.get("functionDeclarations") for tool in request.get("tools", [])), results)
        parts = [{"functionCall": {"name": call.tool, "args": call.arguments}} for _, call in calls]
        content = {"role": "model", "parts": parts or [{"text": LAST_WORD}]}
        yield {"candidates": [{"content": content, "finishReason": "STOP"}]}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request, model = json.loads(self.rfile.read(int(self.headers["content-length"]))), self.server.model
        route = self.path.partition("?")[0].replace(":", "/").rpartition("/")[2]
        speakers = {"messages": model.messages, "responses": model.responses, "streamGenerateContent": model.contents}
        if route not in speakers:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in speakers[route](request):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass
