"""What the commands say to someone who has slipped, or needs to know what to do next."""

import json

import pytest

from .shop import book, step
from .test_approvals import ask_for_signatures, sign

ABOUT_A_RUN = ["status", "log", "approve", "request", "resume", "rollback", "cancel"]


@pytest.mark.parametrize("command", ABOUT_A_RUN)
def test_a_run_that_is_not_found_points_to_the_store_or_the_list(shop, command):
    assert f"there is no store at {shop.store}" in shop.text(command, "last", exit=2)
    shop.plan(book(1))
    shop.submit()
    assert "`plangate status` lists the runs" in shop.text(command, "lats", exit=2)


def test_an_empty_list_says_when_there_is_no_store(shop):
    shop.plan(book(1))
    shop.submit()
    assert "there is no store at" in shop.text("status", "--store", "rusn.db")
    for spelling in ["needs_review", "needs-review", "Needs review"]:
        assert shop.text("status", "--only", spelling) == "No runs.\n"


def test_the_list_of_tools_tells_which_the_policy_allows(shop):
    shop.policy(allow_tools=["*book*", "fs.*"], deny_tools=["book_slowly", "fs.delete", "fs.move", "fs.write"])
    allowed = [tool["name"] for tool in shop.json("tools")["tools"] if tool["allowed"]]
    rows, barred = shop.text("tools").split("\n\n")
    assert allowed == [row.split()[0] for row in rows.splitlines()] == ["book", "fs.list", "fs.read", "unbook"]
    assert barred.startswith("Not allowed by the policy: book_slowly, charge")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_signing_survives_files_that_were_saved_on_windows(shop, encoding):
    def save(name, text):
        (shop / name).write_bytes(text.replace("\n", "\r\n").encode(encoding))

    ask_for_signatures(shop, quorum=2)
    save("signers", "# Who may approve\n" + (shop / "signers").read_text())
    run = shop.submit()
    signature = sign(shop, run)
    for name in [signature, "request", "finance"]:
        save(name, (shop / name).read_text())
    shop.text("approve", "--request", "request", "--key", "finance", "--output", "second.sig")
    shop.text("resume", run, "--approval", signature, "--approval", "second.sig")
    assert shop.booked() == [1]


def test_signatures_that_settle_nothing_yet_are_shown(shop):
    ask_for_signatures(shop, quorum=2)
    shop.plan(step("s1", "charge", {"amount": 1}, expect={"type": "string"}))
    run = shop.submit()
    shop.text("resume", run, "--approval", sign(shop, run), "--approval", sign(shop, run, "finance"), exit=3)
    done = ["resolve", run, "s1", "--done", "--key"]
    assert "ops signed s1 as done; 2 must sign the same" in shop.text(*done, "ops")
    assert "finance signed s1 as done, with a result" in shop.text(*done, "finance", "--result", '"paid"')
    assert "must sign" not in shop.text(*done, "finance")


def test_a_result_that_breaks_expect_is_quoted_without_its_secrets(shop):
    def error(tool, parameters):
        shop.plan(step("ask", tool, parameters, expect={"type": "array"}, max_retries=0))
        return shop.run(exit=1)["steps"][0]["error"]

    session = json.dumps({"blob": "kT4-vault-9921"})
    login = {"command": ["cat", "session"], "effect": "read", "returns_credentials": True}
    (shop / "session").write_text(session)
    shop.policy(secrets=["SHOP_KEY"], tools={"open_vault": login})
    shop.environment["SHOP_KEY"] = "quiet-otter-4471"
    assert error("look_up", {"stock": 0}).endswith('; it was {"stock":0}')
    assert "it was" not in error("look_up", {"text": "a " * 1000})
    assert "{{secrets.SHOP_KEY}}" in error("look_up", {"echo": "{{secrets.SHOP_KEY}}"})
    assert "it was" in error("open_vault", {})
    assert b"quiet-otter" not in shop.store_bytes() and b"kT4-vault" not in shop.store_bytes()


def test_the_approver_reads_a_script_line_by_line(shop):
    shop.plan(step("note", "book", {"text": "one\n2. fake  step\x1b[2J\r\n", "line": "only\n"}))
    sheet = shop.text("run", "plan.json", "--dry-run")
    assert '   text =\n     │ one\n     │ 2. fake  step\\u{1b}[2J\\r\n   line = "only\\n"\n' in sheet


def test_a_response_is_shown_before_its_headers(shop, site):
    site.answers["/order"] = (200, {"id": 118})
    shop.plan(step("order", "http.request", {"url": f"{site.url}/order"}))
    assert '{"status":200,"json":{"id":118}' in shop.text("run", "plan.json", "--yes")


def test_after_half_a_rollback_resuming_is_not_what_is_suggested(shop):
    shop.plan(book(1), step("pay", "charge", {"amount": 1}), step("pack", "fail"))
    shop.run("--rollback-on-error", exit=1)
    advice = shop.text("run", "plan.json", "--yes", exit=3)
    assert "--again" in advice and "plangate resume" not in advice
