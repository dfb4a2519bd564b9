"""The classical tests, for fixed probabilities of assignment and a size fixed in advance."""

from dataclasses import replace
from functools import partial

import numpy as np

from bandittest.checks.shares import steady_shares
from bandittest.checks.size import planned_size
from bandittest.core.types import Bools
from bandittest.data.aggregates import Aggregates, by_arm
from bandittest.data.engines.needs import Needs
from bandittest.data.log import Names
from bandittest.data.spans import Spans
from bandittest.data.units import linearised
from bandittest.design.case import Case
from bandittest.design.hypothesis import Hypothesis
from bandittest.design.options import Design
from bandittest.errors import DesignError
from bandittest.methods import effects, overall, rates, skewness
from bandittest.methods.analysis import Analysis, ArmMeans
from bandittest.methods.base import ESTIMANDS, RULE, Method, Power, Scenario
from bandittest.methods.fixed_power import score_power, student_power
from bandittest.methods.rate_test import ASSUMES, TITLES, clopper_pearson, rate_test
from bandittest.methods.skewness import Spread


class Randomized(Method):
    """Welch's test, or for rates the score test or an exact one."""

    name = "randomized"
    pins = ("welch", "score", "exact")
    binary_pins = tuple(TITLES)
    limitation = "A textbook test is for one look at independent rows with fixed shares."
    accepts = ESTIMANDS | {RULE}
    checks = (planned_size, steady_shares)

    def serves(self, design: Design, features: list[str]) -> bool:
        """Serve a randomized trial."""
        return design.is_randomized

    def needs(self, design: Design, names: Names) -> Needs | None:
        """Need only each arm's moments."""
        return Needs()

    def analyse(self, case: Case) -> Analysis:
        """Test each arm against its control."""
        log, pinned, arms = case.log, case.design.method, _informative(case)
        pairs = arms.take(log.pairs)
        if pinned and case.design.rule and not case.design.is_randomized:
            raise DesignError(
                f"No method uses both method={pinned!r} and {RULE}. {self.limitation}"
            )
        if not _is_of_rates(case.hypothesis, pinned):
            analysis, widened = welch_test(pairs, case.hypothesis, bool(pinned), case.signed)
            case.note(log.contrasts.total(widened) > 0, skewness.NOTE)
            case.note(
                log.contrasts.total((analysis.pvalue == 1) & (analysis.stderr == np.inf)) > 0,
                "A contrast needs two rows an arm, and rewards that vary, to be tested.",
            )
            test = partial(overall.equal_means, arms, log.arms, bool(pinned))
            return replace(analysis, overall=test, means=partial(_means, case, arms))
        return replace(
            rate_test(pairs, case.hypothesis, pinned),
            overall=partial(overall.equal_rates, case.arms, log.arms),
            means=partial(ArmMeans, case.arms.mean, partial(clopper_pearson, case.arms)),
        )

    def power(self, scenario: Scenario, n: float) -> Power:
        """Use the score test's normal formula, or the noncentral t."""
        if not _is_of_rates(scenario.hypothesis, scenario.design.method):
            return student_power(scenario, n)
        rows = n * scenario.shares
        # The counts of a trial vary, so the score test must serve half of them too.
        sparse = rates.is_sparse(np.c_[rows * scenario.means, rows][::-1].ravel() / 2)
        reliable = scenario.design.method != "exact" and not sparse
        return score_power(scenario, n)._replace(reliable=reliable)


def pair_test(pairs: Aggregates, hypothesis: Hypothesis, pinned: str | None) -> Analysis:
    """Test row 1 of `pairs` against row 0."""
    if _is_of_rates(hypothesis, pinned):
        return rate_test(pairs, hypothesis, pinned)
    return welch_test(pairs, hypothesis, bool(pinned), np.array(not hypothesis.scale.bounded))[0]


def _informative(case: Case) -> Aggregates:
    """Aggregate each arm. Rows that add nothing to a ratio's sums give it no degrees of freedom."""
    log = case.log
    if log.denominator is None or (empty := (log.denominator == 0) & (log.reward == 0)).sum() == 0:
        return case.arms
    return by_arm(
        linearised(log.take(np.flatnonzero(~empty), Spans.of(log.rows.total(~empty).astype(int))))
    )


def _is_of_rates(hypothesis: Hypothesis, pinned: str | None) -> bool:
    if pinned in TITLES and not hypothesis.scale.binary:
        raise DesignError(
            f"method={pinned!r} compares rates, and the rewards are not all yes or no. Give "
            "event=, or method='welch'."
        )
    return hypothesis.scale.binary and pinned != "welch"


def welch_test(
    pairs: Aggregates, hypothesis: Hypothesis, textbook: bool, signed: Bools
) -> tuple[Analysis, Bools]:
    """Apply Welch's test, and also tell where the allowance for skewness changed it."""
    steps = 1 / np.maximum(pairs.rows, 1)
    parts = pairs.variance * steps
    spread = Spread.plain(parts) if textbook else Spread.of(parts, steps, pairs, hypothesis.scale)
    means = effects.TwoMeans(pairs.mean, steps, spread, pairs.rows.min(axis=0) > 1)
    share = spread.shared
    usable = means.known & (parts.sum(axis=0) > 0)
    df = usable / (np.array([share, 1 - share]) ** 2 / np.maximum(pairs.rows - 1, 1)).sum(axis=0)
    test, widened = effects.student_test(hypothesis, means, df, signed)
    return Analysis("welch", "Welch's t test", "t", **test._asdict(), assumes=ASSUMES), widened


def _means(case: Case, arms: Aggregates) -> ArmMeans:
    step = 1 / np.maximum(arms.rows, 1)
    spread = skewness.own_spread(arms.variance * step, step, arms, case.hypothesis.scale)
    spread = Spread.plain(spread.parts) if case.design.method else spread
    return skewness.student_means(arms.mean, spread, arms.rows - 1)
