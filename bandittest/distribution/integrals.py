"""Expectations by adaptive quadrature, told where the spike and the modes are."""

import math
from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
from scipy import integrate, special

from bandittest.distribution.formulas import density, locate, logarithm, valid
from bandittest.errors import InputError

# This far beyond the outermost mode or limit, the density has fallen below any double.
_REACH = 40.0
_MAX_ALPHA = 1e12


def entropy(alpha: float, beta: float, c: float) -> float:
    """Return the differential entropy."""
    s = abs(beta - c)
    if alpha > 1e6 or s + min(alpha, 0) > _REACH:
        # Two separate normal modes, to within 1 / alpha², or just one.
        far = math.exp(-2 * (alpha * s)) / 2 if alpha > 1e6 else 0.0
        return math.log(2 * math.pi * math.e) / 2 + float(special.entr([far, 1 - far]).sum())
    return expectation(lambda x: -_log_density(x, alpha, s, 0.0), alpha, s, 0.0)


def expectation(
    function: Callable[[float], float],
    alpha: float,
    beta: float,
    c: float,
    limits: tuple[float, float] = (-math.inf, math.inf),
    conditional: bool = False,
    options: dict[str, Any] | None = None,
) -> float:
    """Integrate `function` against the density between rising limits; `options` go to quad."""
    if not (valid(alpha, beta, c) and limits[0] <= limits[1]):
        return math.nan
    if limits[0] == limits[1]:
        return math.nan if conditional else 0.0
    if alpha > _MAX_ALPHA:
        raise InputError(f"expect needs alpha <= {_MAX_ALPHA:g} to resolve the modes. Use moment.")
    # Nodes are placed from an origin near the mass, where doubles are dense enough for the spike.
    origin = (
        c if abs(beta - c) <= abs(alpha) + _REACH else beta + math.copysign(1, beta - c) * alpha
    )
    law = alpha, beta - origin, c - origin
    options = dict(options or {})
    extra = [point - origin for point in options.pop("points", ())]
    low, *points, high = _breaks(*law, limits[0] - origin, limits[1] - origin, extra)
    peak = max(_log_density(y, *law) for y in (low, *points, high)) if conditional else 0.0

    def integral(of: Callable[[float], float], settings: dict[str, Any]) -> float:
        def integrand(y: float) -> float:
            weight = math.exp(_log_density(y, *law) - peak)
            return of(origin + y) * weight if weight else 0.0

        settings = {"epsabs": 0, "epsrel": 1e-11, "limit": 500 + len(points)} | settings
        return float(integrate.quad(integrand, low, high, points=points, **settings)[0])

    # An integral that cancels to 0 can only be held to a share of its terms' size.
    size = integral(lambda x: abs(function(x)), {"epsrel": 0.01})
    total = integral(function, {"epsabs": 1e-12 * size} | options)
    return total / integral(lambda _: 1.0, {}) if conditional else total


def _breaks(
    alpha: float, beta: float, c: float, low: float, high: float, extra: list[float]
) -> list[float]:
    """Return the ends of panels that widen away from each mode, from c and from each limit."""
    side, s = math.copysign(1.0, beta - c), abs(beta - c)
    modes = [c + side * max(alpha + s, 0.0), c - side * max(alpha - s, 0.0)]
    corners = [x for x in (c, low, high) if math.isfinite(x)]
    low, high = max(low, min(high, *modes) - _REACH), min(high, max(low, *modes) + _REACH)
    points = {low, high, *modes, *corners, *extra}
    for x, sign in product(modes + corners, (-1, 1)):
        steepness = 1 + 2 * abs(alpha) + abs(x - beta) if x in corners else 1
        panels = math.ceil(math.log(_REACH * min(steepness, 1e305), 4))
        points.update((x + sign * _REACH * 0.25 ** np.arange(panels)).tolist())
    return sorted(x for x in points if low <= x <= high)


def _log_density(x: float, alpha: float, beta: float, c: float) -> float:
    return logarithm(*density(locate(x, alpha, beta, c)))
