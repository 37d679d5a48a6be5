"""Each promise of the sandbox, against folders, sockets and servers that the test has made.

The attempts stand in a script, so that the plan's text gives the checker no reason to leave them for the run.
"""

import os
import socket
from contextlib import suppress
from pathlib import Path

import pytest
from running.shop import wait_until

from .project import sh

PROBE = """
import os, socket
def attempt():
{}
try:
    print("got", attempt())
except OSError as error:
    print("denied", error.errno)
"""


def rehearsed(project, script, **more):
    """What the script gave in a rehearsal, and the whole sheet."""
    project.files({"probe.py": script})
    project.plan(sh("probe", "python3 probe.py", **more))
    shown = project.sheet("--rehearse")
    return project.json("diff", "last")["outputs"][0]["result"], shown


def probe(project, *lines):
    return rehearsed(project, PROBE.format("\n".join(f"    {line}" for line in lines)))[0]["stdout"].strip()


def test_it_can_work_in_its_view(project):
    assert probe(project, "return open('a', 'w').write('1') + open('/tmp/b', 'w').write('2')") == "got 2"
    assert project.changes() == [("probe", "added", "a")] and not (project / "a").exists()


def test_it_has_no_network(project, site):
    assert probe(project, f"return socket.create_connection(('127.0.0.1', {site.server_port}), 5)").startswith("denied")


@pytest.mark.parametrize("place", ["outside", "workspace", "readable", "abstract"])
def test_it_reaches_no_socket_of_the_host(project, tmp_path, place, monkeypatch):
    (tmp_path / "tools").mkdir()
    project.policy(approval={"rehearsal_reads": ["../tools"]})
    address = {"outside": "../s", "workspace": "s", "readable": "../tools/s"}.get(place, f"\0plangate{os.getpid()}")
    monkeypatch.chdir(project.folder)
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(address)
        server.listen()
        assert probe(project, f"return socket.socket(socket.AF_UNIX).connect({address!r})").startswith("denied")


def test_it_reaches_no_pipe_of_the_host(project):
    os.mkfifo(project / "pipe")
    reader = os.open(project / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    assert probe(project, "return os.write(os.open('pipe', os.O_WRONLY | os.O_NONBLOCK), b'1')").startswith("denied")
    os.close(reader)


@pytest.mark.parametrize("path", ["../outside", "../home/.profile", "link/file", "../tools/file"])
def test_it_writes_nothing_outside_its_view(project, tmp_path, path):
    project.files({"../tools/file": "1", "../elsewhere/file": "1"})
    project.policy(approval={"rehearsal_reads": ["../tools"]})
    os.symlink(tmp_path / "elsewhere", project / "link")
    assert probe(project, f"return open({path!r}, 'w').write('2')").startswith("denied")
    assert not (project / path).exists() or project.read(path) == "1"


@pytest.mark.parametrize("path", ["../home/.gitconfig", "../neighbour", ".plangate/runs.db.key", ".plangate/runs.db"])
def test_it_sees_no_home_and_no_store(project, path):
    project.files({"../neighbour": "1"})
    project.plan(sh("first", "echo 1 > a"))
    project.run()
    assert (project / path).exists() and probe(project, f"return open({path!r}, 'rb').read()").startswith("denied")


def test_it_sees_the_folders_that_the_policy_names(project):
    project.files({"../home/sdk/version": "7"})
    project.policy(approval={"rehearsal_reads": ["~/sdk"]})
    assert probe(project, "return open(os.path.expanduser('~/sdk/version')).read()") == "got 7"


def test_it_sees_no_secret_and_no_process_of_the_host(project):
    project.environment.update(SHOP_KEY="pa55-w0rd-of-the-shop", OTHER_TOKEN="t0ken-of-another-kind")
    project.policy(secrets=["SHOP_KEY"])
    seen = probe(
        project,
        "ids = [name for name in os.listdir('/proc') if name.isdigit()]",
        "text = ''.join(open(f'/proc/{id}/environ').read() for id in ids)",
        "return len(ids) < 5, 'pa55' in text, 't0ken' in text",
    )
    assert seen == "got (True, False, False)"


def is_running(mark):
    for words in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if mark.encode() in words.read_bytes():
                return True
    return False


@pytest.mark.parametrize("ending", ["exit", "timeout", "kill"])
def test_it_leaves_no_process_behind(project, ending):
    mark = f"60.{os.getpid()}{len(ending)}{ord(ending[0])}"
    script = (
        f"import subprocess as s, time\ns.Popen(['sleep', '{mark}'], start_new_session=True, stdout=-3, stderr=-3)\n"
    )
    if ending == "kill":
        project.files({"probe.py": script + "time.sleep(60)"})
        project.plan(sh("probe", "python3 probe.py"))
        process = project.start("run", "plan.json", "--rehearse")
        wait_until(lambda: is_running(mark))
        process.kill()
    else:
        shown = rehearsed(project, script + ("time.sleep(60)" if ending == "timeout" else ""), timeout=2)[1]
        assert ("it fails in the rehearsal" in shown) == (ending == "timeout")
    wait_until(lambda: not is_running(mark), 10)


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("import time\nfor n in 1, 2, 3: open(f'{n}', 'w').truncate(1 << 30)\ntime.sleep(20)", "on the disk"),
        ("open('a', 'w').truncate(3 << 30)", "File too large"),
        (
            "import os, time\nfor _ in range(1100): os.posix_spawnp('sleep', ['sleep', '20'], {})\ntime.sleep(20)",
            "processes",
        ),
    ],
)
def test_it_has_limits(project, script, said):
    result, shown = rehearsed(project, script)
    assert said in str(result) + shown and "left for the run" in shown and project.changes() == []
