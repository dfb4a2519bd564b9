"""What the betting test keeps of each arm's reports."""

import math
from typing import NamedTuple

import numpy as np

from bandittest.core.compiled import kernel
from bandittest.core.types import Floats
from bandittest.data.aggregates import Aggregates, merge
from bandittest.data.log import Log

# Arms that have more than this many rows apart from their commonest value are treated alike.
AMPLY_VARIED = 1000


class Arm(NamedTuple):
    """One arm's `Aggregates`, followed by counts of its likely ties."""

    rows: float = 0.0
    mean: float = 0.0
    squares: float = 0.0
    cubes: float = 0.0
    least: float = math.inf
    at_least: float = 0.0
    most: float = -math.inf
    at_most: float = 0.0
    zeros: float = 0.0


EMPTY = Arm()  # compiled code cannot use a NamedTuple's defaults


@kernel
def single(report: float) -> Arm:
    """Return the arm of one report."""
    return Arm(1.0, report, 0.0, 0.0, report, 1.0, report, 1.0, 1.0 if report == 0 else 0.0)


@kernel
def join(a: Arm, b: Arm) -> Arm:
    """Return the arm of two sets of reports together."""
    rows, mean, squares, cubes = merge(Aggregates(*a[:4]), Aggregates(*b[:4]))
    least, most = min(a.least, b.least), max(a.most, b.most)
    at_least = a.at_least * (a.least == least) + b.at_least * (b.least == least)
    at_most = a.at_most * (a.most == most) + b.at_most * (b.most == most)
    return Arm(rows, mean, squares, cubes, least, at_least, most, at_most, a.zeros + b.zeros)


@kernel
def varied(arm: Arm) -> float:
    """Count the rows that differ from the commonest of the least value, the greatest and 0."""
    return arm.rows - max(arm.at_least, arm.at_most, arm.zeros)


def arms_of(log: Log, aggregates: Aggregates, ties: bool) -> list[Arm]:
    """Return each of a log's arms, with its ties counted only if they are needed."""
    columns = [*aggregates, *_ties(log)] if ties else aggregates
    return [Arm(*arm) for arm in np.transpose(columns).tolist()]


def _ties(log: Log, size: int = 4 * AMPLY_VARIED) -> list[Floats]:
    """Count ties in ever longer heads of the log, until more rows could change nothing."""
    arm, reward, arms = log.arm[:size], log.reward[:size], len(log.labels)
    least, most = np.full(arms, np.inf), np.full(arms, -np.inf)
    np.minimum.at(least, arm, reward)
    np.maximum.at(most, arm, reward)
    ties = [np.bincount(arm[reward == at[arm]], None, arms) for at in (least, most, np.zeros(arms))]
    if size < len(log.arm) and min(np.bincount(arm, None, arms) - np.max(ties, 0)) < AMPLY_VARIED:
        return _ties(log, 4 * size)
    return [least, ties[0], most, *ties[1:]]
