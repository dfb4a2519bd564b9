"""What grouping a log's rows, into strata or into clusters, does to each contrast."""

from typing import NamedTuple

import numpy as np
from scipy import special

from bandittest.core.types import Bools, Floats, Ints
from bandittest.data.codes import cross
from bandittest.data.log import Log
from bandittest.data.units import linearised
from bandittest.design.case import Case

# A variance that is too small by this factor makes a 5% test reject 6.2% of the time.
INFLATED = 1.1
# A check whose remedy is right for a sound log too may go off by chance this often.
HINT = 0.005
# A difference within this part of the means may come from floating-point arithmetic alone.
ROUNDOFF = 1e-11


class Groups(NamedTuple):
    """Groups of one experiment's rows each, and their cells, which are their parts in each arm."""

    log: Log
    cell: Ints  # of each row
    group: Ints  # of each cell, rising
    arm: Ints  # of each cell

    @classmethod
    def of(cls, log: Log, codes: Ints) -> Groups:
        """Group each experiment's rows by codes from 0 up."""
        if log.experiments > 1:
            codes = cross(log.rows.owner, codes, int(codes.max()) + 1)[0]
        cell, pairs = cross(codes, log.arm, len(log.labels))
        group, arm = np.divmod(pairs, len(log.labels))
        return cls(log, cell, np.cumsum(np.diff(group, prepend=group[:1]) > 0), arm)

    @property
    def experiment(self) -> Ints:
        """Each group's experiment."""
        return self.log.arms.owner[self.arm[np.diff(self.group, prepend=-1) > 0]]

    def sums(self, values: Floats | None) -> Floats:
        """Add up `values` (1 if None) over the people in each cell."""
        return self.log.sums(values, self.cell, len(self.arm))

    def by_group(self, values: Floats | Bools) -> Floats:
        """Add up a value of each cell by group."""
        return np.bincount(self.group, values).astype(np.float64)

    def by_arm(self, values: Floats | Bools) -> Floats:
        """Add up a value of each cell by arm."""
        return np.bincount(self.arm, values, len(self.log.labels)).astype(np.float64)

    def by_experiment(self, values: Floats | Ints | Bools) -> Floats:
        """Add up a value of each group by experiment."""
        return np.bincount(self.experiment, values, self.log.experiments).astype(np.float64)

    def of_control(self, values: Floats) -> Floats:
        """Give each cell the value of its group's control, or 0."""
        starts = self.log.arms.spread(self.log.arms.starts)
        return self.by_group(values * (self.arm == starts[self.arm]))[self.group]

    def spanning(self) -> Bools:
        """Mark the groups that have rows in several arms."""
        return np.bincount(self.group) > 1

    def differences(self) -> tuple[Floats, Floats]:
        """Return each contrast within groups, as by Mantel and Haenszel, and its total weight."""
        rows, total = self.sums(None), self.sums(self.log.reward)
        rows_0, total_0 = self.of_control(rows), self.of_control(total)
        weight = self.by_arm(rows * rows_0 / (rows + rows_0))
        gap = self.by_arm((total * rows_0 - total_0 * rows) / (rows + rows_0))
        arm = self.log.pairs[1]
        return gap[arm] / np.where(weight > 0, weight, np.inf)[arm], weight[arm]


def design_effect(case: Case, groups: Groups) -> Floats:
    """Return the factor by which clusters multiply a contrast's variance (Kish, 1965).

    Each experiment gets its largest that is both clear and harmful, or else 0. Where there is
    one arm, it is that of its mean.
    """
    log, arms = case.log, case.arms
    lone = len(log.labels) == log.experiments
    pairs, contrasts = (log.arms.starts[None], log.arms) if lone else (log.pairs, log.contrasts)
    influence = (linearised(log).reward - arms.mean[log.arm]) / arms.rows[log.arm]
    total, squares, fourth = (groups.sums(influence**power) for power in (1, 2, 4))
    plain = groups.by_arm(squares)[pairs].sum(axis=0)
    plain[plain <= _roundoff(case, pairs) ** 2] = np.inf
    clustered = groups.by_arm(total**2)[pairs].sum(axis=0)
    # If rows are independent, the factor is about a chi-square over its degrees of freedom.
    products = groups.by_arm(squares**2 - fourth)[pairs].sum(axis=0)
    if not lone:
        clustered -= 2 * groups.by_arm(total * groups.of_control(total))[pairs[1]]
        products += 2 * groups.by_arm(squares * groups.of_control(squares))[pairs[1]]
    factor, df = clustered / plain, 1 / np.maximum(products / plain**2, 1e-12)
    level = HINT / contrasts.spread(contrasts.sizes)
    harmful = (factor > INFLATED) & (special.chdtrc(df, df * factor) < level)
    return contrasts.reduce(np.maximum, factor * harmful, 0.0)


def plain_stderr(case: Case) -> Floats:
    """Return the standard error of each difference of plain means, and at least its roundoff."""
    parts = case.arms.variance / np.maximum(case.arms.rows, 1)
    pairs = case.log.pairs
    return np.asarray(np.maximum(np.sqrt(parts[pairs].sum(axis=0)), _roundoff(case, pairs)))


def _roundoff(case: Case, pairs: Ints) -> Floats:
    return np.asarray(ROUNDOFF * abs(case.arms.mean)[pairs].sum(axis=0))
