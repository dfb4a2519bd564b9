"""Mechanisms as JSON values, for saved trials."""

from dataclasses import fields
from typing import Any

from bandittest.errors import DataError
from bandittest.privacy.additive import Gaussian, Laplace
from bandittest.privacy.mechanism import Mechanism
from bandittest.privacy.response import RandomizedResponse, Survey

KINDS: dict[str, Any] = {
    "laplace": Laplace,
    "gaussian": Gaussian,
    "randomized-response": RandomizedResponse,
    "survey": Survey,
}


def to_record(mechanism: Mechanism, kinds: dict[str, Any] = KINDS) -> dict[str, Any]:
    """Return the mechanism's kind and fields."""
    for name, kind in kinds.items():
        parts = fields(kind)
        if type(mechanism) is kind:
            given = {part.name: getattr(mechanism, part.name) for part in parts if part.init}
            return {"kind": name, **given, "bounds": list(mechanism.bounds)}
    raise DataError(f"Only the built-in mechanisms can be saved, not {type(mechanism).__name__}.")


def from_record(record: dict[str, Any], kinds: dict[str, Any] = KINDS) -> Mechanism:
    """Return the mechanism that `to_record` described."""
    try:
        given = {**record}
        mechanism: Mechanism = kinds[given.pop("kind")](**given)
    except (KeyError, TypeError, ValueError) as error:
        raise DataError(f"The saved mechanism is damaged: {error}") from None
    # A lost field must not quietly take its default.
    if missing := to_record(mechanism, kinds).keys() - record.keys():
        raise DataError(f"The saved mechanism is damaged: it lacks {', '.join(sorted(missing))}.")
    return mechanism
