"""The independent units of a log: clusters of rows, and rows that have a denominator."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from bandittest.core.types import Floats, Ints
from bandittest.data.log import Log
from bandittest.data.order import first_rows
from bandittest.data.spans import Spans


class Units(NamedTuple):
    """A log with a row for each unit, as it first appeared and with its mean reward.

    `of_rows` gives each original row's unit, if there are clusters. `total` is each unit's sum of
    rewards and `size` what that is divided by, unless the units are plain rows.
    """

    log: Log
    of_rows: Ints | None = None
    size: Floats | None = None
    total: Floats | None = None


def as_units(log: Log) -> Units:
    """Reduce a log to its clusters, if it has any."""
    unit, size, total = None, log.denominator, log.reward
    if log.cluster is not None:
        unit, first = _split_clusters(log)
        size, total = (log.sums(values, unit, len(first)) for values in (size, total))
        log = replace(log.take(first, Spans(np.searchsorted(first, log.rows.edges))), count=None)
    if size is None:
        return Units(log)
    mean = total / (size + (size == 0))
    return Units(replace(log, reward=mean, cluster=None), unit, size, total)


def linearised(log: Log) -> Log:
    """Turn a ratio of sums into rewards whose mean has its value and error: the delta method."""
    if log.denominator is None:
        return log
    arm = log.arm.astype(np.intp)
    rows, total, size = (
        log.sums(x, arm, len(log.labels)) for x in (None, log.reward, log.denominator)
    )
    size = np.where(size > 0, size, np.inf)
    ratio = (total / size).take(arm)
    reward = ratio + (log.reward - ratio * log.denominator) * (rows / size).take(arm)
    return replace(log, reward=reward, denominator=None)


def _split_clusters(log: Log) -> tuple[Ints, Ints]:
    """Return each row's unit, which is its cluster's part in its arm, and each unit's first row."""
    assert log.cluster is not None
    first = first_rows(log.cluster)
    if np.array_equal(log.arm[first][log.cluster], log.arm):
        return log.cluster, first
    unit = pd.factorize(log.cluster.astype(np.int64) * len(log.labels) + log.arm)[0]
    return unit, first_rows(unit)
