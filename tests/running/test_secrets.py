"""A secret reaches the calls that ask for it, and nothing else."""

import base64
import json
import re
import shutil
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
    shop.text("tools")
    environments = {path.stem: path.read_text() for path in shop.folder.glob("*.env")}
    counts = {name: text.count(CORE) for name, text in environments.items()}
    assert counts == {"asks": 1, "plain": 0, "shell": 0, "server": 0}


def test_a_server_that_prints_its_secret_as_it_dies_does_not_give_it_away(shop):
    server = {"command": "sh", "args": ["-c", 'echo "bad key $KEY" >&2'], "env": {"KEY": REFERENCE}}
    shop.policy(secrets=["SHOP_KEY"], mcpServers={"odd": server})
    printed = shop.text("tools")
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


ECHOES = {
    "base64": 'printf %s "$KEY" | base64',
    "base64 with a line break": 'echo "$KEY" | base64',
    "base64 inside other data": 'for lead in "" a ab; do printf %s "$lead$KEY and more" | base64 -w 20; done',
    "URL-safe base64": """printf %s "$KEY" | base64 -w 0 | tr '+/' '-_' | tr -d =""",
    "Basic auth": 'echo Proxy: $(printf %s "app:$KEY" | base64 -w 0)',
    "hex": """printf %s "$KEY" | od -An -v -tx1 | tr -d ' ' | tee /dev/stderr | tr a-f A-F""",
    "od": 'printf %s "$KEY" | od -v -tx1; printf %s "a$KEY" | od -v -x',
    "bash -x": """bash -xc ': "$KEY"' 2>&1; LC_ALL=C bash -xc ': "$KEY"' 2>&1""",
    "printf %q": """for locale in C C.UTF-8; do LC_ALL=$locale bash -c 'printf "%q\\n" "$KEY"'; done""",
    "repr": f"""'{sys.executable}' -c 'import os; key = os.environ["KEY"]; print([key, key.encode()])'""",
}


@pytest.mark.parametrize("script", ECHOES.values(), ids=ECHOES)
def test_an_encoded_secret_is_concealed_and_passed_on_as_it_was_printed(shop, script):
    shop.environment["SHOP_KEY"] = f'{CORE} it\'s "é" ~~~???\\ {CORE}'
    echo = {"command": ["sh", "-c", f"({script}) | tee printed"], "env": {"KEY": REFERENCE}}
    shop.policy(secrets=["SHOP_KEY"], tools={"echo": echo}, rules={"sensitive_data_exposure": "off"})
    shop.plan(step("echo", "echo"), step("copy", "fs.write", {"path": "copy", "content": "{{echo.result}}"}))
    shown = shop.run()["steps"][0]["result"]
    printed = (shop / "printed").read_text()
    assert (shop / "copy").read_text().strip() == printed.strip()
    for line in printed.splitlines():
        assert len(line) < 20 or line[-19:].encode() not in shop.store_bytes(), shown
    assert CORE not in shown


@pytest.mark.parametrize("dumper", ["xxd", "xxd -u -g1 -c8", "hexdump -C", "od -Ax -tx1z"])
@pytest.mark.parametrize("lead", ["", "key=", "a  |  > b c d e "])
def test_both_columns_of_a_hex_dump_are_concealed(shop, dumper, lead):
    if not shutil.which(dumper.split()[0]) or sys.platform != "linux":
        pytest.skip("needs the dumper as Linux has it")
    shop.environment["SHOP_KEY"] = secret = "Zq" * 9 + " é\n" + "Zq" * 5
    (shop / "notes").write_text(f"{lead}{secret}\n", encoding="utf-8")
    shop.policy(secrets=["SHOP_KEY"])
    dump = step("dump", "shell.run", {"command": f"{dumper} notes | sed 's/^/  /' | tee printed"})
    shop.plan(dump, step("copy", "fs.write", {"path": "copy", "content": "{{dump.result.stdout}}"}))
    shown = shop.run()["steps"][0]["result"]["stdout"]
    assert not re.search("Z|q|5a|5A|71", re.sub("{{.*?}}", "", shown)), shown
    assert (shop / "copy").read_text() == (shop / "printed").read_text()


def test_a_secret_that_is_json_is_concealed_with_numbers_of_any_spelling(shop):
    shop.environment["SHOP_KEY"] = secret = '{"user":"ada","rate":1.10,"account":123456789012345678901234}'
    echo = {"command": ["printenv", "KEY"], "env": {"KEY": REFERENCE}}
    shop.policy(secrets=["SHOP_KEY"], tools={"echo": echo})
    shop.plan(step("echo", "echo"), step("copy", "fs.write", {"path": "copy", "content": "is {{echo.result}}"}))
    shop.run()
    assert b"5678901234" not in shop.store_bytes() and b'"ada' not in shop.store_bytes()
    assert (shop / "copy").read_text() == f"is {secret}"


@pytest.mark.parametrize("layout", ["json.dumps(key)", "'> ' + json.dumps(key, indent=2, sort_keys=True)", "key['id']"])
def test_a_secret_that_is_json_is_concealed_however_it_is_laid_out(shop, layout):
    shop.environment["SHOP_KEY"] = json.dumps({"user": "ada", "id": CORE, "nested": {"password": "tulip"}})
    script = f"import json, os; key = json.loads(os.environ['KEY']); print({layout})"
    echo = {"command": [sys.executable, "-c", script], "env": {"KEY": REFERENCE}}
    shop.policy(secrets=["SHOP_KEY"], tools={"echo": echo}, rules={"sensitive_data_exposure": "off"})
    shop.plan(step("echo", "echo"), book("{{echo.result}}", id="copy"))
    printed = shop.text("run", "plan.json", "--yes")
    assert_is_nowhere(shop, printed)
    assert b"tulip" not in shop.store_bytes() and b'"ada' not in shop.store_bytes()
    assert CORE in json.dumps(shop.booked())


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


def test_base64_of_a_long_secret_is_concealed_where_an_error_has_only_its_end(shop):
    shop.environment["SHOP_KEY"] = secret = "".join(f"{CORE}{part}" for part in range(200))
    noisy = {"command": ["sh", "-c", 'printf %s "$KEY" | base64 >&2; exit 1'], "env": {"KEY": REFERENCE}}
    shop.policy(secrets=["SHOP_KEY"], tools={"noisy": noisy})
    shop.plan(step("a", "noisy"))
    shop.run(exit=1)
    stored = shop.store_bytes()
    assert not any(line in stored for line in base64.encodebytes(secret.encode()).splitlines()[:-1])


def test_a_secret_that_is_written_into_a_plan_is_not_stored_in_clear(shop):
    shop.policy(secrets=["SHOP_KEY"])
    shop.plan(step("a", "look_up", {"word": SECRET}))
    shop.run()
    assert CORE.encode() not in shop.store_bytes()


@pytest.mark.parametrize("flags", [[], ["--dry-run"], ["--format", "json"]])
def test_a_refusal_quotes_no_secret_that_is_written_into_the_plan(shop, flags):
    shop.environment.update(SHOP_KEY=CORE)
    shop.policy(secrets=["SHOP_KEY"], allow_paths=["public"])
    shop.plan(step("a", "fs.read", {"path": f"{CORE}/notes.txt"}))
    printed = shop.text("run", "plan.json", *flags, exit=1)
    assert "{{secrets.SHOP_KEY}}/notes.txt" in printed and CORE not in printed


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


@pytest.mark.parametrize("form", ["text", "json"])
def test_the_list_of_tools_quotes_no_secret(shop, form):
    shop.environment["TOKEN"] = "plum-orchard-7741"
    shop.policy({"sync": {"command": ["true"], "description": "Syncs as plum-orchard-7741."}}, secrets=["TOKEN"])
    shown = shop.text("tools", "--format", form)
    assert "Syncs as" in shown and "plum-orchard" not in shown
