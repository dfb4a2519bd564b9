"""The split of the units among the arms that a trial intends."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bandittest.core import checks
from bandittest.core.types import Floats, Label
from bandittest.data.labels import same_label
from bandittest.data.table import listing
from bandittest.errors import DesignError, InputError
from bandittest.policies.base import Policy
from bandittest.policies.blocks import Blocks
from bandittest.policies.rules import Uniform

type Shares = Sequence[float] | Mapping[Label, float]


class _ByArm(dict[Label, float]):
    """A dict that can be hashed with its design."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))


def checked_shares(shares: Any) -> Shares:
    """Require a positive number, in any unit, for each of two or more arms."""
    by_arm = hasattr(shares, "items")
    listed = np.asarray([share for _, share in shares.items()] if by_arm else shares, object)
    if listed.ndim != 1 or len(listed) < 2:
        raise InputError(
            f"shares must give a number for each arm, control first or by arm, not {shares!r}."
        )
    values = tuple(checks.real("Each share", share, 0) for share in listed)
    # As text, the arms come back unchanged from a saved trial, and still find their labels.
    return _ByArm(zip(map(str, shares.keys()), values, strict=True)) if by_arm else values


def of_arms(shares: Shares, labels: Sequence[Label]) -> Floats:
    """Return these arms' shares, which add up to 1. A dict may name further arms."""
    if isinstance(shares, Mapping):
        keys, values = list(shares), list(shares.values())
        found = [same_label(str(label), keys) for label in labels]
        if absent := [label for label, own in zip(labels, found, strict=True) if not any(own)]:
            raise DesignError(f"shares= has no entry for {listing(absent)}. Give every arm's.")
        shares = [values[own.index(True)] for own in found]
    if len(shares) != len(labels):
        raise DesignError(
            f"shares= lists {len(shares):,} arms, but there are {len(labels):,}: "
            f"{listing(labels)}. Give one for each, in that order or as a dict."
        )
    return np.divide(shares, sum(shares))


def with_shares(rule: Policy, shares: Shares | None, labels: Sequence[Label]) -> Policy:
    """Return a rule of fixed shares that gives these arms the intended ones, if there are any."""
    if shares is None:
        return rule
    assert isinstance(rule, Uniform | Blocks)  # a design refuses shares beside any other
    wanted = of_arms(shares, labels)
    if rule.shares and not np.allclose(of_arms(rule.shares, labels), wanted):
        raise DesignError(f"shares= differs from those of {rule!r}. Give them in one place.")
    return replace(rule, shares=wanted.tolist())


def paces(shares: Shares | None, labels: Sequence[Label]) -> Floats:
    """Return what a row tells of each contrast under these shares, up to 1 for an even split."""
    share = of_arms(shares or (1,) * len(labels), labels)
    return np.asarray(np.minimum(2 * len(share) / (1 / share[0] + 1 / share[1:]), 1))
