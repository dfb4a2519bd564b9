"""Whether the arms' shares fit what was stated about the assignment."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import special

from bandittest.core.limits import ALARM
from bandittest.core.types import Bools, Floats, Ints
from bandittest.data import order
from bandittest.data.codes import cross, tally
from bandittest.data.log import Log
from bandittest.data.spans import Spans
from bandittest.design.case import Case

PERIODS = 8
# Rows are grouped by arm if they switch arms this much less often than their shares imply.
GROUPED = 4


def steady_shares(case: Case) -> None:
    """Refuse a randomized trial whose arms' shares change as it goes on."""
    log = case.log
    if not case.ordered.any():
        return
    changed = _in_units_and_rows(case, _shares_change) & case.ordered
    where = f"over {log.names.time!r}" if log.names.time else "down the rows"
    case.refuse(
        changed,
        f"The arms' shares clearly change {where}, which contradicts assignment='randomized'. "
        "For a valid test, name the periods of fixed shares with '| batch', give propensity=, or "
        "drop assignment=."
        + ("" if log.names.cluster else " If a person has several rows, give cluster=.")
        + ("" if log.names.time else " If the rows are not in order of arrival, give time=."),
    )


def even_without_order(case: Case) -> None:
    """Refuse uneven shares in a log without an order, as drift could have faked any effect."""
    if case.ordered.all():
        return
    if case.design.shares is not None:  # the split has been tested against them
        return
    log = case.units.log
    rows = log.sums(None, log.arm, len(log.labels))
    expected = log.arms.spread(log.arms.total(rows) / log.arms.sizes)
    statistic = log.arms.total((rows - expected) ** 2 / expected)
    uneven = special.chdtrc(log.arms.sizes - 1, statistic) < ALARM
    case.refuse(
        ~case.ordered & uneven,
        lambda i: (
            f"The rows are {case.disorder[i]} and the arms' shares are uneven, so a baseline that "
            "drifted while the shares changed could have faked any effect. Give the rows, or "
            "counts for each day, with time=. Only if the shares were fixed from the start, "
            "state them with shares=."
        ),
    )
    case.note(
        ~case.ordered,
        lambda i: (
            f"The rows are {case.disorder[i]}, so the split is taken to have been even "
            "throughout; time= would do without that."
        ),
    )


def steady_within_batches(case: Case) -> None:
    """Refuse if arms come early or late in their batches, by a Kruskal-Wallis test in each."""
    log = case.log
    if log.time is None or log.batch is None:
        return
    case.refuse(
        _in_units_and_rows(case, _shares_change_within),
        f"The arms' shares change over {log.names.time!r} within the batches of "
        f"{log.names.batch!r}, so the probabilities were not fixed within a batch. Name the "
        "batches between which they changed, or give propensity=, or leave out the batch and "
        "assignment= for the anytime test.",
    )


def _in_units_and_rows(case: Case, finds: Callable[[Log], Bools]) -> Bools:
    """Require both to show it: a cluster with rows in several arms meets its commonest first."""
    found = finds(case.units.log)
    return found & finds(case.log) if found.any() and case.splits_clusters else found


def _shares_change(log: Log) -> Bools:
    stops = order.stops_at(
        replace(log, cluster=None), order.people(log)[:, None] * np.arange(1, PERIODS + 1) / PERIODS
    )
    table = by_period(log, stops)
    changed = unlike(table, log.arms)
    if log.time is None and changed.any():
        size = log.arms.total(table.T)
        switches = (size - log.arms.total(table.T**2) / np.maximum(size, 1)).sum(axis=1)
        changed &= log.rows.total(order.changes(log.arm, log.rows)) > switches / GROUPED
    return changed


def _shares_change_within(log: Log) -> Bools:
    assert log.batch is not None
    assert log.time is not None
    batch, arms, count = log.batch, len(log.labels), int(log.batch.max()) + 1
    (cell, codes), size = cross(batch, log.arm, arms), log.sums(None, batch, count)
    rank = order.changes(log.time, log.rows).cumsum().astype(np.float64)
    rank -= (log.sums(rank, batch, count) / np.maximum(size, 1))[batch]
    within = log.sums(rank**2, batch, count)
    first, timed = codes // arms, within[codes // arms] > 1e-9
    between = log.sums(rank, cell, len(codes)) ** 2 / log.sums(None, cell, len(codes))
    terms = (size[first] - 1) * between / np.where(timed, within[first], np.inf)
    owner, further = log.arms.owner[codes % arms], np.diff(first, prepend=-1) == 0
    statistic, df = (np.bincount(owner, x, log.experiments) for x in (terms, timed & further))
    return np.asarray(special.chdtrc(np.maximum(df, 1), statistic) < ALARM)


def by_period(log: Log, stops: Ints) -> Floats:
    """Count each arm's people between its experiment's `stops`, with a row for each period."""
    arms, periods = len(log.labels), stops.shape[1]
    spans = Spans(np.append(0, stops))
    if log.experiments == 1 and log.count is None:
        return np.array([tally(log.arm[spans.at(i)], arms) for i in range(periods)], np.float64)
    period = spans.spread(np.tile(np.arange(periods) * arms, log.experiments))
    return log.sums(None, period + log.arm, periods * arms).reshape(periods, arms)


def unlike(table: Floats, arms: Spans) -> Bools:
    """Tell where the rows of a table of counts clearly have different shares of the arms."""
    size = arms.total(table.T)
    share = table.sum(axis=0) / arms.spread(np.maximum(size.sum(axis=1), 1))
    expected = arms.spread(size).T * share
    # Pearson's terms, but over the larger count, so that a nearly empty cell raises no alarm.
    terms = (table - expected) ** 2 / np.maximum(np.maximum(table, expected), 1)
    df = ((size > 0).sum(axis=1) - 1) * (arms.sizes - 1)
    return np.asarray(special.chdtrc(np.maximum(df, 1), arms.total(terms.sum(axis=0))) < ALARM)
