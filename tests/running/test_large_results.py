"""`status` and `log` show the start of a large result, masked by all of it."""

import json

from .shop import step


def test_a_credential_at_the_end_of_a_large_result_masks_its_start(shop):
    result = {"note": "hunter2Zebra99x", "rows": ["x" * 1000] * 500, "password": "hunter2Zebra99x"}
    (shop / "big.json").write_text(json.dumps(result))
    shop.policy(tools={"get_rows": {"command": ["cat", "big.json"], "effect": "read"}})
    shop.plan(step("big", "get_rows"))
    shop.run()
    for command in ["status", "log"]:
        assert '{"note":"********","rows":["xxx' in shop.text(command, "last")
    assert len(shop.json("status", "last")["steps"][0]["result"]["rows"]) == 500
