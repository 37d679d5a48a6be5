"""A stand-in for a payment service. It prints its URL, then each refund that it pays, and it would pay one twice."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SLOW_ORDER = 119


class Shop(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        refund = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        print(f"paid {refund['amount']} for order {refund['order']}", flush=True)
        if refund["order"] == SLOW_ORDER:
            self.rfile.read()  # The money is gone, but no answer comes until the caller hangs up.
            return
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"paid": refund["amount"]}).encode())

    def log_message(self, *_: object) -> None:
        pass


server = ThreadingHTTPServer(("127.0.0.1", 0), Shop)
print(f"http://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
