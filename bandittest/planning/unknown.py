"""Solve for the one unknown among size, effect, power and privacy budget."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from bandittest.core import checks
from bandittest.core.limits import MAX_ROWS
from bandittest.core.page import number
from bandittest.design.looks import Looks
from bandittest.errors import DesignError, InputError
from bandittest.methods.base import Power
from bandittest.planning import search, signed
from bandittest.planning.plan import Plan
from bandittest.planning.request import Request
from bandittest.privacy.choice import best_mechanism
from bandittest.simulation.world import own_rows

EPSILONS = (1e-4, 30.0)


def for_the_unknown(request: Request, power: float | None) -> Plan[Any]:
    """Find whichever of the effect, the size and the power is None."""
    request = _powered(request, power)
    if request.n is None and None in (request.effect, power):
        request = replace(request, n=own_rows(request.test, request.truth))
    if [request.effect, request.n, power].count(None) != 1:
        raise InputError(
            "Exactly one of effect, n and power must be None, to be solved for. To find the "
            "power, pass power=None."
        )
    if power is None:
        found = request.formula()
        return Plan.of(request, found if found.reliable else request.simulated())
    if request.n is None:
        return _for_size(request, power)
    sign = -1 if request.test.direction == "less" else 1
    nothing = f"No {'rise' if sign > 0 else 'fall'} within the rewards' bounds at n={request.n:,}"
    return _solve(request.beyond_the_margin(sign), power, request.distances(sign), nothing)


def for_epsilon(request: Request, power: float) -> Plan[Any]:
    """Find the least privacy budget."""
    request = _powered(request, checks.real("power", power))
    test = request.test
    request.check_direction()

    def at(epsilon: float) -> Request:
        if test.mechanism:
            mechanism = test.mechanism.with_epsilon(epsilon)
        else:
            mechanism = best_mechanism(epsilon, test.bounds or (0, 1), binary=request.sd is None)
        return replace(request, test=replace(test, mechanism=mechanism))

    return _solve(at, power, EPSILONS, f"No privacy budget up to {EPSILONS[1]:g} at that n")


def _powered(request: Request, power: float | None) -> Request:
    """Let named futility spend the plan's beta, unless the looks state a power of their own."""
    looks = request.test.stated_looks
    if power and looks and isinstance(looks.futility, str) and looks.power == Looks(1).power:
        return replace(request, test=replace(request.test, looks=replace(looks, power=power)))
    return request


def _for_size(request: Request, power: float) -> Plan[Any]:
    request.check_direction()
    unit = request.truth.unit
    most = MAX_ROWS // unit * unit
    largest = replace(request, n=most)  # its formula spares checking the arguments at each step

    def whole(n: float) -> float:
        return min(np.ceil(n / unit * largest.world.shares - 1e-6).sum() * unit, most)

    return _solve(
        lambda n: largest if n == most else replace(request, n=round(n)),
        power,
        (2 * request.count * unit, most),
        f"No size up to {MAX_ROWS:,} rows",
        largest.formula,
        whole,
    )


def _solve(
    at: Callable[[float], Request],
    power: float,
    limits: tuple[float, float],
    nothing: str,
    formula: Callable[[float], Power] | None = None,
    settle: Callable[[float], float] = float,
) -> Plan[Any]:
    """Plan the request `at` the least value that reaches the power, or say that `nothing` does."""
    target = checks.real("power", power, at(limits[1]).test.alpha, 1)
    formula = formula or (lambda x: at(x).formula())
    x = settle(search.root(formula, target, *limits))
    found = formula(x)
    if not found.reliable and x < MAX_ROWS / 2:
        x, found = search.refine(formula, lambda x: at(x).simulated(), settle, target, x, limits)
    if found.power < target - 1e-3:
        why = f" {signed.NOTE}" if at(x).waits_for_control else ""
        raise DesignError(
            f"{nothing} reaches a power of {target:g}: the most is {number(found.power)}. "
            f"Plan for more rows, a larger effect or less power.{why}"
        )
    return Plan.of(at(x), found)
