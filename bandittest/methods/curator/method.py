"""The test of a curator's sums within batches, under any stopping rule."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np

from bandittest.checks.size import planned_size
from bandittest.core.types import Ints
from bandittest.data.log import Log
from bandittest.design.case import Case
from bandittest.design.looks import Looks
from bandittest.design.options import Design
from bandittest.design.stopping import StoppingRule, stopping_rule
from bandittest.errors import DesignError
from bandittest.methods.analysis import Analysis, ArmMeans
from bandittest.methods.base import BATCH, CURATOR, LOOKS, MEASURE, RULE, Power, Scenario
from bandittest.methods.curator import wealth
from bandittest.methods.curator.batches import releases_of
from bandittest.methods.curator.checks import shared_batches, unsigned
from bandittest.methods.curator.saddlepoint import NoisyScore, own_limits, score_at
from bandittest.methods.curator.schedule import batch_sizes
from bandittest.methods.score.method import ScoreMethod, remark_on_looks
from bandittest.methods.score.power import large_sample_power
from bandittest.methods.score.scoring import Use
from bandittest.privacy.curator import NoisySums

# Noise of up to this share of the rewards' variance leaves the sum nearly normal.
MILD = 0.1
TRUST = "each person is in one release, and the curator is trusted"


class Curated(ScoreMethod):
    """Needs only that the probabilities were fixed within each batch."""

    name = "curator"
    title = "Test of a curator's sums"
    pins = ("anytime",)
    accepts = frozenset({CURATOR, BATCH, LOOKS, RULE, MEASURE})
    limitation = "A curator releases only each arm's sums."
    checks = (unsigned, planned_size, shared_batches)

    def serves(self, design: Design, features: list[str]) -> bool:
        """Serve a curator."""
        return CURATOR in features

    def stopping(self, design: Design) -> StoppingRule:
        """Allow any looks unless the design names them, or is a plain randomized trial."""
        rule = super().stopping(design)
        if design.looks or (design.is_randomized and design.method is None):
            return rule
        return stopping_rule(Looks("any"), rule.n, rule.alpha, rule.sides)

    def weightings(self, case: Case, units: Log) -> Sequence[Use]:
        """Weigh no units, as there are only sums."""
        return ()

    def score(self, case: Case, stops: Ints) -> Any:
        """Score each contrast at its experiment's `stops`."""
        return score_at(case, stops, strata=_is_plain_trial(case))

    def assumes(self, case: Case) -> str:
        """Say what the guarantee takes for granted, and which average it is about."""
        return (
            f"{TRUST}; probabilities fixed within each batch; the baseline may differ between "
            "batches, and if the effect does too, this tests a weighted average"
        )

    def analyse(self, case: Case) -> Analysis:
        """Test each arm against its control, as the log now stands."""
        log, whole = case.log, self._course(case, case.log.rows.stops[:, None])
        course = whole.last()
        score = cast(NoisyScore, course.now[:, 0].score)
        if case.stopping.sequential:
            remark_on_looks(case, whole)
        if case.hypothesis.measure.relative:
            below = (case.hypothesis.scale.true_mean(score.sums.means) <= 0).any(axis=0)
            case.note(
                log.contrasts.total(np.asarray(below)) > 0,
                "Noise has put a mean at or below 0, so the estimate says little and the interval "
                "may hold values that the test rejects. Use measure='difference'.",
            )
        assert log.batch is not None
        return replace(
            self._analysis(case, course, 0),
            stderr=course.reported(lambda look: look.effect.stderr)[:, 0],
            shared=score.shared,
            means=partial(self.means, case),
            final=course.final if case.stopping.named else None,
            details={"batches": int(log.batch[log.rows.at(0)].max()) + 1},
        )

    def power(self, scenario: Scenario, n: float) -> Power:
        """Add each batch's noise to the variance. Where that is much, its tails need simulating."""
        curator, design = cast(NoisySums, scenario.design.mechanism), scenario.design
        if design.rule and not design.is_randomized:
            raise DesignError("A trial under a rule has no plan. Try sizes with bt.simulate.")
        design = replace(design, n=design.n and max(round(n), 2))
        stopping, rows = self.stopping(design), n * scenario.shares
        draws = len(batch_sizes(design, stopping, scenario.arms, round(n)))
        own = scenario.variances
        if curator.binary:  # any other reward is rounded to a bound
            own = np.maximum(own, scenario.means * (1 - scenario.means))
        noise = draws * curator.noise_variance / rows
        noise += 0 if curator.binary else np.sqrt(draws * curator.noise_variance) / 2 / rows
        found = large_sample_power(scenario._replace(variances=own + noise), stopping, n)
        # The formula for any looks takes one after every row.
        every_look = stopping.named or not stopping.sequential
        mild = (noise <= MILD * own).all() and not scenario.hypothesis.measure.relative
        return found._replace(reliable=bool(found.reliable and every_look and mild))

    def means(self, case: Case) -> ArmMeans:
        """Return each arm's pooled mean, with limits that hold however its rows were chosen."""
        log, curator = releases_of(case)
        arms = wealth.pool(log)
        if not _is_plain_trial(case):
            return wealth.arm_means(curator, arms)
        rows, mean, spread, draws = np.transpose(arms)
        return ArmMeans(mean, partial(own_limits, curator, rows, mean, spread, draws))


def _is_plain_trial(case: Case) -> bool:
    return case.design.is_randomized and not case.stopping.sequential
