"""A real `plangate serve` in a scratch folder, and a real browser."""

import http.client
import json
import shutil
import socket
import subprocess
import time
from pathlib import Path


def eventually(probe, seconds=30):
    """What `probe` gives, once that is true."""
    deadline = time.monotonic() + seconds
    while not (found := probe()):
        assert time.monotonic() < deadline, "it never came to that"
        time.sleep(0.05)
    return found


class Server:
    def __init__(self, folder, policy, open_files=None, arguments=()):
        self.folder, self.port, self.open_files, self.arguments = folder, 0, open_files, arguments
        self.write_policy(policy)
        self.start()
        self.link = self.process.stdout.readline().strip()
        self.reviewer = self.link.partition("#token=")[2]
        self.agent = self.token("support-agent", "agent")

    def write_policy(self, policy):
        (self.folder / "plangate.yaml").write_text(json.dumps(policy))

    def start(self):
        command = ["plangate", "serve", "--port", str(self.port), *self.arguments]
        if self.open_files:
            command = ["sh", "-c", f'ulimit -n {self.open_files}; exec "$@"', "sh", *command]
        self.process = subprocess.Popen(command, cwd=self.folder, stdout=subprocess.PIPE, text=True)
        self.url = self.process.stdout.readline().split()[-1]
        self.port = int(self.url.rpartition(":")[2])
        self.process.stdout.readline()

    def stop(self):
        self.process.terminate()
        return self.wait()

    def kill(self):
        self.process.kill()
        self.wait()

    def wait(self):
        self.process.stdout.close()
        return self.process.wait(timeout=60)

    def is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def cli(self, *arguments):
        return subprocess.check_output(["plangate", *arguments], cwd=self.folder, text=True).strip()

    def token(self, name, role):
        return self.cli("token", "create", name, "--role", role)

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)

    def request(self, method, path, body=None, token=None, headers=(), connection=None):
        """The status and the JSON of the answer. The token is the reviewer's by default."""
        own = connection or self.connect()
        headers = {"Authorization": f"Bearer {token or self.reviewer}", **dict(headers)}
        own.request(method, path, None if body is None else json.dumps(body).encode(), headers)
        response = own.getresponse()
        answer = response.status, json.loads(response.read())
        if not connection:
            own.close()
        return answer

    def submit(self, steps, title=None, token=None):
        status, answer = self.request("POST", "/api/runs", {"title": title, "steps": steps}, token or self.agent)
        assert status == 202, answer
        return answer["run_id"]

    def approve(self, run):
        digest = self.request("GET", f"/api/runs/{run}/review")[1]["digest"]
        assert self.request("POST", f"/api/runs/{run}/approve", {"digest": digest})[0] == 200

    def run(self, run):
        return self.request("GET", f"/api/runs/{run}")[1]

    def wait_for(self, run, status):
        return eventually(lambda: (found := self.run(run))["status"] == status and found)


class Remote:
    """An object of playwright-core. Keyword arguments become the options of its methods."""

    def __init__(self, process, number=0):
        self.process, self.number = process, number

    @classmethod
    def browser(cls):
        script = Path(__file__).with_name("browser.cjs")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        return cls(subprocess.Popen(["node", script, shutil.which("chromium")], **pipes))

    def __getattr__(self, method):
        def call(*args, **options):
            message = {"object": self.number, "method": method, "args": [*args, options] if options else args}
            print(json.dumps(message), file=self.process.stdin, flush=True)
            answer = json.loads(self.process.stdout.readline())
            assert "error" not in answer, answer["error"]
            return Remote(self.process, answer["object"]) if "object" in answer else answer["value"]

        return call


def press(page, name):
    page.getByRole("button", name=name, exact=True).click()


def see(page, selector, text):
    page.locator(selector, hasText=text).first().waitFor()
