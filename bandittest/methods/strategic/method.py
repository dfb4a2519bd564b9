"""The strategic test as a method: its analysis, its power and its strategy."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bandittest.checks.arms import two_arms
from bandittest.checks.drift import faked_effects
from bandittest.checks.order import one_row_each
from bandittest.checks.size import planned_size
from bandittest.core.scale import Scale
from bandittest.core.types import Floats, Label
from bandittest.design.case import Case
from bandittest.design.options import Design
from bandittest.distribution.centred import critical_value, tail
from bandittest.errors import DesignError
from bandittest.methods.analysis import Analysis
from bandittest.methods.base import RULE, TOTAL, Method, Power, Scenario
from bandittest.methods.betting import evidence
from bandittest.methods.betting.arms import arms_of
from bandittest.methods.brownian import PATHS, STEPS, fixed_noise
from bandittest.methods.strategic import statistic
from bandittest.policies.assigner import Assigner, follow


class Strategic(Method):
    """Tests both arms' means at once, and steers a live trial to the one that breaks the null."""

    name = "strategic"
    accepts = frozenset({TOTAL, RULE})
    limitation = (
        "The strategic statistic is scaled to the last row, and its law holds only there, for "
        "single rows as they were reported."
    )
    checks = (two_arms, planned_size, one_row_each)
    stacks = False
    idle_arm = True
    draws_rows = True

    def serves(self, design: Design, features: list[str]) -> bool:
        """Serve a design with a total."""
        return TOTAL in features

    def boundaries(self, design: Design) -> dict[str, Floats]:
        """Refuse, as the statistic is no z."""
        raise DesignError(
            "The strategic test has one look, and its critical value depends on the log."
        )

    def analyse(self, case: Case) -> Analysis:
        """Walk through the log, and add the betting interval for the gap."""
        log, hypothesis = case.log, case.hypothesis
        null, arms = statistic.null_of(case.design, len(log.arm)), arms_of(log, case.arms, False)
        x, _, _, strayed = walk = statistic.trace(case.logged, null, 0)[0]
        if strayed and null.strategy.reach:  # the trial may have been steered by unfolded reports
            paper = statistic.null_of(case.design, len(log.arm), folded=False)
            strayed = min(strayed, statistic.trace(case.logged, paper, 0)[0].strayed)
        strategy, total = null.strategy, null.strategy.left_mean + null.strategy.right_mean
        pvalue, spread = statistic.judge(null, hypothesis.scale, np.array([walk]), np.array([arms]))
        gap = evidence.analyse(arms, replace(hypothesis, alternative="two-sided"))
        case.note(
            True,
            f"The log departs from the strategy in {strayed:,.0f} of {strategy.n:,} rows, which "
            "the test allows for."
            if strayed
            else "The log follows the strategy.",
        )
        case.note(
            min(arm.rows for arm in arms) == 0,
            "One arm has no rows, so the estimate takes the total as given.",
        )
        case.note(
            statistic.contradicts(arms, hypothesis, total),
            "The arms' means clearly do not add up to total=.",
        )
        faked = faked_effects(case) * case.ordered
        case.note(
            faked != 0,
            f"Column {log.names.reward!r} drifts while the arms' shares shift. The estimate has "
            "that trend taken out, and the gap has no interval; the default test gives one.",
        )
        critical = statistic.critical(null, hypothesis, spread.item(), strayed, arms)
        return Analysis(
            method=self.name,
            title="Strategic two-arm test",
            symbol="T",
            estimate=statistic.estimates(null, np.array([arms])) - faked,
            statistic=np.array([total / 2 + x]),
            pvalue=pvalue,
            limits=_unbounded if faked.any() else gap.limits,
            assumes="the size was fixed in advance and the rows are in order of arrival; a row's "
            "arm may depend on earlier rows, but not on who the person is. The interval is the "
            "two-sided betting one, which needs no total",
            means=gap.means,
            two_sided=True,
            dual=False,
            details={
                "x": x,
                "q": spread.item(),
                "critical_value": critical,
                "followed": not strayed,
            },
        )

    def path(self, case: Case, points: int) -> tuple[Floats, float]:
        """Return T at so many evenly spaced rows after the start, and half the null's gap."""
        strategy = (null := statistic.null_of(case.design, len(case.log.arm))).strategy
        walk = np.append(0, statistic.trace(case.logged, null, min(strategy.n, points))[1])
        centre = (strategy.left_mean + strategy.right_mean) / 2
        return centre + walk, strategy.right_mean - centre

    def assigner(self, design: Design, scale: Scale, arms: Sequence[Label] = (0, 1)) -> Assigner:
        """Follow the optimal strategy, unless another assignment is stated."""
        if len(arms) != 2:
            raise DesignError("The strategic test (total=) is for two arms. Keep two, or drop it.")
        if design.follows_strategy and design.n:
            return follow(*statistic.null_of(design, design.n))
        return super().assigner(design, scale, arms)

    def power(self, scenario: Scenario, n: float) -> Power:
        """Treat x as a diffusion, whose law is the Bandit distribution if the arms act alike."""
        found = _diffusion(scenario, n)
        return found._replace(reliable=bool(found.reliable and scenario.is_ample(n, 50, 50)))


def _unbounded(level: float) -> tuple[Floats, Floats]:
    return np.array([-np.inf]), np.array([np.inf])


def _diffusion(scenario: Scenario, n: float) -> Power:
    design, share, variance = scenario.design, scenario.share, scenario.variances
    strategy, left = statistic.null_of(design, round(n))
    order, alpha = [left, 1 - left], design.alpha
    mean = scenario.means[order]
    excess = np.array([mean[0] - strategy.left_mean, strategy.right_mean - mean[1]])
    square, gap = variance[order] + excess**2, strategy.left_mean - strategy.right_mean
    floor, ceiling = np.reshape(strategy[3:7], (2, 2)).T

    def moments(rows: float) -> tuple[Floats, Floats]:
        """Return each arm's pull and spread over the whole trial, at its pace after `rows`."""
        used = np.clip((ceiling + rows * square) / (rows + 1), floor, ceiling)
        gain = 1 + np.sqrt(n / (ceiling if scenario.hypothesis.scale.binary else used))
        return gain * excess + gap / 2, gain * np.sqrt(square / n)

    pull, spread = moments(n / 4)
    follows = scenario.free and design.follows_strategy
    if (
        abs(pull[0] - pull[1]) <= 0.01 * (1 + abs(pull[1]))
        and abs(spread[0] / spread[1] - 1) <= 0.01
    ):
        q = spread.mean()
        power = tail(critical_value(alpha, -gap / (2 * q)), -pull.mean() / q)
        return Power(float(power), n, share, "the Bandit distribution", n >= 200)

    (x, variation, on_left), rng = np.zeros((3, PATHS)), np.random.default_rng(0)
    for step, noise in enumerate(fixed_noise()):
        pull, spread = moments(n * step / STEPS / 2)
        arm = (x > 0 if follows else (rng.random(PATHS) < share) != left).astype(np.intp)
        distance = np.maximum(np.abs(x) - pull[arm] / STEPS, 0)
        x = np.where(x > 0, distance, -distance) + spread[arm] * noise / math.sqrt(STEPS)
        variation += spread[arm] ** 2 / STEPS
        on_left += (1 - arm) / STEPS
    # The boundary is smooth in the spread, and a few of its points need nothing compiled.
    knots = np.sqrt(np.linspace(variation.min(), variation.max(), 33)).clip(1e-9)
    boundary = knots * critical_value(alpha, -gap / (2 * knots))
    rejected = np.abs(x) >= np.interp(np.sqrt(variation), knots, boundary)
    treated = on_left.mean() if left else 1 - on_left.mean()
    return Power(rejected.mean(), n, treated, "simulation of the large-sample limit", n >= 2000)
