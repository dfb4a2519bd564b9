"""Comparisons within batches: batched least squares (Zhang, Janson and Murphy, 2020), or strata."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bandittest.checks.shares import steady_within_batches
from bandittest.checks.size import planned_size
from bandittest.core.types import Bools, Floats, Ints
from bandittest.data.engines.needs import Needs
from bandittest.data.log import Log, Names
from bandittest.data.spans import Spans
from bandittest.design.case import Case
from bandittest.design.options import Design
from bandittest.methods.analysis import Analysis, ArmMeans
from bandittest.methods.base import BATCH, CLUSTER, COVARIATES, ESTIMANDS, LOOKS, RULE
from bandittest.methods.score import sums as at
from bandittest.methods.score.means import own_means
from bandittest.methods.score.method import ScoreMethod
from bandittest.methods.score.scoring import Use
from bandittest.methods.score.standing import Course
from bandittest.methods.score.statistic import Score
from bandittest.methods.score.weights import BATCHES, RANDOMIZED

# A batch's own variance is used if every batch has this many events, and twice their number.
PLENTY = 20
# The variance of all arms together serves a pair whose own is within this factor of it.
ALIKE = 1.2


class Batched(ScoreMethod):
    """Needs only that the probabilities were fixed within each batch."""

    name = "batched"
    title = "Batched test"
    accepts = ESTIMANDS | {BATCH, COVARIATES, CLUSTER, LOOKS, RULE}
    checks = (planned_size, steady_within_batches)
    live = RANDOMIZED, RANDOMIZED  # a live trial's only batches are the strata of its blocks

    def serves(self, design: Design, features: list[str]) -> bool:
        """Serve a log with batches."""
        return BATCH in features

    def needs(self, design: Design, names: Names) -> Needs | None:
        """Need the order of waves, but not that of strata."""
        return self._summed(design, names, order=not design.is_randomized)

    def weightings(self, case: Case, units: Log) -> Sequence[Use]:
        """Weigh strata by their precision, as Mantel and Haenszel do, and waves by their size."""
        if case.design.is_randomized:
            return [Use(RANDOMIZED, batch=units.batch)]
        emphasis = _own_variances(case)[1]
        each_row = None if emphasis is None else emphasis[units.batch]
        return [Use(BATCHES, batch=units.batch, emphasis=each_row)]

    def score(self, case: Case, stops: Ints) -> Score:
        """Where each batch was scaled to a variance of 1 a row, take that as the model's."""
        score = super().score(case, stops)
        model, rows = score.sums[at.MODEL : at.MODEL + 3], score.sums[at.SEEN]
        alike = (model[0] < ALIKE * rows) & (rows < ALIKE * model[0])
        alike &= case.log.contrasts.spread(_own_variances(case)[0])[:, None]
        model[:, alike] = np.outer([1, 0, 0], rows[alike])
        return score

    def means(self, case: Case) -> ArmMeans:
        """Give limits for a fixed size, unless the rewards had a say in an arm's rows."""
        return own_means(case, None, case.stopping.sequential or not case.design.is_randomized)

    def assumes(self, case: Case) -> str:
        """Say what the guarantee takes for granted, and which average it is about."""
        weight = "its precision" if case.design.is_randomized else "its size and evenness"
        one, many = _words(case)
        in_turn = case.stopping.sequential and case.ordered.all() and case.log.time is None
        return f"the {many} came one after another; " * bool(in_turn) + (
            f"probabilities fixed within each {one}; the baseline may differ between {many}, and "
            f"if the effect does too, this tests its average with each {one} weighted by {weight}"
        )

    def review(self, case: Case, score: Score) -> dict[str, float]:
        """Refuse a log in which no batch holds two arms."""
        log, compared = case.log, score.sums[at.LATEST] > 0
        one, many = _words(case)
        assert log.batch is not None
        if case.stopping.sequential:  # a trial that has only just begun may yet compare
            compared |= score.sums[at.SEEN] < at.START_UP
        case.refuse(
            log.contrasts.total(compared) == 0,
            lambda i: (
                f"No {one} of {log.names.batch!r} holds both the control, "
                f"{log.labels[log.arms.starts[i]]!r}, and another arm, so a difference between "
                f"arms cannot be told from one between {many}. If the probabilities changed "
                f"after every row, give propensity= in place of the {one}."
            ),
        )
        return {"batches": int(log.batch.max()) + 1}

    def _analysis(self, case: Case, course: Course, looks: Any) -> Analysis:
        title = "Test of a randomized trial in strata" if case.design.is_randomized else self.title
        return replace(super()._analysis(case, course, looks), title=title)


def _words(case: Case) -> tuple[str, str]:
    return ("stratum", "strata") if case.design.is_randomized else ("batch", "batches")


def _own_variances(case: Case) -> tuple[Bools, Floats | None]:
    """Tell where batches' rates can give their variances, as published, and each one's 1 / sd."""
    log, design = case.log, case.design
    plain = not (log.covariates or log.names.cluster or design.looks or design.is_randomized)
    if not (plain and case.hypothesis.scale.binary) or log.batch is None:
        return np.zeros(log.experiments, bool), None
    count = int(log.batch.max()) + 1
    size, events = (log.sums(values, log.batch, count) for values in (None, log.reward))
    variance = events / size * (1 - events / size)
    batches = Spans(np.append(np.minimum.reduceat(log.batch, log.rows.starts), count))
    # A weight that is estimated from its own batch has a bias, which adds up over the batches.
    least = batches.reduce(np.minimum, size * variance, 0.0)
    plenty = least >= np.maximum(PLENTY, 2 * batches.sizes)
    return plenty, np.where(batches.spread(plenty), variance, 1.0) ** -0.5
