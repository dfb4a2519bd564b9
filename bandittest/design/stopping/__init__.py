"""Stopping rules: from a standardised score and its clock to p-values and boundaries."""

import functools

from bandittest.design.looks import Looks
from bandittest.design.stopping.base import Operating, StoppingRule
from bandittest.design.stopping.fixed import Fixed
from bandittest.design.stopping.open_ended import OpenEnded
from bandittest.design.stopping.planned import Planned
from bandittest.design.stopping.spending import Final, Spending

__all__ = [
    "Final",
    "Fixed",
    "OpenEnded",
    "Operating",
    "Planned",
    "Spending",
    "StoppingRule",
    "stopping_rule",
]

_RULES: tuple[type[StoppingRule], ...] = (
    Fixed,
    OpenEnded,
    Planned,
    Spending,
)


@functools.lru_cache(maxsize=64)  # a rule keeps its planned boundaries
def stopping_rule(looks: Looks | None, n: int | None, alpha: float, sides: int) -> StoppingRule:
    """Return the rule for these looks and this planned size."""
    (rule,) = (rule for rule in _RULES if rule.serves(looks, n))
    return rule(looks, n, alpha, sides)
