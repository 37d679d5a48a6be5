import runpy
from pathlib import Path

import plangate
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples" / "python"
LAST_LINES = {
    "agent_loop.py": "refunded 40 of pay_118",
    "api_orchestration.py": "75% of the tickets are done",
    "data_pipeline.py": "completed [('Ely', 12), ('Bath', 7)]",
    "support_agent.py": "refused refund       budget_exceeded",
    "system_automation.py": "rolled_back [('Ada',)]",
}


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.name)
def test_an_example(path, capsys):
    runpy.run_path(str(path), run_name="__main__")
    assert capsys.readouterr().out.splitlines()[-1] == LAST_LINES[path.name]


def test_the_agent_loop_hands_each_refusal_back_to_the_model():
    solve, heard = runpy.run_path(str(EXAMPLES / "agent_loop.py"))["solve"], []
    replies = ["I would rather not.", '[{"tool": "get_tim"}]', '[{"tool": "get_time"}]']

    def model(messages):
        heard.append(messages[-1]["content"])
        return replies.pop(0)

    run = solve("What time is it?", model, plangate.Gate(tools={"get_time": lambda: "noon"}))
    assert "no plan found" in heard[1] and "`get_time`" in heard[2]
    assert run.approve("ada").execute().results == {"step1": "noon"}
