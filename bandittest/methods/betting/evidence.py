"""The betting test's evidence, p-values and limits."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from bandittest.core.compiled import allocating_kernel, kernel
from bandittest.core.types import Floats
from bandittest.design.case import Case
from bandittest.design.hypothesis import Hypothesis
from bandittest.methods.analysis import Analysis, ArmMeans, Progress
from bandittest.methods.betting.arms import Arm
from bandittest.methods.betting.martingale import (
    ENOUGH_VARIED,
    Bets,
    Stake,
    evidence,
    place_bets,
    reach,
    stake,
)


def analyse(arms: Sequence[Arm], hypothesis: Hypothesis) -> Analysis:
    """Test each arm against the first; the statistic is the log of the evidence."""
    scale, control = hypothesis.scale, arms[0]
    bets = place_bets(scale, hypothesis.n and 2 * hypothesis.n / len(arms))
    below = np.array([log_evidence(bets, control, a, -hypothesis.margin, 0.0) for a in arms[1:]])
    above = np.array([log_evidence(bets, a, control, hypothesis.margin, 0.0) for a in arms[1:]])
    statistic, pvalue = verdict(hypothesis, below, above)

    assumes = (
        "each arm's mean stays the same over time; a row's arm may depend on earlier rows, but not "
        "on who the person is; any stopping time"
    )
    return Analysis(
        method="betting",
        title="Betting test",
        symbol="log evidence",
        estimate=np.array([arm.mean - control.mean for arm in arms[1:]]),
        statistic=statistic,
        pvalue=pvalue,
        limits=partial(_limits, bets, arms, hypothesis),
        assumes=assumes
        + ("" if scale.bounded else ". Without bounds= the guarantee is asymptotic"),
        means=partial(arm_means, arms, hypothesis),
        progress=progress(hypothesis, pvalue.shape),
    )


def remark_on(case: Case, arms: Sequence[Arm]) -> None:
    """Say why an interval is unbounded, if that is for want of varied rewards."""
    bets = place_bets(case.hypothesis.scale, None)
    case.note(
        not bets.bounded and any(math.isinf(stake(bets, arm, False).spread) for arm in arms),
        f"Without bounds=, an arm needs {ENOUGH_VARIED} rows that differ from its commonest value "
        "before an interval is finite.",
    )


def progress(hypothesis: Hypothesis, shape: tuple[int, ...]) -> Progress:
    """Return the progress of a test that never gives up or ends."""
    never, needed = np.zeros(shape, bool), -math.log(hypothesis.tail(1 - hypothesis.alpha))
    return Progress(never, never, partial(_boundaries, shape, needed))


def _boundaries(shape: tuple[int, ...], needed: float) -> tuple[Floats, Floats]:
    return np.full(shape, needed), np.full(shape, -np.inf)


def verdict(hypothesis: Hypothesis, below: Floats, above: Floats) -> tuple[Floats, Floats]:
    """Return the statistic and the p-value, from the log evidence on each side of the margin."""
    below, above = np.maximum(below, 0), np.maximum(above, 0)
    sides = {"less": below, "greater": above, "two-sided": np.maximum(below, above)}
    return sides[hypothesis.alternative], hypothesis.pvalue(np.exp(-below), np.exp(-above))


def arm_means(arms: Sequence[Arm], hypothesis: Hypothesis) -> ArmMeans:
    """Return each arm's mean with limits that hold under any rule and at any time."""
    bets = place_bets(hypothesis.scale, hypothesis.n and hypothesis.n / len(arms))
    return ArmMeans(np.array([arm.mean for arm in arms]), partial(_mean_limits, bets, arms))


@kernel
def log_evidence(bets: Bets, higher: Arm, lower: Arm, gap: float, needed: float) -> float:
    """Weigh the evidence that `higher` leads by more than `gap`; exact from `needed` upwards."""
    a, b = stake(bets, higher, False), stake(bets, lower, True)
    shortfall = _lead(bets, higher, lower) - gap
    return evidence(bets, a, b, shortfall, needed)[0] if shortfall > 0 else -math.inf


@kernel
def _lead(bets: Bets, higher: Arm, lower: Arm) -> float:
    """Return the difference in means as the stakes count it."""
    if bets.bounded:
        return min(max(higher.mean, 0.0), 1.0) - min(max(lower.mean, 0.0), 1.0)
    return higher.mean - lower.mean


@kernel
def least_gap(bets: Bets, higher: Arm, lower: Arm, needed: float) -> float:
    """Return the lower confidence limit for the mean of `higher` minus that of `lower`."""
    a, b = stake(bets, higher, False), stake(bets, lower, True)
    return _lead(bets, higher, lower) - reach(bets, a, b, needed)


def _limits(
    bets: Bets, arms: Sequence[Arm], hypothesis: Hypothesis, level: float
) -> tuple[Floats, Floats]:
    needed = -math.log(hypothesis.tail(level))
    low = [least_gap(bets, arm, arms[0], needed) for arm in arms[1:]]
    high = [-least_gap(bets, arms[0], arm, needed) for arm in arms[1:]]
    return np.array(low), np.array(high)


def _mean_limits(bets: Bets, arms: Sequence[Arm], level: float) -> tuple[Floats, Floats]:
    return own_limits(bets, [(stake(bets, a, False), stake(bets, a, True)) for a in arms], level)


def own_limits(
    bets: Bets, stakes: Sequence[tuple[Stake, Stake]], level: float
) -> tuple[Floats, Floats]:
    """Return two-sided limits for each arm's mean, from its stake and its mirrored one."""
    nobody = Stake(0 * bets.size, bets.size, 0.0, 0.0, 0.0, 0.0, 0.0)
    needed = math.log(2 / (1 - level))
    least = np.array([[x.mean - reach(bets, x, nobody, needed) for x in arm] for arm in stakes])
    return least[:, 0], 1 - least[:, 1]


class Watch(NamedTuple):
    """A hypothesis in the form that `rejects` takes."""

    bets: Bets
    margin: float
    needed: float
    below: bool
    above: bool


def watch_for(hypothesis: Hypothesis, arms: int = 2) -> Watch:
    """Prepare to watch an arm against the control, among so many `arms`."""
    needed = -math.log(hypothesis.tail(1 - hypothesis.alpha))
    sides = (hypothesis.alternative != "greater", hypothesis.alternative != "less")
    bets = place_bets(hypothesis.scale, hypothesis.n and 2 * hypothesis.n / arms)
    return Watch(bets, hypothesis.margin, needed, *sides)


@kernel
def rejects(watch: Watch, control: Arm, treated: Arm) -> bool:
    """Tell whether the test rejects now."""
    return _is_close(watch, control, treated) and _decides(watch, control, treated)


@kernel
def _is_close(watch: Watch, control: Arm, treated: Arm) -> bool:
    """Tell whether a z test at its most generous comes close; if not, `_decides` can be spared."""
    if min(control.rows, treated.rows) == 0:
        return False
    variance = min(control.squares / control.rows, treated.squares / treated.rows)
    excess = treated.mean - control.mean - watch.margin
    return excess**2 >= 2 * watch.needed * variance * (1 / control.rows + 1 / treated.rows)


@allocating_kernel
def _decides(watch: Watch, control: Arm, treated: Arm) -> bool:
    bets, margin, needed, below, above = watch
    if _lead(bets, treated, control) > margin:
        return above and log_evidence(bets, treated, control, margin, needed) >= needed
    return below and log_evidence(bets, control, treated, -margin, needed) >= needed
