"""Whether a log could have come from its declared mechanism.

Each limit is a Chernoff bound, so it holds at every n, for any rewards within the bounds, and when
a row's arm depends on earlier reports.
"""

import functools
import math
from typing import NamedTuple

import numpy as np
from scipy import special

from bandittest.core.scale import LAPLACE, RESPONSE, Scale
from bandittest.core.types import Floats
from bandittest.privacy.support import REACH, SINGLE_PRECISION, blocks, file_rounding

SURPRISE = math.log(1e7)  # a true declaration crosses each limit less than once in 1e7 logs
VARIANCE_SLACK = 0.01  # for rounded reports, and for the error of the quadrature

_MEAN_OUTSIDE = "the debiased mean is clearly outside the bounds"
_TOO_NARROW = "the variance is too small for that much noise"
_TOO_CONFINED = "the variance is too small, as no report falls outside the bounds"
_TOO_WIDE = "the variance is too large for that noise and those bounds"


def contradiction(scale: Scale, reports: Floats, count: Floats | None) -> str | None:
    """Say how reports, each possible alone, contradict the mechanism when taken together."""
    n, mean, variance = _moments(scale, reports, count)
    if scale.noise == RESPONSE:
        return _against_response(scale, n, mean, variance)
    if fault := _against_noise(scale, n, mean, variance):
        return fault
    return _TOO_CONFINED if _too_confined(scale, n, reports) else None


def _moments(scale: Scale, reports: Floats, count: Floats | None) -> tuple[float, float, float]:
    """Return the number, mean and variance of the unit reports."""
    n = len(reports) if count is None else float(count.sum())
    origin = float(reports[0])  # sums about a report lose no digits to a distant mean
    total = squares = 0.0
    for rows in blocks(reports):
        gaps = reports[rows] - origin
        weighted = gaps if count is None else gaps * count[rows]
        total += weighted.sum()
        squares += float(weighted @ gaps)
    variance = (squares / n - (total / n) ** 2) / scale.width**2
    return n, scale.unit(origin + total / n), variance


def _against_response(scale: Scale, n: float, mean: float, variance: float) -> str | None:
    rounding = file_rounding(scale)
    if _side(n, mean, scale.intercept - rounding, scale.slope + 2 * rounding):
        return _MEAN_OUTSIDE
    if scale.binary:
        return None
    # (2 * report - 1)**2 is in [0, 1] too, and the forced answers give it a floor and a ceiling.
    forced = (1 - scale.slope) * (scale.levels + 1) / (3 * (scale.levels - 1))
    square = 4 * (variance + (mean - 0.5) ** 2)
    side = _side(n, square, forced - 4 * rounding, scale.slope + 8 * rounding)
    return {-1: _TOO_NARROW, 0: None, 1: _TOO_WIDE}[side]


def _side(n: float, mean: float, least: float, span: float) -> int:
    """Return -1 or 1 if a mean of values in [0, 1] is clearly below or above a range, else 0."""
    mean = min(max(mean, 0), 1)
    nearest = min(max(mean, least), least + span)
    divergence = special.rel_entr([mean, 1 - mean], [nearest, 1 - nearest]).sum()
    return int(np.sign(mean - nearest)) if n * divergence > SURPRISE else 0


def _against_noise(scale: Scale, n: float, mean: float, variance: float) -> str | None:
    noise, widest, narrowest = _tails(scale.noise, scale.spread)
    if n * (abs(mean - 0.5) - 0.5 - SINGLE_PRECISION) > noise.ceiling(n):
        return _MEAN_OUTSIDE
    if n * variance * (1 - VARIANCE_SLACK) > widest.ceiling(n):
        return _TOO_WIDE
    # Row i adds (1 - 1/i) of its squared gap from the earlier rows' mean, and that gap is
    # smallest in law when it is pure noise. The weights add up to at least n - 1 - log(n).
    if n * variance * (1 + VARIANCE_SLACK) < -narrowest.ceiling(n - 1 - math.log(n)):
        return _TOO_NARROW
    return None


def _too_confined(scale: Scale, n: float, reports: Floats) -> bool:
    """Whether no report leaves the bounds, though noise would move even their midpoint out."""
    half = 0.5 / scale.spread
    stays = -math.expm1(-half) if scale.noise == LAPLACE else math.erf(half / math.sqrt(2))
    return -n * math.log(stays) > SURPRISE and all(
        scale.low <= reports[rows].min() and reports[rows].max() <= scale.low + scale.width
        for rows in blocks(reports)
    )


class _Tail(NamedTuple):
    """The cumulant generating function of one row's term, at a grid of tilts."""

    tilts: Floats
    cumulants: Floats

    def ceiling(self, n: float) -> float:
        """Return a level that the sum of n terms all but never exceeds."""
        return float(np.min((SURPRISE + n * self.cumulants) / self.tilts))


@functools.lru_cache
def _tails(noise: int, spread: float) -> tuple[_Tail, ...]:
    """Return the tails of z, (z + 1/2)**2 and -z**2 for noise z.

    Noise is cut off at its reach, without which Laplace's square would have no such bound.
    """
    nodes = np.linspace(-1, 1, 701) * REACH[noise]
    weights = np.exp(-np.abs(nodes) if noise == LAPLACE else -(nodes**2) / 2)
    weights /= weights.sum()
    z = spread * nodes
    tails = []
    for term in (z, (z + 0.5) ** 2, -(z**2)):
        tilts = np.geomspace(1e-4, 1e2, 60) / math.sqrt(weights @ (term - weights @ term) ** 2)
        tails.append(_Tail(tilts, special.logsumexp(np.outer(tilts, term) + np.log(weights), 1)))
    return tuple(tails)
