"""How commands end, what they print, and what they leave running."""

import json

import pytest

from .shop import book, statuses, step, wait_until

RUN = ("run", "plan.json", "--yes")
SERVER = "nohup sh -c 'until [ -e server-ends ]; do echo up; sleep 0.02; done; touch server-ended' &"
LATIN_1 = r"printf 'caf\351'; echo � >&2"


def shell(name, command, **more):
    return step(name, "shell.run", {"command": command}, **more)


def write(content):
    return step("write", "fs.write", {"path": "out", "content": content})


def is_free(shop):
    return "was interrupted" in shop.text("status", "last")


def test_a_command_whose_child_was_killed_is_not_repeated(shop):
    shop.plan(shell("s", "echo . >> calls; sh -c 'kill -KILL $$'; exit", max_retries=2))
    assert statuses(shop.run(exit=3)) == ["needs_review"]
    shop.text("resume", "last", exit=3)
    assert (shop / "calls").read_text() == ".\n"


def test_expect_can_accept_a_reported_signal_but_no_real_kill(shop):
    expect = {"properties": {"exit_code": {"enum": [0, 141]}}}
    shop.plan(
        shell("pipe", "set -o pipefail; yes | head -n 1", expect=expect),
        shell("killed", "kill -KILL $$", expect={"properties": {"exit_code": {"maximum": 1}}}),
    )
    assert statuses(shop.run(exit=3)) == ["completed", "needs_review"]


@pytest.mark.parametrize("size", [140_000, 1_000_000])
def test_a_long_command_runs(shop, size):
    text = ("x" * 99 + "\n") * (size // 100)
    shop.plan(shell("s", f"cat > out <<'END'\n{text}END\ncat >> out"))
    shop.run()
    assert (shop / "out").read_text() == text


def test_an_error_quotes_both_streams_and_no_part_of_a_secret(shop):
    shop.environment["K"] = "correct horse battery staple"
    script = 'echo 1 failed; for n in $(seq 200); do printf "%s " "$K"; done >&2; echo warned >&2; exit 1'
    shop.policy(secrets=["K"], tools={"test": {"command": ["sh", "-c", script], "env": {"K": "{{secrets.K}}"}}})
    shop.plan(step("s", "test"))
    assert shop.run(exit=1)["steps"][0]["error"].endswith("warned\nstdout: 1 failed")
    assert b"staple" not in shop.store_bytes()


@pytest.mark.parametrize("content", ["{{s.result.stdout}}", "name: {{s.result.stdout}}", "{{s.result}}"])
def test_undecodable_output_is_not_passed_on_even_after_a_resume(shop, content):
    shop.plan(shell("s", LATIN_1), write(content))
    for run in [shop.run(exit=1), shop.json("resume", "last", exit=1)]:
        assert statuses(run) == ["completed", "failed"]
        assert "not UTF-8" in run["steps"][1]["error"]
    assert not (shop / "out").exists()


def test_the_sound_values_beside_undecodable_output_can_be_used(shop):
    shop.policy(tools={"latin": {"command": ["printf", r'{"id": 7, "name": "caf\351"}']}})
    values = ["{{s.result.exit_code}}", "{{s.result.stderr}}", "{{t.result.id}}"]
    shop.plan(shell("s", LATIN_1), step("t", "latin"), write(values))
    shop.run()
    assert json.loads((shop / "out").read_text()) == [0, "\ufffd\n", 7]


@pytest.mark.parametrize("is_own", [False, True])
def test_a_background_process_does_not_keep_the_run_locked(shop, is_own):
    hold = "touch holding; until [ -e released ]; do sleep 0.02; done"
    shop.plan(shell("first", "true" if is_own else SERVER), shell("second", SERVER * is_own + hold), book(3))
    try:
        shop.start_held(*RUN).kill()
        assert "in use" in shop.text("resume", "last", exit=2)
        shop.release()
        wait_until(lambda: is_free(shop))
        shop.text("resume", "last", exit=3)
        shop.text("resolve", "last", "second", "--done")
        shop.text("resume", "last")
        assert shop.booked() == [3]
    finally:
        (shop / "server-ends").touch()
    wait_until((shop / "server-ended").exists)


def test_a_cancel_that_no_driver_saw_is_recorded_before_a_resolve(shop):
    shop.plan(book(1, "book_slowly"), book(2))
    shop.start_held(*RUN).kill()
    shop.text("cancel", "last")
    shop.release()
    wait_until(shop.is_quiet)
    shop.text("resolve", "last", "nothing", "--done", exit=2)
    assert shop.json("resolve", "last", "s1", "--done", "--result", '{"n": 1}')["status"] == "cancelled"
    assert shop.booked() == [1]
    shop.text("resume", "last")
    assert shop.booked() == [1, 2]
