"""A function's signature gives its schema, and its arguments their types."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from enum import Enum
from pathlib import Path
from typing import Annotated, Literal, TypedDict

import pydantic
import pytest
from plangate import Gate, InputError, Tool, tool


class Size(Enum):
    SMALL = "s"


@dataclass
class Box:
    size: Size
    inner: Box | None = None


class Label(TypedDict):
    text: str


class Address(pydantic.BaseModel):
    town: str


class Parcel(pydantic.BaseModel):
    to: Address


@pytest.mark.parametrize(
    ("hint", "given", "arrives", "wrong"),
    [
        (int, 2.0, 2, "2"),
        (float, 1.5, 1.5, "x"),
        (bool, True, True, 1),
        (Literal["a", "b"], "a", "a", "c"),
        (Annotated[str, "A name"], "x", "x", 1),
        (Size, "s", Size.SMALL, "m"),
        (Decimal, 0.1, Decimal("0.1"), []),
        (date, "2026-05-01", date(2026, 5, 1), 5),
        (Path | None, "a/b", Path("a/b"), 5),
        (int | str, "7", "7", []),
        (str | None, None, None, 1),
        (list[Size], ["s"], [Size.SMALL], ["m"]),
        (set[int], [1], {1}, ["a"]),
        (tuple[int, Size], [1, "s"], (1, Size.SMALL), [1]),
        (dict[str, Size], {"a": "s"}, {"a": Size.SMALL}, {"a": 1}),
        (Box, {"size": "s"}, Box(Size.SMALL), {"size": "s", "lid": 1}),
        (Box, {"size": "s", "inner": {"size": "s"}}, Box(Size.SMALL, Box(Size.SMALL)), {"size": "s", "inner": {}}),
        (Label, {"text": "x"}, {"text": "x"}, {}),
        (Parcel, {"to": {"town": "Ely"}}, Parcel(to=Address(town="Ely")), {"to": {"town": 1}}),
    ],
    ids=repr,
)
def test_an_annotation(hint, given, arrives, wrong):
    def take(it):
        taken.append(it)

    taken, take.__annotations__["it"] = [], hint
    gate = Gate(tools=[take])
    assert gate.run([{"tool": "take", "parameters": {"it": given}}], approved_by="ada")
    assert (taken, type(taken[0])) == ([arrives], type(arrives))
    assert gate.check([{"tool": "take", "parameters": {"it": wrong}}]).violations[0].rule == "invalid_parameters"


def test_the_definition():
    @tool(name="shop.find", effect="read")
    def find(word: Annotated[str, "What to look for"], limit: int = 5, shelf: Unknown = "") -> Label:  # noqa: F821
        """Finds a label."""

    gate = Gate(tools=[find])
    (definition,) = [entry for entry in gate.catalog() if entry["name"] == "shop.find"]
    assert (definition["description"], definition["annotations"]) == ("Finds a label.", {"readOnlyHint": True})
    assert definition["inputSchema"] == {
        "type": "object",
        "properties": {
            "word": {"type": "string", "description": "What to look for"},
            "limit": {"type": "integer"},
            "shelf": {},
        },
        "required": ["word"],
        "additionalProperties": False,
    }
    plan = [{"tool": "shop.find", "parameters": {"word": word}} for word in ("x", "{{step1.result.txet}}")]
    assert [found.rule for found in gate.check(plan).violations] == ["invalid_reference"]


def test_partials_objects_and_open_signatures():
    class Counter:
        def __call__(self, by: int):
            return by + 1

    def greet(greeting: str, **others):
        return [greeting, others]

    gate = Gate(tools={"count": Counter(), "greet": functools.partial(greet, "hi")})
    run = gate.run(
        [{"tool": "count", "parameters": {"by": 1}}, {"tool": "greet", "parameters": {"a": 1}}], approved_by="ada"
    )
    assert list(run.results.values()) == [2, ["hi", {"a": 1}]]


def test_a_plan_cannot_override_what_a_partial_fixed():
    def find(word: str, tenant: str):
        return tenant

    gate = Gate(tools={"find": functools.partial(find, tenant="ours")})
    assert not gate.check([{"tool": "find", "parameters": {"word": "x", "tenant": "theirs"}}])
    assert gate.run([{"tool": "find", "parameters": {"word": "x"}}], approved_by="ada").results == {"step1": "ours"}


def test_what_cannot_be_a_tool():
    with pytest.raises(InputError, match="no name"):
        Gate(tools=[lambda: 1])
    with pytest.raises(InputError, match="two tools"):
        Gate(tools=[Tool(lambda: 1, name="a"), Tool(lambda: 2, name="a")])
    with pytest.raises(InputError, match="positional-only"):
        Tool(lambda a, /: 1, name="a")
    with pytest.raises(TypeError, match="catalog"):
        Gate(tools=[{"name": "a"}])
