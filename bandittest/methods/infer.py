"""Check a log against its design and analyse it: the same steps for one experiment or many."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from bandittest.checks import every_log
from bandittest.core import checks
from bandittest.core.limits import MAX_ROWS, MAX_RUNS
from bandittest.core.scale import Scale
from bandittest.core.types import Bools, Ints, Seed
from bandittest.data.log import Log
from bandittest.design.case import Case, Remarks
from bandittest.design.looks import MAX_LOOKS
from bandittest.design.options import Design
from bandittest.errors import DesignError, InputError
from bandittest.methods.analysis import Analysis
from bandittest.methods.base import Checks, Method
from bandittest.methods.effects import NEAR_ZERO
from bandittest.methods.missing import bounded
from bandittest.methods.registry import choose

DEFAULT_RUNS = 10_000


class Answer(NamedTuple):
    """A method's analysis of some experiments."""

    method: Method
    case: Case
    analysis: Analysis


def infer(
    design: Design,
    log: Log,
    looked: Iterable[int] | None = None,
    runs: int = DEFAULT_RUNS,
    rng: Seed = None,
    numbers: Ints | None = None,
) -> tuple[list[Answer], Remarks]:
    """Analyse each experiment as if it were alone; `numbers` are theirs in the remarks."""
    method, remarks = choose(design, log.names), Remarks()
    stopping, numbers = (
        method.stopping(design),
        np.arange(log.experiments) if numbers is None else numbers,
    )
    if design.n is None and stopping.marks():
        raise DesignError("Named looks and futility need a planned size. Give it as n=.")
    if looked is not None and not stopping.marks():
        raise DesignError("looked= is for a design with looks= and n=. Drop it, or give those.")
    settings = (
        _earlier_looks(looked),
        checks.whole("runs", runs, 1, MAX_RUNS),
        checks.generator(rng),
    )
    # A result must not keep the user's table alive.
    log, all_checks = replace(log, source=None), (*every_log(log.source), *method.checks)
    answers: list[Answer] = []
    for binary, chosen in _groups(method, _is_binary(design, log)):
        try:
            hypothesis = design.hypothesis(
                Scale() if log.names.denominator else design.scale(binary)
            )
        except DesignError as error:
            remarks.refusals |= dict.fromkeys(numbers[chosen].tolist(), error)
            continue
        case = Case(
            design, hypothesis, stopping, log.select(chosen), numbers[chosen], remarks, *settings
        )
        answers.extend(_answer(method, case, all_checks))
    return answers, remarks


def infer_one(design: Design, log: Log, **settings: Any) -> Answer:
    """Analyse the log of one experiment, or raise the reason for refusing it."""
    answers, remarks = infer(design, log, **settings)
    if not answers:
        raise remarks.refusals[0]
    return answers[0]


def _answer(method: Method, case: Case, all_checks: Checks) -> Iterator[Answer]:
    for check in all_checks:
        check(case)
        if not len(sound := case.sound):
            return
        case = case.select(sound)
    try:
        analysis = method.analyse(case)
    except InputError as error:  # about the design, or from a method that takes one experiment
        case.refuse(True, str(error), type(error))
        return
    if (
        case.design.mechanism
        and case.hypothesis.scale.bounded
        and not case.hypothesis.measure.relative
    ):
        beyond = abs(analysis.estimate) > case.hypothesis.scale.slope
        case.note(
            case.log.contrasts.total(beyond) > 0,
            "The privacy noise has carried an estimate beyond what the rewards' bounds allow. It "
            "is left unbiased; judge the effect by the part of its interval that is possible.",
        )
    if case.signed.any() and case.hypothesis.measure.relative:
        case.note(
            case.hypothesis.scale.true_mean(case.arms.mean[case.log.arms.starts]) < 0,
            "The control's mean is negative, so a higher mean gives a lower ratio or lift. "
            "measure='difference' keeps the direction.",
        )
    if analysis.near_zero is not None:
        case.note(case.log.contrasts.total(analysis.near_zero) > 0, NEAR_ZERO)
    # Some faults show only in the analysis, which is then repeated without those experiments.
    if len(sound := case.sound) == len(case.numbers):
        yield Answer(method, case, bounded(case, analysis))
    elif len(sound):
        case = case.select(sound)
        yield Answer(method, case, bounded(case, method.analyse(case)))


def _groups(method: Method, binary: Bools) -> Iterator[tuple[bool, Ints]]:
    """Yield the experiments that can be analysed together, and whether they are binary."""
    for kind in (True, False):
        if len(alike := np.flatnonzero(binary == kind)):
            yield from ((kind, x) for x in ([alike] if method.stacks else alike[:, None]))


def _is_binary(design: Design, log: Log) -> Bools:
    """Tell where every reward lies on one of the two bounds."""
    (low, high), reward = design.bounds or (0, 1), log.reward
    if (
        design.mechanism
        or log.names.denominator
        or (log.experiments == 1 and not set(reward[:9].tolist()) <= {low, high})
    ):
        return np.zeros(log.experiments, bool)
    return np.asarray(log.rows.total((reward != low) & (reward != high)) == 0)


def _earlier_looks(looked: Iterable[int] | None) -> tuple[int, ...] | None:
    if looked is None:
        return None
    listed = np.array(looked, object, ndmin=1)
    rows = tuple(checks.whole("Each of looked", row, 1, MAX_ROWS) for row in listed)
    if len(rows) > MAX_LOOKS or any(later <= earlier for earlier, later in pairwise(rows)):
        raise InputError(f"looked must list up to {MAX_LOOKS} rising numbers of rows, not {rows}.")
    return rows
