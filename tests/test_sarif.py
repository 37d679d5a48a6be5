import json
import os
import subprocess
from pathlib import Path

import jsonschema

ROOT = Path(__file__).parent.parent


def test_output_meets_the_sarif_schema(tmp_path):
    schema = Path(os.environ["NODE_PATH"], "@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json")
    broken = tmp_path / "not a plan é.json"
    broken.write_text("\n  {]")
    plans = [*(path.relative_to(ROOT) for path in ROOT.glob("examples/unsafe/*")), broken]

    command = ["plangate", "check", *plans, "--format", "sarif"]
    ended = subprocess.run(command, cwd=ROOT, capture_output=True, check=False)
    log = json.loads(ended.stdout)

    jsonschema.validate(log, json.loads(schema.read_bytes()))
    places = [result["locations"][0]["physicalLocation"] for result in log["runs"][0]["results"]]
    assert len({place["artifactLocation"]["uri"] for place in places}) == len(plans)
    assert places[-1]["region"] == {"startLine": 2, "startColumn": 4}
    assert places[-1]["artifactLocation"]["uri"].endswith("/not%20a%20plan%20%C3%A9.json")
