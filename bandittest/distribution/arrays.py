"""The formulas over broadcast arrays: a few values in Python, many in machine code."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bandittest.core.compiled import kernel, when_worthwhile
from bandittest.core.types import Floats
from bandittest.distribution.formulas import density, locate, log_cdf, logarithm, short_tail, valid
from bandittest.distribution.quantile import quantile

PDF, LOGPDF, CDF, SF, LOGCDF, LOGSF, PPF, ISF = range(8)

_ROWS_PER_QUANTILE = 10  # each takes several steps of a search
_NODES = 4096


def evaluate(
    function: int, x: ArrayLike, alpha: ArrayLike, beta: ArrayLike, c: ArrayLike
) -> Floats:
    """Return one of the eight functions; NaN where a parameter is not finite."""
    return _broadcast(_quantiles if function >= PPF else _values, function, x, alpha, beta, c)


def sample(
    alpha: ArrayLike,
    beta: ArrayLike,
    c: ArrayLike,
    size: tuple[int, ...] | None,
    rng: np.random.Generator | np.random.RandomState,
) -> Floats:
    """Draw exactly, from the end and the lowest point of a Brownian path with drift alpha."""
    noise = rng.standard_normal(size), rng.standard_exponential(size), rng.random(size)
    return _broadcast(_draws, 0, *noise, alpha, beta, c)


def _broadcast(loop: Callable[..., None], function: int, *arguments: ArrayLike) -> Floats:
    arrays = [np.asarray(argument, dtype=float) for argument in arguments]
    out = np.empty(np.broadcast(*arrays).shape)
    # A single value stays single, and `_at` repeats it.
    flat = [
        (a if a.size in (1, out.size) else np.broadcast_to(a, out.shape)).ravel() for a in arrays
    ]
    fastest = when_worthwhile(loop, out.size * (_ROWS_PER_QUANTILE if loop is _quantiles else 1))
    if fastest is loop:
        loop(out.ravel(), function, *[a.tolist() for a in flat])
    else:
        fastest(out.ravel(), function, *[np.require(a, requirements="W") for a in flat])
    return out


@kernel
def _at(values: Any, i: int) -> Any:
    return values[min(i, len(values) - 1)]


def _values(
    out: Floats, function: int, xs: Floats, alphas: Floats, betas: Floats, cs: Floats
) -> None:
    sign = -1.0 if function in (SF, LOGSF) else 1.0
    for i in range(len(out)):
        x, alpha, beta, c = _at(xs, i), _at(alphas, i), _at(betas, i), _at(cs, i)
        point = locate(sign * x, alpha, sign * beta, sign * c)
        if math.isnan(x) or not valid(alpha, beta, c):
            out[i] = math.nan
        elif function <= LOGPDF:
            factor, exponent = density(point)
            out[i] = factor * math.exp(exponent) if function == PDF else logarithm(factor, exponent)
        elif function <= SF:
            factor, exponent, upper = short_tail(point)
            tail = factor * math.exp(exponent)
            out[i] = 1 - tail if upper else tail
        else:
            out[i] = log_cdf(point)


def _quantiles(
    out: Floats, function: int, ps: Floats, alphas: Floats, betas: Floats, cs: Floats
) -> None:
    sign = -1.0 if function == ISF else 1.0
    # Many quantiles of one law start from a table of them, and then need a single step.
    nodes = _NODES if len(out) > 4 * _NODES and len(alphas) == len(betas) == len(cs) == 1 else 0
    table = np.empty(nodes)
    for k in range(nodes):
        table[k] = quantile(k / nodes, alphas[0], sign * betas[0], sign * cs[0], math.nan)
    for i in range(len(out)):
        p, alpha, beta, c = _at(ps, i), _at(alphas, i), _at(betas, i), _at(cs, i)
        start = math.nan
        if 1 <= p * nodes < nodes - 1:
            k = int(p * nodes)
            start = table[k] + (p * nodes - k) * (table[k + 1] - table[k])
        out[i] = sign * quantile(p, alpha, sign * beta, sign * c, start)


def _draws(
    out: Floats,
    _: int,
    normals: Floats,
    exponentials: Floats,
    coins: Floats,
    alphas: Floats,
    betas: Floats,
    cs: Floats,
) -> None:
    for i in range(len(out)):
        end, beta, c = _at(alphas, i) + normals[i], _at(betas, i), _at(cs, i)
        # How far the path dips below the lower of its two ends.
        dip = exponentials[i] / (math.sqrt(end * end + 2 * exponentials[i]) + abs(end))
        reached = dip - min(end, 0.0) >= abs(beta - c)
        mirrored = c + math.copysign(dip + max(end, 0.0), coins[i] - 0.5)
        out[i] = mirrored if reached else beta + math.copysign(1.0, beta - c) * end
