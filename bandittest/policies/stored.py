"""Rules as JSON values, for saved trials."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from bandittest.errors import DataError, InputError
from bandittest.policies.base import Policy
from bandittest.policies.blocks import Blocks
from bandittest.policies.rules import EpsilonGreedy, PlayTheWinner, Thompson, Uniform

RULES: dict[str, type[Any]] = {
    rule.__name__: rule for rule in (Uniform, Blocks, EpsilonGreedy, Thompson, PlayTheWinner)
}


def to_record(policy: Policy, rules: Mapping[str, type[Any]] = RULES) -> dict[str, Any]:
    """Describe one of `rules` by its name and options."""
    name = type(policy).__name__
    if rules.get(name) is not type(policy):
        raise InputError(
            f"A file holds data and no code, so the rule {name} cannot be saved. Use one of "
            f"{', '.join(rules)}, or keep trial.log yourself."
        )
    options = asdict(policy)  # type: ignore[call-overload]
    return {"name": name} | {k: list(v) if isinstance(v, tuple) else v for k, v in options.items()}


def from_record(record: Mapping[str, Any], rules: Mapping[str, type[Any]] = RULES) -> Policy:
    """Rebuild the rule that `to_record` described."""
    try:
        options = {**record}
        policy: Policy = rules[options.pop("name")](**options)
    except (KeyError, TypeError, InputError) as error:
        raise DataError(f"{record!r} does not describe an assignment rule.") from error
    return policy
