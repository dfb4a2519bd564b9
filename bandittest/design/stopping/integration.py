"""Recursive integration of a Brownian motion that is seen at a few looks.

The method is Armitage, McPherson and Rowe's (1969), as in chapter 19 of Jennison and Turnbull
(2000), here with Gauss-Legendre nodes and for many tests at once.
"""

import math
from functools import cache
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from bandittest.core.types import Floats, Ints

ROOT_TWO_PI = math.sqrt(2 * math.pi)
# The cost of a look grows without limit as it nears the one before.
_LEAST_GROWTH = 1.001


class Paths(NamedTuple):
    """Weighted points from which the score B(t) = Z sqrt(t) moves on, with a drift.

    `score` and `mass` have shape (tests, points), and the others broadcast to it. Times and
    bounds given to a method have shape (tests, 1), and bounds are on the scale of Z.
    """

    time: Floats
    score: Floats
    mass: Floats
    drift: Floats | float

    @classmethod
    def start(cls, tests: int, drift: Floats | float = 0.0) -> Self:
        """Return all paths, at the origin."""
        return cls(np.zeros((tests, 1)), np.zeros((tests, 1)), np.ones((tests, 1)), drift)

    def at(self, time: Floats) -> Mixture:
        """Return the law of Z at a later time."""
        elapsed, root = time - self.time, np.sqrt(time)
        return Mixture((self.score + self.drift * elapsed) / root, root / elapsed**0.5, self.mass)

    def tilted(self, drift: float) -> Self:
        """Return these driftless paths under a drift, by their likelihood ratio."""
        ratio = np.exp(drift * (self.score - drift * self.time / 2))
        return self._replace(mass=self.mass * ratio, drift=drift)


class Mixture(NamedTuple):
    """A weighted sum of normal laws for each test; `sharpness` is 1 over a standard deviation."""

    mean: Floats
    sharpness: Floats
    mass: Floats

    def above(self, z: Floats) -> Floats:
        """Return the mass above `z`."""
        return self._total(special.ndtr((self.mean - z) * self.sharpness))

    def below(self, z: Floats) -> Floats:
        """Return the mass below `z`."""
        return self._total(special.ndtr((z - self.mean) * self.sharpness))

    def density(self, z: Floats) -> Floats:
        """Return the density at `z`, of shape (tests, nodes)."""
        kernel = z[:, :, None] - self.mean[:, None, :]
        kernel *= kernel
        kernel *= -0.5 * self.sharpness[:, None, :] ** 2
        np.exp(kernel, out=kernel)
        return np.asarray(kernel @ (self.mass * self.sharpness)[:, :, None])[:, :, 0] / ROOT_TWO_PI

    def _total(self, chances: Floats) -> Floats:
        return np.asarray(np.vecdot(chances, self.mass))[:, None]


def quadrature(low: Floats, high: Floats, count: int) -> tuple[Floats, Floats]:
    """Return nodes and weights for each row's interval, which is empty if `high` is the lower."""
    nodes, weights = _legendre(count)
    width = np.maximum(high - low, 0)
    return low + width * nodes, width * weights


def node_count(widths: Floats) -> Ints:
    """Return how many nodes integrate a normal kernel over so many of its standard deviations.

    Counts are multiples of 4, so that tests with similar looks can share them.
    """
    return np.asarray(4 * np.maximum(np.ceil(0.4 * widths - 0.7), 3), dtype=np.int64)


def spaced(times: Floats) -> Floats:
    """Part any looks that almost coincide. That lowers their correlation, which is conservative."""
    shortfall = np.maximum(_LEAST_GROWTH * times[:, :-1] / times[:, 1:], 1)
    return np.hstack([times[:, :1], times[:, 1:] * shortfall.cumprod(axis=1)])


def detail(times: Floats) -> Floats:
    """Return the finest scale in Z of the integrand at each look but the last.

    It is a product of two normal kernels: the steps into and out of the look.
    """
    precision = 1 / np.diff(times, prepend=0)
    return np.asarray((times[:, :-1] * (precision[:, :-1] + precision[:, 1:])) ** -0.5)


@cache
def _legendre(count: int) -> tuple[Floats, Floats]:
    nodes, weights = np.polynomial.legendre.leggauss(count)
    return (nodes + 1) / 2, weights / 2
