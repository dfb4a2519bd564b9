"""`help` on a public call describes each of its parameters."""

import inspect
import re
import typing

import pytest

import bandittest as bt
from bandittest.api.docstrings import PLACEHOLDER

FUNCTIONS = [call for name in bt.__all__ if inspect.isfunction(call := getattr(bt, name))]
DESIGNS = [bt.SequentialTwoArmTest, bt.SequentialTest]
METHODS = [getattr(design, name) for design in DESIGNS for name in ("fit", "start", "run")]


def keywords(call):
    for name, parameter in inspect.signature(call).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            yield from typing.get_args(parameter.annotation)[0].__annotations__
        elif name != "self":
            yield name


@pytest.mark.parametrize("call", FUNCTIONS + DESIGNS + METHODS, ids=lambda call: call.__qualname__)
def test_help_describes_every_parameter(call):
    text = inspect.getdoc(call)
    headings = re.findall(r"(?m)^([\w, ]+) :.*\n    \S", text)
    assert set(keywords(call)) <= {name for line in headings for name in line.split(", ")}
    assert not PLACEHOLDER.search(text)
