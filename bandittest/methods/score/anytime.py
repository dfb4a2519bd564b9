"""The default: nothing is known of the assignment, so arms are compared at nearby times."""

from collections.abc import Sequence

import numpy as np

from bandittest.checks.drift import slow_drift
from bandittest.checks.running import as_one_period
from bandittest.checks.shares import even_without_order
from bandittest.core.types import Ints
from bandittest.data.engines.needs import Needs
from bandittest.data.log import Log, Names
from bandittest.data.order import changes
from bandittest.design.case import Case
from bandittest.design.looks import Looks
from bandittest.design.options import Design
from bandittest.design.shares import paces
from bandittest.errors import DesignError
from bandittest.methods.base import CLUSTER, COVARIATES, ESTIMANDS, LOOKS, RULE, Power, Scenario
from bandittest.methods.score.method import ScoreMethod
from bandittest.methods.score.power import large_sample_power
from bandittest.methods.score.scoring import Use
from bandittest.methods.score.statistic import CLOCK, Score
from bandittest.methods.score.sums import SEEN
from bandittest.methods.score.weights import NEARBY, PERIODS, RANDOMIZED, SHARE_GAIN

# Times that are shared by this many rows on average, or by the root of all, count as periods.
PERIOD_ROWS = 20


class Anytime(ScoreMethod):
    """Holds under any rule that looks only at earlier rows, and when the baseline drifts."""

    name = "anytime"
    title = "Anytime-valid test"
    pins = ("anytime",)
    accepts = ESTIMANDS | {COVARIATES, CLUSTER, LOOKS, RULE}
    checks = (even_without_order,)
    looks = Looks("any")
    live = NEARBY, NEARBY

    def serves(self, design: Design, features: list[str]) -> bool:
        """Serve whatever is left."""
        return True

    def needs(self, design: Design, names: Names) -> Needs | None:
        """Need periods, since without them each row is weighed by those before it."""
        return self._summed(design, names, order=True, period_rows=PERIOD_ROWS)

    def weightings(self, case: Case, units: Log) -> Sequence[Use]:
        """Compare within periods, or else row by row; a log without an order is one period."""
        periods = case.ordered & (units.count is not None)
        if units.time is not None:
            rows, times = units.rows.sizes, units.rows.total(changes(units.time, units.rows))
            periods |= rows >= times * np.minimum(np.sqrt(rows), PERIOD_ROWS)
        whole = ~case.ordered | as_one_period(case)
        return [
            Use(PERIODS, periods & ~whole, units.time),
            Use(NEARBY, ~periods & ~whole),
            Use(RANDOMIZED, whole),
        ]

    def score(self, case: Case, stops: Ints) -> Score:
        """Count the information in rows of the stated shares, for which the size was planned."""
        score, log, stated = super().score(case, stops), case.log, case.design.shares
        if stated is not None:
            own = (log.labels[log.arms.at(i)] for i in range(log.experiments))
            pace = np.concatenate([paces(stated, labels) for labels in own])
            score.sums[CLOCK] = np.minimum(score.sums[CLOCK] / pace[:, None], score.sums[SEEN])
        return score

    def assumes(self, case: Case) -> str:
        """Say what the guarantee takes for granted, and which order of the rows."""
        if not case.ordered.any():
            return (
                f"the arms had {'the stated' if case.design.shares else 'even'} shares throughout"
            )
        if as_one_period(case).all():
            return "the arms had steady shares throughout"
        time = case.log.names.time
        order = f"{time!r} gives the order of arrival" if time else "rows are in order of arrival"
        return (
            f"{order}; a row's arm may depend on earlier rows, but not on who the person is; the "
            "baseline may drift if it moves all arms alike"
        )

    def review(self, case: Case, score: Score) -> dict[str, float]:
        """Refuse drift that is too fast to cancel."""
        evidence, bias = score.lag()
        slow_drift(case, evidence * score.started, bias)
        return {}

    def power(self, scenario: Scenario, n: float) -> Power:
        """Allow for the noise in the recent share, and for a clock that uneven shares slow."""
        if scenario.design.rule:
            raise DesignError("A trial under a rule has no plan. Try sizes with bt.simulate.")
        efficiency, stopping = 1 - SHARE_GAIN / 2, self.stopping(scenario.design)
        found = large_sample_power(scenario, stopping, n, efficiency)
        pace = 2 * scenario.arms * scenario.shares.prod() / scenario.portion
        on_time = bool(pace >= efficiency) or not stopping.marks()
        settled = scenario.is_ample(n, units=80, events=10)  # the recent share starts as a guess
        return found._replace(reliable=settled and on_time)
