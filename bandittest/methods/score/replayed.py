"""A declared rule, with looks or covariates: replaying it gives each row's probability."""

from dataclasses import replace

import numpy as np

from bandittest.checks.size import planned_size
from bandittest.design.case import Case
from bandittest.design.options import Design
from bandittest.methods.base import CLUSTER, COVARIATES, ESTIMANDS, LOOKS, RULE
from bandittest.methods.rerandomization.lines import chances, made_by_rule
from bandittest.methods.score.weighted import Weighted


class Replayed(Weighted):
    """The weighted test, with the probabilities that the rule must have given."""

    accepts = ESTIMANDS | {RULE, COVARIATES, LOOKS}
    checks = (planned_size, made_by_rule)

    def serves(self, design: Design, features: list[str]) -> bool:
        """Serve a rule that adapts by lot. A cluster's later rows are not its draws."""
        return bool(design.rule and design.rule.adapts_by_lot) and CLUSTER not in features

    def prepare(self, case: Case) -> Case:
        """Replay the rule on each experiment, unless a simulation has kept its probabilities."""
        if case.log.propensity is not None:
            return case
        each = (case.select(np.array([place])) for place in range(case.log.experiments))
        propensity = np.concatenate([chances(one).given for one in each]).clip(1e-100)
        return replace(case, reported=replace(case.reported, propensity=propensity))

    def assumes(self, case: Case) -> str:
        """Say what the guarantee takes for granted."""
        return (
            f"{case.design.rule!r} made the log with these arms, in this order; the baseline may "
            "drift if it moves all arms alike"
        )
