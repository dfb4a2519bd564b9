"""Which values a mechanism can report."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bandittest.core.scale import GAUSSIAN, LAPLACE, RESPONSE, Scale
from bandittest.core.types import Floats

REACH = {LAPLACE: 35.0, GAUSSIAN: 8.1}  # spreads that noise exceeds less than once in 1e15 rows
SINGLE_PRECISION = 1e-6  # on the unit scale
TWO_DECIMALS = 0.0051
BLOCK = 2**15  # rows that stay in the processor's cache


class Support(NamedTuple):
    """The possible reports: within `tolerance` of a range, or of the levels that span it."""

    low: float
    high: float
    tolerance: float
    step: float = 0.0
    rounding: float = 0.0  # how far from a level a report may be, in steps

    def holds(self, value: float) -> bool:
        """Return whether one report is possible."""
        low, high, tolerance, step, rounding = self
        if not low - tolerance <= value <= high + tolerance:
            return False
        return not step or abs(math.remainder((value - low) / step, 1)) <= rounding

    def first_outside(self, reports: Floats) -> int | None:
        """Return the position of the first impossible report, if there is one."""
        for rows in blocks(reports):
            block = reports[rows]
            if not (self.holds(block.min()) and self.holds(block.max()) and self._on_levels(block)):
                return int(rows.start) + [self.holds(value) for value in block.tolist()].index(
                    False
                )
        return None

    def _on_levels(self, block: Floats) -> bool:
        if not self.step:
            return True
        steps = block if (self.low, self.step) == (0, 1) else (block - self.low) / self.step
        errors = np.rint(steps)
        errors -= steps
        return bool(max(errors.max(), -errors.min()) <= self.rounding)

    def __str__(self) -> str:
        if self.step:
            return f"run from {self.low:g} to {self.high:g} in steps of {self.step:g}"
        return f"lie between {self.low:g} and {self.high:g}"


def support(scale: Scale) -> Support:
    """Return the reports that are possible under a mechanism, on the true scale."""
    low, high, tolerance = scale.low, scale.low + scale.width, SINGLE_PRECISION * scale.width
    if scale.noise == RESPONSE:
        steps = scale.levels - 1
        return Support(low, high, tolerance, scale.width / steps, file_rounding(scale) * steps)
    reach = REACH[scale.noise] * scale.spread * scale.width
    return Support(low - reach, high + reach, tolerance)


def file_rounding(scale: Scale) -> float:
    """Return how far a file may have moved a unit report; only inner levels have long digits."""
    return SINGLE_PRECISION if scale.binary else min(TWO_DECIMALS, 0.25 / (scale.levels - 1))


def blocks(reports: Floats, least: int = 0) -> Iterator[slice]:
    """Cut a vector into slices of `least` rows or more, so that no temporary grows with it."""
    size = max(BLOCK, least)
    return (slice(start, start + size) for start in range(0, len(reports), size))
