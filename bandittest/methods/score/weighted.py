"""Logged probabilities: adaptively weighted means, after Hadad et al. (2021)."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from bandittest.checks.order import one_row_each
from bandittest.checks.propensities import one_for_each_cluster, possible_propensities
from bandittest.checks.size import planned_size
from bandittest.data.log import Log
from bandittest.design.case import Case
from bandittest.design.options import Design
from bandittest.methods.analysis import ArmMeans
from bandittest.methods.base import CLUSTER, COVARIATES, ESTIMANDS, LOOKS, PROPENSITY, RULE, Checks
from bandittest.methods.score.means import own_means
from bandittest.methods.score.method import ScoreMethod
from bandittest.methods.score.scoring import Use
from bandittest.methods.score.statistic import Score
from bandittest.methods.score.weights import OF_MANY, OF_MANY_ONCE, OF_TWO


class Weighted(ScoreMethod):
    """Holds even if a row's probabilities depend on who the person is."""

    name = "weighted"
    title = "Adaptively weighted test"
    accepts = ESTIMANDS | {PROPENSITY, COVARIATES, CLUSTER, LOOKS, RULE}
    checks: ClassVar[Checks] = (
        planned_size,
        one_row_each,
        one_for_each_cluster,
        possible_propensities,
    )
    live = OF_TWO, OF_MANY

    def serves(self, design: Design, features: list[str]) -> bool:
        """Serve a log with probabilities."""
        return PROPENSITY in features

    def weightings(self, case: Case, units: Log) -> Sequence[Use]:
        """With two arms a row gives both probabilities; with more, only its own."""
        two, many = units.arms.sizes == 2, OF_MANY if case.stopping.sequential else OF_MANY_ONCE
        return [Use(OF_TWO, two), Use(many, ~two)]

    def assumes(self, case: Case) -> str:
        """Say what the guarantee takes for granted."""
        return (
            "each row's arm was drawn with the logged probability; rows are in order of arrival; "
            "the baseline may drift if it moves all arms alike"
        )

    def review(self, case: Case, score: Score) -> dict[str, float]:
        """Say how uneven the weights are."""
        log = case.units.log
        assert log.propensity is not None
        smallest, inverse = log.rows.reduce(np.minimum, log.propensity, 1.0), 1 / log.propensity
        effective = log.rows.total(inverse) ** 2 / log.rows.total(inverse * inverse)
        case.note(
            True,
            lambda i: (
                f"The smallest probability is {smallest[i]:.3g}, and the effective sample size is "
                f"{effective[i]:,.0f} of {log.rows.at(i).stop - log.rows.at(i).start:,}. "
                "No weight is clipped."
            ),
        )
        return {"smallest_propensity": smallest.item(0), "effective_sample_size": effective.item(0)}

    def means(self, case: Case) -> ArmMeans:
        """Weigh each row by the root of 1/e, under which its variance does not depend on e."""
        propensity = case.units.log.propensity
        assert propensity is not None
        return own_means(case, propensity**-0.5, any_time=case.stopping.sequential)
