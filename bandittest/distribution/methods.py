"""Methods with scipy's signatures, to replace those that spend most of their time on masks."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from bandittest.core.types import Floats
from bandittest.distribution.arrays import LOGPDF, PDF, evaluate


def method_of_x(name: str, function: int) -> Callable[..., Any]:
    """Make the method for a density, a tail or the log of one."""

    def method(
        self: object,
        x: ArrayLike,
        alpha: ArrayLike,
        beta: ArrayLike,
        c: ArrayLike,
        loc: ArrayLike = 0,
        scale: ArrayLike = 1,
    ) -> Any:
        with np.errstate(all="ignore"):
            scale = positive(scale)
            values = evaluate(
                function, (np.asarray(x, float) - np.asarray(loc)) / scale, alpha, beta, c
            )
            if function == PDF:
                values /= scale
            elif function == LOGPDF:
                values -= np.log(scale)
        return values[()]

    return _in_place_of(name, method)


def method_of_q(name: str, function: int) -> Callable[..., Any]:
    """Make the method for a quantile function."""

    def method(
        self: object,
        q: ArrayLike,
        alpha: ArrayLike,
        beta: ArrayLike,
        c: ArrayLike,
        loc: ArrayLike = 0,
        scale: ArrayLike = 1,
    ) -> Any:
        with np.errstate(all="ignore"):
            return evaluate(function, q, alpha, beta, c) * positive(scale) + np.asarray(loc)

    return _in_place_of(name, method)


def hook(function: int) -> Callable[..., Any]:
    """Make the private method that scipy calls with standardised values."""
    return lambda self, x, alpha, beta, c: evaluate(function, x, alpha, beta, c)


def positive(scale: ArrayLike) -> Floats:
    """Turn each scale that is not valid into NaN, which then spreads to the result."""
    scale = np.asarray(scale, dtype=float)
    return np.where(scale > 0, scale, np.nan)


def each(function: Callable[..., Any], *arguments: ArrayLike, outputs: int = 1) -> Any:
    """Apply a function of Python floats to broadcast arguments."""
    floats = [np.asarray(argument, dtype=float) for argument in arguments]
    with np.errstate(all="ignore"):
        return np.vectorize(function, otypes="d" * outputs)(*floats)


def _in_place_of(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
    method.__name__, method.__qualname__ = name, f"BanditFamily.{name}"
    method.__doc__ = getattr(stats.rv_continuous, name).__doc__
    return method
