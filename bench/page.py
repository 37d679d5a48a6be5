"""The review page in Chromium, and what an event stream costs."""

import contextlib
import re
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from measure import ROUNDS, duration

sys.path.append(str(Path(__file__).parents[1] / "tests/serving"))
from harness import Remote, Server

STREAMS = 50
# Gives the milliseconds from an action until the frame that shows a text.
UNTIL_SHOWN = """new Promise((resolve) => {
  const start = performance.now();
  const look = () => document.querySelector(%r)?.textContent.includes(%r)
    ? setTimeout(() => resolve(performance.now() - start)) : requestAnimationFrame(look);
  %s;
  look();
})"""


@contextlib.contextmanager
def serving(name, policy, store=None):
    folder = Path(name).resolve()
    (folder / ".plangate").mkdir(parents=True)
    for file in Path().glob(f"{store}*") if store else []:
        shutil.move(file, folder / ".plangate" / file.name.replace(store, "runs.db"))
    server = Server(folder, policy)
    try:
        yield server
    finally:
        server.kill()


def time_to_show(browser, server, action, selector, text):
    times = []
    for _ in range(ROUNDS):
        tab = browser.newPage()
        tab.goto(server.link)
        tab.locator(".empty").waitFor()
        times.append(tab.evaluate(UNTIL_SHOWN % (selector, text, action)) / 1000)
        tab.close()
    return duration(statistics.median(times))


def resident_bytes(server):
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[1]) * 1024


def stream_cost(server, run):
    """What each further stream adds to the server's memory, once it has had all the records."""
    connections, answers = [], []

    def listen():
        connections.append(server.connect())
        connections[-1].request("GET", f"/api/runs/{run}/events", headers={"Authorization": f"Bearer {server.agent}"})
        answers.append(connections[-1].getresponse())
        next(line for line in answers[-1] if b'"steps":' in line and b'"more":' not in line)

    listen()
    before = resident_bytes(server)
    for _ in range(STREAMS):
        listen()
    return f"{max(resident_bytes(server) - before, 0) / STREAMS / 1024:.0f} KiB"


def long_run(browser):
    with serving("long", {"tools": {"lose": {"command": ["sh", "-c", "kill -9 $$"]}}}) as server:
        (server.folder / "a.txt").write_text("a")
        reads = [{"tool": "fs.read", "parameters": {"path": "a.txt"}}] * 9999
        run = server.submit([*reads, {"tool": "lose"}], "Long")
        opening = f"location.hash = '#/runs/{run}'"
        yield "Showing a run of 10,000 steps that waits", time_to_show(browser, server, opening, "main h1", "Long")
        server.approve(run)
        while server.request("GET", f"/api/runs/{run}?wait=50")[1]["status"] != "needs_review":
            time.sleep(0.1)
        yield "The same once they have run", time_to_show(browser, server, opening, "main h1", "Long")
        yield "One more event stream of that run", stream_cost(server, run)


def large_diff(browser):
    with serving("diff", {"workspace": "."}) as server:
        for number in range(1000):
            (server.folder / f"{number}.py").write_text(f"import old\n\nvalue = old.call({number})\n" + "pass\n" * 50)
        plan = [{"tool": "shell.run", "parameters": {"command": "sed -i s/old/new/ *.py"}}]
        run = server.request("POST", "/api/runs?rehearse=true", plan, server.agent)[1]["run_id"]
        opening = f"location.hash = '#/runs/{run}'"
        yield "Showing a diff of 1,000 files", time_to_show(browser, server, opening, "main", "1,000 changed")


def search(browser):
    store = subprocess.check_output(["plangate-bench", "fill", "100000"], text=True).strip()
    with serving("many", {}, store) as server:
        typing = "const box = document.querySelector('[name=q]'); box.value = 'absent'; box.form.dispatchEvent(new Event('input'))"
        yield "A search of all of 100,000 runs", time_to_show(browser, server, typing, ".inbox", "No run matches")


def page(_):
    browser = Remote.browser()
    for work in (long_run, large_diff, search):
        yield from work(browser)
    browser.process.communicate()
