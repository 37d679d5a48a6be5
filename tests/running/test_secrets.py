"""A secret reaches the calls that ask for it, and nothing else."""

import json
import sys
from urllib.parse import quote, quote_plus

import pytest

from .shop import book, step
from .test_servers import MISBEHAVING

CORE = "plum7Harbour9Kettle"
SECRET = f'{CORE} "é"/&'
REFERENCE = "{{secrets.SHOP_KEY}}"


@pytest.fixture(autouse=True)
def secret(shop):
    shop.environment.update(SHOP_KEY=SECRET, UNLISTED=CORE)


def assert_is_nowhere(shop, printed):
    commands = [("status",), ("status", "last"), ("log", "last"), ("request", "last")]
    printed += "".join(shop.text(*words, "--format", form) for words in commands for form in ["text", "json"])
    assert CORE not in printed
    assert CORE.encode() not in shop.store_bytes()


def test_a_secret_that_comes_back_is_in_neither_the_store_nor_any_output(shop, site):
    complain = {"command": ["sh", "-c", "test -e mended || { cat >&2; exit 1; }"]}
    shop.policy(secrets=["SHOP_KEY"], allow_hosts=["127.0.0.1"], tools={"complain": complain})
    site.answers["/echo"] = (200, {"link": f"/?k={quote(SECRET, safe='')}", SECRET: [SECRET]})
    (shop / "settings").write_text(f"key={SECRET}")
    shop.plan(
        step("echo", "look_up", {"api_key": REFERENCE}),
        step("web", "http.request", {"url": f"{site.url}/echo"}),
        step("overwrite", "fs.write", {"path": "settings", "content": ""}),
        step("complain", "complain", {"api_key": REFERENCE}),
        step("use", "book", {"n": 1, "api_key": "{{echo.result.api_key}}"}),
    )
    printed = shop.text("run", "plan.json", "--dry-run") + shop.text("run", "plan.json", "--yes", exit=1)
    (shop / "mended").touch()
    printed += shop.text("resume", "last") + shop.text("rollback", "last", exit=1)
    assert shop.ledger()[0]["api_key"] == SECRET
    assert (shop / "settings").read_text() == f"key={SECRET}"
    assert_is_nowhere(shop, printed)


def test_a_secret_that_a_person_types_into_a_result_is_concealed_too(shop):
    shop.policy(secrets=["SHOP_KEY"])
    shop.plan(book(1, "book_slowly", timeout=0.05))
    shop.run(exit=3)
    assert_is_nowhere(shop, shop.text("resolve", "last", "s1", "--done", "--result", json.dumps({"seen": SECRET})))


def test_a_secret_that_a_person_gives_as_a_reason_is_concealed_too(shop):
    shop.policy(secrets=["SHOP_KEY"])
    shop.plan(book(1))
    for flags in [[], ["--store", shop.store]]:
        assert_is_nowhere(shop, shop.text("reject", shop.submit(), "--reason", f"not with {SECRET}", *flags))


def test_only_the_child_that_asks_has_it_in_its_environment(shop):
    def dumping(name, then=""):
        return ["sh", "-c", f"env > {name}.env; {then}"]

    server = dumping("server", f"exec '{sys.executable}' '{MISBEHAVING}' legacy")
    shop.policy(
        secrets=["SHOP_KEY"],
        tools={"plain": {"command": dumping("plain")}, "asks": {"command": dumping("asks"), "env": {"KEY": REFERENCE}}},
        mcpServers={"odd": {"command": server[0], "args": server[1:]}},
    )
    shop.plan(step("a", "asks"), step("b", "plain"), step("c", "shell.run", {"command": "env > shell.env"}))
    shop.run()
    environments = {path.stem: path.read_text() for path in shop.folder.glob("*.env")}
    counts = {name: text.count(CORE) for name, text in environments.items()}
    assert counts == {"asks": 1, "plain": 0, "shell": 0, "server": 0}


def test_a_server_that_prints_its_secret_as_it_dies_does_not_give_it_away(shop):
    server = {"command": "sh", "args": ["-c", 'echo "bad key $KEY" >&2'], "env": {"KEY": REFERENCE}}
    shop.policy(secrets=["SHOP_KEY"], mcpServers={"odd": server})
    printed = shop.text("tools", exit=2)
    assert "bad key" in printed and CORE not in printed


def test_the_common_spellings_are_concealed_and_come_back_as_they_were(shop):
    as_python, plainly = json.dumps(SECRET), json.dumps(SECRET, ensure_ascii=False)
    as_php, as_go = as_python.replace("/", "\\/"), plainly.replace("&", "\\u0026")
    text = "\n".join([SECRET, plainly, as_python, as_php, as_go, quote(SECRET), quote(SECRET, ""), quote_plus(SECRET)])
    (shop / "echoes").write_text(text, encoding="utf-8")
    shop.policy(secrets=["SHOP_KEY"])
    shop.plan(step("read", "fs.read", {"path": "echoes"}), book("{{read.result.content}}", id="copy"))
    assert_is_nowhere(shop, shop.text("run", "plan.json", "--yes"))
    assert shop.booked() == [text]


@pytest.mark.parametrize(
    "value",
    [CORE + "\n", CORE * 200, "".join(f"{CORE}{line}\n" for line in range(200))],
    ids=["with a line break", "long", "many lines"],
)
def test_an_error_that_is_trimmed_or_cut_short_keeps_no_part_of_a_secret(shop, value):
    shop.environment["SHOP_KEY"] = value
    noisy = {"command": ["sh", "-c", 'printf "bad key %s" "$KEY" >&2; exit 1'], "env": {"KEY": REFERENCE}}
    shop.policy(secrets=["SHOP_KEY"], tools={"noisy": noisy})
    shop.plan(step("a", "noisy"))
    assert_is_nowhere(shop, shop.text("run", "plan.json", "--yes", exit=1))


def test_a_missing_secret_is_exit_2_and_changes_nothing(shop):
    shop.policy(secrets=["SHOP_KEY"])
    shop.plan(book(1), step("use", "look_up", {"api_key": REFERENCE}))
    shop.text("approve", shop.submit())
    before = shop.json("log", "last")
    del shop.environment["SHOP_KEY"]
    for words in [("resume", "last"), ("run", "plan.json", "--yes")]:
        assert "SHOP_KEY" in shop.text(*words, exit=2)
    assert shop.json("log", "last") == before
    assert shop.ledger() == []
