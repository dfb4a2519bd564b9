"""A randomized trial that is looked at as it runs."""

from collections.abc import Sequence

from bandittest.checks.shares import steady_shares
from bandittest.data.engines.needs import Needs
from bandittest.data.log import Log, Names
from bandittest.design.case import Case
from bandittest.design.options import Design
from bandittest.methods.base import CLUSTER, COVARIATES, ESTIMANDS, LOOKS, RULE, Power, Scenario
from bandittest.methods.score.method import ScoreMethod
from bandittest.methods.score.power import large_sample_power
from bandittest.methods.score.scoring import Use
from bandittest.methods.score.weights import RANDOMIZED


class Sequential(ScoreMethod):
    """The difference in means, under the design's looks."""

    name = "sequential"
    title = "Sequential test of a randomized trial"
    accepts = ESTIMANDS | {COVARIATES, CLUSTER, LOOKS, RULE}
    checks = (steady_shares,)
    live = RANDOMIZED, RANDOMIZED

    def serves(self, design: Design, features: list[str]) -> bool:
        """Serve a randomized trial with looks."""
        return design.is_randomized and LOOKS in features

    def needs(self, design: Design, names: Names) -> Needs | None:
        """Need an order only to find planned looks."""
        return self._summed(design, names)

    def weightings(self, case: Case, units: Log) -> Sequence[Use]:
        """Take the whole log as one batch."""
        return [Use(RANDOMIZED)]

    def assumes(self, case: Case) -> str:
        """Say what the guarantee takes for granted."""
        return "arms were assigned with fixed probabilities"

    def power(self, scenario: Scenario, n: float) -> Power:
        """Use the stopping rule's own operating characteristics."""
        return large_sample_power(scenario, self.stopping(scenario.design), n)
