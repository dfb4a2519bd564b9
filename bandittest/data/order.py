"""What a log shows of the order in which its rows arrived."""

import math
from dataclasses import replace

import numpy as np
from scipy import special

from bandittest.core.types import Bools, Floats, Ints
from bandittest.data.log import Log
from bandittest.data.spans import Spans

# An even sample of an unsorted log is nearly always unsorted too, and far quicker to check.
_SAMPLE = 100
# Rewards count as sorted if chance would put them in that order less often than this.
_BY_CHANCE = 1e-6


def disorder(log: Log) -> list[str | None]:
    """Say, for each experiment, why its rows cannot be in order of arrival, if that is so."""
    if log.time is not None or log.batch is not None:
        return [None] * log.experiments
    if log.count is not None:
        return ["counts"] * log.experiments
    columns = np.where(_sorted_by_arm(log), log.names.arm, "")
    columns = np.where(sorted_by_reward(log), log.names.reward, columns)
    return [f"sorted by {column!r}" if column else None for column in columns.tolist()]


def sorted_by_reward(log: Log) -> Bools:
    """Tell where each arm's rewards only rise, or only fall, and chance cannot explain that."""
    found = np.zeros(log.experiments, bool)
    if log.time is not None or log.count is not None:
        return found
    sizes = np.minimum(log.rows.sizes, _SAMPLE + log.rows.sizes // 100)
    sample = Spans.of(sizes)
    steps = (np.arange(sample.edges[-1]) - sample.spread(sample.starts)) * sample.spread(
        log.rows.sizes // np.maximum(sizes, 1)
    )
    suspects = _one_way(log.take(steps + sample.spread(log.rows.starts), sample))
    for i in np.flatnonzero(suspects):
        own = log.select(np.array([i]))
        found[i] = _one_way(own)[0] and _chance_of_rising(own) < _BY_CHANCE
    return found


def _one_way(log: Log) -> Bools:
    order = np.argsort(log.arm.astype(np.min_scalar_type(len(log.labels))), kind="stable")
    arm, reward = log.arm[order], log.reward[order]
    step = np.diff(reward, prepend=reward[:1]) * (np.diff(arm, prepend=-1) == 0)
    return np.asarray((log.rows.total(step > 0) == 0) | (log.rows.total(step < 0) == 0))


def _chance_of_rising(log: Log) -> float:
    """Return the share of all orders of each arm's rewards in which they rise."""
    values = np.unique(log.reward, return_inverse=True)[1]
    ties = np.unique(values * len(log.labels) + log.arm, return_counts=True)[1]
    return math.exp(
        special.gammaln(ties + 1).sum() - special.gammaln(np.bincount(log.arm) + 1).sum()
    )


def _sorted_by_arm(log: Log) -> Bools:
    runs = log.rows.total(changes(log.arm, log.rows))
    return np.asarray((runs > 1) & (runs <= log.arms.sizes))  # one arm is in any order


def changes(values: Floats | Ints, rows: Spans) -> Bools:
    """Mark each experiment's first row, and each row that differs from the one before."""
    new = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=new[1:])
    new[rows.starts[rows.sizes > 0]] = True
    return new


def first_rows(cluster: Ints) -> Ints:
    """Return where each cluster first appears."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(cluster), prepend=-1))


def people(log: Log) -> Floats:
    """Count each experiment's people."""
    return log.rows.sizes.astype(np.float64) if log.count is None else log.rows.total(log.count)


def units_before(log: Log, stops: Ints) -> Floats:
    """Count each experiment's people, or clusters, before each of its rows in `stops`."""
    entered, starts = _entered(log), log.rows.starts[:, None]
    return np.asarray(
        stops - starts if entered is None else entered[stops] - entered[starts], float
    )


def stops_at(log: Log, units: Floats) -> Ints:
    """Return where each experiment first has so many `units`, or else where it ends."""
    entered, starts, wanted = _entered(log), log.rows.starts[:, None], np.ceil(units - 1e-6)
    if entered is None:
        stops = starts + wanted.astype(np.int64)
    else:
        stops = np.searchsorted(entered, entered[starts] + wanted)
    stops = np.clip(stops, starts, log.rows.stops[:, None])
    # The last cluster to enter brings only its adjoining rows, so later rows cannot move a stop.
    return whole_times(log, _whole_runs(log.cluster, log.rows, stops))


def whole_times(log: Log, stops: Ints) -> Ints:
    """Move each stop on until it parts no rows of one time, or else of one batch."""
    return _whole_runs(log.batch if log.time is None else log.time, log.rows, stops)


def _whole_runs(key: Floats | Ints | None, rows: Spans, stops: Ints) -> Ints:
    if key is None:
        return stops
    opens = np.append(np.flatnonzero(changes(key, rows)), len(key))
    return opens[np.searchsorted(opens, stops)]


def even_stops(log: Log, pieces: int) -> Ints:
    """Cut one experiment into up to so many stretches of about equal rows; return their ends."""
    size = len(log.arm)
    if log.observed is not None:
        rows = np.arange(1, min(pieces, 4 * size) + 1) * people(log) // min(pieces, 4 * size)
        return np.unique(stops_at(replace(log, cluster=None), rows[None]))
    pieces = min(pieces, size)
    return np.unique(whole_times(log, np.arange(1, pieces + 1) * size // pieces))


def _entered(log: Log) -> Floats | None:
    """Return the units before each row and after the last, unless that is the row's number."""
    if log.cluster is not None:
        new = np.zeros(len(log.cluster) + 1)
        new[first_rows(log.cluster) + 1] = 1
        return new.cumsum()
    return None if log.count is None else np.concatenate([[0], log.count.cumsum()])
