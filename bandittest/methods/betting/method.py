"""The betting test as a method: its analysis, history, power and live monitor."""

import functools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bandittest.checks.drift import steady_means
from bandittest.checks.forms import true_rows
from bandittest.core.types import Floats, Ints, Label
from bandittest.data.aggregates import by_arm
from bandittest.data.spans import Spans
from bandittest.design.case import Case
from bandittest.design.hypothesis import Hypothesis
from bandittest.design.looks import Looks
from bandittest.design.options import Design
from bandittest.design.stopping import StoppingRule
from bandittest.errors import DesignError
from bandittest.methods.analysis import Analysis, Limits
from bandittest.methods.base import LOOKS, RULE, Look, Method, Power, Scenario
from bandittest.methods.betting import evidence
from bandittest.methods.betting.arms import EMPTY, Arm, arms_of, join, single
from bandittest.methods.brownian import LOOK_GROWTH, STEPS, fixed_noise


class BettingMonitor(NamedTuple):
    """As in `fit`, rewards without bounds count as binary for as long as all are 0 or 1.

    `tests` has the hypothesis and its watch for any rewards, and then for such binary ones.
    """

    tests: tuple[tuple[Hypothesis, evidence.Watch], ...]
    arms: tuple[Arm, ...]
    binary: bool = True

    @property
    def memory(self) -> Any:
        """All but the tests."""
        return self[1:]

    def recall(self, memory: Any) -> BettingMonitor:
        """Return the monitor with this `memory`."""
        return BettingMonitor(self.tests, tuple(Arm(*arm) for arm in memory[0]), memory[1])

    def after(self, arm: int, report: float, chance: float, stratum: str) -> BettingMonitor:
        """Return the monitor after one more row."""
        arms = (*self.arms[:arm], join(self.arms[arm], single(report)), *self.arms[arm + 1 :])
        return BettingMonitor(self.tests, arms, self.binary and report in (0, 1))

    def look(self) -> Look | None:
        """Return the p-values if one is low enough. This is Python, so no step waits for numba."""
        (hypothesis, watch), (control, *others) = self.tests[-1 if self.binary else 0], self.arms
        if any(evidence.rejects(watch, control, arm) for arm in others) and all(
            arm.rows for arm in others
        ):
            return Look(evidence.analyse(self.arms, hypothesis).pvalue, np.zeros(len(others), bool))
        return None


class Betting(Method):
    """Exact at any size and any look, as long as each arm's mean stays the same."""

    name = "betting"
    pins = ("betting",)
    accepts = frozenset({LOOKS, RULE})
    limitation = "The betting test is exact only for independent rows with steady means."
    checks = (true_rows, steady_means)
    looks = Looks("any")
    stacks = False

    def stopping(self, design: Design) -> StoppingRule:
        """Refuse any looks but "any", which its wealth pays for."""
        if design.looks not in (None, self.looks):
            raise DesignError(
                "The betting test holds at any look, and has no named looks or futility. Drop "
                "looks=, or drop method=."
            )
        return super().stopping(design)

    def boundaries(self, design: Design) -> dict[str, Floats]:
        """Refuse, as the statistic is no z."""
        needed = -math.log(design.hypothesis(design.scale(False)).tail(1 - design.alpha))
        raise DesignError(
            f"The betting test has no table of boundaries: it rejects whenever its log evidence "
            f"reaches {needed:.4g}."
        )

    def analyse(self, case: Case) -> Analysis:
        """Test each arm against the control."""
        arms = arms_of(case.log, case.arms, not case.hypothesis.scale.bounded)
        evidence.remark_on(case, arms)
        return evidence.analyse(arms, case.hypothesis)

    def history(self, case: Case, stops: Ints) -> tuple[Ints, Analysis]:
        """Analyse the log as it stood at `stops`."""
        log, scale, spans = case.log, case.hypothesis.scale, Spans(np.append(0, stops))
        arms, looks = [EMPTY] * len(log.labels), []
        for look, size in enumerate(spans.sizes):
            part = log.take(spans.at(look), Spans(np.array([0, size])))
            arms = list(
                map(
                    join,
                    arms,
                    arms_of(part, by_arm(part, scale.binary), not scale.bounded),
                    strict=True,
                )
            )
            looks.append(evidence.analyse(arms, case.hypothesis))
        return stops, over_looks(looks, case.hypothesis)

    def power(self, scenario: Scenario, n: float) -> Power:
        """Let a normal random walk meet the test's own limits, taken at the expected sums."""
        hypothesis, means, variance = scenario.hypothesis, scenario.means, scenario.variances
        shares = scenario.shares
        watch = evidence.watch_for(replace(hypothesis, n=hypothesis.n and round(n)))
        falls = watch.below and (not watch.above or scenario.excess < 0)
        low, high = (1, 0) if falls else (0, 1)
        lead, spread = means[high] - means[low], np.sum(variance / shares)

        def radius(rows: float) -> float:
            arms = [
                Arm(r, m, r * v) for r, m, v in zip(rows * shares, means, variance, strict=True)
            ]
            found = lead - evidence.least_gap(watch.bets, arms[high], arms[low], watch.needed)
            # With few rows the bounds cut the interval short, but would hold the walk in too.
            return min(max(found, math.sqrt(2 * watch.needed * spread / rows)), 1e99)

        rows, walks = _walks()
        rows, knots = n * rows, n * np.geomspace(rows[0], 1, 16)
        radii = np.exp(np.interp(np.log(rows), np.log(knots), np.log(list(map(radius, knots)))))
        excess = scenario.excess if high else -scenario.excess
        crossed = walks > ((radii - excess) / math.sqrt(spread / n))[:, None]
        stopped = crossed.any(axis=0)
        size = np.where(stopped, rows[crossed.argmax(axis=0)], n).mean()
        reliable = scenario.is_ample(n, 1000, 50) and (
            n >= 50_000 or n * variance.min() >= 100 or not hypothesis.scale.bounded
        )
        method = "simulation of the large-sample limit"
        return Power(stopped.mean(), size, scenario.share, method, bool(reliable))

    def monitor(self, design: Design, arms: Sequence[Label], level: float) -> BettingMonitor:
        """Return what stops a live trial early."""
        scales, tests = [design.scale(binary=False)], []
        if not scales[0].bounded and abs(design.margin) < 1:
            scales.append(design.scale(binary=True))
        for hypothesis in map(design.hypothesis, scales):
            watch = evidence.watch_for(replace(hypothesis, alpha=level), len(arms))
            tests.append((hypothesis, watch))
        return BettingMonitor(tuple(tests), (EMPTY,) * len(arms))


def over_looks(looks: list[Analysis], hypothesis: Hypothesis) -> Analysis:
    """Join the analyses at several looks into a history."""
    columns = {
        name: np.transpose([getattr(look, name) for look in looks])
        for name in ("estimate", "statistic", "pvalue")
    }
    limits = functools.partial(_at_each_look, [look.limits for look in looks])
    progress = evidence.progress(hypothesis, columns["pvalue"].shape)
    return replace(looks[-1], **columns, limits=limits, progress=progress)  # type: ignore[arg-type]


def _at_each_look(limits: list[Limits], level: float) -> tuple[Floats, Floats]:
    low, high = np.transpose([look(level) for look in limits], (1, 2, 0))
    return low, high


@functools.cache
def _walks() -> tuple[Floats, Floats]:
    """Return the looks as shares of n, and the running means of standard Brownian motions."""
    time = LOOK_GROWTH ** np.arange(1.0 - STEPS, 1)
    steps = np.sqrt(np.diff(time, prepend=0))[:, None] * fixed_noise()
    return time, steps.cumsum(axis=0) / time[:, None]
