"""The re-randomization test as a method."""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from bandittest.checks.drift import faked_effects
from bandittest.checks.rule import check_origin
from bandittest.checks.size import planned_size
from bandittest.core.limits import MAX_PYTHON_STEPS, MAX_STEPS
from bandittest.core.types import Bools, Floats
from bandittest.data.log import Log
from bandittest.design.case import Case
from bandittest.design.hypothesis import Hypothesis
from bandittest.design.options import Design
from bandittest.errors import InputError
from bandittest.methods.analysis import Analysis, Limits, Overall
from bandittest.methods.base import BATCH, RULE, Method
from bandittest.methods.betting import evidence
from bandittest.methods.betting.arms import arms_of
from bandittest.methods.rerandomization.lines import LARGE_BATCH, merge, start
from bandittest.policies import reruns
from bandittest.policies.assigner import Assigner
from bandittest.policies.reruns import Lines, Totals, excess
from bandittest.policies.state import STRATEGY

# A log with no more possible assignments than this gets an exact p-value.
MAX_PATHS = 8192


class Outcome(NamedTuple):
    """The statistic, and the p-values of the contrast and of the overall test."""

    statistic: float
    pvalue: float
    overall: float
    runs: int | None = None  # None if every assignment was listed


class Rerandomization(Method):
    """Tests that the arms make no difference to anyone, in a log that the declared rule made."""

    name = "rerandomization"
    accepts = frozenset({RULE, BATCH})
    checks = (planned_size,)
    stacks = False

    def serves(self, design: Design, features: list[str]) -> bool:
        """Serve a declared rule at a fixed size, with nothing to adjust for."""
        return RULE in features and self.accepts.issuperset(features)

    def analyse(self, case: Case) -> Analysis:
        """Re-run the rule, and add the betting test for what that cannot give."""
        assigner, log, observed = start(case)
        assigner, lines = merge(assigner, observed)
        _check_size(assigner, lines, case.runs)
        check_origin(log, observed, assigner, repr(case.design.rule))
        if assigner.rule.kind == STRATEGY:
            case.note(
                True,
                "The rule draws no lots, so re-running it shows nothing; this is the betting test.",
            )
            return _betting(case)

        outcome = _outcome(log, case.hypothesis, assigner, lines, case.runs, case.rng)
        two_arms = len(log.labels) == 2
        precision, details = _precision(outcome, "p-value" if two_arms else "overall p-value")
        case.note(True, precision)
        test = np.array([[outcome.statistic ** (1 + two_arms)], [outcome.overall]])
        fallback = _betting(case)
        analysis = replace(
            fallback,
            title="Re-randomization test",
            assumes=f"{case.design.rule!r} made the log with these arms, and its size was fixed in "
            "advance",
            overall=partial(Overall, self.name, *test),
            details=details,
        )
        if not two_arms:
            case.note(
                True,
                "Re-running the rule tests only that no arm differs, so each arm's p-value and "
                f"interval come from the betting test, which assumes: {fallback.assumes}.",
            )
            return analysis
        case.note(
            True,
            "The interval comes from the betting test, and may hold 0 when the p-value is small.",
        )
        statistic, pvalue = np.array([[outcome.statistic], [outcome.pvalue]])
        return replace(
            analysis, method=self.name, symbol="z", statistic=statistic, pvalue=pvalue, dual=False
        )


def _outcome(
    log: Log,
    hypothesis: Hypothesis,
    assigner: Assigner,
    lines: Lines,
    runs: int,
    rng: np.random.Generator,
) -> Outcome:
    """Compare the log's statistic with those of the rule's other assignments."""
    arms, size = len(log.labels), float(lines.size.sum())
    centred = excess(log.reward, log.count, lines.reach)
    sd = math.sqrt(np.average(centred**2, weights=log.count)) or 1.0
    actual = Totals(log.sums(None, log.arm, arms)[None], log.sums(centred, log.arm, arms)[None])
    statistic = float(_statistic(actual, sd)[0])
    slack = 1e-9 * (1 + abs(statistic))  # sums in another order differ in their last digits
    sign = -1 if hypothesis.alternative == "less" else 1

    def as_extreme(totals: Totals) -> Bools:
        values = _statistic(totals, sd)
        overall = np.abs(values) >= abs(statistic) - slack
        one_sided = sign * values >= sign * statistic - slack
        two_sided = arms > 2 or hypothesis.alternative == "two-sided"
        return np.array([overall if two_sided else one_sided, overall])

    if size * math.log2(arms) <= math.log2(MAX_PATHS):
        totals, probability = reruns.every_run(assigner, lines)
        pvalue, overall = np.minimum(as_extreme(totals) @ probability, 1).tolist()
        return Outcome(statistic, pvalue, overall)
    hits = np.zeros(2)
    with tqdm(total=runs, unit="run", delay=1, leave=False, disable=None) as bar:
        for totals in reruns.random_runs(assigner, lines, runs, rng):
            hits += as_extreme(totals).sum(axis=1)
            bar.update(len(totals.rows))
    pvalue, overall = ((1 + hits) / (1 + runs)).tolist()
    return Outcome(statistic, pvalue, overall, runs)


def _statistic(totals: Totals, sd: float) -> Floats:
    """Return the pooled z for two arms, and Pearson's chi-square for more.

    A run that gives one of two arms every row counts as the strongest evidence for that arm.
    """
    rows = totals.rows
    squares = np.sum((totals.excess / sd) ** 2 / np.maximum(rows, 1), axis=1)
    if rows.shape[1] > 2:
        return np.asarray(squares)
    z = np.copysign(np.sqrt(squares), totals.excess[:, 1])
    return np.where(rows.min(axis=1) > 0, z, np.copysign(np.inf, rows[:, 1] - rows[:, 0]))


def _precision(outcome: Outcome, name: str) -> tuple[str, dict[str, float]]:
    if outcome.runs is None:
        note = f"The {name} is exact: it weighs every assignment that the rule could have made."
        return note, {"monte_carlo_error": 0.0}
    pvalue, runs = outcome.pvalue, outcome.runs
    error = math.sqrt(pvalue * (1 - pvalue) / runs)
    note = f"The {name} comes from {runs:,} re-runs; its Monte Carlo error is {error:.2g}."
    if pvalue * (1 + runs) < 1.5:
        note += " None was as extreme as the log, so a larger runs= could lower it."
    return note, {"runs": runs, "monte_carlo_error": error}


def _betting(case: Case) -> Analysis:
    """Run the betting test, and withhold its answer for arms whose comparison drift distorts."""
    arms = arms_of(case.log, case.arms, ties=not case.hypothesis.scale.bounded)
    evidence.remark_on(case, arms)
    analysis = replace(evidence.analyse(arms, case.hypothesis), progress=None)
    distorted = faked_effects(case) != 0
    case.note(
        bool(distorted.any()),
        "Where drift biases an estimate, the betting test gives no verdict and no interval. For "
        "those, use '| batch' or propensity= without assignment=.",
    )
    return replace(
        analysis,
        statistic=np.where(distorted, 0.0, analysis.statistic),
        pvalue=np.where(distorted, 1.0, analysis.pvalue),
        limits=partial(_withheld, analysis.limits, distorted),
    )


def _withheld(limits: Limits, distorted: Bools, level: float) -> tuple[Floats, Floats]:
    low, high = limits(level)
    return np.where(distorted, -np.inf, low), np.where(distorted, np.inf, high)


def _check_size(assigner: Assigner, lines: Lines, runs: int) -> None:
    limit, rows = MAX_PYTHON_STEPS, int(lines.size.sum())
    if assigner.rule.custom is None:
        limit, rows = MAX_STEPS, min(rows, len(lines.size) + LARGE_BATCH * int(lines.opens.sum()))
    most = limit // (rows * assigner.rule.arms)
    if runs > most:
        fewer = f"Give runs={most} or fewer, or drop" if most >= 99 else "Drop"
        raise InputError(
            f"Re-running this rule is limited to {limit:,} rows times arms times runs, and "
            f"this is {rows:,} times {assigner.rule.arms:,} times {runs:,}. {fewer} assignment= "
            "for the anytime test, which takes one pass."
        )
