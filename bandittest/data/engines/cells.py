"""An engine's reply, and the weighted lines that stand for its rows."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bandittest.core.types import Bools, Floats, Ints
from bandittest.data.engines import points
from bandittest.data.engines.plan import Plan
from bandittest.data.engines.sums import ORDINARY


class Lines(NamedTuple):
    """Each line's cell, its values of some variables, and the rows that it stands for.

    A line is `real` if some row has its outcome, and is otherwise made up to match moments.
    """

    cell: Ints
    values: Floats
    weight: Floats
    real: Bools


@dataclass(frozen=True, eq=False)
class Cells:
    """A row for each cell, under the plan's labels."""

    plan: Plan
    frame: pd.DataFrame

    def key(self, name: str) -> pd.Series[Any]:
        """Return a key's values."""
        return self.frame[self.plan.label("key", name)]

    @property
    def rows(self) -> Floats:
        """Each cell's number of rows."""
        return self._arrays["rows"]

    def ordinary(self, name: str) -> Bools:
        """Tell where a variable was added up, rather than kept as a key."""
        return np.asarray(self._numbers("key", name) == ORDINARY)

    def extremes(self, name: str) -> tuple[Floats, Floats]:
        """Return a variable's least and greatest value; NaN where it is missing."""
        low, high = (self._numbers(what, name) for what in ("min", "max"))
        ordinary, value = self.ordinary(name), self._numbers("key", name)
        return np.where(ordinary, low, value), np.where(ordinary, high, value)

    def varies(self, name: str) -> Bools:
        """Tell where a variable has more than one value."""
        return np.asarray(np.less(*self.extremes(name)))

    def power(self, *names: str) -> Floats:
        """Return the mean product of variables about their centres; 0 unless they all vary."""
        varied = np.logical_and.reduce([self.varies(name) for name in set(names)])
        return np.where(varied, self._numbers("sum", *names) / self.rows, 0.0)

    def mean(self, name: str) -> Floats:
        """Return a variable's mean."""
        mean = self.power(name) + self.plan.variables[name].centre
        return np.asarray(mean.clip(*self.extremes(name)))

    def squares(self, name: str) -> Floats:
        """Return a variable's sum of squares about its mean."""
        return np.asarray(self.rows * (self.power(name, name) - self.power(name) ** 2).clip(0))

    def lines(self, block: tuple[str, ...]) -> Lines:
        """Return lines with each cell's rows, moments and extremes of one block's variables."""
        rows, varied = self.rows, np.zeros(len(self.frame), bool)
        means = np.zeros((len(rows), len(block)))
        for i, name in enumerate(block):
            varied, means[:, i] = varied | self.varies(name), self.mean(name)
        alike, varied_cells = np.flatnonzero(~varied), np.flatnonzero(varied)
        parts = [Lines(alike, means[alike], rows[alike], np.ones(len(alike), bool))]
        if varied.any():
            some = Cells(self.plan, self.frame[varied])
            values, weight = some._points(block, rows.sum())
            ends = some._ends(block, means[varied])
            values = np.hstack([ends, values])
            weight = np.hstack([np.zeros(ends.shape[:2]), weight])
            spread = np.any([some.varies(name) for name in block[len(self.plan.covariates) :]], 0)
            spread = np.broadcast_to(spread, len(weight))[:, None]
            end = np.arange(weight.shape[1]) < ends.shape[1]
            at = np.nonzero((end & spread) | (weight > 0))
            parts.append(Lines(varied_cells[at[0]], values[at], weight[at], (end | ~spread)[at]))
        lines = Lines(*map(np.concatenate, zip(*parts, strict=True)))
        order = np.argsort(lines.cell, kind="stable")
        return Lines._make(column[order] for column in lines)

    def _points(self, block: tuple[str, ...], total: float) -> points.Points:
        powers = (
            np.stack(
                [self.power(*names) for names in itertools.product(block, repeat=degree)], axis=1
            ).reshape(-1, *[len(block)] * degree)
            for degree in (1, 2, 3)
        )
        centres = np.array([self.plan.variables[name].centre for name in block])
        values, weights = points.shifted(points.matching(*powers), centres)
        for i, name in enumerate(block):
            # A lone variable leaves its range only by rounding, and so does one that is constant.
            own = ~self.varies(name) | (len(block) == 1)
            values[own, :, i] = values[own, :, i].clip(*(x[own, None] for x in self.extremes(name)))
        return points.Points(values, points.as_counts(weights, self.rows, total))

    def _ends(self, block: tuple[str, ...], means: Floats) -> Floats:
        """Return lines, of no weight, that show the checks each outcome's extremes."""
        own = range(len(self.plan.covariates), len(block))
        ends = np.repeat(means[:, None], 2 * len(own), axis=1)
        for place, i in enumerate(own):
            low, high = self.extremes(block[i])
            # Methods take their sums about the first line, so the nearer extreme leads.
            nearer = means[:, i] - low <= high - means[:, i]
            ends[:, 2 * place : 2 * place + 2, i] = np.where(nearer, [low, high], [high, low]).T
        return ends

    def _numbers(self, what: str, *names: str) -> Floats:
        return self._arrays[self.plan.label(what, *names)]

    @cached_property
    def _arrays(self) -> dict[str, Floats]:
        keys = [self.plan.label("key", name) for name in self.plan.keys]
        numbers = self.frame.drop(columns=keys).items()
        return {str(label): x.to_numpy(np.float64, na_value=np.nan) for label, x in numbers}
