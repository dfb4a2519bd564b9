"""Checks that logged probabilities could have made the log.

Each rests on a martingale, so it holds under any adaptive rule. Probabilities are often rounded
or estimated, so only an error of more than TOLERANCE counts.
"""

import math
from collections.abc import Sequence

import numpy as np

from bandittest.checks.rounding import exact_propensities
from bandittest.core.limits import ALARM
from bandittest.core.types import Floats, Ints
from bandittest.data.log import Log
from bandittest.design.case import Case
from bandittest.errors import DesignError

TOLERANCE = 0.05
BUSY = 20
STAYS = 0.998
REMEDY = (
    "The column must hold the probability of the arm that the row got, and the log must keep "
    "every arm's rows. Without such a column, leave out propensity= for the anytime test, or "
    "write `reward ~ arm | batch` if the probabilities changed only between batches."
)


def possible_propensities(case: Case) -> None:
    """Refuse experiments whose arms contradict their probabilities."""
    for place in range(case.log.experiments):
        with case.refusing(place):
            _check(case.units.log.select(np.array([place])))
    exact_propensities(case)


def one_for_each_cluster(case: Case) -> None:
    """Refuse clusters whose rows were not assigned together."""
    (units, unit, *_), log = case.units, case.log
    if unit is None or units.propensity is None or log.propensity is None:
        return
    case.refuse(
        log.rows.total(abs(units.propensity[unit] - log.propensity) > 1e-9) > 0,
        f"Column {log.names.propensity!r} differs between the rows of one {log.names.cluster!r}. "
        "If each was assigned once, give all its rows the probability of that draw. If every row "
        "was drawn afresh, the weights already allow for repeats: drop cluster=.",
    )


def _check(log: Log) -> None:
    propensity = np.asarray(log.propensity)
    # numpy sorts the log's small codes in linear time.
    order = np.argsort(log.arm.astype(np.int16), kind="stable")
    rows = np.split(order, np.bincount(log.arm).cumsum()[:-1])
    arms = [(row, 1 / propensity[row]) for row in rows]
    problem = (
        _extremes(log, propensity)
        or (_two_shares(log, propensity) if len(arms) == 2 else _many_shares(log, arms))
        or _favourites(propensity, arms)
        or (_one_sided(log, propensity) if len(arms) == 2 else None)
    )
    if problem:
        raise DesignError(f"The log contradicts {log.names.propensity!r}: {problem}. {REMEDY}")
    if len(arms) > 2:
        _check_order(log, propensity)


def _extremes(log: Log, propensity: Floats) -> str | None:
    row = int(propensity.argmin())
    if propensity[row] == 1:
        return "every probability is 1, so nothing was left to chance"
    if propensity[row] * len(propensity) * len(log.labels) < ALARM:
        return f"{log.where(row)} got an arm whose probability was only {propensity[row]:.3g}"
    return None


def _two_shares(log: Log, propensity: Floats) -> str | None:
    """With two arms, each row gives the probability of both."""
    expected = np.where(log.arm == 1, propensity, 1 - propensity).sum()
    rows = np.count_nonzero(log.arm)
    if _surprising(abs(rows - expected), float(propensity @ (1 - propensity))):
        return f"arm {log.labels[1]!r} has {rows:,.0f} rows where it implies {expected:,.0f}"
    return None


def _many_shares(log: Log, arms: Sequence[tuple[Ints, Floats]]) -> str | None:
    """Over an arm's rows, 1/e adds up to the length of the log, or less if the arm was starved."""
    size, together = len(log.arm), 0.0
    for label, (row, inverse) in zip(log.labels, arms, strict=True):
        if _chance_of_sum(inverse.sum(), float(inverse @ inverse), size) < ALARM / len(arms):
            return (
                f"arm {label!r} was drawn {inverse.sum() / size:.2f} times as often as it implies"
            )
        # Arms that are busy in both halves of the log were on offer together.
        if BUSY <= np.searchsorted(row, size // 2) <= len(row) - BUSY:
            together += 1 / inverse.max()
    if together > 1 + 2 * TOLERANCE:
        return f"the arms' smallest probabilities add up to {together:.3g}"
    return None


def _favourites(propensity: Floats, arms: Sequence[tuple[Ints, Floats]]) -> str | None:
    """Check the draws against an arm that had more than half the probability.

    This catches a column that holds one arm's probability in every row.
    """
    upsets = int(np.count_nonzero(propensity < 0.5))
    if len(arms) == 2:
        smaller = np.minimum(propensity, 1 - propensity) * (propensity != 0.5)
        expected = smaller.sum()
        wrong = _surprising(abs(upsets - expected), smaller @ (1 - smaller))
    else:
        # Rows without a favourite count as upsets too, so only a shortfall is evidence.
        expected = sum((inverse - 1) @ (inverse < 2) for _, inverse in arms)
        wrong = _surprising(expected - upsets, 2 * expected)
    if wrong:
        return f"{upsets:,.0f} rows have a probability below 0.5 where it implies {expected:,.0f}"
    return None


def _one_sided(log: Log, propensity: Floats) -> str | None:
    """Bet that each row's probability is on the same side of a half as the last row's.

    With two arms, a row fell on its side with just that probability, so the bet is fair. It wins
    on a column that holds one arm's probability, even if its favourite changes now and then.
    """
    chance, arm = propensity[propensity != 0.5], log.arm[propensity != 0.5]
    stays = np.diff(chance > 0.5) == 0
    wealth = np.log(np.where(stays, STAYS, 1 - STAYS) / chance[1:]).cumsum()
    # It also wins on rows that are grouped by arm, but there the side changes with the arm.
    despite = stays[np.diff(arm) != 0]
    if wealth.max(initial=0) > -math.log(ALARM) and despite.sum() > 0.8 * len(despite) + 2:
        return "its values stay on one side of 0.5 whichever arm a row got"
    return None


def _check_order(log: Log, propensity: Floats) -> None:
    """Refuse rows that are grouped by arm, since each weight comes from the rows before it."""
    # A cap only lowers the mean, and stops one tiny probability from hiding the rest.
    repeats = np.maximum(propensity[1:], 0.5 / len(log.labels))
    np.divide(log.arm[1:] == log.arm[:-1], repeats, out=repeats)
    if _chance_of_sum(repeats.sum(), float(repeats @ repeats), len(repeats)) < ALARM:
        raise DesignError(
            f"Rows of one arm follow each other more often than {log.names.propensity!r} allows. "
            "With more than two arms, propensity= needs the rows in order of arrival: give time=, "
            "or write `reward ~ arm | batch` if the arms were assigned in batches, or "
            'assignment="randomized" if the probabilities never changed.'
        )


def _surprising(excess: float, variance: float) -> bool:
    """Apply Bernstein's inequality to a count."""
    excess -= 2 * TOLERANCE * variance
    return excess > 0 and math.exp(-(excess**2) / (2 * variance + 2 * excess / 3)) < ALARM


def _chance_of_sum(total: float, squares: float, size: int) -> float:
    """Bound the chance of so large a sum of `size` terms, none negative, with means of 1."""
    excess = total - (1 + TOLERANCE) * size
    return math.exp(-(excess**2) / (2 * squares)) if excess > 0 else 1.0
