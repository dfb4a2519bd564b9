"""Noisy sums, as a trusted curator releases them. docs/trust.md proves their privacy."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NoReturn

import numpy as np
from numpy.typing import ArrayLike

from bandittest.core import checks
from bandittest.core.scale import Scale
from bandittest.core.types import Bounds, Floats, Ints
from bandittest.errors import DataError, DesignError
from bandittest.privacy.defaults import DEFAULT_BOUNDS, DefaultFill
from bandittest.privacy.mechanism import Mechanism
from bandittest.privacy.secure import add_integer_noise
from bandittest.privacy.support import blocks

GRID = 2**20  # the steps between the bounds, to which rewards are rounded at random
RAW_ROWS = (
    "A curator protects sums, and single rows would be analysed with no privacy at all. Make "
    "sums = curator.release('y ~ arm | wave', data), or run bandittest privatize, and test "
    "those with the formula 'total / rows ~ arm | wave'."
)


@dataclass(frozen=True)
class NoisySums(Mechanism):
    """The mathematics of `Curator`, which adds the reading of logs.

    A reward is rounded to s of G steps. A batch releases the sum of s, and the sum of
    s(G - s)/G rounded down, which tells the variance. One reward moves the two by G together.
    """

    epsilon: float
    bounds: Bounds = DEFAULT_BOUNDS
    binary: bool = False
    fill: float | None = None

    trusted = "the curator"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("binary", bool(checks.one_of("binary", self.binary, (True, False))))
        if isinstance(self.fill, DefaultFill | None):
            self._set("fill", DefaultFill(self.bounds[0]))
        else:
            self._set("fill", checks.real("fill", self.fill, *self.bounds, "[]"))

    @property
    def steps(self) -> int:
        """The number of steps between the bounds, which is also the sensitivity."""
        return 1 if self.binary else GRID

    @cached_property
    def noise_variance(self) -> float:
        """The variance of the noise in one release, for rewards in [0, 1]."""
        return float(self.noise_cumulants(np.zeros(1))[2][0])

    def noise_cumulants(self, tilt: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the noise's cumulant generating function and two derivatives, within epsilon."""
        # The noise is the difference of two geometric variables, whose odds these are.
        with np.errstate(over="ignore"):
            rates = self.epsilon - tilt, self.epsilon + tilt, self.epsilon
            up, down, level = (1 / np.expm1(rate / self.steps) for rate in rates)
        value = np.log1p(up) + np.log1p(down) - 2 * math.log1p(level)
        return value, (up - down) / self.steps, (up * (1 + up) + down * (1 + down)) / self.steps**2

    def check_domain(self, rewards: Floats, describe_reward: Callable[[int], str]) -> None:
        """Raise `DataError`, which quotes no value, if a reward contradicts a default option."""
        if isinstance(self.fill, DefaultFill) and (missing := np.isnan(rewards)).any():
            raise DataError(
                f"{describe_reward(int(missing.argmax()))} is missing, or is not a number, yes or "
                "no. Check the column's name. For outcomes in words, name the one that counts as "
                "1 with release's event= (--event); for a scale with value labels, pass its ends "
                "as bounds= (--bounds). To count every missing or unreadable reward as one value, "
                "pass the curator fill= (--fill)."
            )
        super().check_domain(rewards, describe_reward)

    def admitted(self, rewards: ArrayLike) -> Floats:
        """Fill in the rewards that are NaN, and clip the rest to the bounds."""
        admitted = np.array(rewards, np.float64)
        np.copyto(admitted, self.fill or 0.0, where=np.isnan(admitted))
        return admitted.clip(*self.bounds, out=admitted)

    def exact_sums(
        self, rewards: Floats, cell: Ints, cells: int, rng: np.random.Generator
    ) -> Floats:
        """Return each cell's whole-number sums, which are **not private**, a row for each kind.

        Privacy holds however the rewards are rounded, so `rng` need not be secret.
        """
        (low, high), steps = self.bounds, self.steps
        sums = np.zeros((1 if self.binary else 2, cells))
        for rows in blocks(rewards, 4 * cells):
            level = (self.admitted(rewards[rows]) - low) / (high - low) * steps
            # With 24 random bits the sum cannot round up past the last step.
            np.floor(level + rng.random(len(level), np.float32), out=level)
            sums[0] += np.bincount(cell[rows], level, cells)
            if not self.binary:
                sums[1] += np.bincount(cell[rows], np.floor(level * (steps - level) / steps), cells)
        return sums

    def noisy_sums(self, sums: Floats, rng: np.random.Generator | None) -> Floats:
        """Turn `exact_sums` into releases, for rewards in [0, 1]; `rng` is for simulation."""
        if rng is None:
            noisy = add_integer_noise(sums.astype(np.int64).ravel(), self.steps, self.epsilon)
            return noisy.reshape(sums.shape) / self.steps
        up, down = np.floor(rng.exponential(self.steps / self.epsilon, (2, *sums.shape)))
        return np.asarray((sums + up - down) / self.steps)

    def true_sums(self, noisy: Floats, rows: Ints) -> tuple[Floats, Floats]:
        """Return the totals and spreads of `noisy_sums` in the rewards' own units."""
        (low, high), spread = self.bounds, noisy[-1] * (not self.binary)
        return low * rows + (high - low) * noisy[0], (high - low) ** 2 * spread

    def can_report(self, value: float) -> NoReturn:
        """Refuse, as a curator makes no single reports."""
        raise DesignError(RAW_ROWS)

    def check_reports(
        self,
        reports: Floats,
        *,
        column: str,
        where: Callable[[int], str],
        count: Floats | None = None,
    ) -> NoReturn:
        """Refuse, as a curator makes no single reports."""
        raise DesignError(RAW_ROWS)

    def __str__(self) -> str:
        low, high = self.bounds
        domain = f"{low:g} or {high:g}" if self.binary else f"in [{low:g}, {high:g}]"
        return f"{self._describe()}, rewards {domain}, fill = {self.fill:g}"

    def _describe(self) -> str:
        return f"trusted curator, epsilon = {self.epsilon:g}"

    def _with_noise(self, scale: Scale) -> Scale:
        return scale._replace(levels=2 if self.binary else 0)

    def _report(self, unit: Floats, rng: np.random.Generator | None) -> NoReturn:
        raise DesignError(RAW_ROWS)

    def _unit_variance(self, unit: Floats) -> NoReturn:
        raise DesignError("A curator adds noise to sums, so a single reward has no such variance.")
