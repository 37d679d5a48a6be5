"""Conditions and loops keep, for each item, every promise that a written step has."""

import json
import random
import signal
import subprocess
import time

import pytest

from .shop import PATIENCE, TOOLS, finish, step, wait_until

SECRET = "tr0mb0ne-Sky-4821"


def found(rows, **more):
    return step("found", "look_up", {"rows": rows, **more})


def each(tool="book", parameters=None, **more):
    return step("each", tool, parameters or {"n": "{{item}}"}, **{"for_each": "{{found.result.rows}}", **more})


def pay_each(**more):
    return each("charge", {"n": "{{item.n}}", "to": "C-{{item.n}}", "amount": "{{item.amount}}"}, **more)


def amounts(*values):
    return found([{"n": n, "amount": amount} for n, amount in enumerate(values)])


def by_id(run, key="status"):
    return {step["id"]: step[key] for step in run["steps"]}


def test_a_false_condition_skips_its_step_and_those_that_need_its_result(shop):
    shop.plan(
        found([]),
        step("some", "book", {"n": 1}, when="found.result.rows | length > 0"),
        step("needs", "book", {"n": "{{some.result.n + 1}}"}),
        step("named", "book", {"n": 3}, depends_on=["some"]),
        step("asks", "book", {"n": "{{some.result.n if some.status == 'completed' else 4}}"}),
        each(when="found.result.rows | length > 0", for_each="found.result.missing"),
    )
    run = shop.run()
    assert run["status"] == "completed" and shop.booked() == [3, 4]
    assert [name for name, status in by_id(run).items() if status == "skipped"] == ["some", "needs", "each"]


def test_a_step_can_follow_one_that_failed(shop):
    shop.plan(
        step("try", "fail", on_fail="continue"),
        step("instead", "book", {"n": 1}, when="try.status == 'failed'", depends_on=["try"]),
        step("after", "book", {"n": 2}, when="{{ try.status == 'completed' }}"),
    )
    assert by_id(shop.run(exit=1)) == {"try": "failed", "instead": "completed", "after": "skipped"}


@pytest.mark.parametrize("when", ["try.status == 'failed'", "try.result.exit_code != 0"])
def test_a_handler_gets_what_the_failed_step_gave_and_a_resume_pauses_before_trying_that_again(shop, when):
    complain = step(
        "try", "shell.run", {"command": ["sh", "-c", "touch tried; echo full >&2; exit 3"]}, on_fail="continue"
    )
    shop.plan(complain, step("instead", "book", {"n": "{{try.result.stderr | trim}}"}, when=when))
    shop.run(exit=1)
    assert shop.booked() == ["full"]
    paused = shop.json("resume", "last", exit=3)["steps"][0]
    assert paused["attempts"] == 1 and "Step `instead` has run" in paused["error"]


def test_a_summary_can_follow_a_loop_with_a_failed_item(shop):
    exits = each("shell.run", {"command": ["test", "{{item}}", "-gt", "1"]}, on_fail="continue")
    shop.plan(
        found(["1", "2", "3"]),
        exits,
        step("sum", "book", {"n": "{{each.result | length}}"}, when="each.status == 'failed'"),
    )
    shop.run(exit=1)
    assert shop.booked() == [2]


def test_a_rehearsal_rules_out_no_step_by_the_status_of_one_that_it_left(shop):
    pay = step("pay", "charge", {"to": "C-1", "amount": 400}, when="first.status == 'completed'")
    other = step("other", "charge", {"to": "C-2", "amount": 7}, when="some.status == 'skipped' or some.result.n > 5")
    shop.plan(step("some", "look_up", when="1 > 2"), step("first", "book", {"n": 0}), pay, other)
    sheet = shop.text("run", "plan.json", "--rehearse", exit=3)
    assert sheet.count("will be skipped") == 1 and "some  look_up  will be skipped" in sheet


def test_a_field_keeps_its_label_through_fromjson_and_its_neighbours_stay_free(shop):
    (shop / "rows.json").write_text(json.dumps([{"user": "ada", "password": SECRET}]))
    shop.policy(tools={"send_email": TOOLS["unbook"]})
    read, rows = step("found", "fs.read", {"path": "rows.json"}), "found.result.content | fromjson"
    for leak in [
        step("s", "send_email", {"body": f"{{{{({rows})[0].password}}}}"}),
        each("send_email", {"body": "{{item}}"}, for_each=f"{rows} | map(attribute='password')"),
        step("s", "book", when=f"({rows})[0].password < 'm'"),
    ]:
        shop.plan(read, leak)
        assert "sensitive_data_exposure" in shop.text("check", "plan.json", exit=1)
    shop.plan(read, each(parameters={"n": "{{item.user}}"}, for_each=rows))
    assert shop.run()["status"] == "completed" and shop.booked() == ["ada"]


def test_a_credential_is_not_stored_altered_or_as_an_item(shop):
    (shop / "cfg.json").write_text(json.dumps({"password": SECRET}))
    shop.policy(tools={"get_config": {"command": ["cat", "cfg.json"], "effect": "read"}})
    shop.plan(step("found", "get_config"), step("s", "book", {"n": "{{found.result.password | upper}}"}))
    assert "would alter a secret" in by_id(shop.run(exit=1), "error")["s"]
    shop.plan(each("look_up", {"password": "{{item}}"}, for_each=["hunter2Zebra99x"]))
    shop.run()
    assert "Zebra" not in shop.text("log", "last", "--format", "json") and b"Zebra" not in shop.store_bytes()


def test_two_cards_in_written_lists_are_two_payments(shop):
    for card in ["4111111111111111", "5555555555554444"]:
        shop.plan(each("charge", {"card_number": "{{item}}", "amount": 5}, for_each=[card]), step("stop", "fail"))
        assert by_id(shop.run(exit=1))["each[0]"] == "completed"


def test_a_rollback_can_stop_at_a_loop_that_had_no_items(shop):
    shop.plan(step("a", "book", {"n": 1}), found([]), each(), step("b", "book", {"n": 2}))
    shop.run()
    shop.text("rollback", "last", "--to", "each", "--yes")
    assert shop.undone() == [2]


@pytest.mark.parametrize("text", ["{{ len(item.rows) }}", "{{ ', '.join(item.rows) }}", "{{ '%d' | format(item) }}"])
def test_a_mistaken_expression_in_a_loop_is_not_sent_as_text(shop, text):
    shop.plan(found([]), each(parameters={"n": text, "kept": "{{ user.item }} {{ 'item' }}"}))
    assert [finding["path"][-2:] for finding in shop.json("check", "plan.json", exit=1)["violations"]] == ["/n"]


def test_a_condition_that_is_no_boolean_fails_its_step_whatever_the_policy_quiets(shop):
    shop.plan(found("false"), step("s", "book", {"n": 1}, when="found.result.rows"))
    assert "gives a string" in shop.run(exit=1)["steps"][1]["error"]
    shop.policy(rules={"invalid_reference": "off"})
    assert "neither true nor false" in shop.run(exit=1)["steps"][1]["error"] and shop.booked() == []


def test_a_group_uses_its_own_items_results_and_gives_a_list(shop):
    group = [step("a", "book", {"n": "{{item}}"}), step("b", "book", {"n": "{{a.result.n * 10}}"}, when="item < 3")]
    total = step("total", "book", {"n": "{{each.result | map(attribute='a.n') | sum}}"})
    shop.plan(
        found([1, -5, 2, 3]), {"id": "each", "for_each": "found.result.rows", "when": "item > 0", "steps": group}, total
    )
    run = shop.run()
    assert shop.booked() == [1, 10, 2, 20, 3, 6]
    assert by_id(run, "result")["each"] == [
        {"a": {"n": 1}, "b": {"n": 10}},
        {"a": {"n": 2}, "b": {"n": 20}},
        {"a": {"n": 3}},
    ]
    shop.text("rollback", "last", "--to", "each", "--yes")
    shop.text("rollback", "last", "--yes")
    assert shop.undone() == [6, 3, 20, 2, 10, 1] and by_id(shop.json("status", "last"))["each"] == "rolled_back"


def test_one_loop_can_go_over_the_results_of_another(shop):
    second = step("again", "book", {"n": "{{item.n + 10}}"}, for_each="each.result")
    shop.plan(
        found([1, 2]),
        each(),
        second,
        step("known", "book", {"n": "{{item}}"}, for_each=[7, 8]),
        step("none", "book", for_each=[]),
    )
    assert by_id(shop.run(), "result")["none"] == [] and shop.booked() == [1, 2, 11, 12, 7, 8]


def test_an_item_that_looks_like_a_reference_stays_text(shop):
    shop.environment["KEY"] = SECRET
    shop.policy(secrets=["KEY"])
    (shop / "rows.txt").write_text("{{secrets.KEY}}\n{{item | upper}}\n")
    shop.plan(step("found", "fs.read", {"path": "rows.txt"}), each(for_each="found.result.content | lines"))
    shop.run()
    assert shop.booked() == ["{{secrets.KEY}}", "{{item | upper}}"]


@pytest.mark.parametrize(
    ("policy", "more", "words"),
    [
        ({}, {"max_items": 2}, "The list has 3 items"),
        ({"max_transaction_amount": 250}, {}, "excessive_transaction_amount"),
        ({"budgets": [{"name": "day", "tools": ["charge"], "amount": 500, "per": "24h"}]}, {}, "budget_exceeded"),
        ({"budgets": [{"name": "few", "tools": ["charge"], "calls": 2, "per": "run"}]}, {}, "budget_exceeded"),
        ({}, {"when": "item.amont > 0"}, "no `amont`"),
    ],
)
def test_a_loop_that_cannot_finish_stops_before_its_first_call(shop, policy, more, words):
    shop.policy(**policy)
    shop.plan(amounts(100, 200, 300), pay_each(**more))
    assert words in by_id(shop.run(exit=1), "error")["each"] and shop.booked() == []


def test_items_that_are_ruled_out_take_nothing_from_a_budget_and_earlier_runs_do(shop):
    shop.policy(budgets=[{"name": "day", "tools": ["charge"], "amount": 500, "per": "24h"}])
    shop.plan(amounts(100, 900, 200), pay_each(when="item.amount < 500"))
    shop.run()
    shop.plan(amounts(150, 51), pay_each())
    shop.run(exit=1)
    assert shop.booked() == [0, 2]


def test_rego_sees_each_call_of_a_group(shop):
    (shop / "limit.rego").write_text(
        'package plangate\nimport rego.v1\ndeny contains "too much" if sum([s.parameters.amount | some s in input.steps; is_number(s.parameters.amount)]) > 250\n'
        'deny contains "unknown tool" if { some s in input.steps; not s.tool in {"look_up", "charge"} }\n'
    )
    shop.policy(rego=["limit.rego"])
    pay = {"tool": "charge", "parameters": {"n": "{{item.n}}", "amount": "{{item.amount}}"}}
    shop.plan(amounts(100, 200), {"id": "each", "for_each": "found.result.rows", "steps": [pay]})
    assert "too much" in by_id(shop.run(exit=1), "error")["each"] and shop.booked() == []
    shop.plan(amounts(100, 200), {"for_each": "found.result.rows", "when": "item.amount < 150", "steps": [pay]})
    assert shop.run()["status"] == "completed" and shop.booked() == [0]


def test_items_go_so_many_at_a_time_each_with_its_own_key(shop):
    meet = 'read -r line; touch "in.$PLANGATE_IDEMPOTENCY_KEY"; n=$(ls in.* | wc -l); sleep 0.15; rm "in.$PLANGATE_IDEMPOTENCY_KEY"; echo $n'
    shop.policy(tools={"meet": {"command": ["sh", "-c", meet]}})
    shop.plan(found(list(range(9))), each("meet", parallel=3), step("last", "meet", depends_on=["each"]))
    results = by_id(shop.run(), "result")
    assert max(results["each"]) == 3 and results["last"] == 1


def test_each_item_has_its_own_review(shop):
    for name in [".env", "a.txt", "b.pem"]:
        (shop / name).write_text("x")
    shop.policy(sensitive_paths=["*.pem"])
    shop.plan(found(["a.txt", ".env", "b.pem"]), each("fs.read", {"path": "{{item}}"}))
    assert by_id(shop.run(exit=3))["each[1]"] == "needs_review"
    shop.text("resolve", "last", "each", "--accept")
    assert list(by_id(shop.json("resume", "last", exit=3)).values())[2:] == ["completed", "completed", "needs_review"]


def test_a_failed_item_is_resumed_alone_under_a_changed_policy(shop):
    picky = ["sh", "-c", 'read -r line; case "$line" in *2*) [ -e fixed ] || exit 1;; esac; echo $line | tee -a ledger']
    shop.policy(tools={"book": {**TOOLS["book"], "command": picky}})
    shop.plan(found([1, 2, 3]), each(on_fail="continue"), step("sum", "book", {"n": "{{each.result | length + 4}}"}))
    assert list(by_id(shop.run(exit=1)).values()) == [
        "completed",
        "failed",
        "completed",
        "failed",
        "completed",
        "skipped",
    ]
    (shop / "fixed").touch()
    shop.policy(tools={"book": {**TOOLS["book"], "command": picky}}, max_steps=500)
    assert shop.json("resume", "last", exit=3)["reason"] == "the policy has changed"
    shop.text("approve", "last")
    shop.text("resume", "last")
    assert shop.booked() == [1, 3, 2, 7] and "chain holds" in shop.text("verify")


def test_a_cancel_stops_a_loop_and_a_signature_outlasts_its_items(shop):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", shop / "key"], check=True)
    (shop / "signers").write_text("ada " + (shop / "key.pub").read_text())
    shop.policy(approval={"signers": "signers"})
    shop.plan(found([1, 2, 3]), each("book_slowly"))
    shop.submit()
    shop.text("approve", "last", "--key", "key")
    running = shop.start_held("resume", "last")
    shop.text("cancel", "last")
    shop.release()
    finish(running, 1)
    assert shop.booked() == [1]
    shop.text("resume", "last")
    assert shop.booked() == [1, 2, 3]


def test_a_secret_in_a_list_reaches_its_tool_and_not_the_store(shop):
    shop.environment["KEY"] = SECRET
    (shop / "rows.json").write_text(json.dumps({"rows": [{"n": 1, "note": SECRET}]}))
    shop.policy(
        secrets=["KEY"],
        tools={"list_rows": {"command": ["cat", "rows.json"], "effect": "read"}, "send_email": TOOLS["unbook"]},
    )
    shop.plan(step("found", "list_rows"), each(parameters={"n": "{{item.note}}"}))
    assert SECRET not in json.dumps(shop.run()) + shop.text("log", "last") and shop.booked() == [SECRET]
    assert SECRET.encode() not in shop.store_bytes()
    shop.plan(step("found", "list_rows"), each("send_email", {"body": "{{item.n}}"}))
    shop.run()
    shop.plan(step("found", "list_rows"), each("send_email", {"body": "{{item.note | trim}}"}))
    assert "sensitive_data_exposure" in by_id(shop.run(exit=1), "error")["each"]
    shop.plan(step("found", "list_rows"), each(when="item.note < 'm'"))
    assert "reads a secret" in by_id(shop.run(exit=1), "error")["each"]


def test_another_plan_does_not_repeat_an_unfinished_loops_payment(shop):
    shop.plan(amounts(5, 6), pay_each(), step("stop", "fail"))
    shop.run(exit=1)
    shop.plan(amounts(7, 6), pay_each())
    assert "repeated_call" in by_id(shop.run(exit=3), "error")["each[1]"]
    assert [entry["amount"] for entry in shop.ledger()] == [5, 6, 7]


def test_the_reviewer_sees_the_bound_or_after_a_rehearsal_the_items_and_their_total(shop):
    shop.plan(amounts(10.1, 0, 54.8), pay_each(max_items=50, when="item.amount > 0"))
    assert "up to 50 calls of charge" in shop.text("run", "plan.json", exit=3)
    sheet = shop.text("run", "plan.json", "--rehearse", exit=3)
    assert all(words in sheet for words in ["pays 64.90 in all", '"C-0"', '"C-2"', "each[1]  charge  will be skipped"])
    shop.text("approve", "last")
    shop.text("resume", "last")
    assert shop.booked() == [0, 2]
    assert shop.json("replay")["differences"] == []


def test_a_second_rehearsal_that_finds_other_items_asks_again(shop):
    shop.policy(workspace=".")
    (shop / "names.txt").write_text("a\nb\n")
    write = each(
        "fs.write", {"path": "{{item}}.out", "content": "{{item | upper}}"}, for_each="found.result.content | lines"
    )
    shop.plan(
        step("found", "fs.read", {"path": "names.txt"}),
        write,
        step("last", "fs.write", {"path": "n", "content": "{{each.result | length}} files"}),
    )
    assert "adds b.out" in shop.text("run", "plan.json", "--rehearse", exit=3)
    shop.text("approve", "last")
    (shop / "names.txt").write_text("a\nb\nc\n")
    assert "adds c.out" in shop.text("resume", "last", exit=3) and not (shop / "a.out").exists()
    shop.text("approve", "last")
    shop.text("resume", "last")
    assert [(shop / name).read_text() for name in ["c.out", "n"]] == ["C", "3 files"]
    shop.text("rollback", "last", "--yes")
    assert not list(shop.folder.glob("*.out"))


def test_kills_in_a_loop_of_200_payments_and_in_its_rollback(shop):
    undo = {"tool": "unbook", "parameters": {"undo": "{{item.n}}"}}
    shop.policy(budgets=[{"name": "day", "tools": ["charge"], "amount": 1000, "per": "24h"}])
    shop.plan(amounts(*[5] * 200), pay_each(max_items=200, parallel=3, undo=undo))
    chance, kills = random.Random(17), 0
    shop.submit()
    shop.text("approve", "last")
    for goal, words, effects in [
        ("completed", ["resume"], shop.booked),
        ("rolled_back", ["rollback", "--yes"], shop.undone),
    ]:
        while (run := shop.json("status", "last"))["status"] != goal:
            for doubt in (
                each["id"] for each in run["steps"] if each["status"] == "needs_review" and each.get("in_loop")
            ):
                shop.text("resolve", "last", doubt, "--done" if int(doubt[5:-1]) in effects() else "--retry")
            aim, process = len(effects()) + chance.randrange(30), shop.start(*words, "last")
            wait_until(lambda: len(effects()) >= aim or process.poll() is not None)  # noqa: B023
            time.sleep(chance.uniform(0, 0.004))
            process.kill()
            process.communicate(timeout=PATIENCE)
            kills += process.returncode == -signal.SIGKILL
            wait_until(shop.is_quiet)
    assert sorted(shop.booked()) == sorted(shop.undone()) == list(range(200)) and kills >= 10


def test_of_two_rehearsed_twins_the_second_pauses_before_it_pays_again(shop):
    shop.plan(amounts(5), pay_each())
    first, second = (shop.json("run", "plan.json", "--rehearse", *more, exit=3)["run_id"] for more in [[], ["--again"]])
    for run, code in [(second, 0), (first, 3)]:
        shop.text("approve", run)
        ended = shop.json("resume", run, exit=code)
    assert "repeated_call" in by_id(ended, "error")["each[0]"] and shop.booked() == [0]
