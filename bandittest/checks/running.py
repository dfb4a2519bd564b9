"""Running totals, in which a period's outcomes may be those of people who came earlier.

What a period added is then no sample of its own people, and comparing the arms within periods
understates the variance. The totals themselves are sound as long as the shares are steady.
"""

import numpy as np

from bandittest.checks.drift import HARMLESS
from bandittest.checks.groups import plain_stderr
from bandittest.checks.shares import PERIODS, by_period, unlike
from bandittest.core.types import Bools
from bandittest.data import order
from bandittest.design.case import Case


def as_one_period(case: Case) -> Bools:
    """Tell where running totals are to be compared as they stand, and not period by period."""
    if case.log.revised is None:
        return np.zeros(case.log.experiments, bool)
    return _revised(case) | ~_shares_change(case)


def final_outcomes(case: Case) -> None:
    """Refuse late outcomes where the arms have to be compared within periods."""
    log = case.log
    if log.revised is None or not log.revised.any():
        return
    within = log.batch is not None or log.propensity is not None
    case.refuse(
        _revised(case) & (within or (_shares_change(case) & _periods_matter(case))),
        "The running totals show that earlier people's outcomes went on changing, so what a "
        "period added is not its own people's, and the arms' shares "
        + ("are stated to change. " if within else "changed enough for that to matter. ")
        + "Give counts or summaries by the period in which people arrived.",
    )


def _revised(case: Case) -> Bools:
    assert case.log.revised is not None
    return np.asarray(case.log.rows.total(case.log.revised) > 0)


def _shares_change(case: Case) -> Bools:
    log = case.log
    stops = order.stops_at(log, order.people(log)[:, None] * np.arange(1, PERIODS + 1) / PERIODS)
    return unlike(by_period(log, stops), log.arms)


def _periods_matter(case: Case) -> Bools:
    """Tell where the arms' unequal exposure to the periods moves a difference of means."""
    log, arms = case.log, case.arms
    assert log.time is not None
    period = order.changes(log.time, log.rows).cumsum() - 1
    total, people = (log.sums(values, period, period[-1] + 1) for values in (log.reward, None))
    exposure = log.sums((total / people)[period], log.arm, len(log.labels)) / arms.rows
    shift = abs(exposure[log.pairs[1]] - exposure[log.pairs[0]])
    return np.asarray(log.contrasts.total(shift > HARMLESS * plain_stderr(case)) > 0)
