"""Looks named beforehand, with error spending."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
from scipy import special

from bandittest.core.checks import real
from bandittest.core.types import Bools, Floats, Ints
from bandittest.design.looks import Looks
from bandittest.design.stopping.base import Operating, StoppingRule
from bandittest.design.stopping.continuation import Course, futility_bounds, upper_tail
from bandittest.design.stopping.efficacy import efficacy_bounds, repeated_pvalue, resolution
from bandittest.design.stopping.roots import probit, rising_root
from bandittest.design.stopping.spending_functions import SpendingFunction
from bandittest.errors import DesignError

# Tests are integrated in blocks whose kernels hold about this many numbers.
_BLOCK = 500_000


class Final(NamedTuple):
    """Inference after stopping, with the effect in units of the last look's standard error."""

    pvalue: float
    estimate: float
    low: float
    high: float


@dataclass(frozen=True)
class Spending(StoppingRule):
    """Spends alpha as the observed information grows (Lan and DeMets, 1983).

    A look spends nothing, and so cannot stop the trial, if its clock has not risen or if an
    earlier look reached n.
    """

    looks: Looks

    named: ClassVar[bool] = True

    @staticmethod
    def serves(looks: Looks | None, n: int | None) -> bool:
        """Serve named looks."""
        return looks is not None and looks.at != "any"

    def describe(self) -> str:
        """Return a phrase for a summary."""
        count = len(self.marks())
        phrase = f"{count} look{'s' * (count > 1)} with {self._alpha_spending} spending"
        if self._beta_spending:
            phrase += f" and non-binding {self._beta_spending} futility"
        return phrase

    def marks(self) -> tuple[float, ...]:
        """Return the fractions of n at which a look is due."""
        return tuple(map(float, self.looks.at))

    def last_critical(self, n: float) -> float:
        """Return the critical value at the last planned look."""
        return float(self._planned_efficacy[0, -1])

    def futility(self, clock: Floats) -> Floats:
        """Return the bound that spends beta, at the observed looks, under the planned effect."""
        if not self._beta_spending:
            return super().futility(clock)
        return self._current(clock, self._futility, -np.inf)

    def boundaries(self) -> dict[str, Floats]:
        """Return a row for each planned look."""
        times = np.array(self.marks())
        spent = self._alpha_spending.log_spent(times, math.log(self.alpha / self.sides))
        return self._table(
            times, self._planned_efficacy[0], self._planned_futility[0], self.sides * np.exp(spent)
        )

    def operating(self, drift: float, n: float) -> Operating:
        """Return the power and the mean size with the looks as planned; `n` changes neither."""
        upper, lower, futile = self._course.exits(drift)
        saved = (upper + lower + futile) @ (1 - self._planned_times[0])
        return Operating(min(float((upper + lower).sum()), 1.0), float(1 - saved))

    @property
    def inflation(self) -> float:
        """The planned size over that of a fixed test with the same power."""
        return (self._drift / self._fixed_drift) ** 2

    def final(self, z: float, clock: Floats, level: float) -> Final:
        """Return the stagewise inference (Tsiatis, Rosner and Mehta, 1984) for one stopped trial.

        `z` is signed, and `clock` is the trial's one row. The estimate is median-unbiased, and
        the interval is two-sided at the confidence `level`. Futility is ignored.
        """
        tail = (1 - real("level", level, 0, 1)) / 2
        if self.sides == 2 and z < 0:
            pvalue, estimate, low, high = self.final(-z, clock, level)
            return Final(pvalue, -estimate, -high, -low)
        seen = np.reshape(clock, (1, -1)) / self._size
        if not seen[0, -1] > 0:
            return Final(1.0, z, -math.inf, math.inf)
        earlier = seen[:, :-1][_spends(seen)[:, :-1]]
        times = np.append(earlier, max(seen[0, -1], earlier.max(initial=0)))[None]
        bounds = self._efficacy(times, self.alpha)
        bounds[0, -1] = z

        def as_extreme(means: Floats) -> Floats:
            each_times, each_bounds = np.broadcast_arrays(times, bounds, means)[:2]
            return upper_tail(each_times, each_bounds, self.sides, means / times[0, -1] ** 0.5)

        targets = special.ndtri([[0.5], [tail], [1 - tail]])
        # The chance rises where the mean of Z first reaches one of the bounds.
        start = (bounds * np.sqrt(times[0, -1] / times)).min() + targets
        means = rising_root(lambda mean: probit(as_extreme(mean)) - targets, start, -np.inf, np.inf)
        pvalue = min(self.sides * as_extreme(np.zeros((1, 1))).item(), 1.0)
        return Final(pvalue, *means[:, 0].tolist())

    def _pvalue(self, z: Floats, clock: Floats) -> Floats:
        p, z = np.ones(len(z)), np.fmax(z, -np.inf)
        for tests, times in _blocks(clock / self._size):
            p[tests] = repeated_pvalue(z[tests], times, self._alpha_spending, self.sides)
        return p

    def _critical(self, clock: Floats, alpha: float) -> Floats:
        return self._current(clock, lambda times: self._efficacy(times, alpha), np.inf)

    def _current(self, clock: Floats, bounds: Callable[[Floats], Floats], idle: float) -> Floats:
        """Return the current look's bound, or `idle` where it spends nothing."""
        distinct, copies = _distinct(clock / self._size)
        current = np.full(len(distinct), idle)
        for tests, times in _blocks(distinct):
            current[tests] = bounds(times)[:, -1]
        return current[copies]

    def _efficacy(self, times: Floats, alpha: float) -> Floats:
        deviate = -special.ndtri(alpha / self.sides)
        return efficacy_bounds(times, deviate, self._alpha_spending, self.sides)

    def _futility(self, times: Floats) -> Floats:
        return self._spend_beta(times, self._efficacy(times, self.alpha), self._drift)[0]

    def _spend_beta(
        self, times: Floats, efficacy: Floats, drift: Floats | float
    ) -> tuple[Floats, Floats]:
        assert self._beta_spending
        spent = np.exp(self._beta_spending.log_spent(times, math.log1p(-self.looks.power)))
        return futility_bounds(times, efficacy, spent, self.sides, drift)

    @property
    def _alpha_spending(self) -> SpendingFunction:
        return SpendingFunction(self.looks.spending, self.looks.gamma)

    @property
    def _beta_spending(self) -> SpendingFunction | None:
        name = self.looks.futility
        return SpendingFunction(name, self.looks.futility_gamma) if isinstance(name, str) else None

    @cached_property
    def _planned_times(self) -> Floats:
        return np.array([self.marks()])

    @cached_property
    def _planned_efficacy(self) -> Floats:
        return self._efficacy(self._planned_times, self.alpha)

    @cached_property
    def _planned_futility(self) -> Floats:
        if not self._beta_spending:
            return np.full_like(self._planned_times, -np.inf)
        return self._spend_beta(self._planned_times, self._planned_efficacy, self._drift)[0]

    @cached_property
    def _course(self) -> Course:
        return Course.through(
            self._planned_times, self._planned_efficacy, self._planned_futility, self.sides
        )

    @property
    def _fixed_drift(self) -> float:
        if self.looks.power <= self.alpha:
            raise DesignError(
                f"power must be above alpha, {self.alpha:g}, not {self.looks.power:g}."
            )
        return float(special.ndtri(self.looks.power) - special.ndtri(self.alpha / self.sides))

    @cached_property
    def _drift(self) -> float:
        """The mean of Z at n that gives the planned power, on the side of the effect."""

        def miss(drift: Floats) -> Floats:
            if self._beta_spending:
                _, power = self._spend_beta(self._planned_times, self._planned_efficacy, drift)
            else:
                power = self._course.exits(drift.item()).upper.sum(keepdims=True)
            return probit(power) - float(special.ndtri(self.looks.power))

        least = self._fixed_drift
        return rising_root(miss, np.full((1, 1), 1.04 * least), least, np.inf).item()


def _spends(times: Floats) -> Bools:
    """Tell which looks pass all earlier ones, none of which had ended the plan."""
    reached = np.fmax.accumulate(np.hstack([np.zeros((len(times), 1)), times[:, :-1]]), axis=1)
    return np.asarray((times > reached) & (reached < 1))


def _blocks(times: Floats) -> Iterator[tuple[Ints, Floats]]:
    """Yield tests whose current look spends, and the times of their looks that do.

    The tests of a block need the same nodes, so that none changes another's answer or cost.
    """
    spends = _spends(times)
    counts = spends.sum(axis=1) * spends[:, -1]
    for looks in np.unique(counts[counts > 0]):
        tests = np.flatnonzero(counts == looks)
        kept = times[tests][spends[tests]].reshape(-1, looks)
        needs = resolution(kept)
        for nodes in np.unique(needs):
            alike = np.flatnonzero(needs == nodes)
            parts = min(len(alike), 1 + len(alike) * looks * nodes**2 // _BLOCK)
            for block in np.array_split(alike, parts):
                yield tests[block], kept[block]


def _distinct(times: Floats) -> tuple[Floats, Ints]:
    """Return the distinct rows, and each row's place among them."""
    # As bytes, rows sort quickly and NaN equals itself.
    keys = np.ascontiguousarray(times).view(f"V{times.itemsize * times.shape[1]}")[:, 0]
    _, first, copies = np.unique(keys, return_index=True, return_inverse=True)
    return times[first], copies
