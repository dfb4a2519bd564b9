"""A design as JSON values, for saved files and stores alike."""

from collections.abc import Mapping
from dataclasses import asdict, fields
from typing import Any

from bandittest.api.curator import Curator
from bandittest.api.responsible import ResponsibleBandit
from bandittest.design.looks import Looks
from bandittest.design.options import Design
from bandittest.policies import stored as policies
from bandittest.privacy import stored as mechanisms

RULES: dict[str, type[Any]] = {**policies.RULES, "ResponsibleBandit": ResponsibleBandit}
MECHANISMS: dict[str, Any] = {**mechanisms.KINDS, "curator": Curator}
_DESIGNS: dict[str, type[Design]] = {}


def recorded[D: type[Design]](design: D) -> D:
    """Let a saved trial name this class of design, which itself needs trials to `start`."""
    _DESIGNS[design.__name__] = design
    return design


def to_record(design: Design) -> dict[str, Any]:
    """Describe a design by its class and options."""
    kind = next(kind for kind in _DESIGNS.values() if isinstance(design, kind))
    record = {field.name: getattr(design, field.name) for field in fields(kind)}
    if design.mechanism:
        record["mechanism"] = mechanisms.to_record(design.mechanism, MECHANISMS)
    if design.policy:
        record["assignment"] = policies.to_record(design.policy, RULES)
    if design.stated_looks:
        record["looks"] = asdict(design.stated_looks)
    return record | {"kind": kind.__name__}


def from_record(record: Mapping[str, Any]) -> Design:
    """Rebuild the design that `to_record` described."""
    options = dict(record)
    if options.get("looks"):
        options["looks"] = Looks(**options["looks"])
    if options["mechanism"]:
        options["mechanism"] = mechanisms.from_record(options["mechanism"], MECHANISMS)
    if isinstance(options["assignment"], dict):
        options["assignment"] = policies.from_record(options["assignment"], RULES)
    return _DESIGNS[options.pop("kind")](**options)
