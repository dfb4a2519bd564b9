"""The exact test of a curator's sums, which pools the batches."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from bandittest.core.types import Floats, Ints, Label
from bandittest.data.curator.releases import Releases
from bandittest.data.spans import Spans
from bandittest.design.case import Case
from bandittest.design.hypothesis import Hypothesis
from bandittest.design.options import Design
from bandittest.errors import DesignError
from bandittest.methods.analysis import Analysis
from bandittest.methods.base import BATCH, CURATOR, LOOKS, RULE, Monitor, Power, Scenario
from bandittest.methods.betting.evidence import progress, verdict
from bandittest.methods.betting.martingale import Bets, Stake, evidence, reach
from bandittest.methods.betting.method import Betting, over_looks
from bandittest.methods.curator import wealth
from bandittest.methods.curator.batches import releases_of
from bandittest.methods.curator.checks import steady_releases
from bandittest.methods.curator.method import TRUST
from bandittest.privacy.curator import NoisySums


class CuratedBetting(Betting):
    """Exact at any size and any look, as long as each arm's mean stays the same."""

    accepts = frozenset({CURATOR, BATCH, LOOKS, RULE})
    checks = (steady_releases,)  # type: ignore[assignment]

    def serves(self, design: Design, features: list[str]) -> bool:
        """Serve a curator, if betting is asked for."""
        return CURATOR in features and design.method is not None

    def analyse(self, case: Case) -> Analysis:
        """Test each arm against the control."""
        return _analyse(*releases_of(case), case.hypothesis)

    def history(self, case: Case, stops: Ints) -> tuple[Ints, Analysis]:
        """Analyse the releases as they stood at `stops`."""
        log, curator = releases_of(case)
        heads = (log.take(slice(0, stop), Spans(np.array([0, stop]))) for stop in stops)
        looks = [_analyse(head, curator, case.hypothesis) for head in heads]
        return stops, over_looks(looks, case.hypothesis)

    def power(self, scenario: Scenario, n: float) -> Power:
        """Refuse, as the plan for single reports leaves out the curator's noise."""
        raise DesignError("A curator's betting test has no plan. Drop method=.")

    def monitor(self, design: Design, arms: Sequence[Label], level: float) -> Monitor | None:  # type: ignore[override]
        """Watch no single reports."""
        return None


def _analyse(log: Releases, curator: NoisySums, hypothesis: Hypothesis) -> Analysis:
    arms = wealth.pool(log)
    bets = wealth.place_bets(curator, hypothesis.n and 2 * hypothesis.n / len(arms))
    control, *others = wealth.stakes(curator, bets, arms)
    # An arm leads by more than a gap if its mean and its rival's mirrored one pass 1 + gap.
    falls, rises = [(control[0], x[1]) for x in others], [(x[0], control[1]) for x in others]
    below = np.array([_log_evidence(bets, *pair, -hypothesis.margin) for pair in falls])
    above = np.array([_log_evidence(bets, *pair, hypothesis.margin) for pair in rises])
    statistic, pvalue = verdict(hypothesis, below, above)
    return Analysis(
        method="betting",
        title="Betting test of a curator's sums",
        symbol="log evidence",
        estimate=np.array([arm.mean - arms[0].mean for arm in arms[1:]]),
        statistic=statistic,
        pvalue=pvalue,
        limits=partial(_limits, bets, falls, rises, hypothesis),
        assumes=f"{TRUST}; each arm's mean stays the same over time; arms and sizes depend only "
        "on earlier releases; any stopping time",
        means=partial(wealth.arm_means, curator, arms),
        progress=progress(hypothesis, pvalue.shape),
    )


def _log_evidence(bets: Bets, higher: Stake, lower: Stake, gap: float) -> float:
    shortfall = higher.mean + lower.mean - 1 - gap
    return evidence(bets, higher, lower, shortfall, 0.0)[0] if shortfall > 0 else -math.inf


def _limits(
    bets: Bets,
    falls: list[tuple[Stake, Stake]],
    rises: list[tuple[Stake, Stake]],
    hypothesis: Hypothesis,
    level: float,
) -> tuple[Floats, Floats]:
    needed = -math.log(hypothesis.tail(level))
    least = [
        np.array([a.mean + b.mean - 1 - reach(bets, a, b, needed) for a, b in pairs])
        for pairs in (rises, falls)
    ]
    return least[0], -least[1]
