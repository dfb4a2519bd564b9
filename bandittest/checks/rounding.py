"""Whether logged probabilities were rounded too far to weigh by."""

import numpy as np
from scipy import special

from bandittest.checks.drift import HARMLESS
from bandittest.checks.groups import HINT, Groups
from bandittest.core.types import Bools, Ints
from bandittest.data.log import Log
from bandittest.design.case import Case

# Probabilities that take this many of the eleven values with one decimal were rounded to them.
MOST_TENTHS = 7
SLACK = 1e-4  # of a whole percentage, for numbers that were stored in single precision


def exact_propensities(case: Case) -> None:
    """Refuse probabilities of one or two decimals whose rounding can have moved the answer."""
    log = case.units.log
    assert log.propensity is not None
    last = log.propensity[-100:]
    if log.experiments == 1 and abs(100 * last - np.rint(100 * last)).max() > SLACK:
        return
    percent = np.rint(100 * log.propensity).astype(np.int64).clip(1)
    short = log.rows.total(abs(100 * log.propensity - percent) > SLACK) == 0
    if not short.any():
        return
    levels = Groups.of(log, percent)
    tenths = log.rows.total(percent % 10 > 0) == 0
    filled = tenths & (np.bincount(levels.experiment) >= MOST_TENTHS)
    case.refuse(
        filled | (short & _biased(log, percent)),
        f"Column {log.names.propensity!r} is rounded too far: the true probabilities behind it "
        "could give another answer. Give them with three significant digits or, if they were "
        "fixed within batches or segments, name those with '| batch' in place of propensity=.",
    )


def _biased(log: Log, percent: Ints) -> Bools:
    """Tell where arms are over-weighted at just those probabilities whose rewards are high."""
    two = log.arms.sizes == 2
    if not two.any():
        return np.asarray(two)
    treated = log.arm > log.rows.spread(log.arms.starts)
    share = np.where(treated, percent, 100 - percent)
    levels = Groups.of(log, share)
    level, rows = levels.group[levels.cell], levels.sums(None)
    # A level's baseline is the mean of its arms' means, which no effect can move.
    means = levels.by_group(levels.sums(log.reward) / rows) / np.bincount(levels.group)
    baseline = means[level] - log.rows.spread(log.rows.total(means[level]) / log.rows.sizes)
    weight = np.where(treated, 100, -100) / percent
    bias = log.rows.total(weight * baseline)
    noise = log.rows.total(baseline**2 * 1e4 / np.maximum(share * (100 - share), 99))
    variance = log.rows.total((weight * (log.reward - means[level] + baseline)) ** 2)
    clear = bias**2 > special.chdtri(1, HINT) * noise
    return np.asarray(two & clear & (bias**2 > HARMLESS**2 * variance))
