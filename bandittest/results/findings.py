"""A method's answer on the scale of the true rewards, as tables."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from bandittest.checks.shares import by_period
from bandittest.core import checks
from bandittest.core.limits import MAX_ROWS
from bandittest.core.types import Floats, Ints
from bandittest.data.log import Log
from bandittest.data.order import even_stops
from bandittest.data.units import linearised
from bandittest.design.case import Case
from bandittest.design.options import Design
from bandittest.design.stopping import Final
from bandittest.errors import DesignError
from bandittest.methods.analysis import Analysis
from bandittest.methods.base import Method
from bandittest.methods.least_squares import least_squares
from bandittest.methods.missing import bounded
from bandittest.results.adjust import Adjustment, adjusted

type Decision = Literal["reject", "continue", "futility", "not rejected"]
DEFAULT_LOOKS = 100


@dataclass(frozen=True, eq=False)
class Findings:
    """An analysis of some experiments, and the method and the case that it came from."""

    method: Method
    case: Case
    analysis: Analysis

    @property
    def design(self) -> Design:
        """What was stated."""
        return self.case.design

    @property
    def log(self) -> Log:
        """The log as it was read."""
        return self.case.reported

    @property
    def unit(self) -> float:
        """The effect on the true rewards that is 1 in the analysis."""
        return self.case.hypothesis.unit

    @property
    def estimate(self) -> Floats:
        """Each arm's effect against its control."""
        return self.analysis.estimate * self.unit

    @cached_property
    def notes(self) -> list[tuple[str, ...]]:
        """What the checks and the method had to say of each experiment."""
        found, read = self.case.remarks.notes, self.log.names.notes
        return [(*found.get(number, ()), *read) for number in self.case.numbers.tolist()]

    @cached_property
    def variance_removed(self) -> Floats:
        """The share of the variance within each experiment's arms that covariates explain."""
        log = linearised(self.case.log)
        left = log.sums(least_squares(log).residual ** 2, log.rows.owner, log.experiments)
        total = log.arms.total(self.case.arms.squares)
        return np.asarray((total - left) / np.where(total > 0, total, np.inf)).clip(0)

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the rows unless a history or a plot reads them; first settle all else."""
        case, analysis = self.case, self.analysis
        if case.stopping.sequential or self.method.draws_rows or not len(self.log.arm):
            return vars(self)
        figures = {"variance_removed": self.variance_removed} if self.log.covariates else {}
        overall, means = (f and partial(_known, f()) for f in (analysis.overall, analysis.means))
        analysis = replace(analysis, overall=overall, means=means)
        return {"method": self.method, "case": case.without_rows(), "analysis": analysis, **figures}

    def interval(self, confidence_level: float | None = None) -> tuple[Floats, Floats]:
        """Return each contrast's limits, at the level 1 - alpha unless another is given."""
        level = 1 - self.design.alpha
        if confidence_level is not None:
            level = checks.real("confidence_level", confidence_level, 0, 1)
        low, high = self.analysis.limits(level)
        if not self.case.hypothesis.measure.relative:
            low, high = self._possible((low, high), -1)
        if not self.analysis.two_sided:
            low, high = self.case.hypothesis.open_side(low, high)
        return low * self.unit, high * self.unit

    def decisions(self, pvalue: Floats) -> Any:
        """Say what follows from each of these p-values, adjusted or not."""
        otherwise = np.full(pvalue.shape, "not rejected")
        if progress := self.analysis.progress:
            going = np.where(progress.futile, "futility", "continue")
            otherwise = np.where(progress.ended, otherwise, going)
        return np.where(pvalue <= self.design.alpha, "reject", otherwise)

    def final(self, contrast: int) -> Final:
        """Return the inference about a contrast that has stopped."""
        if self.analysis.final is None:
            limits = (limit.item(contrast) for limit in self.interval())
            return Final(self.analysis.pvalue.item(contrast), self.estimate.item(contrast), *limits)
        level = 1 - min(2 * self.design.alpha / self.case.hypothesis.sides, 0.5)
        pvalue, *effects = self.analysis.final(contrast, level)
        return Final(pvalue, *(effect * self.unit for effect in effects))

    def contrasts(self, adjust: Adjustment | None = None) -> pd.DataFrame:
        """Return the tidy table, with the columns for several arms if there is an `adjust`ment."""
        return self._table(self.case.arms.rows, self.log.contrasts.owner, adjust)

    def history(self, looks: int, adjust: Adjustment | None = None) -> pd.DataFrame:
        """Return one experiment's tidy rows and boundaries at each of up to so many `looks`."""
        log, looks = self.case.log, checks.whole("looks", looks, 1, MAX_ROWS)
        if self.case.stopping.sequential and not self.case.ordered.all():
            raise DesignError("The rows are not in order of arrival, so a history needs time=.")
        stops, analysis = self.method.history(self.case, even_stops(log, looks))
        analysis = bounded(self.case, analysis)
        assert analysis.progress
        rows = by_period(log, stops[None]).cumsum(axis=0).T
        then = replace(self, analysis=analysis)
        look = np.repeat(np.arange(len(stops)), len(log.labels) - 1)
        table = then._table(rows, look, adjust)
        time = rows.sum(axis=0).astype(np.int64) if log.time is None else log.time[stops - 1]
        table.insert(0, "time", pd.to_datetime(time[look], unit="s") if log.dated else time[look])
        table["efficacy"], table["futility"] = map(_by_look, analysis.progress.boundaries())
        if adjust is None:
            table["decision"] = _by_look(then.decisions(analysis.pvalue))
        shown = _by_look(rows[log.pairs].min(axis=0) > 0) & (look >= len(stops) - looks)
        return table.iloc[np.flatnonzero(shown)].reset_index(drop=True)

    def arms(self) -> pd.DataFrame:
        """Return each arm's rows, debiased sample mean and rows dropped."""
        log, (rows, mean, _, _) = self.log, self.case.arms
        mean = np.where(rows > 0, self.case.hypothesis.scale.true_mean(mean), np.nan)
        return pd.DataFrame(
            {"arm": log.labels, "rows": rows.astype(np.int64), "mean": mean, "dropped": log.dropped}
        )

    def arms_with_intervals(self) -> pd.DataFrame:
        """Return `arms` with the method's own estimate of each mean and two-sided limits."""
        assert self.analysis.means
        means = self.analysis.means()
        limits = self._possible(means.limits(1 - self.design.alpha), 0)
        mean, low, high = map(self.case.hypothesis.scale.true_mean, (means.mean, *limits))
        table = self.arms().assign(mean=mean, low=low, high=high)
        return table[["arm", "rows", "mean", "low", "high", "dropped"]]

    def _table(self, rows: Floats, family: Ints, adjust: Adjustment | None) -> pd.DataFrame:
        analysis, labels = self.analysis, pd.Series(self.log.labels).array
        control, arm = np.tile(self.log.pairs, len(family) // self.log.pairs.shape[1])
        limits, pvalue = self.interval(), _by_look(analysis.pvalue)
        table = {
            "arm": labels[arm],
            "control": labels[control],
            "estimate": _by_look(self.estimate),
            "low": _by_look(limits[0]),
            "high": _by_look(limits[1]),
            "statistic": _by_look(analysis.statistic),
            "pvalue": pvalue,
        }
        if adjust:
            table["pvalue_adjusted"] = pvalue = adjusted(pvalue, family, adjust)
        table["nobs"] = _by_look(rows[self.log.pairs].sum(axis=0)).astype(np.int64)
        table["method"] = analysis.method
        if adjust:
            together = limits if adjust == "none" else self._together(limits)
            table["low_adjusted"], table["high_adjusted"] = map(_by_look, together)
            table["decision"] = _by_look(self.decisions(pvalue.reshape(analysis.pvalue.T.shape).T))
        return pd.DataFrame(table)

    def _together(self, alone: tuple[Floats, Floats]) -> Floats:
        """Return Bonferroni's limits, which hold for all of an experiment's contrasts at once."""
        limits, sizes = np.array(alone), self.log.contrasts.spread(self.log.contrasts.sizes)
        for size in np.unique(sizes[sizes > 1]).tolist():
            wider = np.array(self.interval(1 - self.design.alpha / size))
            limits[:, sizes == size] = wider[:, sizes == size]
        return limits

    def _possible(self, limits: tuple[Floats, Floats], least: float) -> tuple[Floats, Floats]:
        """Cut finite limits to what the bounds allow, unless noise can carry estimates past."""
        if self.design.mechanism or not self.case.hypothesis.scale.bounded:
            return limits
        low, high = limits
        return (
            np.where(np.isfinite(low) & (low < least) & (least < high), least, low),
            np.where(np.isfinite(high) & (low < 1) & (high > 1), 1, high),
        )


def _known(value: Any) -> Any:
    return value


def _by_look(values: Any) -> Any:
    """List a history's values look by look."""
    return values.T.ravel()
