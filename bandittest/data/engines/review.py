"""Whether an engine's cells can give the answer that the rows would."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bandittest.core.types import Bools, Floats, Ints
from bandittest.data.codes import encode
from bandittest.data.engines.cells import Cells
from bandittest.data.engines.needs import EveryRow, Needs
from bandittest.data.engines.plan import Plan
from bandittest.data.formula import Formula, Outcome
from bandittest.data.labels import same_label
from bandittest.data.missing import CODES
from bandittest.data.reading import Reading, listed

# Matched moments give a standard error that is off HC2's by less than the greatest leverage.
MAX_LEVERAGE = 1e-3
# In an experiment with fewer rows, many would be over that leverage.
LEAST_ADJUSTED = 20_000
# With fewer rows, their order can decide when a sequential test starts.
LEAST_SEQUENTIAL = 200
# Powers about a centre that makes the squares this much larger have lost too many digits.
MAX_CANCELLATION = 1e4
# Fewer hours than these would hide a change in the shares.
LEAST_HOURS = 16
# A sum of squares that is this near to its limit is of the two extremes alone.
_TWO_VALUES = 1 - 1e-9


class Review:
    """The cells of a log, with each one's experiment and whether one outcome will use its rows."""

    def __init__(
        self, cells: Cells, formula: Formula, outcome: Outcome, by: Sequence[str], reading: Reading
    ) -> None:
        self._cells, self._formula, self._by, self._reading = cells, formula, by, reading
        self._experiment = self._numbered(by)
        own = formula.sources(outcome.code).values()
        self._outcomes = [name for name in own if name in cells.plan.variables]
        left = formula.sources(" ".join(other.code for other in formula.outcomes)).values()
        named = {*cells.plan.columns} - {*cells.plan.watched, *left, formula.segment} | {*own}
        self._used = np.logical_and.reduce([cells.key(name).notna() for name in named if name])
        if formula.arm and reading.arms:
            codes, labels = encode(cells.key(formula.arm))
            wanted = np.any([same_label(arm, labels) for arm in listed(reading.arms)], 0)
            self._used &= np.append(wanted, False)[codes]
        self._rows = self._total(cells.rows)

    def check(self, needs: Needs) -> None:
        """Raise `EveryRow` if the method would read the rows in their order."""
        cells, reading, present = self._cells, self._reading, self._rows > 0
        if needs.varied and (self._rows[present] < LEAST_SEQUENTIAL).any():
            raise EveryRow(f"an experiment has fewer than {LEAST_SEQUENTIAL} rows")
        if needs.period_rows and reading.time:
            units = self._distinct(reading.cluster) if reading.cluster else self._rows
            # Twice as many, for rows that the reader may yet find to be missing.
            if (units < 2 * needs.period_rows * self._distinct(reading.time)).any():
                raise EveryRow(f"too few of them share each value of {reading.time!r}")
        for name in cells.plan.hourly:
            if cells.key(name).nunique() < LEAST_HOURS:
                raise EveryRow(f"{name!r} spans too few hours to be checked by the hour")
        for name in self._outcomes if reading.na_values is None else ():
            if -np.fmin.reduce(cells.extremes(name)[0]) in CODES:
                raise EveryRow(f"{name!r} may hold a code for no answer")

    def refined(self, needs: Needs, plan: Plan) -> Plan:
        """Make keys, in the `plan`, of the values that moments would not do for."""
        doubtful = np.zeros(len(self._rows), bool)
        for name in (*plan.covariates, *self._outcomes):
            doubtful |= self._imprecise(name)
        for name in self._outcomes if self._by else ():
            doubtful |= self._few_values(name, needs.varied)
        if needs.leverage and plan.covariates:
            doubtful |= self._rows < LEAST_ADJUSTED
        doubtful &= self._rows > 0
        if doubtful.any() and not self._by:
            raise EveryRow("their sums of powers would not be exact enough")
        variables, whole = dict(plan.variables), dict(plan.whole)
        for name in plan.covariates if needs.leverage else ():
            if limits := self._usual_range(name, ~doubtful & (self._rows > 0)):
                low, high = (
                    max(limits[0], variables[name].low),
                    min(limits[1], variables[name].high),
                )
                variables[name] = variables[name]._replace(low=low, high=high)
        chosen = doubtful[self._experiment] & self._used
        for name in self._by if chosen.any() else ():
            if (values := self._cells.key(name)[chosen]).isna().any():
                raise EveryRow(f"those without {name!r} are too few to aggregate")
            whole[name] = list(dict.fromkeys([*whole.get(name, ()), *values.unique().tolist()]))
        return replace(plan, variables=variables, whole=whole)

    def _imprecise(self, name: str) -> Bools:
        cells, arm = self._cells, self._numbered([*self._by, *filter(None, [self._formula.arm])])
        raw = self._total(cells.rows * cells.power(name, name))
        return ~(raw <= MAX_CANCELLATION * self._spread(name, arm)[1])

    def _few_values(self, name: str, varied: int) -> Bools:
        """Tell where an outcome may be of yes and no, or have too few unusual values to start."""
        cells, varies = self._cells, self._cells.varies(name)
        (low, high), mean, squares = cells.extremes(name), cells.mean(name), cells.squares(name)
        inner = squares < _TWO_VALUES * cells.rows * (mean - low) * (high - mean)
        # No row adds more than the square of its cell's range.
        unusual = self._total(squares / np.where(varies, high - low, 1) ** 2)
        few = (self._total(inner) == 0) | (unusual < 2 * varied)
        return np.asarray(few & (self._total(varies) > 0))

    def _usual_range(self, name: str, chosen: Bools) -> tuple[float, float] | None:
        """Return the values of little leverage in all chosen experiments, if any lie beyond."""
        cells, own = self._cells, self._experiment
        mean, squares = self._spread(name, own)
        reach = np.sqrt(squares * MAX_LEVERAGE / len(cells.plan.covariates))
        (low, high), least, most = cells.extremes(name), mean - reach, mean + reach
        beyond = cells.varies(name) & chosen[own] & ((low < least[own]) | (high > most[own]))
        return (least[chosen].max().item(), most[chosen].min().item()) if beyond.any() else None

    def _spread(self, name: str, group: Ints) -> tuple[Floats, Floats]:
        """Return each group's mean, and each experiment's sum of squares about those."""
        cells = self._cells
        rows = cells.rows * (self._used & cells.ordinary(name))
        means = np.where(rows > 0, cells.mean(name), 0)
        mean = np.bincount(group, rows * means) / np.maximum(np.bincount(group, rows), 1)
        return mean, self._total(cells.squares(name) + rows * (means - mean[group]) ** 2)

    def _total(self, values: Any) -> Floats:
        return np.bincount(self._experiment, np.where(self._used, values, 0)).astype(np.float64)

    def _distinct(self, name: str) -> Floats:
        """Count each experiment's values of a key."""
        pairs = pd.Series(np.where(self._used, self._numbered([*self._by, name]), -1))
        return self._total(~pairs.duplicated().to_numpy())

    def _numbered(self, names: Sequence[str]) -> Ints:
        if not names:
            return np.zeros(len(self._cells.frame), np.intp)
        keys = [self._cells.key(name) for name in names]
        return np.asarray(self._cells.frame.groupby(keys, dropna=False, observed=True).ngroup())
